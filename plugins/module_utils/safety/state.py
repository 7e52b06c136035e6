"""What fsrig has made for each target, kept off the target and written before the thing is made."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict, cast

from .. import journal
from ..errors import FsrigError
from ..files import sync_folder
from ..records import LayerRecord


class MadeFilesystem(TypedDict, total=False):
    uuid: str
    labels: dict[str, str]  # the UUID on each bottom device, by the device's identity
    members: list[str]  # the identities of the stack's data devices, in order, if it uses several devices
    log: str  # the identity of its log's device
    unlabelled: str  # the boot in which the devices were wiped, until each has its label
    checked: list[str]  # meanwhile, the first and last MiB of each device before the wipe, as digests
    empty: list[str]  # the first and last MiB of each device that holds only the label, as digests
    recipe: list[list[str]]  # the commands that made it, noted once they have all passed
    mkfs_seconds: float
    mkfs_counters: dict[str, float]


class MadeLoop(TypedDict, total=False):
    size: int
    count: int  # if there are several files
    ram: bool
    folder: str
    file: str  # the first
    folders: list[str]  # those that fsrig made for it


class MadeRamdisks(TypedDict):
    size: int
    count: int
    options: dict[str, int]
    boot: str
    name: str  # the start of null_blk's folders in configfs
    module: int | None  # if fsrig has loaded the driver: its inode in /sys/module, or 0 until that is known
    filled: bool  # false until the devices are handed over, and again while they are removed


class MadeArray(TypedDict):
    uuid: str
    level: int
    chunk: int
    members: list[str]
    unfinished: str | None  # the boot in which it is being built, or "removing"


class JustCreated(TypedDict):
    state: str  # a digest for each device
    time: float


class DriveProgress(TypedDict):
    size: int
    trimmed: bool  # whether it took the discard at the start
    filled: int  # the bytes written in order
    iops: list[float]  # of each round of random writes
    round_bytes: int  # of the round that is under way
    round_seconds: float


class Preconditioned(TypedDict, total=False):
    run: str
    identities: list[str]
    began: float
    seconds: float
    commands: dict[str, list[str]]  # the first `fill`, and the first `round`
    drives: list[DriveProgress]
    counter: list[str]  # the boot and the devices' names, for which `discarded` holds
    discarded: int | None


class TargetState(TypedDict, total=False):
    kind: str
    loop: MadeLoop
    brd: MadeRamdisks
    null_blk: MadeRamdisks
    array: MadeArray
    filesystem: MadeFilesystem
    volumes: list[LayerRecord]  # the layers under the filesystem, for as long as their labels may be there
    stack: list[LayerRecord]  # the other layers that may be up
    mount: str
    mount_folders: list[str]
    fstab: str  # the line that mounts it at boot
    cleared: JustCreated
    precondition: Preconditioned


class Records:
    """A file for each target."""

    def __init__(self, state_dir: str | Path) -> None:
        self.state_dir = Path(state_dir)
        self.folder = self.state_dir / "targets"

    def get(self, name: str) -> TargetState:
        path = self._path(name)
        try:
            return cast(TargetState, journal.read(path, {}))
        except (ValueError, TypeError, KeyError):
            raise FsrigError(
                f"fsrig's record {path} is damaged. Remove it; fsrig will then treat the target as foreign."
            ) from None

    def all(self) -> dict[str, TargetState]:
        return {path.stem: self.get(path.stem) for path in sorted(self.folder.glob("[!.]*.json"))}

    def update(self, name: str, **changes: object) -> None:
        """Set keys, or drop those given as None. A record with nothing left in it goes."""
        if changes.get("filesystem", True) is None:  # the device is gone
            changes["precondition"] = None
        before = self.get(name)
        after = {key: value for key, value in {**before, **changes}.items() if value is not None}
        if after and after != before:
            journal.write(self._path(name), after)
        elif before and not after:
            self._path(name).unlink()
            sync_folder(self.folder)

    def look_folder(self, name: str) -> Path:
        """Where a target's filesystem is mounted for a moment, to see what it holds."""
        return self._path(name).with_suffix(".look")

    def work_folder(self, name: str) -> Path:
        """Off the target: for a server's log, or for a tool to run in if the stack ends in a device."""
        return self._path(name).with_suffix(".work")

    def _path(self, name: str) -> Path:
        if "/" in name or name.startswith("."):
            raise FsrigError(f'"{name}" cannot be the name of a target.')
        return self.folder / f"{name}.json"
