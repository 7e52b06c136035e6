"""fs_mark: processes that each create, write and sync many files."""

from __future__ import annotations

import re
from statistics import fmean
from typing import Mapping

from ...linux.trees import regular_files
from ...records import WorkloadRecord
from ...units import GIB, KIB, MIB
from ...words import count
from .. import course
from ..base import Estimate, Invalid, Metric, Needs, NoIntervals, SampleError, Setting, Settings, Tool, Values

# Its methods 2, 4 and 6 call sync(), which also waits for the host's other filesystems.
_SYNC = {"never": 0, "each": 1, "after": 5, "after-reversed": 3}
_RANGES = {
    "threads": (1, 64),
    "files": (1, 10**6),
    "size": (0, 2 * GIB - 1),
    "bs": (1, MIB),
    "passes": (1, 1000),
    "subfolders": (2, 2**31 - 1),
    "files_per_subfolder": (1, 2**31 - 1),
}
_FLAGS = {"passes": "-L", "subfolders": "-D", "files_per_subfolder": "-N"}
_RATE = Metric("files/s", "higher")
_ROW = re.compile(r"^ *\d+ +(\d+) +\d+ +(\d+\.\d)((?: +\d+){19})\n", re.MULTILINE)
_ERROR = r"^(fs_mark: |Error in |Insufficient ).*"
# It cuts a mean down to whole microseconds, which below this many is off by over 5%.
_FEWEST_MICROSECONDS = 20


def parse(output: str, passes: int = 1) -> tuple[int, list[float], dict[str, float | None]]:
    """The count of files, each pass's rate, and the sync latencies, from the output of `fs_mark -v`."""
    rows = _ROW.findall(output)
    if len(rows) != passes:
        raise SampleError(
            f"fs_mark printed {count(len(rows), 'complete result')}, not {passes}: {output.strip()[-300:]}"
        )
    # The overhead, then the least, mean and most of creat, write, fsync, sync, close and unlink.
    times = [[int(word) for word in rest.split()] for _, _, rest in rows]
    latencies = {"sync_latency": fmean(it[8] for it in times), "sync_latency_max": max(it[9] for it in times)}
    values = {name: it / 1e6 if it >= _FEWEST_MICROSECONDS else None for name, it in latencies.items()}
    # The count is a running total.
    return int(rows[-1][0]), [float(rate) for _, rate, _ in rows], values


def _most_passes(workload: WorkloadRecord) -> int:
    """The largest `passes` that the workload states as a number, or 0."""
    given = [*workload.get("matrix", {}).get("passes", ()), workload.get("options", {}).get("passes")]
    # A range in an axis has not been written out when a study is read.
    given = [getattr(it, "last", it) for it in given]
    return min(max((it for it in given if isinstance(it, int)), default=0), _RANGES["passes"][1])


