"""A tmpfs on the target's folder. It leaves the devices below alone, and unmounting it is what erases it."""

from __future__ import annotations

from ..filesystems import tmpfs
from ..records import LayerRecord, Target
from .base import MountLayer


class Tmpfs(MountLayer):
    name = "tmpfs"
    in_memory = True
    exempt_from = ("direct_reads",)

    @classmethod
    def plan(cls, settings: tmpfs.Tmpfs, below: LayerRecord, target: Target) -> LayerRecord:
        mount = settings.within(target["size"] or None).mount_command("fsrig-tmpfs", below["path"])
        return {"commands": [mount], "mount_command": mount, "devices": []}
