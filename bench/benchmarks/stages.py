"""pgs-decode and pgs-batch alone, from a file of the ledger backlog to /dev/null."""

from collections.abc import Iterator

from lib.backlog import ledger_backlog
from lib.process import execute
from lib.results import Goal, Row, alternate
from lib.settings import PROGRAMS
from lib.workloads import Ledger


def run() -> Iterator[Row]:
    with ledger_backlog().captured() as (raw, decoded):
        times = alternate(
            lambda: execute(PROGRAMS / "pgs-decode", stdin=raw),
            lambda: execute(PROGRAMS / "pgs-batch", stdin=decoded),
        )
    for stage, samples in zip(["pgs-decode", "pgs-batch"], times):
        rates = [Ledger().changes() / seconds / 1e6 for seconds in samples]
        goal = Goal("value", "≥", 1)
        yield Row(f"{stage} alone", "million changes/s", rates, goal=goal, minor=True)
