"""Numbers, points and intervals as text."""

import bisect
import math
from collections.abc import Mapping, Sequence
from functools import cache

from ...module_utils.words import count as count
from ...module_utils.words import listed as listed
from ..stats.regions import Region
from ..study.model import Claim, Study, Value
from ..study.select import label
from .groups import Group
from .judging import Verdict
from .scope import side_name

BINARY = tuple((1024.0**power, prefix) for power, prefix in enumerate(("", "Ki", "Mi", "Gi", "Ti")))
SECONDS = ((1e-9, "ns"), (1e-6, "us"), (1e-3, "ms"), (1.0, "s"))
# If an interval's high end is this many times its low end, they are not plausible values of the metric.
BOUNDLESS = 100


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
    """Such as 95% interval 1.150 to 1.260. Without a unit it is of a ratio."""
    if unit is None:
        return f"{percent(confidence)} interval {ratio(low)} to {ratio(high)}"
    if math.isinf(high) or (unit != "%" and high > BOUNDLESS * low > 0):
        return f"the {percent(confidence)} interval is wider than a factor of {BOUNDLESS}"
    return f"{percent(confidence)} interval {amount(low, unit)} to {amount(high, unit)}"


def value_label(study: Study, workload: str, axis: str, value: Value) -> str:
    """A value as the study would write it, such as 4k for 4096."""
    return label(study.workloads[workload], axis, value)


def point_label(study: Study, workload: str, point: Mapping[str, Value]) -> str:
    return " ".join(f"{axis}={value_label(study, workload, axis, value)}" for axis, value in point.items())


def labels_of(study: Study, claim: Claim, sides: Sequence[Value]) -> list[str]:
    """The names of a claim's sides. A combination is known by its name already."""
    if len(claim.compare) > 1:
        return list(map(str, sides))
    return [side_name(study, claim.workload, {axis: side}) for axis in claim.compare for side in sides]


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
    """Such as 1.204 (95% interval 1.150 to 1.260)."""
    if group.ratio is None:
        return "no value"
    centre = quantity(study, claim, group.ratio)
    if group.low is None or group.high is None:
        return f"{centre} (one round)"
    if group.low == group.high:
        return f"{centre} (in every round)"
    unit = None if claim.compare else study.workloads[claim.workload].metrics[claim.metric].unit
    return f"{centre} ({interval(group.low, group.high, group.confidence, unit)})"


def wanted(study: Study, claim: Claim, region: Region) -> str:
    """The claim's region, such as "more than 1.05"."""
    low, high = (
        number(end) if claim.compare else quantity(study, claim, end) for end in (region.low, region.high)
    )
    if math.isinf(region.high):
        return f"{'more than' if region.strict else 'at least'} {low}"
    if math.isinf(region.low):
        return f"{'less than' if region.strict else 'at most'} {high}"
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
