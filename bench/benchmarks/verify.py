"""pgs verify on a gigabyte, beside the first copy of the same tables."""

from collections.abc import Iterator

from lib.contenders import PUBLISH, Job
from lib.results import Row, alternate, times_better
from lib.server import servers
from lib.settings import scaled
from lib.workloads import Ledger

SIZE = "SELECT pg_size_pretty(sum(pg_table_size(relid))) FROM pg_stat_user_tables"


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        Ledger(rows=scaled(3_200_000)).fill(source)
        source.sql(PUBLISH)
        source.settle()
        size = source.value(SIZE)

        def copy_and_verify() -> tuple[float, float]:
            with targets.database("target") as target:
                job = Job(source, target.url)
                seconds = job.copy(), job.command("verify")
            source.drop_slot("bench")
            return seconds

        (samples,) = alternate(copy_and_verify)

    copies, verifies = (list(column) for column in zip(*samples))
    yield Row(f"Verify {size}", "s", verifies, "pgs's first copy", copies, times_better(1))
