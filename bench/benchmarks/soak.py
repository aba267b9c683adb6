"""Forty minutes of steady writes: does anything grow, and is anything left behind?"""

import time
from collections.abc import Iterator

from lib.contenders import PUBLISH, Job
from lib.footprint import descriptors, megabytes
from lib.results import Goal, Row, at_most
from lib.server import servers
from lib.settings import SOAK_SECONDS
from lib.workloads import Ledger, steady_writes

NEWEST = "SELECT max(id) FROM ledger"
SLOT = "SELECT FROM pg_replication_slots WHERE slot_name = 'bench' AND "


def growth(label: str, unit: str, series: list[float], allowed: float) -> Row:
    """The peak of the last quarter beside that of the first."""
    quarter = max(1, len(series) // 4)
    first, last = max(series[:quarter]), max(series[-quarter:])
    goal = Goal("excess", "≤", allowed)
    return Row(f"{label}, last quarter", unit, [last], "first quarter", [first], goal)


def run() -> Iterator[Row]:
    memory: list[float] = []
    files: list[float] = []
    with servers("autovacuum=on") as (source, targets):
        target = targets.admin
        Ledger().fill(source)
        source.sql(PUBLISH)
        job = Job(source, target.url)
        job.copy()

        with job.start() as pgs:
            pgs.watch_until(lambda: source.finds(SLOT + "active"), "pgs to start")
            with steady_writes(source, "trade.sql", rate=100, seconds=SOAK_SECONDS) as writer:
                due = time.monotonic()
                while writer.running() and pgs.running():
                    time.sleep(0.01)
                    if time.monotonic() > due + 0.5:
                        due += 0.5
                        memory.append(megabytes(pgs)["pgs"])
                        files.append(descriptors(pgs))

            stop = time.monotonic()
            newest = source.value(NEWEST)
            pgs.watch_until(lambda: target.value(NEWEST) == newest, "the last write to arrive")
            drained = time.monotonic() - stop
            at_head = SLOT + f"confirmed_flush_lsn >= '{source.now()}'"
            pgs.watch_until(lambda: source.finds(at_head), "the slot to reach the WAL head")
            confirmed = time.monotonic() - stop
        target.must_hold(source.contents())

    label = f"Soak of {SOAK_SECONDS / 60:.3g} min"
    yield growth(f"{label}: memory", "MB", memory, allowed=1)
    yield growth(f"{label}: descriptors", "", files, allowed=0)
    yield Row(f"{label}: drained after", "s", [drained], goal=at_most(1), minor=True)
    yield Row(f"{label}: slot at the WAL head after", "s", [confirmed])
