"""What a VM is made of."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.units import GIB, MIB, format_size, parse_size

RELEASES = ("bullseye", "bookworm", "trixie")
NODES = 2
# The least of each size, and what it must be a multiple of.
_SIZES = {
    "memory": (GIB, 16 * MIB),
    "nvdimm_size": (128 * MIB, 16 * MIB),
    "disk_size": (16 * MIB, 16 * MIB),
    "cxl_size": (256 * MIB, 256 * MIB),
}
_COUNTS = {"cores": range(1, 65), "disks": range(17), "cxl_cards": range(5), "cxl_volatile_cards": range(5)}


@dataclass(frozen=True)
class Settings:
    """Fixed when an instance is created. Sizes are bytes, and `cores` is for each NUMA node."""

    release: str = "bookworm"
    bare: bool = False
    server: bool = False
    cores: int = 2
    memory: int = 4 * GIB
    nvdimm_size: int = 2 * GIB
    labels: bool = True
    disks: int = 6
    disk_size: int = GIB
    cxl_cards: int = 0
    cxl_volatile_cards: int = 0
    cxl_size: int = GIB

    @property
    def cards(self) -> int:
        return self.cxl_cards + self.cxl_volatile_cards

    @classmethod
    def parse(cls, typed: Mapping[str, Any]) -> Settings:
        """Settings from the values that a user gave; None stands for the default."""
        values = {field.name: typed[field.name] for field in fields(cls) if typed.get(field.name) is not None}
        for name, (least, unit) in _SIZES.items():
            if name in values:
                values[name] = size = parse_size(values[name])
                if size < least or size % unit:
                    raise FsrigError(
                        f'The VM\'s {name} is "{typed[name]}". '
                        f"It must be a multiple of {format_size(unit)}, and at least {format_size(least)}."
                    )
        for name, allowed in _COUNTS.items():
            if name in values and values[name] not in allowed:
                raise FsrigError(f"The VM's {name} must be from {allowed[0]} to {allowed[-1]}.")
        if values.get("release", cls.release) not in RELEASES:
            raise FsrigError(f'"{values["release"]}" is no release of the VM. Use {", ".join(RELEASES)}.')
        if values.get("server") and values.get("bare"):
            raise FsrigError("The VM cannot be both bare and a server, whose root needs the LVM tools.")
        if values.get("cxl_cards") and values.get("release") == "bullseye":
            raise FsrigError(
                "The kernel of Debian 11 has no CXL. Give the VM the release bookworm or trixie."
            )
        if values.get("cxl_volatile_cards") and values.get("release") != "trixie":
            raise FsrigError("A volatile CXL card needs Linux 6.3 or later. Give the VM the release trixie.")
        return cls(**values)


def checked_name(name: str) -> str:
    """An instance's name, which becomes a folder's."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise FsrigError(f'"{name}" cannot name a VM. Use letters, digits, dots, hyphens and underscores.')
    return name
