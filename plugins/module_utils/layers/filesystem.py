"""A filesystem on the device below. Its settings are a recipe, whose type knows the commands."""

from __future__ import annotations

from ..filesystems.base import Recipe
from ..linux import counters
from ..linux.devices import Device
from ..linux.mounts import Mount, block_number
from ..records import LayerRecord, Target
from .base import MountLayer


class Filesystem(MountLayer):
    name = "filesystem"
    has_label = True

    @classmethod
    def plan(cls, settings: Recipe, below: LayerRecord, target: Target) -> LayerRecord:
        device, path = below["devices"][0], below["path"]
        mkfs = settings.mkfs_command(device, below["uuid"], target["geometry"])
        mount = settings.mount_command(device, path)
        return {"commands": [mkfs, mount, *settings.after_mount(path)], "mount_command": mount}

    def is_own(self, mount: Mount) -> bool:
        identities = Device.at(mount["source"]).identities if block_number(mount["source"]) else set()
        return not identities.isdisjoint(self.record["below"])

    def run(self, command: list[str]) -> None:
        window = counters.Window(self.record["devices"][0])
        super().run(command)
        window.close()
        if command == self.record["commands"][0]:
            self.measured = {"mkfs_seconds": window.seconds, "mkfs_counters": counters.totals([window])}
