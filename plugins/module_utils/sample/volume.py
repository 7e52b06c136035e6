"""The mounted filesystem of a block, and the proof that it still is what the study asked for."""

from __future__ import annotations

import os
import shutil
import signal
from pathlib import Path

from ..filesystems import tmpfs
from ..linux import caches, usage
from ..linux.devices import Device
from ..linux.mounts import has_dax, mount_of, mounts
from ..process import run
from ..records import Mounted
from .errors import Invalid, Skipped


class Volume:
    def __init__(self, mounted: Mounted) -> None:
        self._mounted = mounted
        self._scratch = Path(mounted["scratch"])
        self.folder = self._scratch / "sample"
        self.shared = self._scratch / "shared"
        self.is_mounted = True

    def prove_mount(self) -> dict[str, object]:
        """The device behind the folder and the options in effect, if they are still the block's."""
        wanted = self._mounted
        source = wanted["device"] or tmpfs.SOURCE
        if not self._scratch.is_dir():
            raise Invalid(f"{self._scratch} is gone: {source} is no longer mounted there.")
        mount = mount_of(self._scratch)
        if os.path.realpath(mount["source"]) != os.path.realpath(source):
            raise Invalid(f"{self._scratch} is on {mount['source']}, not on {source}.")
        if mount["type"] != wanted["type"]:
            raise Invalid(f"{self._scratch} is on {mount['type']}, not on {wanted['type']}.")
        changed = set(mount["options"]) ^ set(wanted["options"])
        if changed:
            raise Invalid(f"The mount options changed since the block began: {', '.join(sorted(changed))}.")
        return {"device": mount["source"], "mount_options": mount["options"]}

    def prove_dax(self) -> bool:
        dax = has_dax(self.folder)
        if self._mounted["wants_dax"] and not dax:
            raise Invalid(f"A file in {self.folder} is not DAX, though the filesystem was mounted for it.")
        return dax

    def make_folders(self) -> None:
        self.shared.mkdir(exist_ok=True)
        self.folder.mkdir(exist_ok=True)

    def clear_folder(self) -> None:
        """Remove a sample's files, but only from the block's own filesystem."""
        self.prove_mount()
        self._remove(self.folder)

    @staticmethod
    def _remove(folder: Path) -> None:
        if folder.exists():
            for mount in mounts():
                if f"{mount['path']}/".startswith(f"{folder.resolve()}/"):
                    raise Invalid(f"The tool left {mount['path']} mounted. Unmount it.")
            shutil.rmtree(folder)

    def sync(self) -> None:
        caches.sync_filesystem(self._scratch)

    def settle(self) -> list[str]:
        """Have the filesystem finish what a sync leaves for later, such as emptying its log.

        It is frozen and thawed, where it can be, which keeps the cache. Returns the command.
        """
        self.prove_mount()
        self.sync()
        argv = ["sh", "-c", 'if fsfreeze -f "$0"; then fsfreeze -u "$0"; fi', self._mounted["path"]]
        # A timeout or a shutdown must not leave it frozen.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM, signal.SIGTERM})
        try:
            run(argv)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return argv

    def free_memory(self) -> None:
        """What a block left on tmpfs would shrink the cache of the next, on another target."""
        if not self._mounted["device"]:
            self.prove_mount()
            self._remove(self.shared)

    def unmount(self) -> None:
        if not self._mounted["device"]:
            raise Skipped("This needs the filesystem unmounted, and tmpfs would lose its files.")
        self.prove_mount()
        run(["umount", self._mounted["path"]])
        self.is_mounted = False
        # A copy of the mount in another namespace keeps the filesystem alive, and its cache with it.
        if usage.claimed(device := Device.at(self._mounted["device"])):
            usage.await_namespaces(device)
            if uses := usage.users(device):
                raise Invalid(f"After its unmount, {device.path} still {' and '.join(uses)}. Release it.")

    def mount(self) -> None:
        if not self.is_mounted:
            run(self._mounted["mount_command"])
            self.is_mounted = True
            self.prove_mount()
