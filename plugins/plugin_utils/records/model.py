"""The records of a run folder. docs/reference/run-folder.md describes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Any, NotRequired, TypedDict, cast

from ...module_utils.records import CommandRecord, Mounted, PhaseRecord, Point, Settings, Surroundings
from ..study.axes import FILESYSTEM, Variant
from ..study.model import FORMAT as FORMAT

# Replaces a value that was never stored.
UNKNOWN = "unknown"
STATUSES = ("ok", "failed", "invalid", "timeout", "crashed", "skipped", "too-fast")
# The name of the stored kernel config, for a study that has no kernels of its own.
RUNNING = "running"
# An extra key in the point of a full-length sample, which checks the shortened ones. No axis has this name.
FULL_LENGTH = "full-length"


class Extension(TypedDict, total=False):
    """A higher bench_rounds or bench_budget for a run that exists. Each counts from the run's start."""

    rounds: int
    seconds: float


@dataclass
class Request:
    """What the user asked for: `run.json`."""

    id: str
    name: str
    study: str
    scale: str
    seed: int
    rounds: int
    hosts: list[str]
    created: str = ""
    fixed_rounds: bool = False  # bench_rounds was given, so a budget may not add any
    budget: float | None = None
    noise: str | None = None  # the filesystem that a noise check compares with itself
    fsrig: str = ""
    format: int = FORMAT
    earlier_rounds: list[int] = field(default_factory=list)  # formats 1 and 2: `rounds` before each extension
    only: dict[str, list[str]] = field(default_factory=dict)
    monitors: list[str] = field(default_factory=list)  # those of bench_monitors
    commit: str = ""  # fsrig's, where it is known
    typed: str = ""  # the study's file in the folder `typed`
    typed_format: int = FORMAT  # the format of the run that it was first typed for
    rerun_of: str = ""  # the name of the run that was given as bench_study
    pool: bool = False  # the hosts share the rounds
    until_decided: bool = False  # no rounds were given, so the run goes on while a claim is open
    extensions: list[Extension] = field(default_factory=list)

    @property
    def judges_timings(self) -> bool:
        return self.scale != "smoke"

    @property
    def began(self) -> float:
        """In seconds since 1970, or 0 if that was not recorded."""
        return datetime.fromisoformat(self.created).timestamp() if self.created else 0.0

    @property
    def longest_budget(self) -> float:
        return max([self.budget or 0, *(it.get("seconds", 0) for it in self.extensions)])


class PointRecord(TypedDict):
    """A point on one target, as `plan.points.PlannedPoint` is stored."""

    number: int
    workload: str
    point: Point
    settings: Settings
    seconds: float | None
    timed: float | None
    space: int
    layout_bytes: int
    layout_key: str
    mkfs_share: float
    step_seconds: NotRequired[float]
    setup_seconds: NotRequired[float]
    stated_seconds: NotRequired[float]
    has_all_space: NotRequired[bool]
    has_files: NotRequired[bool]
    device_bytes: NotRequired[int]
    rewritten_bytes: NotRequired[int]


class ClaimPoints(TypedDict):
    """The variants and points that a claim uses."""

    filesystems: list[str]  # the names of variants
    points: list[int]


class TargetPlanRecord(TypedDict):
    """What one target measures, as `plan.budget.TargetPlan` is stored."""

    name: str
    cores: int
    size: int
    memory: int
    backing: str
    other_cores: NotRequired[dict[str, int]]
    slowness: NotRequired[dict[str, float]]
    is_filled: NotRequired[bool]
    full_rounds: int | None
    claims: dict[str, ClaimPoints]
    points: list[PointRecord]
    to_check: NotRequired[list[int]]  # the shortened points whose result may depend on their length
    full_length: NotRequired[list[PointRecord]]  # the points that check them, in the first round


class Retake(TypedDict):
    """These points of a block are to be taken again, by an attempt later than `after`."""

    after: int
    points: list[int]


class FixedLook(TypedDict):
    round: int
    confidence: float
    caution: float  # divides an alpha that several groups share


class LookRule(TypedDict):
    """The level at which claims are judged after each round. `stats.looks` applies it."""

    first: int  # the first full look; those before it are far stricter
    alpha: float
    fixed: list[FixedLook]  # rounds that have a level of their own
    by_group: bool  # a group that holds is settled, though its claim is not


class Stop(TypedDict):
    """When measuring ends."""

    rounds: int  # at most
    seconds: float | None  # the budget or the cap
    least: int  # so many rounds are taken even if they overrun `seconds`
    settles: int | None  # from this round on, a verdict is final and ends its claim's measuring


class Plan(TypedDict, total=False):
    """`plan.json`, or empty where a host has none. The totals hold if no claim settles early."""

    format: int
    rounds: int
    blocks: int
    max_blocks: int
    reboots: int  # only with kernels
    samples: int
    untimed_samples: int
    timed_seconds: float
    seconds: float
    space: int
    unknown_space: list[str]  # the workloads that may take more than `space`
    looks: LookRule
    stop: Stop
    extensions: int  # how many of the request's are in `stop`
    notes: list[str]
    targets: dict[str, TargetPlanRecord]
    asked_rounds: int
    retakes: dict[str, Retake]  # by the id of the planned block
    disturbed: str  # bench_disturbed
    playbook: str  # the process that last planned
    finished: bool
    completed: list[str]  # the ids of the planned blocks that a finished run of no set length ran


