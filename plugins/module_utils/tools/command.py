"""Any shell command, with its metrics picked out of its output by pattern or from JSON."""

from __future__ import annotations

import io
import math
import os
import re
import statistics
from typing import Mapping, Sequence, TextIO

from ..linux.devices import Device
from ..records import MetricRecord, WorkloadRecord
from ..sample.children import BASH
from ..units import MIB, format_size
from . import json_paths, raw
from .base import Invalid, Metric, SampleError, Setting, Settings, Tool, Values
from .laying_out import time_to_write
from .patterns import NoMatch, all_numbers, last_number

# A filesystem left to itself, or asked to sync nothing, reads and writes less than this.
_IDLE_TRAFFIC = MIB
# ${FSRIG_DEVICE:-file} does not match, and so runs on any stack.
_DEVICE = re.compile(r"\$(FSRIG_DEVICE(_\d+)?\b|\{FSRIG_DEVICE(_\d+)?\})")
_FILL = 'dd if=/dev/urandom of="$0" bs=1M count="$1" iflag=fullblock,count_bytes oflag=direct'


def picked(workload: WorkloadRecord) -> dict[str, MetricRecord]:
    """The metrics that a study picks out of output itself."""
    metrics = workload.get("metrics", {}).items()
    return {name: it for name, it in metrics if it.get("pattern") or it.get("json_path")}


def _taken(pattern: str, metric: MetricRecord, output: TextIO) -> float:
    take = metric.get("take") or "last"
    if take == "last":
        return last_number(pattern, output)
    numbers = all_numbers(pattern, output)
    if take == "worst":
        return min(numbers) if metric.get("better") == "higher" else max(numbers)
    return statistics.fmean(numbers) if take == "mean" else math.fsum(numbers)


def parse(
    output: str | TextIO, metrics: Mapping[str, MetricRecord], partly: bool = False
) -> dict[str, float]:
    """Each metric's value in the output. By default the last, since a summary follows the progress lines.

    With `partly`, a metric that the output does not mention is left out.
    """
    stream = io.StringIO(output) if isinstance(output, str) else output
    values = {}
    for name, metric in metrics.items():
        try:
            if pattern := metric.get("pattern"):
                values[name] = _taken(pattern, metric, stream)
            elif path := metric.get("json_path"):
                values[name] = json_paths.last_number(path, stream)
        except SampleError as error:
            if partly and isinstance(error, NoMatch):
                continue
            raise SampleError(f"The {'pattern' if pattern else 'json_path'} of {name} {error}") from None
    return values


def _prewritten(settings: Settings, sizes: Sequence[int]) -> list[raw.Range]:
    end = -(-(settings.get("prewrite_size") or 0) // MIB) * MIB
    return raw.merged(raw.Range(number, 0, min(end, size)) for number, size in enumerate(sizes))


class Command(Tool):
    """A metric of yours named `bytes_written`, in `B`, gives the sample a `write_amplification`.
    With no filesystem, the first `prewrite_size` bytes of each device are written beforehand.
    """

    name = "command"
    metrics = {"elapsed": Metric("s", "lower")}
    settings = {"prewrite_size": Setting("size")}
    takes_other_settings = on_devices = True
    operation = "what your own metric `operations` counts, if its unit is not a rate"
    _written: raw.Written | None = None  # where the stack has no filesystem

    @classmethod
    def counts(cls, workload: WorkloadRecord) -> set[str]:
        units = {name: it.get("unit", "") for name, it in picked(workload).items()}
        has = {
            "operations": "/" not in units.get("operations", "/"),
            "written": units.get("bytes_written") == "B",
        }
        return {name for name, does in has.items() if does}

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        problems = [] if workload.get("run") else ["The command tool needs `run`: the command to measure."]
        if workload.get("options", {}).keys() - cls.settings.keys():
            problems.append(
                "The command tool has no `options` but prewrite_size. Put the values under `env`."
            )
        return problems

    @classmethod
    def needs_device(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        if not _DEVICE.search(" ".join([workload.get("run") or "", *workload.get("env", {}).values()])):
            return []
        return [
            "$FSRIG_DEVICE is set only on a stack of type: none. For a file in its place on other stacks, "
            "write ${FSRIG_DEVICE:-file}."
        ]

    @classmethod
    def prewrites(cls, workload: WorkloadRecord, settings: Settings, sizes: Sequence[int]) -> tuple[int, int]:
        return raw.length(_prewritten(settings, sizes)), 0

    def prepare(self) -> None:
        if not self.context.filesystem.has_files:
            self._prepare_devices()
        # A change made within one tick of the clock would not show otherwise.
        os.utime(self.context.folder, (0, 0))

    def _prepare_devices(self) -> None:
        context = self.context
        wanted = _prewritten(context.settings, [Device.at(path).size for path in context.devices])
        self._written = raw.Written(context, wanted)
        for each in wanted:
            argv = ["sh", "-c", _FILL, context.devices[each.device], each.end]
            if self._written.missing([each], "random"):
                with time_to_write(each.end):
                    context.run(argv)
                self._written.add([each], "random")
            else:
                context.record_step(*argv)
        self._discarded = raw.discarded(context)

    def measure(self) -> Values:
        context = self.context
        with context.timed() as self._window:
            script = context.start([*BASH, context.workload["run"]], env=context.variables(), merged=True)
            script.wait()
        if self._written and (self._window.device_written or not self._window.counts_traffic):
            # It may have written anything anywhere.
            self._written.forget_all()
        left = script.finish()
        result = context.wait(script)
        if left:
            context.flags["left-running"] = (
                f"The command ended while {', '.join(sorted(set(left)))} still ran, so their remaining "
                "work was not measured. Wait for them in the script."
            )
        with script.stdout_path.open(errors="replace") as output:
            values = parse(output, context.workload["metrics"], partly=bool(context.workload.get("after")))
        if "operations" in self.counts(context.workload) and "operations" in values:
            self._window.reported["operations"] = values["operations"]
        if "written" in self.counts(context.workload) and "bytes_written" in values:
            self._window.reported["written"] = values["bytes_written"]
        return {"elapsed": result.seconds, **values}

    def prove(self, values: Values) -> None:
        folder, window = self.context.folder, self._window
        if self.context.workload.get("setup") or self.context.workload.get("before"):
            # Files made by these steps may be read from the cache, with no device traffic.
            return
        is_unchanged = folder.exists() and folder.stat().st_mtime == 0
        if self._written:
            self._prove_on_devices()
        elif is_unchanged and window.device_read + window.device_written < _IDLE_TRAFFIC:
            self.context.flags["untouched"] = (
                "The command shows no sign of having used the target: it made no file in its folder, and the "
                "device counted almost no I/O. Look for errors in its output, and work in $FSRIG_DIR."
            )

    def _prove_on_devices(self) -> None:
        context, window = self.context, self._window
        has_data = context.settings.get("prewrite_size") or raw.is_filled(context)
        if not window.counts_traffic or window.device_written or raw.discarded(context) != self._discarded:
            return
        if not window.device_read:
            context.flags["untouched"] = "The device counted no I/O. Look for errors in the command's output."
        elif window.device_read >= _IDLE_TRAFFIC and not has_data:
            raise Invalid(
                f"The command read {format_size(window.device_read)} that was never written. A device can "
                "answer for such blocks without reading them. Set the option prewrite_size to cover them."
            )
