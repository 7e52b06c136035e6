"""A program or a file that is to be put on a host."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.records import InstalledTool
from .cache import Entry

ROLES = Path(__file__).resolve().parents[3] / "roles"


@dataclass(frozen=True)
class Item:
    """Its key is a hash of its inputs, and is known without fetching it. It has `lay_out` or `fetch`."""

    name: str
    kind: str  # as in toolstore.Request
    key: str = ""
    packages: list[str] = field(default_factory=list)
    build_packages: list[str] = field(default_factory=list)
    # Puts the patched sources in an empty folder. Returns their top, and what is to be recorded of them.
    lay_out: Callable[[Path], tuple[Path, InstalledTool]] | None = None
    command: str = ""  # builds it, in the sources
    output: str = ""  # the name of its one file. Without it, a program is all of $FSRIG_PREFIX
    fetch: Callable[[], Entry] | None = None
    strip: int = 0
    # Gives the user's own files that it is built from, by identity. A run keeps them for its reruns.
    given: Callable[[], dict[str, Path]] = dict
    # What a study says of it. A cached build may have come by another path, or under another name.
    facts: InstalledTool = field(default_factory=InstalledTool)
    link: str = ""  # another name for it, below fsrig_prefix

    @property
    def folder(self) -> str:
        return f"{self.name}-{self.key}"