PointKey = tuple[str, frozenset[tuple[str, object]]]


def key_of(workload: str, point: Mapping[str, object]) -> PointKey:
    return (workload, frozenset(point.items()))


class AtPoint:
    """A planned point, a task or a sample. `key` identifies its point."""

    __slots__ = ()
    workload: str
    point: Point

    @property
    def key(self) -> PointKey:
        return key_of(self.workload, self.point)

    @property
    def is_full_length(self) -> bool:
        return FULL_LENGTH in self.point

    @property
    def short_key(self) -> PointKey:
        """The key of the point that a full-length sample checks."""
        return key_of(self.workload, {axis: it for axis, it in self.point.items() if axis != FULL_LENGTH})


@dataclass
class Task(AtPoint):
    """One sample to take."""

    id: str
    workload: str
    point: Point
    settings: Settings  # the tool's defaults, then the options, then the point; sizes in bytes
    timeout: float
    estimate: float | None = None
    skip: str | None = None


class _OfVariant:
    """A block or a sample. Its record has the key `filesystem`, and AXIS_name for each other axis."""

    __slots__ = ()
    variant: Variant

    @property
    def filesystem(self) -> str:
        return self.variant[FILESYSTEM]

    @property
    def kernel_name(self) -> str:
        return self.variant.get("kernel", "")

    def _flattened(self, values: dict[str, Any]) -> dict[str, Any]:
        del values["variant"]
        others = {f"{axis}_name": name for axis, name in self.variant.items() if axis != FILESYSTEM}
        return values | {FILESYSTEM: self.filesystem} | others | {"kernel_name": self.kernel_name}


def _with_variant(record: dict[str, Any]) -> dict[str, Any]:
    rest = {**record}
    names = {key.removesuffix("_name"): rest.pop(key) for key in record if key.endswith("_name")}
    variant = Variant({FILESYSTEM: rest.pop(FILESYSTEM)} | {axis: it for axis, it in names.items() if it})
    return rest | {"variant": variant}


@dataclass
class Block(_OfVariant):
    """One mkfs and mount, and the samples to take on it."""

    id: str
    slot: str  # the id of the planned block, which all attempts at it share
    target: str
    round: int
    attempt: int
    variant: Variant
    tasks: list[Task]
    started: float | None = None
    ended: float | None = None
    outcome: str | None = None  # done, interrupted or stopped; None while it runs
    reason: str = ""
    boot_id: str = ""
    console_offset: int = 0  # the length of the host's console log when the block began
    ready_seconds: float = 0.0  # from `started` until the runner began: checks, mkfs and mount
    mounted: Mounted = field(default_factory=lambda: cast(Mounted, {}))  # empty until it is mounted
    boot_seconds: float = 0.0  # the part of `ready_seconds` that went to a reboot
    # The device and filesystem settings. Only the first block of a variant on a target has them.
    surroundings: Surroundings = field(default_factory=lambda: Surroundings())

    @classmethod
    def load(cls, record: dict[str, Any]) -> Block:
        return cls(**_with_variant({**record, "tasks": [Task(**task) for task in record["tasks"]]}))

    def stored(self) -> dict[str, Any]:
        return self._flattened(asdict(self))


@dataclass(slots=True)
class Sample(AtPoint, _OfVariant):
    """A line of `samples.jsonl`."""

    id: str
    block: str
    target: str
    round: int
    attempt: int
    variant: Variant
    workload: str
    point: Point
    status: str
    reason: str = ""
    metrics: dict[str, float | None] = field(default_factory=dict)  # None: that phase was too fast
    kernel: str = ""  # as `uname -r` gave it
    started: float = 0.0
    seconds: float = 0.0
    # device, mount_options, dax, page_size, cpus, and whatever the tool adds.
    proof: dict[str, Any] = field(default_factory=dict)
    commands: list[CommandRecord] = field(default_factory=list)
    # What the runner did between the commands, such as dropping caches.
    steps: list[CommandRecord] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # path to text, such as a job file
    flags: dict[str, str] = field(default_factory=dict)  # cached, in-memory or drifting, with a sentence
    monitors: dict[str, Any] = field(default_factory=dict)  # perf: {event, symbols: {name: percent}}
    phases: list[PhaseRecord] = field(default_factory=list)
    host: str = ""  # set when a pool is read; not stored, since the folder names the host

    @classmethod
    def load(cls, record: dict[str, Any]) -> Sample:
        return cls(**_with_variant(record))

    def stored(self) -> dict[str, Any]:
        return self._flattened({it.name: getattr(self, it.name) for it in fields(self) if it.name != "host"})

    @property
    def full_point(self) -> Point:
        """The point with the variant's axes."""
        return {**self.point, **self.variant}

    def absent(self, metric: str) -> str:
        """Why the sample has no such metric, where its tool has said so."""
        return str(self.proof.get("absent", {}).get(metric, ""))


def counted(blocks: Iterable[Block], samples: Sequence[Sample]) -> list[Sample]:
    """The samples that statistics may use: each point's last attempt in a block that was not cut short."""
    whole = sorted((it for it in blocks if it.outcome in (None, "done")), key=lambda it: it.attempt)
    last = {(it.slot, task.key): task.id for it in whole for task in it.tasks}
    ids = set(last.values())
    return [sample for sample in samples if sample.id in ids]
