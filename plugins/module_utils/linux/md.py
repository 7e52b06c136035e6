"""md arrays, for `raid` targets and for the `md` layer."""

from __future__ import annotations

import re
import time
from typing import Iterable, Sequence

from ..errors import FsrigError
from ..process import change, run
from ..units import KIB, parse_size
from ..words import one_of
from . import udev
from .devices import Device

FEWEST_MEMBERS = {0: 2, 1: 2, 5: 3, 6: 4, 10: 2}
DEFAULT_CHUNK = 512 * KIB
DRIVERS = ("md_mod", "raid0", "raid1", "raid10", "raid456")


def level(value: object) -> int:
    return int(one_of(*map(str, FEWEST_MEMBERS))(re.sub(r"(?i)^raid[ -]?", "", str(value))))


def chunk_size(value: object) -> int:
    size = parse_size(value)
    if size < 4 * KIB or size & (size - 1):
        raise FsrigError(f'"{value}" is not a power of two from 4k up. Write it with its unit, such as 64k.')
    return size


def data_disks(level: int, members: int) -> int:
    """How many members' worth of chunks make a stripe."""
    return {0: members, 1: 1, 4: members - 1, 5: members - 1, 6: members - 2}.get(
        level, members if members % 2 else members // 2
    )


def capacity(level: int, members: int, smallest: int) -> int:
    return smallest * members // 2 if level == 10 else smallest * data_disks(level, members)


def node(uuid: str) -> str:
    return f"/dev/md/fsrig-{uuid:.8}"


def create_command(uuid: str, level: int, chunk: int, paths: Sequence[str], *more: str) -> list[str]:
    options = ["--run", "--metadata=1.2", f"--uuid={uuid}", f"--level={level}"]
    if level != 1:
        options.append(f"--chunk={chunk // KIB}")
    if level != 0:
        # mdadm gives only large arrays a write-intent bitmap, which slows their writes.
        options.append("--bitmap=none")
    return ["mdadm", "--create", node(uuid), *options, *more, f"--raid-devices={len(paths)}", *paths]


def assemble_command(uuid: str, paths: Sequence[str]) -> list[str]:
    return ["mdadm", "--assemble", node(uuid), f"--uuid={uuid}", *paths]


def holder(members: Iterable[Device]) -> Device | None:
    """The array that has claimed these devices, active or not."""
    holders = (each for member in members for each in member.holders)
    return next((each for each in holders if (each.sysfs / "md").exists()), None)


def with_uuid(uuid: str) -> list[Device]:
    """The arrays with this UUID, under any name. Until an array is active, only its members have the UUID."""
    # Someone else's array may be stopped meanwhile, so its members are read only once.
    arrays = {it: it.members for it in Device.all("md*") if (it.sysfs / "md").exists()}
    return [
        array
        for array, members in arrays.items()
        if members and uuid == ((array.size and array.read("md/uuid")) or _uuid_on(members[0]))
    ]


def _uuid_on(member: Device) -> str:
    probe = ["blkid", "--probe", "--match-types=linux_raid_member", "--match-tag=UUID", "--output=value"]
    return run([*probe, member.path], ok=None).stdout.strip()


def stop(array: Device) -> None:
    """udev may have the array open for a moment, and would assemble it again for an event still queued."""
    udev.settle(10)
    for pause in (0.2, 0.5, 1, 2):
        if change(["mdadm", "--stop", array.path], ok=None).returncode == 0:
            return
        time.sleep(pause)
    change(["mdadm", "--stop", array.path])
