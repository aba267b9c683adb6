"""Catch up on the ledger backlog with a round trip of 20 ms to the target."""

from collections.abc import Iterator

from lib.backlog import ledger_backlog
from lib.relay import relay
from lib.results import Row, alternate, times_better


def run() -> Iterator[Row]:
    pending = ledger_backlog()
    with relay(pending.targets.port, round_trip=0.020) as port:
        far, near = alternate(lambda: pending.pgs(port), pending.pgs)
    yield Row("Catch-up, 20 ms to the target", "s", far, "pgs, no delay", near, times_better(0.5))
