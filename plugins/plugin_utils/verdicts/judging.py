"""The verdict on one claim. docs/explanation/method.md gives the method."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..records.model import Sample
from ..stats import prospects
from ..stats.intervals import MIN_ROUNDS, Mean, ceiling, corrected
from ..stats.looks import Look, Looks
from ..stats.prospects import STEPS, Candidate, Prospect
from ..stats.regions import DIRECTED, Region, region_of
from ..study.model import Claim, Study
from ..study.schema import MetricDefinition
from . import disturbance, no_effect
from .groups import Group, by_side, gather
from .needs import too_few_cores
from .scope import NotTestable, Scope, scope_of

HOLDS, CONTRADICTED, INCONCLUSIVE, NOT_TESTABLE = "holds", "contradicted", "inconclusive", "not-testable"
VERDICTS = (HOLDS, CONTRADICTED, INCONCLUSIVE, NOT_TESTABLE)
# Skew cancels between the two sides of a ratio, but not in a single value. There the t interval misses far
# more often than its level says, most of all in the far tail. So 95% becomes 99.8%, and the correction
# uses the square of the number of groups. benchmarks/verdicts.py shows that this is enough.
VALUE_CAUTION = 25
ONE_LOOK = Look()


@dataclass
class Verdict:
    verdict: str
    obstacle: str = ""  # why it is not testable
    groups: list[Group] = field(default_factory=list)
    region: Region = field(default_factory=Region)
    scope: Scope | None = None
    confidence: float = 0.95
    looks: Looks | None = None  # those of the run, while the claim is open
    last_round: int = 0

    @property
    def rounds(self) -> int:
        return min((group.rounds for group in self.groups if group.rounds), default=0)

    @property
    def held(self) -> list[Group]:
        return [group for group in self.groups if group.verdict == HOLDS]

    @property
    def can_go_on(self) -> bool:
        """Whether it is open at the end of its run, and not because of the host."""
        blocked = any(group.disturbed or group.outlier for group in self.groups)
        return self.verdict == INCONCLUSIVE and bool(self.looks and self.looks.is_finished) and not blocked

    @cached_property
    def prospect(self) -> Prospect | None:
        """None where it is settled, or where more rounds are unlikely to settle it."""
        return _prospect(self, self.looks) if self.looks and self.can_go_on else None

    @property
    def more_rounds(self) -> int | None:
        return self.prospect.rounds if self.prospect else None


def judge(
    study: Study,
    claim: Claim,
    samples: Sequence[Sample],
    cores: int,
    look: Look = ONE_LOOK,
    backings: Mapping[str, str] | None = None,
    settled: Sequence[Group] = (),
) -> Verdict:
    """Judge by the counted samples of one target, or of two for a claim that compares them.

    `backings` maps the names of those targets to their backing. Where groups are settled one by one,
    `settled` has those that held at an earlier look, and they stay as they were.
    """
    if reason := too_few_cores(claim.needs.cores, cores):
        return Verdict(NOT_TESTABLE, reason)
    try:
        scope = scope_of(study, claim, cores, backings or {})
    except NotTestable as error:
        return Verdict(NOT_TESTABLE, str(error))
    metric = study.workloads[claim.workload].metrics[claim.metric]
    if claim.expect.kind in DIRECTED and metric.better is None:
        return Verdict(NOT_TESTABLE, f'The study does not say whether more "{claim.metric}" is better.')

    kept = {group.key: group for group in settled}
    groups = [kept.get(group.key, group) for group in gather(claim, scope, samples)]
    for index, group in enumerate(groups):
        if reason := no_effect.against(study, claim, group.sides, group.samples):
            groups[index] = Group(group.where, group.sides, samples=group.samples, absent=reason)
    tried = [sample for group in groups for sample in group.samples]
    if skipped := _ruled_out(groups, tried):
        return Verdict(NOT_TESTABLE, f"The claim's samples were skipped: {skipped}", groups, scope=scope)
    absent = next((group.absent for group in groups if group.absent), "")
    if absent and not any(group.rounds for group in groups):
        return Verdict(NOT_TESTABLE, absent, groups, scope=scope)

    region = region_of(claim.expect, claim.margin, metric.better, scope.sides)
    confidence, strict, strictest = _levels(look, scope, groups)
    for group in groups:
        if group.mean and group.key not in kept:
            for it in (group, *itertools.chain(*group.parts.values())) if look.widens else ():
                it.mean = it.mean and it.mean.widened
            group.verdict = _of_group(group, group.mean, region, confidence, strict)
            _check_parts(group, region, confidence, strictest)
            if group.verdict != INCONCLUSIVE and any(it.proof.get("others") for it in group.samples):
                level = confidence if group.verdict == HOLDS else strictest if group.broken_at else strict
                own = by_side(group.samples, replace(scope, sides=group.sides))
                _check_disturbance(group, own, claim.metric, metric, region, level)
            if group.host_variance and (outlier := group.host_variance.outlier(region)):
                group.verdict, group.outlier = INCONCLUSIVE, outlier
            values = (sides[0] for points in group.values for sides in points)
            most = math.inf if scope.sides else ceiling(claim.metric, metric.unit, values)
            group.measure(confidence, most)
            if group.broken_at:
                group.broken_at.measure(strictest, most)

    verdict = _of_claim([group.verdict for group in groups])
    return Verdict(verdict, "", groups, region, scope, confidence)


def _levels(look: Look, scope: Scope | None, groups: list[Group]) -> tuple[float, float, float]:
    """The confidence at which a group holds, at which it contradicts, and at which a part of it does."""
    confidence, wholes = look.confidence, sum(bool(it.mean) for it in groups)
    parts = sum(len(parts) for group in groups for parts in group.parts.values())
    if not (scope and scope.sides):
        confidence, wholes, parts = corrected(confidence, VALUE_CAUTION), wholes**2, parts**2
    # Groups and parts each get half of the chance of a wrong contradiction.
    shares = (2 if parts else 1) * (look.caution if parts or wholes > 1 else 1)
    return confidence, corrected(confidence, shares * wholes), corrected(confidence, shares * parts)


def judge_run(
    study: Study,
    claim: Claim,
    samples: Sequence[Sample],
    cores: int,
    looks: Looks,
    settled_at: Iterable[int] = (),
    backings: Mapping[str, str] | None = None,
) -> Verdict:
    """Repeat the looks at which the run settled something, and then look at its last round."""
    samples = [sample for sample in samples if sample.workload == claim.workload]
    settled: list[Group] = []

    def until(number: int, look: Look) -> Verdict:
        seen = [sample for sample in samples if sample.round <= number]
        return judge(study, claim, seen, cores, look, backings, settled)

    last = max((sample.round for sample in samples), default=0)
    for number in (it for it in settled_at if it <= last):
        if (result := until(number, looks.after(number))).verdict != INCONCLUSIVE:
            return result
        settled = result.held if looks.rule["by_group"] else []
    result = until(last, looks.last(last))
    if not looks.is_finished:
        earlier = {group.key for group in settled}
        taken = Counter(it.round for each in result.groups if each.key not in earlier for it in each.samples)
        # A round that is under way is not looked at.
        if taken[last] < taken[last - 1]:
            last -= 1
            result = until(last, looks.last(last))
    result.looks, result.last_round = looks, last
    return result


def _ruled_out(groups: list[Group], tried: list[Sample]) -> str | None:
    """Why nothing could be paired, if the only cause is a combination that cannot work."""
    if any(group.rounds for group in groups):
        return None
    unusable = [sample for sample in tried if sample.status != "ok"]
    if unusable and all(sample.status == "skipped" for sample in unusable):
        return unusable[0].reason or "no reason was recorded."
    return None


def _of_group(group: Group, mean: Mean, region: Region, confidence: float, strict: float) -> str:
    # Some of a group's points can neither confirm nor refute the average of all. Nor can only the
    # rounds that have the metric: whether it is missing may depend on its value.
    if mean.rounds < MIN_ROUNDS or group.gaps or group.absent:
        return INCONCLUSIVE
    if (interval := mean.interval(confidence)) and region.contains(*interval):
        return HOLDS
    if (interval := mean.interval(strict)) and region.excludes(*interval):
        return CONTRADICTED
    return INCONCLUSIVE


def _check_parts(group: Group, region: Region, confidence: float, strictest: float) -> None:
    """A part outside the region contradicts the claim. With pooled variance, it only blocks `holds`."""
    if group.verdict == CONTRADICTED or group.rounds < MIN_ROUNDS or group.gaps or group.absent:
        return
    for parts in group.parts.values():
        means = [(part, part.mean) for part in parts if part.mean]
        if part := _furthest_outside(means, region, strictest):
            group.verdict, group.broken_at = CONTRADICTED, part
            return
        if group.verdict == HOLDS and means:
            # With few rounds, the variance pooled over the parts is known far better than one part's own.
            # The two may differ, so the pooled variance can only withhold a verdict.
            error = math.hypot(*(mean.error for _, mean in means)) / math.sqrt(len(means))
            df = sum(mean.df for _, mean in means)
            pooled = [(part, replace(mean, error=error, df=df)) for part, mean in means]
            if part := _furthest_outside(pooled, region, corrected(confidence, len(means))):
                group.verdict, group.broken_at = INCONCLUSIVE, part


def _check_disturbance(
    group: Group, sides: list[list[Sample]], name: str, metric: MetricDefinition, region: Region, level: float
) -> None:
    """A verdict is withheld where a quiet host might have given another."""
    shown, stands = group.broken_at or group, region.contains if group.verdict == HOLDS else region.excludes
    part = {axis: value for axis, value in shown.where.items() if axis not in group.where}.items()
    sides = [[it for it in side if part <= it.full_point.items()] for side in sides]
    interval = shown.mean.interval(level) if shown.mean else None
    if interval and (explanation := disturbance.explanation(interval, stands, sides, name, metric)):
        group.verdict, group.disturbed = INCONCLUSIVE, explanation


def _furthest_outside(means: list[tuple[Group, Mean]], region: Region, confidence: float) -> Group | None:
    outside = [
        (max(region.low - mean.centre, mean.centre - region.high), part)
        for part, mean in means
        if (interval := mean.interval(confidence)) and region.excludes(*interval)
    ]
    return max(outside, key=lambda it: it[0])[1] if outside else None


def _of_claim(verdicts: list[str]) -> str:
    if CONTRADICTED in verdicts:
        return CONTRADICTED
    return HOLDS if set(verdicts) == {HOLDS} else INCONCLUSIVE


def _prospect(result: Verdict, looks: Looks) -> Prospect | None:
    groups = result.groups
    have = min((group.rounds for group in groups if group.mean), default=0)
    if have < 2:
        return Prospect(MIN_ROUNDS - have) if have else None
    later = (_levels(looks.full(result.last_round + step), result.scope, groups) for step in STEPS)
    confidence, strict, strictest = zip(*later, strict=True)
    whole = [group for group in groups if not group.gaps and not group.absent and group.verdict != HOLDS]
    candidates = [Candidate(group.mean, confidence, strict) for group in whole if group.mean]
    suspects = [Candidate(part.mean, None, strictest) for it in whole if (part := it.broken_at) and part.mean]
    can_hold = len(candidates) + len(result.held) == len(groups) and not suspects
    return prospects.more_rounds(candidates + suspects, result.region, can_hold)
