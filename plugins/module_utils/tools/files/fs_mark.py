"""fs_mark: processes that each create, write and sync many files."""

from __future__ import annotations

import re

from ...linux.trees import regular_files
from ...records import WorkloadRecord
from ...units import GIB, KIB, MIB
from ..base import Estimate, Invalid, Metric, Needs, SampleError, Setting, Settings, Tool, Values

# Its methods 2, 4 and 6 call sync(), which also waits for the host's other filesystems.
_SYNC = {"never": 0, "each": 1, "after": 5, "after-reversed": 3}
_RANGES = {"threads": (1, 64), "files": (1, 10**6), "size": (0, 2 * GIB - 1), "bs": (1, MIB)}
_ROW = re.compile(r"^ *\d+ +(\d+) +\d+ +(\d+\.\d)((?: +\d+){19})\n", re.MULTILINE)
_ERROR = r"^(fs_mark: |Error in |Insufficient ).*"
# It cuts a mean down to whole microseconds, which below this many is off by over 5%.
_FEWEST_MICROSECONDS = 20


def parse(output: str) -> tuple[int, dict[str, float | None]]:
    """The count of files and the figures of one iteration, as `fs_mark -v` prints them."""
    rows = _ROW.findall(output)
    if len(rows) != 1:
        raise SampleError(f"fs_mark printed {len(rows)} complete results, not one: {output.strip()[-300:]}")
    count, rate, rest = rows[0]
    # The overhead, then the least, mean and most of creat, write, fsync, sync, close and unlink.
    times = [int(word) for word in rest.split()]
    latencies = {"sync_latency": times[8], "sync_latency_max": times[9]}
    values = {name: it / 1e6 if it >= _FEWEST_MICROSECONDS else None for name, it in latencies.items()}
    return int(count), {"file_rate": float(rate), **values}


class FsMark(Tool):
    """Each of `threads` processes makes `files` files of `size`, in writes of `bs`. They share one folder,
    unless `own_folders` is on. `sync` says when a file gets its fsync: `each` before it is closed, `after`
    all are written, in the same or the reverse order, or `never`. A sample is one iteration.

    `file_rate` is fs_mark's Files/sec, the sum of each process's own rate. That flatters a filesystem which
    lets some finish early, so `overall_file_rate` is all files over the wall time, with the program's start.
    """

    name = "fs_mark"
    metrics = {
        "file_rate": Metric("files/s", "higher"),
        "overall_file_rate": Metric("files/s", "higher"),
        "sync_latency": Metric("s", "lower"),
        "sync_latency_max": Metric("s", "lower"),
    }
    requires = Needs(packages=frozenset({"fs_mark"}))
    operation, counts_writes = "a file", True
    settings = {
        "threads": Setting("int", 1),
        "files": Setting("int", 1000),
        "size": Setting("size", 50 * KIB),
        "bs": Setting("size", 16 * KIB),
        "sync": Setting("word", "each", tuple(_SYNC)),
        "own_folders": Setting("bool", False),
    }

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        return [
            f"{name} must be from {least} to {most}."
            for name, (least, most) in _RANGES.items()
            if isinstance(settings[name], int) and not least <= settings[name] <= most
        ]

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        # By default ext4 has an inode for every 16 KiB.
        each = max(settings["size"] + 4 * KIB, 17 * KIB)
        return Estimate(space=settings["threads"] * settings["files"] * each)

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
        with context.timed() as window:
            process = context.start(argv)
            result = context.wait(process, check=False)
        # The parent only misses a log. The cause is what a child said before that.
        if cause := re.search(_ERROR, result.stdout + result.stderr, re.MULTILINE):
            raise SampleError(f"fs_mark met an error: {cause[0]}")
        self._count, values = parse(context.wait(process).stdout)
        window.reported = {"operations": self._count, "written": self._count * settings["size"]}
        context.proof["queues"] = {"sync_latency": ("overall_file_rate", 0, settings["threads"])}
        if settings["sync"] == "never":
            values = {"file_rate": values["file_rate"]}
            absent = dict.fromkeys(("sync_latency", "sync_latency_max"), "No file is synced.")
            context.proof["absent"] = absent
        return {**values, "overall_file_rate": self._count / result.seconds}

    def prove(self, values: Values) -> None:
        settings = self.context.settings
        asked = settings["threads"] * settings["files"]
        # Processes that draw the same random names overwrite each other's files.
        found = (each for folder in self._folders for each in regular_files(self.context.folder / folder))
        whole = sum(size == settings["size"] for _, size in found)
        if not whole == self._count == asked:
            raise Invalid(f"Of {asked} files, fs_mark counted {self._count} and wrote {whole} in full.")
        self.context.proof["file_count"] = whole
