"""The region that each cxl target has or is to get, and what stands in the way. Changes nothing."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence, TypedDict

from ... import journal
from ...errors import FsrigError
from ...linux import cxl
from ...linux.cxl import Card, Region, Window
from ...linux.processes import boot_id
from ...units import format_size
from ..pmem import namespaces
from ..pmem.specs import NamespaceSpec


class RegionRecord(TypedDict, total=False):
    """Linux forgets a region at every boot, and its data is intact only in the same layout."""

    serials: list[str]  # in the order of the interleave
    granularity: int
    size: int
    boot_id: str  # only if fsrig made the region, in that boot
    uuid: str  # of the region that it made


@dataclass(frozen=True)
class Layout:
    region: Region
    window: Window | None = None  # where the region is to be made, unless it exists


def record_path(state_dir: Path, name: str) -> Path:
    return state_dir / "cxl" / f"{name}.json"


def records(state_dir: Path) -> dict[str, RegionRecord]:
    paths = sorted(record_path(state_dir, "any").parent.glob("[!.]*.json"))
    return {path.stem: journal.read(path) for path in paths}


def own_region(record: RegionRecord) -> Region | None:
    """The region that fsrig has made in this boot."""
    for region in cxl.regions() if record.get("boot_id") == boot_id() else ():
        if list(region.serials) == record["serials"] and record.get("uuid", region.uuid) == region.uuid:
            return region
    return None


def review(specs: Sequence[NamespaceSpec], state_dir: Path) -> tuple[dict[NamespaceSpec, Layout], list[str]]:
    """Each target's layout, and the problems of those that have none."""
    found, problems = {}, []
    taken: dict[str, NamespaceSpec] = {}
    for spec in specs:
        try:
            for serial in spec.serials:
                if (other := taken.setdefault(serial, spec)) != spec:
                    raise FsrigError(
                        f"{other} and {spec} both have the CXL card {serial}. List each card once."
                    )
            found[spec] = plan(spec, state_dir)
        except FsrigError as error:
            problems.append(str(error))
    return found, problems


def plan(spec: NamespaceSpec, state_dir: Path) -> Layout:
    record = records(state_dir).get(spec.name, {})
    if record and set(record["serials"]) != set(spec.serials):
        if own_region(record) or spec.name in namespaces.made(state_dir).values():
            raise FsrigError(
                f"{spec} was on the {cxl.named(record['serials'])}, where fsrig still has a region or a "
                "namespace. Nothing was changed. Run the teardown playbook first."
            )
        record = {}
    cards = [_card(spec, serial) for serial in record.get("serials", spec.serials)]
    persistent = _is_persistent(spec, cards)
    region = _existing(spec, persistent)
    if region is None:
        return _new(spec, cards, persistent, record)
    if not persistent:
        _require_devdax(spec, region)
    elif not region.enabled:
        raise FsrigError(
            f"{spec} is in {region.name}, which is disabled, so what it holds cannot be checked. Nothing was "
            f"changed. Enable it with `cxl enable-region {region.name}`."
        )
    return Layout(region)


def devdax_of(region: Region) -> str | None:
    """A volatile region's device, if it has exactly one, and that is in devdax mode."""
    drivers = cxl.dax_drivers(region)
    return f"/dev/{next(iter(drivers))}" if list(drivers.values()) == ["device_dax"] else None


def _card(spec: NamespaceSpec, serial: str) -> Card:
    cards = cxl.cards()
    matching = [card for card in cards if card.serial == serial]
    subject = f"{spec} names the CXL card {serial}"
    if not cards:
        raise FsrigError(
            f"{subject}, but the kernel sees no card. If one is fitted, check the BIOS settings and "
            "`modprobe --all cxl_acpi cxl_pci`. Regions need Linux 6.0 or later."
        )
    if not matching:
        serials = ", ".join(sorted(card.serial for card in cards))
        raise FsrigError(f"{subject}, but this host has only {serials}. Name one of those.")
    if matching[1:]:
        raise FsrigError(
            f"{subject}, but {len(matching)} cards have that serial number, so fsrig cannot tell them apart. "
            "Choose another card."
        )
    if not matching[0].enabled:
        raise FsrigError(
            f"{subject}, which is disabled. Run `cxl enable-memdev {matching[0].name}`, and see dmesg if "
            "that fails."
        )
    return matching[0]


