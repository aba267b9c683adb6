"""Catch up on 500,000 updates of the same 1,000 rows."""

from collections.abc import Iterator

from lib.backlog import backlog
from lib.results import Row, times_better
from lib.settings import scaled
from lib.workloads import Script

HOT = Script(
    setup="""CREATE TABLE counters (id int PRIMARY KEY, hits bigint, changed_at timestamptz);
             INSERT INTO counters SELECT n, 0, now() FROM generate_series(0, 999) n""",
    transaction="""UPDATE counters SET hits = hits + 1, changed_at = clock_timestamp()
                   WHERE id / 100 = n % 10""",
    transactions=scaled(5_000),
)


def run() -> Iterator[Row]:
    with backlog(HOT) as pending:
        yield pending.race("Catch-up, hot rows", times_better(3))
