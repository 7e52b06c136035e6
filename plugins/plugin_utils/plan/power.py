"""The chance that a t interval falls inside a region. Every run asks, and scipy is too slow to import."""

import math
from functools import cache
from statistics import NormalDist

_STEPS = 60
_below = NormalDist().cdf


@cache
def _spreads(df: int) -> list[tuple[float, float]]:
    """What a measured spread may be, as a multiple of the true one, each with its probability."""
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
        covered = sum(weight * (2 * _below(middle * spread) - 1) for spread, weight in _spreads(df))
        low, high = (middle, high) if covered < confidence else (low, middle)
    return high


@cache
def inside(below: float, above: float, deviation: float, rounds: int, confidence: float) -> float:
    """The edges lie so far below and above the truth, and one round has this standard deviation."""
    error, half = deviation / math.sqrt(rounds), quantile(rounds - 1, confidence)
    return sum(
        weight * max(0, _below(below / error - half * spread) + _below(above / error - half * spread) - 1)
        for spread, weight in _spreads(rounds - 1)
    )
