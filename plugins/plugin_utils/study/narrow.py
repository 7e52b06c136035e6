"""Running part of a study: bench_only, and the noise check."""

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.words import quote, suggest, truth
from . import select, values, variables, variants
from .model import CORES, Claim, Expect, Span, Study, Value, Workload
from .problems import pick
from .workloads import known_setting, read_setting, read_span

_EXAMPLE = "Write it like bs=4k,8k;workload=writes"


def parse_only(only: object) -> dict[str, list[str]]:
    """Names and their values as text, from a mapping or from `bs=4k,8k;workload=writes`."""
    pairs: list[tuple[object, object]] = []
    if isinstance(only, Mapping):
        pairs = list(only.items())
    elif only is not None:
        for part in re.split(r"[;\n]", ";".join(map(values.text, values.listed(only)))):
            name, equals, given = part.partition("=")
            if part.strip() and not equals:
                raise FsrigError(f"{quote(part.strip())} has no =. {_EXAMPLE}")
            if equals:
                pairs.append((name, given))
    found: dict[str, list[str]] = {}
    for key, typed in pairs:
        items = [values.text(item).strip() for item in values.listed(typed) if item is not None]
        if isinstance(typed, str):
            items = [item.strip() for item in typed.strip().removeprefix("[").removesuffix("]").split(",")]
        if not any(items):
            raise FsrigError(f"{quote(key)} has no values. {_EXAMPLE}")
        found.setdefault(str(key).strip(), []).extend(filter(None, items))
    return found


def is_everything(only: object) -> bool:
    return variables.is_unset(only) or str(only).strip().lower() == "all"


def asked_for(only: object) -> dict[str, list[str]]:
    """bench_only as a run records it."""
    with variables.about("bench_only"):
        return {} if is_everything(only) else parse_only(only)


def keep_only(study: Study, only: object) -> None:
    """Narrow a study in place. Claims and figures are kept, even if their points are removed."""
    axes = dict.fromkeys(axis for workload in study.workloads.values() for axis in workload.matrix)
    wanted: dict[str, list[str]] = {}
    singulars = {"workloads": "workload"} | {axis.plural: axis.name for axis in study.axes}
    for name, items in parse_only(only).items():
        singular = name if name in axes else singulars.get(name, name)
        key = pick(singular, ["workload", *variants.axes(study), *axes], "an axis of this study")
        wanted.setdefault(key, []).extend(items)
    for part in study.axes:
        usual = [name for name, definition in part.values.items() if not definition.optional]
        part.keep(_named(part.values, wanted.pop(part.name, []), part.name))
        _keep_rivals(study, part.name, usual)
    study.workloads = _named(study.workloads, wanted.pop("workload", []), "workload")
    for axis, items in sorted(wanted.items()):
        _narrow_axis(study, axis, items)
    _drop_idle(study)


def _keep_rivals(study: Study, axis: str, usual: list[str]) -> None:
    """Leaving a variant out must not make it easier to beat all the others."""
    kept = variants.axes(study).get(axis, [])
    for claim in study.claims.values():
        workload = study.workloads.get(claim.workload)
        if workload and claim.is_against_all and axis in claim.compare:
            only = workload.filesystems if axis == "filesystem" else []
            runs_on = [name for name in dict.fromkeys([*usual, *kept]) if name in only or not only]
            if set(runs_on) - set(kept):
                claim.where.setdefault(axis, list(runs_on))


def _named(things: dict[str, Any], names: list[str], what: str) -> dict[str, Any]:
    chosen = {pick(name, things, f"a {what} of this study at this scale") for name in names}
    return {name: it for name, it in things.items() if (name in chosen if names else not it.optional)}


def _narrow_axis(study: Study, axis: str, items: list[str]) -> None:
    """Workloads without the axis are left as they are."""
    having = [workload for workload in study.workloads.values() if axis in workload.matrix]
    if not having:
        raise FsrigError(f"none of the chosen workloads has the axis {axis}.")
    for item in items:
        if not any(_chosen(workload, axis, item) for workload in having):
            labels = [select.label(w, axis, value) for w in having for value in w.matrix[axis]]
            raise FsrigError(f"{quote(item)} is not a value of {axis} at this scale. {suggest('', labels)}")
    for workload in having:
        before = workload.matrix[axis]
        chosen = {repr(value): value for item in items for value in _chosen(workload, axis, item)}
        # Keep the study's order, so that the same values in another order give the same study.
        order = {repr(value): index for index, value in enumerate(before)}
        workload.matrix[axis] = sorted(
            chosen.values(),
            key=lambda v: (order.get(repr(v), len(order)), v if isinstance(v, int) else 0, repr(v)),
        )
        if workload.matrix[axis] != before:
            workload.before_only[axis] = before


