"""The files behind a study's queue, sysctl, sysfs and thp settings, and which others a change resets."""

from __future__ import annotations

import fnmatch
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import FsrigError
from ..files import read_text
from ..units import KIB, parse_size
from ..words import suggest, truth
from . import tuning
from .devices import Device

SYSCTL = Path("/proc/sys")
THP = Path("/sys/kernel/mm/transparent_hugepage")
FILESYSTEMS = Path("/sys/fs")
THP_MODES = ("always", "madvise", "never")

# Writing either of a pair sets the other to 0.
_PAIRS = {
    "vm.dirty_ratio": "vm.dirty_bytes",
    "vm.dirty_background_ratio": "vm.dirty_background_bytes",
    "vm.overcommit_ratio": "vm.overcommit_kbytes",
}
PARTNERS = {**_PAIRS, **{second: first for first, second in _PAIRS.items()}}
_NO_WAY_BACK = {
    "is an action, not a setting. For empty caches, write `cache: cold`": "vm.drop_caches",
    "is an action, not a setting. Do it in `before`": "vm.compact_memory vm.stat_refresh net.*.route.flush",
    "cannot be undone until the next boot. Set it yourself": (
        "kernel.modules_disabled kernel.kexec_load_* kernel.unprivileged_bpf_disabled kernel.tainted "
        "kernel.yama.ptrace_scope kernel.usermodehelper.* kernel.loadpin.* fs.binfmt_misc.*"
    ),
    "overwrites settings of every network interface. Set it yourself": (
        "net.ipv4.ip_forward net.*.conf.all.* net.*.conf.default.*"
    ),
}
# The folder under /sys/fs of each type that has one.
DRIVERS = {"ext2": "ext4", "ext3": "ext4", "ext4": "ext4", "xfs": "xfs", "btrfs": "btrfs", "f2fs": "f2fs"}
# Writing these changes the superblock.
_ON_DISK = ("label", "features/*", "extension_list")
# Only a device that queues requests has these. An array hands its I/O straight to its members.
_OF_REQUESTS = [
    "scheduler",
    "nr_requests",
    "async_depth",
    "wbt_lat_usec",
    "io_timeout",
    "rq_affinity",
    "nomerges",
]


