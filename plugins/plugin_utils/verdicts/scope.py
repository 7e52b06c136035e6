"""The points that a claim or a figure covers, on a target with a given number of cores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..study import variants
from ..study.matrix import axis_values
from ..study.model import CORES, Claim, Span, Study, Value, Workload
from ..study.select import chosen, label

Axes = dict[str, list[Value]]


class NotTestable(Exception):
    """The run cannot say anything about a claim. The message is the reason."""


@dataclass(frozen=True)
class Scope:
    """A claim with its ranges, `min` and `max` turned into values."""

    kept: Axes  # every axis but the compared one
    absent: Axes  # values that the claim names and the study, as run, does not have
    axis: str | None
    sides: tuple[Value, ...]  # one side, then each rival that it is compared with
    linked: bool = False  # neighbouring rounds may share a boot
    has_baseline: bool = False  # the claim is [others, X]: each other side is divided by the first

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


def scope_of(study: Study, claim: Claim, cores: int, backings: Mapping[str, str]) -> Scope:
    """Raises NotTestable where the study, as run, lacks what the claim is about."""
    if claim.workload not in study.workloads:
        raise NotTestable(f'This run leaves out the workload "{claim.workload}".')
    workload = study.workloads[claim.workload]
    if claim.metric not in workload.metrics:
        raise NotTestable(f'This run does not record the metric "{claim.metric}".')
    axes = axes_of(study, claim.workload, cores)
    if "backing" in (*claim.where, *claim.each, *claim.compare) and "backing" not in axes:
        axes["backing"] = list(dict.fromkeys(backings.values()))
    for name in (*claim.where, *claim.each, *claim.compare):
        if name not in axes:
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
        # Each target is judged alone, so a missing backing is not a gap in its verdict.
        if lacking and name != "backing":
            absent[name] = lacking
        if not kept[name]:
            raise NotTestable(_lacks(workload, name, wanted or workload.matrix.get(name, []), values))

    if not claim.compare:
        return Scope(kept, absent, None, (), study.links_rounds)
    ((axis, typed),) = claim.compare.items()
    sides = tuple(_resolve(side, meant[axis], cores) for side in typed if side is not None)
    if lacking := [side for side in sides if side not in axes[axis]]:
        raise NotTestable(_lacks(workload, axis, lacking, axes[axis]))
    if claim.is_against_all:
        sides += tuple(value for value in kept[axis] if value != sides[0])
    else:
        absent.pop(axis, None)
    if len(set(sides)) < 2:
        raise NotTestable(f"The claim compares two values of {axis}, and this run has only {sides[0]}.")
    del kept[axis]
    return Scope(kept, absent, axis, sides, study.links_rounds, has_baseline=typed[0] is None)


def _resolve(value: Value, values: Sequence[Value], cores: int) -> Value:
    # Only these words stand for a number. Testing that first keeps a long axis from taking quadratic time.
    if value not in ("min", "max", CORES) or value in values or not values or not all(map(is_number, values)):
        return value
    words: dict[Value, Value] = {"min": min(values), "max": max(values), CORES: cores}
    return words[value]


def _lacks(workload: Workload, axis: str, wanted: Sequence[Value | Span], values: Sequence[Value]) -> str:
    asked = " or ".join(label(workload, axis, item) for item in wanted)
    if axis == "backing":
        return f"The claim needs a target whose backing is {asked}."
    labels = [label(workload, axis, value) for value in values]
    has = ", ".join(labels) if len(labels) < 7 else f"{labels[0]} to {labels[-1]}"
    return f"The claim needs {axis} {asked}, and this run has {has or 'none'}."
