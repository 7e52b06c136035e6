"""Student's t intervals over rounds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

MIN_ROUNDS = 3
# From so many rounds on, the correlation between adjacent rounds can be estimated.
SERIAL_FROM = 17


@lru_cache(maxsize=4096)
def quantile(df: float, confidence: float) -> float:
    """The half-width of a two-sided interval, in standard errors."""
    from scipy.special import stdtrit  # takes longer to import than a small report takes to write

    return float(stdtrit(df, (1 + confidence) / 2))


def corrected(confidence: float, looks: float) -> float:
    """Bonferroni's confidence for each of several intervals that are all to be right."""
    return 1 - (1 - confidence) / max(looks, 1)


@dataclass(frozen=True, slots=True)
class Mean:
    """A mean and its standard error, both in logs unless `logs` is false."""

    value: float
    error: float
    rounds: int
    df: float  # degrees of freedom
    logs: bool = True
    floor: float = -math.inf  # no interval reaches below this
    serial: float = 1.0  # the factor on `error` that the correlation between adjacent rounds asks for

    @property
    def widened(self) -> Mean:
        return replace(self, error=self.error * self.serial, serial=1.0)

    @property
    def centre(self) -> float:
        return self._natural(self.value)

    def interval(self, confidence: float) -> tuple[float, float] | None:
        """The interval in the metric's own terms. One round has none."""
        if self.rounds < 2:
            return None
        half = self.error and self.error * quantile(self.df, confidence)
        return self._natural(self.value - half), self._natural(self.value + half)

    def _natural(self, value: float) -> float:
        if not self.logs:
            return max(value, self.floor)
        return math.exp(value) if value < 700 else math.inf


def widening(correlation: float, rounds: int) -> float:
    """The factor by which the standard error is too small, given this correlation between adjacent rounds."""
    return math.sqrt((rounds + 2 * correlation * (rounds - 1)) / (rounds - 2 * correlation))


def serial_widening(correlation: float, rounds: int) -> float:
    """The same for noise that fades over many rounds. The estimate's bias and standard error are added."""
    high = min(max(correlation + 1 / rounds + rounds**-0.5, 0), 0.8)
    return math.sqrt((1 + high) / (1 - high)) if rounds >= SERIAL_FROM else 1.0


def of_rounds(values: Sequence[float], logs: bool = True, linked: bool = False) -> Mean:
    """The mean of one number per round. With `logs`, the numbers are logarithms.

    Rounds are `linked` if adjacent ones may share a boot, which correlates them.
    """
    count = len(values)
    if min(values) == max(values):
        return Mean(values[0], 0.0, count, count - 1, logs)
    mean = math.fsum(values) / count
    length = math.hypot(*(value - mean for value in values))
    error = length / math.sqrt(count * (count - 1))
    if not linked and count < SERIAL_FROM:
        return Mean(mean, error, count, count - 1, logs)
    seen = math.fsum((one - mean) / length * (other - mean) / length for one, other in pairwise(values))
    # Few rounds underestimate a correlation, so add its standard error. A shared boot gives at most 0.5.
    boots = widening(min(max(seen + count**-0.5, 0), 0.5), count) if linked else 1.0
    serial = max(serial_widening(seen, count) / boots, 1.0)
    return Mean(mean, error * boots, count, count - 1, logs, serial=serial)


def level(rounds: Sequence[Sequence[float]], linked: bool = False) -> Mean:
    """The geometric mean of each round's values, or the arithmetic mean if any is not above zero."""
    if all(value > 0 for values in rounds for value in values):
        return of_rounds([math.fsum(map(math.log, values)) / len(values) for values in rounds], True, linked)
    mean = of_rounds([math.fsum(values) / len(values) for values in rounds], False, linked)
    # The interval of a count or a share must not reach below zero.
    return replace(mean, floor=0.0) if min(map(min, rounds)) == 0 else mean


def ceiling(metric: str, unit: str, values: Iterable[float]) -> float:
    """A metric's upper bound. A percentage ends at 100, unless it counts CPUs or was seen above 100."""
    return 100.0 if unit == "%" and metric != "cpu_load" and max(values, default=0) <= 100 else math.inf


def log_ratio(first: float, second: float) -> float:
    """Two zeros are equal, one zero is infinitely far from the other side, and a negative has no ratio."""
    if first > 0 and second > 0:
        return math.log(first) - math.log(second)
    if first < 0 or second < 0:
        return math.nan
    return 0.0 if first == second else math.copysign(math.inf, first - second)


def paired(rounds: Sequence[Sequence[Sequence[float]]], linked: bool = False) -> Mean | None:
    """The ratio of first to second, from each round's pairs. None where zeros leave it undefined."""
    logs = [[log_ratio(first, second) for first, second in pairs] for pairs in rounds]
    means = [sum(values) / len(values) for values in logs]
    if all(map(math.isfinite, means)):
        return of_rounds(means, linked=linked)
    if math.isinf(means[0]) and all(value == means[0] for values in logs for value in values):
        return of_rounds(means)
    return None


def unpaired(first: Mean, second: Mean) -> Mean | None:
    """The ratio of two independent levels, with Welch's degrees of freedom."""
    rounds = min(first.rounds, second.rounds)
    if not (first.logs and second.logs):
        log = log_ratio(first.centre, second.centre)
        exact = not (first.error or second.error or math.isnan(log))
        return Mean(log, 0.0, rounds, rounds - 1) if exact else None
    error = math.hypot(first.error, second.error)
    df = float(rounds - 1)
    if error and rounds > 1:
        df = 1 / sum((side.error / error) ** 4 / side.df for side in (first, second))
    return Mean(first.value - second.value, error, rounds, df)
