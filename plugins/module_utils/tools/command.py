"""Any shell command, with its metrics picked out of its output by pattern or from JSON."""

from __future__ import annotations

import io
import os
from typing import Mapping, TextIO

from ..records import MetricRecord, WorkloadRecord
from ..sample.children import BASH
from ..units import MIB
from . import json_paths
from .base import Metric, SampleError, Settings, Tool, Values
from .patterns import NoMatch, last_number

# A filesystem left to itself, or asked to sync nothing, reads and writes less than this.
_IDLE_TRAFFIC = MIB


def picked(workload: WorkloadRecord) -> dict[str, MetricRecord]:
    """The metrics that a study picks out of output itself."""
    metrics = workload.get("metrics", {}).items()
    return {name: it for name, it in metrics if it.get("pattern") or it.get("json_path")}


def parse(
    output: str | TextIO, metrics: Mapping[str, MetricRecord], partly: bool = False
) -> dict[str, float]:
    """The last value of each metric in the output, since a summary follows the progress lines.

    With `partly`, a metric that the output does not mention is left out.
    """
    stream = io.StringIO(output) if isinstance(output, str) else output
    values = {}
    for name, metric in metrics.items():
        try:
            if pattern := metric.get("pattern"):
                values[name] = last_number(pattern, stream)
            elif path := metric.get("json_path"):
                values[name] = json_paths.last_number(path, stream)
        except SampleError as error:
            if partly and isinstance(error, NoMatch):
                continue
            raise SampleError(f"The {'pattern' if pattern else 'json_path'} of {name} {error}") from None
    return values


class Command(Tool):
    """A metric of yours named `bytes_written`, in `B`, gives the sample a `write_amplification`."""

    name = "command"
    metrics = {"elapsed": Metric("s", "lower")}
    takes_other_settings = True
    operation = "what your own metric `operations` counts, if its unit is not a rate"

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
        if workload.get("options"):
            problems.append("The command tool has no `options`. Put the values under `env`.")
        return problems

    def prepare(self) -> None:
        # A change made within one tick of the clock would not show otherwise.
        os.utime(self.context.folder, (0, 0))

    def measure(self) -> Values:
        context = self.context
        with context.timed() as self._window:
            script = context.start([*BASH, context.workload["run"]], env=context.variables(), merged=True)
            script.wait()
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
        if is_unchanged and window.device_read + window.device_written < _IDLE_TRAFFIC:
            self.context.flags["untouched"] = (
                "The command shows no sign of having used the target: it made no file in its folder, and the "
                "device counted almost no I/O. Look for errors in its output, and work in $FSRIG_DIR."
            )
