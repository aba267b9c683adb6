"""pgbench through PgBouncer, while the database moves to another server and back."""

import os
import shutil
import signal
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from lib.contenders import Job
from lib.process import Failure, Process, Word, execute, scratch
from lib.results import Row, at_most
from lib.server import Database, server

RATE = 200
SECONDS = 12
HISTORY = "SELECT count(*) FROM pgbench_history"
STREAMING = "SELECT FROM pg_stat_replication WHERE state = 'streaming'"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_pooler(directory: Path, port: int, old: Database, new: Database) -> Process:
    for name, side in ("old", old), ("new", new):
        line = f"shop = host=127.0.0.1 port={side.server.port} dbname=postgres user=postgres\n"
        (directory / name).write_text(line)
    (directory / "shop.ini").symlink_to("old")
    lines = [
        "[databases]",
        f"%include {directory}/shop.ini",
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        f"listen_port = {port}",
        "unix_socket_dir =",
        "auth_type = any",
        "admin_users = postgres",
        "pool_mode = transaction",
        *(["user = nobody"] if os.geteuid() == 0 else []),
    ]
    (directory / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
    program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    return Process(program, directory / "pgbouncer.ini")


def count_history(side: Database) -> int:
    """In a session of its own, since a fence ends those that it finds."""
    session = Database(side.server, side.name)
    count = int(session.value(HISTORY))
    session.close()
    return count


def measure(directory: Path, old: Database, new: Database) -> list[float]:
    """Return the milliseconds that each transaction took, from when it was due to start."""
    bindir = old.server.bindir
    execute(bindir / "pgbench", "-i", "-s", 1, old.url)
    job = Job(old, new.url)
    job.env = {**job.env, "PGS_PUBLICATION": ""}
    job.copy()
    port = free_port()
    pooled = f"postgresql://postgres@127.0.0.1:{port}"
    console = f"{bindir}/psql -X {pooled}/pgbouncer -c"

    def move(away: Database, to: str, *flags: Word) -> None:
        with job.start(*flags) as process:
            process.watch_until(lambda: away.finds(STREAMING), "the job to stream")
            time.sleep(2)
            job.command(
                *("cutover", "--with-reverse", *flags),
                *("--pause", f"{console} 'PAUSE shop'"),
                *("--switch", f"ln -sf {to} {directory}/shop.ini && {console} RELOAD"),
                *("--resume", f"{console} 'RESUME shop'"),
            )
            process.wait()

    load: list[Word] = ["-n", "-c", 4, "-R", RATE, "-T", SECONDS, "-l"]
    with start_pooler(directory, port, old, new) as pooler:
        pooler.watch_until(lambda: listens(port), "PgBouncer to start")
        prefix = f"--log-prefix={directory}/log"
        with Process(bindir / "pgbench", *load, prefix, f"{pooled}/shop") as pgbench:
            move(old, "new")
            move(new, "old", "--reverse")
            if not pgbench.running():
                raise Failure("pgbench ended before the way back had been taken")
            pgbench.wait()
        pooler.child.send_signal(signal.SIGINT)  # on SIGTERM it exits with 1
        pooler.wait()

    job.copy()
    (log,) = directory.glob("log.*")
    times = [int(line.split()[2]) / 1000 for line in log.read_text().splitlines()]
    if count_history(old) != len(times):
        raise Failure(f"{len(times)} transactions were made, and {count_history(old)} are there")
    Database(new.server, new.name).must_hold(Database(old.server, old.name).contents())
    return times


def run() -> Iterator[Row]:
    with server() as old, server() as new, scratch() as directory:
        times = measure(directory, old.admin, new.admin)
    yield Row("Over and back, longest transaction", "ms", [max(times)], goal=at_most(500))
