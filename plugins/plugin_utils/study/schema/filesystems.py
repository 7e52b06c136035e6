"""The keys of an entry of `filesystems`."""

import re
import shlex
from functools import partial
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from ....module_utils import layers
from ....module_utils.errors import FsrigError
from ....module_utils.filesystems import FILESYSTEMS, recipes, zfs
from ....module_utils.words import quote
from .. import values
from ..problems import pick
from .base import (
    AMOUNT,
    SCALARS,
    Section,
    Size,
    Text,
    Texts,
    Truth,
    read,
)


def _filesystem_type(value: object) -> str:
    typed = values.text(value)
    try:
        return pick(typed, FILESYSTEMS, "a type of filesystem")
    except FsrigError:
        raise FsrigError(recipes.unsupported(typed)) from None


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


Layers = list[dict[str, dict[str, Any]]]
FilesystemType = Annotated[
    str,
    read(_filesystem_type),
    WithJsonSchema({"enum": [*FILESYSTEMS], "type": "string"}),
]


class Filesystem(Section):
    """How to make and mount a filesystem. `filesystems: [xfs, ext4]` gives the defaults."""

    type: FilesystemType | None = None
    """`xfs`, `ext4`, `ext3`, `ext2`, `btrfs`, `f2fs`, `zfs`, `tmpfs` or `none`. Without `type` or `recipe`,
    the filesystem's name is taken as the recipe.
    """
    recipe: Annotated[Text, Field(exclude=True)] = ""
    """A recipe of the `filesystem` role, such as `xfs-dax`. The other keys replace the recipe's."""
    mkfs: Annotated[str, read(_mkfs), WithJsonSchema(SCALARS)] = ""
    """Options for mkfs, without the device."""
    mount: Annotated[str, read(_mount), WithJsonSchema(SCALARS)] = ""
    """Mount options. Inside `{ }`, quote a list with commas: `"noatime,dax"`."""
    extsize: Size | None = None
    """XFS only: the extent size hint for new files."""
    align: Truth = True
    """Gives an array's geometry to mkfs, unless `mkfs` has its own."""
    count: Annotated[int, read(recipes.parse_count), WithJsonSchema(AMOUNT)] = 1
    """How many of the target's devices to use. Several need btrfs, ZFS, md, lvm or `type: none`."""
    log: Size | None = None
    """XFS and ext4: the size of an external log or journal, on the target's last device."""
    vdev: Annotated[str, read(zfs.parse_vdev), WithJsonSchema({"enum": [*zfs.VDEVS], "type": "string"})] = ""
    """ZFS: `stripe`, `mirror`, or `raidz1` to `raidz3`. The default is a stripe."""
    properties: Annotated[dict[str, str], read(zfs.parse_properties), WithJsonSchema({"type": "object"})] = {}
    """ZFS: properties of the pool and its dataset, such as `{ashift: 12, recordsize: 8k}`."""
    under: Annotated[Layers, read(partial(layers.listed, "under"))] = []
    """Layers below the filesystem, from the bottom up: `md`, `crypt` or `lvm`."""
    over: Annotated[Layers, read(partial(layers.listed, "over"))] = []
    """Layers on the filesystem, from the bottom up: `overlay`, `fuse` or `nfs`."""
    kernels: Texts = []
    """Only on these of the study's kernels, for a feature that the others lack."""
    optional: Truth = False
    """Runs only when `bench_only` names it."""
