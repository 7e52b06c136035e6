"""The records that cross between the control node, the modules and the runner. They travel as JSON."""

from __future__ import annotations

from typing import Any, Dict, List, Mapping, TypedDict, Union

# A point has one value for each axis. Its settings are the tool's defaults, then the options, then the point.
Point = Dict[str, Union[bool, int, float, str]]
Settings = Mapping[str, Any]
# A workload's untimed scripts, and what its `cache` may ask for.
STEPS = ("setup", "before", "after")
CACHE_STATES = ("cold", "warm")
# `seconds` has the end of each interval. A counter has its gain in each, and a gauge its level at the end.
TimelineRecord = Dict[str, List[float]]
GAUGES = ("dirty", "writeback")


class Geometry(TypedDict):
    chunk: int
    data_disks: int


class CxlFacts(TypedDict):
    persistent: bool
    links: list[str]  # of each card, in the order of the interleave
    granularity: int


class _Special(TypedDict, total=False):
    mode: str  # devdax, for a device that can only be mapped
    cxl: CxlFacts
    count: int  # of its devices, if it has several
    zoned: bool  # only if it is
    precondition: str  # steady or written, only if it is asked for. No discard may then reach its devices


class Target(_Special):
    """An entry of the fact `storage_devices`. Until it is made, this is a prediction with no device."""

    name: str
    kind: str
    device: str | None  # the first of `devices`
    devices: list[str]
    identity: str  # tells its storage from any other across reboots; empty for a loop file
    size: int  # of its smallest device
    model: str
    serial: str
    backing: str  # disk, ram or pmem
    emulated: bool
    dax: bool
    numa_node: int | None
    socket: int | None
    geometry: Geometry | None
    persistence_domain: str | None


class _Elsewhere(TypedDict, total=False):
    other_cpus: dict[str, list[int]]  # remote, all and all-threads; empty where the host cannot give it


class PinnedTarget(Target, _Elsewhere):
    cpus: list[int]


class ChosenProgram(TypedDict):
    version: str  # empty for a program without versions
    prefix: str  # empty for the host's own version
    others: list[str]  # the prefixes of its other versions
    ran: dict[str, str]  # the files that ran for the whole block, such as mkfs, with their checksums


class Provided(TypedDict, total=False):
    """A study's own programs and data in one block."""

    programs: dict[str, ChosenProgram]
    data: dict[str, str]  # each file in $FSRIG_DATA, and the installed file that it is a link to


class LayerRecord(TypedDict, total=False):
    """One layer of a stack, in the host's journal and in `Mounted`."""

    layer: str
    uuid: str
    commands: list[list[str]]  # those that make it
    settings: dict[str, Any]  # of a layer under the filesystem, with the defaults
    members: list[str]  # the devices that it was given
    sample_commands: list[list[str]]  # the one that runs before each sample, and the one after it
    below: list[str]  # in the journal: the identities of the devices that it was given
    devices: list[str]  # what it gives upwards, with `folder`
    bottom: list[str]  # the target's devices that the stack uses
    log: str  # the bottom device of the filesystem's external log, which no layer under it gets
    copies: int  # how often it writes each byte of data, if it mirrors them itself
    down_commands: list[list[str]]  # those that take it down by hand, if `umount` does not
    labels: dict[str, str]  # by device, the UUID that it writes there, if that is not `uuid`
    folder: str
    path: str  # where it is mounted
    mount_command: list[str]
    reopen_commands: list[list[str]]  # what a second mount needs first
    options: list[str]  # as the kernel showed them
    env: dict[str, str]  # for its commands, in a study with programs or data


class Mounted(TypedDict):
    """An entry of the fact `filesystem_mounted`."""

    device: str  # the first that the filesystem is on
    devices: list[str]  # the target's devices that the stack uses, with the log's last
    path: str
    scratch: str
    type: str
    uuid: str
    options: list[str]
    dax: bool
    wants_dax: bool
    commands: list[list[str]]
    mount_command: list[str]
    mkfs_seconds: float | None
    mkfs_counters: dict[str, float] | None
    layers: list[LayerRecord]  # from the bottom up
    provided: Provided


