"""The kernel's view of persistent memory. It needs no tool, so it serves before any is installed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..files import read_number, read_text
from . import cxl

SYS = Path("/sys")
# Intel's JEDEC code, as Optane modules report it. QEMU's NVDIMMs report Intel's PCI code instead.
OPTANE_VENDOR = 0x8089
# The kernel's ND_DEVICE_NAMESPACE_IO: a region without labels, which is always one namespace.
_WITHOUT_LABELS = 4
_MODES = {"memory": "fsdax", "dax": "devdax", "safe": "sector"}
_MAPS = {"ram": "mem", "pmem": "dev"}


@dataclass(frozen=True)
class Module:
    """One NVDIMM. Its handle is the number that ipmctl prints as DimmID."""

    name: str
    serial: str
    handle: int | None
    optane: bool
    locked: bool
    is_card: bool = False  # a CXL card, which the kernel also lists as an NVDIMM

    @property
    def socket(self) -> int | None:
        """Only Optane's handles say where the module sits."""
        return self.handle >> 12 if self.optane and self.handle is not None else None


@dataclass(frozen=True)
class Namespace:
    """`mode` is ndctl's word for it, or system-ram or disabled. Those two have no device."""

    name: str
    mode: str
    size: int
    device: str | None
    map: str | None
    uuid: str | None


@dataclass(frozen=True)
class Region:
    """`identity` stays the same when a boot hands out the names in another order.

    `unseen` is the bytes that are neither free nor in a namespace, as when labels cannot be read.
    `cards` are the serial numbers of the CXL cards that it lies on.
    """

    name: str
    identity: str
    start: int | None
    size: int
    free: int
    numa_node: int | None
    socket: int | None
    modules: tuple[Module, ...]
    namespaces: tuple[Namespace, ...]
    persistence_domain: str | None
    has_labels: bool
    enabled: bool
    read_only: bool
    can_fsdax: bool
    from_memmap: bool
    unseen: int = 0
    cards: tuple[str, ...] = ()

    @property
    def optane(self) -> bool:
        return any(module.optane for module in self.modules)


def modules() -> list[Module]:
    """Every NVDIMM, also those that no region uses."""
    return [_module(path) for path in _devices("nmem*")]


def regions() -> list[Region]:
    """Every region of persistent memory."""
    return [_region(path) for path in _devices("region*") if read_text(path / "devtype") != "nd_blk"]


def await_new_devices() -> None:
    """After a change that makes the kernel probe again."""
    cxl.await_udev.cache_clear()
    _await_probe.cache_clear()
    _await_probe(SYS)


@lru_cache(maxsize=None)
def _await_probe(root: Path) -> None:
    """SSH can be up before udev has loaded the drivers, and they go on probing in the background."""
    cxl.await_udev(root)
    for flag in root.glob("bus/nd/devices/ndbus*/wait_probe"):
        read_text(flag)  # The read returns when the bus has been probed.


def _devices(pattern: str) -> list[Path]:
    _await_probe(SYS)
    found = (SYS / "bus/nd/devices").glob(pattern)
    return [path.resolve() for path in sorted(found, key=lambda path: (len(path.name), path.name))]


def _module(path: Path) -> Module:
    return Module(
        name=path.name,
        serial=read_text(path / "nfit/id"),
        handle=read_number(path / "nfit/handle"),
        optane=read_number(path / "nfit/vendor") == OPTANE_VENDOR,
        locked="lock" in read_text(path / "flags").split() or read_text(path / "security") == "locked",
        is_card=read_text(path.parent / "provider") == "CXL",
    )


def _region(path: Path) -> Region:
    mappings = [
        read_text(path / f"mapping{index}").split(",") for index in range(read_number(path / "mappings") or 0)
    ]
    members = tuple(_module(path.parent / mapping[0]) for mapping in mappings)
    start, size = read_number(path / "resource"), read_number(path / "size") or 0
    # The nmem devices of CXL cards have no NFIT id, and their region's own numa_node is always 0.
    on_cards = cxl.region_at(start)
    cards = on_cards.serials if on_cards else ()
    serials = cards or [module.serial for module in members]
    if serials and all(serials):
        place = ",".join(sorted(f"{serial}@{mapping[1]}" for serial, mapping in zip(serials, mappings)))
    else:
        place = read_text(path / "resource", path.name)
    node = on_cards.numa_node if on_cards else read_number(path / "numa_node")
    node = None if node == -1 else node
    has_labels = read_number(path / "nstype") != _WITHOUT_LABELS
    children = sorted(path.glob("namespace*.*"))
    namespaces = (_namespace(child) for child in children)
    # Without labels the kernel counts all of a region as available, though its namespace fills it.
    free = (read_number(path / "available_size") or 0) if has_labels else 0
    return Region(
        name=path.name,
        identity=f"{place}+{size}",
        start=start,
        size=size,
        free=free,
        numa_node=node,
        socket=members[0].socket if members and members[0].optane else _socket_of(node),
        modules=members,
        # A region keeps a namespace of no size as the seed of the next one.
        namespaces=tuple(namespace for namespace in namespaces if namespace.size),
        persistence_domain=read_text(path / "persistence_domain") or None,
        has_labels=has_labels,
        enabled=(path / "driver").exists(),
        read_only=bool(read_number(path / "read_only")),
        can_fsdax=bool(read_text(path / "pfn_seed")),
        from_memmap=read_text(path.parent / "provider") == "e820",
        unseen=size - free - sum(read_number(child / "size") or 0 for child in children) if has_labels else 0,
        cards=cards,
    )


def _socket_of(node: int | None) -> int | None:
    """The socket of a node's CPUs: with sub-NUMA clustering it is not the node's number."""
    folder = SYS / "devices/system" / ("cpu" if node is None else f"node/node{node}")
    sockets = {read_number(path) for path in folder.glob("cpu[0-9]*/topology/physical_package_id")}
    return sockets.pop() if len(sockets) == 1 else None


def _namespace(path: Path) -> Namespace:
    # In every mode but raw, a second device (pfn, dax or btt) claims the namespace and is the one in use.
    holder = read_text(path / "holder")
    active = path.parent / holder if holder else path
    mode = read_text(path / "mode")
    mode = _MODES.get(mode, mode)
    if not (active / "driver").exists():
        mode = "disabled"
    elif any(driver.resolve().name == "kmem" for driver in active.glob("dax*/driver")):
        mode = "system-ram"
    mapped = (it.parent for it in active.glob("dax*/driver") if it.resolve().name == "device_dax")
    device = next(active.glob("block/*"), None) or next(mapped, None)
    # A memmap region is fsdax from the start, with no pfn device and its page map in DRAM.
    page_map = _MAPS.get(read_text(active / "mode")) if holder else "mem"
    return Namespace(
        name=path.name,
        mode=mode,
        size=(read_number(active / "size") if device else None) or read_number(path / "size") or 0,
        device=f"/dev/{device.name}" if device else None,
        map=page_map if mode in ("fsdax", "devdax") else None,
        uuid=read_text(active / "uuid") or None,
    )
