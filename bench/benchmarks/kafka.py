"""The pgbench backlog to librdkafka's mock cluster, beside the same feed to a file."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lib.backlog import Backlog, backlog
from lib.contenders import Job
from lib.footprint import peak_megabytes
from lib.process import Failure, Process, Word, execute, scratch
from lib.results import Row, alternate, at_most, times_better
from lib.settings import ROOT
from lib.workloads import Pgbench

FRONT_DOOR = ROOT / "run-pipeline.sh"


@contextmanager
def mock_cluster(directory: Path) -> Iterator[str]:
    execute("make", "-C", ROOT, "build/mock-kafka")
    orders, answers = directory / "orders", directory / "answers"
    os.mkfifo(orders)
    with open(orders, "r+b", buffering=0) as held:
        with Process(ROOT / "build/mock-kafka", stdin=orders, stdout=answers) as cluster:
            cluster.watch_until(lambda: answers.read_text().endswith("\n"), "the cluster")
            yield answers.read_text().strip()
            held.close()
            cluster.wait()


class Race:
    def __init__(self, pending: Backlog, brokers: str) -> None:
        self.pending = pending
        self.brokers = brokers
        self.env = {**Job(pending.source).env, "PGS_JOB": "feed"}
        self.counts: set[int] = set()

    def feed(self, *flags: Word, measure_memory: bool = False) -> float:
        start = time.monotonic()
        command: list[Word] = [FRONT_DOOR, "json", "--take-over", "--until", self.pending.end]
        with Process(*command, *flags, env=self.env) as pgs:
            peak = peak_megabytes(pgs, during=pgs.running)["pgs"] if measure_memory else None
            pgs.wait()
        return peak or time.monotonic() - start

    def to_file(self, form: str) -> float:
        with self.pending.slot("feed"), scratch() as directory:
            seconds = self.feed("--format", form, "--output", directory / "feed")
            with open(directory / "feed", "rb") as feed:
                self.counts.add(sum(1 for _ in feed))
        return seconds

    def to_kafka(self, form: str, measure_memory: bool = False) -> float:
        with self.pending.slot("feed"):
            flags = "--format", form, "--kafka", self.brokers
            figure = self.feed(*flags, measure_memory=measure_memory)
            record = "SELECT split_part(obj_description(oid), E'\\n', 3) FROM pg_publication"
            counts = self.pending.source.value(f"{record} WHERE pubname = 'feed'")
            self.counts.add(json.loads(counts)["delivered"])
            self.pending.source.sql("DROP PUBLICATION feed")
        return figure


def run() -> Iterator[Row]:
    with backlog(Pgbench()) as pending, scratch() as directory, mock_cluster(directory) as brokers:
        race = Race(pending, brokers)
        for form in "flat", "debezium":
            ours, theirs = alternate(lambda: race.to_kafka(form), lambda: race.to_file(form))
            yield Row(f"Kafka, {form}", "s", ours, "pgs json --output", theirs, times_better(0.7))
        memory = race.to_kafka("debezium", measure_memory=True)
        if len(race.counts) != 1:
            raise Failure(f"the sinks got different counts of events: {race.counts}")
    yield Row("Kafka memory", "MB", [memory], goal=at_most(40))
