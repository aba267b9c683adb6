"""What watching the schema costs the source, and how soon a change to it reaches the target."""

import time
from collections.abc import Iterator
from pathlib import Path

from lib.contenders import PUBLISH, Job
from lib.process import wait_until
from lib.results import Row, at_most
from lib.server import Database, Server, servers
from lib.settings import REPEAT, scaled

TABLE = "CREATE TABLE t{} (id int PRIMARY KEY, name text NOT NULL, made date DEFAULT now(), n int)"

# No row follows any of these, so only watching finds them. The first concerns a table of the stream.
CHANGES = [
    ("ALTER TABLE t0 ADD c{} int", "SELECT FROM pg_attribute WHERE attname = 'c{}'"),
    ("CREATE VIEW v{} AS SELECT id FROM t0", "SELECT FROM pg_class WHERE relname = 'v{}'"),
]


def processor_seconds(source: Database) -> float:
    """Of all the job's sessions on the source, its WAL sender included."""
    pids = source.sql("SELECT pid FROM pg_stat_activity WHERE application_name ~ '^pgs'")
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for (pid,) in pids) / 1e9


def idle_cost(source: Database, seconds: int) -> float:
    before = processor_seconds(source)
    time.sleep(seconds)
    return (processor_seconds(source) - before) / seconds * 100


def delay(source: Database, target: Database, change: str, arrived: str) -> float:
    start = time.monotonic()
    source.sql(change)
    wait_until(lambda: target.finds(arrived), "the change")
    return time.monotonic() - start


def measure(sources: Server, targets: Server, tables: int, bound: int) -> Iterator[Row]:
    with sources.database("source") as source, targets.database("target") as target:
        for first in range(0, tables, 100):
            source.sql(";".join(map(TABLE.format, range(first, min(first + 100, tables)))))
        source.sql(PUBLISH)
        source.settle()
        with Job(source, target.url).start():
            streams = "SELECT FROM pg_stat_replication WHERE sent_lsn >= '{}'"
            wait_until(lambda: source.finds(streams.format(source.now())), "the stream")
            time.sleep(scaled(5))
            costs = [idle_cost(source, scaled(bound * 2)) for _ in range(REPEAT)]
            yield Row(f"Watching {tables:,} tables", "% of a core", costs, goal=at_most(1))

            delays = []
            for number in range(REPEAT * len(CHANGES)):
                change, arrived = CHANGES[number % len(CHANGES)]
                time.sleep(bound * number / (3 * REPEAT * len(CHANGES)))  # out of step with the polls
                delays.append(delay(source, target, change.format(number), arrived.format(number)))
            yield Row(f"Schema change to visible, {tables:,} tables", "s", delays, goal=at_most(bound))


def run() -> Iterator[Row]:
    with servers("max_locks_per_transaction=256") as (source, targets):
        yield from measure(source.server, targets, 20, 2)
        yield from measure(source.server, targets, scaled(5000), 15)
