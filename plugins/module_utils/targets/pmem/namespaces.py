"""From a target to its region and namespace, whatever this boot has named them."""

from __future__ import annotations

from pathlib import Path
from typing import Collection, TypedDict

from ... import journal
from ...errors import FsrigError
from ...linux import cxl, nvdimm
from ...linux.nvdimm import Namespace, Region
from ...linux.ranges import Range
from ...units import format_size
from .specs import NamespaceSpec


class NamespaceRecord(TypedDict, total=False):
    region: str | None  # as the inventory named it
    identity: str  # of that region
    made: str | None  # the UUID of a namespace that fsrig made


def socket_under(devices: Collection[str]) -> int | None:
    """The socket of the modules behind some namespaces' block devices, if they share one."""
    sockets = {
        one.device: region.socket
        for region in nvdimm.regions()
        for one in region.namespaces
        if not region.from_memmap
    }
    found = {sockets.get(device) for device in devices}
    return found.pop() if len(found) == 1 else None


def ready(spec: NamespaceSpec, region: Region) -> Namespace | None:
    """The namespace, if the region is one namespace of the target's mode, with its page map as asked."""
    # Alignment can leave a sliver of a full region free.
    if len(region.namespaces) != 1 or region.free > region.size // 100:
        return None
    namespace = region.namespaces[0]
    return (
        namespace if namespace.device and (namespace.mode, namespace.map) == (spec.mode, spec.map) else None
    )


def is_volatile(spec: NamespaceSpec) -> bool:
    """Whether a target is on CXL cards without persistent memory, which have no namespace."""
    return bool(spec.serials) and any(card.serial in spec.serials and not card.pmem for card in cxl.cards())


def record_path(state_dir: Path, name: str) -> Path:
    return state_dir / "pmem" / "namespaces" / f"{name}.json"


def record_paths(state_dir: Path) -> list[Path]:
    return sorted(record_path(state_dir, "any").parent.glob("[!.]*.json"))


def made(state_dir: Path) -> dict[str, str]:
    """The targets for which fsrig has made a namespace, by its UUID."""
    return {uuid: path.stem for path in record_paths(state_dir) if (uuid := journal.read(path).get("made"))}


def reservations_path(state_dir: str | Path) -> Path:
    return Path(state_dir) / "memmap.json"


def reservations(state_dir: str | Path) -> dict[str, Range]:
    """The memmap ranges that fsrig has given the boot loader, by target."""
    path = reservations_path(state_dir)
    try:
        return {name: Range(*one) for name, one in journal.read(path, {}).get("ranges", {}).items()}
    except (ValueError, TypeError, AttributeError):
        raise FsrigError(
            f"fsrig's record {path} is damaged. Remove it, and fsrig's memmap= from the boot loader."
        ) from None


def candidates(spec: NamespaceSpec, state_dir: Path) -> list[Region]:
    """The regions that fit a target's description."""
    regions = nvdimm.regions()
    if spec.kind == "memmap":
        one = reservations(state_dir).get(spec.name)
        return [region for region in regions if one and (region.start, region.size) == (one.start, one.size)]
    if spec.kind == "cxl":
        return [region for region in regions if set(region.cards) == set(spec.serials)]
    if spec.region:
        # Region names can change at a reboot, so use the region that had this name on fsrig's first run.
        record: NamespaceRecord = journal.read(record_path(state_dir, spec.name), {})
        known = record.get("identity") if record.get("region") == spec.region else None
        same = [region for region in regions if region.identity == known]
        return same or [region for region in regions if region.name == spec.region]
    return [
        region
        for region in regions
        if region.socket == spec.socket
        and not region.from_memmap
        and (spec.module is None or spec.module in [module.handle for module in region.modules])
    ]


def region_of(spec: NamespaceSpec, state_dir: Path) -> Region:
    """A target's one region."""
    matching = candidates(spec, state_dir)
    if len(matching) == 1:
        return matching[0]
    if spec.kind == "cxl":
        raise FsrigError(
            f"{spec} needs one region of its cards, and this boot has {len(matching) or 'none'}. Run the cxl "
            "role first. If you have, see `modprobe cxl_pmem`."
        )
    if matching:
        raise FsrigError(
            f"{spec} could be any of {_listing(matching)}. Choose one with module, or with region in "
            "place of socket."
        )
    if spec.kind == "memmap":
        raise FsrigError(
            f"{spec} has no region, because this boot has not reserved its memory. Run the memmap role first."
        )
    asked = spec.region or f"the region on socket {spec.socket}"
    if spec.module is not None:
        asked += f" with module {spec.module:#06x}"
    regions = nvdimm.regions()
    if regions:
        raise FsrigError(f"{spec} is {asked}, but this host has only {_listing(regions)}. Name one of those.")
    raise FsrigError(
        f"{spec} is {asked}, but the kernel sees no persistent memory. If modules are fitted, check the "
        "BIOS settings and `modprobe nfit`; if not, kind: memmap lets DRAM stand in."
    )


def _listing(regions: list[Region]) -> str:
    def describe(region: Region) -> str:
        facts = [format_size(region.size)]
        if region.from_memmap:
            facts.append("from memmap")
        elif region.socket is not None:
            facts.append(f"socket {region.socket}")
        facts += [cxl.named(region.cards)] * bool(region.cards)
        if len(region.modules) == 1 and region.modules[0].handle is not None:
            facts.append(f"module {region.modules[0].handle:#06x}")
        return f"{region.name} ({', '.join(facts)})"

    return ", ".join(describe(region) for region in regions)
