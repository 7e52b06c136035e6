"""What an adapter is: a description of a tool for the control node, and the steps of a sample on the host."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Mapping, Sequence

from ..errors import Invalid as Invalid
from ..errors import SampleError as SampleError
from ..errors import Skipped as Skipped
from ..errors import TimedOut as TimedOut
from ..errors import TooFast as TooFast
from ..records import Settings as Settings
from ..records import WorkloadRecord
from ..sample.context import Context

# None stands for a phase that ended too fast for the tool to time it.
Values = Mapping[str, "float | None"]


class NoIntervals(Exception):
    """The sample has no intervals to give. The message says why, and what to change."""


def time_limit(estimate: float | None) -> float:
    """The seconds after which storage-bound work counts as hung. The estimate assumed a speed."""
    return 4 * 3600.0 if estimate is None else 1800 + 20 * estimate


@dataclass(frozen=True)
class Metric:
    """A number that a sample yields. A mechanism, unlike a timing, holds on emulated storage too."""

    unit: str
    better: str | None = None  # higher or lower
    mechanism: bool = False


@dataclass(frozen=True)
class Setting:
    """An option or axis that the tool knows. Sizes arrive as bytes and times as seconds."""

    kind: str  # size, time, int, bool or word
    default: Any = None
    choices: tuple[str, ...] = ()
    takes_range: bool = False  # also a size or time such as 10:1m, which arrives as text


@dataclass(frozen=True)
class Estimate:
    """What one sample costs. None for the seconds means that the storage's speed decides."""

    seconds: float | None = None
    space: int = 0
    # Files that are written once per block and shared by all samples with the same key.
    layout_bytes: int = 0
    layout_key: str = ""
    stated_seconds: float = (
        0  # the runtimes that the workload states, also where they do not decide its length
    )
    has_all_space: bool = True  # no bytes at all also mean that the space is not known


@dataclass(frozen=True)
class Access:
    """How a workload uses its files. The planner works out from this whether a budget may shorten it."""

    reads: bool = False
    writes: bool = False
    direct: bool = False  # bypasses the page cache on any filesystem
    mapped: bool = False
    has_data: bool = False  # the files were written beforehand, so a write is an overwrite
    syncs: bool = False  # flushes its writes as it goes
    cached: bool = False  # what it reads is in the page cache from the start


@dataclass(frozen=True)
class Needs:
    """Names from the fsrig role's package lists, and from the tools role's builds and downloads."""

    packages: frozenset[str] = frozenset()
    tools: frozenset[str] = frozenset()
    dax: bool = False


# The runner adds these to every sample.
COMMON_METRICS = {"cpu_load": Metric("%", "lower"), "device_read": Metric("B"), "device_written": Metric("B")}


class Tool:
    """An adapter. The class describes the tool; an instance takes one sample.

    The runner calls prepare, measure, prove and, whatever happened, clean_up.
    """

    name: ClassVar[str]
    does: ClassVar[str] = (
        ""  # a phrase for the plan and the report; if it depends on the point, see `describe`
    )
    metrics: ClassVar[Mapping[str, Metric]] = {}
    settings: ClassVar[Mapping[str, Setting]] = {}
    requires: ClassVar[Needs] = Needs()  # at every point; otherwise override `needs`
    on_devices: ClassVar[bool] = False  # also measures a device that has no filesystem
    takes_other_settings: ClassVar[bool] = False
    # The settings that a budget may shorten: the timed part, and the warm-up before it.
    duration: ClassVar[str | None] = None
    warm_up: ClassVar[str | None] = None
    # What one operation is, if `measure` gives their count in a phase's `reported`, and whether it gives
    # the bytes written there too. The sample then has the costs of tools/costs.py.
    operation: ClassVar[str] = ""
    counts_writes: ClassVar[bool] = False
    has_intervals: ClassVar[bool] = False  # it has `intervals`, and so the metrics of tools/course.py

    def __init__(self, context: Context) -> None:
        self.context = context

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        """What is wrong with a point, as sentences. Sizes that depend on the host are not bytes yet."""
        return []

    @classmethod
    def needs_device(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        """Why a point that passes `check` can run only on a stack with no filesystem, as sentences."""
        return []

    @classmethod
    def prewrites(cls, workload: WorkloadRecord, settings: Settings, sizes: Sequence[int]) -> tuple[int, int]:
        """The bytes that are written first on devices of these sizes: once a block, and for each sample."""
        return 0, 0

    @classmethod
    def metrics_of(cls, workload: WorkloadRecord) -> Mapping[str, Metric]:
        """The metrics, with any that follow from the workload's own text."""
        return cls.metrics

    @classmethod
    def counts(cls, workload: WorkloadRecord) -> set[str]:
        """Which of `operations` and `written` the tool reports."""
        return {
            name for name, does in (("operations", cls.operation), ("written", cls.counts_writes)) if does
        }

    @classmethod
    def needs(cls, workload: WorkloadRecord, settings: Settings) -> Needs:
        return cls.requires

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        return Estimate()

    @classmethod
    def describe(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        """Phrases for what a point does: first writes or overwrites, buffered or direct, cached or cold."""
        return [cls.does] if cls.does else []

    @classmethod
    def accesses(cls, workload: WorkloadRecord, settings: Settings) -> list[Access]:
        """For a tool with a `duration`: all that a point does in that time, or nothing if that is unknown."""
        return []

    @classmethod
    def unapplied(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        """A sentence for each setting that the tool will accept and not apply. The plan warns of them."""
        return []

    def prepare(self) -> None:
        """Untimed work. Raise Skipped for a combination that cannot work."""

    def working_folder(self) -> Path:
        """Where the tool's files are once it is prepared. A study's `before` and `after` run there."""
        return self.context.folder

    def measure(self) -> Values:
        """Run the tool inside `context.timed()`, and parse its output."""
        raise NotImplementedError

    def intervals(self) -> list[float]:
        """After `measure`: the throughput in each whole interval after the warm-up, in any one unit.

        An interval should last a second, and one in which nothing was done has 0. May raise NoIntervals.
        """
        raise NotImplementedError

    def prove(self, values: Values) -> None:
        """Add to `context.proof` and `context.flags`, or raise Invalid."""

    def clean_up(self) -> None:
        """Stop servers in good order. The runner then kills what is left and empties the sample's folder."""
