"""Numbers, points and verdicts in plain words."""

import bisect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from ..stats.intervals import MIN_ROUNDS
from ..stats.prospects import MAX_ROUNDS
from ..stats.regions import Region
from ..study import variants
from ..study.model import Claim, Study, Value
from ..study.select import label
from .groups import Group
from .judging import Verdict

BINARY = tuple((1024.0**power, prefix) for power, prefix in enumerate(("", "Ki", "Mi", "Gi", "Ti")))
SECONDS = ((1e-9, "ns"), (1e-6, "us"), (1e-3, "ms"), (1.0, "s"))
# Limits on an interval's high end over its low end. Up to NARROW the result is precise. From BOUNDLESS
# on, its ends are not plausible values of the metric.
NARROW, BOUNDLESS = 1.05, 100
# The verbs for a fall and a rise of a metric, by the direction in which it is better.
_CHANGES = {"higher": ("costs", "gains"), "lower": ("saves", "costs"), None: ("takes off", "adds")}


def number(value: float) -> str:
    """Three significant digits, with no exponent for any number of everyday size."""
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:.3g}"


def ratio(value: float) -> str:
    """Near 1, the third decimal can decide a verdict."""
    return f"{value:.3f}" if 0.1 <= value < 2 else number(value)


def scaled(size: float, unit: str) -> tuple[float, str]:
    """A divisor and a unit that suit values of about this size."""
    if not (steps := _multiples(unit)) or not size or math.isinf(size):
        return 1.0, unit
    return steps[max(bisect.bisect(steps, (abs(size) * (1 + 1e-9),)) - 1, 0)]


@cache
def _multiples(unit: str) -> list[tuple[float, str]]:
    if unit == "B" or unit.startswith("B/"):
        return [(scale, prefix + unit) for scale, prefix in BINARY]
    base = next((scale for scale, name in SECONDS if name == unit), None)
    return [(scale / base, name) for scale, name in SECONDS] if base else []


def amount(value: float, unit: str) -> str:
    divisor, unit = scaled(value, unit)
    return f"{number(value / divisor)}{'' if unit in ('', '%') else ' '}{unit}"


def count(many: int, noun: str) -> str:
    return f"{many:,} {noun}{'' if many == 1 else 's'}"


def change(*values: float) -> str:
    """A ratio as a change, such as -3.2%, or a range of them. If one is very large, all are factors."""
    are_factors = any(10 <= value < math.inf or 0 < value < 0.01 for value in values)
    return " to ".join(
        "+inf" if math.isinf(it) else f"{number(it)}x" if are_factors else f"{100 * (it - 1):+z.1f}%"
        for it in values
    )


def percent(confidence: float) -> str:
    """With enough digits never to read 100%."""
    digits = max(2, -math.floor(math.log10(100 * (1 - confidence) or 1e-12)))
    return f"{round(100 * confidence, digits):.15g}%"


def interval(low: float, high: float, confidence: float, unit: str | None = None) -> str:
    """Such as 95% interval: 1.150 to 1.260. Without a unit it is of a ratio."""
    if unit is None:
        return f"{percent(confidence)} interval: {ratio(low)} to {ratio(high)}"
    if math.isinf(high) or (unit != "%" and high > BOUNDLESS * low > 0):
        return f"the {percent(confidence)} interval spans over a factor of {BOUNDLESS}"
    return f"{percent(confidence)} interval: {amount(low, unit)} to {amount(high, unit)}"


def value_label(study: Study, workload: str, axis: str, value: Value) -> str:
    """A value as the study would write it, such as 4k for 4096."""
    return label(study.workloads[workload], axis, value)


def point_label(study: Study, workload: str, point: Mapping[str, Value]) -> str:
    return " ".join(f"{axis}={value_label(study, workload, axis, value)}" for axis, value in point.items())


def labels_of(study: Study, claim: Claim, sides: Sequence[Value]) -> list[str]:
    """Values of the axis that a claim compares."""
    return [
        str(side) if axis in variants.axes(study) else point_label(study, claim.workload, {axis: side})
        for axis in claim.compare
        for side in sides
    ]


