"""Throwaway servers and databases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lib.libpq import Connection
from lib.process import Failure, Word, output, scratch, wait_until
from lib.settings import BENCH, CLUSTER_SH, server_directory

BINDIR = server_directory("BENCH_PG_BIN")

SETTINGS = [
    "fsync=on",
    "shared_buffers=512MB",
    "maintenance_work_mem=256MB",
    "max_connections=200",
    "max_replication_slots=64",
    "max_wal_senders=64",
    # Keep background work from landing on one contender's run and not another's.
    "max_wal_size=4GB",
    "checkpoint_timeout=30min",
    "autovacuum=off",
    # By default a subscription's workers may wait five seconds to start.
    "wal_retrieve_retry_interval=10ms",
]

# For each table: its row count, and a sum of hashes over every column of every row.
Contents = dict[str, list[str]]


def cluster(function: str, *arguments: Word) -> str:
    return output(
        "bash", "-c", 'source "$0" && "$@"', CLUSTER_SH, f"cluster_{function}", *arguments
    )


class Server:
    def __init__(self, directory: Path, bindir: Path) -> None:
        self.bindir = bindir
        self.port = int(cluster("port", directory))
        self.admin = Database(self, "postgres")
        self.major = int(self.admin.value("SHOW server_version_num")) // 10000

    @contextmanager
    def database(self, name: str, template: str = "template0") -> Iterator["Database"]:
        """A new database that is dropped afterwards, and its slots with it."""
        strategy = "STRATEGY file_copy" if self.major >= 15 else ""
        self.admin.sql(f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")
        database = Database(self, name)
        yield database
        database.close()
        self.wait_for_idle_slots(name)
        self.admin.sql(f"DROP DATABASE {name} (FORCE)")

    def wait_for_idle_slots(self, database: str) -> None:
        busy = f"SELECT FROM pg_replication_slots WHERE active AND database = '{database}'"
        wait_until(lambda: not self.admin.finds(busy), "the slots to be released")


class Database(Connection):
    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name
        self.url = self.url_through(server.port)
        super().__init__(self.url)

    def url_through(self, port: int) -> str:
        return f"postgresql://postgres@127.0.0.1:{port}/{self.name}"

    def load(self, script: str) -> None:
        self.sql((BENCH / "sql" / script).read_text())

    def settle(self) -> None:
        """Leave no hint bits to set and no pages to write."""
        self.sql("VACUUM (FREEZE, ANALYZE)")
        self.sql("CHECKPOINT")

    def now(self) -> str:
        """A flushed WAL position that follows every commit so far."""
        return self.value("SELECT pg_logical_emit_message(true, 'bench', '')")

    def drop_slot(self, name: str) -> None:
        self.server.wait_for_idle_slots(self.name)
        self.sql(f"SELECT pg_drop_replication_slot('{name}')")

    def contents(self) -> Contents:
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {
            table: self.sql(f"SELECT count(*), sum(hash_record_extended(t, 0)) FROM {table} t")[0]
            for (table,) in tables
        }

    def must_hold(self, expected: Contents) -> None:
        found = self.contents()
        if not expected or found != expected:
            raise Failure(f"contents differ\nsource: {expected}\ntarget: {found}")


@contextmanager
def server(*settings: str, bindir: Path = BINDIR) -> Iterator[Server]:
    with scratch() as directory:
        data = directory / "data"
        try:
            cluster("start", data, bindir, *SETTINGS, *settings)
            yield Server(data, bindir)
        finally:
            cluster("remove", data)


@contextmanager
def servers(*settings: str, bindir: Path = BINDIR) -> Iterator[tuple[Database, Server]]:
    """An empty source database, and a second server for the targets."""
    with server(*settings, bindir=bindir) as source:
        with server(*settings, "wal_level=replica", bindir=bindir) as target:
            yield source.admin, target
