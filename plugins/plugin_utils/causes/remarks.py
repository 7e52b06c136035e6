"""Remarks beside a verdict: outlying points, and differences that may explain the result."""

import statistics
from collections import Counter
from collections.abc import Iterator

from ...module_utils.units import format_size
from ..records.model import Sample
from ..stats import intervals
from ..study.model import Claim, Study, Value
from ..study.schema import Source
from ..verdicts import wording
from ..verdicts.groups import Group, by_side, flag_example, mean_of, value_of
from ..verdicts.judging import Verdict
from ..verdicts.scope import Scope
from .profiles import hotter

# Differences smaller than these explain nothing.
READ_FACTOR = 2.0
READ_BYTES = 8 * 1024 * 1024
LISTED = 4


def remarks(study: Study, claim: Claim, result: Verdict, has_why: bool = False) -> list[str]:
    """A "why" weighs the differences better, but needs counters that older runs lack."""
    if not result.scope:
        return []
    sides = by_side((it for group in result.groups for it in group.samples), result.scope)
    names = wording.labels_of(study, claim, result.scope.sides) or [""]
    found = [
        *_coverage(study, claim, result, result.scope),
        *_opposition(study, claim, result),
        *_hosts(study, claim, result),
    ]
    found += _flags(names, sides)
    better = study.workloads[claim.workload].metrics[claim.metric].better
    are_stacks = not study.workloads[claim.workload].matrix.keys() & result.scope.axes
    for rival in range(1, 1 if has_why else len(sides)):
        pair, samples = [names[0], names[rival]], [sides[0], sides[rival]]
        if all(samples):
            found += _page_sizes(claim, pair, samples)
            found += _profile(pair, samples, claim.metric, better)
            if are_stacks and claim.metric != "device_read":
                found += _device_reads(pair, samples)
    return found


def opposing(group: Group, result: Verdict) -> list[tuple[dict[str, Value], float]]:
    """Points whose corrected interval lies on the other side of the claim's bound from their group."""
    if len(group.points) < 2 or group.rounds < intervals.MIN_ROUNDS or group.ratio is None:
        return []
    agrees = result.region.contains(group.ratio, group.ratio)
    opposes = result.region.excludes if agrees else result.region.contains
    confidence = intervals.corrected(result.confidence, sum(len(other.points) for other in result.groups))
    found = []
    for index, point in enumerate(group.points):
        mean = mean_of([[points[index]] for points in group.values], group.linked)
        if mean and (interval := mean.interval(confidence)) and opposes(*interval):
            found.append((point, mean.centre))
    return found


def statistic_name(source: Source, rounds: int) -> str:
    if source.statistic == "single":
        return "from the first round alone, as in the publication"
    used = wording.count(min(source.repeats or rounds, rounds), "round")
    return f"from the {source.statistic} of {used}, as in the publication"


def as_published(source: Source, group: Group, better: str | None) -> float | None:
    """The group's result by the publication's own statistic, from as many rounds as that took."""
    rounds = group.values[: 1 if source.statistic == "single" else source.repeats]
    if not rounds:
        return None

    def summary(values: tuple[float, ...]) -> float:
        if source.statistic == "best":
            return min(values) if better == "lower" else max(values)
        return statistics.fmean(values)

    points = [tuple(map(summary, zip(*point, strict=True))) for point in zip(*rounds, strict=True)]
    mean = mean_of([points])
    return mean.centre if mean else None


def _coverage(study: Study, claim: Claim, result: Verdict, scope: Scope) -> Iterator[str]:
    for axis, values in scope.kept.items():
        tried = {point[axis] for group in result.groups for point in group.points + group.gaps}
        left_out = [value for value in values + scope.absent.get(axis, []) if value not in tried]
        if tried and left_out and axis not in claim.each:
            labels = [
                wording.value_label(study, claim.workload, axis, value) for value in values if value in tried
            ]
            many = len(tried) + len(left_out)
            yield f"The claim covers {many} values of {axis}. Only these were measured: {', '.join(labels)}."
    tried_rounds = [len({sample.round for sample in group.samples}) for group in result.groups]
    lost = [
        many - group.rounds for many, group in zip(tried_rounds, result.groups, strict=True) if group.rounds
    ]
    if any(lost):
        yield f"This leaves out {wording.count(max(lost), 'round')} in which a value is missing."
    is_timing = not study.workloads[claim.workload].metrics[claim.metric].mechanism
    if is_timing and any(group.low and group.low == group.high for group in result.groups):
        yield "A result was identical in every round: the tool's resolution may be too low to show the noise."


