"""What one boot of a commit measured, and the comparison of two commits by their boots."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from ..stats import intervals
from ..stats.intervals import Mean

# The logarithm that stands for a value of zero.
ZERO = -30.0
# Two commits differ if their interval at this level excludes no change.
LEVEL = 0.99
# Boots of each commit in a comparison.
FEWEST_PAIRS, MOST_PAIRS = 3, 12


@dataclass(frozen=True)
class Boot:
    commit: str
    purpose: str
    logs: Mapping[Hashable, Sequence[float]]  # for each point that has any, the logarithm of each value
    failure: str = ""  # why it has none
    run: Path = Path()

    def mean(self, point: Hashable) -> float:
        return fmean(self.logs[point])

    def at(self, point: Hashable) -> "Boot":
        """With only this point, or with all for None."""
        return replace(self, logs={at: it for at, it in self.logs.items() if point in (None, at)})


class Difference:
    """Of a later commit over an earlier one. The boot is the unit, as its samples share some noise."""

    def __init__(self, earlier: str, later: str, boots: Sequence[Boot], margin: float = 0.0) -> None:
        self.earlier, self.later, self.boots, self._margin = earlier, later, boots, math.log1p(margin)
        self.pairs = min(sum(it.commit == commit and bool(it.logs) for it in boots) for commit in self.sides)
        self.levels: dict[Hashable, tuple[float, float]] = {}
        self.means: dict[Hashable, Mean] = {}
        for point in dict.fromkeys(point for boot in boots for point in boot.logs):
            one, other = (
                [it.mean(point) for it in boots if it.commit == commit and point in it.logs]
                for commit in self.sides
            )
            if (fewest := min(len(one), len(other))) >= FEWEST_PAIRS:
                before, after = self.levels[point] = fmean(one), fmean(other)
                squares = sum((it - before) ** 2 for it in one) + sum((it - after) ** 2 for it in other)
                df = len(one) + len(other) - 2
                error = math.sqrt(squares / df * (1 / len(one) + 1 / len(other)))
                self.means[point] = Mean(after - before, error, fewest, df)
        self.level = intervals.corrected(LEVEL, len(self.means))

    @property
    def sides(self) -> tuple[str, str]:
        return self.earlier, self.later

    @property
    def shown(self) -> list[Hashable]:
        """The points that differ by over the margin and whose interval excludes 1, the clearest first."""
        found = [
            point
            for point, mean in self.means.items()
            if abs(mean.value) > max(self._margin, _half_width(mean, self.level))
        ]
        return sorted(found, key=lambda point: self.means[point].error / abs(self.means[point].value))

    @property
    def is_settled(self) -> bool:
        """Whether they differ, are shown to be within the margin, or have had all their boots."""
        are_same = all(abs(it.value) + _half_width(it, LEVEL) <= self._margin for it in self.means.values())
        return self.pairs >= FEWEST_PAIRS and (bool(self.shown) or are_same or self.pairs >= MOST_PAIRS)

    @property
    def next(self) -> str:
        """The commit to boot. The order ABBA cancels a steady drift."""
        one, other = (
            sum(it.commit == commit and bool(it.logs) for it in self.boots) for commit in self.sides
        )
        return self.sides[one % 2 if one == other else one > other]

    @property
    def failure(self) -> str:
        return next((it.failure for it in reversed(self.boots) if it.failure), "")


def _half_width(mean: Mean, level: float) -> float:
    return mean.error * intervals.quantile(mean.df, level)
