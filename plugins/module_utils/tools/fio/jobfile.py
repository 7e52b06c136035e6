"""The jobs that fio will read from a job file, worked out as fio does it."""

from __future__ import annotations

import contextlib
import posixpath
import re
from dataclasses import dataclass
from typing import Mapping

from ...errors import FsrigError
from .options import ALIASES

# fio reads a longer line as two.
LONGEST_LINE = 8000
VARIABLE = re.compile(r"\$\{([^}]+)\}")
_SIZE = re.compile(r"(\d+)(?:([kmgtp])(i)?)?b?", re.IGNORECASE)
_TIME = re.compile(r"(\d+)(us|usec|ms|msec|s|sec|m|h|d)?", re.IGNORECASE)
_SECONDS = {"us": 1e-6, "usec": 1e-6, "ms": 1e-3, "msec": 1e-3, "m": 60, "h": 3600, "d": 86400}
_TIMES = ("startdelay", "ramp_time", "runtime")


class Unknowable(FsrigError):
    """A value that fio works out for itself, such as a range, a percentage or a formula."""


@dataclass(frozen=True)
class Job:
    """A section, with its variables bound. `options` has the global ones too, and `own` does not."""

    name: str
    options: Mapping[str, str]
    own: Mapping[str, str]
    inherits_files: bool  # a global section has a filename
    files: tuple[str, ...] = ()  # of all its `filename` lines and the global ones, which fio adds up

    @property
    def engine(self) -> str:
        return self.options.get("ioengine", "psync")

    @property
    def reads(self) -> bool:
        return bool(re.search("read|rw", self.options.get("rw", "read")))

    @property
    def writes(self) -> bool:
        return bool(re.search("write|rw", self.options.get("rw", "read")))

    @property
    def trims(self) -> bool:
        return "trim" in self.options.get("rw", "read")

    @property
    def only_trims(self) -> bool:
        return self.trims and not self.writes

    @property
    def direct(self) -> bool:
        """`direct` and `buffered` are one switch, and the later line wins."""
        said = [name for name in (*self.options, *self.own) if name in ("direct", "buffered")]
        return bool(said) and self.on(said[-1]) == (said[-1] == "direct")

    @property
    def has_size(self) -> bool:
        """Whether it has a size of its own, and not only a share of a device's."""
        is_share = self.options.get("size", "").endswith("%")
        return self.on("filesize") or self.on("fill_device") or (self.on("size") and not is_share)

    def on(self, name: str) -> bool:
        return self.options.get(name, "0") not in ("0", "none", "")

    def size(self, name: str, default: int = 0) -> int:
        return self.number(self.options[name]) if name in self.options else default

    def number(self, text: str) -> int:
        """A number as fio reads it: 4k and 4kb are 4096, but 4KiB is 4000."""
        if re.fullmatch(r"0[xX][0-9a-fA-F]+", text):
            return int(text, 16)
        found = _SIZE.fullmatch(text)
        if not found:
            raise Unknowable(text)
        decimal = bool(found[3]) != (self.options.get("kb_base") == "1000")
        return int(int(found[1]) * (1000 if decimal else 1024) ** " kmgtp".index((found[2] or " ").lower()))

    def seconds(self, name: str) -> float:
        found = _TIME.fullmatch(self.options.get(name, "0"))
        if not found:
            raise Unknowable(f"{name}={self.options[name]}")
        return int(found[1]) * _SECONDS.get((found[2] or "").lower(), 1)

    def block_size(self) -> int:
        if "bsrange" in self.options or "bssplit" in self.options:
            raise Unknowable("several block sizes")
        return self.size("bs", 4096)

    def block_sizes(self) -> set[int]:
        """The sizes that the job's reads, writes and trims have, or are multiples of."""
        name = next((name for name in ("bssplit", "bsrange") if name in self.options), "bs")
        # The values are for reads, writes and trims. The last one also stands for those after it.
        values = self.options.get(name, "").split(",")
        values += values[-1:] * 2
        used = (True, True) if self.on("bs_is_seq_rand") else (self.reads, self.writes, self.trims)
        sizes: list[str] = []
        for value in (value.strip() or "4096" for value, is_used in zip(values, used) if is_used):
            if name == "bssplit":
                sizes += [part.partition("/")[0] for part in value.split(":") if not part.endswith("/0")]
            else:
                sizes.append(min(re.split("[-:]", value), key=self.number))
        return {self.number(size) for size in sizes if size}


