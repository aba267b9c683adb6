"""From a write on the source to its being visible on the target, at 200 transactions a second."""

import time
from collections.abc import Iterator
from statistics import quantiles

from lib.backlog import Backlog, arrived, backlog
from lib.contenders import BUILT_IN, Job, subscription
from lib.process import wait_until
from lib.results import Row, alternate, times_better
from lib.server import Database
from lib.settings import scaled
from lib.workloads import Script, steady_writes

PINGS = Script("CREATE TABLE ping (id serial PRIMARY KEY, sent_at timestamptz)", "NULL")


def percentiles(pending: Backlog, target: Database) -> list[float]:
    """Write pings, poll for them, and return the percentiles of their delays in milliseconds."""
    source = pending.source
    source.sql("TRUNCATE ping RESTART IDENTITY; INSERT INTO ping VALUES (0, now())")
    last = source.value("SELECT sent_at FROM ping")
    wait_until(lambda: target.finds(f"SELECT FROM ping WHERE sent_at = '{last}'"), "the first ping")
    target.sql(
        """SET enable_seqscan = off;
           PREPARE poll AS SELECT extract(epoch FROM clock_timestamp() - sent_at) * 1000
                           FROM ping WHERE id > $1"""
    )
    delays: list[float] = []

    def poll() -> int:
        delays.extend(float(delay) for (delay,) in target.sql(f"EXECUTE poll({len(delays)})"))
        return len(delays)

    with steady_writes(source, "ping.sql", rate=200, seconds=scaled(8)) as writer:
        while writer.running():
            poll()
            time.sleep(0.0001)
    sent = int(source.value("SELECT max(id) FROM ping"))
    wait_until(lambda: poll() == sent, "the last ping")
    pending.contents = source.contents()
    return quantiles(delays, n=100, method="inclusive")


def pgs(pending: Backlog) -> list[float]:
    with pending.replay() as target, Job(pending.source, target.url).start() as job:
        job.watch_until(lambda: arrived(target), "pgs to start")
        return percentiles(pending, target)


def built_in(pending: Backlog) -> list[float]:
    with pending.replay() as target, subscription(pending.source, target):
        return percentiles(pending, target)


def run() -> Iterator[Row]:
    with backlog(PINGS) as pending:
        ours, theirs = alternate(lambda: pgs(pending), lambda: built_in(pending))
    for name, i, goal in ("median", 49, times_better(round(1 / 1.3, 2))), ("p99", 98, None):
        samples, peer_samples = [run[i] for run in ours], [run[i] for run in theirs]
        label = f"Commit to visible, {name}"
        yield Row(label, "ms", samples, BUILT_IN, peer_samples, goal, listed=True)