def _is_persistent(spec: NamespaceSpec, cards: list[Card]) -> bool:
    """Of a card with both kinds of memory, the persistent part is used. It is never repartitioned."""
    subject = f"{spec} ({cxl.named(spec.serials)})"
    if all(card.pmem for card in cards):
        return True
    if not all(card.ram for card in cards):
        raise FsrigError(
            f"{subject} needs persistent memory on every card, or volatile memory on every card. See "
            "`cxl list -M`, and name cards of one kind."
        )
    if spec.mode != "devdax" or spec.map != "mem":
        raise FsrigError(
            f"{subject} is volatile memory, which has no namespace and takes no filesystem. Give the target "
            "mode: devdax and no map, and measure it with type: none and fio's dev-dax engine."
        )
    return False


def _existing(spec: NamespaceSpec, persistent: bool) -> Region | None:
    found = [
        it for it in cxl.regions() if it.persistent == persistent and set(it.serials) & set(spec.serials)
    ]
    if found[1:]:
        raise FsrigError(
            f"{spec} is spread over {' and '.join(it.name for it in found)}, and a target is one region. "
            "Nothing was changed. Name the cards of one region, or remove these with `cxl destroy-region`."
        )
    if found and set(found[0].serials) != set(spec.serials):
        raise FsrigError(
            f"{spec} has a card in {found[0].name}, which is made of the {cxl.named(found[0].serials)}. "
            "Nothing was changed. To use that region, name exactly its cards."
        )
    return found[0] if found else None


def _require_devdax(spec: NamespaceSpec, region: Region) -> None:
    drivers, subject = cxl.dax_drivers(region), f"{spec} ({region.name})"
    if devdax_of(region):
        return
    if not drivers:
        raise FsrigError(
            f"{subject} has no DAX device, as when the firmware gives the card to the system as RAM. Nothing "
            "was changed. In the BIOS setup, mark CXL memory as special purpose (EFI_MEMORY_SP)."
        )
    if len(drivers) > 1 and "kmem" not in drivers.values():
        raise FsrigError(
            f"{subject} is split into {' and '.join(drivers)}. Nothing was changed. Name one of these as a "
            "target of kind: disk."
        )
    name = next((name for name, driver in drivers.items() if driver == "kmem"), next(iter(drivers)))
    state = "is in use as system memory, which fsrig never takes away" if drivers[name] else "is disabled"
    raise FsrigError(
        f"{subject} {state}. Nothing was changed. To measure it, first run "
        f"`daxctl reconfigure-device --mode=devdax --force {name}`."
    )


def _new(spec: NamespaceSpec, cards: list[Card], persistent: bool, record: RegionRecord) -> Layout:
    subject, kind = f"{spec} ({cxl.named(spec.serials)})", "pmem" if persistent else "ram"
    if any(card.mapped_without_region for card in cards):
        raise FsrigError(
            f"{subject} is mapped already, but this kernel shows no region for it, so it may be in use as "
            "system memory. Nothing was changed. Boot Linux 6.3 or later, which finds such regions. After a "
            "kexec, reboot through the firmware."
        )
    size = record.get("size") or len(cards) * min(card.pmem if persistent else card.ram for card in cards)
    windows = [window for window in cxl.windows() if kind in window.types]
    if not windows:
        raise FsrigError(
            f"{subject} needs a {kind} region, which this host cannot make. That takes Linux "
            f"{'6.0' if persistent else '6.3'} or later with CONFIG_CXL_REGION, and a window for such memory "
            "from the firmware: see `cxl list -D -d root`."
        )
    for window in windows:
        order = _in_order(cards, window)
        granularity = record.get("granularity", window.granularity)
        # The cards' data would be scrambled in any other order.
        is_as_recorded = not record or order == cards
        if order and is_as_recorded and size <= window.free:
            return Layout(Region(tuple(order), persistent, size, granularity), window)
    raise FsrigError(
        f"{subject} needs a window of {format_size(size)} that spans exactly the cards' host bridges, with "
        "as many cards on each, and the firmware offers none that is free. Nothing was changed. See "
        "`cxl list -M -D -T`, and name other cards or fewer."
    )


def _in_order(cards: list[Card], window: Window) -> list[Card]:
    """The cards in an order that takes the window's bridges in turn. Empty if there is none."""
    groups = [[card for card in cards if card.bridge == bridge] for bridge in window.bridges]
    order = [card for turn in zip(*groups) for card in turn]
    return order if len(order) == len(cards) else []