def _chosen(workload: Workload, axis: str, item: str) -> list[Value | Span]:
    choices = workload.matrix[axis]
    follows_cores = axis in workload.per_core and any(v == CORES or isinstance(v, Span) for v in choices)
    if follows_cores and item.lower() in (CORES, "max"):
        return [CORES]
    if span := read_span(item):
        return [part for choice in choices for part in _overlap(choice, span, follows_cores)]
    numbers = [choice.first if isinstance(choice, Span) else choice for choice in choices]
    try:
        value = read_setting(item, known_setting(workload, axis))
    except FsrigError:
        value = item
    if item.lower() in ("min", "max") and item not in choices:
        (value,) = select.with_ends([item.lower()], numbers)
    if select.allows(choices, value):
        return [value]
    words = [choice for choice in choices if isinstance(choice, str)]
    if item in ("True", "False"):
        # An inventory's YAML has already turned on, yes, off or no into a boolean.
        return [word for word in words if word.isalpha() and word[1:] and truth(word) is truth(item)]
    return [word for word in words if word.lower() == item.lower()]


def _overlap(choice: Value | Span, span: Span, follows_cores: bool) -> list[Value | Span]:
    if isinstance(choice, Span):
        first = max(choice.first, span.first)
        if isinstance(span.last, int):
            return list(range(first, min(span.last, 8192) + 1))
        return [Span(first=first, last="cores")]
    if follows_cores and choice == CORES:
        return [] if isinstance(span.last, int) else [choice]
    return [choice] if select.allows([span], choice) else []


def _drop_idle(study: Study) -> None:
    """Drop workloads without a point or a filesystem, and filesystems and kernels without a workload."""
    is_limited = any(recipe.kernels for recipe in study.filesystems.values())
    study.filesystems = {
        name: recipe
        for name, recipe in study.filesystems.items()
        if not (recipe.kernels and study.kernels) or study.kernels.keys() & recipe.kernels
    }
    kept = {}
    for name, workload in study.workloads.items():
        runs_on = [fs for fs in workload.filesystems if fs in study.filesystems]
        if all(workload.matrix.values()) and (runs_on or not workload.filesystems):
            kept[name] = workload.model_copy(update={"filesystems": runs_on})
    study.workloads = kept
    study.filesystems = {
        name: recipe
        for name, recipe in study.filesystems.items()
        if any(name in (workload.filesystems or [name]) for workload in kept.values())
    }
    if not study.filesystems:
        raise FsrigError(
            "nothing is left to measure. What is `optional` runs only when bench_only names it"
            + ", and a filesystem that has `kernels` runs only on those" * is_limited
            + "."
        )
    used = {name for recipe in study.filesystems.values() for name in recipe.kernels or study.kernels}
    study.kernels = {name: kernel for name, kernel in study.kernels.items() if name in used}


def against_itself(study: Study, filesystem: str) -> None:
    """Replace the filesystems by two copies of one, and the claims by `same` for each workload."""
    sides = (f"{filesystem}-a", f"{filesystem}-b")
    study.filesystems = dict.fromkeys(sides, study.filesystems[filesystem])
    for axis in study.axes[1:]:
        axis.keep([*axis.values][:1])
    claims = {}
    for name, workload in study.workloads.items():
        workload.filesystems = []
        claimed = [claim.metric for claim in study.claims.values() if claim.workload == name]
        metrics = [metric for metric in (*claimed, *workload.metrics) if metric in workload.metrics]
        claims[f"noise-{name}"] = Claim(
            says=f"Two copies of {filesystem} measure the same in {name}.",
            workload=name,
            metric=min(metrics, key=lambda metric: workload.metrics[metric].mechanism),
            compare={"filesystem": sides},
            expect=Expect(kind="same"),
        )
    study.claims = claims
    study.title = f"Noise check of {filesystem}: {study.title}"
    for figure in study.figures:
        figure.where.pop("filesystem", None)
