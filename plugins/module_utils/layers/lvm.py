"""One logical volume that fills a volume group of the devices below: linear or thin, and with a snapshot.

LVM sees only those devices. Each volume has the activation skip flag, so that the host never activates it.
"""

from __future__ import annotations

import contextlib
import json
import re
import signal
from typing import Any, Callable, ClassVar, Iterator

from ..errors import FsrigError, Invalid
from ..filesystems.base import derived_uuid
from ..linux import md, support, system
from ..process import run
from ..records import LayerRecord, Target
from ..units import GIB, KIB, MIB, parse_size
from ..words import boolean, quote
from .volume import MappedLayer, aligned, short

_EXTENT = 4 * MIB
# Nothing is written to /etc, dmeventd does not watch or extend a volume, and thin_check is not needed.
# A full pool fails writes at once, where by default it would block them for a minute.
_CONFIG = (
    "backup {backup=0 archive=0} devices {use_devicesfile=0 scan_lvs=1 issue_discards=0} "
    'activation {monitoring=0 error_when_full=1} global {thin_check_executable=""}'
)
_SKIP = ["--setactivationskip=y", "--ignoreactivationskip"]
# Not a name that a user would give a snapshot of their own, which must not be taken for this one.
_SNAPSHOT = "fsrig_sample"
# lvcreate has lvol0 for a moment, while it makes a pool.
_MAPPINGS = (
    _SNAPSHOT,
    "data",
    "data-real",
    f"{_SNAPSHOT}-cow",
    "pool",
    "pool-tpool",
    "pool_tdata",
    "pool_tmeta",
    "lvol0",
)


def _snapshot(value: object) -> str | int:
    """A share of the origin, or a size."""
    if re.fullmatch(r"(100|[1-9][0-9]?)%", str(value).strip()):
        return str(value).strip()
    with contextlib.suppress(FsrigError):
        if parse_size(value) >= _EXTENT:
            return parse_size(value)
    raise FsrigError(
        f"{quote(value)} is not a snapshot's size. Write 1% to 100% of the origin, or a size from 4m."
    )


def _lvm(command: str, *words: str) -> list[str]:
    return ["lvm", command, "--yes", "--config", _CONFIG, *words]


