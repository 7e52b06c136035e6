"""The block devices of a stack, level by level, and the bytes that passed each level."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from ..records import Mounted
from .devices import Device, sectors

SECTOR = 512  # the unit of sysfs, whatever the device's own
LOG = "log"
_BTRFS_COPIES = {"dup": 2, "raid1": 2, "raid10": 2, "raid1c3": 3, "raid1c4": 4}


@dataclass(frozen=True)
class StackDevices:
    """`levels` go from the target's devices up to those that the filesystem is on, without its `log`.

    The layer `layers[n]` lies between `levels[n]` and `levels[n + 1]`. A tmpfs has no levels.
    """

    levels: Sequence[Sequence[Device]] = ()
    layers: Sequence[str] = ()
    log: Sequence[Device] = field(default_factory=list)
    copies: int = 1  # of its data, which the filesystem itself keeps

    @classmethod
    def plain(cls, *paths: str) -> StackDevices:
        return cls([_at(paths)] if any(paths) else [])

    @classmethod
    def of(cls, mounted: Mounted) -> StackDevices:
        if not mounted["device"]:
            return cls()
        records = mounted["layers"]
        log = _at(record["log"] for record in records if record.get("log"))
        levels = [[it for it in _at(mounted.get("devices") or [mounted["device"]]) if it not in log]]
        names = []
        for record in records:
            upper = [it for it in _at(record["devices"]) if it not in log]
            if upper and set(upper).isdisjoint(levels[-1]):
                levels.append(upper)
                names.append(record["layer"])
        # A kind of layer that is there twice is numbered from the bottom.
        layers = [
            f"{name}{names[: at + 1].count(name)}" if names.count(name) > 1 else name
            for at, name in enumerate(names)
        ]
        return cls(levels, layers, log, _copies(mounted))

    @property
    def bottom(self) -> list[Device]:
        """The target's devices that the stack uses."""
        return [*self.levels[0], *self.log] if self.levels else []

    @property
    def top(self) -> list[Device]:
        """The devices that the filesystem, or a tool without one, sends its I/O to."""
        return [*self.levels[-1], *self.log] if self.levels else []

    @property
    def is_plain(self) -> bool:
        return not self.layers and len(self.bottom) < 2 and self.copies == 1

    def traffic(self) -> dict[str, int]:
        """The bytes above and below each layer, and the log's. A level that counts no I/O is left out."""
        moved = [moved_by(level) for level in self.levels] if self.layers else []
        found = {f"{LOG}.": moved_by(self.log)}
        for name, lower, upper in zip(self.layers, moved, moved[1:]):
            found.update({f"{name}.upper_": upper, f"{name}.lower_": lower})
        return {
            prefix + kind: size
            for prefix, sizes in found.items()
            for kind, size in zip(("read", "written"), sizes or ())
        }

    def reached(self, counts: Mapping[str, float], kind: str) -> float | None:
        """The bytes `read` or `written` that passed every level, each counted once. None if none counts.

        `counts` has a gain in `traffic`, and in the bottom devices' `read_bytes` and `written_bytes`.
        What a mirror or a snapshot adds must not make up for I/O that a cache kept from the devices.
        """
        log = counts.get(f"{LOG}.{kind}", 0)
        sizes = [counts[key] for name in self.layers if (key := f"{name}.upper_{kind}") in counts]
        sizes += [counts[key] - log] if (key := f"{kind}_bytes") in counts else []
        return min(sizes) / (self.copies if kind == "written" else 1) + log if sizes else None


def moved_by(devices: Sequence[Device]) -> tuple[int, int] | None:
    """The bytes that these devices have read and written. None unless each of them counts its I/O."""
    counting = [each.counted_by for each in devices]
    if not counting or not all(counting):
        return None
    read, written = sectors(it for each in counting for it in each)
    return read * SECTOR, written * SECTOR


def _at(paths: Iterable[str]) -> list[Device]:
    return [Device.at(path) for path in dict.fromkeys(paths)]


def _copies(mounted: Mounted) -> int:
    if mounted["type"] != "btrfs":
        return max([record.get("copies", 1) for record in mounted["layers"]], default=1)
    profiles = Path("/sys/fs/btrfs", mounted.get("uuid", ""), "allocation/data")
    return max([many for name, many in _BTRFS_COPIES.items() if (profiles / name).is_dir()], default=1)
