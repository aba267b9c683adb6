"""The first copy, from an empty target to finished indexes, beside three other ways to make it."""

import functools
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from lib.contenders import BUILT_IN, PUBLISH, Job, subscription
from lib.process import Failure, execute, scratch, wait_until
from lib.results import Row, alternate, times_better
from lib.server import BINDIR, Database, servers
from lib.settings import CORES, scaled, server_directory
from lib.workloads import Ledger

Copier = Callable[[Database, Database], float]
INDEXES = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"


def pgs(source: Database, target: Database) -> float:
    seconds = Job(source, target.url).copy()
    source.drop_slot("bench")
    return seconds


def dump_and_restore(source: Database, target: Database, *flags: str) -> float:
    bindir = source.server.bindir
    with scratch() as directory:
        dump = ["-Fd", "-Z0", "--no-sync", "--no-publications", *flags]
        seconds = execute(bindir / "pg_dump", *dump, "-j", CORES, "-f", directory, source.url)
        return seconds + execute(bindir / "pg_restore", "-j", CORES, "-d", target.url, directory)


def built_in(source: Database, target: Database) -> float:
    start = time.monotonic()
    dump_and_restore(source, target, "--schema-only")
    with subscription(source, target, first_copy=True):
        pending = "SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN "
        wait_until(lambda: not target.finds(pending + "('f', 's', 'r')"), "the rows to be copied")
        seconds = time.monotonic() - start
        source.now()  # new WAL wakes the workers, which then hand over and drop their slots
        wait_until(lambda: not target.finds(pending + "('s', 'r')"), "the copy to be handed over")
    source.drop_slot("bench")
    return seconds


def pgcopydb(source: Database, target: Database) -> float:
    with scratch() as directory:
        ends = ["--source", source.url, "--target", target.url, "--dir", str(directory / "work")]
        jobs = [f"--table-jobs={CORES}", f"--index-jobs={CORES}"]
        env = {"PATH": f"{source.server.bindir}:{os.environ['PATH']}"}
        return execute("pgcopydb", "clone", *ends, *jobs, "--skip-large-objects", env=env)


def race(bindir: Path, peers: dict[str, tuple[Copier, float]]) -> Iterator[Row]:
    """Each peer comes with the ratio that pgs aims for."""
    with servers(bindir=bindir) as (source, targets):
        Ledger(rows=scaled(1_500_000)).fill(source)
        source.sql(PUBLISH)
        source.settle()
        contents = source.contents()

        def measure(copy: Copier) -> float:
            with targets.database("target") as target:
                seconds = copy(source, target)
                target.must_hold(contents)
                if target.sql(INDEXES) != source.sql(INDEXES):
                    raise Failure("the indexes differ")
                return seconds

        copiers = [pgs, *(copy for copy, _ in peers.values())]
        ours, *others = alternate(*(functools.partial(measure, copy) for copy in copiers))

    for (peer, (_, ratio)), theirs in zip(peers.items(), others):
        label = f"First copy, PostgreSQL {targets.major}"
        yield Row(label, "s", ours, peer, theirs, times_better(ratio), charted=True)


def run() -> Iterator[Row]:
    if not shutil.which("pgcopydb"):
        raise Failure("cannot find pgcopydb; install it")
    # pgcopydb works only with servers up to the version that it was built for.
    races: dict[Path, dict[str, tuple[Copier, float]]] = defaultdict(dict)
    races[BINDIR][BUILT_IN] = built_in, 1.5
    races[BINDIR]["pg_dump and pg_restore"] = dump_and_restore, 1
    races[server_directory("BENCH_PGCOPYDB_PG_BIN")]["pgcopydb"] = pgcopydb, 1
    for bindir, peers in races.items():
        yield from race(bindir, peers)
