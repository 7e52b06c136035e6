"""The sentences of a verdict: what was measured, what the claim needs, and what keeps it undecided."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..stats.intervals import MIN_ROUNDS
from ..stats.prospects import MAX_ROUNDS
from ..stats.regions import Region
from ..study.model import Claim, Study
from . import wording
from .groups import Group
from .judging import CONTRADICTED, HOLDS, INCONCLUSIVE, Verdict
from .wording import BOUNDLESS, count

# An interval whose high end is at most this many times its low end is precise.
NARROW = 1.05
# From this ratio on, a difference is given as a factor and not in percent.
AS_FACTOR = 2
# The claims that are written as a range of the ratio. Their results are given as factors too.
_OF_RATIOS = ("ratio", "scaling")


class _Phrases(NamedTuple):
    percent: str
    factor: str
    same: str
    down: str = "less"
    up: str = "more"


_BY_METRIC = {
    "space_used": _Phrases("used {} space than", "used {} times the space of", "used the same space as"),
    "elapsed": _Phrases("took {} time than", "took {} times as long as", "took as long as"),
    "device_written": _Phrases(
        "wrote {} to the device than",
        "wrote {} times as much to the device as",
        "wrote as much to the device as",
    ),
    "device_read": _Phrases(
        "read {} from the device than",
        "read {} times as much from the device as",
        "read as much from the device as",
    ),
}


def comparison(
    metric: str,
    names: Sequence[str],
    ratio: float,
    ends: tuple[float, float] | None = None,
    confidence: float = 0.95,
    as_factor: bool = False,
    limits: Sequence[float] = (),
) -> str:
    """Such as: zstd3 used 59% less space than none (95% interval 57 to 61%).

    `ratio` is the first name's value over the second's. Rounding does not move a number onto one of `limits`.
    """
    first, second = names
    usual = f"had {{}} {metric} than", f"had {{}} times the {metric} of", f"had the same {metric} as"
    phrases = _BY_METRIC.get(metric) or _Phrases(*usual, "lower", "higher")
    low, high = ends or (ratio, ratio)
    if math.isinf(ratio):
        return f"{metric} was zero for {second}, and above zero for {first}"
    if low == high == 1:
        said, interval = phrases.same, ""
    elif as_factor or ratio >= AS_FACTOR or high >= 10:
        said = phrases.factor.replace("{}", wording.ratio(ratio))
        interval = f"{wording.ratio(low)} to {wording.ratio(high)}"
    else:
        marks = sorted({low, high, 1, *filter(math.isfinite, limits)})
        digits = int(abs(ratio - 1) < 0.1 or any(b - a < 0.01 for a, b in pairwise(marks)))
        centre, least, most = (f"{100 * abs(it - 1):.{digits}f}" for it in (ratio, low, high))
        said = phrases.percent.replace("{}", f"{centre}% {phrases.down if ratio < 1 else phrases.up}")
        if low < 1 < high:
            interval = f"{least}% {phrases.down} to {most}% {phrases.up}"
        else:
            interval = f"{most} to {least}%" if ratio < 1 else f"{least} to {most}%"
    if not ends:
        return f"{first} {said} {second}"
    how = "in every round" if low == high else f"{wording.percent(confidence)} interval {interval}"
    return f"{first} {said} {second} ({how})"


def explain(study: Study, claim: Claim, result: Verdict) -> str:
    if result.obstacle:
        return result.obstacle
    group = wording.deciding(result)
    if group is None:
        return _gap(study, claim, result.groups) or "Nothing was measured."
    where = wording.point_label(study, claim.workload, group.where)
    over = f"on average over {count(len(group.points), 'point')}" * (len(group.points) > 1)
    lead = ", ".join(filter(None, (where and f"at {where}", over)))
    found, needed = _measured(study, claim, group, result.region), _needed(study, claim, result.region)
    said = [f"{lead[0].upper()}{lead[1:]}, {found}." if lead else f"{found}."]
    if part := group.broken_at:
        axis = next(axis for axis in part.where if axis not in group.where)
        at = wording.point_label(study, claim.workload, {axis: part.where[axis]})
        said.append(f"But at {at}, {_measured(study, claim, part, result.region)}.")
        needed += f" at every value of {axis}"
    said += [f"The claim {needed}.", _among(claim, result)]
    if result.verdict == INCONCLUSIVE:
        said += _undecided(study, claim, result, group)
    return " ".join(filter(None, said))


def _measured(study: Study, claim: Claim, group: Group, region: Region) -> str:
    if not claim.compare or group.ratio is None:
        return f"{claim.metric} was {wording.measured(study, claim, group)}"
    names = wording.labels_of(study, claim, group.sides)
    ends = None if group.low is None or group.high is None else (group.low, group.high)
    as_factor, limits = claim.expect.kind in _OF_RATIOS, (region.low, region.high)
    said = comparison(claim.metric, names, group.ratio, ends, group.confidence, as_factor, limits)
    return said if ends else f"{said} (one round)"


def _needed(study: Study, claim: Claim, region: Region) -> str:
    """Such as: needs a rise of more than 5%."""
    if not claim.compare:
        return f"needs {wording.wanted(study, claim, region)}"
    if claim.expect.kind in _OF_RATIOS:
        return f"needs a ratio of {wording.wanted(study, claim, region)}"
    low, high = (f"{round(100 * abs(end - 1), 1):g}%" for end in (region.low, region.high))
    if region.strict:
        return f"needs a rise of more than {low}" if region.low > 0 else f"needs a drop of more than {high}"
    if claim.expect.kind == "same":
        return f"allows a change of -{low} to +{high}"
    return f"allows a drop of up to {low}" if region.low > 0 else f"allows a rise of up to {high}"


def _among(claim: Claim, result: Verdict) -> str:
    """Which of the claim's groups is quoted."""
    known = [group for group in result.groups if group.ratio is not None]
    sharing = sum(group.verdict == result.verdict for group in known)
    if len(known) < 2 or not sharing:
        return ""
    groups = count(len(known), "comparison" if claim.compare else "result")
    if result.verdict == HOLDS:
        return f"Of {groups}, this is the closest to failing."
    one, many = ("fails", "fail") if result.verdict == CONTRADICTED else ("is undecided", "are undecided")
    if sharing == 1:
        return f"Of {groups}, only this one {one}."
    return f"Of {groups}, {sharing} {many}, and this is the worst for the claim."