@dataclass(frozen=True)
class Knob:
    """A setting's file, and the files that writing it may reset, in the order of restoring them."""

    path: Path
    resets: list[Path] = field(default_factory=list)

    @property
    def choices(self) -> list[str]:
        text = read_text(self.path)
        return text.replace("[", "").replace("]", "").split() if "[" in text else []

    def spelt(self, typed: str) -> str:
        """A value as the kernel shows it: `off` is 0 where it takes numbers, and 4m is 4096 in a _kb."""
        text, name = " ".join(typed.split()), self.path.name
        if not (tuning.value(self.path) or "").lstrip("-").isdigit():
            meant = "none" if truth(text) is False else text.lower()
            return meant if meant in (*self.choices, tuning.value(self.path)) else text
        if truth(text) is not None:
            return str(int(bool(truth(text))))
        if name.endswith(("_bytes", "_kb", "_kbytes")) and text[-1:].isalpha():
            return str(parse_size(text) // (1 if name.endswith("_bytes") else KIB))
        return text

    def has(self, text: str) -> bool:
        return (tuning.value(self.path) or "").split() == text.split()


def why_for_good(name: str) -> str:
    """Why a change to this sysctl cannot be undone, if it cannot."""
    named = (why for why, names in _NO_WAY_BACK.items() for it in names.split() if fnmatch.fnmatch(name, it))
    return next(named, "")


def sysctl(name: str) -> Knob:
    path = _sysctl_file(name)
    if not path.is_file():
        beside = (f"{name.rpartition('.')[0]}.{it.name}" for it in _settable(path.parent))
        raise FsrigError(f"this kernel has no such sysctl. {suggest(name, beside)}")
    if tuning.value(path) is None:
        raise FsrigError("it cannot be read, so it could not be restored.")
    pair = [it for it in _PAIRS.items() if name in it]
    # The kernel takes no 0 for an amount, so the one that is in use goes back first.
    files = sorted((_sysctl_file(it) for each in pair for it in each), key=lambda it: tuning.value(it) == "0")
    if files and name not in _PAIRS and tuning.value(files[0]) == "0":
        raise FsrigError(f"both it and {PARTNERS[name]} are 0, and the kernel cannot restore that state.")
    return Knob(path, files)


def _sysctl_file(name: str) -> Path:
    return SYSCTL.joinpath(*name.split("."))


def thp_mode(typed: str) -> str:
    return {True: "always", False: "never", None: typed.strip().lower()}[truth(typed)]


def thp() -> Knob:
    if not (THP / "enabled").exists():
        raise FsrigError("this kernel has no transparent huge pages.")
    own = THP / f"hugepages-{int(read_text(THP / 'hpage_pmd_size', '0')) // KIB}kB/enabled"
    if tuning.value(own) not in (None, "inherit"):
        raise FsrigError(f"{own} overrides it. Set that to inherit.")
    # As khugepaged starts and stops, the kernel moves its reserve of free memory.
    return Knob(THP / "enabled", [THP / "enabled", _sysctl_file("vm.min_free_kbytes")])


def is_of_requests(name: str) -> bool:
    return name in _OF_REQUESTS or name.startswith("iosched/")


def queue_order(name: str) -> tuple[int, str]:
    """The scheduler resets the depth and its own options, and a new limit may reset the read-ahead."""
    return {"scheduler": 0, "nr_requests": 1, "read_ahead_kb": 3}.get(name, 2), name


def queue(device: Device, name: str, typed: str) -> list[Knob]:
    """A queue setting of the device or its disk. If it lacks that, each member or path has it."""
    disk = device.disk
    if name == "write_cache" and disk != device:
        raise FsrigError("the target is a partition, and the rest of its disk would lose its barriers too.")
    if is_of_requests(name) and (lower := disk.members or disk.paths) and not disk.queues_requests:
        return [knob for each in lower for knob in queue(each, name, typed)]
    folder = disk.sysfs / "queue"
    names = [str(it.relative_to(folder)) for it in (*_settable(folder), *_settable(folder / "iosched"))]
    if name == "scheduler" and not disk.queues_requests:
        if typed.lower() != "none" and truth(typed) is not False:
            raise FsrigError(f"{disk.path} queues no requests, so the only choice is none.")
        return []
    if name not in names:
        raise FsrigError(f"{disk.path} has no such setting to change. {suggest(name, names)}")
    return [Knob(folder / name, [folder / it for it in sorted(names, key=queue_order)])]


def own_read_ahead(kind: str, uuid: str) -> Knob | None:
    """btrfs ignores the queue's read-ahead. Its own lasts until it is unmounted."""
    path = FILESYSTEMS / kind / uuid / "bdi/read_ahead_kb"
    if kind == "btrfs" and not path.exists():
        raise FsrigError("btrfs has a read-ahead of its own, and this kernel does not show where.")
    return Knob(path) if kind == "btrfs" else None


def filesystem_name(typed: str) -> str:
    """A path inside a filesystem's folder, which may start with a type."""
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", typed, re.ASCII):
        raise FsrigError(
            "is not a file in a filesystem's own folder under /sys/fs. Write one such as mb_stream_req, or "
            "xfs/error/metadata/EIO/max_retries, without the folder and the device."
        )
    if any(fnmatch.fnmatch(type_and_file(typed)[1], it) for it in _ON_DISK):
        raise FsrigError("is stored on the device, so it would outlast the sample. Set it under `mkfs`.")
    return typed


def type_and_file(name: str) -> tuple[str, str]:
    """The type is empty for a name that applies to every filesystem."""
    kind, _, rest = name.partition("/")
    return (kind, rest) if kind in DRIVERS and rest else ("", name)


def of_filesystem(kind: str, device: str, uuid: str, name: str) -> Knob:
    """A setting of one mounted filesystem. It lasts until that is unmounted."""
    if kind not in DRIVERS:
        raise FsrigError(f"{kind} has no settings under {FILESYSTEMS}.")
    folder = FILESYSTEMS / DRIVERS[kind] / (uuid if kind == "btrfs" else Device.at(device).sysfs.name)
    # The walk follows no link: btrfs has some to its devices.
    folders = [Path(path) for path, _, _ in os.walk(folder)]
    files = (it for each in folders for it in _settable(each) if not it.is_symlink())
    # A file of several lines is a report, which a write resets.
    names = [str(it.relative_to(folder)) for it in files if "\n" not in (tuning.value(it) or "")]
    if filesystem_name(name) not in names:
        others = (it for it in names if not any(fnmatch.fnmatch(it, each) for each in _ON_DISK))
        raise FsrigError(
            f"{kind} has no such setting to change in {folder}. {suggest(name, others)} "
            f"To set it on another type alone, write TYPE/{name}."
        )
    shown = tuning.value(folder / name) or ""
    try:
        # This changes nothing. f2fs shows gc_urgent as a word, and takes only numbers.
        tuning.put(folder / name, shown)
    except OSError:
        raise FsrigError(
            f"it reads as {shown}, which the kernel does not take back, so it could not be restored. "
            "Set it in `before`, and reset it in `after`."
        ) from None
    return Knob(folder / name)


def _settable(folder: Path) -> list[Path]:
    """The files that can be written, and read in order to be put back."""
    files = (it for it in sorted(folder.glob("*")) if it.is_file())
    both = stat.S_IRUSR | stat.S_IWUSR
    return [it for it in files if it.stat().st_mode & both == both and _may_read(it)]


def _may_read(path: Path) -> bool:
    """Some sysctls act when they are read, so those are judged by their mode alone."""
    return SYSCTL in path.parents or tuning.value(path) is not None
