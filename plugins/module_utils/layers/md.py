"""An md array of the devices below, made for one block. Only levels that need no resync."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, ClassVar

from ..errors import FsrigError, Invalid
from ..files import remove_empty
from ..filesystems.base import derived_uuid
from ..linux import md, support, system
from ..linux.devices import Device
from ..records import Geometry, LayerRecord, Target
from ..units import MIB, format_size
from .volume import VolumeLayer

_DATA_OFFSET = 16 * MIB


class Md(VolumeLayer):
    name = "md"
    keys: ClassVar[dict[str, Callable[[object], object]]] = {"level": md.level, "chunk": md.chunk_size}
    required = ("level",)
    packages: ClassVar = ["mdadm"]
    drivers = md.DRIVERS
    has_label = True

    @classmethod
    def complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given["level"] not in (0, 1, 10):
            raise FsrigError(
                f"RAID {given['level']} would need a full resync in every block. Use a target of kind raid, "
                "which is built once."
            )
        if given["level"] == 1 and "chunk" in given:
            raise FsrigError("RAID 1 has no chunks. Remove `chunk`.")
        return given if given["level"] == 1 else {"chunk": md.DEFAULT_CHUNK, **given}

    @classmethod
    def gives(cls, settings: Any, count: int) -> int:
        if count < md.FEWEST_MEMBERS[settings["level"]]:
            raise FsrigError(
                "the layer md needs several devices, and is given one. Set `count`. "
                "If the stack has lvm, list md before lvm."
            )
        return 1

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        lacking = f"this kernel has no md RAID {settings['level']}. Boot one that has, or leave it out."
        return None if support.has_raid(settings["level"]) else lacking

    @classmethod
    def above(cls, settings: Any, target: Target) -> Target:
        level, chunk, count = settings["level"], settings.get("chunk", MIB), target["count"]
        member = max(target["size"] - _DATA_OFFSET, 0) // (2 * chunk) * 2 * chunk
        geometry = None if level == 1 else Geometry(chunk=chunk, data_disks=md.data_disks(level, count))
        return {**target, "size": md.capacity(level, count, member), "geometry": geometry, "dax": False}

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        uuid, members, level = _array_uuid(below), below["devices"], settings["level"]
        # An earlier array's labels would show in this one, and udev would activate what they describe.
        zero = [["blkdiscard", "--zeroout", "--offset=16M", "--length=1M", member] for member in members]
        # A mirror's halves differ only where nothing has been written, which a filesystem never reads.
        more = [f"--data-offset={_DATA_OFFSET // MIB}M", *(["--assume-clean"] if level else [])]
        create = md.create_command(uuid, level, settings.get("chunk", 0), members, *more)
        stop = ["mdadm", "--stop", md.node(uuid)]
        return {
            "settings": settings,
            "members": members,
            "labels": dict.fromkeys(members, uuid),
            "commands": [*zero, create],
            "down_commands": [stop],
            "devices": [md.node(uuid)],
        }

    def running(self) -> list[Device]:
        return md.with_uuid(_array_uuid(self.record))

    def up(self, is_new: bool) -> None:
        uuid = _array_uuid(self.record)
        # udev assembles any array whose members it sees, unless mdadm's configuration says otherwise.
        system.replace(
            self._ignore_file, f"# fsrig removes this with the array.\nARRAY <ignore> UUID={uuid}\n"
        )
        if is_new:
            for command in self.record["commands"]:
                self.run(command)
        else:
            self.run([*md.assemble_command(uuid, self.record["members"]), "--config=none"])

    def prove(self) -> None:
        settings, path = self.record["settings"], self.record["devices"][0]
        if not (arrays := self.running()):
            raise Invalid(f"The array {path} is gone.")
        level, chunk = arrays[0].read("md/level"), int(arrays[0].read("md/chunk_size", "0").split()[0])
        if level != f"raid{settings['level']}" or chunk != settings.get("chunk", chunk):
            raise Invalid(
                f"{path} is {level} with chunks of {format_size(chunk)}, and not as the recipe says."
            )
        if arrays[0].read("md/degraded", "0") != "0":
            raise Invalid(f"{path} has lost a member. See /proc/mdstat and dmesg.")
        if (action := arrays[0].read("md/sync_action", "idle")) != "idle":
            raise Invalid(f"{path} is not idle: its sync_action is {action}. See /proc/mdstat.")

    def down(self) -> None:
        for array in self.running():
            md.stop(array)

    def forget(self) -> None:
        # With the temporary file of a write that was killed.
        for file in self._ignore_file.parent.glob(f"*{self._ignore_file.name}*"):
            file.unlink()
        remove_empty([str(self._ignore_file.parent)])

    @property
    def _ignore_file(self) -> Path:
        """Debian's mdadm reads the first folder, and other distributions' the second."""
        folder = (
            "/etc/mdadm/mdadm.conf.d"
            if system.path("/etc/mdadm/mdadm.conf").exists()
            else "/etc/mdadm.conf.d"
        )
        return system.path(folder) / f"fsrig-{self.record['uuid']:.8}.conf"


def _array_uuid(record: LayerRecord) -> str:
    """mkfs.btrfs refuses a UUID that another device has."""
    return derived_uuid(record["uuid"], "md")
