"""What one value of 100 MB adds to a job's memory, and how much of that stays."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from lib.contenders import PUBLISH, Job
from lib.footprint import megabytes
from lib.process import wait_until
from lib.results import Row, alternate, at_most
from lib.server import Database, Server, servers
from lib.settings import scaled

MEGABYTES = scaled(100)


def write(source: Database, target: Database, kind: str, version: int) -> None:
    source.sql(
        f"""INSERT INTO big VALUES (1, {version},
                repeat(md5('{version}'), {MEGABYTES * 10**6 // 32})::{kind})
            ON CONFLICT (id) DO UPDATE SET version = excluded.version, value = excluded.value"""
    )
    wait_until(lambda: target.finds(f"SELECT FROM big WHERE version = {version}"), "the value")


def watch(source: Database, target: Database, kind: str, version: int) -> tuple[float, float]:
    """The megabytes that one value adds at the peak, and afterwards."""
    with Job(source, target.url).start() as job, ThreadPoolExecutor() as pool:
        source.sql(f"INSERT INTO big VALUES (-{version})")
        job.watch_until(lambda: target.finds(f"SELECT FROM big WHERE id = -{version}"), "pgs")
        before = peak = megabytes(job)["pgs"]
        writing = pool.submit(write, source, target, kind, version)
        while job.running() and not writing.done():
            peak = max(peak, megabytes(job)["pgs"])
            time.sleep(0.01)
        writing.result()
        time.sleep(1)
        return peak - before, max(megabytes(job)["pgs"] - before, 0)


def measure(sources: Server, targets: Server, kind: str) -> tuple[float, float]:
    """The worse of an insert and an update."""
    with sources.database("source") as source, targets.database("target") as target:
        source.sql(
            f"""CREATE TABLE big (id int PRIMARY KEY, version int, value {kind});
                ALTER TABLE big ALTER value SET STORAGE EXTERNAL; {PUBLISH}"""
        )
        Job(source, target.url).copy()
        peaks, kept = zip(*(watch(source, target, kind, version) for version in (1, 2)))
        target.must_hold(source.contents())
        return max(peaks), max(kept)


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        for kind in "text", "bytea":
            (runs,) = alternate(lambda: measure(source.server, targets, kind))
            label = f"Memory for {MEGABYTES} MB of {kind}"
            yield Row(label, "MB", [peak for peak, _ in runs], goal=at_most(3 * MEGABYTES))
            afterwards = [kept for _, kept in runs]
            yield Row(f"{label}, afterwards", "MB", afterwards, goal=at_most(2), minor=True)
