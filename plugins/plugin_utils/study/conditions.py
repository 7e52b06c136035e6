"""Parses a workload's `cpus` and `host` keys."""

import re
from collections.abc import Callable

from ...module_utils.errors import FsrigError
from ...module_utils.linux import knobs
from ...module_utils.linux.topology import CHOICES
from ...module_utils.sample.context import as_text
from ...module_utils.tools.base import Setting
from ...module_utils.tools.conditions import axis_in, by_key
from ...module_utils.units import MIB
from ...module_utils.words import quote, suggest
from . import schema, values
from .document import KeyPath
from .model import Value, Workload
from .problems import Problems, pick

NO_LIMIT = ("none", "off", "no", "max")
_LEAST_MEMORY = 4 * MIB
_AXES = {"cpus": Setting("word", choices=CHOICES), "memory": Setting("size", choices=NO_LIMIT)}


def read(workload: Workload, typed: schema.Workload, place: KeyPath, problems: Problems) -> None:
    """Call this before parsing the matrix: it determines the types of some axes."""
    with problems.at(*place, "cpus"):
        workload.cpus = str(_fixed_or_axis(typed.cpus, typed, _cpus))
    for part in ("thp", "memory"):
        if (given := getattr(typed.host, part)) is not None:
            with problems.at(*place, "host", part):
                workload.host[part] = _fixed_or_axis(given, typed, _READERS[part])
    for part, named in (("queue", _queue_name), ("sysctl", _sysctl_name), ("sysfs", knobs.filesystem_name)):
        for key, given in getattr(typed.host, part).items():
            with problems.at(*place, "host", part, key):
                name, own = named(key.strip()), workload.host.setdefault(part, {})
                if name in own:
                    raise FsrigError(f"repeats {name}. Keep one of them.")
                if (other := knobs.PARTNERS.get(name)) in own:
                    raise FsrigError(f"sets {other} to 0, so the two conflict. Keep one of them.")
                own[name] = _fixed_or_axis(given, typed, _line)


def _keys(workload: Workload) -> dict[str, object]:
    return {"cpus": workload.cpus, **by_key(workload.host)}


def setting_behind(workload: Workload, axis: str) -> Setting | None:
    """The type of an axis that a host setting refers to. None leaves its values as they were typed."""
    keys = [key for key, value in _keys(workload).items() if axis_in(value) == axis]
    return next((_AXES[key] for key in keys if key in _AXES), None)


def steers(workload: Workload, axis: str) -> bool:
    return axis in map(axis_in, _keys(workload).values())


def check_axes(workload: Workload, place: KeyPath, problems: Problems) -> None:
    """Check the axes that host settings refer to. The tool may have parsed them by other rules."""
    for key, typed in _keys(workload).items():
        if not (axis := axis_in(typed)):
            continue
        with problems.at(*place, "matrix", axis):
            kind = workload.kinds.get(axis)
            if kind == "time" or (kind == "size" and not key.endswith(("memory", "_bytes"))):
                unit = "seconds" if kind == "time" else "bytes"
                raise FsrigError(f"counts {unit}, and host.{key} does not. Give that an axis of its own.")
            found = [_READERS.get(key, _line)(as_text(value)) for value in workload.matrix[axis]]
            if key == "cpus":
                workload.matrix[axis] = list(found)


def _fixed_or_axis(text: str, typed: schema.Workload, parse: Callable[[str], Value]) -> Value:
    if axis := axis_in(text.strip()):
        if axis not in typed.matrix:
            raise FsrigError(f"{quote(axis)} is not an axis of this workload. {suggest(axis, typed.matrix)}")
        return f"${axis}"
    if "$" in text:
        raise FsrigError(f"{quote(text)} mixes text and an axis. Put the whole values in the axis.")
    if text.strip() in typed.matrix and text.strip() not in CHOICES:
        raise FsrigError(f"{quote(text)} is an axis. Write ${text.strip()}.")
    return parse(text)


def _cpus(text: str) -> str:
    return pick(text, CHOICES, "a choice of CPUs")


def _thp(text: str) -> str:
    return pick(knobs.thp_mode(text), knobs.THP_MODES, "a mode of transparent huge pages")


def _memory(text: str) -> Value:
    if text.strip().lower() in NO_LIMIT:
        return NO_LIMIT[0]
    if (limit := values.size(text)) < _LEAST_MEMORY:
        raise FsrigError(
            f"{quote(text)} is too little to start a program in. Write one such as 512m, or none."
        )
    return limit


def _line(text: str) -> str:
    if not (line := " ".join(text.split())) or not line.isprintable():
        raise FsrigError(f"{quote(text)} cannot be a setting's value. Write a number or a word.")
    if line[0] in "\u201c\u201d\u2018\u2019":
        raise FsrigError(f"{line[:80]} is in curly quotes, which YAML takes as text. Type straight ones.")
    return line


def _queue_name(typed: str) -> str:
    if not (found := re.fullmatch(r"(iosched[./])?([a-z0-9_]+)", typed.lower().replace("-", "_"))):
        raise FsrigError("is not a file of a queue. Name one such as scheduler, or iosched/fifo_batch.")
    return ("iosched/" if found[1] else "") + found[2]


def _sysctl_name(typed: str) -> str:
    name = typed.removeprefix("/proc/sys/").replace("/", ".")
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", name, re.ASCII):
        raise FsrigError("is not the name of a sysctl. Write one such as vm.dirty_ratio.")
    if why := knobs.why_for_good(name):
        raise FsrigError(f"fsrig changes only settings that it can restore, and this {why}.")
    return name


_READERS: dict[str, Callable[[str], Value]] = {"cpus": _cpus, "thp": _thp, "memory": _memory}
