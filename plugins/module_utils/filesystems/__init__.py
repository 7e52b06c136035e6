"""The types of filesystem, by the name that a recipe gives as `type`."""

from __future__ import annotations

from .base import Recipe
from .btrfs import Btrfs
from .ext2 import Ext2
from .ext3 import Ext3
from .ext4 import Ext4
from .f2fs import F2fs
from .none import NoFilesystem
from .tmpfs import Tmpfs
from .xfs import Xfs
from .zfs import Zfs

_ALL: tuple[type[Recipe], ...] = (Xfs, Ext4, Ext3, Ext2, Btrfs, F2fs, Zfs, Tmpfs, NoFilesystem)
FILESYSTEMS = {each.type: each for each in _ALL}
