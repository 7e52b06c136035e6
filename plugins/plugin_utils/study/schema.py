"""The keys of a study file. Checks the shape of what was typed, and is the source of the JSON Schema.

model.py extends these classes for the stored study. A class named ...Base has the keys that both forms share.
"""

import re
import shlex
from collections.abc import Callable, Collection
from functools import partial
from typing import Annotated, Any, Literal, get_args
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic import model_validator as validator
from pydantic_core import PydanticCustomError

from ...module_utils import layers
from ...module_utils.errors import FsrigError
from ...module_utils.filesystems import FILESYSTEMS, recipes
from ...module_utils.linux.knobs import THP_MODES
from ...module_utils.linux.topology import CHOICES
from ...module_utils.targets import KINDS
from ...module_utils.words import quote, suggest
from . import values
from .document import is_null
from .problems import pick

Statistic = Literal["best", "mean", "single"]
BlockKind = Literal["shared", "own", "fresh"]
# What a publication's words are taken to mean: the least and the most by which one side leads, as a factor.
DEGREES = {"slightly": (1.0, 1.25), "much": (1.5, None), "vastly": (5.0, None)}
GRADED = tuple(f"{degree}-{way}" for degree in DEGREES for way in ("better", "worse"))
WORDS = ("better", "worse", "same", "no-worse", *GRADED)
BOUNDS = ("ratio", "scaling", "value")

_SCALAR = {"type": ["string", "number", "boolean"]}
_SCALARS = {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR, "minItems": 1}]}
_AMOUNT = {"type": ["string", "number"]}
_AXIS = {"type": "string", "pattern": r"^\$"}
_PAIR = {"type": "array", "minItems": 2, "maxItems": 2}
Layers = list[dict[str, dict[str, Any]]]


def read(parse: Callable[[Any], Any]) -> BeforeValidator:
    def validate(value: Any) -> Any:
        try:
            return parse(value)
        except FsrigError as error:
            raise PydanticCustomError("fsrig", "{cause}", {"cause": str(error)}) from None

    return BeforeValidator(validate)


def one_of(words: Collection[str], what: str) -> BeforeValidator:
    return read(lambda value: pick(values.text(value), words, what))


def _filesystem_type(value: object) -> str:
    typed = values.text(value)
    try:
        return pick(typed, FILESYSTEMS, "a type of filesystem")
    except FsrigError:
        raise FsrigError(recipes.unsupported(typed)) from None


def _words(value: object) -> str:
    return " ".join(map(values.text, values.listed(value)))


def _mkfs(value: object) -> str:
    typed = " ".join(values.text(part).strip() for part in values.listed(value)).replace("\xa0", " ")
    try:
        words = shlex.split(typed)
    except ValueError:
        raise FsrigError(f"{quote(typed)} has a quote that is never closed.") from None
    if re.search(r"(^|\s)[\u2010-\u2015\u2212]", " ".join(words)):
        raise FsrigError(f"{quote(typed)} has a typographic dash where an option starts. Type a plain -.")
    return shlex.join(words)


def _mount(value: object) -> str:
    typed = ",".join(values.text(part) for part in values.listed(value))
    return re.sub(r"\s*,\s*", ",", re.sub(r"^\s*-o\s+", "", typed)).strip(", \n")


def _url(value: object) -> str:
    """The report links to it, so it can be nothing but a web address."""
    typed = values.text(value).strip().removeprefix("<").removesuffix(">")
    if typed and not re.fullmatch(r"https?://[^\s<>]+", typed, re.IGNORECASE):
        raise FsrigError(f"{quote(typed)} is not a web address. Start it with https://, and use no spaces.")
    return typed


def _doi(value: object) -> str:
    typed = values.text(value).strip()
    bare = re.sub(r"^(doi:\s*|(https?://)?(dx\.)?doi\.org/)", "", typed, flags=re.IGNORECASE)
    if typed and not re.fullmatch(r"10\.[0-9.]+/\S+", bare):
        raise FsrigError(f"{quote(typed)} is not a DOI. Write it like 10.1000/182.")
    return unquote(bare) if "doi.org/" in typed.lower() else bare


def _by_name(value: object) -> object:
    """`[xfs, ext4]` and `xfs:` stand for filesystems with the defaults of that type."""
    if isinstance(value, dict):
        return {
            name: {"type": it} if isinstance(it, str) and not is_null(it) else it
            for name, it in value.items()
        }
    return {values.text(name): None for name in values.listed(value)}


