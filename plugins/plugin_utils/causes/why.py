"""Which gaps get a "why", and what it says. docs/explanation/method.md gives the method."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils.words import listed
from ..records.model import Sample
from ..stats import intervals
from ..stats.intervals import MIN_ROUNDS, Mean
from ..study import variants
from ..study.model import Claim, Study
from ..study.schema import MetricDefinition
from ..study.select import points
from ..verdicts import sentences, wording
from ..verdicts.cells import Cells, main_metrics
from ..verdicts.groups import by_side
from ..verdicts.judging import CONTRADICTED, NOT_TESTABLE, Verdict
from .candidates import Attribution, Cause
from .per_operation import PerOperation, in_common_unit, per_operation

CONFIDENCE, LEAST_GAP, MOST_GAPS = 0.95, 1.05, 4
NO_GAP = "Neither side is clearly slower, so there is no difference to explain."
NO_TIMINGS = "fsrig looks for causes only where a claim compares two timings."


@dataclass(frozen=True)
class Why:
    lead: str
    causes: list[Cause] = field(default_factory=list)
    note: str = ""  # on how the sides were set up differently
    names: tuple[str, ...] = ()  # the slower side, then the faster
    typical: tuple[PerOperation, ...] = ()  # their samples in the round with the median gap

    @property
    def sentences(self) -> list[str]:
        return [*(cause.sentence for cause in self.causes), *filter(None, [self.note])]


def _is_timing(metric: MetricDefinition) -> bool:
    return bool(metric.better) and not metric.mechanism and metric.unit not in ("%", "x")


def _is_gap(mean: Mean | None, confidence: float) -> bool:
    ends = mean.interval(confidence) if mean and mean.rounds >= MIN_ROUNDS else None
    return bool(mean and ends and abs(mean.value) > math.log(LEAST_GAP) and not ends[0] <= 1 <= ends[1])


def _explain(
    study: Study,
    names: Sequence[str],
    sides: Sequence[Sequence[Sample]],
    mean: Mean,
    where: str,
    name: str,
    states_gap: bool = True,
) -> Why | None:
    """`mean` is the first side over the second, at one point. None for a run that has no counters.

    With `states_gap`, the lead also says how large the difference is.
    """
    metric = study.workloads[sides[0][0].workload].metrics[name]
    gap = sentences.comparison(name, names, mean.centre)
    if (mean.value > 0) == (metric.better == "higher"):
        names, sides = names[::-1], sides[::-1]
    slow, fast = (
        {it.round: found for it in side if (found := per_operation(it, name, metric))} for side in sides
    )
    counters = in_common_unit([side[number] for number in slow if number in fast for side in (slow, fast)])
    pairs = list(zip(counters[::2], counters[1::2], strict=True))
    if len(pairs) < MIN_ROUNDS:
        return None
    causes = Attribution(pairs).causes() if len({it.unit for it in counters}) == 1 else []
    at = f" at {where}" if where and not states_gap else ""
    lead = (
        f"Why {names[0]} may be slower{at}:"
        if causes
        else f"No counter explains why {names[0]} is slower{at}."
    )
    if states_gap:
        lead = f"{where and f'At {where}, '}{gap}. {lead}"
    pairs.sort(key=lambda pair: pair[0].counts["seconds"] / pair[1].counts["seconds"])
    typical = pairs[len(pairs) // 2]
    note = " ".join([*_own_layers(study, names, typical), _mount_options(study, names, typical)]).strip()
    return Why(lead, causes, note, tuple(names), typical)


def _own_layers(study: Study, names: Sequence[str], pair: tuple[PerOperation, PerOperation]) -> list[str]:
    recipes = (study.filesystems[it.sample.filesystem] for it in pair)
    slow, fast = ({name for layer in (*it.under, *it.over) for name in layer} for it in recipes)
    only = zip(names, (slow - fast, fast - slow), strict=True)
    return [f"Only {name} has {listed(sorted(own))} in its stack." for name, own in only if own]


def _mount_options(study: Study, names: Sequence[str], pair: tuple[PerOperation, PerOperation]) -> str:
    """Two types of filesystem share too few options for a list to help."""
    slow, fast = (set(it.sample.proof.get("mount_options") or ()) for it in pair)
    if len({study.filesystems[it.sample.filesystem].type for it in pair}) > 1:
        return ""
    only = zip(names, (slow - fast, fast - slow), strict=True)
    return " ".join(f"Only {name} was mounted with {','.join(sorted(own))}." for name, own in only if own)


def of_claim(study: Study, claim: Claim, result: Verdict) -> Why | None:
    """Explain the gap at the point of the deciding group where it is widest."""
    group = wording.deciding(result)
    if not group or not result.scope or result.verdict == NOT_TESTABLE:
        return None
    if not any(sample.phases for sample in group.samples):
        return None
    metric, shown = study.workloads[claim.workload].metrics[claim.metric], group.broken_at or group
    is_contradicted = result.verdict == CONTRADICTED
    if not group.sides or not _is_timing(metric):
        return Why(NO_TIMINGS) if is_contradicted else None
    if not shown.mean or not _is_gap(shown.mean, CONFIDENCE):
        return Why(NO_GAP) if is_contradicted else None
    sign = math.copysign(1, shown.mean.value)
    means = [
        (mean, point)
        for index, point in enumerate(group.points)
        if shown.where.items() <= point.items()
        and (mean := intervals.paired([[each[index]] for each in group.values], group.linked))
    ]
    mean, point = max(means, key=lambda it: sign * it[0].value)
    at_point = (it for it in group.samples if point.items() <= it.full_point.items())
    sides = by_side(at_point, replace(result.scope, sides=group.sides))
    varied = {axis: value for axis, value in point.items() if len(result.scope.kept[axis]) > 1}
    where = wording.point_label(study, claim.workload, varied)
    names = wording.labels_of(study, claim, group.sides)
    return _explain(study, names, sides, mean, where, claim.metric, states_gap=False)


def of_results(cells: Cells, workload: str) -> Iterator[tuple[str, Why]]:
    """The widest gaps between variants, each with its metric. The intervals allow for how many were tried."""
    study, own = cells.study, cells.own_axes(workload)
    metrics = study.workloads[workload].metrics
    tried = [
        (cells.ratio(workload, point | pair[0], point | pair[1], name), name, pair, point)
        for name in main_metrics(study, workload)
        if _is_timing(metrics[name])
        for pair in variants.compared(study, cells.variants(workload))
        for point in points(own)
    ]
    confidence = intervals.corrected(CONFIDENCE, sum(bool(mean) for mean, *_ in tried))
    gaps = [
        (mean, name, pair, point) for mean, name, pair, point in tried if mean and _is_gap(mean, confidence)
    ]
    for mean, name, pair, point in sorted(gaps, key=lambda it: -abs(it[0].value))[:MOST_GAPS]:
        sides = [cells.samples(workload, point | side) for side in pair]
        varied = {axis: value for axis, value in point.items() if len(own[axis]) > 1}
        where = wording.point_label(study, workload, varied)
        if found := _explain(study, [side.name for side in pair], sides, mean, where, name):
            yield name, found
