"""Catch up on a table with REPLICA IDENTITY FULL and no index, where finding a row takes a scan."""

from collections.abc import Iterator

from lib.backlog import backlog
from lib.contenders import BUILT_IN
from lib.process import wait_until
from lib.results import Row, alternate
from lib.server import Database
from lib.settings import scaled
from lib.workloads import Script

TRANSACTIONS = scaled(100)

# Each transaction updates ten rows and deletes two, spread evenly over the table.
KEYLESS = Script(
    setup=f"""CREATE TABLE readings AS SELECT n AS id, 0 AS level, md5(n::text) AS sensor
              FROM generate_series(0, {TRANSACTIONS * 1000 - 1}) n;
              ALTER TABLE readings REPLICA IDENTITY FULL""",
    transaction=f"""UPDATE readings SET level = level + 1 WHERE id % {TRANSACTIONS * 100} = 2 * n;
                    DELETE FROM readings WHERE id % {TRANSACTIONS * 500} = 2 * n + 1""",
    transactions=TRANSACTIONS,
)


def scans(target: Database) -> float:
    """Scans of the table so far. A backend reports its counts when it exits, at the latest."""
    others = "SELECT FROM pg_stat_activity WHERE datname = 'target' AND pid <> pg_backend_pid()"
    wait_until(lambda: not target.finds(others), "the target's other sessions to end")
    return float(target.value("SELECT pg_stat_get_numscans('readings'::regclass)"))


def run() -> Iterator[Row]:
    counts = []
    with backlog(KEYLESS) as pending:

        def pgs() -> float:
            with pending.replay() as target:
                seconds = pending.time_pgs(target)
                counts.append(scans(target))
                return seconds

        ours, theirs = alternate(pgs, pending.built_in)
    yield Row("Catch-up, no index", "s", ours, BUILT_IN, theirs, charted=True)
    yield Row(f"Catch-up, no index: scans for {12 * TRANSACTIONS:,} changes", "", counts)