class Lvm(MappedLayer):
    name = "lvm"
    keys: ClassVar[dict[str, Callable[[object], object]]] = {
        "thin": boolean,
        "snapshot": _snapshot,
        "chunk": md.chunk_size,
    }
    packages: ClassVar = ["lvm2"]
    drivers = ("dm_mod", "dm_snapshot", "dm_thin_pool")
    has_label = True

    def __init__(self, record: LayerRecord, subject: str) -> None:
        super().__init__(record, subject)
        self._group, self._settings = _group(record), record["settings"]
        self._has_snapshot = False
        self._damage = ""  # why the filesystem cannot be trusted any more

    @classmethod
    def complete(cls, given: dict[str, Any]) -> dict[str, Any]:
        settings = {"thin": False, **given}
        if not settings["thin"] and "snapshot" not in settings:
            if "chunk" in settings:
                raise FsrigError(
                    "a linear volume has no chunks. Remove `chunk`, or add `thin` or `snapshot`."
                )
            return settings
        what, least, most = ("thin pool", 64, 1024**2) if settings["thin"] else ("snapshot", 4, 512)
        if not least * KIB <= settings.setdefault("chunk", least * KIB) <= most * KIB:
            raise FsrigError(f"a {what} takes chunks of {least}k to {most}k. Correct `chunk`.")
        return settings

    @classmethod
    def gives(cls, settings: Any, count: int) -> int:
        return 1

    @classmethod
    def study_only(cls, settings: Any) -> str | None:
        return (
            "would have no snapshot, because one is taken for each sample" if "snapshot" in settings else None
        )

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        kind = "thin-pool" if settings["thin"] else "snapshot" if "snapshot" in settings else "linear"
        driver = "dm_mod" if kind == "linear" else f"dm_{kind.replace('-', '_')}"
        lacking = f"this kernel has no device-mapper target {kind}. Boot one that has, or leave it out."
        return None if support.has_target(kind, driver) else lacking

    @classmethod
    def above(cls, settings: Any, target: Target) -> Target:
        is_linear = not settings["thin"] and "snapshot" not in settings
        return {
            **target,
            "size": _extents(settings, target)[0] * _EXTENT,
            # A pool puts its chunks wherever it has room.
            "geometry": None if settings["thin"] else target["geometry"],
            "dax": target["dax"] and is_linear,
        }

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        group, devices = _group(below), below["devices"]
        volume, snapshot, metadata = _extents(settings, target)
        start = f"--dataalignment={aligned(MIB, target) // KIB}k"
        labels = {device: _pv_uuid(below["uuid"], number) for number, device in enumerate(devices)}
        commands = [
            _lvm("pvcreate", "--norestorefile", f"--uuid={uuid}", start, device)
            for device, uuid in labels.items()
        ]
        commands.append(_lvm("vgcreate", "--physicalextentsize=4m", group, *devices))
        chunk = f"--chunksize={settings.get('chunk', 0) // KIB}k"
        if settings["thin"]:
            pool = ["--type=thin-pool", f"--extents={volume + snapshot}", chunk, "--poolmetadataspare=n"]
            pool += [f"--poolmetadatasize={metadata * 4}m"]
            pool += ["--discards=nopassdown"] if target.get("precondition") else []
            commands.append(_lvm("lvcreate", *_SKIP, *pool, "--name=pool", group))
            size, copy = ["--thinpool=pool", f"--virtualsize={volume * 4}m"], []
        else:
            size, copy = [f"--extents={volume}"], [f"--extents={snapshot}", chunk]
        commands.append(_lvm("lvcreate", *_SKIP, *size, "--name=data", group))
        record: LayerRecord = {
            "settings": settings,
            "members": devices,
            "commands": commands,
            "labels": labels,
            "down_commands": [_lvm("vgchange", "--activate=n", group)],
            "devices": [f"/dev/mapper/{group}-data"],
        }
        if "snapshot" in settings:
            take = _lvm("lvcreate", "--snapshot", *_SKIP, *copy, f"--name={_SNAPSHOT}", f"{group}/data")
            record["sample_commands"] = [take, _lvm("lvremove", f"{group}/{_SNAPSHOT}")]
        return record

    def names(self) -> list[str]:
        return [f"{self._group}-{name}" for name in _MAPPINGS]

    def up(self, is_new: bool) -> None:
        activate = _lvm("lvchange", "--activate=y", "--ignoreactivationskip", f"{self._group}/data")
        for command in self.record["commands"] if is_new else [activate]:
            self.run(self._confined(command))

    def foreign(self) -> list[str]:
        listing = run(self._confined(_lvm("lvs", "--noheadings", "--options=lv_name", self._group))).stdout
        own = ["data", *["pool"] * self._settings["thin"], _SNAPSHOT]
        return [name for name in listing.split() if name not in own]

    def forget(self) -> None:
        """The host's own LVM commands, even `vgs`, back up every group that they see."""
        for pattern in (f"backup/{self._group}", f"archive/{self._group}_*.vg"):
            for file in system.path("/etc/lvm").glob(pattern):
                file.unlink()

    @property
    def needs_trim(self) -> bool:
        return bool(self._settings["thin"])

    @contextlib.contextmanager
    def around_sample(self, record_step: Callable[..., None]) -> Iterator[None]:
        """A chunk is copied only at its first write, so the layout would use up an earlier snapshot."""
        take, remove = self.record.get("sample_commands") or ([], [])
        try:
            if take:
                self._set_snapshot(take, True, record_step)
            try:
                yield
            finally:
                # A tool that fails on a full pool does not say so.
                self.prove()
        finally:
            if self._has_snapshot:
                self._set_snapshot(remove, False, record_step)

    def prove(self) -> None:
        is_thin, path = self._settings["thin"], self.record["devices"][0]
        wanted = "thin" if is_thin else "snapshot-origin" if self._has_snapshot else "linear"
        if (kind := self.mapping("status", f"{self._group}-data")[0]) != wanted:
            raise Invalid(f"{path} is a {kind} device, and not {wanted} as the recipe says.")
        step, snapshot = "Give `snapshot` more room, or write less.", f"{self._group}-{_SNAPSHOT}"
        if is_thin and "rw" not in (status := self.mapping("status", f"{self._group}-pool-tpool")):
            self._damage = f"The thin pool is full or has failed ({' '.join(status[1:6])}). {step}"
        if self._damage:
            raise Invalid(self._damage)
        if self._has_snapshot and not is_thin and "/" not in self.mapping("status", snapshot)[1]:
            raise Invalid(f"The snapshot became full, and later writes copied nothing. {step}")

    def _set_snapshot(self, command: list[str], exists: bool, record_step: Callable[..., None]) -> None:
        # A timeout or a shutdown must not leave the volume suspended.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM, signal.SIGTERM})
        try:
            self.run(self._confined(command))
            self._has_snapshot = exists
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        record_step(*command)

    def _confined(self, command: list[str]) -> list[str]:
        """The command, blind to all other devices and groups. `--devices` would need LVM 2.03.12."""
        only = json.dumps([*(f"a|^{path}$|" for path in self.record["members"]), "r|.*|"])
        more = f' devices {{filter={only} global_filter={only}}} activation {{volume_list=["{self._group}"]}}'
        return [word + more if word == _CONFIG else word for word in command]


def _group(record: LayerRecord) -> str:
    return f"fsrig_{short(record)}"


def _pv_uuid(uuid: str, number: int) -> str:
    """One for each physical volume, grouped as LVM writes it."""
    digits = derived_uuid(uuid, f"pv{number}").replace("-", "")
    return "-".join([digits[:6], *(digits[at : at + 4] for at in range(6, 26, 4)), digits[26:]])


def _extents(settings: Any, target: Target) -> tuple[int, int, int]:
    """Of the volume, of the room for its snapshot, and of a pool's metadata, which takes 64 bytes a chunk."""
    free = max(target["size"] - aligned(MIB, target) - MIB, 0) // _EXTENT * target["count"]
    metadata = min(free * 64 // settings["chunk"] + 2, 15 * GIB // _EXTENT) if settings["thin"] else 0
    free, room = free - metadata, settings.get("snapshot", 0)
    if isinstance(room, str):
        snapshot = -(-free * int(room[:-1]) // (100 + int(room[:-1])))
    else:
        snapshot = -(-room // _EXTENT)
    return max(free - snapshot, 0), snapshot, metadata
