"""A sample's course: how its throughput changed from one interval to the next."""

from __future__ import annotations

import statistics
from typing import Sequence

from ..sample.context import Context
from ..words import count
from .base import Metric, NoIntervals, Tool

METRICS = {
    "throughput_spread": Metric("x", "lower"),
    "throughput_low": Metric("x", "higher"),
    # Steady is 1, so neither direction is better.
    "throughput_trend": Metric("x"),
}
# Each third then has two intervals. Every tool gives that many in the runtime below.
FEWEST, ENOUGH_SECONDS = 6, 8
TOO_SHORT = f"Set a runtime of {ENOUGH_SECONDS} s or more."


def figures(rates: Sequence[float]) -> dict[str, float]:
    """There is no trend if nothing was done in the first third."""
    if len(rates) < FEWEST:
        raise NoIntervals(
            f"The sample has {count(len(rates), 'whole interval')}, and a course takes {FEWEST}. {TOO_SHORT}"
        )
    mean, third = statistics.fmean(rates), len(rates) // 3
    if not mean:
        raise NoIntervals("The tool finished no work in any whole interval.")
    found = {"throughput_spread": statistics.stdev(rates) / mean, "throughput_low": min(rates) / mean}
    if first := sum(rates[:third]):
        found["throughput_trend"] = sum(rates[-third:]) / first
    return found


def of_sample(context: Context, tool: Tool) -> dict[str, float]:
    """The proof gets the reason for each metric that is missing."""
    if not tool.has_intervals:
        return {}
    try:
        found, why = figures(tool.intervals()), "The tool finished no work in the first third of the sample."
    except NoIntervals as error:
        found, why = {}, str(error)
    for name in METRICS:
        if name not in found:
            context.proof.setdefault("absent", {})[name] = why
    return found
