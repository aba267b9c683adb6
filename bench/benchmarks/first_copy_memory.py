"""Peak memory during the first copy of 100 MB, 1 GB and 10 GB."""

from collections.abc import Iterator

from lib.contenders import PUBLISH, Job
from lib.footprint import peak_megabytes
from lib.results import Row, alternate, at_most
from lib.server import Database, Server, servers
from lib.settings import scaled

# Rows of 1 kB, so that making and comparing ten gigabytes takes little time.
TABLES = ["pages", "drafts"]
GROW = """INSERT INTO {} SELECT n, repeat(md5(n::text), 31) FROM generate_series({} + 1, {}) n"""


def peaks(source: Database, targets: Server) -> list[dict[str, float]]:
    contents = source.contents()

    def copy() -> dict[str, float]:
        with targets.database("target") as target:
            with Job(source, target.url).start("--until", "now") as job:
                peak = peak_megabytes(job, during=job.running)
            source.drop_slot("bench")
            target.must_hold(contents)
            return peak

    return alternate(copy)[0]


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        for table in TABLES:
            source.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, body text)")
        source.sql(PUBLISH)
        rows = 0
        for megabytes in scaled(100), scaled(1_000), scaled(10_000):
            before, rows = rows, megabytes * 1000 // len(TABLES)
            for table in TABLES:
                source.sql(GROW.format(table, before, rows))
            source.sql("ANALYZE")

            runs = peaks(source, targets)
            label = f"First copy memory, {megabytes:,} MB"
            minor = megabytes < scaled(10_000)
            yield Row(label, "MB", [run["pgs"] for run in runs], goal=at_most(16), minor=minor)
            yield Row(f"{label}: of that, private", "MB", [run["private"] for run in runs])
            yield Row(f"{label}: GNU parallel", "MB", [run["parallel"] for run in runs])
            yield Row(f"{label}: pg_dump, pg_restore", "MB", [run["dump"] for run in runs])
