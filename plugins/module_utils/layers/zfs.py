"""A ZFS pool on the devices below, with its root dataset mounted."""

from __future__ import annotations

from typing import Any

from ..errors import FsrigError, Invalid
from ..files import read_text
from ..linux import support, system, zfs
from ..linux.mounts import Mount, mounts
from ..process import run
from ..records import LayerRecord, Target
from .base import MountLayer
from .filesystem import Filesystem

_SCAN = "zfs-import-scan.service"


class Zfs(Filesystem):
    name = "zfs"
    has_cache = True  # drop_caches leaves the ARC full
    exempt_from = ("direct_reads",)

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        if not support.has_filesystem("zfs"):
            return (
                f"kernel {system.release()} has no ZFS module. Install it: on Debian, zfs-dkms and "
                "zfsutils-linux from contrib, with the kernel's headers."
            )
        if not system.installed("zpool"):
            return "zpool is not installed. Install it: on Debian and Ubuntu, it is in zfsutils-linux."
        if any(system.path("/etc/systemd/system").glob(f"*.wants/{_SCAN}")):
            return (
                f"{_SCAN} is enabled, and would import fsrig's pool after a crash. If no pool of yours needs "
                f"it, run: systemctl disable {_SCAN}"
            )
        return None

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        pool, path = zfs.PREFIX + below["uuid"], below["path"]
        copy, nodes = zfs.nodes(pool, below["devices"])
        mount = settings.mount_command(pool, path)
        return {
            "commands": [*copy, settings.create_command(pool, nodes), mount],
            "reopen_commands": [*copy, zfs.import_command(pool)],
            "mount_command": mount,
            "down_commands": [
                ["umount", path],
                ["zpool", "destroy", pool],
                ["rm", "-r", str(zfs.nodes_folder(pool))],
            ],
            "copies": len(nodes) if settings.vdev == "mirror" else 1,
        }

    @property
    def pool(self) -> str:
        return zfs.PREFIX + self.record["uuid"]

    def is_mkfs(self, command: list[str]) -> bool:
        return ("zpool", "create") in zip(command, command[1:])

    def run(self, command: list[str], stdin: str = "") -> None:
        super().run(zfs.keeping_exports(command) if self.is_mkfs(command) else command, stdin)

    def is_own(self, mount: Mount) -> bool:
        return (mount["type"], mount["source"]) == ("zfs", self.pool)

    def is_up(self) -> bool:
        return zfs.is_imported(self.pool) or zfs.nodes_folder(self.pool).exists()

    def sources(self) -> list[str]:
        return [self.pool]

    def other_mounts(self) -> list[str]:
        """Where someone else has mounted one of its datasets."""
        found = (it for it in mounts() if it["type"] == "zfs" and it["source"].startswith(self.pool))
        # A copy that propagation has made goes with the original.
        own = self.record["path"]
        return [it["path"] for it in found if not (self.is_own(it) and it["path"].endswith(own))]

    def prove(self) -> None:
        super().prove()
        if (state := read_text(zfs.KSTAT / self.pool / "state")) != "ONLINE":
            raise Invalid(f"The pool is {state or 'gone'}. See: zpool status {self.pool}")

    def sync(self) -> list[str]:
        """A sync alone writes the intent log, and leaves the data dirty."""
        super().sync()
        run(command := ["zpool", "sync", self.pool])
        return command

    def counters(self) -> dict[str, float]:
        found = zfs.arc()
        return {"arc_hits": found["hits"], "arc_misses": found["misses"]}

    def ignores_direct(self) -> str:
        if zfs.version() < (2, 3):
            return "ZFS before 2.3 accepts O_DIRECT, and still goes through its cache"
        is_off = any("direct=disabled" in command for command in self.record["commands"])
        return "the pool has direct=disabled" * is_off

    def down(self) -> None:
        # zpool would unmount them.
        if others := self.other_mounts():
            raise FsrigError(
                f"{self.subject}: its pool is also mounted on {', '.join(others)}. Nothing was changed. "
                "Unmount that, and run again."
            )
        if self.mount():
            MountLayer.down(self)
        try:
            zfs.close(self.pool)
        except FsrigError as error:
            raise FsrigError(f"{self.subject}: its pool stays up: {error}. Release it.") from None
