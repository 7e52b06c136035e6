"""What a fio job may not do, and what cannot work on a given target."""

from __future__ import annotations

import contextlib
import difflib
import re
from typing import Any, Iterator, Mapping

from ..mapping import PAGE
from .base import Settings
from .fio_job import VARIABLE, Job, JobFile, Unknowable, given_options, parse
from .fio_options import ALIASES, DATA_ENGINES, KNOWN, MAPPING_ENGINES, METADATA_ENGINES, OWN

_REFUSED = {
    **dict.fromkeys(("exec_prerun", "exec_postrun"), "runs a command. Use `tool: command` for that"),
    **dict.fromkeys(
        ("read_iolog", "replay_redirect", "merge_blktrace_file", "opendir", "profile"),
        "takes its files from outside the job. Remove it",
    ),
    **dict.fromkeys(
        ("ioscheduler", "cgroup", "cgroup_weight"), "would change the host's settings. Remove it"
    ),
    "wait_for": "makes jobs overlap in a way that has no single throughput. Use stonewall",
}
_PATHS = ("directory", "filename", "filename_format", "write_iolog")
_PATTERNS = ("read", "write", "randread", "randwrite", "rw", "readwrite", "randrw")


def _leads_out(path: str) -> bool:
    parts = [part.strip() for part in re.split("[/;#]", path)]
    return path.strip().startswith("/") or path.strip() == "-" or ".." in parts or "$" in path


def _refusal(name: str, value: str) -> str | None:
    if name in _REFUSED:
        return _REFUSED[name]
    if name in _PATHS or re.fullmatch(r"write_\w+_log", name):
        plain = (
            re.sub(r"(?i)\$(jobname|jobnum|filenum|clientuid)", "x", value)
            if name == "filename_format"
            else value
        )
        if not value and name in _PATHS:
            return "is empty. Name ${FSRIG_DIR}, or remove it"
        if any(map(_leads_out, plain.split(":"))):
            return "leads outside the target. Give a relative path, or one that starts with ${FSRIG_DIR}"
    elif name == "ioengine" and value not in (*DATA_ENGINES, *METADATA_ENGINES):
        return (
            f"does not work on the target's files. Choose from {', '.join(DATA_ENGINES + METADATA_ENGINES)}"
        )
    elif name == "rw" and value.partition(":")[0] not in _PATTERNS:
        return f"is not an access pattern for files. Choose from {', '.join(_PATTERNS)}"
    elif name == "cpus_allowed" and not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", value):
        return "is not a list of CPUs. Write ${FSRIG_CPUS} for the target's"
    elif name == "thp" and value != "0":
        return "makes the mapping private, so that no store reaches the file. Use the setting huge_pages"
    elif (
        (name == "mem" and ":" in value)
        or (name in ("buffer_pattern", "verify_pattern") and "'" in value)
        or (name not in KNOWN and re.search(r"(^|[:,\s])(/|\.\.)", value))
    ):
        return "names another path. Remove it"
    return None


def refusals(file: JobFile) -> list[str]:
    """Why a job file may not run."""
    found = [f"fio's {name}={value} {why}." for name, value in file.lines if (why := _refusal(name, value))]
    for job in file.jobs:
        # A job with no filename is named after its section, or opens the device of that name.
        name = VARIABLE.sub(lambda used: file.variables[used[1]], job.name)
        made = name.join(re.split(r"(?i)\$jobname", job.options.get("filename_format", "")))
        if _leads_out(name) or (name in made and _leads_out(made.replace("$", ""))):
            found.append(f"The fio job [{job.name}] would name its files outside the target. Rename it.")
        if not any(map(job.on, ("size", "filesize", "fill_device"))) and not found and len(file.jobs) == 1:
            found.append("The fio job has no size, and the target starts empty. Add size or filesize.")
    return list(dict.fromkeys(found))


def misused_settings(workload: Mapping[str, Any], settings: Settings, file: JobFile) -> list[str]:
    """The options and axes that would have no effect."""
    found = []
    theirs = parse(workload["job"], file.variables).jobs if workload.get("job") else []
    for name in given_options(workload, settings):
        option = ALIASES.get(name, name)
        if name not in KNOWN and name not in _REFUSED:
            near = difflib.get_close_matches(name, [*KNOWN, *OWN], 1)
            advice = (
                f'Did you mean "{near[0]}"?' if near else f"Use it as ${{{name}}}, or write it in a job file."
            )
            found.append(f'"{name}" is neither a known fio option nor a variable of the job. {advice}')
        elif theirs and all(option in job.options for job in theirs):
            found.append(
                f'The job file sets {option} itself, so "{name}" has no effect. '
                f"Write {option}=${{{name}}} there."
            )
    if settings.get("huge_pages") is not None and not any(job.engine in MAPPING_ENGINES for job in file.jobs):
        found.append("huge_pages needs an engine that maps its files: mmap or libpmem.")
    return found


def obstacles(job: Job, dax: bool, sector: int, forced_pmem: bool) -> Iterator[str]:
    """Why a job cannot work on this target."""
    if job.engine == "libpmem" and not dax and not forced_pmem:
        yield "fio's libpmem engine needs a filesystem mounted with DAX."
    if job.engine == "libpmem" and (job.on("offset") or job.on("offset_increment")):
        yield "fio's libpmem engine ignores an offset, and cuts the file short."
    with contextlib.suppress(Unknowable):
        size = job.block_size()
        direct = job.on("direct") or job.options.get("buffered") == "0"
        syncs = job.on("fsync") or job.on("fdatasync")
        if job.engine == "libpmem" and size % PAGE and syncs:
            yield f"fio's libpmem engine cannot fsync or fdatasync blocks of {size} B. Use sync=1 instead."
        if job.engine == "mmap" and size % PAGE and (syncs or direct):
            yield f"fio's mmap engine cannot msync blocks of {size} B, which are not whole pages."
        if (
            job.engine in DATA_ENGINES
            and job.engine not in MAPPING_ENGINES
            and direct
            and not dax
            and size % sector
        ):
            yield f"Without DAX, direct I/O needs whole sectors of {sector} B, not blocks of {size} B."
