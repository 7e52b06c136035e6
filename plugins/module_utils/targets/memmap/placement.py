"""Choosing the DRAM that emulates pmem. Nothing here changes the host."""

from __future__ import annotations

import os
import re
from typing import Iterable, cast

from ...boot import loader
from ...errors import FsrigError
from ...files import read_text
from ...linux import ranges, system
from ...linux.ranges import LOWEST, SECTION, Range
from ...safety.rule import Params
from ...units import GIB, MIB, format_size, parse_size
from ..base import TargetSpec
from ..pmem.namespaces import reservations

HOST_KEEPS = GIB
NODE_KEEPS = 256 * MIB


class MemmapSpec(TargetSpec, total=False):
    size: int
    start: int | str
    node: int | str


def argument(one: Range) -> str:
    return f"memmap={one.size // MIB}M!{one.start // MIB}M"


def is_active(one: Range) -> bool:
    return argument(one) in system.command_line()


def plan(targets: Iterable[TargetSpec], params: Params) -> tuple[dict[str, Range], list[str]]:
    """A range for each memmap target that can have one, and the problems of the others."""
    wanted = [cast(MemmapSpec, target) for target in targets if target["kind"] == "memmap"]
    if not wanted:
        return {}, []
    try:
        known = reservations(params["state_dir"])
    except FsrigError as error:
        return {}, [str(error)]
    names = {target["name"] for target in wanted}
    # A reservation that has not taken effect holds nothing, and is chosen anew.
    settled = {name: one for name, one in known.items() if is_active(one) or name not in names}
    chosen: dict[str, Range] = {}
    found = []
    for target in sorted(wanted, key=lambda target: target.get("start") is None):
        name = target["name"]
        try:
            if name in settled:
                chosen[name] = _unchanged(target, settled[name])
            else:
                _check_host(params)
                chosen[name] = _choose(target, [*settled.values(), *chosen.values()], known.values())
        except FsrigError as error:
            found.append(
                f'target "{name}" cannot be reserved: {str(error).rstrip(".")}. Nothing was changed.'
            )
    return chosen, found


def _asked(target: MemmapSpec) -> tuple[int, int | None, int | None]:
    """Size, start and node."""
    size, start, node = parse_size(target.get("size")), target.get("start"), target.get("node")
    if start is not None:
        start = int(str(start), 16) if re.fullmatch(r"0x[0-9a-fA-F]+", str(start)) else parse_size(start)
    if not size or size % SECTION or (start or 0) % SECTION:
        raise FsrigError(f"its size and start must be multiples of {format_size(SECTION)}")
    if node is not None and not str(node).isdigit():
        raise FsrigError(f'"{node}" is not the number of a NUMA node')
    return size, start, None if node is None else int(node)


def _unchanged(target: MemmapSpec, one: Range) -> Range:
    size, start, node = _asked(target)
    # No node lists a reserved range, so infer its node from the memory on both sides of it.
    spans = {number: Range(parts[0].start, parts[-1].end) for number, parts in ranges.nodes().items()}
    amid = [number for number, span in spans.items() if span.start <= one.start and one.end <= span.end]
    if size != one.size or start not in (None, one.start) or (node is not None and amid and node not in amid):
        raise FsrigError(
            f"it is in use as {argument(one)}, which is not what storage_targets now asks. "
            "To move or resize it, run the teardown playbook first"
        )
    return one


def _check_host(params: Params) -> None:
    if params.get("control_node"):
        raise FsrigError(
            "this is the control node, whose boot loader fsrig never edits. Use kind: loop with backing: "
            "ram, or boot with a memmap= of your own and name its region with kind: pmem"
        )
    if os.uname().machine != "x86_64":
        raise FsrigError("only x86-64 kernels know memmap=. Use kind: loop with backing: ram")
    config = read_text(system.path(f"/boot/config-{system.release()}"))
    if config and not re.search(r"^CONFIG_X86_PMEM_LEGACY=[ym]", config, re.M):
        raise FsrigError(f"kernel {system.release()} lacks CONFIG_X86_PMEM_LEGACY. Boot one that has it")


def _choose(target: MemmapSpec, taken: list[Range], ours: Iterable[Range]) -> Range:
    size, start, node = _asked(target)
    try:
        entries = loader.find().entries()
    except FsrigError as error:
        raise FsrigError(f"{error}. Add a memmap= yourself, and name its region with kind: pmem") from None
    arguments = {*system.command_line(), *(word for entry in entries for word in entry.arguments)}
    foreign = ranges.claimed(sorted(arguments - set(map(argument, ours))))
    ram = ranges.without(ranges.firmware_ram(), [*foreign, *ranges.other_than_ram(), *taken])
    if not ram:
        raise FsrigError("the memory map in /sys/firmware/memmap and /proc/iomem cannot be read. Run as root")
    nodes = ranges.nodes()
    if node is not None and node not in nodes:
        raise FsrigError(f"the NUMA nodes with memory are {', '.join(map(str, nodes))}, and not {node}")

    # The kernel's page map takes another 64th of the size.
    spare = (sum(one.size for one in ram) - HOST_KEEPS) * 64 // 65
    most = 0
    for number in nodes if node is None else [node]:
        local = ranges.within(ram, nodes[number])
        limit = min(spare, sum(one.size for one in local) - NODE_KEEPS)
        for free in map(ranges.aligned, ranges.without(local, [Range(0, LOWEST)])):
            first = free.start if start is None else start
            room = min(limit, free.end - first) if first >= free.start else 0
            if size <= room:
                return Range(first, first + size)
            most = max(most, room // SECTION * SECTION)
    where = (
        f"at {start:#x}" if start is not None else "on one NUMA node" if node is None else f"on node {node}"
    )
    advice = f"The most is size: {most // MIB}m" if most else "There is none"
    raise FsrigError(
        f"it needs {format_size(size)} of DRAM in one piece {where}, above 4 GiB, clear of other "
        f"reservations, and leaving the host {format_size(HOST_KEEPS)}. {advice}"
    )
