"""What a device holds. Nothing here writes to it."""

from __future__ import annotations

import errno
import hashlib
import json
import mmap
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from ..files import opened
from ..linux import devdax, zfs
from ..linux.devices import Device
from ..process import run
from ..units import GIB, KIB, MIB

ZERO_LIMIT = 16 * GIB
ZFS = "zfs_member"

_NAMES = {
    "swap": "a swap area",
    "LVM2_member": "an LVM physical volume",
    "linux_raid_member": "a member of an md array",
    "crypto_LUKS": "a LUKS encrypted volume",
    "gpt": "a GPT partition table",
    "PMBR": "a GPT partition table",
    "dos": "a DOS partition table",
    ZFS: "a member of a ZFS pool",
    "xfs": "an XFS filesystem",
    "xfs_external_log": "the external log of an XFS filesystem",
    "jbd": "the external journal of an ext4 filesystem",
}
XFS_LOG = "xfs_external_log"
# One of these first bytes of an XFS log starts a record, with its filesystem's UUID at an offset.
XFS_LOG_HEAD, _XFS_LOG_MAGIC, _XFS_LOG_UUID = 256 * KIB, b"\xfe\xed\xba\xbe", slice(304, 320)
_EXT_LAST_MOUNTED = 1024 + 0x88


@dataclass(frozen=True)
class Signature:
    offset: str
    type: str
    uuid: str
    label: str
    usage: str


def signatures(device: Device) -> list[Signature]:
    """From wipefs, which unlike blkid lists them all and sees a lone backup GPT."""
    with devdax.as_file(device) as path, Path(path).open("rb", buffering=0) as stream:
        # A filesystem writes past the device's cache, which may then be stale.
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        # wipefs reports no signature for an unreadable device, so fail on a read error here.
        head = stream.read(XFS_LOG_HEAD)
        output = run(["wipefs", "--no-act", "--json", "--output", "OFFSET,TYPE,UUID,LABEL,USAGE", path])
    rows = json.loads(output.stdout or "{}", strict=False).get("signatures", [])
    if any(it["type"] == "linux_raid_member" for it in rows):
        rows = [it for it in rows if not _shows_through(it)]
    for row in (it for it in rows if it["type"] == ZFS):
        # Each uberblock is listed, and an imported pool keeps adding some. A token must not depend on them.
        row["offset"] = "0x0"
        if str(row["label"]).startswith(zfs.PREFIX):
            row["uuid"] = row["label"][len(zfs.PREFIX) :]
    found = list(dict.fromkeys(Signature(**{key: str(it[key] or "") for key in it}) for it in rows))
    return _xfs_log(head) or found if all(it.type == XFS_LOG for it in found) else found


def _shows_through(row: dict[str, str | None]) -> bool:
    """The last labels of fsrig's pool on an array are also on its members. A stripe may lack the name."""
    is_ours_or_unnamed = (row["label"] or zfs.PREFIX).startswith(zfs.PREFIX)
    return row["type"] == ZFS and int(str(row["offset"]), 16) >= MIB and is_ours_or_unnamed


def _xfs_log(head: bytes) -> list[Signature]:
    """wipefs gives no UUID for an XFS log, and misses one whose first records a mount has cleared."""
    sectors = (head[start : start + 512] for start in range(0, len(head), 512))
    uuids = {uuid.UUID(bytes=it[_XFS_LOG_UUID]) for it in sectors if it.startswith(_XFS_LOG_MAGIC)}
    return [Signature("0x0", XFS_LOG, str(it), "", "other") for it in sorted(uuids)]


def clear_xfs_log(device: Device) -> None:
    """What wipefs leaves of one."""
    with Path(device.path).open("rb") as stream:
        is_log = _xfs_log(stream.read(XFS_LOG_HEAD))
    if is_log:
        with opened(device.path, os.O_WRONLY | os.O_EXCL | os.O_SYNC) as descriptor:
            os.write(descriptor, bytes(XFS_LOG_HEAD))


def edges(device: Device) -> str:
    """A digest of the first and last MiB."""
    digest = hashlib.sha256()
    with devdax.as_file(device) as path, Path(path).open("rb") as stream:
        for offset in (0, max(device.size - MIB, 0)):
            stream.seek(offset)
            digest.update(stream.read(MIB))
    return digest.hexdigest()


def first_data(device: Device) -> int | None:
    """The offset of the first MiB that is not all zeros, reading up to ZERO_LIMIT."""
    if _is_one_hole(device):
        return None
    zeros = bytes(MIB)
    size = device.size
    offsets = range(0, min(size, ZERO_LIMIT), MIB)
    if device.is_devdax:
        with devdax.mapped(device) as view:
            return next((it for it in offsets if view[it : it + MIB] != zeros[: size - it]), None)
    # O_DIRECT leaves the page cache as it is. It needs an aligned buffer, which mmap gives.
    with opened(device.path, os.O_RDONLY | os.O_DIRECT) as descriptor, mmap.mmap(-1, MIB) as buffer:
        for offset in offsets:
            length = os.readv(descriptor, [buffer])
            if buffer[:length] != zeros[: size - offset]:
                return offset
    return None


def _is_one_hole(device: Device) -> bool:
    """Whether this is a loop device whose file has no blocks, and so need not be read."""
    if not device.backing_file or not Path(device.backing_file).is_file():
        return False
    with Path(device.path).open("rb") as loop, Path(device.backing_file).open("rb") as file:
        os.fsync(loop.fileno())
        try:
            os.lseek(file.fileno(), 0, os.SEEK_DATA)
        except OSError as error:
            return error.errno == errno.ENXIO
    return False


def describe(device: Device, found: list[Signature]) -> str:
    """Signatures in words, such as: an ext4 filesystem labelled "home", last mounted on /home."""
    return " and ".join(dict.fromkeys(_describe(device, signature) for signature in found))


def _describe(device: Device, signature: Signature) -> str:
    article = "an" if signature.type[:1].lower() in "aeio" else "a"
    noun = "filesystem" if signature.usage == "filesystem" else "signature"
    text = _NAMES.get(signature.type, f"{article} {signature.type} {noun}")
    if signature.label:
        text += f' labelled "{signature.label}"'
    if signature.type in ("ext2", "ext3", "ext4"):
        with devdax.as_file(device) as path, Path(path).open("rb") as stream:
            folder = os.pread(stream.fileno(), 64, _EXT_LAST_MOUNTED).split(b"\0")[0]
        if folder:
            text += f", last mounted on {folder.decode(errors='replace')}"
    return text


def is_zoned(device: Device) -> bool:
    """Whether it takes only sequential writes."""
    return device.disk.read("queue/zoned") == "host-managed"