class FsMark(Tool):
    """Each of `threads` processes makes `files` files of `size`, in writes of `bs`. They share one folder,
    unless `own_folders` is on. `sync` says when a file gets its fsync: `each` before it is closed, `after`
    all are written, in the same or the reverse order, or `never`.

    `passes` (-L) repeats this and keeps the files. `subfolders` (-D) spreads them: a process moves to the
    next subfolder after `files_per_subfolder` (-N) files, or else after three minutes.

    `file_rate` is the mean of the passes' Files/sec, which is the sum of each process's own rate. That
    flatters a filesystem which lets some finish early, so `overall_file_rate` is all files over the wall
    time, with the program's start. With `passes`, a claim can also name `pass1.file_rate`,
    `pass2.file_rate` and so on, `last_pass.file_rate` and `slowest_pass.file_rate`. The
    `throughput_` metrics take each pass as an interval.
    """

    name = "fs_mark"
    metrics = {
        "file_rate": _RATE,
        "overall_file_rate": _RATE,
        "sync_latency": Metric("s", "lower"),
        "sync_latency_max": Metric("s", "lower"),
    }
    requires = Needs(packages=frozenset({"fs_mark"}))
    operation, counts_writes = "a file", True
    has_intervals = True
    settings = {
        "threads": Setting("int", 1),
        "files": Setting("int", 1000),
        "size": Setting("size", 50 * KIB),
        "bs": Setting("size", 16 * KIB),
        "sync": Setting("word", "each", tuple(_SYNC)),
        "own_folders": Setting("bool", False),
        **dict.fromkeys(_FLAGS, Setting("int")),
    }

    @classmethod
    def metrics_of(cls, workload: WorkloadRecord) -> Mapping[str, Metric]:
        parts = [f"pass{number + 1}" for number in range(_most_passes(workload))]
        parts += ["last_pass", "slowest_pass"] if parts else []
        return {**cls.metrics, **{f"{part}.file_rate": _RATE for part in parts}}

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        problems = [
            f"{name} must be from {least} to {most}."
            for name, (least, most) in _RANGES.items()
            if isinstance(settings.get(name), int) and not least <= settings[name] <= most
        ]
        if "files_per_subfolder" in settings and "subfolders" not in settings:
            problems.append("files_per_subfolder needs subfolders. Add that, or remove it.")
        return problems

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        # By default ext4 has an inode for every 16 KiB.
        each = max(settings["size"] + 4 * KIB, 17 * KIB)
        return Estimate(space=settings["threads"] * settings["files"] * settings.get("passes", 1) * each)

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        syncs = {"each": "an fsync before each close", "never": "no fsync"}
        return [
            "creates and writes new files",
            syncs.get(settings["sync"], "an fsync of each file at the end"),
        ]

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        # Relative, since it refuses a path of 40 bytes. Its logs would be traffic on the target.
        self._folders = [f"files{n}" for n in range(settings["threads"] if settings["own_folders"] else 1)]
        argv = ["fs_mark", "-v", "-k", "-l", context.temp / "fs_mark.log"]
        argv += [word for folder in self._folders for word in ("-d", folder)]
        argv += ["-t", settings["threads"], "-n", settings["files"], "-s", settings["size"]]
        argv += ["-w", settings["bs"], "-S", _SYNC[settings["sync"]]]
        argv += [word for name, flag in _FLAGS.items() if name in settings for word in (flag, settings[name])]
        with context.timed() as window:
            process = context.start(argv)
            result = context.wait(process, check=False)
        # The parent only misses a log. The cause is what a child said before that.
        if cause := re.search(_ERROR, result.stdout + result.stderr, re.MULTILINE):
            raise SampleError(f"fs_mark met an error: {cause[0]}")
        self._count, rates, values = parse(context.wait(process).stdout, settings.get("passes", 1))
        window.reported = {"operations": self._count, "written": self._count * settings["size"]}
        context.proof["queues"] = {"sync_latency": ("overall_file_rate", 0, settings["threads"])}
        self._rates = rates
        absent = context.proof.setdefault("absent", {})
        if settings["sync"] == "never":
            absent.update(dict.fromkeys(values, "No file is synced."))
            values = {}
        parts = {f"pass{number}": rate for number, rate in enumerate(rates, 1)}
        parts.update(last_pass=rates[-1], slowest_pass=min(rates))
        for name in self.metrics_of(context.workload):
            part, is_part, _ = name.partition(".")
            if part in parts:
                values[name] = parts[part]
            elif is_part:
                absent[name] = f"The sample has {count(len(rates), 'pass', 'passes')}."
        return {"file_rate": fmean(rates), "overall_file_rate": self._count / result.seconds, **values}

    def intervals(self) -> list[float]:
        if len(self._rates) < course.FEWEST:
            raise NoIntervals(f"Each pass is an interval. Set passes to {course.FEWEST} or more.")
        return self._rates

    def prove(self, values: Values) -> None:
        settings = self.context.settings
        asked = settings["threads"] * settings["files"] * settings.get("passes", 1)
        # Processes that draw the same random names overwrite each other's files.
        found = (each for folder in self._folders for each in regular_files(self.context.folder / folder))
        whole = sum(size == settings["size"] for _, size in found)
        if not whole == self._count == asked:
            raise Invalid(f"Of {asked} files, fs_mark counted {self._count} and wrote {whole} in full.")
        self.context.proof["file_count"] = whole