def _opposition(study: Study, claim: Claim, result: Verdict) -> Iterator[str]:
    found = [(group, *entry) for group in result.groups for entry in opposing(group, result)]
    if found:
        listed = "; ".join(
            f"{wording.group_label(study, claim, group, point)} "
            f"({'ratio ' * bool(claim.compare)}{wording.quantity(study, claim, centre)})"
            for group, point, centre in found[:LISTED]
        )
        more = f"; and {len(found) - LISTED} more" if len(found) > LISTED else ""
        yield f"Judged alone, these points would disagree with the average: {listed}{more}."


def _hosts(study: Study, claim: Claim, result: Verdict) -> Iterator[str]:
    if not (group := wording.deciding(result)) or not group.host_variance:
        return
    means = sorted(group.host_variance.by_host.items(), key=lambda it: it[1].value)
    each = [f"{name} {wording.quantity(study, claim, it.centre)}" for name, it in means]
    listed = ", ".join(each) if len(each) <= LISTED else f"{len(each)} hosts, from {each[0]} to {each[-1]}"
    deviation = group.host_variance.deviation if group.host_variance.whole.logs else None
    beyond = "" if deviation is None else f" The standard deviation between hosts is {deviation:.1%}."
    yield f"{'Ratio' if claim.compare else 'Value'} by host: {listed}.{beyond}"


def _flags(names: list[str], sides: list[list[Sample]]) -> Iterator[str]:
    every = [sample for samples in sides for sample in samples]
    for flag in sorted({flag for sample in every for flag in sample.flags}):
        shares = " and ".join(
            f"{sum(flag in s.flags for s in samples)} of {wording.count(len(samples), 'sample')}"
            + (name and f" of {name}")
            for name, samples in zip(names, sides, strict=True)
        )
        yield f'Flagged "{flag}" in {shares}. {flag_example(flag, every)}'


def _page_sizes(claim: Claim, names: list[str], sides: list[list[Sample]]) -> list[str]:
    counts = [
        Counter(size for s in samples if (size := s.proof.get("page_size") or value_of(s, "page_size")))
        for samples in sides
    ]
    if claim.metric == "page_size" or not all(counts) or len(counts[0] | counts[1]) == 1:
        return []
    described = [
        format_size(next(iter(sizes)))
        if len(sizes) == 1
        else " and ".join(
            f"{format_size(size)} in {wording.count(many, 'sample')}" for size, many in sorted(sizes.items())
        )
        for sizes in counts
    ]
    return [f"The page size differs: {names[0]} got {described[0]}, and {names[1]} got {described[1]}."]


def _means(sides: list[list[Sample]], metric: str) -> list[float]:
    """Empty unless every side has a value."""
    values = [[v for s in samples if (v := value_of(s, metric)) is not None] for samples in sides]
    return [statistics.fmean(side) for side in values] if all(values) else []


def _device_reads(names: list[str], sides: list[list[Sample]]) -> list[str]:
    means = _means(sides, "device_read")
    if not means or max(means) < max(READ_BYTES, READ_FACTOR * min(means)):
        return []
    first, second = (wording.amount(mean, "B") for mean in means)
    return [
        f"Cache use may differ: per sample, {names[0]} read {first} from the device, "
        f"and {names[1]} read {second}."
    ]


def _profile(names: list[str], sides: list[list[Sample]], metric: str, better: str | None) -> list[str]:
    if not better or not (means := _means(sides, metric)):
        return []
    if (means[0] > means[1]) == (better == "higher"):
        names, sides = names[::-1], sides[::-1]
    if not (shift := hotter(*sides)):
        return []
    worse, other = shift.shares(1)
    return [
        f"{names[0]} spends more of its time in {shift.symbol}: {worse}%, against {other}% for {names[1]}."
    ]
