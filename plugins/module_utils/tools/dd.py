"""dd with direct I/O: creating a file, or overwriting it or a device with any number of writers at once."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Sequence

from ..linux.devices import Device
from ..records import WorkloadRecord
from ..units import GIB, KIB, format_size
from . import raw
from .base import Estimate, Invalid, Metric, SampleError, Setting, Settings, Skipped, Tool, Values
from .skipping import require_direct

_SECTOR = 512
_LARGEST_WRITE = 2 * GIB - 4 * KIB  # Linux cuts a longer one short
_SUMMARY = re.compile(r"^(\d+)\+(\d+) records out\n(\d+) bytes\b.* copied, \S+ s, .*B/s$", re.MULTILINE)


def bytes_copied(stderr: str) -> int:
    """The byte count in dd's closing summary."""
    summary = _SUMMARY.search(stderr)
    if not summary:
        raise SampleError(f"dd printed no summary: {stderr.strip()[-400:]}")
    if not int(summary[3]):
        raise SampleError(f"dd wrote nothing: {stderr.strip()[-400:]}")
    if int(summary[2]):
        raise Invalid("dd wrote a partial block, for which it turns direct I/O off.")
    return int(summary[3])


def shares(blocks: int, writers: int) -> list[range]:
    """Each writer's stretch of the file. Together they cover it once."""
    return [range(blocks * each // writers, blocks * (each + 1) // writers) for each in range(writers)]


def _file_size(settings: Settings) -> int:
    """A size that follows the target is cut down to whole writes."""
    size: int = settings["size"]
    step: int = settings["create_bs"]
    return size - size % step


class Dd(Tool):
    """`size` is the file's, cut down to whole writes of `create_bs`, which create it. `writers` processes
    overwrite it at once, in writes of `bs`. `bandwidth` is all their bytes over the wall time,
    which includes the milliseconds that dd takes to start. With no filesystem, the start of the device
    takes the place of the file.
    """

    name = "dd"
    on_devices = True
    metrics = {"bandwidth": Metric("B/s", "higher")}
    operation, counts_writes = "a write", True
    settings = {
        "phase": Setting("word", "overwrite", ("create", "overwrite")),
        "size": Setting("size", 12 * GIB),
        "create_bs": Setting("size", GIB),
        "bs": Setting("size", 64 * KIB),
        "writers": Setting("int", 1),
    }

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        sizes = {key: settings[key] for key in ("size", "create_bs", "bs") if isinstance(settings[key], int)}
        problems = [
            f"{key} must be a multiple of {_SECTOR} bytes, and under 2g, for a direct write."
            for key in ("create_bs", "bs")
            if key in sizes and (sizes[key] % _SECTOR or not 0 < sizes[key] <= _LARGEST_WRITE)
        ]
        if settings["writers"] < 1:
            problems.append("writers must be 1 or more.")
        if settings["phase"] == "create" and settings["writers"] > 1:
            problems.append("One writer creates the file. For more writers, use phase: overwrite.")
        return problems or (_too_small(settings) if len(sizes) == 3 else [])

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        size = _file_size(settings)
        if settings["phase"] == "create":
            return Estimate(space=size)
        return Estimate(layout_bytes=size, layout_key=f"dd-{size}-{settings['create_bs']}")

    @classmethod
    def prewrites(cls, workload: WorkloadRecord, settings: Settings, sizes: Sequence[int]) -> tuple[int, int]:
        return cls.estimate(workload, settings).layout_bytes, 0

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        return ["first writes" if settings["phase"] == "create" else "overwrites", "direct"]

    def prepare(self) -> None:
        context, settings = self.context, self.context.settings
        for problem in _too_small(settings):
            raise SampleError(problem)
        require_direct(context)
        self._size = _file_size(settings)
        if not context.filesystem.has_files:
            self._prepare_device()
            return
        if settings["phase"] == "create":
            self._file = context.folder / "dd"
            return
        key = self.estimate(context.workload, settings).layout_key
        # An overwrite moves a copy-on-write file's blocks, so no later sample may inherit it.
        is_shared = not context.filesystem.copies_on_write
        self._file = (context.shared if is_shared else context.folder) / key
        if not (is_shared and context.memo.get(key)):
            bytes_copied(context.run(self._creator()).stderr)
            context.memo[key] = True
        if context.filesystem.on_device:
            context.drop_caches()

    def _prepare_device(self) -> None:
        context, device = self.context, Device.at(self.context.devices[0])
        if device.is_devdax:
            raise Skipped("dd cannot write to a devdax device, which can only be mapped.")
        if len(context.devices) > 1:
            raise Skipped(f"dd writes to one device, and this stack has {len(context.devices)}.")
        if self._size > device.size:
            raise Skipped(
                f"dd writes {format_size(self._size)}, and the device has {format_size(device.size)}."
            )
        self._file = context.folder / raw.link_devices(context)[0]
        wanted, creates = [raw.Range(0, 0, self._size)], context.settings["phase"] == "create"
        written = raw.Written(context, [] if creates else wanted)
        if creates:
            written.forget(wanted)
        elif written.missing(wanted, "zeros"):
            written.forget(wanted)
            bytes_copied(context.run(self._creator()).stderr)
            written.add(wanted, "zeros")
        else:
            context.record_step(*self._creator())

    def measure(self) -> Values:
        context = self.context
        commands = [self._creator()] if context.settings["phase"] == "create" else self._overwriters()
        with context.timed() as self._window:
            writers = [context.start(command) for command in commands]
            results = [context.wait(writer) for writer in writers]
        self._copied = sum(bytes_copied(result.stderr) for result in results)
        each = context.settings["create_bs" if context.settings["phase"] == "create" else "bs"]
        self._window.reported = {
            "operations": self._copied / each,
            "moved": self._copied,
            "written": self._copied,
        }
        # Writers that take turns can each report a high rate, so their rates are not added up.
        return {"bandwidth": self._copied / self._window.seconds}

    def prove(self, values: Values) -> None:
        size = self._file.stat().st_size if self.context.filesystem.has_files else self._size
        reached = self._window.device_written
        if size != self._size:
            raise Invalid(f"The file ended at {size} bytes, not {self._size}.")
        if self._window.counts_traffic and reached < self._copied:
            raise Invalid(
                f"dd wrote {format_size(self._copied)}, but {format_size(reached)} reached the device: "
                "this filesystem cached or compressed the direct writes."
            )
        self.context.proof.update(file_size=size, bytes_copied=self._copied)

    def _creator(self) -> list[str]:
        block = self.context.settings["create_bs"]
        return _command(self._file, block, self._size // block)

    def _overwriters(self) -> list[list[str]]:
        block, writers = self.context.settings["bs"], self.context.settings["writers"]
        return [
            [*_command(self._file, block, len(share)), f"seek={share.start}", "conv=notrunc"]
            for share in shares(self._size // block, writers)
        ]


def _command(file: Path, block: int, count: int) -> list[str]:
    return ["dd", "if=/dev/zero", f"of={file}", f"bs={block}", f"count={count}", "oflag=direct"]


def _too_small(settings: Settings) -> list[str]:
    size = format_size(settings["size"])
    if not _file_size(settings):
        return [f"size ({size}) is less than one write of create_bs ({format_size(settings['create_bs'])})."]
    if settings["phase"] == "overwrite" and _file_size(settings) < settings["bs"] * settings["writers"]:
        return [f"size ({size}) leaves less than one write of bs for each of {settings['writers']} writers."]
    return []