def _by_part(value: object) -> object:
    """A time alone is the tool's."""
    if isinstance(value, dict):
        return value
    values.seconds(value)
    return {"run": value}


Text = Annotated[str, read(values.text), WithJsonSchema(_SCALAR)]
Texts = Annotated[list[Text], BeforeValidator(values.listed), WithJsonSchema(_SCALARS)]
Words = Annotated[str, read(_words), WithJsonSchema(_SCALARS)]
Truth = Annotated[bool, read(values.truth), WithJsonSchema({"type": ["boolean", "string", "integer"]})]
Count = Annotated[int, read(values.count), WithJsonSchema({"type": ["integer", "string"], "minimum": 1})]
Size = Annotated[int, read(values.size), WithJsonSchema(_AMOUNT)]
Time = Annotated[float, read(values.seconds), WithJsonSchema(_AMOUNT)]
FilesystemType = Annotated[
    str,
    read(_filesystem_type),
    WithJsonSchema({"enum": [*FILESYSTEMS], "type": "string"}),
]
# What these mean depends on the workload's tool, so they are read once that is known.
Choices = Annotated[Any, WithJsonSchema(_SCALARS)]
Pair = Annotated[Any, WithJsonSchema({**_PAIR, "items": _SCALAR})]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @validator(mode="before")
    @classmethod
    def _known_keys(cls, typed: Any) -> Any:
        """A key without a value is as if it were absent. An unknown key gets a hint for its error."""
        if is_null(typed):
            return {}
        if not isinstance(typed, dict):
            return typed
        return {
            key: value if key in cls.model_fields else suggest(key, cls.model_fields) + _comma_hint(value)
            for key, value in typed.items()
            if not (key in cls.model_fields and is_null(value))
        }


def _comma_hint(value: object) -> str:
    return " Inside { }, put quotes around text that holds a comma." if value is None else ""


class Source(Section):
    """The publication that the study reproduces."""

    title: Text
    authors: Texts = []
    publisher: Text = ""
    date: Text = ""
    url: Annotated[str, read(_url)] = ""
    doi: Annotated[str, read(_doi)] = ""
    """Such as 10.1000/182, or its address at doi.org."""
    hardware: dict[str, Text] = {}
    """The published machine, part by part. The report shows each part beside this host's."""
    kernel: Text = ""
    statistic: Annotated[Statistic, one_of(get_args(Statistic), "a statistic")] = "mean"
    """How the publication summed up its repeats: `best`, `mean` or `single`."""
    repeats: Count | None = None


class Requirements(Section):
    """What a target must have, for the whole study or for one claim."""

    dax: Truth = False
    """A study that needs DAX refuses a target without it."""
    optane: Truth = False
    """For a claim about Optane's own design. On a CXL card it is `not-testable`."""
    cores: Count = 1
    """With fewer cores, the target is measured, and the claims are `not-testable`."""
    kinds: Annotated[
        list[Annotated[str, one_of(KINDS, "a kind of target")]],
        BeforeValidator(values.listed),
        WithJsonSchema({"anyOf": [{"enum": list(KINDS)}, {"type": "array", "items": {"enum": list(KINDS)}}]}),
    ] = []
    """On other kinds of target, the claims are `not-testable`."""


class Filesystem(Section):
    """How to make and mount a filesystem. `filesystems: [xfs, ext4]` gives the defaults."""

    type: FilesystemType | None = None
    """`xfs`, `ext4`, `ext3`, `ext2`, `btrfs`, `f2fs`, `tmpfs` or `none`. Without `type` or `recipe`, the
    filesystem's name is taken as the recipe.
    """
    recipe: Annotated[Text, Field(exclude=True)] = ""
    """A recipe of the `filesystem` role, such as `xfs-dax`. The other keys replace the recipe's."""
    mkfs: Annotated[str, read(_mkfs), WithJsonSchema(_SCALARS)] = ""
    """Options for mkfs, without the device."""
    mount: Annotated[str, read(_mount), WithJsonSchema(_SCALARS)] = ""
    """Mount options. Inside `{ }`, quote a list with commas: `"noatime,dax"`."""
    extsize: Size | None = None
    """XFS only: the extent size hint for new files."""
    align: Truth = True
    """Gives an array's geometry to mkfs, unless `mkfs` has its own."""
    under: Annotated[Layers, read(partial(layers.listed, "under"))] = []
    """Layers between the target and the filesystem. fsrig ships none."""
    over: Annotated[Layers, read(partial(layers.listed, "over"))] = []
    """Layers on the filesystem, from the bottom up, such as `[overlay]`."""
    optional: Truth = False
    """Runs only when `bench_only` names it."""


