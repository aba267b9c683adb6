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
def slow_backlog() -> Iterator[tuple[Backlog, SlowDisk]]:
    with ExitStack() as stack:
        disk = SlowDisk(stack.enter_context(scratch()))
        source = stack.enter_context(server())
        with patch.dict(os.environ, disk.environment):
            buffers = f"shared_buffers={scaled(64, least=2)}MB"
            targets = stack.enter_context(server("wal_level=replica", buffers))
        yield Backlog(Orders(), source.admin, targets), disk


def label(delay_us: int) -> str:
    return f"Catch-up, {delay_us / 1000:g} ms a read"


def run() -> Iterator[Row]:
    with slow_backlog() as (pending, disk):

        def pgs(target: Database, flags: tuple[Word, ...] = ()) -> float:
            start = time.monotonic()
            with Job(pending.source, target.url).start(*flags) as job:
                job.watch_until(lambda: arrived(target), "pgs to catch up")
                return time.monotonic() - start

        def timed(contender: Callable[[Database], float], delay_us: int) -> float:
            with pending.replay() as target:
                disk.set(delay_us)
                seconds = contender(target)
                disk.set(0)
                return seconds

        contenders: list[Callable[[Database], float]] = [pgs, pending.time_built_in]
        ours, theirs = alternate(*(partial(timed, each, DELAY_US) for each in contenders))
        yield Row(label(DELAY_US), "s", ours, BUILT_IN, theirs, times_better(8), charted=True)

        for readers in OTHER_READERS:
            seconds = timed(partial(pgs, flags=("--readers", readers)), DELAY_US)
            name = f"{label(DELAY_US)}, {readers} readers"
            yield Row(name, "s", [seconds], BUILT_IN, theirs, listed=True)
        for delay_us in OTHER_DELAYS_US:
            ours, theirs = ([timed(each, delay_us)] for each in contenders)
            yield Row(label(delay_us), "s", ours, BUILT_IN, theirs, listed=True)
