"""Three or more values of an axis in order, as far as intervals show one. See docs/explanation/method.md."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..stats import intervals
from ..stats.intervals import MIN_ROUNDS, Mean
from ..stats.looks import Look, Looks
from ..study import variants
from ..study.model import Claim, Expect, Value
from ..verdicts import wording
from ..verdicts.cells import main_metrics
from ..verdicts.groups import Group, by_side, flags_of, side_by_side, value_of
from ..verdicts.needs import cores_of
from ..verdicts.scope import NotTestable, Scope, scope_of
from .findings import Place, backings_of, notice

FEWEST = 3


@dataclass(frozen=True)
class Standing:
    name: str
    level: float
    ranks: tuple[int, int]  # the best and the worst that the intervals allow
    ahead_of: list[str]
    # Ratios to the first entry of the ranking.
    ratio: float | None
    low: float | None
    high: float | None

    @property
    def rank(self) -> str:
        return "-".join(map(str, dict.fromkeys(self.ranks)))


@dataclass(frozen=True)
class Ranking:
    place: Place
    workload: str
    metric: str
    unit: str
    better: str
    where: dict[str, Value]  # the axes that have one value here; the others are pooled
    points: int
    rounds: int
    confidence: float  # of each interval
    standings: list[Standing]
    remarks: list[str]
    flags: list[str]  # those of the remarks that are about flagged samples
    notice: str

    @property
    def subject(self) -> str:
        where = wording.point_label(self.place.run.study, self.workload, self.where)
        pooled = f" (average of {self.points} points)" * (self.points > 1)
        return f"{self.metric}{where and f' at {where}'}{pooled}"

    @property
    def title(self) -> str:
        return f"{self.workload}: {self.subject}"

    @property
    def order(self) -> str:
        """Such as: 1. xfs, 2-3. ext4, 2-3. btrfs."""
        return ", ".join(f"{it.rank}. {it.name}" for it in self.standings)

    @property
    def has_ties(self) -> bool:
        return any(best != worst for best, worst in (it.ranks for it in self.standings))


def rankings(place: Place) -> Iterator[Ranking]:
    study = place.run.study
    for claim in _subjects(place):
        workload = study.workloads[claim.workload]
        metric = workload.metrics[claim.metric]
        if not metric.better or not (metric.mechanism or place.run.request.judges_timings):
            continue
        try:
            scope = scope_of(study, claim, cores_of(place.target, workload), backings_of([place]))
        except NotTestable:
            continue
        own = by_side((it for it in place.samples if it.workload == claim.workload), scope)
        has_values = [any(value_of(it, claim.metric) is not None for it in side) for side in own]
        measured = replace(scope, sides=tuple(itertools.compress(scope.sides, has_values)))
        if len(measured.sides) >= FEWEST:
            unranked = [str(side) for side in scope.sides if side not in measured.sides]
            for group in side_by_side(claim, measured, place.samples):
                if group.rounds:
                    yield _ranking(place, claim, measured, group, unranked)


def _subjects(place: Place) -> Iterator[Claim]:
    """The groups of each claim against all others, or else the pooled points of each main metric."""
    study = place.run.study
    for name in place.cells.workloads:
        axes = variants.axes(study, name)
        for metric in main_metrics(study, name):
            own = [it for it in study.claims.values() if (it.workload, it.metric) == (name, metric)]
            claims = {repr((*it.compare, it.where, it.each)): it for it in own if it.is_against_all}
            yield from claims.values()
            for axis, values in axes.items():
                if len(values) >= FEWEST and not any(axis in it.compare for it in claims.values()):
                    yield Claim(
                        says="",
                        workload=name,
                        metric=metric,
                        each=[other for other in axes if other != axis and len(axes[other]) > 1],
                        compare={axis: (values[0], None)},
                        expect=Expect(kind="better"),
                    )


def _ranking(place: Place, claim: Claim, scope: Scope, group: Group, unranked: list[str]) -> Ranking:
    study = place.run.study
    metric = study.workloads[claim.workload].metrics[claim.metric]
    names, levels = wording.labels_of(study, claim, scope.sides), group.levels()
    is_higher = metric.better == "higher"
    order = sorted(range(len(names)), key=levels.__getitem__, reverse=is_higher)
    look = _look(place, group)
    # Either of two that are equal may seem ahead, so each pair has two chances to be wrong.
    confidence = intervals.corrected(look.confidence, 2 * math.comb(len(names), 2))

    def leads(one: int, other: int, points: slice, level: float) -> bool:
        mean = _ratio(group, one, other, points, look)
        ends = mean.interval(level) if mean and mean.rounds >= MIN_ROUNDS else None
        return ends is not None and (ends[0] > 1 if is_higher else ends[1] < 1)

    ahead = [pair for pair in itertools.combinations(order, 2) if leads(*pair, slice(None), confidence)]
    standings = []
    for side in order:
        behind = [names[other] for one, other in ahead if one == side]
        ranks = 1 + sum(other == side for _, other in ahead), len(names) - len(behind)
        mean = _ratio(group, side, order[0], slice(None), look)
        low, high = (mean and mean.interval(confidence)) or (None, None)
        ratio = mean.centre if mean else None
        standings.append(Standing(names[side], levels[side], ranks, behind, ratio, low, high))

    remarks = [f"Not ranked, because they have no values: {', '.join(unranked)}."] if unranked else []
    if group.gaps:
        remarks.append(
            f"This leaves out {wording.count(len(group.gaps), 'point')} where a side has no value."
        )
    strict = intervals.corrected(confidence, len(group.points))
    for one, other in ahead:
        if at := [it for n, it in enumerate(group.points) if leads(other, one, slice(n, n + 1), strict)]:
            where = wording.point_label(study, claim.workload, at[0])
            where += f" and {len(at) - 1} more" if len(at) > 1 else ""
            remarks.append(f"At {where}, {names[other]} is better than {names[one]}.")
    first = group.points[0]
    return Ranking(
        place,
        claim.workload,
        claim.metric,
        metric.unit,
        str(metric.better),
        {axis: value for axis, value in first.items() if all(it[axis] == value for it in group.points)},
        len(group.points),
        group.rounds,
        confidence,
        standings,
        remarks + flags_of(group.samples),
        flags_of(group.samples),
        notice(place.emulation, metric.mechanism),
    )


def _ratio(group: Group, one: int, other: int, points: slice, look: Look) -> Mean | None:
    rounds = [[(sides[one], sides[other]) for sides in each[points]] for each in group.values]
    mean = intervals.paired(rounds, group.linked)
    return mean.widened if mean and look.widens else mean


def _look(place: Place, group: Group) -> Look:
    """The look that a claim would get at the last round that all sides have."""
    taken = Counter(sample.round for sample in group.samples)
    most = max(taken.values(), default=0)
    return Looks.of(place.host.plan).last(max((it for it in taken if taken[it] == most), default=0))
