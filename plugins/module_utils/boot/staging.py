"""Kernels that fsrig keeps in /boot/fsrig, where neither GRUB's menu nor the package manager sees them."""

from __future__ import annotations

import filecmp
import shutil
from pathlib import Path
from typing import TypedDict

from .. import journal
from ..errors import FsrigError
from ..files import remove_empty
from ..linux import system
from ..process import change, run
from ..units import format_size
from . import images

FOLDER = "fsrig"


class StagedKernel(TypedDict, total=False):
    source: str | None  # None until it is whole
    modules: bool  # whether fsrig put its modules in place


class KernelRecord(TypedDict, total=False):
    home: str  # the release of the host's own kernel
    arguments: list[str]  # the command line that it last booted with
    expected: str  # the release of the next boot
    kernels: dict[str, StagedKernel]  # by release, the oldest first
    loaded: dict[str, list[str]]  # the modules that builds keep, by the release of the host's own kernel


class Staging:
    def __init__(self, state_dir: str | Path, keep: int = 0) -> None:
        self._keep = keep
        self.path = Path(state_dir) / "kernel.json"
        self.work = Path(state_dir) / "kernel.unpacked"
        self.record: KernelRecord = journal.read(self.path, {"kernels": {}})

    def save(self) -> None:
        journal.write(self.path, self.record)

    def folder(self, release: str) -> Path:
        return system.path("/boot") / FOLDER / release

    def stage(self, source: str, names: list[str], files: list[Path]) -> str:
        """Make a kernel bootable, unless that has been done for this source, and return its release."""
        for release, kernel in self.record["kernels"].items():
            if kernel["source"] == source and (self.folder(release) / "vmlinuz").exists():
                return release
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir(parents=True)
        try:
            tree = self.work / "tree"
            if names or all(map(images.is_package, files)):
                image = images.unpack(images.download(names, self.work) if names else files, tree)
            elif len(files) == 1:
                image = files[0]
            else:
                raise FsrigError("kernel_file takes one bzImage, or the packages of one kernel.")
            return self._place(source, image, tree)
        finally:
            shutil.rmtree(self.work)

    def clear(self) -> None:
        """Remove every staged kernel, and the record."""
        for release in list(self.record["kernels"]):
            self._remove(release)
        shutil.rmtree(self.work, ignore_errors=True)
        self.path.unlink(missing_ok=True)

    def _place(self, source: str, image: Path, tree: Path) -> str:
        release = images.release_of(image)
        modules, installed = _modules(release), system.path(f"/boot/vmlinuz-{release}")
        if installed.exists() and filecmp.cmp(image, installed, shallow=False):
            if release in self.record["kernels"]:
                self._remove(release)
            return release
        brought = [*tree.glob(f"lib/modules/{release}"), *tree.glob(f"usr/lib/modules/{release}")]
        ours = self.record["kernels"].get(release, {}).get("modules")
        if installed.exists() or (brought and modules.exists() and not ours):
            raise FsrigError(
                f"The host already has another kernel named {release}, whose modules fsrig will not replace. "
                "Build yours with a LOCALVERSION of its own, or boot the host's with kernel_release."
            )
        # Only the running kernel and the last few are kept, so that a bisection does not fill /boot.
        others = [it for it in reversed(self.record["kernels"]) if it not in (release, system.release())]
        for other in [release, *others[self._keep :]]:
            if other in self.record["kernels"]:
                self._remove(other)
        self.record["kernels"][release] = {"source": None, "modules": bool(brought)}
        self.save()
        try:
            self._install(release, image, tree, brought)
        except (FsrigError, OSError) as error:
            self._remove(release)
            raise FsrigError(
                f"Kernel {release} cannot be put in place, and its files have been removed: "
                f"{str(error).rstrip('.')}. /boot now has {_free('/boot')} free, and /lib/modules "
                f"{_free('/lib/modules')}. If that is too little, make room and run again."
            ) from None
        self.record["kernels"][release]["source"] = source
        self.save()
        return release

    def _install(self, release: str, image: Path, tree: Path, brought: list[Path]) -> None:
        modules = _modules(release)
        self.folder(release).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(image, self.folder(release) / "vmlinuz")
        for part in brought:
            if modules.exists():
                shutil.copytree(part, modules, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.move(str(part), modules)
        if brought:
            for config in tree.glob(f"boot/config-{release}"):
                shutil.copyfile(config, _config(release))
            # A move keeps the SELinux label of the state folder, with which no module may be loaded.
            if _has_selinux():
                change(["restorecon", "-RF", modules])
            change(["depmod", release])
        if modules.exists():
            initrd = self.folder(release) / "initrd"
            if system.installed("mkinitramfs"):
                change(["mkinitramfs", "-o", initrd, release])
            else:
                change(["dracut", "--force", initrd, release])
        run(["sync"])

    def _remove(self, release: str) -> None:
        # If the user has installed the same release since, its modules are now the package's.
        if (
            self.record["kernels"][release]["modules"]
            and not system.path(f"/boot/vmlinuz-{release}").exists()
        ):
            shutil.rmtree(_modules(release), ignore_errors=True)
            _config(release).unlink(missing_ok=True)
        shutil.rmtree(self.folder(release), ignore_errors=True)
        remove_empty([str(self.folder(""))])
        del self.record["kernels"][release]
        self.save()


def _free(folder: str) -> str:
    return format_size(shutil.disk_usage(system.path(folder)).free)


def _has_selinux() -> bool:
    """libselinux's rule. The kernel's part alone can be active on a host that has no policy and no tools."""
    return all(system.path(it).exists() for it in ("/sys/fs/selinux/enforce", "/etc/selinux/config"))


def _modules(release: str) -> Path:
    return system.path(f"/lib/modules/{release}")


def _config(release: str) -> Path:
    return system.path(f"/boot/config-{release}")
