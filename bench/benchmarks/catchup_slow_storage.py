"""Catch up on a table four times the size of the target's buffers, where each read is slow."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from lib.backlog import Backlog, arrived
from lib.contenders import BUILT_IN, Job
from lib.process import Word, execute, scratch
from lib.results import Row, alternate, times_better
from lib.server import Database, server
from lib.settings import BENCH, scaled
from lib.workloads import Orders

DELAY_US = 500
OTHER_DELAYS_US = [0, 100, 1000]
OTHER_READERS = [0, 4, 32]
LONGER = 4  # times the backlog, so that starting counts for less


class SlowDisk:
    """What a server that is started with `environment` waits for each read."""

    def __init__(self, directory: Path) -> None:
        library = directory / "slow-disk.so"
        execute("cc", "-shared", "-fPIC", "-O2", "-o", library, BENCH / "sql/slow-disk.c")
        library.chmod(0o755)
        self.file = directory / "delay"
        self.file.touch()
        self.file.chmod(0o644)
        self.set(0)
        self.environment = {"LD_PRELOAD": str(library), "SLOW_DISK": str(self.file)}

    def set(self, delay_us: int) -> None:
        with self.file.open("r+") as file:
            file.write(f"{delay_us:07}\n")


@contextmanager
def slow_backlog(workload: Orders) -> Iterator[tuple[Backlog, SlowDisk]]:
    with ExitStack() as stack:
        disk = SlowDisk(stack.enter_context(scratch()))
        source = stack.enter_context(server())
        with patch.dict(os.environ, disk.environment):
            buffers = f"shared_buffers={scaled(64, least=2)}MB"
            targets = stack.enter_context(server("wal_level=replica", buffers))
        yield Backlog(workload, source.admin, targets), disk


def label(delay_us: int) -> str:
    return f"Catch-up, {delay_us / 1000:g} ms a read"


def timed(pending: Backlog, disk: SlowDisk, delay_us: int, *flags: Word) -> list[Callable[[], float]]:
    """Replays by pgs and by the subscription."""

    def pgs(target: Database) -> float:
        start = time.monotonic()
        with Job(pending.source, target.url).start(*flags) as job:
            job.watch_until(lambda: arrived(target), "pgs to catch up")
            return time.monotonic() - start

    def replay(contender: Callable[[Database], float]) -> float:
        with pending.replay() as target:
            disk.set(delay_us)
            seconds = contender(target)
            disk.set(0)
            return seconds

    return [partial(replay, pgs), partial(replay, pending.time_built_in)]


def run() -> Iterator[Row]:
    with slow_backlog(Orders()) as (pending, disk):
        ours, theirs = alternate(*timed(pending, disk, DELAY_US))
        yield Row(label(DELAY_US), "s", ours, BUILT_IN, theirs, times_better(8), charted=True)

        for readers in OTHER_READERS:
            seconds = timed(pending, disk, DELAY_US, "--readers", readers)[0]()
            name = f"{label(DELAY_US)}, {readers} readers"
            yield Row(name, "s", [seconds], BUILT_IN, theirs, listed=True)
        for delay_us in OTHER_DELAYS_US:
            ours, theirs = alternate(*timed(pending, disk, delay_us), rounds=1)
            yield Row(label(delay_us), "s", ours, BUILT_IN, theirs, listed=True)

    with slow_backlog(Orders(transactions=LONGER * Orders().transactions)) as (pending, disk):
        ours, theirs = alternate(*timed(pending, disk, DELAY_US), rounds=1)
        yield Row(f"{label(DELAY_US)}, {LONGER}× backlog", "s", ours, BUILT_IN, theirs, listed=True)
