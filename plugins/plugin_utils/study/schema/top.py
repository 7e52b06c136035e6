"""The keys at the top level of a study file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from .. import values
from ..document import is_null
from .base import Count, Section, Text, Texts, read
from .claims import Claim, Figure, Requirements
from .filesystems import Filesystem
from .kernels import Kernel
from .programs import Data, Program
from .source import Source
from .workloads import Workload


def _by_name(value: object) -> object:
    """`[xfs, ext4]` and `xfs:` stand for filesystems with the defaults of that type."""
    if isinstance(value, dict):
        return {
            name: {"type": it} if isinstance(it, str) and not is_null(it) else it
            for name, it in value.items()
        }
    return {values.text(name): None for name in values.listed(value)}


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
    programs: dict[str, Program] = {}
    """Programs to build, by name."""
    data: dict[str, Data] = {}
    """Files to send to the hosts, by name."""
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
    *("filesystems", "kernels", "programs", "data", "workloads", "figures", "claims"),
)
