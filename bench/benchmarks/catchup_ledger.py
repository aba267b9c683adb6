"""Catch up on 5,000 transactions of mixed inserts, updates and deletes."""

from collections.abc import Iterator

from lib.backlog import ledger_backlog
from lib.results import Row, times_better


def run() -> Iterator[Row]:
    yield ledger_backlog().race("Catch-up, ledger", times_better(1.7))
