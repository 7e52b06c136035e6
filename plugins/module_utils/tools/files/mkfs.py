"""The time that mkfs took. Every block starts with one, so this runs nothing itself."""

from __future__ import annotations

from ...records import WorkloadRecord
from ..base import Estimate, Metric, Settings, Skipped, Tool, Values
from ..skipping import require_device


class Mkfs(Tool):
    name = "mkfs"
    does = "times the mkfs that starts each block"
    metrics = {"mkfs_time": Metric("s", "lower")}

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        return Estimate(seconds=0.1)

    def measure(self) -> Values:
        require_device(self.context, "mkfs")
        mounted = self.context.mounted
        if not (seconds := mounted.get("mkfs_seconds")):
            raise Skipped("The filesystem was not made for this block, so its mkfs was not timed.")
        return {**(mounted.get("mkfs_counters") or {}), "mkfs_time": seconds}

    def prove(self, values: Values) -> None:
        self.context.proof["geometry"] = self.context.target["geometry"]
