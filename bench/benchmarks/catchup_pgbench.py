"""Catch up on 100,000 small transactions."""

from collections.abc import Iterator

from lib.backlog import backlog
from lib.results import Row, times_better
from lib.workloads import Pgbench


def run() -> Iterator[Row]:
    with backlog(Pgbench()) as pending:
        yield pending.race("Catch-up, pgbench", times_better(2.2))
