"""No filesystem: the stack ends in the device itself, which is the ceiling for any filesystem on it."""

from __future__ import annotations

from ..errors import FsrigError
from .base import Recipe


class NoFilesystem(Recipe):
    type = "none"
    packages = ["e2fsprogs"]  # for the label that the device gets when a block ends
    mkfs_flags = ""
    has_files = False
    spans_devices = True
    takes_zones = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mount:
            raise FsrigError("the type none is never mounted. Remove the mount options.")
