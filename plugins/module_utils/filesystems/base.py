"""What a type of filesystem is. The class describes the type; an instance is one way to make and mount it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import ClassVar, Sequence
from uuid import NAMESPACE_OID, uuid5

from ..errors import FsrigError
from ..records import Geometry
from ..units import MIB, format_size
from .options import suboptions

_OWN_GEOMETRY = {"su", "sw", "sunit", "swidth", "noalign", "stride", "stripe_width", "stripe-width"}


def derived_uuid(uuid: str, part: str) -> str:
    """For a part of a stack that must not share the filesystem's UUID."""
    return str(uuid5(NAMESPACE_OID, f"{uuid} {part}"))


@dataclass(frozen=True)
class Recipe:
    type: ClassVar[str]
    packages: ClassVar[list[str]]  # unless a distribution's vars file names others
    drivers: ClassVar[tuple[str, ...]] = ()  # modules that a kernel needs, beside the one of its name
    # The options that keep to the target, as getopt takes them. The rest read a file, name a device,
    # set the UUID or make no filesystem.
    mkfs_flags: ClassVar[str]
    mkfs_long_flags: ClassVar[str] = ""
    # A full, read-only check, and a pattern for how a clean one ends.
    check_command: ClassVar[list[str]] = []
    check_passed: ClassVar[str]
    # What mkfs chose: a command for the mounted {device} or its {path}, and a pattern of a name and a value.
    features_command: ClassVar[list[str]] = []
    features_pattern: ClassVar[str] = ""
    on_device: ClassVar[bool] = True  # false where files are in memory: no mkfs, check or cold cache
    has_files: ClassVar[bool] = True  # false where the stack ends in the device itself
    spans_devices: ClassVar[bool] = False  # takes several devices by itself
    forget_command: ClassVar[list[str]] = []  # has the kernel forget such devices, once they are unmounted
    log_sizes: ClassVar[tuple[int, int] | None] = None  # the least and the most, if its log can be external
    takes_zones: ClassVar[bool] = False
    has_dax: ClassVar[bool] = False
    has_extsize: ClassVar[bool] = False
    has_vdevs: ClassVar[bool] = False
    copies_on_write: ClassVar[bool] = False
    buffers_partial_blocks: ClassVar[bool] = False  # takes such direct I/O through the cache, unasked
    skips_replay: ClassVar[bool] = False  # may mount a read-only device with its log unreplayed, and not fail
    nodiscard_option: ClassVar[tuple[str, str] | None] = None  # if mkfs discards the device without it
    mounts_with_discard: ClassVar[bool] = False  # by default, on some kernels
    show_all: ClassVar[tuple[str, ...]] = ()  # mount options without which some files could be hidden

    mkfs: tuple[tuple[str, str], ...]
    mount: tuple[str, ...]
    extsize: int | None
    align: bool
    count: int = 1  # the target's first so many devices
    log: int | None = None  # the size of an external log, on the target's last device
    vdev: str = ""
    properties: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        """Raise what is wrong with the recipe now, and not once the device has been wiped."""
        if self.extsize and not self.has_extsize:
            raise FsrigError(f"only XFS has an extsize. Remove it from the {self.type} recipe.")
        if (self.vdev or self.properties) and not self.has_vdevs:
            raise FsrigError(f"only ZFS has `vdev` and `properties`. Remove them for {self.type}.")
        if self.count > 1 and not self.on_device:
            raise FsrigError(f"{self.type} uses no device. Remove `count`.")
        if self.log is not None:
            if not self.log_sizes:
                raise FsrigError(f"{self.type} has no external log. Remove `log`, or use XFS or ext4.")
            least, most = self.log_sizes
            if not least <= self.log <= most or self.log % MIB:
                raise FsrigError(
                    f"{self.type} cannot have a log of {format_size(self.log)}. Give whole MiB, from "
                    f"{format_size(least)} to {format_size(most)}."
                )

    def data_devices(self, given: int) -> float:
        """How many devices' worth of data it can store on `given` devices."""
        return 1

    def check_count(self, given: int) -> None:
        """Raise unless it can be made on the number of devices that the layers under it leave."""
        if given > 1 and not self.spans_devices:
            raise FsrigError(
                f"{self.type} takes one device, and `count` gives it {given}. Join them with a layer such as "
                "md under it, or remove `count`."
            )

    @classmethod
    def device_options(cls, devices: Sequence[str], log: str) -> list[str]:
        """The mount options that name its devices, if it has several. No user's option may do that."""
        return []

    @classmethod
    def check_options(cls, log: str) -> list[str]:
        """What `check_command` needs to find an external log."""
        return []

    def log_options(self, log: str) -> list[tuple[str, str]]:
        """The options of mkfs for an external log."""
        raise NotImplementedError

    def log_commands(self, log: str, uuid: str) -> list[list[str]]:
        """What makes the external log, if mkfs does not."""
        return []

    def log_uuid(self, uuid: str) -> str:
        return uuid

    def on(self, devices: Sequence[str], log: str) -> Recipe:
        """With the options that name these devices."""
        mkfs = (*self.mkfs, *self.log_options(log)) if self.log else self.mkfs
        return replace(self, mkfs=mkfs, mount=(*self.mount, *self.device_options(devices, log)))

    def mkfs_options(self, uuid: str, geometry: Geometry | None) -> list[tuple[str, str]]:
        """The user's options, with those that set the UUID and align to an array."""
        raise NotImplementedError

    @classmethod
    def features(cls, output: str) -> dict[str, str]:
        found = re.findall(cls.features_pattern, output, re.MULTILINE)
        return {name.lower(): " ".join(value.split()) for name, value in found}

    def smallest(self) -> int:
        """The least size of a device."""
        return 0

    def mkfs_share(self) -> float:
        """The share of the device that mkfs writes, leaving aside what does not grow with its size."""
        return 0.0

    def after_mount(self, folder: str) -> list[list[str]]:
        return []

    def mount_options(self) -> list[str]:
        return list(self.mount)

    @property
    def wants_dax(self) -> bool:
        chosen = [option for option in self.mount if option.split("=")[0] == "dax"]
        return chosen[-1:] in (["dax"], ["dax=always"])

    @property
    def skips_discard(self) -> bool:
        """Whether its options keep mkfs from discarding the device."""
        given = [(flag, part) for flag, value in self.mkfs for part in value.split(",")]
        return self.nodiscard_option in given or ("--nodiscard", "") in given

    @property
    def asks_for_discard(self) -> bool:
        words = [*self.mount, *(part for _, value in self.mkfs for part in value.split(","))]
        return any(word.partition("=")[0] == "discard" for word in words)

    def without_discard(self) -> Recipe:
        mkfs = [self.nodiscard_option] if self.nodiscard_option and not self.skips_discard else []
        mount = ["nodiscard"] if self.mounts_with_discard and "nodiscard" not in self.mount else []
        return replace(self, mkfs=(*self.mkfs, *mkfs), mount=(*self.mount, *mount))

    @property
    def without_barriers(self) -> bool:
        return bool({"nobarrier", "barrier=0"} & set(self.mount))

    def obstacle(self, size: int | None, dax: bool) -> str | None:
        """Why this cannot work on a device, where that can be known without trying."""
        if self.wants_dax and not self.has_dax:
            return f"{self.type} has no DAX. Remove the mount option, or use XFS or ext4."
        if self.wants_dax and not dax:
            return "the recipe asks for DAX, which this device does not have. Use a pmem or memmap target."
        if size is not None and size < self.smallest():
            return (
                f"{self.type} needs {format_size(self.smallest())} with this recipe, and the device has "
                f"{format_size(size)}. Use a larger target."
            )
        return None

    def notice(self, size: int | None) -> str | None:
        """What the user should know before it is made."""
        return None

    def mkfs_command(self, device: str, uuid: str, geometry: Geometry | None) -> list[str]:
        has_own = _OWN_GEOMETRY & {key for _, value in self.mkfs for key in suboptions(value)}
        pairs = self.mkfs_options(uuid, geometry if self.align and not has_own else None)
        return [f"mkfs.{self.type}", *(word for pair in pairs for word in pair if word), device]

    def mount_command(self, device: str, folder: str) -> list[str]:
        options = ",".join(self.mount_options())
        return ["mount", "-t", self.type, *(["-o", options] if options else []), device, folder]

    def forced(self) -> list[tuple[str, str]]:
        """The options for a mkfs that looks for more signatures than wipefs. The safety check is over."""
        is_forced = {"-f", "--force"} & {flag for flag, _ in self.mkfs}
        return [*self.mkfs] if is_forced else [("-f", ""), *self.mkfs]
