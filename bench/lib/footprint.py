"""The memory and descriptors of a command and its descendants, from Linux's /proc."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from lib.process import Process

# Any other descendant, shells included, counts as pgs's own.
OTHER_PROGRAMS = {
    "parallel": "parallel",
    "perl": "parallel",
    "pg_dump": "dump",
    "pg_restore": "dump",
}


def family(*commands: Process) -> Iterator[Path]:
    children = defaultdict(list)
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            children[int(stat.read().rpartition(b")")[2].split()[1])].append(int(pid))
    waiting = [command.child.pid for command in commands]
    while waiting:
        member = waiting.pop()
        waiting += children[member]
        yield Path(f"/proc/{member}")


def megabytes(*commands: Process) -> dict[str, float]:
    """Summed PSS by owner, and under "private" the part of pgs's that no file backs."""
    kilobytes: Counter[str] = Counter()
    for member in family(*commands):
        with suppress(FileNotFoundError, ProcessLookupError):
            owner = OTHER_PROGRAMS.get((member / "comm").read_text().strip(), "pgs")
            sizes = dict(re.findall(r"^(\w+): +(\d+)", (member / "smaps_rollup").read_text(), re.M))
            kilobytes[owner] += int(sizes.get("Pss", 0))
            if owner == "pgs":
                kilobytes["private"] += int(sizes.get("Pss_Anon", 0))
    return {key: kilobytes[key] * 1024 / 1e6 for key in ("pgs", "private", "parallel", "dump")}


def descriptors(command: Process) -> int:
    count = 0
    for member in family(command):
        with suppress(FileNotFoundError, ProcessLookupError):  # pgs-watch comes and goes
            count += len(os.listdir(member / "fd"))
    return count


def peak_megabytes(*commands: Process, during: Callable[[], bool]) -> dict[str, float]:
    peak = megabytes(*commands)
    while during():
        peak = {owner: max(size, peak[owner]) for owner, size in megabytes(*commands).items()}
        time.sleep(0.05)
    return peak
