"""What a fio job may not do, and what cannot work on a given target."""

from __future__ import annotations

import contextlib
import difflib
import posixpath
import re
from pathlib import PurePath
from typing import Iterator

from ...linux.mapping import PAGE
from ...records import WorkloadRecord
from ...units import format_size
from ..base import Settings
from . import datafiles
from .composition import given_options
from .jobfile import Job, JobFile, Unknowable, bound, is_device, parse, split_paths
from .options import (
    ALIASES,
    CHOICES,
    DATA_ENGINES,
    ENGINE_OPTIONS,
    KNOWN,
    LOGS,
    MAPPING_ENGINES,
    METADATA_ENGINES,
    OWN,
    PATHS,
    TRIM_ENGINES,
    TYPED,
)
from .relocation import names_device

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
_PATTERNS = (
    *("read", "write", "randread", "randwrite", "rw", "readwrite", "randrw"),
    *("trim", "randtrim", "trimwrite", "randtrimwrite"),
)
_RELOCATE = "To move it onto the target, add the option `relocate: true`"


def _leads_out(path: str) -> bool:
    parts = [part.strip() for part in re.split("[/;#]", path)]
    return path.strip().startswith("/") or path.strip() == "-" or ".." in parts or "$" in path


def _refusal(name: str, value: str) -> str | None:
    if name in _REFUSED:
        return _REFUSED[name]
    if name in PATHS or re.fullmatch(r"write_\w+_log", name):
        plain = (
            re.sub(r"(?i)\$(jobname|jobnum|filenum|clientuid)", "x", value)
            if name == "filename_format"
            else value
        )
        if not value and (name not in LOGS or name == "write_iolog"):
            return "is empty. Name ${FSRIG_DIR}, or remove it"
        paths = [path.strip() for path in plain.split(":")]
        if name == "filename" and any(map(names_device, paths)):
            return f"leads outside the target, to a device. {_RELOCATE}"
        if any(map(is_device, paths)):
            return "leads outside the target, into /dev, /proc or /sys. Give a relative path"
        if any(_leads_out(path.lstrip("/")) for path in paths):
            return "leads outside the target. Give a relative path, or one that starts with ${FSRIG_DIR}"
        if any(map(_leads_out, paths)):
            return f"leads outside the target. {_RELOCATE}"
    elif name == "ioengine" and value not in (*DATA_ENGINES, *METADATA_ENGINES):
        return (
            f"does not work on the target's files. Choose from {', '.join(DATA_ENGINES + METADATA_ENGINES)}"
        )
    elif name == "rw" and value.partition(":")[0] not in _PATTERNS:
        return f"is not an access pattern. Choose from {', '.join(_PATTERNS)}"
    elif name == "trim_percentage" and value != "0":
        return "mixes trims into the verify phase, which fio does not time apart. Use rw=trimwrite"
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
    return _misspelling(name, value)


def _misspelling(name: str, value: str) -> str | None:
    """Find a misspelt option. A name unlike any known option may belong to a newer fio."""
    kind = TYPED[name].kind if name in TYPED else ""
    # fio takes "threads" anywhere, as an option of its tiobench profile.
    if name not in KNOWN and name != "threads" and (near := difflib.get_close_matches(name, KNOWN, 1, 0.85)):
        return f'is not an option. Its nearest is "{near[0]}"'
    if name in CHOICES and value and re.split("[:,]", value)[0] not in CHOICES[name].split():
        return f"is not one of its values. Choose from {CHOICES[name].replace(' ', ', ')}"
    if kind == "bool" and value[:1].isalpha():
        return "is not a boolean that fio accepts. Write 1 or 0"
    if kind in ("size", "time", "int") and value[:1].isalpha():
        return "is not a number. Correct it"
    if name == "iodepth" and value == "0":
        return "is below its minimum. Write 1 or more"
    if name in ("rwmixread", "rwmixwrite") and value.isdecimal() and int(value) > 100:
        return "is not a percentage. Write 0 to 100"
    return None


