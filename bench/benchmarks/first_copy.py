"""The first copy, from an empty target to finished indexes, beside other ways to make it."""

import functools
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lib.contenders import BUILT_IN, PUBLISH, Job, subscription
from lib.process import Failure, execute, scratch, wait_until
from lib.results import Goal, Row, alternate, times_better
from lib.server import BINDIR, Database, servers
from lib.settings import CORES, scaled, server_directory
from lib.workloads import Ledger, Orders, Workload

Copier = Callable[[Database, Database], float]
INDEXES = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
# Cheap enough to poll, as the subscription's state is, without taking the cores from the copy.
COUNTING = """SET enable_seqscan = off; SET enable_bitmapscan = off; PREPARE counts AS SELECT
    (SELECT count(*) FROM pg_class WHERE oid >= 16384 AND relkind = 'i' AND relnamespace = 2200),
    (SELECT count(*) FROM pg_constraint WHERE oid >= 16384 AND connamespace = 2200)"""
BY_HAND = """set -e -o pipefail
    psql=$0 source=$1 target=$2
    for table in items ledger; do
        "$psql" -X "$source" -c "COPY $table TO STDOUT (FORMAT binary)" |
            "$psql" -X1 "$target" -c "TRUNCATE $table" \\
                -c "COPY $table FROM STDIN (FORMAT binary, FREEZE)" \\
                -c "ALTER TABLE $table ADD PRIMARY KEY (id)" &
        copies+=($!)
    done
    for copy in "${copies[@]}"; do wait "$copy"; done"""


def pgs_to_indexes(source: Database, target: Database) -> float:
    """Without the ANALYZE that follows, which a subscription leaves to autovacuum."""
    counts = source.sql(f"DEALLOCATE ALL; {COUNTING}; EXECUTE counts")
    source.sql("RESET enable_seqscan; RESET enable_bitmapscan")
    target.sql(COUNTING)
    start = time.monotonic()
    with Job(source, target.url).start("--until", "now") as job:
        wait_until(lambda: not job.running() or target.sql("EXECUTE counts") == counts, "the keys")
        seconds = time.monotonic() - start
        job.wait()
    target.sql("RESET enable_seqscan")
    source.drop_slot("bench")
    return seconds


def by_hand(source: Database, target: Database) -> float:
    """The same work on both servers, with no snapshot, slot or checks: what any tool could reach."""
    seconds = dump_and_restore(source, target, "--section=pre-data")
    psql = source.server.bindir / "psql"
    return seconds + execute("bash", "-c", BY_HAND, psql, source.url, target.url)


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


@dataclass
class Pairing:
    label: str
    ours: Copier
    peer: str
    theirs: Copier
    goal: Goal | None


def race(bindir: Path, workload: Workload, pairings: list[Pairing]) -> Iterator[Row]:
    with servers(bindir=bindir) as (source, targets):
        workload.fill(source)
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

        copiers = list(dict.fromkeys(copy for p in pairings for copy in (p.ours, p.theirs)))
        runs = alternate(*(functools.partial(measure, copy) for copy in copiers))

    samples = dict(zip(copiers, runs))
    for p in pairings:
        label = f"{p.label}, PostgreSQL {targets.major}"
        yield Row(label, "s", samples[p.ours], p.peer, samples[p.theirs], p.goal, bool(p.goal))


def run() -> Iterator[Row]:
    if not shutil.which("pgcopydb"):
        raise Failure("cannot find pgcopydb; install it")
    indexed, whole = "First copy to indexes", "First copy"
    races: dict[Path, list[Pairing]] = defaultdict(list)
    races[BINDIR] += [
        Pairing(indexed, pgs_to_indexes, BUILT_IN, built_in, times_better(1.3)),
        Pairing(indexed, pgs_to_indexes, "COPY FREEZE by hand", by_hand, None),
        Pairing(whole, pgs, "pg_dump and pg_restore", dump_and_restore, times_better(1)),
    ]
    # pgcopydb works only with servers up to the version that it was built for.
    races[server_directory("BENCH_PGCOPYDB_PG_BIN")] += [
        Pairing(whole, pgs, "pgcopydb", pgcopydb, times_better(1))
    ]
    for bindir, pairings in races.items():
        yield from race(bindir, Ledger(rows=scaled(1_500_000)), pairings)

    orders = Pairing(f"{indexed}, orders", pgs_to_indexes, BUILT_IN, built_in, times_better(2.5))
    yield from race(BINDIR, Orders(), [orders])
