"""Parses a workload, using the types of settings that its tool declares."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from ...module_utils.errors import FsrigError
from ...module_utils.monitors import MONITORS
from ...module_utils.records import WorkloadRecord
from ...module_utils.tools import TOOLS, costs, json_paths
from ...module_utils.tools.base import COMMON_METRICS, Metric, Setting
from ...module_utils.words import quote, suggest
from . import conditions, cpus, following, lengths, schema, steps, values
from .document import Bare, KeyPath
from .jobs import read_job
from .model import CORES, Span, Value, Workload
from .problems import Problems, pick
from .schema import MetricDefinition
from .select import points

# The other columns of samples.csv, after which no axis may be named.
BEFORE_AXES = ("host", "target", "kernel", "round", "attempt", "sample", "filesystem", "workload")
AFTER_AXES = ("metric", "value", "unit", "status", "counted")
MOST_AXES = 32
_RANGE = re.compile(r"([0-9]{1,18})\s*\.\.\s*([0-9]{1,18}|cores|max|)", re.IGNORECASE)
_CURLY = "\u201c\u201d\u2018\u2019"
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
# Variables that steer the shell, the loader or the C library.
_STEERING = re.compile(
    r"_|PATH|HOME|USER|LOGNAME|SHELL|SHELLOPTS|SHLVL|IFS|ENV|PWD|OLDPWD|CDPATH|PS[0-4]|OPTIND|OPTARG|RANDOM"
    r"|SECONDS|LINENO|E?UID|PPID|GROUPS|TERM|TMPDIR|TZ|LANG|LANGUAGE|POSIXLY_CORRECT|GLIBC_TUNABLES|PERL5\w+"
    r"|(LD|LC|FSRIG)_\w*|(BASH|PYTHON)\w*"
)


def known_setting(workload: Workload, name: str) -> Setting | None:
    """The type of an option or axis: as the tool declares it, or else by the host setting that uses it."""
    tool = TOOLS[workload.tool]
    by_workload = getattr(tool, "setting", None)
    found: Setting | None = by_workload(vars(workload), name) if by_workload else None
    return found or tool.settings.get(name) or conditions.setting_behind(workload, name)


def as_typed(typed: str) -> Value:
    """A number only where it prints as the same text, so that a command gets exactly what was typed."""
    if len(typed) <= 18 and re.fullmatch(r"0|-?[1-9][0-9]*", typed):
        return int(typed)
    if re.fullmatch(r"-?[0-9]+\.[0-9]*[1-9]", typed) and str(float(typed)) == typed:
        return float(typed)
    return typed


def read_setting(value: object, known: Setting | None) -> Value:
    """An option's or an axis's value. Sizes become bytes and times seconds, where the tool knows them."""
    typed = values.text(value)
    if len(typed) > 1 and typed[0] in _CURLY and typed[-1] in _CURLY:
        raise FsrigError(f"{typed[:80]} is in curly quotes, which YAML takes as text. Type straight ones.")
    if known is None:
        return cpus.read_share(typed) or as_typed(typed)
    if known.kind in ("size", "time") and (ends := _ends(typed, known)):
        return ends
    if known.kind == "size":
        return typed.lower() if typed.lower() in known.choices else values.size(typed)
    if known.kind == "time":
        found = values.seconds(typed)
        return int(found) if found.is_integer() else found
    if known.kind == "int":
        return CORES if typed.strip().lower() == CORES else cpus.read_share(typed) or _count(typed)
    if known.kind == "bool":
        return values.truth(typed)
    return pick(typed, known.choices, "a value that the tool takes") if known.choices else typed


def _count(typed: str) -> int:
    if typed.endswith("%"):
        raise FsrigError(f"{quote(typed)} is not a whole number. For a share, write {typed[:20]} of cores.")
    return values.whole(typed)


def _ends(typed: str, known: Setting) -> str | None:
    """A range that the tool draws from, such as 10:1m, with its ends in bytes or milliseconds."""
    ends = re.split("[:-]", typed)
    if not known.takes_range or len(ends) != 2 or not all(ends):
        return None
    is_size = known.kind == "size"
    low, high = (values.size(it) if is_size else round(values.seconds(it) * 1000) for it in ends)
    if low > high:
        raise FsrigError(f"the range {quote(typed)} runs backwards. Write {ends[1]}:{ends[0]}.")
    return f"{low}:{high}" if is_size else f"{low}ms:{high}ms"


def read_span(value: object) -> Span | None:
    """Parse a range such as 1..28. None if the value is not a range."""
    match = _RANGE.fullmatch(values.text(value).strip())
    if not match:
        return None
    end = match[2].lower()
    last: Any = int(end) if end.isdigit() else CORES if end == CORES else None
    if isinstance(last, int) and last < int(match[1]):
        raise FsrigError(f"the range {quote(value)} runs backwards. Write {last}..{match[1]}.")
    return Span(first=int(match[1]), last=last)


def build(typed: schema.Workload, folder: Path, place: KeyPath, problems: Problems) -> Workload | None:
    """The workload, or None if it cannot be read. Ranges stay ranges, so that they can be counted first."""
    workload = None
    with problems.at(*place, "tool"):
        plain = {"env", "run", "filesystems", "block", "timeout", "optional"}
        workload = Workload(tool=pick(typed.tool, TOOLS, "a tool"), **typed.model_dump(include=plain))
    if workload is None:
        return None
    if len(typed.matrix) > MOST_AXES:
        problems.add((*place, "matrix"), f"has {len(typed.matrix):,} axes, and the limit is {MOST_AXES}.")
        return None
    with problems.at(*place, "job"):
        workload.job = read_job(typed.job, folder)
    steps.add(workload, typed, folder, place, problems)
    with problems.at(*place, "monitors"):
        workload.monitors = [pick(name, MONITORS, "a monitor") for name in typed.monitors]
    if typed.timeout == 0:
        problems.add(
            (*place, "timeout"), "is zero, which would kill every sample. Leave it out for the default."
        )
    for name in typed.env:
        if not _VARIABLE.fullmatch(name) or name.startswith("FSRIG_"):
            cause = "cannot be set. Use letters, digits and _; names that start with FSRIG_ are fsrig's own."
            problems.add((*place, "env", name), cause)
        elif name in typed.matrix:
            problems.add(
                (*place, "env", name), "is an axis too, and so already a variable. Keep one of them."
            )
    conditions.read(workload, typed, place, problems)
    for name, given in typed.matrix.items():
        workload.matrix[name] = []
        with problems.at(*place, "matrix", name):
            _check_axis_name(name)
            workload.matrix[name] = _axis(given, _setting(workload, name, is_axis=True))
    conditions.check_axes(workload, place, problems)
    for name, given in typed.options.items():
        with problems.at(*place, "options", name):
            known = _setting(workload, name, is_axis=False)
            if isinstance(given, dict):
                workload.options[name] = following.read(given, known, (*place, "options", name), problems)
            elif isinstance(given, list) and len(given) != 1:
                raise FsrigError(
                    "is a list, and an option has one value. To try several, move it to `matrix`."
                )
            else:
                workload.options[name] = read_setting(values.listed(given)[0], known)
    for name in workload.options:
        with problems.at(*place, "options", name):
            following.check_divisors(workload, name, defaults(workload))
    with problems.at(*place, "per_core"):
        workload.per_core = _per_core(workload, typed.per_core)
    _add_metrics(workload, typed, place, problems)
    return workload


def _check_axis_name(name: str) -> None:
    if not _VARIABLE.fullmatch(name):
        raise FsrigError("an axis becomes an environment variable, so name it with letters, digits and _.")
    if name.lower() in (*BEFORE_AXES, *AFTER_AXES, "backing"):
        raise FsrigError(
            f'"{name.lower()}" already means something in samples.csv or in claims. Rename the axis.'
        )
    if _STEERING.fullmatch(name):
        raise FsrigError(
            f"an axis becomes an environment variable, and {name} would change how programs run. "
            "Rename the axis, or write it in lower case."
        )


def _setting(workload: Workload, name: str, is_axis: bool) -> Setting | None:
    tool = TOOLS[workload.tool]
    known = known_setting(workload, name)
    if known:
        workload.kinds[name] = known.kind
    elif is_axis and name in workload.step_axes:
        return None
    elif not tool.takes_other_settings and not (is_axis and conditions.steers(workload, name)):
        raise FsrigError(f"the tool {tool.name} has no such setting. {suggest(name, tool.settings)}")
    elif not is_axis and not re.fullmatch(r"\w[\w.-]*", name):
        raise FsrigError("cannot be an option's name. Write `name: value`, with a space after the colon.")
    return known


def _axis(given: Any, known: Setting | None) -> list[Value | Span]:
    if isinstance(given, Bare) and (", " in given or (known and known.kind != "word" and "," in given)):
        raise FsrigError(
            f"{quote(given)} looks like a list. Write [{given[:80]}], or quote it if it is one value."
        )
    found: list[Value | Span] = []
    for item in values.listed(given):
        if found and isinstance(item, Bare) and item == "000":
            raise FsrigError("a comma splits a number such as 1,000 into two values. Write 1000.")
        span = read_span(item) if known is None or known.kind == "int" else None
        if span and span.last is None:
            raise FsrigError(f"{quote(item)} has no end. Write {span.first}..28 or {span.first}..cores.")
        found.append(span or read_setting(item, known))
    if not found:
        raise FsrigError("has no values. Give it some, or remove the axis.")
    if known is None and counts_things([CORES if str(v).lower() == CORES else v for v in found]):
        return [CORES if str(value).lower() == CORES else value for value in found]
    return found


def counts_things(axis: list[Value | Span]) -> bool:
    """Whether an axis holds only whole numbers, ranges, `cores` and shares of them."""
    return all(type(value) in (int, Span) or cpus.follows_cores(value) for value in axis)


def _per_core(workload: Workload, named: list[str]) -> list[str]:
    chosen = [pick(name, workload.matrix, "an axis of this workload") for name in named]
    for name, axis in workload.matrix.items():
        has_to_count = any(isinstance(value, Span) and value.last == CORES for value in axis)
        is_word = workload.kinds.get(name) == "word"
        has_to_count |= not is_word and any(value != CORES and cpus.follows_cores(value) for value in axis)
        if (name in chosen or has_to_count) and not counts_things(axis):
            raise FsrigError(f"the axis {name} counts cores, so all its values must be whole numbers.")
        if has_to_count or (CORES in axis and counts_things(axis) and not is_word):
            chosen.append(name)
    return [name for name in workload.matrix if name in chosen]


def described(metrics: Mapping[str, Metric]) -> dict[str, MetricDefinition]:
    """An adapter's or a monitor's metrics, as the study records them."""
    return {name: MetricDefinition(**vars(metric)) for name, metric in metrics.items()}


def _add_metrics(workload: Workload, typed: schema.Workload, place: KeyPath, problems: Problems) -> None:
    record = cast(WorkloadRecord, vars(workload))
    tool = TOOLS[workload.tool]
    reserved = {*tool.metrics_of(record), *COMMON_METRICS}
    for name, metric in typed.metrics.items():
        with problems.at(*place, "metrics", name):
            workload.metrics[values.name(name)] = metric
            if name in reserved:
                raise FsrigError("fsrig already measures a metric of this name. Rename yours.")
        with problems.at(*place, "metrics", name, "pattern"):
            _check_pattern(metric.pattern)
        if metric.take and not metric.pattern:
            problems.add((*place, "metrics", name, "take"), "needs a `pattern`. For JSON, pipe through jq.")
        elif metric.take == "worst" and not metric.better:
            problems.add((*place, "metrics", name, "take"), "is `worst`, so add `better`: higher or lower.")
        if metric.json_path is not None:
            with problems.at(*place, "metrics", name, "json_path"):
                json_paths.keys_of(metric.json_path)
                if metric.pattern is not None:
                    raise FsrigError("is given beside a `pattern`. Keep one of them.")
        if tool.name != "command" and not workload.after:
            cause = (
                f"is read from the output of `after` with the tool {tool.name}. Add that step, or remove it."
            )
            problems.add((*place, "metrics", name), cause)
    own = {name: metric.model_dump() for name, metric in workload.metrics.items()}
    workload.metrics |= described(costs.built_in(tool, cast(WorkloadRecord, {**record, "metrics": own})))
    add_monitors(workload, workload.monitors)


def _check_pattern(pattern: str | None) -> None:
    try:
        groups = re.compile(pattern).groups if pattern is not None else 1
    except (re.error, OverflowError, RecursionError) as error:
        raise FsrigError(f"{quote(pattern)} is not a regular expression: {error}.") from None
    if not groups:
        raise FsrigError(f"{quote(pattern)} has no group. Put brackets around the number: ([0-9.]+)")


def add_monitors(workload: Workload, names: list[str]) -> None:
    workload.monitors = list(dict.fromkeys([*workload.monitors, *names]))
    for name in workload.monitors:
        workload.metrics |= described(MONITORS[name].metrics)


def count_points(workload: Workload, cores: int = 1) -> int:
    """How many points there are at most, without listing them."""

    def length(value: Value | Span) -> int:
        if not isinstance(value, Span):
            return 1
        return max(1, (value.last if isinstance(value.last, int) else cores) - value.first + 1)

    return math.prod(sum(map(length, axis)) for axis in workload.matrix.values())


def expand_ranges(workload: Workload) -> None:
    """Write out the ranges that do not depend on the host, and drop repeated values."""
    for name, axis in workload.matrix.items():
        unique: dict[str, Value | Span] = {}
        for value in axis:
            if isinstance(value, Span) and isinstance(value.last, int):
                unique |= {repr(number): number for number in range(value.first, value.last + 1)}
            else:
                unique[repr(value)] = value
        workload.matrix[name] = list(unique.values())


def defaults(workload: Workload) -> dict[str, Value]:
    """The tool's defaults."""
    known = TOOLS[workload.tool].settings
    return {name: setting.default for name, setting in known.items() if setting.default is not None}