def _contradictions(job: Job) -> Iterator[str]:
    """What fio rejects only when it sets a job up, which its parser alone does not do."""
    if job.trims and job.engine not in TRIM_ENGINES:
        yield f"trims, which fsrig does not run with {job.engine}. Choose from {', '.join(TRIM_ENGINES)}"
    if job.trims and (job.on("verify") or job.on("verify_pattern")):
        yield "trims and verifies, and fio does not time the two apart. Remove verify"
    with contextlib.suppress(Unknowable):
        if job.engine in DATA_ENGINES and 0 < job.size("size") < min(job.block_sizes(), default=0):
            yield "has a size below its block size. Raise size"
    if job.on("rate") and job.on("rate_iops"):
        yield "has both rate and rate_iops. Keep one"
    # fio rejects the first. Its manual calls the second unreliable, and 3.33 hangs on it.
    paced = (
        job.engine in ("aio", "libaio", "posixaio") and job.direct and (job.on("rate") or job.on("rate_iops"))
    )
    if job.options.get("io_submit_mode") == "offload" and (job.engine == "io_uring" or paced):
        yield f"has io_submit_mode=offload, which fails or hangs with {job.engine}. Remove it, or use psync"
    if job.on("file_append") and job.engine in MAPPING_ENGINES:
        yield f"appends, which the {job.engine} engine cannot. Remove file_append"
    if job.engine == "dev-dax" and job.direct:
        yield "has direct=1, but a devdax device cannot be opened that way. Remove it: every access is direct"
    if job.engine == "dev-dax" and (job.on("offset") or job.on("offset_increment")):
        yield "has an offset, but the dev-dax engine always maps the start of the device. Remove it"
    if job.options.get("zonemode") == "strided" and not job.on("zonesize"):
        yield "has zonemode=strided and no zonesize. Add one"


def needs_device(file: JobFile) -> list[str]:
    """Why the jobs cannot run on files."""
    found, sized = [], [job for job in file.jobs if job.has_size]
    for job in file.jobs:
        if job.trims:
            found.append(f"fio's rw={job.options['rw']} needs a device. Run it on a stack of type: none.")
        elif job not in sized and not (sized and {"filename", "filename_format"} & set(job.options)):
            found.append(
                f"The fio job [{job.name}] has no size, and a filesystem starts empty. Add size or filesize, "
                "or run it on a stack of type: none."
            )
    return list(dict.fromkeys(found))


def refusals(file: JobFile) -> list[str]:
    """Why a job file may not run."""
    found = [f"fio's {name}={value} {why}." for name, value in file.lines if (why := _refusal(name, value))]
    for job in file.jobs:
        # A job with no filename is named after its section, or opens the device of that name.
        name = bound(job.name, file.variables)
        made = name.join(re.split(r"(?i)\$jobname", job.options.get("filename_format", "")))
        if names_device(name):
            found.append(f"The fio job [{job.name}] leads outside the target, to a device. {_RELOCATE}.")
        elif _leads_out(name) or (name in made and _leads_out(made.replace("$", ""))):
            found.append(f"The fio job [{job.name}] would name its files outside the target. Rename it.")
    if not found:
        found = [f"The fio job [{job.name}] {why}." for job in file.jobs for why in _contradictions(job)]
        found += [
            f'fio would open "{name}" as a file, but it is a folder. Name a file, or use `directory`.'
            for name in _folders_as_files(file)
        ]
    return list(dict.fromkeys(found))


def _takes(job: Job, option: str) -> bool:
    return option not in ENGINE_OPTIONS or job.engine in ENGINE_OPTIONS[option]


def _folders_as_files(file: JobFile) -> Iterator[str]:
    """The names that fio would open as files, but that end in a slash or are folders of the job."""
    names = [value for name, value in file.lines if name == "write_iolog"]
    for job in (job for job in file.jobs if not job.engine.startswith("dir")):
        typed = job.options.get("filename") or job.options.get("filename_format", "")
        top = split_paths(job.options.get("directory", "."))[0]
        names += [name if top == "." else f"{top}/{name}" for name in split_paths(typed) if name]
    inside = [*names, *(f"{folder}/x" for folder in datafiles.folders(file))]
    folders = {str(parent) for name in inside for parent in PurePath(name).parents}
    return (it for it in names if posixpath.basename(it) in ("", ".") or posixpath.normpath(it) in folders)


