"""Taking samples, and keeping them as JSON."""

import json
import operator
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Literal, TypeVar

from lib.settings import REPEAT

Sample = TypeVar("Sample")


def alternate(*contenders: Callable[[], Sample], rounds: int = REPEAT) -> list[list[Sample]]:
    """Run the contenders in turn, round after round, and return the samples of each."""
    by_round = [[contender() for contender in contenders] for _ in range(rounds)]
    return [list(samples) for samples in zip(*by_round)]


@dataclass
class Goal:
    """A bound on pgs's median (value), on Row.ratio, or on that median less the peer's."""

    of: Literal["value", "ratio", "excess"]
    relation: Literal["≤", "≥"]
    bound: float


def times_better(ratio: float) -> Goal:
    return Goal("ratio", "≥", ratio)


def at_most(value: float) -> Goal:
    return Goal("value", "≤", value)


@dataclass
class Row:
    label: str
    unit: str
    samples: list[float]
    peer: str = ""
    peer_samples: list[float] = field(default_factory=list)
    goal: Goal | None = None
    charted: bool = False
    listed: bool = False  # in the manual, even with no goal and no bar in the chart
    minor: bool = False  # not in the manual while it meets its goal

    def is_shown(self) -> bool:
        if self.goal:
            return not (self.minor and self.meets(self.goal))
        return self.charted or self.listed

    def ratio(self) -> float | None:
        """How many times better pgs did. More is better for rates, less for everything else."""
        if not self.peer_samples:
            return None
        ours, theirs = median(self.samples), median(self.peer_samples)
        above, below = (ours, theirs) if self.unit.endswith("/s") else (theirs, ours)
        return above / below if below else None

    def meets(self, goal: Goal) -> bool:
        figure = self.ratio() if goal.of == "ratio" else median(self.samples)
        if figure is None:
            return False
        if goal.of == "excess":
            figure -= median(self.peer_samples)
        return bool({"≤": operator.le, "≥": operator.ge}[goal.relation](figure, goal.bound))


@dataclass
class Result:
    benchmark: str
    date: str
    commit: str
    machine: str
    server: str
    scale: float
    rows: list[Row]

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        text = json.dumps(asdict(self), indent=2, ensure_ascii=False)
        (directory / f"{self.benchmark}.json").write_text(text + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Result":
        fields = json.loads(path.read_text(encoding="utf-8"))
        rows = [
            Row(**row | {"goal": row["goal"] and Goal(**row["goal"])}) for row in fields["rows"]
        ]
        return Result(**fields | {"rows": rows})
