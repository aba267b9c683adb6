"""Memory for each job with 5 and with 20 jobs running, each on a database under writes."""

from collections.abc import Iterator
from contextlib import ExitStack

from lib.contenders import PUBLISH, Job
from lib.footprint import peak_megabytes
from lib.results import Row, alternate, at_most
from lib.server import Database, Server, servers
from lib.settings import scaled
from lib.workloads import Ledger, steady_writes


class Tenant:
    """A source database, its target and the job between them."""

    def __init__(self, name: str, sources: Server, targets: Server) -> None:
        for server in sources, targets:
            server.admin.sql(f"CREATE DATABASE {name}")
        self.source, self.target = Database(sources, name), Database(targets, name)
        Ledger(rows=scaled(5_000, least=100)).fill(self.source)
        self.source.sql(PUBLISH)
        self.job = Job(self.source, self.target.url, name)
        self.job.copy()

    def level(self) -> bool:
        newest = "SELECT max(id) FROM ledger"
        return self.target.value(newest) == self.source.value(newest)


def megabytes_a_job(tenants: list[Tenant]) -> float:
    with ExitStack() as stack:
        jobs = [stack.enter_context(tenant.job.start()) for tenant in tenants]
        writers = [
            stack.enter_context(steady_writes(tenant.source, "trade.sql", 10, scaled(5, least=2)))
            for tenant in tenants
        ]
        peak = peak_megabytes(*jobs, during=lambda: any(writer.running() for writer in writers))
        for tenant, job in zip(tenants, jobs):
            job.watch_until(tenant.level, "pgs to catch up")
            tenant.target.must_hold(tenant.source.contents())
    return peak["pgs"] / len(tenants)


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        tenants: list[Tenant] = []
        for count in 5, 20:
            tenants += [Tenant(f"t{i}", source.server, targets) for i in range(len(tenants), count)]
            (samples,) = alternate(lambda: megabytes_a_job(tenants))
            yield Row(f"Memory for each of {count} jobs", "MB", samples, goal=at_most(6))
