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
    """The published machine, part by part."""
    kernel: Text = ""
    statistic: Annotated[Statistic, one_of(get_args(Statistic), "a statistic")] = "mean"
    """How the publication summed up its repeats."""
    repeats: Count | None = None


class Requirements(Section):
    """What a target must have."""

    dax: Truth = False
    cores: Count = 1
    kinds: Annotated[
        list[Annotated[str, one_of(KINDS, "a kind of target")]],
        BeforeValidator(values.listed),
        WithJsonSchema({"anyOf": [{"enum": list(KINDS)}, {"type": "array", "items": {"enum": list(KINDS)}}]}),
    ] = []
    """Any one of these kinds of target."""


class Filesystem(Section):
    """How to make and mount a filesystem."""

    type: FilesystemType | None = None
    """Without a type or a recipe, the filesystem's name is taken as the recipe."""
    recipe: Annotated[Text, Field(exclude=True)] = ""
    """A recipe of the filesystem role, such as xfs-dax. The other keys replace the recipe's."""
    mkfs: Annotated[str, read(_mkfs), WithJsonSchema(_SCALARS)] = ""
    """Options for mkfs, without the device."""
    mount: Annotated[str, read(_mount), WithJsonSchema(_SCALARS)] = ""
    """Mount options, with commas."""
    extsize: Size | None = None
    """XFS only: the extent size hint for new files."""
    align: Truth = True
    """Give an array's geometry to mkfs, unless mkfs has its own."""
    under: Annotated[Layers, read(partial(layers.listed, "under"))] = []
    """The layers between the target and the filesystem, from the bottom up."""
    over: Annotated[Layers, read(partial(layers.listed, "over"))] = []
    """The layers that are mounted on the filesystem, from the bottom up."""
    optional: Truth = False
    """Runs only when bench_only names it."""


class KernelBase(Section):
    package: Words = ""
    """As apt names it, such as linux-image-amd64/bookworm-backports."""
    file: Texts = []
    """A bzImage, or the packages of one kernel, on the control node."""
    release: Text = ""
    """A kernel that is installed on the host."""
    source: Text = ""
    """To build: a git tree, a folder or a tarball on the control node, or the word debian."""
    ref: Text = ""
    """A commit, tag or branch of the source. Without one, a folder is built as it stands."""
    config: dict[str, Text] = {}
    """Changes to the host's own config, such as XFS_DEBUG: n."""
    args: Words = ""
    """To add to the command line."""
    args_remove: Words = ""
    optional: Truth = False
    """Runs only when bench_only names it."""


class Kernel(KernelBase):
    """A kernel to boot. With no key, it is the host's own."""

    patches: Texts = []


class MetricDefinition(Section):
    """A number in a command's output."""

    unit: Text = ""
    better: Annotated[Literal["higher", "lower"], one_of(("higher", "lower"), "a direction")] | None = None
    mechanism: Truth = False
    """Not a timing, so it holds on emulated storage too."""
    pattern: Text | None = None
    """A regular expression with one group, which holds the number."""
    json_path: Text | None = None
    """Where the number is in the JSON that the command prints, such as jobs[0].read.bw."""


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
    """Set for each sample, read back as proof, and put back. Any value may be $axis."""

    queue: dict[str, Text] = {}
    """Files of the target's queue in sysfs, such as scheduler, read_ahead_kb and nr_requests."""
    sysctl: dict[str, Text] = {}
    thp: Annotated[Text, WithJsonSchema({"anyOf": [{"enum": [*THP_MODES]}, _AXIS]})] | None = None
    """Transparent huge pages."""
    memory: Text | None = None
    """A cgroup's limit on the sample's commands, page cache included; or none."""


