"""Peak memory while catching up on the ledger backlog, and on one ten times as long."""

import time
from collections.abc import Iterator

from lib.backlog import Backlog, backlog, ledger_backlog
from lib.contenders import Job
from lib.footprint import peak_megabytes
from lib.results import Row, alternate, at_most, times_better
from lib.workloads import Ledger


def measure(pending: Backlog) -> tuple[float, float]:
    """The peak in megabytes, and the seconds taken."""
    with pending.replay() as target:
        start = time.monotonic()
        with Job(pending.source, target.url).start("--until", pending.end) as job:
            return peak_megabytes(job, during=job.running)["pgs"], time.monotonic() - start


def run() -> Iterator[Row]:
    with backlog(Ledger(transactions=10 * Ledger().transactions)) as tenfold:
        plain = ledger_backlog()
        short, long = alternate(lambda: measure(plain), lambda: measure(tenfold))

    yield Row("Catch-up memory", "MB", [peak for peak, _ in short], goal=at_most(32))
    yield Row("Catch-up memory, 10× backlog", "MB", [peak for peak, _ in long], goal=at_most(32))
    yield Row(
        "Catch-up, 10× backlog",
        "s",
        [seconds for _, seconds in long],
        "ten times pgs's 1×",
        [10 * seconds for _, seconds in short],
        times_better(0.9),
    )
