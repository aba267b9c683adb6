#!/usr/bin/env python3
"""Run benchmarks and save their results. docs/performance.md describes them and their settings."""

import argparse
import datetime
import importlib
import os
import platform
import re
import signal
import sys
import time
from pathlib import Path

from lib import catalog, render
from lib.backlog import SHARED
from lib.process import Failure, output
from lib.results import Result
from lib.server import BINDIR
from lib.settings import CORES, RESULTS, ROOT, SCALE


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{model[1] if model else platform.machine()}, {CORES} cores, {memory:.0f} GiB, Linux"


def commit() -> str:
    try:
        return output("git", "-C", ROOT, "rev-parse", "--short", "HEAD")
    except (Failure, FileNotFoundError):
        return "unknown"


def measure(name: str) -> bool:
    print(f"{name}: running", flush=True)
    start = time.monotonic()
    try:
        rows = list(importlib.import_module(f"benchmarks.{name}").run())
    except (Failure, OSError) as failure:
        print(f"bench: error: {name} failed: {failure}", file=sys.stderr)
        SHARED.close()
        return False
    version = output(BINDIR / "postgres", "--version").split()[2]
    today = datetime.date.today().isoformat()
    Result(name, today, commit(), machine(), version, SCALE, rows).save(RESULTS)
    print(f"{render.figures(rows)}{name}: took {time.monotonic() - start:.0f} s\n", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = ", ".join(catalog.NAMES)
    parser.add_argument("name", nargs="*", help=f"{choices} (default: all but soak)")
    names = parser.parse_args().name or catalog.DEFAULT
    for name in set(names) - set(catalog.NAMES):
        parser.error(f'there is no benchmark "{name}"; choose from {choices}')

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, removing the servers
    try:
        with SHARED:
            failed = [name for name in names if not measure(name)]
    except KeyboardInterrupt:
        return 130
    print(f"Failed: {', '.join(failed)}" if failed else f"Results are in {RESULTS}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