class Tuning(TypedDict):
    governor: str | None
    turbo: bool | None
    smt: bool | None


class TuningFacts(Tuning):
    governors: list[str]
    fixed: list[str]  # the settings that this host has no switch for


class _Isolation(TypedDict, total=False):
    isolated: bool  # set only for a CPU in `isolcpus`


class Cpu(_Isolation):
    cpu: int
    core: int
    socket: int
    node: int


class Processor(TypedDict):
    model: str
    microcode: str | None
    flags: list[str]
    invariant_tsc: bool
    mitigations: dict[str, str]
    cpus: list[Cpu]
    tuning: TuningFacts


class NumaNode(TypedDict):
    cpus: list[int]
    memory: int


class Distribution(TypedDict):
    id: str
    version: str
    family: str
    name: str


class _AddedFacts(TypedDict, total=False):
    kexec: bool  # whether this boot was by kexec, and so skipped the firmware
    module_seconds: dict[str, float]  # to read these facts: the whole `task`, and the host's `cpu` time


class HostFacts(_AddedFacts):
    """The fact `fsrig_host`."""

    hostname: str
    machine_id: str
    boot_id: str
    uid: int
    python: str
    control_node: bool
    virtual: bool
    os: Distribution
    arch: str
    kernel: str
    kernel_build: str
    cmdline: str
    memory: int
    cpu: Processor
    numa: dict[str, NumaNode]
    packages: dict[str, str]


class InstalledTool(TypedDict, total=False):
    """An entry of the fact `tools_installed`."""

    path: str
    version: str
    sha256: str
    source: str
    source_id: str
    source_sha256: str
    patches: list[dict[str, str]]
    libpmem: bool
    fence_fix: bool
    refills: bool
    prefix: str  # of a study's program
    build: str  # likewise, its script
    link: str  # of a study's data, in $FSRIG_DATA


def shipped_name(workload: str) -> str:
    """The entry of `tools_installed` for a workload's `files`."""
    return f"files of {workload}"


class BuiltKernel(InstalledTool, total=False):
    """`version` is its release, and `source_id` its commit or a checksum of its source."""

    config: dict[str, str]  # the changes that were asked for
    compiler: str
    key: str  # of its entry in the control node's cache


class RunningKernel(TypedDict, total=False):
    """What tells one kernel from another. The keys are those of the host's facts."""

    kernel: str
    kernel_build: str
    cmdline: str


class BootedKernel(RunningKernel, total=False):
    """One of a study's kernels on one host. Until its first boot, it has only how it was built."""

    built: BuiltKernel
    mitigations: dict[str, str]
    boot_id: str  # of its latest boot
    boots: int
    kexecs: int  # how many of the boots were by kexec
    failure: str  # why it has been given up, until the run is resumed
    playbook: str  # the process that last tried it


class _Optional(TypedDict, total=False):
    software: dict[str, str]  # the version of every package that the run uses, libraries included
    kernels: dict[str, BootedKernel]  # by the study's names


class Environment(HostFacts, _Optional):
    """`environment.json`. Of the packages, it has only those that the study uses."""

    targets: dict[str, PinnedTarget]
    tools: dict[str, InstalledTool]
    tuning: Tuning


class MetricRecord(TypedDict, total=False):
    unit: str
    better: str | None
    mechanism: bool
    pattern: str | None
    take: str | None
    json_path: str | None


class FileRecord(TypedDict):
    sha256: str
    executable: bool


class WorkloadRecord(TypedDict, total=False):
    """What an adapter may read of a workload in `study.json`."""

    tool: str
    matrix: dict[str, list[Any]]
    options: Settings
    env: dict[str, str]
    run: str | None
    job: str | None
    files: dict[str, FileRecord]
    setup: str | None
    before: str | None
    after: str | None
    cache: str | None
    step_axes: list[str]
    setup_axes: list[str]
    step_estimates: dict[str, float]
    timeout: float | None
    metrics: dict[str, MetricRecord]
    block: str
    cpus: str
    host: dict[str, Any]  # thp and memory, and queue and sysctl by name
    monitors: list[str]