def check_points(workload: Workload, place: KeyPath, problems: Problems, has_device: bool) -> None:
    """Ask the tool about every point. Values that depend on the host's cores are checked at their lowest.

    `has_device` says that one of the workload's stacks has no filesystem.
    """
    lengths.check(workload, place, problems)
    record = cast(WorkloadRecord, workload.model_dump())
    settings = defaults(workload) | workload.options
    for name, value in workload.options.items():
        if is_cores(workload, name):
            settings[name] = 1
        elif isinstance(value, dict) and following.is_count(workload, name):
            settings[name] = value.get("min", 1)
    axes = {name: [_least(workload, name, value) for value in axis] for name, axis in workload.matrix.items()}
    tool = TOOLS[workload.tool]
    for each in (settings | point for point in points(axes)):
        for cause in tool.check(record, each) or ([] if has_device else tool.needs_device(record, each)):
            problems.add((*place, *_about(workload, cause)), cause)


def _least(workload: Workload, axis: str, value: Value | Span) -> Value:
    if isinstance(value, Span):
        return value.first
    return 1 if cpus.follows_cores(value) and axis in workload.per_core else value


def is_cores(workload: Workload, option: str) -> bool:
    """Whether an option stands for the number of the target's cores, or a share of them."""
    return cpus.follows_cores(workload.options[option]) and workload.kinds.get(option, "int") == "int"


def _about(workload: Workload, cause: str) -> KeyPath:
    """The place of the first setting that a tool's message names, so that the error can give its line."""
    for word in re.findall(r"\w+", cause):
        if word in workload.matrix or word in workload.options:
            return ("matrix" if word in workload.matrix else "options", word)
    return ()
