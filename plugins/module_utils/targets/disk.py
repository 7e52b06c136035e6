"""Disk targets: any block device of the user's, taken as it is."""

from __future__ import annotations

from typing import ClassVar

from ..filesystems.recipes import parse_count
from ..linux.devices import Device
from ..linux.facts import is_guest
from ..linux.mounts import mount_of
from ..records import Geometry, Target
from .base import Kind, TargetSpec, await_sync, chunk_size, full_path, with_cards
from .pmem import namespaces


class DiskSpec(TargetSpec, total=False):
    device: str
    chunk: int
    data_disks: int


class Disk(Kind[DiskSpec]):
    keys: ClassVar = {"device": full_path, "chunk": chunk_size, "data_disks": parse_count}
    required = ("device",)
    permanent = True
    is_up_at_boot = True

    @staticmethod
    def spec_fault(spec: DiskSpec) -> str | None:
        if ("chunk" in spec) != ("data_disks" in spec):
            return 'has half of a geometry. Give both "chunk" and "data_disks".'
        return None

    def paths(self) -> list[str]:
        return [self.spec["device"]]

    def describe(self) -> Target:
        target = with_device(super().describe(), Device.at(self.spec["device"]))
        if "chunk" in self.spec:
            target["geometry"] = {"chunk": self.spec["chunk"], "data_disks": self.spec["data_disks"]}
        return target

    def bring_up(self) -> Device:
        device = Device.at(self.spec["device"])
        await_sync(f"{self.subject} ({device.path})", device)
        return device


def with_device(target: Target, device: Device) -> Target:
    """The target, with all that its block device tells of it."""
    file = device.disk.backing_file
    in_memory = device.in_memory or (file and mount_of(file)["type"] == "tmpfs")
    disks = [member.disk.path for member in device.members or [device]]
    target = {
        **target,
        "device": device.path,
        "devices": [device.path],
        "identity": device.identity,
        "size": device.size,
        "numa_node": device.numa_node,
        "socket": namespaces.socket_under(disks) if disks[0].startswith("/dev/pmem") else None,
        "dax": device.dax,
        "emulated": device.emulated or is_guest() or "/e820_pmem/" in str(device.sysfs),
        "backing": "pmem" if device.dax else "ram" if in_memory else "disk",
        "model": device.model,
        "serial": device.serial,
        "geometry": _geometry(device),
    }
    if device.is_devdax:
        target["mode"] = "devdax"
    return with_cards(target, device.cxl_region)


def data_disks(level: int, members: int) -> int:
    """How many members' worth of chunks make a stripe."""
    return {0: members, 1: 1, 4: members - 1, 5: members - 1, 6: members - 2}.get(
        level, members if members % 2 else members // 2
    )


def _geometry(array: Device) -> Geometry | None:
    """The stripe of any md array, as the kernel has it."""
    level, chunk = array.read("md/level")[4:], int(array.read("md/chunk_size", "0").split()[0])
    if level not in ("0", "4", "5", "6", "10") or not chunk:
        return None
    return {"chunk": chunk, "data_disks": data_disks(int(level), int(array.read("md/raid_disks").split()[0]))}