@dataclass(frozen=True)
class JobSource:
    """What templates/fio-job.fio.j2 is filled in with: a section of options, then the user's job file."""

    section: str
    options: Mapping[str, str]
    text: str
    variables: dict[str, str]


@dataclass(frozen=True)
class JobFile:
    variables: dict[str, str]
    jobs: list[Job]
    lines: list[tuple[str, str]]  # every option in the file, also one that a later line overrides

    def stages(self) -> list[list[Job]]:
        """The jobs that run together. A stonewall waits for all before it."""
        stages: list[list[Job]] = []
        for job in self.jobs:
            if not stages or job.on("stonewall"):
                stages.append([])
            stages[-1].append(job)
        return stages

    def seconds(self) -> float | None:
        """How long the jobs take, if the clock alone decides."""
        if not all(job.on("time_based") and job.on("runtime") for job in self.jobs):
            return None
        try:
            return sum(max(sum(map(job.seconds, _TIMES)) for job in stage) for stage in self.stages())
        except Unknowable:
            return None

    def stated_seconds(self) -> float:
        """How long the jobs take if each lasts for its runtime, and the others take no time."""

        def stated(job: Job, name: str) -> float:
            with contextlib.suppress(Unknowable):
                return job.seconds(name)
            return 0

        return sum(max(sum(stated(job, it) for it in _TIMES) for job in stage) for stage in self.stages())


def statements(*texts: str) -> list[str]:
    """The lines that say something, without their comments."""
    stripped = (re.split("[;#]", line)[0].strip() for text in texts for line in text.split("\n"))
    return [line for line in stripped if line]


def bound(text: str, variables: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda found: variables.get(found[1], found[0]), text)


def split_paths(paths: str) -> list[str]:
    """A list of paths, in which a path's own colons stay escaped."""
    return re.split(r"(?<!\\):", paths)


def is_device(path: str) -> bool:
    top = posixpath.normpath(path).lstrip("/").split("/")[0]
    return path.startswith("/") and top in ("dev", "proc", "sys")


def parse(text: str, variables: dict[str, str]) -> JobFile:
    return read(JobSource("global", {}, text, variables))


def read(source: JobSource) -> JobFile:
    for name, value in source.options.items():
        if re.search(r"[\n\r;#]", name + value):
            raise FsrigError(
                f'The option "{name}" holds a line break, ";" or "#", which a fio job cannot carry.'
            )
    # An option has the same limits as a line that the user wrote.
    given, variables = [*map("=".join, source.options.items()), *source.text.split("\n")], source.variables
    said = statements(*given)
    if unbound := sorted({name for line in said for name in VARIABLE.findall(line)} - set(variables)):
        raise FsrigError(
            f"The fio job uses {', '.join('${' + name + '}' for name in unbound)}, which no axis or `env` "
            "entry binds. Add each to `matrix` or `env`; the target's folder is $FSRIG_DIR."
        )
    if any("\0" in line or len(line.encode()) > LONGEST_LINE for line in given):
        raise FsrigError(f"The fio job has a NUL or a line of over {LONGEST_LINE} bytes, which fio misreads.")
    sections: list[tuple[str, dict[str, str]]] = []
    if source.options or not source.text:
        sections.append((source.section, {}))
    lines = []
    files: dict[int, list[str]] = {}  # by the number of their section
    for line in said:
        if line.startswith("["):
            sections.append((line[1:-1], {}))
            continue
        if line.startswith("include"):
            raise FsrigError(f'The fio job says "{line}", which names another file. Write: include FILE')
        if not sections:
            raise FsrigError(f'The fio job has "{line}" before its first [section].')
        whole = bound(line, variables)
        if len(whole.encode()) > LONGEST_LINE or "\n" in whole:
            raise FsrigError(f'With its variables, "{line}" has a line break or over {LONGEST_LINE} bytes.')
        name, equals, value = (part.strip() for part in whole.partition("="))
        lines.append((ALIASES.get(name, name), value if equals else "1"))
        sections[-1][1].update(lines[-1:])
        if name == "filename":
            files.setdefault(len(sections), []).extend(filter(None, map(str.strip, split_paths(value))))
    jobs, inherited, shared = [], {}, []
    for number, (name, own) in enumerate(sections, 1):
        if name.startswith("global"):
            inherited.update(own)
            shared += files.get(number, [])
        else:
            listed = (*shared, *files.get(number, []))
            jobs.append(Job(name, {**inherited, **own}, own, "filename" in inherited, listed))
    if not jobs:
        raise FsrigError("The fio job has no section besides [global], so it would do nothing.")
    return JobFile(variables, jobs, lines)