def _undecided(study: Study, claim: Claim, result: Verdict, group: Group) -> list[str]:
    if group.host_variance and group.outlier:
        own = wording.quantity(study, claim, group.host_variance.by_host[group.outlier].centre)
        return [
            f"But {group.outlier} disagrees with the other hosts: "
            f"its {'ratio' if claim.compare else 'value'} is {own}.",
            "Find out how that host differs, or start a new run without it.",
        ]
    if group.disturbed:
        side, seen = group.disturbed
        whose = f" of {wording.labels_of(study, claim, group.sides)[side]}" if claim.compare else ""
        return [
            f"But other processes disturbed the samples{whose} enough to explain this result.",
            seen,
            "Start a new run when the host is idle.",
        ]
    said = []
    ends = None if group.low is None or group.high is None else (group.low, group.high)
    if ends and result.region.excludes(*ends) and group.rounds >= MIN_ROUNDS and not group.lacks_values:
        said.append("Contradicting the claim takes a wider interval, which still overlaps the claimed range.")
    return [*said, _bounds(study, claim, result, group), *_outlook(study, claim, result, group)]


def _bounds(study: Study, claim: Claim, result: Verdict, shown: Group) -> str:
    """What is known of all the groups that compare the same two sides as the one that is quoted."""
    groups = [it for it in result.groups if it.sides == shown.sides]
    if (
        not claim.compare
        or len(groups) < 2
        or any(it.rounds < MIN_ROUNDS or it.lacks_values for it in groups)
    ):
        return ""
    low, high = min(it.low or 0 for it in groups), max(it.high or math.inf for it in groups)
    if not 0 < low < high < BOUNDLESS * low:
        return ""
    first, second = wording.labels_of(study, claim, shown.sides)
    # In percent, rounded outwards.
    least, most = math.floor(100 * (low - 1)), math.ceil(100 * (high - 1))
    return f"All the intervals for {first} against {second} lie between {least:+,}% and {most:+,}%."


def _outlook(study: Study, claim: Claim, result: Verdict, group: Group) -> list[str]:
    gap = _gap(study, claim, result.groups)
    if not (result.looks and result.looks.is_finished):
        return ["More rounds are planned.", gap]
    if result.prospect is None:
        if gap:
            return ["More rounds alone will not decide the claim.", gap]
        shown = group.broken_at or group
        is_precise = 0 < (shown.high or math.inf) <= NARROW * (shown.low or 0)
        cause = "The result is so close to the limit" if is_precise else "The rounds vary so much"
        return [f"{cause} that even {MAX_ROUNDS} more rounds may not decide the claim."]
    more = count(result.prospect.rounds, "more round")
    if result.rounds < 2:
        return [f"A verdict takes at least {MIN_ROUNDS} rounds, so run {more}.", gap]
    chance = "would probably decide" if result.prospect.is_likely else "would have an even chance of deciding"
    return [f"About {more} {chance} the claim.", gap]


def _gap(study: Study, claim: Claim, groups: list[Group]) -> str:
    """What is missing, and why."""
    if absent := next((group.absent for group in groups if group.absent), None):
        return absent
    lacking = [group for group in groups if group.gaps or group.mean is None]
    if not lacking:
        return ""
    group = lacking[0]
    where = wording.group_label(study, claim, group, group.gaps[0] if group.gaps else None)
    others = sum(len(other.gaps) or 1 for other in lacking) - 1
    place = f" for {where}{f' and {others} more' if others else ''}" if where else ""
    if not group.samples:
        return f"There are no samples{place}."
    if group.rounds and not group.gaps:
        return f"There is no ratio{place}, because some values are zero or negative."
    statuses = Counter(sample.status for sample in group.samples if sample.status != "ok")
    if statuses:
        causes = ", ".join(f"{many} {status}" for status, many in statuses.most_common())
        return f"Values are missing{place} (samples: {causes})."
    if any(sample.metrics.get(claim.metric) is None for sample in group.samples):
        return f"The tool reported no {claim.metric}{place}, or finished too quickly to measure it."
    return f"Too few rounds have a value for both sides{place}."
