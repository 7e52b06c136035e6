"""What changed from one host and target to another. Their rounds are independent, so nothing is paired.

A is the baseline, and may be several runs. B is the run that is judged.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..records.model import Sample, key_of
from ..stats import intervals
from ..stats.intervals import MIN_ROUNDS, Mean
from ..stats.regions import region_of
from ..study import variants
from ..study.model import Expect, Value
from ..study.schema import MetricDefinition
from ..study.select import points
from ..study.withheld import could_be
from ..verdicts import disturbance, wording
from ..verdicts.cells import main_metrics
from ..verdicts.groups import flags_of, why_absent
from . import levels, likeness
from .findings import Place
from .levels import BETTER, BROKEN, CHANGED, SAME, WORSE, Reading, Rule, Track
from .likeness import Difference

UNSURE, NO_WORSE = "unsure", "no-worse"
OUTCOMES = (BROKEN, WORSE, BETTER, CHANGED, UNSURE, NO_WORSE, SAME)


@dataclass
class Change:
    """B over A at one point."""

    label: str
    workload: str
    point: dict[str, Value]
    metric: str
    unit: str
    better: str | None
    judged: bool
    # Each side's level, or what became of its samples.
    before: float | str
    after: float | str
    mean: Mean | None = None
    outcome: str = UNSURE
    remarks: list[str] = field(default_factory=list)
    disturbed: bool = False


@dataclass
class Comparison:
    baseline: Sequence[Place]
    b: Place
    spread: float  # assumed between runs
    environment: list[Difference] = field(default_factory=list)
    refused: dict[str, list[Difference]] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    corrected: dict[str, list[str]] = field(default_factory=dict)  # the points left out, by reason
    only_a: list[str] = field(default_factory=list)
    only_b: list[str] = field(default_factory=list)


def compare(
    pairs: Sequence[Sequence[Place]],
    margin: float,
    metrics: Sequence[str] = (),
    spread: float = levels.SPREAD,
    accepted: Collection[Path] = (),
) -> list[Comparison]:
    """The last place of a pair is B, and those before it are A, the oldest first.

    A goes through the nightly gate, so runs of a regression do not join the baseline.
    """
    comparisons = [_compare(places[:-1], places[-1], metrics, spread) for places in pairs]
    results = sum(len(comparison.changes) for comparison in comparisons)
    for found in comparisons:
        tracks = [Track(it.metric, _metric(found.b, it)) for it in found.changes]
        for run, place in enumerate((*found.baseline, found.b)):
            rule = Rule(margin, results, spread, levels.pooled_variance(tracks))
            for change, track in zip(found.changes, tracks, strict=True):
                reading = levels.reading_of(run, place.cells, change.workload, change.point, change.metric)
                if run == len(found.baseline):
                    _judge(change, found, track, reading, rule)
                elif place.run.path in accepted:
                    track.accept(reading)
                elif reading:
                    track.add(reading, rule)
    return comparisons


def _metric(place: Place, change: Change) -> MetricDefinition:
    return place.run.study.workloads[change.workload].metrics[change.metric]


def _judge(change: Change, found: Comparison, track: Track, new: Reading | None, rule: Rule) -> None:
    level, at = track.good or track.level, (change.workload, change.point)
    if not new or not level.readings:
        return
    used = [found.baseline[it.run] for it in level.readings]
    sides = [[it for place in side for it in _ok(place, *at)] for side in ([found.b], used)]
    mine, theirs = (place.cells.level(*at, change.metric) for place in (found.b, used[0]))
    assert mine and theirs
    by_rounds = intervals.unpaired(mine, theirs)
    change.before = levels.natural(level.value)
    rounds = min(mine.rounds, len(sides[1]))
    change.mean = track.ratio(level, new, rule, rounds) if mine.logs and theirs.logs else by_rounds
    if not change.judged or rounds < MIN_ROUNDS:
        return
    outcome, metric = track.judge_once(new, rule), _metric(found.b, change)
    if outcome == levels.DISTURBED:
        side = int(new.slowed < level.slowed)
        _withhold(change, side, disturbance.evidence(sides[side], change.metric, metric))
    elif len(found.baseline) > 1:
        change.outcome = UNSURE if outcome == levels.SUSPECT else outcome
    elif by_rounds:
        _judge_by_rounds(change, by_rounds, outcome not in (SAME, levels.SUSPECT), sides, metric, rule)


def _judge_by_rounds(
    change: Change,
    mean: Mean,
    is_beyond_spread: bool,
    sides: list[list[Sample]],
    metric: MetricDefinition,
    rule: Rule,
) -> None:
    """One run against one. A change must be beyond the spread between runs, and also clear in the rounds."""
    same, no_worse = (region_of(Expect(kind=it), rule.margin, metric.better) for it in ("same", "no-worse"))
    plain, wide = mean.interval(0.95), mean.interval(intervals.corrected(0.95, rule.results))
    assert plain and wide
    moved = CHANGED if metric.better is None else WORSE if no_worse.excludes(*wide) else BETTER
    for outcome, applies, interval, stands in (
        (moved, is_beyond_spread, wide, same.excludes),
        (SAME, True, plain, same.contains),
        (NO_WORSE, metric.better, plain, no_worse.contains),
    ):
        if applies and stands(*interval):
            if not (explained := disturbance.explanation(interval, stands, sides, change.metric, metric)):
                change.outcome = outcome
                return
            _withhold(change, *explained)


def _withhold(change: Change, side: int, evidence: str) -> None:
    if not change.disturbed:
        change.remarks.insert(0, f"{'BA'[side]} was disturbed, which can explain a change. {evidence}")
    change.outcome, change.disturbed = UNSURE, True


def _ok(place: Place, workload: str, point: Mapping[str, Value]) -> list[Sample]:
    return [it for it in place.cells.samples(workload, point) if it.status == "ok"]


def _compare(old: Sequence[Place], b: Place, metrics: Sequence[str], spread: float) -> Comparison:
    found = Comparison(old, b, spread, likeness.environment(old, b))
    for name in dict.fromkeys(name for side in (*old, b) for name in side.cells.workloads):
        having = [a for a in old if name in a.cells.workloads]
        if having and name in b.cells.workloads:
            if differing := _redefined(having, b, name) or _unlike(having, b, name):
                found.refused[name] = differing
                continue
            *before, after = (likeness.settings(side, name) for side in (*having, b))
            found.environment += likeness.differences(before, after)
        in_a, in_b = (
            {frozenset(point.items()): (side, point) for side in sides for point in points_of(side, name)}
            for sides in (having, [b])
        )
        found.only_a += [label_of(a, name, point) for key, (a, point) in in_a.items() if key not in in_b]
        found.only_b += [label_of(b, name, point) for key, (_, point) in in_b.items() if key not in in_a]
        shared = []
        for point in (point for key, (_, point) in in_a.items() if key in in_b):
            if reason := next(filter(None, (_corrected(a, b, name, point) for a in having)), None):
                found.corrected.setdefault(reason, []).append(label_of(b, name, point))
            else:
                shared.append(point)
        if shared:
            studies = [side.run.study for side in (*having, b)]
            main = dict.fromkeys(metric for study in studies for metric in main_metrics(study, name))
            for metric in metrics or main:
                if all(metric in study.workloads[name].metrics for study in studies):
                    found.changes += filter(None, (_change(old, b, name, point, metric) for point in shared))
    return found


def _redefined(old: Sequence[Place], b: Place, workload: str) -> list[Difference]:
    definitions = [side.run.study.workloads[workload] for side in (*old, b)]
    metrics = sorted(set(definitions[0].metrics).intersection(*(it.metrics for it in definitions)))
    *before, after = (likeness.definition(side.run.study, workload, metrics) for side in (*old, b))
    before = [{k: after.get(k) if could_be(it, after.get(k)) else it for k, it in a.items()} for a in before]
    return likeness.differences(before, after)


def _unlike(old: Sequence[Place], b: Place, workload: str) -> list[Difference]:
    """The runs of a baseline are averaged, so their settings, recipes and drives' state must be the same."""
    *before, after = (
        likeness.settings(side, workload) | likeness.recipes(side) | likeness.drive_state(side)
        for side in (*old, b)
    )
    return [
        difference
        for difference in likeness.differences(before, after)
        if len({str(facts[difference[0]]) for facts in before if difference[0] in facts}) > 1
    ]


