"""A result's level over many runs, and the steps in it. docs/explanation/method.md gives the method.

Runs differ by more than their rounds do, so the run is the unit. All values are logarithms.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from ...module_utils.records import Point
from ..stats.intervals import Mean
from ..study.schema import MetricDefinition
from ..verdicts import disturbance
from ..verdicts.cells import Cells

WORSE, BROKEN, BETTER, CHANGED, SAME = "worse", "broken", "better", "changed", "same"
RECOVERED, ACCEPTED = "recovered", "accepted"
# Of one run: it has no baseline; it may be the start of a step; other processes can explain it; no value.
FIRST, SUSPECT, DISTURBED, MISSING = "first", "suspect", "disturbed", "missing"
SPREAD = 0.03
# A step needs at most so many runs in a row.
STREAK = 3
# The chance of a false alarm in one run: 1% in 60 runs for each of the rules for one, two and three runs.
NIGHTLY_RISK = 0.01 / 60
SINGLE_RISK = 0.025
# The weights, in runs, of the other results' variance and of the assumed one.
POOL_WEIGHT, ASSUMED_WEIGHT = 50, 3
# With few results the variance is poorly known. Counting them as this many makes up for that.
FEWEST_RESULTS = 10
# An outlier that joins the baseline counts as at most this many standard deviations.
CLIP = 5
# A run that other processes may have slowed by this much more or less than a level's runs does not join them,
BUSIER = 0.1
# unless it differs from them by under this share of that estimate. The load then did not reach the result.
UNAFFECTED = 0.1
_ZERO = math.log(1e-300)


class Reading(NamedTuple):
    """One result in one run."""

    run: int  # its position in the history
    value: float
    error: float  # from the run's own rounds
    slowed: float = 0.0  # by other processes


def reading_of(run: int, cells: Cells, workload: str, point: Point, name: str) -> Reading | None:
    """None where there is no value, or a mix of zeros and other values, which has no logarithm."""
    samples = [it for it in cells.samples(workload, point) if it.status == "ok"]
    mean = cells.level(workload, point, name)
    if not mean or any(it.absent(name) for it in samples):
        return None
    if not mean.logs:
        return None if mean.value or mean.error else Reading(run, _ZERO, 0.0)
    metric = cells.study.workloads[workload].metrics[name]
    is_constant = mean.rounds > 1 and not mean.error
    slowed = 0.0 if is_constant else disturbance.mean_slowdown(samples, name, metric)
    return Reading(run, mean.value, mean.error, slowed)


def natural(value: float) -> float:
    return 0.0 if value < _ZERO / 2 else math.inf if value > -_ZERO / 2 else math.exp(value)


@dataclass
class Level:
    """Runs that measured the same, and their means."""

    readings: list[Reading] = field(default_factory=list)
    value: float = 0.0
    within: float = 0.0  # the squared error
    slowed: float = 0.0

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> "Level":
        level = cls()
        for reading in readings:
            level.add(reading)
        return level

    def add(self, reading: Reading) -> None:
        self.readings.append(reading)
        runs = len(self.readings)
        self.value += (reading.value - self.value) / runs
        self.within += (reading.error**2 - self.within) / runs
        self.slowed += (reading.slowed - self.slowed) / runs


@dataclass(frozen=True)
class Step:
    kind: str
    last_before: int  # positions of runs
    first: int
    found: int
    before: float | None  # None where every sample failed
    after: float | None

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before


@dataclass(frozen=True)
class Rule:
    """What one run is judged by."""

    margin: float
    results: int
    spread: float = SPREAD  # assumed between runs, until the runs show their own
    pooled: float = 0.0  # the variance between runs of a typical result
    risk: float = NIGHTLY_RISK


def pooled_variance(tracks: Sequence["Track"]) -> float:
    """The mean of the results' variances, in which a very noisy result counts only so far."""
    variances = [it.squares / it.df for it in tracks if it.squares]
    if not variances:
        return 0.0
    most = 20 * statistics.median_low(variances)
    return sum(min(it, most) for it in variances) / len(variances)


