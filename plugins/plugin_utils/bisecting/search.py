"""The search: which kernels to compare, for how many rounds, and what follows. It touches no host."""

import math
import statistics
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from ..stats import intervals
from ..stats.intervals import Mean
from .history import NEW, OLD, SKIP, History

# Two kernels are tested after these rounds, at a level that keeps the total error rate to 1%.
LOOKS, LEVEL = (4, 8, 12, 24), 0.998
# A commit is assigned to one end once its interval at this level excludes the other end.
STEP_LEVEL = 0.9998
# What a zero on one side counts as, in the logarithm of a ratio.
FURTHEST = 20.0
FOUND, AMONG, NO_CHANGE, UNCONFIRMED, UNMEASURED = "found", "among", "no-change", "unconfirmed", "unmeasured"


@dataclass(frozen=True)
class Rounds:
    """Of one kernel over another: for each point that has them, the logarithm of the ratio in every round."""

    logs: Mapping[Hashable, list[float]]
    failure: str = ""  # why a point has none


# Takes two commits, the point or None for all, and the rounds to have. No round is taken twice.
Measure = Callable[[str, str, Hashable | None, int], Rounds]


@dataclass(frozen=True)
class Step:
    commit: str
    side: str
    rounds: int = 0
    ratio: float | None = None  # over the old end
    reason: str = ""  # why it was skipped


@dataclass(frozen=True)
class Difference:
    """Of a later commit over an earlier one."""

    earlier: str
    later: str
    means: Mapping[Hashable, Mean]
    level: float
    margin: float
    failure: str = ""

    @property
    def shown(self) -> list[Hashable]:
        """The points that differ by over the margin and whose interval leaves out 1, the clearest first."""
        large = {point: it for point, it in self.means.items() if abs(it.value) > math.log1p(self.margin)}
        found = [point for point, mean in large.items() if _excludes(mean, 0, self.level)]
        return sorted(found, key=lambda point: self.means[point].error / abs(self.means[point].value))


@dataclass
class Search:
    history: History
    measure: Measure
    margin: float
    skips: frozenset[str] = frozenset()
    tell: Callable[[Difference | Step], None] = lambda _: None
    ends: Difference = field(init=False)
    point: Hashable = None
    steps: list[Step] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)
    check: Difference | None = None
    # By commit, the mean of each pair of rounds. Each pair has its own boot of that commit.
    _pairs: dict[str, list[float]] = field(default_factory=dict)

    def run(self) -> str:
        old, new = self.history.old, self.history.new
        self.ends = self._compare(old, new, self.margin)
        if not self.ends.means:
            return UNMEASURED
        if not self.ends.shown:
            return NO_CHANGE
        self.point = self.ends.shown[0]
        change = self.ends.means[self.point]
        self._pairs[new] = _in_twos(
            self.measure(old, new, None, change.rounds).logs[self.point][: change.rounds]
        )
        while commit := self.history.next():
            self.steps.append(step := self._place(commit))
            self.tell(step)
            self.history.mark(commit, step.side)
        self.suspects = self.history.suspects()
        self.check = self._compare(
            self.history.before(self.suspects), self.suspects[0], change=self._new_end()[0]
        )
        if not self.check.shown or self.check.means[self.point].value * change.value < 0:
            return UNCONFIRMED
        return AMONG if self.suspects[1:] else FOUND

    def _compare(self, earlier: str, later: str, margin: float = 0.0, change: float = 0.0) -> Difference:
        """Measure until they differ, or are shown to differ by less than the margin or half of a change."""
        least = math.log1p(margin) + abs(change) / 2
        for rounds in LOOKS:
            taken = self.measure(earlier, later, self.point, rounds)
            means = {
                point: intervals.of_rounds(_bounded(logs[:rounds]), linked=True)
                for point, logs in taken.logs.items()
                if len(logs) >= rounds
            }
            level = intervals.corrected(LEVEL, len(means))
            found = Difference(earlier, later, means, level, margin, taken.failure)
            if found.shown or all(abs(it.value) + _half_width(it, LEVEL) < least for it in means.values()):
                break
        self.tell(found)
        return found

    def _place(self, commit: str) -> Step:
        """Compare a commit with the old end, two rounds at a time, so that drift between steps cancels."""
        if commit in self.skips:
            return Step(commit, SKIP, reason="It was given with --skip.")
        change, known_from = self._new_end()
        for rounds in range(2, LOOKS[-1] + 1, 2):
            taken = self.measure(self.history.old, commit, self.point, rounds)
            if len(logs := taken.logs.get(self.point, [])) < rounds:
                return Step(commit, SKIP, reason=taken.failure)
            self._pairs[commit] = pairs = _in_twos(logs[:rounds])
            value, (sd, df) = statistics.fmean(pairs), self._pooled_sd()
            is_new = abs(value - change) < abs(value)
            share = 1 / len(pairs) + (0 if is_new else 1 / known_from)
            mean = Mean(value, sd * math.sqrt(share), rounds, df)
            if _excludes(mean, 0 if is_new else change, STEP_LEVEL):
                return Step(commit, NEW if is_new else OLD, rounds, mean.centre)
        return Step(commit, SKIP, rounds, mean.centre, "Its rounds vary too much to tell.")

    def _new_end(self) -> tuple[float, int]:
        """The new end's mean and its count of pairs, over all new commits: early stopping biases its own."""
        commits = [self.history.new, *(step.commit for step in self.steps if step.side == NEW)]
        pairs = [pair for commit in commits for pair in self._pairs[commit]]
        return statistics.fmean(pairs), len(pairs)

    def _pooled_sd(self) -> tuple[float, int]:
        """The standard deviation of two rounds' mean, pooled over all commits, and its degrees of freedom."""
        several = [pairs for pairs in self._pairs.values() if pairs[1:]]
        df = sum(len(pairs) - 1 for pairs in several)
        return math.sqrt(sum(len(it) * statistics.pvariance(it) for it in several) / df), df


def _bounded(logs: list[float]) -> list[float]:
    return [max(-FURTHEST, min(value, FURTHEST)) for value in logs]


def _in_twos(logs: list[float]) -> list[float]:
    logs = _bounded(logs)
    return [(one + other) / 2 for one, other in zip(logs[::2], logs[1::2], strict=True)]


def _half_width(mean: Mean, level: float) -> float:
    return mean.error * intervals.quantile(mean.df, level)


def _excludes(mean: Mean, value: float, level: float) -> bool:
    return abs(mean.value - value) > _half_width(mean, level)