class TaskRecord(TypedDict):
    """One sample to take."""

    id: str
    workload: str
    point: Point
    settings: Settings
    timeout: float
    skip: str | None


class BlockRecord(TypedDict):
    id: str
    target: str
    mounted: Mounted
    tasks: list[TaskRecord]


class RunnerJob(TypedDict):
    """All that the runner is given."""

    run: str
    block: BlockRecord
    workloads: dict[str, WorkloadRecord]
    environment: Environment
    job_texts: dict[str, list[str]]  # each rendered job file, with the ids of the tasks that run it
    failures: int  # the length of the current streak
    max_failures: int
    watches_others: bool
    reserve: list[int]  # the CPUs whose cores other processes are kept off; empty for none
    describes: bool  # whether the outcome is to have the block's surroundings
    kernel: RunningKernel  # what each sample must run on; empty in a study without kernels


class Disturbance(TypedDict, total=False):
    """`others` in a sample's proof: the shares that others took, and the process that took most."""

    cpu: float
    cpu_by: str
    steal: float
    device: float
    device_by: str


class CommandRecord(TypedDict, total=False):
    """A command as it ran. A step that the runner took itself has only argv, the times and exit."""

    argv: list[str]
    env: dict[str, str]
    cwd: str
    user: str | None
    cpus: list[int]
    timed: bool
    step: str  # setup, before or after, for a script of the study's
    stdin: str
    stdin_file: str
    discards_stdout: bool
    exit: int | None  # None if the runner had to kill it
    started: float
    ended: float | None


class RawOutput(TypedDict, total=False):
    """What a command printed, or a file that the tool wrote. A file's argv, stdout and stderr are empty."""

    argv: list[str]
    stdout: str
    stderr: str
    monitor: str  # in whose pass it ran
    step: str  # setup, before or after, for a script of the study's
    file: str  # its name
    gzip: str  # its content, in base64


class Reported(TypedDict, total=False):
    """What a tool says that it did in a timed phase."""

    operations: float
    moved: float  # bytes, read or written
    written: float
    faults: float  # those of its measured work alone
    ramp: float  # the seconds at the start that its counts leave out
    seconds: float  # what they cover; needed with a ramp
    unknown: str  # why its counts are not those of the phase


class PhaseRecord(TypedDict):
    """The counters' totals over a timed phase."""

    metrics: list[str]  # those that it timed; none stands for all
    seconds: float
    counts: dict[str, float]
    tool: Reported


class PhaseTimeline(TypedDict):
    counters: TimelineRecord
    throughput: TimelineRecord  # `seconds` and `bytes`; empty where the tool gives none


class Details(TypedDict, total=False):
    """What is too bulky for a sample's own line."""

    timelines: list[PhaseTimeline]  # one for each of its phases
    stacks: dict[str, float]  # from the outermost function to the innermost, and the percent spent there


class Surroundings(TypedDict, total=False):
    host: dict[str, str]
    device: dict[str, str]
    mkfs: dict[str, str]


class Measurement(TypedDict, total=False):
    """The runner's record of a sample. One that the plan skips ends at `reason`."""

    id: str
    kernel: str
    started: float
    seconds: float
    status: str
    reason: str
    metrics: dict[str, float | None]
    monitors: dict[str, Mapping[str, object]]
    proof: Mapping[str, object]
    flags: dict[str, str]
    files: dict[str, str]
    commands: list[CommandRecord]
    steps: list[CommandRecord]
    raw: list[RawOutput]
    phases: list[PhaseRecord]
    details: Details


class _Described(TypedDict, total=False):
    surroundings: Surroundings
    config: str  # the kernel's


class BlockOutcome(_Described):
    """The runner's last record of a block."""

    outcome: str  # done, interrupted or stopped
    reason: str
    seconds: float
