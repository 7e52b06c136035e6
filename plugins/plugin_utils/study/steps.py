"""A workload's untimed steps as typed: the axes that they use, and the blocks that a `setup` needs."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.linux import package_names
from ...module_utils.records import CACHE_STATES, STEPS
from ...module_utils.words import REFERENCE, quote
from . import dependencies, schema, values
from .document import KeyPath
from .model import Workload
from .problems import Problems, pick

# $name and ${name}, or "name" as other languages look it up in the environment.
_VARIABLE = re.compile(r"""\$\{?[#!]?(\w+)|(?:environ|getenv|ENV)[\w.]*[(\[{]\s*["']?(\w+)""")
_ARITHMETIC = re.compile(r"\(\((.{0,200}?)\)\)")


def add(workload: Workload, typed: schema.Workload, folder: Path, place: KeyPath, problems: Problems) -> None:
    """Call this before parsing the axes: the tool need not know an axis that only a step uses."""
    with problems.at(*place, "packages"):
        workload.packages = package_names.parse(typed.packages)
    with problems.at(*place, "files"):
        workload.files = dependencies.read_files(typed.files, folder)
    scripts = {step: script for step in STEPS if (script := getattr(typed, step)) and script.strip()}
    workload.setup, workload.before, workload.after = map(scripts.get, STEPS)
    for key, script in {**scripts, "run": typed.run or ""}.items():
        if "FSRIG_FILES" in _variables(script) and not typed.files:
            problems.add((*place, key), "uses $FSRIG_FILES, but the workload has no `files`. List them.")
    with problems.at(*place, "cache"):
        workload.cache = _cache(typed)
    workload.step_axes = _axes_in([*scripts.values(), workload.cache or ""], workload, typed.matrix)
    if workload.setup:
        workload.setup_axes = _axes_in([workload.setup], workload, typed.matrix)
        if "block" not in typed.model_fields_set:
            workload.block = "own"
        elif typed.block == "shared":
            cause = "is shared, so this workload's `setup` would change what others measure. Leave it out."
            problems.add((*place, "block"), cause)
    workload.estimate = typed.estimate.run
    workload.step_estimates = typed.estimate.model_dump(include=set(STEPS), exclude_none=True)
    for step in sorted(workload.step_estimates.keys() - scripts.keys()):
        problems.add((*place, "estimate", step), f"the workload has no `{step}`. Add it, or remove this.")


def _cache(typed: schema.Workload) -> str | None:
    if typed.cache is None:
        return None
    if isinstance(typed.cache, list):
        raise FsrigError("is a list. Make it an axis, such as `state: [cold, warm]`, and write cache: $state")
    if not (reference := REFERENCE.fullmatch(values.text(typed.cache).strip())):
        return pick(typed.cache, CACHE_STATES, "a state of the cache")
    axis = pick(reference[1] or reference[2], typed.matrix, "an axis of this workload")
    for value in values.listed(typed.matrix[axis]):
        if value not in CACHE_STATES:
            raise FsrigError(f"the axis {axis} has the value {quote(value)}. Give it only cold and warm.")
    return f"${axis}"


def _variables(script: str) -> set[str]:
    named = {shell or other for shell, other in _VARIABLE.findall(script)}
    return named.union(*(re.findall(r"\w+", sum_) for sum_ in _ARITHMETIC.findall(script)))


def _axes_in(scripts: list[str], workload: Workload, axes: Iterable[str]) -> list[str]:
    """The axes that the scripts use: directly, in the files that they name, or through `env`."""
    names: set[str] = set()
    unread = dict(workload.files)
    while scripts:
        names |= _variables(script := scripts.pop())
        for name in [name for name in unread if Path(name).name in script]:
            scripts.append(unread.pop(name).read().decode(errors="replace"))
    names = names.union(*(_variables(value) for name, value in workload.env.items() if name in names))
    return [axis for axis in axes if axis in names]
