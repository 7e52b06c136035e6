"""The folders that a block's samples work in, on top of the block's stack."""

from __future__ import annotations

import signal
from pathlib import Path

from ..errors import Invalid, Skipped
from ..linux import trees, usage
from ..linux.devices import Device
from ..linux.mounts import has_dax, mounts
from ..process import run
from ..records import BlockRecord
from ..stack import Stack, unwind


class Workspace:
    def __init__(self, block: BlockRecord, state_dir: Path) -> None:
        self._mounted = block["mounted"]
        self.stack = Stack(block["target"], {"state_dir": state_dir}, self._mounted["layers"])
        self._scratch = Path(self._mounted["scratch"])
        self.folder = self._scratch / "sample"
        self.shared = self._scratch / "shared"
        self.is_mounted = True
        self._has_deleted = False

    def prove_mount(self) -> dict[str, object]:
        """The device and the options in effect, if every layer is still the block's."""
        self.stack.prove()
        device, command = self._mounted["device"], self._mounted["mount_command"]
        if not command and (uses := usage.claimed(Device.at(device))):
            raise Invalid(f"{device} {' and '.join(uses)}. Release it.")
        return {"device": device or command[-2], "mount_options": self._mounted["options"]}

    def prove_dax(self) -> bool:
        dax = has_dax(self.folder) if self.stack.mounts else self._mounted["dax"]
        if self._mounted["wants_dax"] and not dax:
            raise Invalid(f"A file in {self.folder} is not DAX, though the filesystem was mounted for it.")
        return dax

    def make_folders(self) -> None:
        if self._has_deleted:
            self._finish_deleting()
        self.shared.mkdir(parents=not self.stack.mounts, exist_ok=True)
        self.folder.mkdir(exist_ok=True)

    def clear_folder(self) -> None:
        """Remove a sample's files, but only from the block's own filesystem."""
        self.prove_mount()
        self._has_deleted |= bool(self.stack.mounts) and self.folder.exists() and any(self.folder.iterdir())
        self._remove(self.folder)

    def _finish_deleting(self) -> None:
        """After a sync, XFS still has metadata to write, and `discard=async` sends discards for minutes."""
        self.settle()
        filesystem = self.stack.mounts[0].record
        has_discard = any(option.partition("=")[0] == "discard" for option in filesystem["options"])
        if has_discard or any(layer.needs_trim for layer in self.stack.volumes):
            # It fails on a device that takes no discards.
            run(["fstrim", filesystem["path"]], ok=None)
        self._has_deleted = False

    @staticmethod
    def _remove(folder: Path) -> None:
        if folder.exists():
            for mount in mounts():
                if f"{mount['path']}/".startswith(f"{folder.resolve()}/"):
                    raise Invalid(f"The tool left {mount['path']} mounted. Unmount it.")
            trees.remove(folder)

    @property
    def has_layer_cache(self) -> bool:
        """Whether a layer caches files outside the page cache of the top mount."""
        return any(layer.has_cache for layer in self.stack.layers)

    def sync(self) -> list[list[str]]:
        """From the top down, as a FUSE server does not pass a sync on. Returns the commands."""
        return [layer.sync() for layer in reversed(self.stack.mounts)]

    def settle(self) -> list[str]:
        """Have the filesystem finish what a sync leaves for later, such as emptying its log.

        It is frozen and thawed if it supports that, which keeps the page cache. Returns the command.
        """
        self.prove_mount()
        self.sync()
        argv = ["sh", "-c", 'if fsfreeze -f "$0"; then fsfreeze -u "$0"; fi', self._mounted["path"]]
        if not self.stack.mounts:
            raise Skipped("This needs a filesystem to sync, and the stack has none.")
        # A timeout or a shutdown must not leave it frozen.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM, signal.SIGTERM})
        try:
            run(argv)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return argv

    def close(self) -> None:
        """At the end of the block."""
        if "unlabelled" in self.stack.records.get(self.stack.name).get("filesystem", {}):
            unwind(self.stack.name, self.stack.params)
        if not self._mounted["device"]:
            # Files left on tmpfs would take memory from the page cache of the next block.
            self.prove_mount()
            self._remove(self.shared)

    def unmount(self) -> None:
        if any(layer.in_memory for layer in self.stack.layers):
            raise Skipped("This needs the filesystem unmounted, and tmpfs would lose its files.")
        self.prove_mount()
        self.is_mounted = False
        self.stack.unmount()

    def mount(self) -> None:
        if not self.is_mounted:
            self.stack.mount()
            self.is_mounted = True
            self.prove_mount()
