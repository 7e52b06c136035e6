"""The keys of an entry of `workloads`."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, WithJsonSchema

from ....module_utils.linux.topology import CHOICES
from .. import values
from .base import AMOUNT, AXIS, SCALAR, Choices, Section, Size, Text, Texts, Time, Truth, one_of, read
from .host import Host

BlockKind = Literal["shared", "own", "fresh"]
Take = Literal["last", "mean", "sum", "worst"]
Followed = Literal["target", "ram", "cores"]


def _by_part(value: object) -> object:
    """A time alone is the tool's."""
    if isinstance(value, dict):
        return value
    values.seconds(value)
    return {"run": value}


class MetricDefinition(Section):
    """A number in the output of `run` or `after`."""

    unit: Text = ""
    better: Annotated[Literal["higher", "lower"], one_of(("higher", "lower"), "a direction")] | None = None
    """`higher` or `lower`."""
    mechanism: Truth = False
    """It is not a timing, so it holds on emulated storage too."""
    pattern: Text | None = None
    """A regular expression with one group, which holds the number."""
    take: Annotated[Take, one_of(get_args(Take), "a way to take several matches")] | None = None
    """Of the pattern's matches, the `last` (the default), `mean`, `sum`, or `worst` by `better`."""
    json_path: Text | None = None
    """Where the number is in the JSON output, such as `jobs[0].read.bw`."""


class Estimate(Section):
    """How long the tool takes, and each untimed step."""

    run: Time | None = None
    setup: Time | None = None
    before: Time | None = None
    after: Time | None = None


_BY_PART = {
    "type": [*AMOUNT["type"], "object"],
    "properties": dict.fromkeys(Estimate.model_fields, AMOUNT),
    "additionalProperties": False,
}


class HostValue(Section):
    """A size or count that follows the host, or other settings."""

    of: Annotated[Followed, one_of(get_args(Followed), "something that a value can follow")] | None = None
    total: Size | None = None
    times: Annotated[float, read(values.number), WithJsonSchema(AMOUNT)] = 1.0
    divided_by: Texts | None = None
    min: Size | None = None
    max: Size | None = None


class WorkloadBase(Section):
    tool: Text
    """`fio`, `command` or another tool."""
    matrix: dict[str, Choices] = {}
    """Axes and their values. Every combination is a point. Ranges are `1..28` and `1..cores`."""
    options: dict[str, Annotated[Any, WithJsonSchema({"type": [*SCALAR["type"], "object", "null"]})]] = {}
    """The tool's settings. An axis of the same name overrides one."""
    env: dict[str, Text] = {}
    """Environment variables. Values may refer to axes, `$FSRIG_DIR` and fsrig's other variables."""
    run: Text | None = None
    """For `command`: a bash script."""
    job: Text | None = None
    """For `fio`: a job file's path, relative to the study, or its text."""
    packages: Texts = []
    """Packages to install, by the distribution's names."""
    setup: Text | None = None
    """An untimed script, run once on each new filesystem, in `$FSRIG_SHARED`."""
    before: Text | None = None
    """An untimed script, run before each sample, in its folder."""
    after: Text | None = None
    """An untimed script, run after each sample, even a failed one, in its folder."""
    cache: Choices = None
    """The page cache as a sample starts: `cold`, `warm` or `$AXIS`. By default it is left as it is."""
    metrics: dict[str, MetricDefinition] = {}
    """Your own metrics, by name."""
    filesystems: Texts = []
    """Only these filesystems."""
    block: Annotated[BlockKind, one_of(get_args(BlockKind), "a kind of block")] = "shared"
    """`shared` uses the same mkfs as other workloads. `own` has one for this workload, as does any with a
    `setup`. `fresh` has one for each point.
    """
    cpus: Annotated[Text, WithJsonSchema({"anyOf": [{"enum": [*CHOICES]}, AXIS]})] = "local"
    """`local`, `remote`, `all`, `all-threads` or `$AXIS`."""
    per_core: Texts = []
    """Axes that count threads. Values above the target's cores are left out."""
    monitors: Texts = []
    """Monitors, such as `perf`. Each repeats the sample, untimed."""
    timeout: Time | None = None
    """A sample that takes longer is killed. By default: 4 times its set length plus 5 minutes, or 20 times
    its estimate plus 30 minutes, or 4 hours; and a second more for every 2 MiB of its files.
    """
    optional: Truth = False
    """Runs only when `bench_only` names it."""


class Workload(WorkloadBase):
    """A tool, and the points at which it is measured."""

    files: Texts = []
    """Files or folders beside the study, up to 16 MiB and 1,000 files. On the host they are in
    `$FSRIG_FILES`.
    """
    host: Host = Field(default_factory=Host)
    """Settings of the host for each sample."""
    estimate: Annotated[Estimate, read(_by_part), WithJsonSchema(_BY_PART)] = Field(default_factory=Estimate)
    """How long a sample takes, where the tool cannot tell. Or a mapping with a time for each of `run`,
    `setup`, `before` and `after`.
    """