class WorkloadBase(Section):
    tool: Text
    matrix: dict[str, Choices] = {}
    """Axes and their values. Every combination is a point. Ranges are 1..28 and 1..cores."""
    options: dict[str, Annotated[Any, WithJsonSchema({"type": [*_SCALAR["type"], "object", "null"]})]] = {}
    """The tool's settings that are the same at every point."""
    env: dict[str, Text] = {}
    """Environment variables. Values may refer to axes, $FSRIG_DIR and fsrig's other variables."""
    run: Text | None = None
    """For the command tool: a shell command. Each axis is an environment variable."""
    job: Text | None = None
    """For fio: a job file's path, relative to the study, or its text."""
    packages: Texts = []
    """To install, by the distribution's names."""
    setup: Text | None = None
    """An untimed script, run once on each new filesystem, in $FSRIG_SHARED."""
    before: Text | None = None
    """An untimed script, run before each sample, in its folder."""
    after: Text | None = None
    """An untimed script, run after each sample, in its folder."""
    cache: Choices = None
    """cold or warm, or $AXIS for an axis of those: the state of the cache as a sample starts."""
    metrics: dict[str, MetricDefinition] = {}
    filesystems: Texts = []
    """Only these filesystems."""
    block: Annotated[BlockKind, one_of(get_args(BlockKind), "a kind of block")] = "shared"
    """own: a new filesystem for this workload. fresh: a new one for each point."""
    cpus: Annotated[Text, WithJsonSchema({"anyOf": [{"enum": [*CHOICES]}, _AXIS]})] = "local"
    """A thread of each core near the target, of another socket, or of the host; all threads; or $axis."""
    per_core: Texts = []
    """Axes that count threads. Values above the target's cores are left out."""
    monitors: Texts = []
    """Run in a second, untimed pass over each sample."""
    timeout: Time | None = None
    """A sample that takes longer is killed."""
    optional: Truth = False
    """Runs only when bench_only names it."""


class Workload(WorkloadBase):
    """A tool, and the points at which it is measured."""

    files: Texts = []
    """Files or folders beside the study. On the host they are in $FSRIG_FILES."""
    host: Host = Field(default_factory=Host)
    estimate: Annotated[Estimate, read(_by_part), WithJsonSchema(_BY_PART)] = Field(default_factory=Estimate)
    """How long a sample takes, where the tool cannot tell. Or a time for run, setup, before and after."""


_BOUNDS = {
    "type": "object",
    "properties": {kind: {**_PAIR, "items": {"type": ["number", "string", "null"]}} for kind in BOUNDS},
    "additionalProperties": False,
}


class Claim(Section):
    """A statement that gets a verdict."""

    says: Text = ""
    workload: Text = ""
    """May be left out where the study has one workload."""
    metric: Text
    where: dict[str, Choices] = {}
    """Only these values of an axis. Takes ranges such as 16.., min and max."""
    each: Texts = []
    """The claim must hold at each value of these axes. Other axes are pooled."""
    throughout: Texts = []
    """These axes are pooled, but no value of theirs may be shown to break the claim."""
    compare: dict[str, Pair] = {}
    """One axis and two of its values: the first is set against the second, which may be `others`."""
    expect: Annotated[Any, WithJsonSchema({"anyOf": [{"enum": list(WORDS)}, _BOUNDS]})]
    """A word, or a range of the ratio, the scaling or the value."""
    margin: Annotated[float, read(values.margin), WithJsonSchema(_AMOUNT)] = 0.05
    """What counts as the same, such as 5%."""
    published: Text = ""
    """The publication's own figure, in words."""
    since: Text = ""
    """What is known to have changed since the publication. The report shows it with the verdict."""
    needs: Requirements = Field(default_factory=Requirements)


class Figure(Section):
    """A chart in the report."""

    title: Text
    workload: Text = ""
    metric: Texts = Field(default=[], exclude=True)
    metrics: Texts = []
    x: Text = "filesystem"
    series: Text | None = None
    """A line or bar for each value of this axis."""
    panels: Texts = []
    """At most two axes: rows, then columns."""
    where: dict[str, Choices] = {}
    linear: Truth = False
    """Also draw perfect scaling."""
    log: Truth = False


class StudyBase(Section):
    name: Annotated[str, read(values.name)] = ""
    """By default the file's name."""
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
    """An fsrig study: filesystems, workloads, and the claims to test on them."""

    filesystems: Annotated[dict[str, Filesystem], read(_by_name)]
    kernels: dict[str, Kernel] = {}
    """They take turns, as the axis `kernel`."""
    workloads: dict[str, Workload]
    figures: Annotated[list[Figure], BeforeValidator(values.listed)] = []
    claims: dict[str, Claim] = {}
    scales: Any = None
    """Overlays for smoke, quick and published: mappings merge, lists and values replace, null removes."""


SCALED = (
    *("rounds", "needs", "guesses", "deviations"),
    *("filesystems", "kernels", "workloads", "figures", "claims"),
)
