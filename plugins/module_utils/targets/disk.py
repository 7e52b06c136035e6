"""Disk targets: any block devices of the user's, taken as they are."""

from __future__ import annotations

from typing import ClassVar

from ..errors import FsrigError
from ..filesystems.recipes import parse_count
from ..linux.devices import Device
from ..linux.facts import is_guest
from ..linux.md import chunk_size, data_disks
from ..linux.mounts import mount_of
from ..records import Geometry, Target
from ..safety import content
from .base import PRECONDITION, Kind, TargetSpec, await_sync, full_path, full_paths, with_cards, with_devices
from .pmem import namespaces


class DiskSpec(TargetSpec, total=False):
    device: str
    devices: list[str]
    chunk: int
    data_disks: int


def _one_path(value: object) -> str:
    if isinstance(value, (list, tuple)):
        raise FsrigError('it is a list. Write "devices" for several.')
    return full_path(value)


class Disk(Kind[DiskSpec]):
    keys: ClassVar = {
        **PRECONDITION,
        "device": _one_path,
        "devices": full_paths,
        "chunk": chunk_size,
        "data_disks": parse_count,
    }
    permanent = True
    is_up_at_boot = True

    @staticmethod
    def spec_fault(spec: DiskSpec) -> str | None:
        if "device" in spec and "devices" in spec:
            return 'has both "device" and "devices". Remove one.'
        if not spec.get("device") and not spec.get("devices"):
            return 'has no "device". Add it.'
        if ("chunk" in spec) != ("data_disks" in spec):
            return 'has half of a geometry. Give both "chunk" and "data_disks".'
        return None

    def paths(self) -> list[str]:
        return self.spec.get("devices") or [self.spec["device"]]

    def describe(self) -> Target:
        blank = super().describe()
        target = _joined([with_device(blank, Device.at(path)) for path in self.paths()])
        if "chunk" in self.spec:
            target["geometry"] = {"chunk": self.spec["chunk"], "data_disks": self.spec["data_disks"]}
        return target

    def bring_up(self) -> Device:
        devices = [Device.at(path) for path in self.paths()]
        for device in devices:
            if device.is_devdax and len(devices) > 1:
                raise FsrigError(f"{self.subject} has the devdax {device.path}. Give it its own target.")
            await_sync(f"{self.subject} ({device.path})", device)
        return devices[0]


def _joined(parts: list[Target]) -> Target:
    """One target of several devices. What is not joined here is the first's, which every stack uses."""
    target = with_devices(parts[0], [path for it in parts for path in it["devices"]], len(parts))
    target["size"] = min(it["size"] for it in parts)
    target["emulated"] = any(it["emulated"] for it in parts)
    target["model"] = ", ".join(dict.fromkeys(it["model"] for it in parts if it["model"]))
    target["serial"] = ", ".join(it["serial"] for it in parts if it["serial"])
    target["identity"] = " and ".join(it["identity"] for it in parts)
    if len({(it["numa_node"], it["socket"]) for it in parts}) > 1:
        target["numa_node"] = target["socket"] = None
    if any(it.get("zoned") for it in parts):
        target["zoned"] = True
    return target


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
    if content.is_zoned(device):
        target["zoned"] = True
    if device.is_devdax:
        target["mode"] = "devdax"
    return with_cards(target, device.cxl_region)


def _geometry(array: Device) -> Geometry | None:
    """The stripe of any md array, as the kernel has it."""
    level, chunk = array.read("md/level")[4:], int(array.read("md/chunk_size", "0").split()[0])
    if level not in ("0", "4", "5", "6", "10") or not chunk:
        return None
    return {"chunk": chunk, "data_disks": data_disks(int(level), int(array.read("md/raid_disks").split()[0]))}
