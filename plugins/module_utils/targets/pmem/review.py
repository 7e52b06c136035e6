"""What the pmem targets need, and what stands in the way. Nothing here changes the host."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Collection

from ...errors import FsrigError
from ...linux import cxl, nvdimm
from ...linux.facts import memory
from ...linux.nvdimm import Region
from ...units import format_size
from . import goals, ipmctl, namespaces
from .erase import RegionToErase, why_hidden
from .specs import NamespaceSpec

# The kernel keeps 64 bytes for each page of 4096.
_BYTES_PER_MAP_BYTE = 64


@dataclass
class Review:
    """Each target is in `kept`, `remade` or `awaited` (its region is yet to come), or has a problem."""

    kept: dict[NamespaceSpec, Region] = field(default_factory=dict)
    remade: dict[NamespaceSpec, Region] = field(default_factory=dict)
    awaited: list[NamespaceSpec] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def to_erase(self) -> list[RegionToErase]:
        return [(spec.name, region) for spec, region in self.remade.items()]


def review(specs: list[NamespaceSpec], state_dir: Path, coming: dict[NamespaceSpec, int]) -> Review:
    """`coming` has the targets whose regions are yet to be made, each with its size, or 0 if unknown."""
    result = Review(awaited=list(coming))
    taken: dict[str, NamespaceSpec] = {}
    for spec in specs:
        if spec in coming or namespaces.is_volatile(spec):
            continue
        try:
            region = namespaces.region_of(spec, state_dir)
            other = taken.setdefault(region.name, spec)
            if other != spec:
                raise FsrigError(f"{other} and {spec} are both {region.name}. Remove one of them.")
            if namespaces.ready(spec, region):
                result.kept[spec] = region
            else:
                _check_usable(spec, region)
                result.remade[spec] = region
        except FsrigError as error:
            result.problems.append(str(error))
    result.problems += _dram_problems({**coming, **{spec: one.size for spec, one in result.remade.items()}})
    return result


def foresee(specs: list[NamespaceSpec], state_dir: Path) -> tuple[goals.Plan, dict[NamespaceSpec, int]]:
    """The goals that are needed, and for `review`, the targets whose regions are yet to come."""
    if any(spec.kind == "pmem" for spec in specs) and ipmctl.installed():
        # Whether to try a goal again is for the ipmctl role to say.
        plan = goals.plan(specs, state_dir, retry=True)
    else:
        plan = goals.guess(specs)
    coming = {}
    for spec in specs:
        if spec.kind == "memmap" and not namespaces.candidates(spec, state_dir):
            coming[spec] = 0
        elif spec.kind == "cxl" and not namespaces.candidates(spec, state_dir):
            if not namespaces.is_volatile(spec):
                sizes = [card.pmem for card in cxl.cards() if card.serial in spec.serials]
                coming[spec] = len(sizes) * min(sizes, default=0)
        elif spec.socket is not None and spec.socket in plan.replaced:
            socket = plan.sockets.get(spec.socket)
            share = socket.capacity // (1 if spec.interleaved else len(socket.dimms)) if socket else 0
            coming[spec] = share * (100 - spec.memory_mode) // 100
    return plan, coming


def lost_to_goals(specs: list[NamespaceSpec], sockets: Collection[int]) -> list[RegionToErase]:
    """The regions that new goals replace, each under the name of the first target on its socket."""
    names = {spec.socket: spec.name for spec in reversed(specs)}
    regions = [region for region in nvdimm.regions() if not region.from_memmap and not region.cards]
    # Where sysfs tells Optane from other NVDIMMs, those are spared. A region of unknown socket may be on any.
    if any(module.optane for module in nvdimm.modules()):
        regions = [region for region in regions if region.optane]
    return [
        (names[region.socket if region.socket in sockets else min(sockets)], region)
        for region in regions
        if sockets and (region.socket is None or region.socket in sockets)
    ]


def _check_usable(spec: NamespaceSpec, region: Region) -> None:
    subject = f"{spec} ({region.name})"
    if not region.enabled or any(it.locked for it in region.modules) or (region.cards and why_hidden(region)):
        return  # The safety check refuses these, and says what to do.
    if region.read_only:
        raise FsrigError(
            f"{subject} is read-only, as when a module cannot keep writes through a power cut. "
            "See `ndctl list --dimms --health`."
        )
    if spec.mode == "fsdax" and not region.can_fsdax:
        raise FsrigError(
            f"{subject} cannot be made fsdax by this kernel. Boot one with CONFIG_NVDIMM_PFN, "
            "CONFIG_ZONE_DEVICE and CONFIG_FS_DAX."
        )
    if not region.namespaces and not region.free:
        raise FsrigError(
            f"{subject} has neither a namespace nor free space, as when its labels cannot be read. "
            "See `ndctl list --dimms --idle` and `ndctl check-labels all`."
        )


def _dram_problems(sizes: dict[NamespaceSpec, int]) -> list[str]:
    mapped = {spec: size for spec, size in sizes.items() if spec.map == "mem" and size}
    needed = sum(mapped.values()) // _BYTES_PER_MAP_BYTE
    available = memory("MemAvailable")
    # The last tenth is left for the host to run in.
    if needed <= available * 0.9:
        return []
    return [
        f"{' and '.join(map(str, mapped))} would take {format_size(needed)} of DRAM for the page map, and "
        f"{format_size(available)} is available. Nothing was changed. To keep it on the device, set map: dev."
    ]
