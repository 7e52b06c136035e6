"""Physical address ranges: which hold DRAM, and which someone else has a claim on."""

from __future__ import annotations

import re
from typing import Iterable, NamedTuple

from ..errors import FsrigError
from ..files import read_text
from ..units import GIB, MIB
from . import system

# The kernel maps memory in sections, which pmem and DRAM had better not share.
SECTION = 128 * MIB
# Below are the firmware, the kernel as it is loaded, and the buffers of 32-bit devices.
LOWEST = 4 * GIB
_END = 2**64
_AMOUNT = r"(?:0x[0-9a-f]+|\d+)[kmgtpe]?"


class Range(NamedTuple):
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


def without(ranges: Iterable[Range], holes: Iterable[Range]) -> list[Range]:
    left = list(ranges)
    for hole in holes:
        cut = (
            (Range(one.start, min(one.end, hole.start)), Range(max(one.start, hole.end), one.end))
            for one in left
        )
        left = [part for parts in cut for part in parts if part.size > 0]
    return sorted(left)


def within(ranges: Iterable[Range], bounds: Iterable[Range]) -> list[Range]:
    return without(ranges, without([Range(0, _END)], bounds))


def joined(ranges: Iterable[Range]) -> list[Range]:
    """The same addresses, with adjacent ranges merged."""
    return within([Range(0, _END)], ranges)


def firmware_ram() -> list[Range]:
    """DRAM as the firmware reported it, whatever the command line has made of it."""
    return joined(
        Range(int(read_text(entry / "start"), 16), int(read_text(entry / "end"), 16) + 1)
        for entry in system.path("/sys/firmware/memmap").glob("*")
        if read_text(entry / "type") == "System RAM"
    )


def other_than_ram() -> list[Range]:
    """What the running kernel uses for anything but DRAM, every kind of pmem included."""
    rows = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) : (.*)", read_text(system.path("/proc/iomem")), re.M)
    return [Range(int(start, 16), int(end, 16) + 1) for start, end, use in rows if use != "System RAM"]


def nodes() -> dict[int, list[Range]]:
    """Each NUMA node's memory; all is on node 0 where the kernel does not tell."""
    devices = system.path("/sys/devices/system")
    block = int(read_text(devices / "memory/block_size_bytes", "0"), 16)
    found: dict[int, list[Range]] = {}
    for link in devices.glob("node/node*/memory[0-9]*"):
        start = int(link.name[len("memory") :]) * block
        found.setdefault(int(link.parent.name[len("node") :]), []).append(Range(start, start + block))
    return {node: joined(found[node]) for node in sorted(found)} or {0: [Range(0, _END)]}


def claimed(arguments: Iterable[str]) -> list[Range]:
    """The ranges that kernel arguments set aside, as the kernel or as GRUB spells them."""
    found = []
    for argument in arguments:
        key, _, value = re.sub(r"""[\\'"]""", "", argument).lower().partition("=")
        if key in ("memmap", "efi_fake_mem", "mem"):
            for part in value.split(","):
                placed = re.match(rf"({_AMOUNT})[@#$!%]({_AMOUNT})", part)
                if placed:
                    found.append(Range(_bytes(placed[2]), _bytes(placed[2]) + _bytes(placed[1])))
                elif re.fullmatch(_AMOUNT, part):
                    found.append(Range(_bytes(part), _END))
                elif key == "memmap":
                    raise FsrigError(f"the kernel argument {argument} leaves it unclear which memory is free")
        elif key == "crashkernel" and (fixed := re.search(rf"@({_AMOUNT})$", value)):
            sizes = re.findall(rf"(?:^|:)({_AMOUNT})(?=[,@])", value)
            found.append(Range(_bytes(fixed[1]), _bytes(fixed[1]) + max(map(_bytes, sizes), default=0)))
    return found


def aligned(one: Range) -> Range:
    """The whole sections in a range."""
    return Range(-(-one.start // SECTION) * SECTION, one.end // SECTION * SECTION)


def _bytes(amount: str) -> int:
    """A size, read as the kernel's memparse reads it."""
    match = re.match(r"0x([0-9a-f]+)|(0[0-7]*)|(\d+)", amount)
    assert match
    number = int(match[0], 16 if match[1] else 8 if match[2] else 10)
    return number << 10 * ("kmgtpe".find(amount[match.end() :] or "-") + 1)
