"""How cost grows with the number of tables, partitions and sequences."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from lib.backlog import Backlog
from lib.contenders import BUILT_IN, PUBLISH, Job
from lib.process import execute, output, scratch, wait_until
from lib.results import Row, alternate, times_better
from lib.server import Database, Server, servers
from lib.settings import PROGRAMS, REPEAT, scaled
from lib.workloads import Script

LINEAR = times_better(0.67)  # within 1.5 times
UNSYNCED = "fsync=off"  # or the time would be the disk's, for making thousands of files


def each(count: int, statement: str) -> str:
    """SQL that runs a statement so many times, with its number in place of %1$s."""
    return f"""DO $do$ BEGIN FOR i IN 1..{count} LOOP
        EXECUTE format($${statement}$$, i); IF i % 100 = 0 THEN COMMIT; END IF; END LOOP; END $do$"""


def spread(tables: int, updates: int) -> Script:
    """Transactions of one update each, to one table after another."""
    return Script(
        setup=each(
            tables,
            """CREATE TABLE t%1$s (id int PRIMARY KEY, n int, note text);
               INSERT INTO t%1$s SELECT id, 0, 'note' FROM generate_series(0, 49) id""",
        ),
        transaction=f"""EXECUTE format('UPDATE t%s SET n = n + 1 WHERE id = %s',
                                       1 + n % {tables}, n / {tables} % 50)""",
        transactions=updates,
    )


def processor_seconds(server: Server, work: Callable[[], object]) -> float:
    """Of the sessions that the work opens. Their parent learns it when they have exited."""
    postmaster = server.admin.value("SELECT pg_read_file('postmaster.pid')").split()[0]

    def children() -> set[str]:
        return set(output("ps", "-o", "pid=", "--ppid", postmaster).split())

    def ticks() -> int:
        fields = Path("/proc", postmaster, "stat").read_text().rpartition(")")[2].split()
        return int(fields[13]) + int(fields[14])

    standing, before = children(), ticks()
    work()
    wait_until(lambda: children() <= standing, "the sessions to end")
    return (ticks() - before) / os.sysconf("SC_CLK_TCK")


def applying(tables: int, updates: int, with_peer: bool = True) -> list[list[float]]:
    """The samples of pgs-apply, and then those of a subscription's worker."""
    with servers(UNSYNCED) as (source, targets), scratch() as directory:
        pending = Backlog(spread(tables, updates), source, targets)
        batched = pending.capture(directory)[-1]

        def pgs(target: Database) -> None:
            execute(PROGRAMS / "pgs-apply", env=Job(source, target.url).env, stdin=batched)

        def measure(contender: Callable[[Database], object]) -> float:
            with pending.replay() as target:
                return processor_seconds(targets, partial(contender, target))

        contenders: list[Callable[[Database], object]] = [pgs]
        if with_peer:
            contenders.append(pending.time_built_in)
        return alternate(*(partial(measure, contender) for contender in contenders))


def partitions(source: Database, count: int) -> None:
    source.sql("CREATE TABLE events (id int PRIMARY KEY, note text) PARTITION BY RANGE (id)")
    bounds = "FOR VALUES FROM (%1$s00) TO (%1$s00 + 100)"
    source.sql(each(count, f"CREATE TABLE events%1$s PARTITION OF events {bounds}"))
    source.sql(f"INSERT INTO events SELECT id, 'note' FROM generate_series(100, {count}99) id")


def sequences(source: Database, count: int) -> None:
    source.sql("CREATE TABLE notes (id int PRIMARY KEY)")
    source.sql(each(count, "CREATE SEQUENCE s%1$s; SELECT nextval('s%1$s')"))


def copy(source: Database, targets: Server) -> float:
    with targets.database("target") as target:
        seconds = Job(source, target.url).copy()
        source.drop_slot("bench")
        target.must_hold(source.contents())
        return seconds


def tenfold(samples: list[float]) -> list[float]:
    return [10 * sample for sample in samples]


def run() -> Iterator[Row]:
    few, updates = scaled(300), scaled(12_000, least=10)
    wide, narrow = (f"Target's CPU, {updates:,} updates in {n:,} tables" for n in (10 * few, few))
    many, their_many = applying(10 * few, updates)
    some, their_some = applying(few, updates)
    (tenth,) = applying(few, updates // 10, with_peer=False)
    peer = f"ten times {updates // 10:,} in {few:,}"
    yield Row(wide, "s", many, peer, tenfold(tenth), LINEAR, minor=True)
    yield Row(wide, "s", many, f"as many in {few:,}", some, LINEAR)
    yield Row(wide, "s", many, BUILT_IN, their_many, listed=True)
    yield Row(narrow, "s", some, BUILT_IN, their_some, listed=True)

    for fill, count in (partitions, scaled(100)), (sequences, scaled(500)):
        with servers(UNSYNCED) as (admin, targets):
            with admin.server.database("large") as large, admin.server.database("small") as small:
                for source, size in (large, 10 * count), (small, count):
                    fill(source, size)
                    source.sql(PUBLISH)
                    source.settle()
                ours, base = alternate(*(partial(copy, one, targets) for one in (large, small)))
        label = f"First copy, {10 * count:,} {fill.__name__}"
        yield Row(label, "s", ours, f"ten times {count:,}", tenfold(base), LINEAR)
