"""What is mounted where, and whether files there get DAX."""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import stat
import struct
import tempfile
from pathlib import Path
from typing import TypedDict

_MAP_SHARED_VALIDATE, _MAP_SYNC = 0x03, 0x80000
_AT_FDCWD, _AT_EMPTY_PATH, _AT_STATX_DONT_SYNC = -100, 0x1000, 0x4000
_STATX_TYPE_AND_INODE, _STATX_ATTR_DAX = 0x101, 0x200000
# Of struct statx: the attributes, the mode, the inode, and the major and minor numbers of rdev and of dev.
_STATX = struct.Struct("=8xQ12xH2xQ88x4I112x")
_LIBC = ctypes.CDLL(None)


class Mount(TypedDict):
    id: str
    parent: str
    device_number: str
    source: str
    type: str
    options: list[str]
    path: str
    root: str  # the folder of its filesystem that it shows
    propagation: list[str]  # shared, master, both or neither


def unescape(text: str) -> str:
    """Undo the octal escapes of paths in /proc."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)


def block_number(path: str | Path) -> str | None:
    """The "major:minor" of a block device, or None for anything else."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}" if stat.S_ISBLK(status.st_mode) else None


def file_id(path: str | Path) -> str | None:
    """The same text for every name of a file: a device's number, or else the filesystem and inode.

    Unlike stat, this does not ask a network filesystem's server, and so does not hang on a dead one.
    """
    result = ctypes.create_string_buffer(_STATX.size)
    if _LIBC.statx(_AT_FDCWD, os.fsencode(path), _AT_STATX_DONT_SYNC, _STATX_TYPE_AND_INODE, result) != 0:
        return None
    _, mode, inode, major, minor, *filesystem = _STATX.unpack(result.raw)
    if stat.S_ISCHR(mode):
        return f"char {major}:{minor}"
    return f"{major}:{minor}" if stat.S_ISBLK(mode) else f"inode {inode} on {filesystem}"


def parse_mountinfo(text: str) -> list[Mount]:
    """The mounts in a mountinfo file, oldest first."""
    found: list[Mount] = []
    for line in filter(None, text.split("\n")):
        left, right = line.split(" - ", 1)
        fields = left.split(" ")
        kind, source, options = right.split(" ", 2)
        number, source = fields[2], unescape(source)
        # btrfs shows a number of its own in place of the device's.
        if number.startswith("0:") and source.startswith("/dev/"):
            number = block_number(source) or number
        found.append(
            {
                "id": fields[0],
                "parent": fields[1],
                "device_number": number,
                "source": source,
                "type": kind,
                "options": list(dict.fromkeys(unescape(f"{fields[5]},{options}").split(","))),
                "path": unescape(fields[4]),
                "root": unescape(fields[3]),
                "propagation": re.findall(r"(shared|master):", " ".join(fields[6:])),
            }
        )
    return found


def mounts(process: str = "self") -> list[Mount]:
    """The mounts that a process sees."""
    return parse_mountinfo(os.fsdecode(Path(f"/proc/{process}/mountinfo").read_bytes()))


def mount_of(path: str | Path) -> Mount:
    """The mount that holds a path."""
    real = Path(os.path.realpath(path))
    above = {str(folder) for folder in (real, *real.parents)}
    visible = Mount(
        id="", parent="", device_number="", source="", type="", options=[], path="/", root="/", propagation=[]
    )
    for mount in mounts():
        if mount["path"] in above and len(mount["path"]) >= len(visible["path"]):
            visible = mount
    return visible


def mounted_at(path: str | Path) -> Mount | None:
    """The topmost mount on exactly this folder."""
    mount = mount_of(path)
    return mount if mount["path"] == os.path.realpath(path) else None


def in_the_way(folder: str, device_number: str) -> list[Mount]:
    """The mounts that hide a device's mount on a folder, or lie inside it."""
    table = mounts()
    found = []
    for own in table:
        if (own["path"], own["device_number"]) != (folder, device_number):
            continue
        others = [each for each in table if each["parent"] == own["id"]]
        step: Mount | None = own
        unseen = {mount["id"]: mount for mount in table}
        # It is hidden too if it, or a mount that it rests on, has a sibling further up the path.
        while step:
            above = [str(path) for path in Path(step["path"]).parents][:-1]
            others += [each for each in table if each["parent"] == step["parent"] and each["path"] in above]
            step = unseen.pop(step["parent"], None)
        found.append(others)
    # Propagation can list one mount twice, with one copy hidden.
    return min(found, key=len, default=[])


def has_dax(folder: str | Path) -> bool:
    """Whether a new file in the folder gets DAX. Mount options do not prove it."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.truncate(mmap.PAGESIZE)
        try:
            mmap.mmap(file.fileno(), mmap.PAGESIZE, flags=_MAP_SHARED_VALIDATE | _MAP_SYNC).close()
        except OSError:
            return _statx_shows_dax(file.fileno())
        return True


def _statx_shows_dax(descriptor: int) -> bool:
    """For devices that have DAX but no synchronous faults, such as virtio-pmem."""
    result = ctypes.create_string_buffer(_STATX.size)
    if _LIBC.statx(descriptor, b"", _AT_EMPTY_PATH, 0, result) != 0:
        return False
    return bool(_STATX.unpack(result.raw)[0] & _STATX_ATTR_DAX)
