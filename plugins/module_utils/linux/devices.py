"""A block device or a devdax device, as sysfs describes it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable

from ..errors import FsrigError
from ..files import read_number, read_text
from ..process import run
from . import cxl
from .mounts import block_number, file_id

# Before these versions of Linux, md and device-mapper count I/O although their `iostats` reads 0.
_IGNORE_IOSTATS = {"md": (5, 14), "dm": (6, 5)}
_VIRTUAL_VENDORS = ("QEMU", "VMware", "VBOX", "Msft")


@dataclass(frozen=True)
class Device:
    """Two paths to the same device compare equal."""

    sysfs: Path

    @classmethod
    def at(cls, path: str | Path) -> Device:
        number = block_number(path)
        if number is None:
            if devdax := next((it for it in cls.all_devdax() if it.number == file_id(path)), None):
                return devdax
            raise FsrigError("is not a block device" if Path(path).exists() else "does not exist")
        sysfs = Path("/sys/dev/block", number)
        if not sysfs.exists():
            raise FsrigError("is a node for a device that the kernel does not have")
        return cls(sysfs.resolve())

    @classmethod
    def all(cls, pattern: str = "*") -> list[Device]:
        """Every block device, except the hidden paths of a multipath NVMe disk, which have no node."""
        found = (cls(entry.resolve()) for entry in sorted(Path("/sys/class/block").glob(pattern)))
        return [device for device in found if device.read("hidden") != "1"]

    @classmethod
    def all_devdax(cls) -> list[Device]:
        """Not those that are disabled, or in use as system RAM."""
        drivers = sorted(Path("/sys/bus/dax/devices").glob("*/driver"))
        return [cls(it.parent.resolve()) for it in drivers if it.resolve().name == "device_dax"]

    def read(self, attribute: str, default: str = "") -> str:
        return read_text(self.sysfs / attribute, default)

    @property
    def path(self) -> str:
        return "/dev/" + self.sysfs.name.replace("!", "/")

    @property
    def is_devdax(self) -> bool:
        return self.sysfs.name.startswith("dax")

    @property
    def number(self) -> str:
        """As `file_id` gives it. Character devices are numbered apart from block devices."""
        return "char " * self.is_devdax + self.read("dev")

    @property
    def size(self) -> int:
        return int(self.read("size", "0")) * (1 if self.is_devdax else 512)

    @property
    def disk(self) -> Device:
        """The whole disk, for a partition; else the device itself."""
        return Device(self.sysfs.parent) if (self.sysfs / "partition").exists() else self

    @property
    def partitions(self) -> list[Device]:
        return [Device(marker.parent) for marker in sorted(self.sysfs.glob("*/partition"))]

    @property
    def holders(self) -> list[Device]:
        return [Device(link.resolve()) for link in sorted(self.sysfs.glob("holders/*"))]

    @property
    def members(self) -> list[Device]:
        return [Device(link.resolve()) for link in sorted(self.disk.sysfs.glob("slaves/*"))]

    @property
    def paths(self) -> list[Device]:
        """The hidden devices of an NVMe disk under native multipath, one for each controller."""
        name = re.fullmatch(r"(nvme\d+)(n\d+)", self.disk.sysfs.name)
        found = self.disk.sysfs.parent.glob(f"nvme*/{name[1]}c*{name[2]}") if name else []
        return [Device(path.resolve()) for path in sorted(found)]

    @property
    def queues_requests(self) -> bool:
        return (self.sysfs / "mq").exists()

    @property
    def counted_by(self) -> list[Device]:
        """The devices whose `stat` adds up to this one's I/O; none where the kernel does not count it."""
        disk = self.disk
        # brd, and null_blk without a request queue, count nothing even if `iostats` is turned on.
        if self.is_devdax or (disk.sysfs.name.startswith(("ram", "nullb")) and not disk.queues_requests):
            return []
        if disk == self and (paths := self.paths):
            # The disk itself counts nothing before Linux 6.3, and never counts flushes.
            return paths if all(path.counted_by for path in paths) else []
        version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
        ignores = any((disk.sysfs / kind).exists() and version < it for kind, it in _IGNORE_IOSTATS.items())
        return [self] if disk.read("queue/iostats") != "0" or (ignores and not disk.queues_requests) else []

    @property
    def backing_file(self) -> str:
        """The file behind a loop device; empty for any other device."""
        try:
            return os.fsdecode((self.sysfs / "loop/backing_file").read_bytes())[:-1]
        except OSError:
            return ""

    @property
    def model(self) -> str:
        return self.disk.read("device/model")

    @property
    def serial(self) -> str:
        disk = self.disk
        return disk.read("serial") or disk.read("device/serial") or disk.read("device/wwid")

    @property
    def identity(self) -> str:
        """What tells this device from all others, also after a reboot has moved the names."""
        return self._identity(_array_uuid)

    @property
    def identities(self) -> set[str]:
        """Every identity that a record may give it. Older records name an array by md/uuid or members."""
        if not (self.disk.sysfs / "md").exists() and not self.members:
            return {self.identity}
        return {
            self.identity,
            self._identity(lambda array: array.read("md/uuid")),
            self._identity(lambda _: ""),
        }

    def _identity(self, array_uuid: Callable[[Device], str]) -> str:
        if self.disk != self:
            return f"{self.disk._identity(array_uuid)} from sector {self.read('start')}"
        if self.backing_file:
            return f"loop:{self.backing_file.replace(' (deleted)', '')} at {self.read('loop/offset')}"
        if self.is_devdax:
            return f"devdax:{self.read('../uuid') or self.read('resource')}"
        uuid = array_uuid(self)
        if uuid:
            return f"md/uuid:{uuid}"
        for attribute in ("dm/uuid", "wwid", "device/wwid", "device/uuid", "serial"):
            if self.read(attribute):
                return f"{attribute}:{self.read(attribute)}"
        if self.members:
            return "on " + " and ".join(sorted(member._identity(array_uuid) for member in self.members))
        if self.read("device/resource") and self.sysfs.name.startswith("pmem"):
            return f"pmem:{self.read('device/resource')}"
        link = self.sysfs / "device"
        return str(link.resolve() if link.exists() else self.sysfs)

    @property
    def sectors_written(self) -> int:
        return sectors(self.counted_by or [self])[1]

    @property
    def dax(self) -> bool:
        return self.is_devdax or self.disk.read("queue/dax") == "1"

    @property
    def cxl_region(self) -> cxl.Region | None:
        address = read_number(self.disk.sysfs / ("resource" if self.is_devdax else "device/resource"))
        return cxl.region_at(address) if address else None

    @property
    def numa_node(self) -> int | None:
        if lower := self.members or self.paths:
            nodes = {each.numa_node for each in lower}
            return nodes.pop() if len(nodes) == 1 else None
        if region := self.cxl_region:
            return region.numa_node
        for folder in (self.disk.sysfs / "device", *self.sysfs.parents):
            node = read_text(folder / "numa_node")
            if node.isdigit():
                return int(node)
        return None

    @property
    def in_memory(self) -> bool:
        return self.disk.sysfs.name.startswith(("ram", "zram", "nullb"))

    @property
    def emulated(self) -> bool:
        """Whether its timings say nothing of real devices."""
        disk = self.disk
        return (
            bool(disk.backing_file)
            or self.in_memory
            or disk.sysfs.name.startswith(("vd", "xvd"))
            or (disk.read("device/vendor") + self.model).startswith(_VIRTUAL_VENDORS)
            or any(member.emulated for member in self.members)
        )

    def overlaps(self, other: Device) -> bool:
        """Whether writing to one can change the other: also a disk's partition, or a second path to it."""
        return self.identity in (other.identity, other.disk.identity) or other.identity == self.disk.identity


def sectors(devices: Iterable[Device]) -> tuple[int, int]:
    """The sectors of 512 bytes that these devices have read and written, by their own `stat`."""
    rows = [row for row in (each.read("stat").split() for each in devices) if row]
    return sum(int(row[2]) for row in rows), sum(int(row[6]) for row in rows)


def _array_uuid(array: Device) -> str:
    """Linux 5.4 has no md/uuid. Only version 1 metadata has the same UUID on the members as there."""
    if not array.read("md/metadata_version").startswith("1."):
        return ""
    probe = ["blkid", "--probe", "--match-types=linux_raid_member", "--match-tag=UUID", "--output=value"]
    on_members = (run([*probe, member.path], ok=None).stdout.strip() for member in array.members)
    return array.read("md/uuid") or next(filter(None, on_members), "")


def loops_on(file: str | Path) -> list[Device]:
    """The loop devices that are attached to a file or to a device."""
    real, number = os.path.realpath(file), block_number(file)
    return [
        loop
        for loop in Device.all("loop*")
        for backing in [loop.backing_file]
        if backing and (backing == real or (number is not None and block_number(backing) == number))
    ]
