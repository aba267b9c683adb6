"""What capturing changes costs the source: pgbench's speed and WAL under each way of doing it."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Event

from lib.contenders import PUBLISH, Job
from lib.process import Failure, execute, output, scratch
from lib.results import Row, alternate, times_better
from lib.server import BINDIR, Database, Server, server
from lib.settings import BENCH, scaled
from lib.workloads import Pgbench

Capture = Callable[[Database], AbstractContextManager[object]]

CLIENTS = 4
WORKLOAD = Pgbench(transactions=CLIENTS * scaled(7_500))
TABLES = ["pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history"]


@contextmanager
def pgs(source: Database) -> Iterator[None]:
    source.sql(PUBLISH)
    source.sql("SELECT pg_create_logical_replication_slot('bench', 'pgoutput')")
    with Job(source).stream() as stream:

        def drain() -> None:
            sent = f"SELECT FROM pg_stat_replication WHERE sent_lsn >= '{source.now()}'"
            stream.watch_until(lambda: source.finds(sent), "pgs-stream to reach the WAL head")

        drain()
        yield
        drain()


@contextmanager
def triggers(name: str, source: Database) -> Iterator[None]:
    """Capture through the function and queue of this name, emptying the queue all the while."""
    for table in TABLES:
        source.sql(
            f"""CREATE TRIGGER capture AFTER INSERT OR UPDATE ON {table}
                FOR EACH ROW EXECUTE FUNCTION capture.{name}()"""
        )
    reader, stop = Database(source.server, source.name), Event()

    def drain() -> int:
        taken, last = 0, False
        while not last:
            last = stop.wait(0.2)
            taken += reader.discard(f"DELETE FROM capture.{name} RETURNING *")
        return taken

    with ThreadPoolExecutor() as pool:
        draining = pool.submit(drain)
        try:
            yield
        finally:
            stop.set()
    reader.close()
    if draining.result() != len(TABLES) * WORKLOAD.transactions:
        raise Failure(f"the trigger capture.{name} logged {draining.result()} changes")


def build_trigger(directory: Path) -> Path:
    library = directory / "capture.so"
    headers = output(BINDIR / "pg_config", "--includedir-server")
    flags = ["-O2", "-shared", "-fPIC", "-isystem", headers, "-idirafter", str(directory)]
    (directory / "xlocale.h").touch()  # servers built on an old glibc ask for it; newer have none
    execute("cc", *flags, "-o", library, BENCH / "sql/capture.c")
    library.chmod(0o755)
    return library


def make_template(host: Server, library: Path) -> None:
    host.admin.sql("CREATE DATABASE filled")
    filled = Database(host, "filled")
    WORKLOAD.fill(filled)
    filled.load("capture.sql")
    filled.sql(
        f"""CREATE FUNCTION capture.as_bytes() RETURNS trigger
            LANGUAGE c AS $path${library}$path$, 'capture_as_bytes'"""
    )
    filled.settle()
    filled.close()


def measure(host: Server, capture: Capture) -> tuple[float, float]:
    """Transactions a second, and bytes of WAL for each."""
    with host.database("source", template="filled") as source:
        with capture(source):
            start = source.value("SELECT pg_current_wal_insert_lsn()")
            seconds = WORKLOAD.drive(source, CLIENTS)
        wal = float(source.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
    return WORKLOAD.transactions / seconds, wal / WORKLOAD.transactions


def run() -> Iterator[Row]:
    with scratch() as directory, server("wal_level=replica") as plain, server() as logical:
        library = build_trigger(directory)
        for host in plain, logical:
            make_template(host, library)
        peers: dict[str, tuple[Server, Capture]] = {
            "no capture": (plain, nullcontext),
            "wal_level=logical alone": (logical, nullcontext),
            "PL/pgSQL trigger": (plain, functools.partial(triggers, "as_text")),
            "C trigger": (plain, functools.partial(triggers, "as_bytes")),
        }
        ways = [(logical, pgs), *peers.values()]
        ours, *others = alternate(*(functools.partial(measure, *way) for way in ways))

    for i, (label, unit) in enumerate([("throughput", "tx/s"), ("WAL a transaction", "B")]):
        for peer, theirs in zip(peers, others):
            samples, peer_samples = [run[i] for run in ours], [run[i] for run in theirs]
            goal = times_better(1) if peer.endswith("trigger") else None
            yield Row(f"Source {label}", unit, samples, peer, peer_samples, goal, minor=i > 0)
