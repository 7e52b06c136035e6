"""What the inventory asks of a pmem, cxl or memmap target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Mapping

from ...errors import FsrigError
from ...words import truth

KINDS = ("pmem", "cxl", "memmap")


@dataclass(frozen=True)
class NamespaceSpec:
    """A target's settings, checked. `interleaved` and `memory_mode` describe its whole socket."""

    name: str
    kind: str
    map: str = "mem"
    socket: int | None = None
    region: str | None = None
    module: int | None = None
    interleaved: bool = True
    memory_mode: int = 0
    mode: str = "fsdax"
    serials: tuple[str, ...] = ()  # of CXL cards

    def __str__(self) -> str:
        return f'target "{self.name}"'


def serial_numbers(value: object) -> list[str]:
    """The serial numbers of CXL cards, in hexadecimal as the kernel shows them."""
    typed = value if isinstance(value, (list, tuple)) else str(value).replace(",", " ").split()
    words = [str(each).strip().lower() for each in typed]
    try:
        numbers = [int(word, 16 if word.startswith("0x") else 10) for word in words]
    except ValueError:
        numbers = []
    if not numbers or not all(0 < number < 2**64 for number in numbers):
        raise FsrigError(
            f"{value} is not a list of serial numbers. Write them as `cxl list -Mu` does: [0x1]."
        )
    if len(set(numbers)) < len(numbers):
        raise FsrigError(f"{value} has a card twice. List each once.")
    if len(numbers) not in (1, 2, 3, 4, 6, 8, 12, 16):
        raise FsrigError(f"CXL interleaves 2, 3, 4, 6, 8, 12 or 16 cards, not {len(numbers)}. List fewer.")
    return [hex(number) for number in numbers]


def pmem_targets(targets: Iterable[Mapping[str, object]]) -> list[Mapping[str, object]]:
    """The targets that live in a namespace."""
    return [target for target in targets if str(target.get("kind")).lower() in KINDS]


def namespace_specs(targets: Iterable[Mapping[str, object]]) -> list[NamespaceSpec]:
    """Read those of the targets that live in a namespace."""
    return [namespace_spec(target) for target in pmem_targets(targets)]


def namespace_spec(target: Mapping[str, object]) -> NamespaceSpec:
    """Read a target as typed in the inventory."""
    given = {key: str(value).strip().lower() for key, value in target.items() if value is not None}
    name, kind = str(target.get("name")), given["kind"]

    def wrong(key: str, advice: str) -> FsrigError:
        return FsrigError(f'target "{name}" has {key}: {target[key]}. {advice}')

    def number(key: str, limit: int, advice: str) -> int | None:
        if key not in given:
            return None
        text = given[key].rstrip("% ") if key == "memory_mode" else given[key]
        try:
            value = int(text, 16 if text.startswith("0x") else 10)
        except ValueError:
            raise wrong(key, advice) from None
        if not 0 <= value <= limit:
            raise wrong(key, advice)
        return value

    page_map = given.get("map", "mem")
    if page_map not in ("mem", "dev"):
        raise wrong("map", "Write mem (the page map in DRAM) or dev (on the device).")
    if kind == "memmap":
        return NamespaceSpec(name, kind, page_map)
    mode = given.get("mode", "fsdax")
    if mode not in ("fsdax", "devdax"):
        raise wrong("mode", "Write fsdax (for filesystems) or devdax (a device that is only mapped).")
    if kind == "cxl":
        return NamespaceSpec(
            name, kind, page_map, mode=mode, serials=tuple(serial_numbers(target["serials"]))
        )
    if ("socket" in given) == ("region" in given):
        raise FsrigError(f'target "{name}" needs either socket or region, such as socket: 0.')
    if "region" in given:
        for key in ("module", "interleaved", "memory_mode"):
            if key in given:
                raise wrong(key, "That goes with socket; a region is taken as it is laid out.")
        region = f"region{given['region']}" if given["region"].isdigit() else given["region"]
        return NamespaceSpec(name, kind, page_map, region=region, mode=mode)
    if (interleaved := truth(given.get("interleaved", True))) is None:
        raise wrong("interleaved", "Write true or false.")
    return NamespaceSpec(
        name,
        kind,
        page_map,
        socket=number("socket", 0xFFFF, "Write the socket's number, such as 0."),
        module=number("module", 0xFFFFFFFF, "Write a DimmID from `ipmctl show -dimm`, such as 0x0001."),
        interleaved=interleaved,
        memory_mode=number("memory_mode", 99, "Write a percentage from 0 to 99.") or 0,
        mode=mode,
    )