def _corrected(a: Place, b: Place, workload: str, point: Mapping[str, Value]) -> str:
    if a.run.request.format == b.run.request.format:
        return ""
    old = min(a, b, key=lambda side: side.run.request.format)
    variant, rest = variants.at(b.run.study, point), variants.split(b.run.study, point)[1]
    return old.corrected.get((variant, key_of(workload, rest)), "")


def points_of(place: Place, workload: str) -> Iterator[dict[str, Value]]:
    if workload in place.cells.workloads:
        yield from (it for it in points(place.cells.axes(workload)) if place.cells.samples(workload, it))


def label_of(place: Place, workload: str, point: Mapping[str, Value]) -> str:
    study = place.run.study
    rest = wording.point_label(study, workload, variants.split(study, point)[1])
    return f"{variants.at(study, point).name} {workload} {rest}".strip()


def _change(
    old: Sequence[Place], b: Place, workload: str, point: dict[str, Value], name: str
) -> Change | None:
    metric = b.run.study.workloads[workload].metrics[name]
    having = [a for a in old if workload in a.cells.workloads]
    means = [level.centre for a in having if (level := a.cells.level(workload, point, name))]
    new = b.cells.level(workload, point, name)
    samples = [
        [it for side in sides for it in side.cells.samples(workload, point)] for sides in (having, [b])
    ]
    statuses = [{sample.status for sample in own} for own in samples]
    absent = [why_absent(own, name) for own in samples]
    if not means and not new and not any(absent) and statuses[0] == statuses[1] <= {"ok", "skipped"}:
        return None  # the point has no such metric, or cannot work, on either side
    lacks = ["/".join(sorted(seen - {"ok"})) or "no value" for seen in statuses]
    change = Change(
        f"{label_of(b, workload, point)} {name}",
        workload,
        point,
        name,
        metric.unit,
        metric.better,
        judged=metric.mechanism or all(side.run.request.judges_timings for side in (*having, b)),
        before=intervals.level([[it] for it in means]).centre if means else lacks[0],
        after=new.centre if new else lacks[1],
    )
    if 0 < len(means) < len(old):
        change.remarks.append(f"A: Only {len(means)} of its {len(old)} runs measured this.")
    for letter, own, why in zip("AB", samples, absent, strict=True):
        change.remarks += [f"{letter}: {remark}" for remark in (why, *flags_of(own)) if remark]
    if means and has_failed(b, workload, point):
        change.outcome = BROKEN
    return change


def has_failed(place: Place, workload: str, point: Mapping[str, Value]) -> bool:
    """Whether every sample failed. A point that crashed the host is skipped in later attempts."""
    failures = {"failed", "timeout", "crashed", "skipped"}
    if not {it.status for it in place.cells.samples(workload, point)} <= failures:
        return False
    return any(
        sample.status != "skipped"
        for sample in place.host.samples
        if (sample.target, sample.workload) == (place.name, workload) and sample.full_point == point
    )