class KernelBase(Section):
    package: Words = ""
    """A package as apt names it, such as `linux-image-amd64/bookworm-backports`."""
    file: Texts = []
    """A bzImage, the tarball of `make tar-pkg`, or one kernel's .deb files, on the control node."""
    release: Text = ""
    """A kernel that is installed on the host."""
    source: Text = ""
    """A git tree, folder or tarball to build on the control node, or `debian` for Debian 12's source."""
    ref: Text = ""
    """A commit, tag or branch of the source. Without one, a folder is built as it stands."""
    config: dict[str, Text] = {}
    """Changes to the host's own config, such as `{XFS_DEBUG: n}`."""
    args: Words = ""
    """Arguments to add to the command line."""
    args_remove: Words = ""
    """Arguments to remove, each whole or by its name."""
    optional: Truth = False
    """Runs only when `bench_only` names it."""


class Kernel(KernelBase):
    """A kernel to boot. Give at most one of `package`, `file`, `release` and `source`; none means the host's
    own.
    """

    patches: Texts = []
    """Patch files to apply to the source, in order."""


class MetricDefinition(Section):
    """A number in the output of `run` or `after`."""

    unit: Text = ""
    better: Annotated[Literal["higher", "lower"], one_of(("higher", "lower"), "a direction")] | None = None
    """`higher` or `lower`."""
    mechanism: Truth = False
    """It is not a timing, so it holds on emulated storage too."""
    pattern: Text | None = None
    """A regular expression with one group, which holds the number."""
    json_path: Text | None = None
    """Where the number is in the JSON output, such as `jobs[0].read.bw`."""


class Estimate(Section):
    """How long the tool takes, and each untimed step."""

    run: Time | None = None
    setup: Time | None = None
    before: Time | None = None
    after: Time | None = None


_BY_PART = {
    "type": [*_AMOUNT["type"], "object"],
    "properties": dict.fromkeys(Estimate.model_fields, _AMOUNT),
    "additionalProperties": False,
}


class HostSize(Section):
    """A size that follows the host, in whole MiB."""

    of: Annotated[Literal["target", "ram"], one_of(("target", "ram"), "something that a size can follow")]
    times: Annotated[float, read(values.number), WithJsonSchema(_AMOUNT)] = 1.0
    min: Size | None = None
    max: Size | None = None


class Host(Section):
    """Settings of the host for each sample. Any value may be `$AXIS`."""

    queue: dict[str, Text] = {}
    """Files of the target's queue in sysfs, such as `scheduler` and `read_ahead_kb`."""
    sysctl: dict[str, Text] = {}
    """Sysctls by their dotted names."""
    thp: Annotated[Text, WithJsonSchema({"anyOf": [{"enum": [*THP_MODES]}, _AXIS]})] | None = None
    """Transparent huge pages: `always`, `madvise` or `never`."""
    memory: Text | None = None
    """A limit on the sample's commands and their page cache, or `none`."""


class WorkloadBase(Section):
    tool: Text
    """`fio`, `command` or another tool."""
    matrix: dict[str, Choices] = {}
    """Axes and their values. Every combination is a point. Ranges are `1..28` and `1..cores`."""
    options: dict[str, Annotated[Any, WithJsonSchema({"type": [*_SCALAR["type"], "object", "null"]})]] = {}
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
    cpus: Annotated[Text, WithJsonSchema({"anyOf": [{"enum": [*CHOICES]}, _AXIS]})] = "local"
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


_BOUNDS = {
    "type": "object",
    "properties": {kind: {**_PAIR, "items": {"type": ["number", "string", "null"]}} for kind in BOUNDS},
    "additionalProperties": False,
}


