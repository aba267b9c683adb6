"""Read a backlog to /dev/null: pgs-stream beside pg_recvlogical."""

import os
from collections.abc import Iterator
from pathlib import Path

from lib.backlog import Backlog, backlog, ledger_backlog
from lib.process import Failure, execute
from lib.results import Row, alternate, times_better
from lib.server import BINDIR
from lib.settings import REPEAT, scaled
from lib.workloads import Script


def recvlogical(pending: Backlog) -> float:
    source = pending.source
    flags = "--start --slot=bench --no-loop --fsync-interval=0 --file=/dev/null".split()
    options = "-o proto_version=1 -o publication_names=bench -o binary=true".split()
    with pending.slot():
        end = f"--endpos={pending.end}"
        seconds = execute(BINDIR / "pg_recvlogical", "-d", source.url, end, *flags, *options)
        source.server.wait_for_idle_slots(source.name)
        moved = "SELECT count(DISTINCT confirmed_flush_lsn) FROM pg_replication_slots"
        if source.value(moved) == "1":
            raise Failure("pg_recvlogical did not read the backlog")
    return seconds


def race(pending: Backlog, rounds: int) -> list[list[float]]:
    with pending.captured():  # /dev/null cannot be compared, so check a file once
        pass
    return alternate(
        lambda: pending.stream(into=Path(os.devnull)), lambda: recvlogical(pending), rounds=rounds
    )


def run() -> Iterator[Row]:
    for rows in sorted({scaled(10**power, least=100) for power in range(2, 7)}):
        insert = Script(
            "CREATE TABLE events (id int PRIMARY KEY, body text, at timestamptz)",
            f"INSERT INTO events SELECT i, md5(i::text), now() FROM generate_series(1, {rows}) i",
        )
        with backlog(insert) as pending:
            # Runs of a few milliseconds are noisy, and cheap to repeat.
            ours, theirs = race(pending, REPEAT * (5 if rows < 100_000 else 1))
        label = f"Stream, one insert of {rows:,} rows"
        yield Row(label, "s", ours, "pg_recvlogical", theirs, times_better(1), minor=True)

    ours, theirs = race(ledger_backlog(), REPEAT)
    yield Row("Stream, ledger", "s", ours, "pg_recvlogical", theirs, times_better(2), charted=True)