def group_label(study: Study, claim: Claim, group: Group, point: Mapping[str, Value] | None = None) -> str:
    """A group or one of its points, with its sides where those differ from group to group."""
    where = point_label(study, claim.workload, group.where if point is None else point)
    if not claim.is_against_all:
        return where
    return f"{where} {' over '.join(labels_of(study, claim, group.sides))}".strip()


def quantity(study: Study, claim: Claim, value: float) -> str:
    """A claim's ratio, or its value with the metric's unit."""
    if claim.compare:
        return ratio(value)
    return amount(value, study.workloads[claim.workload].metrics[claim.metric].unit)


def measured(study: Study, claim: Claim, group: Group) -> str:
    """Such as 1.204 (95% interval: 1.150 to 1.260)."""
    if group.ratio is None:
        return "no value"
    centre = quantity(study, claim, group.ratio)
    if group.low is None or group.high is None:
        return f"{centre} (one round)"
    if group.low == group.high:
        return f"{centre} (every round)"
    unit = None if claim.compare else study.workloads[claim.workload].metrics[claim.metric].unit
    return f"{centre} ({interval(group.low, group.high, group.confidence, unit)})"


def wanted(study: Study, claim: Claim, region: Region) -> str:
    """The claim's region, such as "above 1.05"."""
    low, high = (
        number(end) if claim.compare else quantity(study, claim, end) for end in (region.low, region.high)
    )
    if math.isinf(region.high):
        return f"{'above' if region.strict else 'at least'} {low}"
    if math.isinf(region.low):
        return f"{'below' if region.strict else 'at most'} {high}"
    return low if region.low == region.high else f"{low} to {high}"


def deciding(result: Verdict) -> Group | None:
    """The group to quote: of those that have the claim's verdict, the least favourable to the claim."""
    known = [group for group in result.groups if group.ratio is not None]
    sharing = [group for group in known if group.verdict == result.verdict]

    def room(group: Group) -> float:
        group = group.broken_at or group
        low = high = group.ratio or 0.0
        if result.verdict == "holds" and group.low is not None and group.high is not None:
            low, high = group.low, group.high
        # A range from zero has no lower edge that a result could cross.
        distances = (low - (result.region.low or -math.inf), result.region.high - high)
        return min((distance for distance in distances if not math.isnan(distance)), default=math.inf)

    disturbed = [group for group in sharing if group.disturbed or group.outlier]
    return min(disturbed or sharing or known, key=room, default=None)


def explain(study: Study, claim: Claim, result: Verdict) -> str:
    """One sentence that compares the result with the claim, then what prevents a verdict."""
    if result.obstacle:
        return result.obstacle
    group = deciding(result)
    if group is None:
        return _gap(study, claim, result.groups) or "Nothing was measured."
    where = point_label(study, claim.workload, group.where)
    sides = " over ".join(labels_of(study, claim, group.sides))
    subject = f"{claim.metric}{f' of {sides}' if sides else ''}"
    known = [other for other in result.groups if other.ratio is not None]
    sharing = sum(other.verdict == result.verdict for other in known)
    place = f"At {where}, the" if where else "The"
    if len(known) > 1 and sharing > 1:
        rank = {
            "holds": f"the narrowest pass of {sharing} groups",
            "contradicted": f"the furthest off of {sharing} groups that fail",
            "inconclusive": f"the weakest of {sharing} groups still open",
        }
        place = f"At {where}, {rank[result.verdict]}, the" if where else f"In {rank[result.verdict]}, the"
    found = f"{place} {subject} is {measured(study, claim, group)}"
    claimed = f"the claim needs {wanted(study, claim, result.region)}"
    if part := group.broken_at:
        found += f" on average and {measured(study, claim, part)} at "
        axis = next(axis for axis in part.where if axis not in group.where)
        found += point_label(study, claim.workload, {axis: part.where[axis]})
        claimed += f" throughout {axis}"
    if result.verdict != "inconclusive":
        return f"{found}, {'and' if result.verdict == 'holds' else 'but'} {claimed}."
    if group.host_variance and group.outlier:
        own = quantity(study, claim, group.host_variance.by_host[group.outlier].centre)
        return (
            f"{found}, and {claimed}; but {group.outlier} disagrees with the other hosts, at {own}. "
            "Find out how it differs, or start a new run without it."
        )
    if group.disturbed:
        side, seen = group.disturbed
        whose = f" of {labels_of(study, claim, group.sides)[side]} more" if claim.compare else ""
        return (
            f"{found}, and {claimed}; but others disturbed the samples{whose}, by enough to explain that. "
            f"{seen} Quiet the host, and start a new run."
        )
    outside = (
        group.low is not None and group.high is not None and result.region.excludes(group.low, group.high)
    )
    if outside and group.rounds >= MIN_ROUNDS and not group.gaps and not group.absent:
        claimed += f", which the interval reaches once it is widened for {len(known)} groups"
    said = f"{found}, and {claimed}; {_outlook(study, claim, result, group)}"
    return f"{said} {_known(study, claim, result, group)}".strip()


