"""A clone of the orders table: plain, masked, and a hundredth of it."""

import functools
import json
from collections.abc import Callable, Iterator

from benchmarks.first_copy import INDEXES, dump_and_restore
from lib.process import Failure, Word, execute, scratch
from lib.results import Row, alternate, times_better
from lib.server import Database, servers
from lib.settings import ROOT
from lib.workloads import Orders

Copier = Callable[[Database, Database], float]
HUNDREDTH = "customer < 1000"
MASKS = {"public.orders.reference": "scramble", "public.orders.details": {"json": {"note": "text"}}}


def clone(rules: object, source: Database, target: Database) -> float:
    env = {
        "PGS_SOURCE": source.url,
        "PGS_TARGET": target.url,
        "PGS_PG_DUMP": str(source.server.bindir / "pg_dump"),
        "PGS_MASK_KEY": "a key for the benchmark",
    }
    with scratch() as directory:
        (directory / "rules.json").write_text(json.dumps(rules))
        flags: list[Word] = ["--filter", directory / "rules.json"] if rules else []
        return execute(ROOT / "run-pipeline.sh", "clone", *flags, env=env)


def run() -> Iterator[Row]:
    with servers() as (source, targets):
        Orders().fill(source)
        source.settle()

        def measure(copy: Copier, condition: str = "true") -> float:
            totals = "SELECT count(*), sum(total) FROM orders"
            with targets.database("target") as target:
                seconds = copy(source, target)
                if target.sql(totals) != source.sql(f"{totals} WHERE {condition}"):
                    raise Failure("the rows differ")
                if target.sql(INDEXES) != source.sql(INDEXES):
                    raise Failure("the indexes differ")
                return seconds

        subset = {"subset": {"public.orders": HUNDREDTH}}
        plain, dumped, masked, part = alternate(
            lambda: measure(functools.partial(clone, None)),
            lambda: measure(dump_and_restore),
            lambda: measure(functools.partial(clone, {"mask": MASKS})),
            lambda: measure(functools.partial(clone, subset), HUNDREDTH),
        )

    yield Row("Clone", "s", plain, "pg_dump and pg_restore", dumped, times_better(1.3))
    yield Row("Masked clone", "s", masked, "a plain clone", plain, times_better(0.8))
    yield Row("Clone of 1% of the rows", "s", part, "a whole clone", plain, times_better(4))
