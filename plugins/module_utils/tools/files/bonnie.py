"""bonnie++: block writes, rewrites, reads and seeks in a large file, then many empty files."""

from __future__ import annotations

import re

from ...records import WorkloadRecord
from ...units import GIB, KIB, MIB
from ..base import Estimate, Metric, Needs, SampleError, Setting, Settings, Tool, Values
from ..cached import flag_cached

_FORMAT, _COLUMNS = "1.98", 50
# Each metric's column in the CSV line.
_BANDWIDTHS = {"write_bandwidth": 11, "rewrite_bandwidth": 13, "read_bandwidth": 17}
_RATES = {
    "seek_rate": 19,
    "create_rate": 26,
    "stat_rate": 28,
    "delete_rate": 30,
    "random_create_rate": 32,
    "random_stat_rate": 34,
    "random_delete_rate": 36,
}
# bonnie++'s own CPU time in a phase, over the phase's length.
_CPU_SHARES = {"write_cpu": 12, "rewrite_cpu": 14, "read_cpu": 18, "seek_cpu": 20}
_LATENCIES = {"write_latency_max": 39, "seek_latency_max": 43, "create_latency_max": 44}
_PER_SECOND = {"us": 1e6, "ms": 1e3, "s": 1.0}


def parse(output: str) -> dict[str, float | None]:
    """The phases that ran. One that took under half a second has no rate: bonnie++ prints +++++."""
    row = output.strip().rpartition("\n")[2].split(",")
    if len(row) != _COLUMNS or row[0] != _FORMAT or not output.endswith("\n"):
        raise SampleError(f"bonnie++ printed no complete result in format {_FORMAT}: {output.strip()[-300:]}")
    values: dict[str, float | None] = {}
    for columns, scale in ((_BANDWIDTHS, KIB), (_RATES, 1), (_CPU_SHARES, 1)):
        for name, column in columns.items():
            if row[column]:
                values[name] = None if row[column].startswith("+++") else float(row[column]) * scale
    for name, column in _LATENCIES.items():
        latency = re.fullmatch(r"(\d+)(us|ms|s)", row[column])
        if latency:
            values[name] = int(latency[1]) / _PER_SECOND[latency[2]]
    return values


class Bonnie(Tool):
    """`size` is the large file's, and `files` counts the empty ones, in multiples of 1024; 0 leaves those
    tests out. `mode: sync` is bonnie++'s -b. It syncs each create, delete and seek's write, but no block
    write.

    `write_cpu` and the like are bonnie++'s own CPU time in one phase. A phase under half a second has no
    rate.
    """

    name = "bonnie"
    metrics = {
        **dict.fromkeys(_BANDWIDTHS, Metric("B/s", "higher")),
        **dict.fromkeys(_RATES, Metric("op/s", "higher")),
        **dict.fromkeys(_CPU_SHARES, Metric("%", "lower")),
        **dict.fromkeys(_LATENCIES, Metric("s", "lower")),
    }
    requires = Needs(packages=frozenset({"bonnie"}))
    settings = {
        "mode": Setting("word", "normal", ("normal", "sync")),
        "size": Setting("size", GIB),
        "files": Setting("int", 16384),
        "seeks": Setting("int", 8192),
    }

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        size, files, problems = settings["size"], settings["files"], []
        if isinstance(size, int) and size % MIB:
            problems.append("size must be whole MiB, or 0 to leave out the data tests.")
        if files < 0 or files % 1024:
            problems.append("files must be a multiple of 1024, or 0 to leave out the file tests.")
        if not size and not files:
            problems.append("size and files are both 0, which leaves nothing to measure.")
        if settings["seeks"] < 1:
            problems.append("seeks must be at least 1.")
        return problems

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        # By default ext4 has an inode for every 16 KiB.
        return Estimate(space=max(settings["size"], settings["files"] * 17 * KIB))

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        tests = {
            "size": "buffered writes, rewrites, reads and seeks in a large file",
            "files": "creates, stats and deletes empty files",
        }
        return [phrase for name, phrase in tests.items() if settings[name]]

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        # -r 0 lifts the demand for twice the RAM; `prove` flags a file that the cache then holds.
        argv = ["bonnie++", "-q", "-x", 1, "-u", "0:0", "-m", "fsrig", "-z", 1, "-f", "-r", 0, "-d", "."]
        argv += ["-s", f"{settings['size'] // MIB}:8192:{settings['seeks']}", "-n", settings["files"] // 1024]
        with context.timed() as self._window:
            result = context.run(argv + ["-b"] * (settings["mode"] == "sync"))
        # It goes on, and exits with 0, after a failed fsync.
        if "Can't" in result.stderr:
            raise SampleError(f"bonnie++ met an error: {result.stderr.strip()[-300:]}")
        values = parse(result.stdout)
        on_data = {*_BANDWIDTHS, *_CPU_SHARES, "seek_rate", "write_latency_max", "seek_latency_max"}
        asked = [name for name in self.metrics if settings["size" if name in on_data else "files"]]
        if missing := [name for name in asked if name not in values]:
            raise SampleError(
                f"bonnie++ gave no figure for {', '.join(missing)}: {result.stdout.strip()[-300:]}"
            )
        return values

    def prove(self, values: Values) -> None:
        asked = 2 * self.context.settings["size"]
        flag_cached(self.context, "bonnie++'s rewrite and read passes", self._window, asked=asked)