def _known(study: Study, claim: Claim, result: Verdict, shown: Group) -> str:
    """What an open comparison has shown, in all its groups. Such as: reflink costs at most 12%."""
    groups = [it for it in result.groups if it.sides == shown.sides]
    if not claim.compare or any(it.rounds < MIN_ROUNDS or it.lacks_values for it in groups):
        return ""
    low, high = min(it.low or 0 for it in groups), max(it.high or math.inf for it in groups)
    if not 0 < low < high < BOUNDLESS * low:
        return ""
    # In percent, rounded outwards.
    least, most = math.floor(100 * (low - 1)), math.ceil(100 * (high - 1))
    better = study.workloads[claim.workload].metrics[claim.metric].better
    down, up = _CHANGES[better]
    if least >= 0:
        said = f"{up} {least:,}% to {most:,}%"
    elif most <= 0:
        said = f"{down} {-most}% to {-least}%"
    else:
        ends = [f"{down} at most {-least}%", f"{up} at most {most:,}%"]
        said = ", and ".join(ends[::-1] if better == "lower" else ends)
    first, second = labels_of(study, claim, shown.sides)
    return f"Against {second}, {first} {said}{' on average' * bool(claim.throughout)}."


def _outlook(study: Study, claim: Claim, result: Verdict, group: Group) -> str:
    gap = _gap(study, claim, result.groups)
    if not (result.looks and result.looks.is_finished):
        return f"the run is unfinished. {gap}".strip()
    if result.prospect is None:
        if gap:
            return f"more rounds alone will not settle it. {gap}"
        shown = group.broken_at or group
        low, high = shown.low or 0, shown.high or math.inf
        cause = "it lies so near the edge" if 0 < high <= NARROW * low else "the rounds vary so much"
        return f"{cause} that even {MAX_ROUNDS} more rounds may not settle it."
    more = count(result.prospect.rounds, "more round")
    if result.rounds < 2:
        return f"a verdict takes {MIN_ROUNDS} rounds, so at least {more}. {gap}".strip()
    chance = "would likely" if result.prospect.is_likely else "would have an even chance to"
    return f"about {more} {chance} settle it. {gap}".strip()


def _gap(study: Study, claim: Claim, groups: list[Group]) -> str:
    """What is missing, and why."""
    if absent := next((group.absent for group in groups if group.absent), None):
        return absent
    lacking = [group for group in groups if group.gaps or group.mean is None]
    if not lacking:
        return ""
    group = lacking[0]
    where = group_label(study, claim, group, group.gaps[0] if group.gaps else None)
    others = sum(len(other.gaps) or 1 for other in lacking) - 1
    place = f" for {where}{f' and {others} more' if others else ''}" if where else ""
    if not group.samples:
        return f"There are no samples{place}."
    if group.rounds and not group.gaps:
        return f"Values of zero or less leave no ratio{place}."
    statuses = Counter(sample.status for sample in group.samples if sample.status != "ok")
    if statuses:
        causes = ", ".join(f"{many} {status}" for status, many in statuses.most_common())
        return f"Values are missing{place} (samples: {causes})."
    if any(sample.metrics.get(claim.metric) is None for sample in group.samples):
        return f"The tool gave no {claim.metric}{place}, or ended too fast to time it."
    return f"Too few rounds have both sides{place}."
