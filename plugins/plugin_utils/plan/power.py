"""The power of a t interval against a region. It avoids scipy, which is slow to import."""

import math
from functools import cache
from statistics import NormalDist

_STEPS = 60
_below = NormalDist().cdf


@cache
def _sd_ratios(df: int) -> list[tuple[float, float]]:
    """The distribution of the sample standard deviation over the true one, as values and weights."""
    reach = 5 / math.sqrt(2 * df)
    first, last = -reach - 6 / df, min(reach, 1.5)
    logs = [first + (last - first) * step / _STEPS for step in range(_STEPS + 1)]
    weights = [math.exp(df * (log - math.expm1(2 * log) / 2)) for log in logs]
    total = sum(weights)
    return [(math.exp(log), weight / total) for log, weight in zip(logs, weights, strict=True)]


@cache
def quantile(df: int, confidence: float) -> float:
    low, high = 1.0, 1000.0
    while high > 1.001 * low:
        middle = math.sqrt(low * high)
        covered = sum(weight * (2 * _below(middle * ratio) - 1) for ratio, weight in _sd_ratios(df))
        low, high = (middle, high) if covered < confidence else (low, middle)
    return high


@cache
def inside(below: float, above: float, deviation: float, rounds: int, confidence: float) -> float:
    """The power, given the distance from the true value to each edge, and one round's sd."""
    error, half = deviation / math.sqrt(rounds), quantile(rounds - 1, confidence)
    return sum(
        weight * max(0, _below(below / error - half * ratio) + _below(above / error - half * ratio) - 1)
        for ratio, weight in _sd_ratios(rounds - 1)
    )
