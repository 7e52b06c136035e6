"""A point's fio job as data: its options and variables, and the user's job file.

fio runs in the sample's folder, and FSRIG_DIR is ".", as FSRIG_SHARED is a link there. So a job means the
same on the control node as on the host, and no character in a mount path can be taken for fio's syntax.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, Sequence

from ...records import HostFacts, Settings, WorkloadRecord
from ...sample.context import as_text, with_env
from ...units import GIB
from ...words import REFERENCE
from .. import conditions
from ..base import Setting
from . import operation
from .jobfile import VARIABLE, JobFile, JobSource, parse, read, statements
from .options import ENGINE_OPTIONS, KNOWN, OWN, TYPED
from .relocation import Relocation


def setting_behind(workload: WorkloadRecord, name: str) -> Setting | None:
    """The kind of an axis that a job file uses as an option's whole value, directly or through `env`."""
    names = [name]
    names += [key for key, value in workload.get("env", {}).items() if value in (f"${name}", f"${{{name}}}")]
    for line in statements(workload.get("job") or ""):
        option, _, value = line.partition("=")
        if value.strip() in (f"${{{each}}}" for each in names) and option.strip() in TYPED:
            return TYPED[option.strip()]
    return None


def _for_fio(value: object, setting: Setting | None) -> str:
    if isinstance(value, Mapping):
        # A size that follows a host which is not known yet.
        return str(GIB)
    if setting and setting.kind == "time" and isinstance(value, (int, float)) and value != int(value):
        microseconds = round(value * 1e6)
        return f"{microseconds}us" if microseconds % 1000 else f"{microseconds // 1000}ms"
    return as_text(value)


def referenced(workload: WorkloadRecord, settings: Settings) -> set[str]:
    """The names that the job file, the options and `env` use as variables."""
    texts = [*statements(workload.get("job") or ""), *map(str, settings.values())]
    names = {name for text in texts for name in VARIABLE.findall(text)}
    in_env = REFERENCE.findall(" ".join(workload.get("env", {}).values()))
    return names | {braced or bare for braced, bare in in_env}


def given_options(workload: WorkloadRecord, settings: Settings) -> dict[str, str]:
    """The settings that become lines of the job file: not fsrig's own, the host's, or variables."""
    variables = referenced(workload, settings) | set(workload.get("step_axes", ())).difference(KNOWN)
    hosts = conditions.axes(workload) - set(TYPED)
    return {
        name: _for_fio(value, TYPED.get(name))
        for name, value in settings.items()
        if name not in OWN
        and name not in hosts
        and value is not None
        and (name not in variables or (name in KNOWN and not workload.get("job")))
    }


def source_of(workload: WorkloadRecord, settings: Settings, cpus: Sequence[int] = (0,)) -> JobSource:
    """With a job file, the options are its defaults. Without one, they are the job."""
    source = _as_typed(workload, settings, cpus)
    if source.text:
        return _with_engine_options_moved(source)
    # This changes only fio's report. A group's report does not tell when each job's read-back ran.
    reporting = {} if "verify" in source.options else {"group_reporting": "1"}
    return replace(source, options={**reporting, **_additions(source, settings), **source.options})


def additions(workload: WorkloadRecord, settings: Settings) -> dict[str, str]:
    """The options of fsrig's own that change what the job does. A job file gets none."""
    return {} if workload.get("job") else _additions(_as_typed(workload, settings, (0,)), settings)


def _additions(source: JobSource, settings: Settings) -> dict[str, str]:
    file = read(source)
    (job,), added = file.jobs, {}
    if job.on("runtime") and "time_based" not in job.options and operation.is_repeatable(file, settings):
        added["time_based"] = "1"
    if source.options.get("ioengine") == "libpmem":
        added.update({name: "1" for name in ("direct", "sync") if name not in job.options})
    return added


def _with_engine_options_moved(source: JobSource) -> JobSource:
    """fio knows an engine's option only once that engine is named, so each goes into the engine's jobs."""
    moved = {name: value for name, value in source.options.items() if name in ENGINE_OPTIONS}
    if not moved:
        return source
    jobs, lines = iter(read(source).jobs), []
    own = iter(parse(source.text, source.variables).jobs)
    for line in source.text.split("\n"):
        lines.append(line)
        said = "".join(statements(line))
        if said.startswith("[") and not said.startswith("[global"):
            engine, typed = next(jobs).engine, next(own).options
            lines += [f"{it}={moved[it]}" for it in moved if engine in ENGINE_OPTIONS[it] and it not in typed]
    options = {name: value for name, value in source.options.items() if name not in moved}
    return replace(source, options=options, text="\n".join(lines))


def _as_typed(workload: WorkloadRecord, settings: Settings, cpus: Sequence[int]) -> JobSource:
    options, text = given_options(workload, settings), workload.get("job") or ""
    wanted = referenced(workload, settings) | set(workload.get("matrix", {}))
    known = {
        name: _for_fio(value, TYPED.get(name) or setting_behind(workload, name))
        for name, value in settings.items()
        if name in wanted and value is not None
    }
    if "FSRIG_SHARED" in wanted:
        # fio does not take a link itself for a directory.
        known["FSRIG_SHARED"] = "fsrig-shared/."
    variables = with_env({**known, "FSRIG_DIR": ".", "FSRIG_CPUS": ",".join(map(str, cpus))}, workload)
    if settings.get("relocate"):
        moved = Relocation(variables)
        options = {name: moved.option(name, value) for name, value in options.items()}
        text = moved.text(text)
    return JobSource("global" if text else "fsrig", options, text, variables)


def compose(workload: WorkloadRecord, settings: Settings, cpus: Sequence[int] = (0,)) -> JobFile:
    return read(source_of(workload, settings, cpus))


def usable_settings(settings: Settings, host: HostFacts) -> Settings:
    """Drop clocksource=cpu if the TSC is not invariant: that option skips fio's own TSC test."""
    if settings.get("clocksource") == "cpu" and not host["cpu"]["invariant_tsc"]:
        return {name: value for name, value in settings.items() if name != "clocksource"}
    return settings
