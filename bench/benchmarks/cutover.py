"""pgs cutover --fence from a job that is up to date, which is the application's downtime."""

import functools
from collections.abc import Iterator

from lib.contenders import PUBLISH, Job
from lib.process import Failure
from lib.results import Row, alternate, at_most
from lib.server import Server, servers
from lib.workloads import Ledger

SEQUENCES = "SELECT sequencename, last_value FROM pg_sequences ORDER BY 1"
STREAMING = "SELECT FROM pg_stat_replication WHERE state = 'streaming'"


def measure(sources: Server, targets: Server, running: bool) -> float:
    with sources.database("source") as source, targets.database("target") as target:
        Ledger().fill(source)
        source.sql(PUBLISH)
        contents, sequences = source.contents(), source.sql(SEQUENCES)
        job = Job(source, target.url)
        job.copy()
        source.close()  # the fence would end this session

        if running:
            with job.start() as process:
                process.watch_until(lambda: sources.admin.finds(STREAMING), "the job to stream")
                seconds = job.command("cutover", "--fence")
                process.wait()
        else:
            seconds = job.command("cutover", "--fence")

        target.must_hold(contents)
        if target.sql(SEQUENCES) != sequences:
            raise Failure("the sequences differ")
        return seconds


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        cutover = functools.partial(measure, source.server, targets)
        running, stopped = alternate(lambda: cutover(True), lambda: cutover(False))
    yield Row("Cutover, job running", "s", running, goal=at_most(2))
    yield Row("Cutover, job stopped", "s", stopped, goal=at_most(2), minor=True)
