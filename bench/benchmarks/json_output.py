"""Write a backlog in wal2json's format: pgs json beside pg_recvlogical with wal2json itself."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lib.contenders import PUBLISH, Job
from lib.footprint import peak_megabytes
from lib.process import Failure, Process, Word, execute, scratch
from lib.results import Row, alternate, at_most, times_better
from lib.server import BINDIR, Database, server
from lib.settings import ROOT, scaled
from lib.workloads import Pgbench

TABLES = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]
OPTIONS = [f"-o{name}=1" for name in ("write-in-chunks", "include-schemas", "include-types")]
PEER = "pg_recvlogical with wal2json"


@dataclass(frozen=True)
class Text:
    size: int
    lines: int
    md5: str

    @staticmethod
    def of(path: Path) -> "Text":
        digest, lines = hashlib.md5(), 0
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
                lines += block.count(b"\n")
        return Text(path.stat().st_size, lines, digest.hexdigest())


def allow_wal2json(source: Database) -> None:
    """Newer releases load only the plug-ins that a setting lists."""
    if source.finds("SELECT FROM pg_settings WHERE name = 'output_plugin_libraries'"):
        source.sql("ALTER DATABASE postgres SET output_plugin_libraries = pgoutput, wal2json")
        source.sql("SET output_plugin_libraries = pgoutput, wal2json")


def write_backlog(source: Database) -> str:
    """Leave the backlog behind a slot for each plug-in, and return its end."""
    execute(BINDIR / "pgbench", "-i", "-I", "dtGp", "-s", scaled(5), source.url)
    for table in TABLES:
        source.sql(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    source.sql(PUBLISH)
    source.settle()
    for plugin in ("pgoutput", "wal2json"):
        source.sql(f"SELECT pg_create_logical_replication_slot('{plugin}', '{plugin}')")

    Pgbench(scaled(50_000)).write(source)
    source.sql("; ".join(f"DELETE FROM {table}" for table in TABLES))
    end = source.value("SELECT pg_current_wal_flush_lsn()")
    # pg_recvlogical would take a transaction that starts right at the end.
    source.sql("BEGIN; SELECT txid_current(); ROLLBACK")
    source.sql("CHECKPOINT")
    return end


class Race:
    def __init__(self, source: Database, directory: Path) -> None:
        self.source = source
        self.file = directory / "changes.json"
        self.end = write_backlog(source)
        self.texts: dict[str, set[Text]] = {"pgoutput": set(), "wal2json": set()}

    @contextmanager
    def reading(self, plugin: str, *command: Word) -> Iterator[Process]:
        self.source.sql(f"SELECT pg_copy_logical_replication_slot('{plugin}', 'bench')")
        self.started = time.monotonic()
        with Process(*command, *OPTIONS, env=Job(self.source).env, stdout=self.file) as process:
            yield process
            process.wait()
            self.seconds = time.monotonic() - self.started
        self.source.drop_slot("bench")
        self.texts[plugin].add(Text.of(self.file))
        self.file.unlink()

    def pgs(self, measure_memory: bool = False) -> float:
        command = ROOT / "run-pipeline.sh", "json", "--until", self.end
        with self.reading("pgoutput", *command) as pgs:
            peak = peak_megabytes(pgs, during=pgs.running)["pgs"] if measure_memory else None
        return peak or self.seconds

    def wal2json(self) -> float:
        flags = f"--start --slot=bench --no-loop --fsync-interval=0 --file=- --endpos={self.end}"
        with self.reading(
            "wal2json", BINDIR / "pg_recvlogical", "-d", self.source.url, *flags.split()
        ):
            pass
        return self.seconds


def run() -> Iterator[Row]:
    with server() as running, scratch() as directory:
        allow_wal2json(running.admin)
        race = Race(running.admin, directory)
        ours, theirs = alternate(race.pgs, race.wal2json)
        memory = race.pgs(measure_memory=True)

    if race.texts["pgoutput"] != race.texts["wal2json"] or len(race.texts["wal2json"]) != 1:
        raise Failure(f"the outputs differ: {race.texts}")
    (text,), (peers,) = race.texts.values()

    yield Row("JSON, pgbench", "s", ours, PEER, theirs, times_better(2), charted=True)
    yield Row(f"JSON size; md5 {text.md5} for both", "bytes", [text.size], PEER, [peers.size])
    yield Row("JSON length", "lines", [text.lines], PEER, [peers.lines])
    yield Row("JSON memory", "MB", [memory], goal=at_most(32))
