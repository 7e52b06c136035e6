"""What changed from one host and target to another. Their rounds are independent, so nothing is paired.

A is the baseline, and may be several runs. B is the run that is judged.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..records.model import key_of
from ..stats import baseline, intervals
from ..stats.intervals import MIN_ROUNDS, Mean
from ..stats.regions import region_of
from ..study import variants
from ..study.model import Expect, Value, Workload
from ..study.select import points
from ..study.withheld import could_be
from ..verdicts import wording
from ..verdicts.cells import main_metrics
from ..verdicts.groups import flags_of, why_absent
from . import machine
from .findings import Place

WORSE, BROKEN, BETTER, CHANGED = "worse", "broken", "better", "changed"
UNSURE, NO_WORSE, SAME = "unsure", "no-worse", "same"
OUTCOMES = (BROKEN, WORSE, BETTER, CHANGED, UNSURE, NO_WORSE, SAME)
# These keys select points, or say how results are read or shown. They do not change what is measured.
_SELECTING = {"matrix", "filesystems", "optional", "before_only", "per_core"}
MOST_OPTIONS = 20
_INCIDENTAL = {*_SELECTING, "metrics", "monitors", "timeout", "estimate", "step_estimates", "kinds"}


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
    mean: Mean | None
    outcome: str = UNSURE
    remarks: list[str] = field(default_factory=list)
    partial: bool = False  # some sample lacks the metric, or just one of several baselines has it


@dataclass
class Comparison:
    baseline: Sequence[Place]
    b: Place
    environment: list[tuple[str, str, str]] = field(default_factory=list)
    refused: dict[str, list[tuple[str, str, str]]] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    corrected: dict[str, list[str]] = field(default_factory=dict)  # the points left out, by reason
    only_a: list[str] = field(default_factory=list)
    only_b: list[str] = field(default_factory=list)


def compare(pairs: Sequence[Sequence[Place]], margin: float, metrics: Sequence[str] = ()) -> list[Comparison]:
    """The last place of a pair is B, and those before it are A.

    A change is reported only if its interval shows it after correction for all points of all pairs.
    """
    comparisons = [_compare(places[:-1], places[-1], metrics) for places in pairs]
    changes = [change for comparison in comparisons for change in comparison.changes]
    strict = intervals.corrected(0.95, len(changes))
    for change in changes:
        if change.judged and not change.partial and change.mean and change.mean.rounds >= MIN_ROUNDS:
            change.outcome = _outcome(change.mean, change.better, margin, strict)
    return comparisons


def _outcome(mean: Mean, better: str | None, margin: float, strict: float) -> str:
    plain, wide = mean.interval(0.95), mean.interval(strict)
    if not plain or not wide:
        return UNSURE
    same = region_of(Expect(kind="same"), margin, better)
    no_worse = region_of(Expect(kind="no-worse"), margin, better)
    if same.excludes(*wide):
        return CHANGED if better is None else WORSE if no_worse.excludes(*wide) else BETTER
    if same.contains(*plain):
        return SAME
    return NO_WORSE if better and no_worse.contains(*plain) else UNSURE


def _compare(old: Sequence[Place], b: Place, metrics: Sequence[str]) -> Comparison:
    found = Comparison(old, b, _differences([_environment(a) for a in old], _environment(b)))
    found.environment += _chosen(old, b)
    for name in dict.fromkeys(name for side in (*old, b) for name in side.cells.workloads):
        having = [a for a in old if name in a.cells.workloads]
        if having and name in b.cells.workloads:
            definitions = [side.run.study.workloads[name] for side in (*having, b)]
            *before, after = (_definition(each, definitions) for each in definitions)
            before = [
                {key: after.get(key) if could_be(it, after.get(key)) else it for key, it in a.items()}
                for a in before
            ]
            if differing := _differences(before, after) or _unlike(having, b, name):
                found.refused[name] = differing
                continue
            found.environment += _differences([_settings(a, name) for a in having], _settings(b, name))
        in_a, in_b = (
            {frozenset(point.items()): (side, point) for side in sides for point in _points(side, name)}
            for sides in (having, [b])
        )
        found.only_a += [_label(a, name, point) for key, (a, point) in in_a.items() if key not in in_b]
        found.only_b += [_label(b, name, point) for key, (_, point) in in_b.items() if key not in in_a]
        shared = []
        for point in (point for key, (_, point) in in_a.items() if key in in_b):
            if reason := next(filter(None, (_corrected(a, b, name, point) for a in having)), None):
                found.corrected.setdefault(reason, []).append(_label(b, name, point))
            else:
                shared.append(point)
        if shared:
            studies = [side.run.study for side in (*having, b)]
            main = dict.fromkeys(metric for study in studies for metric in main_metrics(study, name))
            for metric in metrics or main:
                if all(metric in study.workloads[name].metrics for study in studies):
                    found.changes += filter(None, (_change(old, b, name, point, metric) for point in shared))
    return found


def _unlike(old: Sequence[Place], b: Place, workload: str) -> list[tuple[str, str, str]]:
    """The runs of a baseline are averaged, so their settings and recipes must be the same."""
    *before, after = (_settings(side, workload) | _recipes(side) for side in (*old, b))
    return [
        difference
        for difference in _differences(before, after)
        if len({str(facts[difference[0]]) for facts in before if difference[0] in facts}) > 1
    ]


def _corrected(a: Place, b: Place, workload: str, point: Mapping[str, Value]) -> str:
    if a.run.request.format == b.run.request.format:
        return ""
    old = min(a, b, key=lambda side: side.run.request.format)
    variant, rest = variants.at(b.run.study, point), variants.split(b.run.study, point)[1]
    return old.corrected.get((variant, key_of(workload, rest)), "")


def _points(place: Place, workload: str) -> Iterator[dict[str, Value]]:
    if workload in place.cells.workloads:
        yield from (it for it in points(place.cells.axes(workload)) if place.cells.samples(workload, it))


def _label(place: Place, workload: str, point: Mapping[str, Value]) -> str:
    study = place.run.study
    rest = wording.point_label(study, workload, variants.split(study, point)[1])
    return f"{variants.at(study, point).name} {workload} {rest}".strip()


def _change(
    old: Sequence[Place], b: Place, workload: str, point: dict[str, Value], name: str
) -> Change | None:
    metric = b.run.study.workloads[workload].metrics[name]
    having = [a for a in old if workload in a.cells.workloads]
    levels = [level for a in having if (level := a.cells.level(workload, point, name))]
    new = b.cells.level(workload, point, name)
    samples = [
        [it for side in sides for it in side.cells.samples(workload, point)] for sides in (having, [b])
    ]
    statuses = [{sample.status for sample in own} for own in samples]
    absent = [why_absent(own, name) for own in samples]
    if not levels and not new and not any(absent) and statuses[0] == statuses[1] <= {"ok", "skipped"}:
        return None  # the point has no such metric, or cannot work, on either side
    lacks = ["/".join(sorted(seen - {"ok"})) or "no value" for seen in statuses]
    change = Change(
        f"{_label(b, workload, point)} {name}",
        workload,
        point,
        name,
        metric.unit,
        metric.better,
        judged=metric.mechanism or all(side.run.request.judges_timings for side in (*having, b)),
        before=baseline.centre(levels) if levels else lacks[0],
        after=new.centre if new else lacks[1],
        mean=baseline.ratio(new, levels) if new and levels else None,
        partial=any(absent) or len(levels) == 1 < len(old),
    )
    if 0 < len(levels) < len(old):
        change.remarks.append(f"A: Only {len(levels)} of its {len(old)} runs measured this.")
    for letter, own, why in zip("AB", samples, absent, strict=True):
        change.remarks += [f"{letter}: {remark}" for remark in (why, *flags_of(own)) if remark]
    none_worked = statuses[1] <= {"failed", "timeout", "crashed", "skipped"}
    if levels and none_worked and not _cannot_work(b, workload, point):
        change.outcome = BROKEN
    return change


def _cannot_work(place: Place, workload: str, point: Mapping[str, Value]) -> bool:
    """Whether a point was only ever skipped. One that crashed the host is skipped too, in later attempts."""
    statuses = {
        sample.status
        for sample in place.host.samples
        if (sample.target, sample.workload) == (place.name, workload) and sample.full_point == point
    }
    return statuses == {"skipped"}


def _definition(workload: Workload, others: Sequence[Workload]) -> dict[str, object]:
    flat: dict[str, object] = {"axes": sorted(workload.matrix)}
    for name, value in workload:
        if name not in _INCIDENTAL:
            flat |= (
                {f"{name}.{key}": it for key, it in value.items()}
                if isinstance(value, dict)
                else {name: value}
            )
    for name in sorted(set(workload.metrics).intersection(*(other.metrics for other in others))):
        flat[f"metrics.{name}"] = workload.metrics[name].model_dump(exclude_defaults=True)
    return flat


def _settings(place: Place, workload: str) -> dict[str, object]:
    """One definition can give two settings: a size follows the host, and a budget shortens a sample."""
    found: dict[str, set[str]] = {}
    for block in place.blocks:
        for task in block.tasks:
            for name in task.settings.keys() - task.point.keys() if task.workload == workload else []:
                label = wording.value_label(place.run.study, workload, name, task.settings[name])
                found.setdefault(f"{workload} {name}", set()).add(label)
    return {name: sorted(labels) for name, labels in sorted(found.items())}


def _recipes(place: Place) -> dict[str, object]:
    return {
        f"filesystem {name}": recipe.model_dump(exclude_defaults=True, exclude={"optional"})
        for name, recipe in place.run.study.filesystems.items()
    }


def _environment(place: Place) -> dict[str, object]:
    environment = place.host.environment
    facts: dict[str, object] = {"scale": place.run.request.scale, "fsrig": place.run.request.fsrig}
    facts |= machine.host_facts(environment)
    facts |= {f"target {name}": value for name, value in machine.target_facts(place.target).items()}
    facts |= _recipes(place)
    for block in place.blocks:
        if block.mounted.get("options"):
            facts[f"mount options of {block.variant.name}"] = block.mounted["options"]
    return facts | {f"mitigation {name}": value for name, value in machine.mitigations(environment).items()}


def _chosen(old: Sequence[Place], new: Place) -> list[tuple[str, str, str]]:
    """Differences in host settings, mkfs features and kernel config, where every run recorded them."""
    *before, after = (
        it.settings | {f"mkfs of {name}: {key}": own[key] for name, own in it.features.items() for key in own}
        for it in (*old, new)
    )
    found = [it for it in _differences(before, after) if all(it[0] in facts for facts in (*before, after))]
    for kernel in new.run.study.kernels or [""]:
        *before, after = (machine.config_options(it.host.config(kernel)) for it in (*old, new))
        if after and all(before):
            options, of = _differences(before, after), kernel and f" ({kernel})"
            found += [(name + of, one, other) for name, one, other in options[:MOST_OPTIONS]]
            if more := options[MOST_OPTIONS:]:
                found.append((f"{len(more)} more options of the config", "see kernels/ in A", "and in B"))
    return found


def _differences(
    old: Sequence[Mapping[str, object]], new: Mapping[str, object]
) -> list[tuple[str, str, str]]:
    """The name, the values in A and the value in B of all that is not the same everywhere."""
    return [
        (
            name,
            " | ".join(dict.fromkeys(machine.as_text(a.get(name)) for a in old)),
            machine.as_text(new.get(name)),
        )
        for name in dict.fromkeys(name for facts in (*old, new) for name in facts)
        if any(a.get(name) != new.get(name) for a in old)
    ]
