"""Write faults on shared file mappings, with the program in roles/tools/files/mmap-faults."""

from __future__ import annotations

import json
from dataclasses import dataclass

from ...linux.iowait import Waiting
from ...records import WorkloadRecord
from ...units import MIB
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


@dataclass(frozen=True)
class Phase:
    """All tasks together, from the first one's start to the last one's end."""

    pages: float
    faults: float
    seconds: float


@dataclass(frozen=True)
class Outcome:
    page_size: int
    cpus: list[int]
    first: Phase
    later: Phase


def parse(stdout: str) -> Outcome:
    try:
        printed = json.loads(stdout)
        tasks = printed["tasks"]
        first, later = (_together([task[phase] for task in tasks]) for phase in ("first", "later"))
        return Outcome(printed["page_size"], [task["cpu"] for task in tasks], first, later)
    except (ValueError, KeyError, TypeError):
        raise SampleError(f"mmap-faults printed no complete result: {stdout.strip()[-200:]}") from None


def _together(phases: list[dict[str, float]]) -> Phase:
    return Phase(
        pages=sum(each["pages"] for each in phases),
        faults=sum(each["faults"] for each in phases),
        seconds=max(each["end"] for each in phases) - min(each["start"] for each in phases),
    )


class MmapFaults(Tool):
    """Each of the `tasks` writes to every page of a mapping of `size`, pass after pass. The `first_` metrics
    are of the first pass, and the other rates of those after it, for all tasks together.

    `unblocked_share` is 100% less the tasks' waiting for a device: the iowait of their CPUs or, if more, the
    time that 20 looks a second found them blocked while their CPUs were not idle. On busy CPUs that includes
    sleeping on a lock. `unwritten_share` is the part of the bytes in the pages touched that the device did
    not write. It is high even on a saturated disk, and absent where the device keeps no count, as with DAX.
    """

    name = "mmap-faults"
    does = "writes to every page of shared file mappings, in repeated passes"
    metrics = {
        "page_rate": Metric("page/s", "higher"),
        "fault_rate": Metric("fault/s"),
        "faults_per_page": Metric("fault/page", mechanism=True),
        "first_page_rate": Metric("page/s", "higher"),
        "first_faults_per_page": Metric("fault/page", mechanism=True),
        # The share of the touched pages' bytes that did not reach the device during the sample.
        # The written share would be near zero, where an interval of ratios says nothing.
        "unwritten_share": Metric("%"),
        # The share of the tasks' time in which they did not wait for a device.
        "unblocked_share": Metric("%"),
    }
    requires = Needs(tools=frozenset({name}))
    operation = "a write to a page, in any pass"
    settings = {
        "mode": Setting("word", "processes", ("processes", "threads")),
        "tasks": Setting("int", 1),
        "size": Setting("size", 128 * MIB),
        "runtime": Setting("time", 10.0),
    }
    duration = "runtime"

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        return [
            f"{key} must be more than 0."
            for key in ("tasks", "size", "runtime")
            if isinstance(settings[key], (int, float)) and settings[key] <= 0
        ]

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        first_pass = settings["size"] / (512 * MIB)
        return Estimate(settings["runtime"] + first_pass, space=settings["tasks"] * settings["size"])

    @classmethod
    def accesses(cls, workload: WorkloadRecord, settings: Settings) -> list[Access]:
        return [Access(writes=True, mapped=True)]

    def prepare(self) -> None:
        tasks, cpus = self.context.settings["tasks"], self.context.cpus
        if tasks > len(cpus):
            raise Skipped(f"{tasks} tasks need a core each, and this target has {len(cpus)}.")
        self._cpus = cpus[:tasks]

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        program = context.tools[self.name]["path"]
        command = [program, context.folder, settings["mode"], settings["size"], settings["runtime"]]
        with context.timed() as window:
            waiting = Waiting(self._cpus)
            process = context.start([*command, *self._cpus], cpus=self._cpus)
            with waiting.watching(process.pid, settings["mode"] == "threads"):
                result = context.wait(process)
            blocked = waiting.share()
        self._outcome = parse(result.stdout)
        first, later = self._outcome.first, self._outcome.later
        window.reported = {"operations": first.pages + later.pages, "faults": first.faults + later.faults}
        values = {
            "page_rate": later.pages / later.seconds,
            "fault_rate": later.faults / later.seconds,
            "faults_per_page": later.faults / later.pages,
            "first_page_rate": first.pages / first.seconds,
            "first_faults_per_page": first.faults / first.pages,
            "unblocked_share": 100 * (1 - blocked),
        }
        if window.counts_traffic:
            touched = (first.pages + later.pages) * self._outcome.page_size
            values["unwritten_share"] = 100 * max(0.0, 1 - window.device_written / touched)
        return values

    def prove(self, values: Values) -> None:
        if self._outcome.cpus != self._cpus:
            raise Invalid(f"The tasks were pinned to CPUs {self._cpus} but ran on {self._outcome.cpus}.")
        self.context.proof["cpus"] = self._cpus