class Claim(Section):
    """A statement that gets a verdict. Its axes are the workload's, `filesystem`, `kernel` and `backing`.

    `backing` is `ram`, `disk` or `pmem`, and compares two targets of one host. `expect` is one of:

    - `better`, `worse`: the first side is so by more than the margin.
    - `same`: the sides are within the margin of each other.
    - `no-worse`: the first side is the same or better.
    - `slightly-better`, `much-better`, `vastly-better`: by a factor of 1 to 1.25, at least 1.5, or
      at least 5. Likewise with `-worse`.
    - `{ratio: [1.5, 1.9]}`: the ratio is in that range. `null` leaves an end open.
    - `{scaling: [0.8, null]}`: the ratio, divided by the ratio of the two axis values. 1 is linear.
    - `{value: [1m, 4m]}`: the metric itself is in that range. It takes no `compare`.
    """

    says: Text = ""
    """The claim, in a sentence."""
    workload: Text = ""
    """May be left out where the study has one workload."""
    metric: Text
    """A metric of the tool, of a monitor, or of your own."""
    where: dict[str, Choices] = {}
    """Only these values of an axis. Also takes `16..`, `2..8`, `min` and `max`."""
    each: Texts = []
    """The claim must hold at each value of these axes. Other axes are pooled."""
    throughout: Texts = []
    """These axes stay pooled, but the claim is contradicted if one of their values clearly breaks it. This
    needs fewer rounds than `each`.
    """
    compare: dict[str, Pair] = {}
    """One axis and two of its values, such as `{filesystem: [xfs, ext4]}`. `others`, on either side,
    stands for each of the other values.
    """
    expect: Annotated[Any, WithJsonSchema({"anyOf": [{"enum": list(WORDS)}, _BOUNDS]})]
    """A word, or a range of the ratio, the scaling or the value."""
    margin: Annotated[float, read(values.margin), WithJsonSchema(_AMOUNT)] = 0.05
    """The difference that still counts as the same, such as `10%`."""
    published: Text = ""
    """The publication's own figure, in words."""
    since: Text = ""
    """What is known to have changed since the publication. The report shows it with the verdict."""
    needs: Requirements = Field(default_factory=Requirements)
    """What a target must have for this claim."""


class Figure(Section):
    """A chart in the report."""

    title: Text
    workload: Text = ""
    metric: Texts = Field(default=[], exclude=True)
    metrics: Texts = []
    x: Text = "filesystem"
    """The axis along the bottom."""
    series: Text | None = None
    """A line or bar for each value of this axis."""
    panels: Texts = []
    """At most two axes: rows, then columns."""
    where: dict[str, Choices] = {}
    published: Annotated[Any, WithJsonSchema({"type": ["string", "array"], "items": {"type": "object"}})] = []
    """The publication's values, drawn beside ours: rows such as `{filesystem: xfs, bandwidth: 2.4 GB/s}`, or
    the path of a CSV file with such columns."""
    linear: Truth = False
    """Also draws perfect scaling."""
    log: Truth = False
    """Makes the metric's scale logarithmic."""


class StudyBase(Section):
    name: Annotated[str, read(values.name)] = ""
    """Part of a run's default name. By default the file's name."""
    title: Text = ""
    question: Text = ""
    source: Source | None = None
    needs: Requirements = Field(default_factory=Requirements)
    guesses: Texts = []
    """Settings that the source leaves open, and what was chosen."""
    deviations: Texts = []
    """Where the study departs from its source."""
    rounds: Count | None = None
    """A fixed number of rounds. Without it, a run goes on until its claims are decided."""


class StudyFile(StudyBase):
    """An fsrig study. Keys that start with `x-` are ignored, so they can hold YAML anchors."""

    filesystems: Annotated[dict[str, Filesystem], read(_by_name)]
    """The filesystems, by name."""
    kernels: dict[str, Kernel] = {}
    """Kernels by name. They take turns, as the axis `kernel`."""
    workloads: dict[str, Workload]
    """The workloads, by name."""
    figures: Annotated[list[Figure], BeforeValidator(values.listed)] = []
    """A list of charts. By default the report chooses."""
    claims: dict[str, Claim] = {}
    """The claims, by name."""
    scales: Any = None
    """What `smoke`, `quick` and `published` change in the study, such as `{smoke: {rounds: 1}}`. Mappings
    merge, lists and values replace, and `null` removes a key. Without it, every scale is the same.
    """


SCALED = (
    *("rounds", "needs", "guesses", "deviations"),
    *("filesystems", "kernels", "workloads", "figures", "claims"),
)
