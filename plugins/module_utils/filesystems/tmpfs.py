"""tmpfs: the ceiling to compare with. Its files are in memory, and the target only lends it a name."""

from __future__ import annotations

import mmap
import re
from dataclasses import replace

from ..errors import FsrigError
from ..linux.facts import memory
from ..units import MIB, format_size, parse_size
from .base import Recipe

_LIMITS = {"size": r"[1-9]\d*[kmgt%]?", "nr_blocks": r"[1-9]\d*", "nr_inodes": r"[1-9]\d*[kmg]?"}


class Tmpfs(Recipe):
    type = "tmpfs"
    packages = []
    mkfs_flags = ""
    on_device = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for option in self.mount:
            key, _, value = option.partition("=")
            if key in _LIMITS and not re.fullmatch(_LIMITS[key], value, re.IGNORECASE):
                raise FsrigError(
                    f'the mount option "{option}" sets no limit, so tmpfs could take all of the memory. '
                    "Give a whole number above 0, as in size=4g, or remove it."
                )

    def limit(self, size: int | None) -> int:
        """What its files may take. By default that is the target's size, up to half of the memory."""
        total = memory("MemTotal")
        for key, _, value in (option.partition("=") for option in reversed(self.mount)):
            if key == "size":
                return total * int(value[:-1]) // 100 if value.endswith("%") else parse_size(value)
            if key == "nr_blocks":
                return int(value) * mmap.PAGESIZE
        return min(size or total, total // 2 // MIB * MIB)

    def within(self, size: int | None) -> Tmpfs:
        """With its limit spelt out, and closed to other users, as the root of any other type is."""
        usual = {"size": str(self.limit(size)), "mode": "755"}
        given = {option.partition("=")[0] for option in self.mount}
        added = (f"{key}={value}" for key, value in usual.items() if key not in given)
        return replace(self, mount=(*added, *self.mount))

    def obstacle(self, size: int | None, dax: bool) -> str | None:
        limit, available = self.limit(size), memory("MemAvailable")
        if limit > 0.9 * available:
            return (
                f"tmpfs could grow to {format_size(limit)}, and only {format_size(available)} of memory is "
                "available. Give it a smaller size= among its mount options."
            )
        return super().obstacle(None, dax)

    def notice(self, size: int | None) -> str | None:
        return (
            f"tmpfs does not use the target, and takes up to {format_size(self.limit(size))} of the host's "
            f"{format_size(memory('MemTotal'))} of memory."
        )
