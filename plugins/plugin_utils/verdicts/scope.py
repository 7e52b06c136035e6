"""The points that a claim or a figure covers, on a target with a given number of cores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..records.model import Sample
from ..study import cpus, targets, variants
from ..study.matrix import axis_values
from ..study.model import CORES, Claim, Span, Study, Value, Workload
from ..study.select import chosen, label

Axes = dict[str, list[Value]]


class NotTestable(Exception):
    """The run cannot say anything about a claim. The message is the reason."""


@dataclass(frozen=True)
class Scope:
    """A claim with its ranges, `min` and `max` turned into values."""

    kept: Axes  # every axis but the compared ones, and those that choose targets
    absent: Axes  # values that the claim names and the study, as run, does not have
    axes: tuple[str, ...] = ()  # the compared ones
    # One side, then each rival that it is compared with. A side is a value, or the name of a combination.
    sides: tuple[Value, ...] = ()
    linked: bool = False  # neighbouring rounds may share a boot
    has_baseline: bool = False  # the claim is [others, X]: each other side is divided by the first
    combinations: dict[Value, dict[str, Value]] = field(default_factory=dict)  # by name, for several axes
    backings: targets.Backings = field(default_factory=dict)
    excluded: frozenset[tuple[str, str]] = frozenset()  # the filesystems and kernels that do not run together

    def can_run(self, where: Mapping[str, Value]) -> bool:
        """Whether all sides run at some point that has these values."""
        values = self.kept | {axis: [value] for axis, value in where.items()}
        return variants.allows(self.excluded, values, list(map(self.at, self.sides)))

    def at(self, side: Value) -> dict[str, Value]:
        """A side's value on each compared axis."""
        return self.combinations.get(side) or {self.axes[0]: side}

    def side_at(self, point: Mapping[str, Value]) -> Value | None:
        """The side that a point would belong to, whether or not the scope has that side."""
        if not self.combinations:
            return point[self.axes[0]]
        return next((name for name, it in self.combinations.items() if it.items() <= point.items()), None)

    def point_of(self, sample: Sample) -> dict[str, Value]:
        return {**targets.point(sample.target, self.backings), **sample.full_point}

    def pair(self, rival: Value) -> tuple[Value, Value]:
        return (rival, self.sides[0]) if self.has_baseline else (self.sides[0], rival)

    @property
    def pairs(self) -> list[tuple[Value, Value]]:
        """The comparisons. Each is the first value over the second."""
        return list(map(self.pair, self.sides[1:]))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def axes_of(study: Study, workload: str, cores: int) -> Axes:
    """The values of each of a workload's axes, then those of its variants."""
    definition = study.workloads[workload]
    own = {axis: axis_values(definition, axis, cores)[0] for axis in definition.matrix}
    return own | variants.axes(study, workload)


def select(wanted: Sequence[Value | Span], values: Sequence[Value], cores: int) -> list[Value]:
    """Those of an axis's values that a `where` asks for."""
    choices = [item if isinstance(item, Span) else _resolve(item, values, cores) for item in wanted]
    return chosen(choices, values)


def scope_of(study: Study, claim: Claim, cores: int, backings: targets.Backings) -> Scope:
    """Raises NotTestable where the study as run, or these targets, lack what the claim is about."""
    if claim.workload not in study.workloads:
        raise NotTestable(f'This run leaves out the workload "{claim.workload}".')
    workload = study.workloads[claim.workload]
    if claim.metric not in workload.metrics:
        raise NotTestable(f'This run does not record the metric "{claim.metric}".')
    axes = axes_of(study, claim.workload, cores)
    if reason := targets.lacking(claim, backings):
        raise NotTestable(reason)
    for name in (*claim.where, *claim.each, *claim.compare):
        if name not in axes and name not in targets.AXES:
            raise NotTestable(f'This run has no axis "{name}".')

    # A claim is about the whole matrix, also where bench_only has kept a part of it.
    unnarrowed = workload.model_copy(update={"matrix": workload.before_only})
    whole = axes | {name: axis_values(unnarrowed, name, cores)[0] for name in workload.before_only}
    meant, kept, absent = dict(whole), {}, {}
    for name, values in axes.items():
        wanted = claim.where.get(name, whole[name])
        meant[name] = select(wanted, whole[name], cores)
        named = [_resolve(item, whole[name], cores) for item in wanted if not isinstance(item, Span)]
        kept[name], present = chosen(meant[name], values), set(values)
        lacking = [value for value in dict.fromkeys(meant[name] + named) if value not in present]
        if lacking:
            absent[name] = lacking
        if not kept[name]:
            raise NotTestable(_lacks(workload, name, wanted or workload.matrix.get(name, []), values))

    compared: Axes = {}
    for axis, typed in claim.compare.items():
        compared[axis] = [_resolve(side, meant.get(axis, []), cores) for side in typed if side is not None]
        if axis in targets.AXES:
            continue
        if lacking := [side for side in compared[axis] if side not in axes[axis]]:
            raise NotTestable(_lacks(workload, axis, lacking, axes[axis]))
        values = kept.pop(axis)
        if claim.is_against_all:
            compared[axis] += [value for value in values if value != compared[axis][0]]
        else:
            absent.pop(axis, None)
        if len(set(compared[axis])) < 2:
            only = compared[axis][0]
            raise NotTestable(f"The claim compares two values of {axis}, and this run has only {only}.")
    points = [dict(zip(compared, side, strict=True)) for side in zip(*compared.values(), strict=True)]
    combinations: dict[Value, dict[str, Value]] = {
        side_name(study, claim.workload, point): point for point in points if len(point) > 1
    }
    sides = tuple(combinations or next(iter(compared.values()), ()))
    has_baseline = any(first is None for first, _ in claim.compare.values())
    linked, excluded = study.links_rounds, variants.excluded(study)
    scope = Scope(
        kept, absent, tuple(compared), sides, linked, has_baseline, combinations, backings, excluded
    )
    if not any(it.can_run({}) for it in [replace(scope, sides=pair) for pair in scope.pairs] or [scope]):
        raise NotTestable("The claim needs a filesystem on a kernel that its `kernels` leaves out.")
    return scope


def side_name(study: Study, workload: str, point: Mapping[str, Value]) -> str:
    """Such as xfs, bs=4k, or large/new on ssd."""
    of_variants = [axis for axis in variants.axes(study) if axis != targets.TARGET]
    own = (axis for axis in point if axis not in (*of_variants, targets.TARGET))
    words = ["/".join(str(point[axis]) for axis in of_variants if axis in point)]
    words += [f"{axis}={label(study.workloads[workload], axis, point[axis])}" for axis in own]
    return " on ".join(filter(None, (" ".join(words).strip(), str(point.get(targets.TARGET, "")))))


def _resolve(value: Value, values: Sequence[Value], cores: int) -> Value:
    if value != CORES and cpus.follows_cores(value) and value not in values:
        return cpus.counted(value, cores)
    # Only these words stand for a number. Testing that first keeps a long axis from taking quadratic time.
    if value not in ("min", "max", CORES) or value in values or not values or not all(map(is_number, values)):
        return value
    words: dict[Value, Value] = {"min": min(values), "max": max(values), CORES: cores}
    return words[value]


def _lacks(workload: Workload, axis: str, wanted: Sequence[Value | Span], values: Sequence[Value]) -> str:
    asked = " or ".join(label(workload, axis, item) for item in wanted)
    labels = [label(workload, axis, value) for value in values]
    has = ", ".join(labels) if len(labels) < 7 else f"{labels[0]} to {labels[-1]}"
    return f"The claim needs {axis} {asked}, and this run has {has or 'none'}."
