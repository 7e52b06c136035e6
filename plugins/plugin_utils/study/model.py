"""A study as it is run: one scale applied, values normalised, files read in. This is `study.json`.

Each key is declared in schema/. The classes here narrow the types of some, and add what loading derives.
"""

# ruff: noqa: RUF012 (pydantic copies mutable defaults)
import base64
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ...module_utils.filesystems import FILESYSTEMS
from . import schema
from .axes import FILESYSTEM, REBOOT_SECONDS, Axis

Value = bool | int | float | str
# Of a run folder's records. records/migrate.py reads the earlier ones.
FORMAT = 3
# The rounds of a study that gives none, and has no claim to decide.
USUAL_ROUNDS = 6
CORES = "cores"
SCALES = ("smoke", "quick", "published")


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Filesystem(schema.Filesystem):
    type: schema.FilesystemType

    @property
    def has_files(self) -> bool:
        return FILESYSTEMS[self.type].has_files


class Kernel(schema.KernelBase):
    """With nothing set, the host's own. Paths are absolute, on the control node."""

    patches: list[tuple[str, str]] = []  # the name and text of each
    identity: str = ""  # the commit, or a checksum of the source or the files, as the run began

    @property
    def is_hosts_own(self) -> bool:
        return not (self.package or self.file or self.release or self.source or self.args or self.args_remove)


class Version(schema.BuildBase):
    """One build of a program. Paths are absolute, on the control node."""

    patches: list[tuple[str, str]] = []  # the name and text of each
    optional: bool = False
    identity: str = ""  # the commit, or a checksum of the source, as the run began
    release: str = ""  # the version of a source from Debian


class Program(Version):
    """If it has versions, each is complete, and its own keys are empty."""

    versions: dict[str, Version] = {}


class Data(schema.Data):
    """A path is absolute, on the control node. Once the run has begun, any `source` has its `sha256`."""


class Span(Model):
    """A range of whole numbers. `last` is None for an open end, or "cores" for the target's cores."""

    first: int
    last: int | Literal["cores"] | None


class ShippedFile(Model):
    sha256: str
    executable: bool
    content: str  # in base64
    is_link_out: bool = False  # reached by a link out of a shipped folder, and so never exported

    def read(self) -> bytes:
        return base64.b64decode(self.content)


class Workload(schema.WorkloadBase):
    """`job` is the job file's text. `metrics` also has the tool's, the monitors' and the common metrics."""

    matrix: dict[str, list[Value | Span]] = {}
    files: dict[str, ShippedFile] = {}  # by their paths from the study's folder
    cache: str | None = None
    host: dict[str, Any] = {}  # only the keys of schema.Host that were given
    estimate: float | None = None  # seconds per sample, where the tool cannot tell
    step_estimates: dict[str, float] = {}  # seconds
    step_axes: list[str] = []  # the axes that the steps or `cache` use, which the tool need not know
    setup_axes: list[str] = []  # the axes that `setup` uses: each combination of values has its own block
    before_only: dict[str, list[Value | Span]] = {}  # the axes that bench_only narrowed, as they were
    kinds: dict[str, str] = {}  # size, time, int, bool or word, for the axes and options that the tool knows


class Expect(Model):
    """`ratio` bounds first over second; `scaling` bounds that over the ratio of the two axis values;
    `value` bounds the metric itself and has no `compare`. None leaves an end open."""

    kind: Literal["better", "worse", "same", "no-worse", "ratio", "scaling", "value"]
    low: float | None = None
    high: float | None = None


class Claim(schema.Claim):
    """Besides a workload's axes, `where`, `each` and `compare` take those of the variants, and of
    targets.py. "min" and "max" stand for the ends of a numeric axis."""

    workload: str
    where: dict[str, list[Value | Span]] = {}
    # By axis, the value of each side. Several axes make two combinations. With one axis, None on either
    # side is every other value that `where` allows.
    compare: dict[str, tuple[Value | None, Value | None]] = {}
    expect: Expect

    @property
    def is_against_all(self) -> bool:
        return any(None in sides for sides in self.compare.values())


class Published(Model):
    """A publication's value, in the metric's unit. `point` has the axes that vary in its figure."""

    point: dict[str, Value]
    metric: str
    value: float


class Figure(schema.Figure):
    workload: str
    published: list[Published] = []
    where: dict[str, list[Value | Span]] = {}


class Study(schema.StudyBase):
    format: int = FORMAT  # stored from format 3 on, so that a study.json can be read without its run
    name: str  # may come from the file's name, which is not held to the rules for a typed name
    filesystems: dict[str, Filesystem]
    kernels: dict[str, Kernel] = {}
    programs: dict[str, Program] = {}
    data: dict[str, Data] = {}
    workloads: dict[str, Workload]
    figures: list[Figure] = []
    claims: dict[str, Claim] = {}

    @property
    def axes(self) -> list[Axis]:
        """The axes of the study's variants. All other code learns of them here."""
        found = [Axis(FILESYSTEM, "filesystems", self.filesystems)]
        if self.kernels:
            running = next((name for name, kernel in self.kernels.items() if kernel.is_hosts_own), None)
            found.append(Axis("kernel", "kernels", self.kernels, REBOOT_SECONDS, running))
        for name, program in self.programs.items():
            if program.versions:
                found.append(Axis(name, f"{name} versions", program.versions))
        return found

    @property
    def costly_axes(self) -> list[Axis]:
        """The axes that take time to switch, the slowest first."""
        return sorted((it for it in self.axes if it.switch_seconds), key=lambda it: -it.switch_seconds)

    @property
    def links_rounds(self) -> bool:
        """Whether neighbouring rounds share a switch, such as a boot, and so are correlated."""
        return any(len(axis.values) > 1 for axis in self.costly_axes)
