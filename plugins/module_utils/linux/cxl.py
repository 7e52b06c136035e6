"""The kernel's view of CXL memory: cards, regions, and the address windows in which regions are made."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Sequence

from ..files import read_number, read_text
from ..records import CxlFacts
from . import udev

SYS = Path("/sys")
_QEMU_CARD = "8086:0d93"


@dataclass(frozen=True)
class Card:
    """`name` is memN, which can change at a boot. A card without a serial number goes by its PCI address."""

    name: str
    serial: str
    pci_id: str
    pmem: int  # its persistent bytes
    ram: int  # its volatile bytes
    numa_node: int | None
    link: str
    enabled: bool
    bridge: int | None  # the ID of its host bridge
    mapped_without_region: bool  # by the firmware, or by the kernel before a kexec

    @property
    def emulated(self) -> bool:
        return self.pci_id == _QEMU_CARD


@dataclass(frozen=True)
class Region:
    """`cards` are in the order of the interleave. A region that is only planned has no name."""

    cards: tuple[Card, ...]
    persistent: bool
    size: int
    granularity: int
    name: str = ""
    start: int = 0
    uuid: str = ""
    enabled: bool = False

    @property
    def serials(self) -> tuple[str, ...]:
        return tuple(card.serial for card in self.cards)

    @property
    def numa_node(self) -> int | None:
        """The cards' own node. The kernel gives node 0 to the devices that it makes of a region."""
        nodes = {card.numa_node for card in self.cards}
        return nodes.pop() if len(nodes) == 1 else None

    @property
    def facts(self) -> CxlFacts:
        return {
            "persistent": self.persistent,
            "links": [card.link for card in self.cards],
            "granularity": self.granularity,
        }

    def contains(self, address: int | None) -> bool:
        return address is not None and self.start <= address < self.start + self.size


@dataclass(frozen=True)
class Window:
    """A root decoder: addresses that the firmware has set aside, interleaved over some host bridges."""

    name: str
    bridges: tuple[int, ...]
    granularity: int
    free: int
    types: tuple[str, ...]  # of the regions that this kernel can make in it: pmem, ram


def named(serials: Sequence[str]) -> str:
    return f"CXL card{'s' * (len(serials) > 1)} {' and '.join(serials)}"


@lru_cache(maxsize=None)
def await_udev(root: Path) -> None:
    """SSH can be up before udev has loaded the drivers. Waits once in a process."""
    udev.settle(120)
    if (flush := root / "bus/cxl/flush").exists():
        with suppress(OSError):
            flush.write_text("1")  # The write returns when the bus has been probed.


def cards() -> list[Card]:
    return [_card(path) for path in _devices("mem[0-9]*")]


def regions() -> list[Region]:
    return [_region(path) for path in _devices("region[0-9]*")]


def region_at(address: int | None) -> Region | None:
    return next((region for region in regions() if region.contains(address)), None)


def windows() -> list[Window]:
    return [_window(path) for path in _devices("decoder*") if path.parent.name.startswith("root")]


def dax_drivers(region: Region) -> dict[str, str]:
    """The DAX devices in a region, each with its driver: device_dax, kmem (system RAM) or none."""
    return {
        path.name: (path / "driver").resolve().name if (path / "driver").exists() else ""
        for path in sorted(SYS.glob("bus/dax/devices/*"))
        if read_number(path / "size") and region.contains(read_number(path / "resource"))
    }


def _devices(pattern: str) -> list[Path]:
    await_udev(SYS)
    return [path.resolve() for path in sorted((SYS / "bus/cxl/devices").glob(pattern))]


def _card(path: Path) -> Card:
    pci, serial, node = path.parent, read_number(path / "serial"), read_number(path / "numa_node")
    endpoint = next((it for it in _devices("endpoint*") if (it / "uport").resolve() == path), None)
    speed, width = read_text(pci / "current_link_speed"), read_number(pci / "current_link_width")
    return Card(
        name=path.name,
        serial=hex(serial) if serial else pci.name,
        pci_id=":".join(read_text(pci / name)[2:] for name in ("vendor", "device")),
        pmem=read_number(path / "pmem/size") or 0,
        ram=read_number(path / "ram/size") or 0,
        numa_node=None if node == -1 else node,
        link=f"{speed.replace(' PCIe', '')} x{width}" if width and speed[:1].isdigit() else "unknown",
        enabled=endpoint is not None,
        bridge=_bridge(endpoint) if endpoint else None,
        mapped_without_region=any(
            read_number(decoder / "size") and not read_text(decoder / "region")
            for decoder in (endpoint.glob("decoder*") if endpoint else ())
        ),
    )


def _bridge(endpoint: Path) -> int | None:
    """A host bridge is the topmost port. The root lists it as dportID."""
    port = next(it for it in (endpoint, *endpoint.parents) if it.parent.name.startswith("root"))
    own = (port / "uport").resolve()
    return next((int(it.name[5:]) for it in port.parent.glob("dport*") if it.resolve() == own), None)


def _region(path: Path) -> Region:
    targets = (read_text(path / f"target{way}") for way in range(read_number(path / "interleave_ways") or 0))
    endpoints = ((SYS / "bus/cxl/devices" / target).resolve().parent for target in targets if target)
    return Region(
        cards=tuple(_card((endpoint / "uport").resolve()) for endpoint in endpoints),
        # Before Linux 6.3 there are only persistent regions, and they have no mode.
        persistent=read_text(path / "mode") != "ram",
        size=read_number(path / "size") or 0,
        granularity=read_number(path / "interleave_granularity") or 0,
        name=path.name,
        start=read_number(path / "resource") or 0,
        uuid=read_text(path / "uuid"),
        enabled=(path / "driver").exists(),
    )


def _window(path: Path) -> Window:
    used = sum(read_number(region / "size") or 0 for region in path.glob("region[0-9]*"))
    return Window(
        name=path.name,
        bridges=tuple(int(word) for word in read_text(path / "target_list").split(",") if word),
        granularity=read_number(path / "interleave_granularity") or 0,
        free=(read_number(path / "size") or 0) - used,
        types=tuple(kind for kind in ("pmem", "ram") if (path / f"create_{kind}_region").exists()),
    )
