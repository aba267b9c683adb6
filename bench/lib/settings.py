"""The BENCH_* variables, which docs/performance.md describes."""

import math
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "bench"
CLUSTER_SH = ROOT / "pipelines/lib/cluster.sh"
PROGRAMS = ROOT / "build/bin"
PUBLISHED = BENCH / "results"
CORES = len(os.sched_getaffinity(0))


def positive(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    sys.exit(f'bench: error: {name} must be a positive number, not "{text}"')


def server_directory(name: str) -> Path:
    default = ["bash", "-c", 'source "$0" && cluster_default_bindir', str(CLUSTER_SH)]
    path = Path(os.environ.get(name) or subprocess.check_output(default, text=True).strip())
    if not (path / "initdb").exists():
        sys.exit(f'bench: error: "{path}" holds no initdb; set {name} to a server\'s bin directory')
    return path.resolve()


SCALE = positive("BENCH_SCALE", 1)
REPEAT = math.ceil(positive("BENCH_REPEAT", 3))
SOAK_SECONDS = math.ceil(positive("BENCH_SOAK_SECONDS", 2400 * SCALE))

# Figures from a shortened run stay out of the repository unless the user says otherwise.
FULL_LENGTH = SCALE == 1 and REPEAT >= 3 and SOAK_SECONDS >= 2400
RESULTS = Path(
    os.environ.get("BENCH_RESULTS") or (PUBLISHED if FULL_LENGTH else ROOT / "build/bench")
)


def scaled(amount: int, least: int = 1) -> int:
    return max(least, round(amount * SCALE))
