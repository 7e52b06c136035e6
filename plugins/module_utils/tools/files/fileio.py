"""sysbench fileio: write a set of files, count their fragments, and read them back."""

from __future__ import annotations

import math
from pathlib import Path

from ...linux import trees
from ...linux.counters import Window
from ...records import WorkloadRecord
from ...units import GIB, KIB, format_size
from .. import extents, skipping, sysbench
from ..base import (
    Access,
    Estimate,
    Invalid,
    Metric,
    Needs,
    SampleError,
    Setting,
    Settings,
    Skipped,
    Tool,
    Values,
)
from ..cached import falls_short, flag_cached
from ..laying_out import time_to_write

_FSYNC_EVERY = 100
# The asynchronous requests that sysbench keeps under way for each thread.
_BACKLOG = 128
_OF_A_DEVICE = ("read_bandwidth", "warm_read_hits", "warm_read_gain", *extents.METRICS)


class FileSet(Tool):
    """What the tools that run sysbench fileio share. `requests` counts random reads or writes."""

    requires = Needs(packages=frozenset({"sysbench"}))
    settings = {
        "size": Setting("size", 2 * GIB),
        "files": Setting("int", 128),
        "bs": Setting("size", 4 * KIB),
        "requests": Setting("int", 10000),
        "threads": Setting("int", 1),
    }
    folder: Path | None = None  # of the files, if not the sample's own

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        known = {name: settings[name] for name in FileSet.settings if isinstance(settings[name], int)}
        problems = [f"{name} must be at least 1." for name, value in known.items() if value < 1]
        if "size" in known and "bs" in known and known["size"] < known["files"] * known["bs"]:
            problems.append(f"size must give each of the {known['files']} files one block of bs.")
        return problems

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        return Estimate(space=settings["size"])

    @property
    def file_size(self) -> int:
        """Each file's size, in whole blocks so that every request has the same size."""
        size, files, bs = (int(self.context.settings[name]) for name in ("size", "files", "bs"))
        if size < files * bs:
            raise SampleError(f"{format_size(size)} is too little for {files} files of {format_size(bs)}.")
        return size // files // bs * bs

    def lay_out(self) -> None:
        sysbench.refuse_fatal(self._sysbench("prepare"))

    def transfer(
        self, test: str, requests: int, *, sync: bool = False, seed: int = 1, seconds: int = 0
    ) -> float:
        """Make exactly `requests` reads or writes, or go on for `seconds`. Returns the bytes per second."""
        settings, writes = self.context.settings, test.endswith("wr")
        options = [f"--file-test-mode={test}", f"--threads={settings['threads']}", f"--rand-seed={seed}"]
        options += ["--file-extra-flags=direct"] * bool(settings.get("direct"))
        options += ["--file-io-mode=async"] * (settings.get("io") == "async")
        events = requests
        if sync:
            # --file-fsync-freq=1 would sync every file after each write.
            options += ["--file-fsync-all=on"]
        elif writes and settings.get("mode") != "never":
            options += [f"--file-fsync-freq={_FSYNC_EVERY}", "--file-fsync-end=on"]
            # Each periodic fsync of each file counts against --events.
            events += (requests - 1) // _FSYNC_EVERY * settings["files"]
        else:
            options += ["--file-fsync-freq=0", "--file-fsync-end=off"]
        options += [sysbench.EACH_SECOND] * bool(seconds and writes)
        kind = "writes" if writes else "reads"
        output = self._sysbench(*options, f"--time={seconds}", f"--events={0 if seconds else events}", "run")
        report = sysbench.parse(output, "events", "seconds", kind)
        if writes:
            self.write_output = output
        if seconds and (report["seconds"] < seconds or not report[kind]):
            raise Invalid(f"sysbench's {test} test made no {kind}, or ended before its {seconds} s.")
        if not seconds and (report["events"] != events or not report[kind]):
            raise Invalid(
                f"sysbench made {report['events']:.0f} of the {events} requests of its {test} test."
            )
        done = report[kind] * report["seconds"]
        self.moved = int(done if seconds else requests) * settings["bs"]
        if settings.get("io") == "async" and done < 20 * _BACKLOG * settings["threads"]:
            self.context.flags["short"] = (
                f"The {_BACKLOG} requests that each thread has in flight at the end are over 5% of the "
                f"{done:.0f} {kind}, and sysbench may not count them. Raise requests or runtime."
            )
        return float(report[kind] * settings["bs"])

    def _sysbench(self, *words: str) -> str:
        files, bs = self.context.settings["files"], self.context.settings["bs"]
        layout = [f"--file-num={files}", f"--file-total-size={self.file_size * files}"]
        argv = ["sysbench", "fileio", *layout, f"--file-block-size={bs}", *words]
        result = self.context.run(argv, cwd=self.folder)
        return result.stdout + result.stderr


