"""A variant is what takes turns on a target. It has one value on each of the axes in `Study.axes`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

# Every study has this axis, and it comes first.
FILESYSTEM = "filesystem"
KERNEL = "kernel"
# Shutting down, the firmware, booting, and bringing the targets up again.
REBOOT_SECONDS = 180.0


@dataclass(frozen=True)
class Axis:
    name: str
    plural: str  # as plans and reports name its values. It also seeds their order
    values: dict[str, Any]  # the study's own section. Each definition in it has `optional`
    # The cost of changing its value, on top of a new block. Blocks are ordered to pay it seldom.
    switch_seconds: float = 0.0
    initial: str | None = None  # the value that is in effect when a run starts

    def keep(self, names: Collection[str]) -> None:
        """Remove all other values from the study."""
        for name in self.values.keys() - names:
            del self.values[name]


class Variant(dict[str, str]):
    """{axis: value}, in the order of the study's axes. It is used as a key, so it must not be changed."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    @property
    def name(self) -> str:
        """Such as xfs/stock. The ids and the order of blocks are also made from it."""
        return "/".join(self.values())

    def having(self, axis: str, value: object) -> "Variant":
        return Variant(self | {axis: str(value)})
