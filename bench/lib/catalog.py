"""The benchmarks, in the order in which they are run and reported."""

NAMES = [
    "catchup_ledger",
    "catchup_pgbench",
    "catchup_hot",
    "catchup_bulk",
    "catchup_keyless",
    "catchup_distant",
    "catchup_slow_storage",
    "first_copy",
    "clone",
    "scaling",
    "verify",
    "cutover",
    "switchover",
    "stream",
    "stages",
    "json_output",
    "kafka",
    "latency",
    "large_commit",
    "joining",
    "watching",
    "source_cost",
    "catchup_memory",
    "large_value",
    "first_copy_memory",
    "many_jobs",
    "soak",
]

DEFAULT = [name for name in NAMES if name != "soak"]