def _seconds(settings: Settings) -> int:
    """0 for counted requests. A budget may have shortened the runtime to any length."""
    return math.ceil(settings.get("runtime") or 0)


def _reads(settings: Settings) -> bool:
    return settings.get("reads") is not False and settings["access"] != "sparse"


class FileIo(FileSet):
    """`size` is that of all `files` together, and `requests` counts random reads or writes. `mode: normal`
    syncs all files every 100 writes, and `sync` syncs the file after each write; `never` syncs nothing.
    `files: 1` is a single file, and `reads: false` ends the sample after the writes.

    `direct` opens the files with O_DIRECT, and there is then no warm read. `io: async` needs that, and keeps
    128 requests of each thread under way. With a `runtime`, writes are overwrites of files that the block's
    samples share, and go on for that long. So do direct reads; buffered ones would loop into the cache, and
    keep to their count.

    Overwrites leave a written file's extents alone, so only `access: sparse`, which writes at random into
    files that are all hole, shows how random writes fragment. It has nothing to read back.

    `access: random` also reads straight after the writes, which gives the `warm_` metrics. `warm_read_gain`
    is that speed over the speed on an empty cache, and takes files larger than the RAM.

    `fragments` counts the separate runs on the device that a file lies in, and `extents` the entries of its
    map. Both are means over the files, read from the kernel after a sync.
    """

    name = "sysbench-fileio"
    metrics = {
        "write_bandwidth": Metric("B/s", "higher"),
        "read_bandwidth": Metric("B/s", "higher"),
        "warm_read_bandwidth": Metric("B/s", "higher"),
        "warm_read_hits": Metric("%", mechanism=True),
        "warm_read_gain": Metric("x", "higher"),
        **extents.METRICS,
    }
    settings = {
        **FileSet.settings,
        "access": Setting("word", "sequential", ("sequential", "random", "sparse")),
        "mode": Setting("word", "normal", ("normal", "sync", "never")),
        # Without defaults, so that a study which names none of these keeps its plan.
        "direct": Setting("bool"),
        "io": Setting("word", None, ("sync", "async")),
        "runtime": Setting("time"),
        "reads": Setting("bool"),
    }
    duration = "runtime"
    operation, counts_writes = "a write, of the phase that writes", True
    has_intervals = True

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        problems, is_async = super().check(workload, settings), settings.get("io") == "async"
        if is_async and not settings.get("direct"):
            problems.append("io: async needs direct: true. Linux does buffered requests one by one.")
        if is_async and settings["mode"] == "sync":
            problems.append("With io: async, an fsync does not wait for its write. Choose another mode.")
        if settings.get("runtime") not in (None, _seconds(settings) or 1):
            problems.append("runtime must be whole seconds, and at least 1.")
        if settings.get("runtime") and settings["access"] == "sparse":
            problems.append(
                "With a runtime, sparse files fill up and the writes become overwrites. Remove it."
            )
        return problems

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        if not (seconds := _seconds(settings)):
            return super().estimate(workload, settings)
        key = "fileio-{size}-{files}-{bs}".format(**settings)
        timed = 2 * seconds if settings.get("direct") else None
        return Estimate(timed if _reads(settings) else seconds, layout_bytes=settings["size"], layout_key=key)

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        is_random, is_direct = settings["access"] == "random", settings.get("direct")
        writes = "overwrites" if is_random or _seconds(settings) else "first writes"
        reads = "reads" if is_direct else "cached reads, then cold reads" if is_random else "cold reads"
        return [
            f"{writes}, then {reads}" if _reads(settings) else writes,
            "direct" if is_direct else "buffered",
        ]

    @classmethod
    def accesses(cls, workload: WorkloadRecord, settings: Settings) -> list[Access]:
        # Buffered reads keep to their count, whatever the runtime.
        direct, syncs = bool(settings.get("direct")), settings["mode"] != "never"
        reads = direct and _reads(settings)
        return [Access(reads=reads, writes=True, direct=direct, has_data=True, syncs=syncs)]

    def prepare(self) -> None:
        context, settings = self.context, self.context.settings
        if settings.get("direct"):
            skipping.require_direct(context)
            if not context.proof["dax"] and settings["bs"] % (unit := skipping.direct_unit(context)):
                raise Skipped(f"Without DAX, direct I/O here needs whole sectors of {unit} B.")
        if _seconds(settings):
            self._share_files()
        elif settings["access"] == "random":
            self.lay_out()
        elif settings["access"] == "sparse":
            names = [f"test_file.{index}" for index in range(settings["files"])]
            context.run(["truncate", "--size", self.file_size, *names])
        # A direct write to a cached page must first evict it, under a lock that other writers wait for.
        if context.filesystem.on_device and (settings.get("direct") or _seconds(settings)):
            context.drop_caches()

    def working_folder(self) -> Path:
        return self.folder or self.context.folder

    def _share_files(self) -> None:
        context = self.context
        key = self.estimate(context.workload, context.settings).layout_key
        # An overwrite moves a copy-on-write file's blocks, so no later sample may inherit it.
        if not context.filesystem.copies_on_write:
            self.folder = context.shared / key
            if key in context.memo:
                return
            trees.remove(self.folder)
            self.folder.mkdir()
        with time_to_write(context.settings["size"]):
            self.lay_out()
        context.memo[key] = True

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        sequential, seconds = settings["access"] == "sequential", _seconds(settings)
        # One pass, since a second would come from the cache.
        requests = (
            self.file_size // settings["bs"] * settings["files"] if sequential else settings["requests"]
        )
        write = ("seqrewr" if seconds else "seqwr") if sequential else "rndwr"
        with context.timed("write_bandwidth") as window:
            bandwidth = self.transfer(write, requests, sync=settings["mode"] == "sync", seconds=seconds)
        window.reported = {
            "operations": self.moved / settings["bs"],
            "moved": self.moved,
            "written": self.moved,
        }
        if settings.get("direct"):
            self._prove_direct(window, window.device_written)
        elif (
            settings["mode"] == "never"
            and window.counts_traffic
            and falls_short(context, window.device_written, self.moved / 2, self.folder)
        ):
            context.flags["cached"] = (
                f"sysbench wrote {format_size(self.moved)}, of which the device received "
                f"{format_size(window.device_written)}."
            )
        context.sync()
        values = {"write_bandwidth": bandwidth}
        if context.filesystem.on_device:
            values.update(extents.fragmentation(self.working_folder(), context.proof))
        else:
            context.proof["absent"] = dict.fromkeys(_OF_A_DEVICE, skipping.IN_MEMORY)
        if _reads(settings):
            values.update(self._read("seqrd" if sequential else "rndrd", requests))
        return values

    def intervals(self) -> list[float]:
        return sysbench.intervals(self.write_output, "writes", _seconds(self.context.settings))

    def _read(self, test: str, requests: int) -> dict[str, float]:
        context, settings, values = self.context, self.context.settings, {}
        if settings.get("direct"):
            with context.timed("read_bandwidth") as window:
                values["read_bandwidth"] = self.transfer(test, requests, seed=3, seconds=_seconds(settings))
            self._prove_direct(window, window.device_read)
            context.proof.get("absent", {}).pop("read_bandwidth", None)
            return values
        if test == "rndrd":
            with context.timed("warm_read_bandwidth") as warm:
                values["warm_read_bandwidth"] = self.transfer(test, requests, seed=2)
            if warm.counts_traffic:
                values["warm_read_hits"] = 100 * max(0, 1 - warm.device_read / self.moved)
        if not context.filesystem.on_device:
            return values
        context.drop_caches()
        with context.timed("read_bandwidth") as cold:
            values["read_bandwidth"] = self.transfer(test, requests, seed=3)
        flag_cached(context, "The cold read", cold, asked=self.moved, folder=self.folder)
        if test == "rndrd" and settings["size"] > context.memory:
            values["warm_read_gain"] = values["warm_read_bandwidth"] / values["read_bandwidth"]
        elif test == "rndrd":
            context.proof.setdefault("absent", {})["warm_read_gain"] = (
                "The files fit in the RAM, so any filesystem serves them from the cache."
            )
        return values

    def _prove_direct(self, window: Window, reached: int) -> None:
        # A timed test's bytes follow from two rounded figures.
        if window.counts_traffic and reached < 0.95 * self.moved:
            raise Invalid(
                f"sysbench moved {format_size(self.moved)}, but the device only {format_size(reached)}: "
                "this filesystem cached or compressed the direct I/O."
            )
