"""How many more rounds are likely to decide a claim.

A few rounds leave the true ratio and standard deviation uncertain. So this draws both from their
posterior, simulates further rounds for each draw, and counts how often the claim is then decided.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .intervals import SERIAL_FROM, Mean, quantile, serial_widening
from .regions import Region

STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200, 300, 400, 500)
MAX_ROUNDS = STEPS[-1]
LIKELY, EVEN = 0.85, 0.5
DRAWS = 1000


@dataclass(frozen=True)
class Candidate:
    """A mean, with its levels to hold and to contradict at each of STEPS. Without `holds` it cannot hold."""

    mean: Mean
    holds: Sequence[float] | None
    contradicts: Sequence[float]


@dataclass(frozen=True)
class Prospect:
    rounds: int
    is_likely: bool = True  # or else the chance is only even


def more_rounds(candidates: Sequence[Candidate], region: Region, can_hold: bool) -> Prospect | None:
    """None if not even MAX_ROUNDS more have an even chance to decide the claim."""
    import numpy as np  # as slow to import as a small report is to write

    draw, more = np.random.default_rng(0), np.array(STEPS)[:, None]
    holds = np.full((len(STEPS), DRAWS), can_hold)
    contradicted = np.zeros_like(holds)
    for it in candidates:
        mean, have = it.mean, it.mean.rounds
        if not mean.error:
            holds &= region.contains(mean.centre, mean.centre)
            contradicted |= region.excludes(mean.centre, mean.centre)
            continue
        total, squares = have + more, mean.error**2 * have * (have - 1)
        variance = squares / draw.chisquare(have - 1, DRAWS)
        # The difference between the means of the new and the old rounds. Both have sampling error.
        shift = np.sqrt(variance * (1 / have + 1 / more)) * draw.standard_normal(DRAWS)
        within = 2 * variance * draw.standard_gamma((more - 1) / 2, holds.shape)
        error = np.sqrt((squares + within + shift**2 * have * more / total) / (total * (total - 1)))
        centre = mean.value + shift * more / total
        low, high = edges(region, mean.logs, mean.floor)
        inside = np.minimum(centre - low, high - centre) / error
        if it.holds:
            holds &= inside > _critical(have, it.holds)
        contradicted |= -inside > _critical(have, it.contradicts)
    shares = (holds | contradicted).mean(axis=1)
    for chance in (LIKELY, EVEN):
        for step, share in zip(STEPS, shares, strict=True):
            if share >= chance:
                return Prospect(step, chance == LIKELY)
    return None


def _critical(have: int, levels: Sequence[float]) -> list[list[float]]:
    """The t that decides at each of STEPS. The error of a long run has been widened already."""
    return [
        [quantile(have + step - 1, level) * (serial_widening(0, have + step) if have < SERIAL_FROM else 1)]
        for step, level in zip(STEPS, levels, strict=True)
    ]


def edges(region: Region, logs: bool = True, floor: float = -math.inf) -> tuple[float, float]:
    """The region on the scale of a mean's value."""
    if logs:
        low, high = (math.log(end) if end > 0 else -math.inf for end in (region.low, region.high))
        return low, high
    return region.low if region.low > floor else -math.inf, region.high