def _start(runs: Sequence[Reading], latest: int, halfway: float, change: float) -> int:
    """Where a step most likely began. Its first runs may have been too near the old level to stand out."""
    beyond = [0.0, *accumulate((it.value - halfway) * change for it in reversed(runs[1:latest]))]
    return latest - beyond.index(max(beyond))


class Track:
    """One result, run after run."""

    def __init__(self, name: str, metric: MetricDefinition) -> None:
        self._good_sign = {"higher": 1, "lower": -1}.get(metric.better or "", 0)
        self._slows = disturbance.signs(name, metric)
        self.level = Level()
        self.good: Level | None = None  # during a regression, the level before it
        self.held: list[Reading] = []  # the last runs, while they may be the start of a step
        self.steps: list[Step] = []
        self.state = FIRST  # of the last run, against the current level
        self.change = 0.0  # of the last run, from the current level
        self.failed_in: int | None = None  # the last run, while every sample fails
        # Successive differences give the variance, so that a slow drift does not pass for noise.
        self.squares, self.df = 0.0, 0

    @property
    def is_broken(self) -> bool:
        return self.failed_in is not None

    @property
    def outcome(self) -> str:
        return BROKEN if self.is_broken else WORSE if self.good else self.state

    def is_worse(self, change: float) -> bool:
        return change * self._good_sign < 0

    def kind_of(self, change: float) -> str:
        return WORSE if self.is_worse(change) else BETTER if self._good_sign else CHANGED

    def variance(self, rule: Rule) -> float:
        """Between runs: a blend of its own and that of the other results, unless the two are far apart."""
        assumed = rule.spread**2 * ASSUMED_WEIGHT / (ASSUMED_WEIGHT + self.df)
        if not self.df:
            return assumed
        own = self.squares / self.df
        # By chance alone, a variance from so few runs is this many times too low in one result of 1,000.
        others = min(max(rule.pooled, own / 2), own * math.exp(1 + 20 / self.df))
        return max((self.squares + POOL_WEIGHT * others) / (self.df + POOL_WEIGHT), assumed)

    def limit(self, level: Level, reading: Reading, rule: Rule, streak: int = 1) -> float:
        """The change from a level that so many runs in a row must each exceed.

        Slow runs are taken to have an exponential tail, which is also safe for normal noise.
        """
        runs, is_nightly = len(level.readings), rule.risk == NIGHTLY_RISK
        results = max(rule.results, FEWEST_RESULTS) if is_nightly else rule.results
        deviations = (math.log(results / rule.risk) - runs * math.log1p(streak / runs)) / streak
        # The first nights rest on an assumed spread, and a false alarm there would last.
        caution = 1 + 0.5 / (self.df + 1) if is_nightly else 1
        between = (deviations * caution) ** 2 * self.variance(rule)
        within = 2 * deviations * (max(reading.error**2, level.within) + level.within / runs)
        return max(math.sqrt(between + within), math.log1p(rule.margin) + 1e-12)

    def undisturbed(self, level: Level, reading: Reading) -> float:
        """The part of a change that other processes cannot explain."""
        change = reading.value - level.value
        ends = [change + it for it in disturbance.shifts(reading.slowed - level.slowed, self._slows)]
        return max(min(ends), 0) + min(max(ends), 0)

    def add(self, reading: Reading, rule: Rule) -> None:
        if self.failed_in is not None:
            self.steps.append(Step(RECOVERED, self.failed_in, reading.run, reading.run, None, reading.value))
            self.failed_in = None
        if self.good and self._is_back(self.good, reading, rule):
            self._mark(RECOVERED, self.level, [reading])
            self.level, self.good, self.held = self.good, None, []
        level = self.level
        if not level.readings:
            level.add(reading)
            self.state = FIRST
            return
        change, limit = reading.value - level.value, self.limit(level, reading, rule, STREAK)
        certain, gap = self.undisturbed(level, reading), reading.slowed - level.slowed
        pending = self.held[0].value - level.value if self.held else 0.0
        self.change, self.state = change, SAME
        # A noisy run that is nearer to the held runs than to the level must not pull them into the level.
        if abs(certain) > limit or (pending and certain / pending > 0.5):
            if pending * change < 0:
                self._join(self.held, rule)
            self.held.append(reading)
            self.state = SUSPECT
            self._look_for_step(change, rule)
        elif abs(change) <= limit and abs(gap) < BUSIER:
            self._join([*self.held, reading], rule)
        elif abs(change) <= min(limit, UNAFFECTED * abs(gap)):
            # It was chosen for being near the level, so it would make the variance too low.
            self._join(self.held, rule)
            level.add(reading._replace(slowed=min(reading.slowed, level.slowed)))
        elif gap < 0 and (abs(change) <= limit or not self.is_worse(change)):
            # The level was disturbed, and would hide a regression. The quieter run replaces it.
            self.level, self.held, self.squares, self.df = Level.of([reading]), [], 0.0, 0
        elif abs(change) > limit:
            self.state = DISTURBED

    def judge_once(self, reading: Reading, rule: Rule) -> str:
        """The outcome of a run that no other will follow. It can take the whole risk of a false alarm."""
        level = self.good or self.level
        change, limit = (
            reading.value - level.value,
            self.limit(level, reading, replace(rule, risk=SINGLE_RISK)),
        )
        self.add(reading, rule)
        if self.good:
            return WORSE
        if abs(change) > limit:
            return self.kind_of(change) if abs(self.undisturbed(level, reading)) > limit else DISTURBED
        return self.state if self.is_worse(change) else SAME

    def ratio(self, level: Level, reading: Reading, rule: Rule, rounds: int) -> Mean:
        """A run over a level, with the variance that is expected of one more run."""
        between = max(self.variance(rule) - level.within * bool(self.df), 0)
        variance = between + reading.error**2 + (between + level.within) / len(level.readings)
        return Mean(reading.value - level.value, math.sqrt(variance), rounds, self.df + POOL_WEIGHT)

    def add_gap(self, run: int, has_failed: bool) -> None:
        """A run without a value."""
        if has_failed and self.level.readings:
            if not self.is_broken:
                last = (self.held or self.level.readings)[-1].run
                self.steps.append(Step(BROKEN, last, run, run, self.level.value, None))
            self.failed_in = run
        self.state = MISSING

    def accept(self, reading: Reading | None = None) -> None:
        """Start a new level. What is known of the variance stays."""
        if reading and self.level.readings:
            self._mark(ACCEPTED, self.good or self.level, [reading])
        self.level, self.good, self.held = Level.of([reading] if reading else []), None, []
        self.state, self.failed_in = ACCEPTED, None

    def _join(self, readings: Sequence[Reading], rule: Rule) -> None:
        most = CLIP * math.sqrt(self.variance(rule)) or math.inf
        for reading in readings:
            value = min(max(reading.value, self.level.value - most), self.level.value + most)
            self.squares += (value - self.level.readings[-1].value) ** 2 / 2
            self.df += 1
            self.level.add(reading._replace(value=value))
        self.held = []

    def _look_for_step(self, change: float, rule: Rule) -> None:
        """Only a regression is urgent. A new level for any other change takes the full streak."""
        level, held = self.level, self.held
        for streak in range(1 if self.is_worse(change) else STREAK, min(len(held), STREAK) + 1):
            last = held[-streak:]
            if all(abs(self.undisturbed(level, it)) > self.limit(level, it, rule, streak) for it in last):
                runs = [*level.readings, *held]
                first = _start(runs, len(runs) - streak, (level.value + Level.of(last).value) / 2, change)
                self._join(runs[len(level.readings) : first], rule)
                before = Level.of(level.readings[:first])
                self._mark(self.kind_of(change), before, runs[first:])
                self.good = self.good or (before if self.is_worse(change) else None)
                self.level, self.state = Level.of(runs[first:]), SAME
                return

    def _is_back(self, good: Level, reading: Reading, rule: Rule) -> bool:
        """One lucky run must not end an alarm, so it has to undo two thirds of the step."""
        step, left = (self._good_sign * (good.value - it.value) for it in (self.level, reading))
        if step <= math.log1p(rule.margin):
            return left <= math.log1p(rule.margin)
        return left <= min(step / 3, self.limit(good, reading, rule, STREAK))

    def _mark(self, kind: str, before: Level, after: Sequence[Reading]) -> None:
        first, value = after[0].run, Level.of(after).value
        self.steps.append(Step(kind, before.readings[-1].run, first, after[-1].run, before.value, value))
