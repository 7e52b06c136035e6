"""The noise check: the smallest differences that a host can resolve, from a filesystem against itself."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from ..stats import intervals
from ..stats.intervals import MIN_ROUNDS, Mean
from ..study import select
from ..verdicts.cells import main_metrics
from .findings import Place

POWER = 0.9


@dataclass(frozen=True)
class Resolution:
    """Differences as fractions: with the points pooled, and at the median and the noisiest single point."""

    place: Place
    workload: str
    metric: str
    rounds: int
    pooled: float
    typical: float
    worst: float
    bias: float | None  # the ratio of the two copies, if its interval leaves out 1


def resolvable(mean: Mean) -> float:
    """The smallest true difference whose 95% interval would leave out 1 in nine runs of ten."""
    from scipy.special import nctdtrinc

    # The noncentrality at which t falls short of its critical value in only one run of ten.
    noncentrality = float(nctdtrinc(mean.df, 1 - POWER, intervals.quantile(mean.df, 0.95)))
    return math.expm1(min(noncentrality * mean.error, 700))


def resolutions(place: Place) -> Iterator[Resolution]:
    study, cells = place.run.study, place.cells
    checks = [(workload, metric) for workload in cells.workloads for metric in main_metrics(study, workload)]
    for workload, metric in checks:
        copies = cells.variants(workload)
        if len(copies) != 2:
            continue
        points: list[dict[int, tuple[float, float]]] = []
        for point in select.points(cells.own_axes(workload)):
            first, second = (cells.values(workload, point | copy, metric) for copy in copies)
            pairs = {number: (first[number], second[number]) for number in first if number in second}
            if len(pairs) >= MIN_ROUNDS and min(map(min, pairs.values())) > 0:
                points.append(pairs)
        rounds = sorted(set(points[0]).intersection(*points)) if points else []
        if len(rounds) < MIN_ROUNDS:
            continue
        pooled = intervals.paired([[pairs[number] for pairs in points] for number in rounds])
        singles = [intervals.paired([[pairs[number]] for number in rounds]) for pairs in points]
        each = [resolvable(single) for single in singles if single]
        if pooled and (interval := pooled.interval(intervals.corrected(0.95, len(checks)))):
            bias = None if interval[0] <= 1 <= interval[1] else pooled.centre
            summary = resolvable(pooled), statistics.median(each), max(each)
            yield Resolution(place, workload, metric, len(rounds), *summary, bias)
