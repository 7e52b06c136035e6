"""One run against several earlier ones. Runs differ by more than their rounds do, so the run is the unit."""

import math
import statistics
from collections.abc import Sequence

from . import intervals
from .intervals import Mean


def centre(levels: Sequence[Mean]) -> float:
    """Each run counts once, however many rounds it has."""
    return intervals.level([[level.centre] for level in levels]).centre


def ratio(new: Mean, levels: Sequence[Mean]) -> Mean | None:
    """The new level over the mean of the others, with the variance expected of one more such run.

    This is a prediction interval. Against a single run, only the variance between rounds is known.
    """
    if len(levels) == 1:
        return intervals.unpaired(new, levels[0])
    if not all(level.logs for level in (new, *levels)):
        is_constant = len({level.centre for level in levels}) == 1 and not any(it.error for it in levels)
        return intervals.unpaired(new, levels[0]) if is_constant else None
    runs = len(levels)
    logs = [level.value for level in levels]
    # The variance between a few runs can by chance be less than their own rounds imply.
    within = statistics.fmean(level.error**2 for level in levels)
    between = max(statistics.variance(logs), within)
    # The new run may be shorter or noisier than the others.
    own = between + max(new.error**2 - within, 0)
    rounds = min(new.rounds, sum(level.rounds for level in levels))
    df = runs - 1 if own <= 2 * between else min(runs - 1, new.df)
    return Mean(new.value - statistics.fmean(logs), math.sqrt(own + between / runs), rounds, df)
