"""The kernel's view of persistent memory. It needs no tool, so it serves before any is installed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..errors import FsrigError
from ..files import read_text
from ..process import run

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

    @property
    def socket(self) -> int | None:
        """Only Optane's handles say where the module sits."""
        return self.handle >> 12 if self.optane and self.handle is not None else None


@dataclass(frozen=True)
class Namespace:
    """`mode` is ndctl's word for it, or system-ram or disabled. Only some modes have a block device."""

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


@lru_cache(maxsize=None)
def _await_probe(root: Path) -> None:
    """SSH can be up before udev has loaded the drivers, and they go on probing in the background."""
    with suppress(FsrigError):  # A host may have no udev.
        run(["udevadm", "settle"], ok=None)
    for flag in root.glob("bus/nd/devices/ndbus*/wait_probe"):
        read_text(flag)  # The read returns when the bus has been probed.


def _devices(pattern: str) -> list[Path]:
    _await_probe(SYS)
    found = (SYS / "bus/nd/devices").glob(pattern)
    return [path.resolve() for path in sorted(found, key=lambda path: (len(path.name), path.name))]


def _number(path: Path) -> int | None:
    try:
        return int(read_text(path), 0)
    except ValueError:
        return None


def _module(path: Path) -> Module:
    return Module(
        name=path.name,
        serial=read_text(path / "nfit/id"),
        handle=_number(path / "nfit/handle"),
        optane=_number(path / "nfit/vendor") == OPTANE_VENDOR,
        locked="lock" in read_text(path / "flags").split() or read_text(path / "security") == "locked",
    )


def _region(path: Path) -> Region:
    mappings = [
        read_text(path / f"mapping{index}").split(",") for index in range(_number(path / "mappings") or 0)
    ]
    members = tuple(_module(path.parent / mapping[0]) for mapping in mappings)
    start, size = _number(path / "resource"), _number(path / "size") or 0
    cards = _cards(start)
    serials = cards or [module.serial for module in members]
    if serials and all(serials):
        place = ",".join(sorted(f"{serial}@{mapping[1]}" for serial, mapping in zip(serials, mappings)))
    else:
        place = read_text(path / "resource", path.name)
    node = _number(path / "numa_node")
    node = None if node == -1 else node
    has_labels = _number(path / "nstype") != _WITHOUT_LABELS
    children = sorted(path.glob("namespace*.*"))
    namespaces = (_namespace(child) for child in children)
    # Without labels the kernel counts all of a region as available, though its namespace fills it.
    free = (_number(path / "available_size") or 0) if has_labels else 0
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
        read_only=bool(_number(path / "read_only")),
        can_fsdax=bool(read_text(path / "pfn_seed")),
        from_memmap=read_text(path.parent / "provider") == "e820",
        unseen=size - free - sum(_number(child / "size") or 0 for child in children) if has_labels else 0,
        cards=cards,
    )


def _cards(start: int | None) -> tuple[str, ...]:
    """The cards behind the CXL region at an address, in their order. Their nmem devices have no NFIT id."""
    devices = SYS / "bus/cxl/devices"
    for region in devices.glob("region*"):
        if start is not None and _number(region / "resource") == start:
            targets = (region / f"target{way}" for way in range(_number(region / "interleave_ways") or 0))
            ports = ((devices / read_text(target)).resolve().parent for target in targets)
            return tuple(_serial((port / "uport").resolve()) for port in ports)
    return ()


def _serial(card: Path) -> str:
    """A card without a serial number goes by its PCI address."""
    serial = _number(card / "serial")
    return hex(serial) if serial else card.parent.name


def _socket_of(node: int | None) -> int | None:
    """The socket of a node's CPUs: with sub-NUMA clustering it is not the node's number."""
    folder = SYS / "devices/system" / ("cpu" if node is None else f"node/node{node}")
    sockets = {_number(path) for path in folder.glob("cpu[0-9]*/topology/physical_package_id")}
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
    block = next(active.glob("block/*"), None)
    # A memmap region is fsdax from the start, with no pfn device and its page map in DRAM.
    page_map = _MAPS.get(read_text(active / "mode")) if holder else "mem"
    return Namespace(
        name=path.name,
        mode=mode,
        size=(_number(active / "size") if block else None) or _number(path / "size") or 0,
        device=f"/dev/{block.name}" if block else None,
        map=page_map if mode == "fsdax" else None,
        uuid=read_text(active / "uuid") or None,
    )
