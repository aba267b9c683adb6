"""Catch up on one transaction that updates a million rows."""

from collections.abc import Iterator

from lib.backlog import backlog
from lib.results import Row, times_better
from lib.settings import scaled
from lib.workloads import Script

BULK = Script(
    setup=f"""CREATE TABLE accounts AS SELECT n AS id, 0::bigint AS balance, md5(n::text) AS holder
              FROM generate_series(1, {scaled(1_000_000)}) n;
              ALTER TABLE accounts ADD PRIMARY KEY (id)""",
    transaction="UPDATE accounts SET balance = balance + id",
)


def run() -> Iterator[Row]:
    with backlog(BULK) as pending:
        yield pending.race("Catch-up, bulk update", times_better(1.5))
