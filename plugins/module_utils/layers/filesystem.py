"""A filesystem on the devices below. Its settings are a recipe, whose type knows the commands."""

from __future__ import annotations

from ..filesystems import FILESYSTEMS
from ..filesystems.base import Recipe
from ..linux import counters
from ..linux.devices import Device
from ..linux.mounts import Mount, block_number
from ..linux.stack_devices import StackDevices
from ..process import run
from ..records import LayerRecord, Target
from .base import MountLayer


class Filesystem(MountLayer):
    name = "filesystem"
    has_label = True

    def __init__(self, record: LayerRecord, subject: str) -> None:
        super().__init__(record, subject)
        self._mkfs: list[counters.Window] = []  # ext4's external journal takes a mkfs of its own

    @classmethod
    def plan(cls, settings: Recipe, below: LayerRecord, target: Target) -> LayerRecord:
        devices, log, path, uuid = below["devices"], below.get("log", ""), below["path"], below["uuid"]
        recipe = (settings.without_discard() if target.get("precondition") else settings).on(devices, log)
        mkfs = [*recipe.mkfs_command(devices[0], uuid, target["geometry"]), *devices[1:]]
        mount = recipe.mount_command(devices[0], path)
        planned = LayerRecord(commands=[mkfs, mount, *recipe.after_mount(path)], mount_command=mount)
        if recipe.log:
            planned["commands"][:0] = recipe.log_commands(log, uuid)
            planned["labels"] = {log: recipe.log_uuid(uuid)}
        return planned

    def sources(self) -> list[str]:
        return self.record["devices"]

    def down(self) -> None:
        super().down()
        if len(devices := self.record.get("devices", [])) > 1:
            if "below" in self.record:  # The journal's device names may be those of an earlier boot.
                devices = [it.path for it in Device.all() if it.identities & set(self.record["below"])]
            # It fails for a device that the kernel has already forgotten.
            run([*FILESYSTEMS[self.record["mount_command"][2]].forget_command, *devices], ok=None)

    def is_own(self, mount: Mount) -> bool:
        identities = Device.at(mount["source"]).identities if block_number(mount["source"]) else set()
        return not identities.isdisjoint(self.record["below"])

    def is_mkfs(self, command: list[str]) -> bool:
        return command[0].startswith("mkfs.")

    def run(self, command: list[str], stdin: str = "") -> None:
        if not self.is_mkfs(command):
            super().run(command, stdin)
            return
        self._mkfs.append(counters.Window(StackDevices.plain(*self.record["bottom"])))
        super().run(command, stdin)
        self._mkfs[-1].close()
        seconds = sum(window.seconds for window in self._mkfs)
        self.measured = {"mkfs_seconds": seconds, "mkfs_counters": counters.totals(self._mkfs)}
