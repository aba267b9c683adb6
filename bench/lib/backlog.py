"""A backlog that is written once and replayed many times.

pgs takes a first copy into a template database, and the workload then piles up behind the job's
slot. Each replay gets a fresh copy of both the database and the slot.
"""

import functools
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lib.contenders import BUILT_IN, PUBLISH, Job, subscription
from lib.process import execute, scratch, wait_until
from lib.results import Goal, Row, alternate
from lib.server import Database, Server, servers
from lib.settings import PROGRAMS
from lib.workloads import Ledger, Workload

# Holds what several benchmarks use; run.py closes it.
SHARED = ExitStack()


def arrived(target: Database) -> bool:
    """Whether the backlog's last transaction is visible."""
    return target.finds("SELECT FROM finish_line")


class Backlog:
    def __init__(self, workload: Workload, source: Database, targets: Server) -> None:
        self.source = source
        self.targets = targets

        workload.fill(source)
        source.sql(f"CREATE TABLE finish_line (crossed bool PRIMARY KEY); {PUBLISH}")
        source.settle()

        targets.admin.sql("CREATE DATABASE copied")
        copied = Database(targets, "copied")
        Job(source, copied.url).copy()
        copied.settle()
        copied.close()
        source.sql("SELECT pg_copy_logical_replication_slot('bench', 'saved')")
        source.drop_slot("bench")

        source.sql("SET synchronous_commit = off")
        workload.write(source)
        source.sql("RESET synchronous_commit")
        source.sql("INSERT INTO finish_line VALUES (true)")
        self.end = source.now()
        self.contents = source.contents()
        source.sql("CHECKPOINT")

    @contextmanager
    def slot(self, name: str = "bench") -> Iterator[None]:
        """A slot at the start of the backlog."""
        self.source.sql(f"SELECT pg_copy_logical_replication_slot('saved', '{name}')")
        yield
        self.source.drop_slot(name)

    @contextmanager
    def replay(self) -> Iterator[Database]:
        """A slot and a target at the start of the backlog. The target must end up at its end."""
        with self.slot(), self.targets.database("target", template="copied") as target:
            yield target
            target.must_hold(self.contents)

    def time_pgs(self, target: Database, port: int | None = None) -> float:
        start = time.monotonic()
        with Job(self.source, target.url_through(port or self.targets.port)).start() as job:
            job.watch_until(lambda: arrived(target), "pgs to catch up")
            return time.monotonic() - start

    def time_built_in(self, target: Database) -> float:
        with subscription(self.source, target):
            start = time.monotonic()
            wait_until(lambda: arrived(target), "the subscription to catch up")
            return time.monotonic() - start

    def pgs(self, port: int | None = None) -> float:
        with self.replay() as target:
            return self.time_pgs(target, port)

    def built_in(self) -> float:
        with self.replay() as target:
            return self.time_built_in(target)

    def race(self, label: str, goal: Goal) -> Row:
        ours, theirs = alternate(self.pgs, self.built_in)
        return Row(label, "s", ours, BUILT_IN, theirs, goal, charted=True)

    def stream(self, into: Path) -> float:
        with self.slot():
            command = PROGRAMS / "pgs-stream", "--until", self.end
            return execute(*command, env=Job(self.source).env, stdout=into)

    def capture(self, directory: Path) -> tuple[Path, Path, Path]:
        """Files of pgs-stream's, pgs-decode's and pgs-batch's output."""
        raw, decoded, batched = (directory / name for name in ("raw", "decoded", "batched"))
        self.stream(into=raw)
        execute(PROGRAMS / "pgs-decode", stdin=raw, stdout=decoded)
        execute(PROGRAMS / "pgs-batch", stdin=decoded, stdout=batched)
        return raw, decoded, batched

    @contextmanager
    def captured(self) -> Iterator[tuple[Path, Path]]:
        """The first two of those, shown to bring a target up to date."""
        with scratch() as directory:
            raw, decoded, batched = self.capture(directory)
            with self.replay() as target:
                execute(PROGRAMS / "pgs-apply", env=Job(self.source, target.url).env, stdin=batched)
            yield raw, decoded


@contextmanager
def backlog(workload: Workload) -> Iterator[Backlog]:
    with servers() as (source, targets):
        yield Backlog(workload, source, targets)


@functools.cache
def ledger_backlog() -> Backlog:
    return SHARED.enter_context(backlog(Ledger()))