def misused_settings(workload: WorkloadRecord, settings: Settings, file: JobFile) -> list[str]:
    """The options and axes that would have no effect."""
    found = []
    theirs = parse(text, file.variables).jobs if (text := workload.get("job")) else []
    for name in given_options(workload, settings):
        option = ALIASES.get(name, name)
        if name not in KNOWN:
            near = difflib.get_close_matches(name, [*KNOWN, *OWN], 1)
            advice = (
                f'Did you mean "{near[0]}"?' if near else f"Use it as ${{{name}}}, or write it in a job file."
            )
            found.append(f'"{name}" is neither a known fio option nor a variable of the job. {advice}')
        elif not (takers := [n for n, job in enumerate(file.jobs) if _takes(job, name)]):
            found.append(
                f'"{name}" is an option of {" and ".join(ENGINE_OPTIONS[name])}, and the job has the engine '
                f"{file.jobs[0].engine}. Remove it, or change ioengine."
            )
        elif theirs and all(option in theirs[number].options for number in takers):
            found.append(
                f'The job file sets {option} itself, so "{name}" has no effect. '
                f"Write {option}=${{{name}}} there."
            )
    if settings.get("huge_pages") is not None and not any(
        it.engine in ("mmap", "libpmem") for it in file.jobs
    ):
        found.append("huge_pages needs an engine that maps its files: mmap or libpmem.")
    return found


def obstacles(job: Job, dax: bool, sector: int, forced_pmem: bool) -> Iterator[str]:
    """Why a job cannot work on this target."""
    if job.engine == "libpmem" and not dax and not forced_pmem:
        yield "fio's libpmem engine needs a filesystem mounted with DAX."
    if job.engine == "libpmem" and (job.on("offset") or job.on("offset_increment")):
        yield "fio's libpmem engine ignores an offset, and cuts the file short."
    syncs = job.on("fsync") or job.on("fdatasync")
    with contextlib.suppress(Unknowable):
        for size in sorted(size for size in job.block_sizes() if size % PAGE):
            if job.engine == "libpmem" and syncs:
                yield f"fio's libpmem engine cannot fsync or fdatasync blocks of {size} B. Use sync=1."
            if job.engine == "mmap" and (syncs or job.direct):
                yield f"fio's mmap engine cannot msync blocks of {size} B, which are not whole pages."
    if not dax and (what := misaligned(job, sector)):
        yield f"Without DAX, direct I/O here needs whole sectors of {sector} B, not {what}."


def devdax_obstacle(job: Job, alignment: int | None) -> str | None:
    """Why a job cannot work with or without a devdax device. `alignment` is None where there is none."""
    if alignment is None:
        needs = "fio's dev-dax engine needs a target with mode: devdax, and type: none."
        return needs if job.engine == "dev-dax" else None
    if job.engine != "dev-dax":
        return f"A devdax device can only be mapped, so it needs ioengine=dev-dax, not {job.engine}."
    with contextlib.suppress(Unknowable):
        if job.size("size") % alignment:
            return f"This devdax device is mapped in units of {format_size(alignment)}. Make size a multiple."
    return None


def misaligned(job: Job, sector: int) -> str:
    """What keeps a job's direct I/O off the boundaries of sectors, if anything."""
    if not job.direct or job.engine not in DATA_ENGINES or job.engine in MAPPING_ENGINES:
        return ""
    if job.on("bs_unaligned") and "bsrange" in job.options:
        return "bs_unaligned"
    with contextlib.suppress(Unknowable):
        for size in sorted(size for size in job.block_sizes() if size % sector):
            return f"blocks of {size} B"
    pattern, _, gap = job.options.get("rw", "").partition(":")
    steps = {"offset": job.options.get("offset", "0")}
    if job.options.get("numjobs", "1") != "1":
        steps["offset_increment"] = job.options.get("offset_increment", "0")
    if pattern.startswith("rand"):
        steps["blockalign"] = job.options.get("ba", "0")
    else:
        steps["a gap"] = gap.lstrip("-")
    for name, step in steps.items():
        with contextlib.suppress(Unknowable):
            if job.number(step) % sector:
                return f"{name} of {step}"
    return ""
