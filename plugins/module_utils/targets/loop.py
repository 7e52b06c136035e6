"""Loop targets: sparse files of fsrig's own, in a folder or in a tmpfs."""

from __future__ import annotations

import os
import secrets
import time
from pathlib import Path
from typing import ClassVar, Sequence

from .. import stack
from ..errors import FsrigError
from ..files import make_folder, missing_folders, opened, remove_empty, sync_folder
from ..filesystems.recipes import parse_count
from ..linux import support, usage
from ..linux.devices import Device
from ..linux.facts import memory
from ..linux.mounts import mount_of, mounted_at
from ..process import change, note
from ..records import Target
from ..safety import inside, rule
from ..safety.rule import Finding, Params
from ..safety.state import MadeLoop, Records
from ..units import MIB, format_size, parse_size
from ..words import count, one_of
from .base import PRECONDITION, Kind, TargetSpec, full_path, with_devices

# Left free for everyone else, once every loop file is full.
RESERVE = 256 * MIB
SMALLEST = 16 * MIB


class LoopSpec(TargetSpec, total=False):
    size: int
    count: int
    backing: str
    folder: str


class Loop(Kind[LoopSpec]):
    keys: ClassVar = {
        **PRECONDITION,
        "size": parse_size,
        "count": parse_count,
        "backing": one_of("disk", "ram"),
        "folder": full_path,
    }
    drivers = ("loop",)
    programs = ("losetup",)
    required = ("size",)
    record_key = "loop"

    @staticmethod
    def spec_fault(spec: LoopSpec) -> str | None:
        if spec["size"] < SMALLEST or spec["size"] % 512:
            return f"has a size of {spec['size']} bytes. Give whole sectors, 16m or more, such as 2g."
        if spec.get("backing") == "ram" and "folder" in spec:
            return 'is backed by RAM, so it has no folder. Remove "folder" or "backing".'
        return None

    @staticmethod
    def joint_problems(specs: Sequence[LoopSpec], params: Params) -> list[str]:
        loops = [(spec["name"], Loop(spec, params)._wanted()) for spec in specs]
        return _space_problems(loops, Records(params["state_dir"]))

    def paths(self) -> list[str]:
        return [device.path for device in map(_attached, files_of(self._made)) if device]

    def findings(self) -> list[Finding]:
        if detached := [it for it in files_of(self._made) if Path(it).exists() and not _attached(it)]:
            holds = "what fsrig left in it, and is attached first to look for other files"
            return [Finding(f"{self.subject} ({file})", holds, certain=False) for file in detached]
        return super().findings()

    def lacking(self) -> str | None:
        return None if support.has_loops() else "loop devices"

    def describe(self) -> Target:
        asked = self._wanted()
        backing = "ram" if asked["ram"] or mount_of(asked["folder"])["type"] == "tmpfs" else "disk"
        target: Target = {**super().describe(), "size": asked["size"], "emulated": True, "backing": backing}
        return with_devices(target, [] if self.pending() else self.paths(), asked.get("count", 1))

    def pending(self) -> str | None:
        made, asked = self._made, self._wanted()
        files, many = files_of(made), asked.get("count", 1)
        what = f"of {format_size(asked['size'])} in {asked['folder']}"
        if made and _differs(made, asked):
            return f"replace {', '.join(files)} by {count(many, 'file') if many > 1 else 'a file'} {what}"
        if not files or not all(_attached(file) or Path(file).exists() for file in files):
            return f"create {count(many, 'loop file') if many > 1 else 'a loop file'} {what}"
        detached = [file for file in files if not _attached(file)]
        return f"attach {', '.join(detached)}" if detached else None

    def bring_up(self) -> Device:
        made, asked = self._made, self._wanted()
        if made and _differs(made, asked):
            self.remove()
        if len(self._reattach()) < asked.get("count", 1):
            self._create(asked)
        return Device.at(self.paths()[0])

    def room_problems(self) -> list[str]:
        return _space_problems([(self.name, self._made)], self.records) if self._made else []

    def removal(self) -> str:
        return f"delete {', '.join(files_of(self._made))}"

    def rehearse(self, removing: bool) -> None:
        for path in self.paths():
            note(["losetup", "--detach", path])
        for _ in range(0 if removing else self.spec.get("count", 1)):
            note(["losetup", "--find", "--show", f"{self._wanted()['folder']}/FILE"])

    def at_stake(self, check_mode: bool) -> list[Finding]:
        if check_mode:
            return self.findings()
        return rule.assess_all(self.name, self._reattach(), self.params, replay=True)

    def remove(self) -> None:
        made, paths = self.records.get(self.name)["loop"], self._reattach()
        stack.release_all(self.name, paths, self.params)
        if len(paths) > 1:
            # If the removal is cut short, what is left of the filesystem could not be looked into.
            stack.give_up(self.name, paths, self.params)
        for path in paths:
            change(["losetup", "--detach", path])
        for file in files_of(made):
            _await_detached(self.name, file)
            Path(file).unlink(missing_ok=True)
        if made["ram"] and _has_own_tmpfs(made):
            if any(Path(made["folder"]).iterdir()):
                raise FsrigError(
                    f"{self.subject} has files that fsrig did not write in its tmpfs, {made['folder']}. "
                    "Move them away, and run again."
                )
            usage.unmount(self.subject, made["folder"])
        remove_empty(made["folders"])
        inside.forget_volumes(self.name, self.records)
        self.records.update(self.name, loop=None, filesystem=None, cleared=None)

    @property
    def _made(self) -> MadeLoop | None:
        return self.records.get(self.name).get("loop")

    def _wanted(self) -> MadeLoop:
        """The part of the record that the inventory decides."""
        ram, state_dir = self.spec.get("backing") == "ram", self.records.state_dir
        folder = self.spec.get("folder", state_dir / "ram" / self.name if ram else state_dir / "loop")
        wanted: MadeLoop = {"size": self.spec["size"], "ram": ram, "folder": os.path.realpath(folder)}
        return {**wanted, "count": self.spec["count"]} if self.spec.get("count", 1) > 1 else wanted

    def _reattach(self) -> list[str]:
        """The target's devices, of the files that are still there."""
        for file in files_of(self._made):
            if not _attached(file) and Path(file).exists() and Path(file).stat().st_size:
                _attach(file)
        return self.paths()

    def _create(self, asked: MadeLoop) -> None:
        """Make the files that are missing."""
        folder = Path(asked["folder"])
        made: MadeLoop = self._made or {
            **asked,
            # A random name can never be that of a user's file.
            "file": str(folder / f"fsrig-{secrets.token_hex(6)}.img"),
            "folders": [path for path in missing_folders(folder) if path != str(self.records.state_dir)],
        }
        self.records.update(self.name, loop=made, **({} if self.paths() else {"filesystem": None}))
        make_folder(folder)
        if made["ram"] and not _has_own_tmpfs(made):
            size = made["size"] * made.get("count", 1) + MIB
            change(["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "fsrig", folder])
        missing = [file for file in files_of(made) if not _attached(file)]
        for file in missing:
            with opened(file, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW) as descriptor:
                os.ftruncate(descriptor, made["size"])
                os.fsync(descriptor)
        sync_folder(folder)
        rule.record_created(self.name, [_attach(file).path for file in missing], self.params)


def files_of(made: MadeLoop | None) -> list[str]:
    if not made:
        return []
    stem = made["file"][: -len(".img")]
    return [made["file"], *(f"{stem}-{number + 1}.img" for number in range(1, made.get("count", 1)))]


def _attached(file: str) -> Device | None:
    return next((it for it in Device.all("loop*") if it.backing_file in (file, f"{file} (deleted)")), None)


def _space_problems(loops: Sequence[tuple[str, MadeLoop]], records: Records) -> list[str]:
    """Whether the files, each given with its target's name, can all grow to their full size."""
    problems = []
    promised: dict[object, int] = {}
    for name, loop in loops:
        folder = next(path for path in (Path(loop["folder"]), *Path(loop["folder"]).parents) if path.exists())
        if not folder.is_dir():
            problems.append(f'target "{name}" has its folder in {folder}, which is a file. Choose another.')
            continue
        made = records.get(name).get("loop")
        files = map(Path, files_of(made) if made and made["folder"] == loop["folder"] else [])
        taken = sum(file.stat().st_blocks * 512 for file in files if file.exists())
        needed = loop["size"] * loop.get("count", 1) - taken
        pools: dict[object, tuple[str, int]] = {}
        if not loop["ram"]:
            status = os.statvfs(folder)
            pools[folder.stat().st_dev] = (f"space in {folder}", status.f_bavail * status.f_frsize)
        if loop["ram"] or mount_of(folder)["type"] == "tmpfs":
            pools["memory"] = ("memory", memory("MemAvailable"))
        for pool, (what, free) in pools.items():
            spare = free - RESERVE - promised.get(pool, 0)
            if needed > spare:
                others = " and the other loop targets" if pool in promised else ""
                problems.append(
                    f'target "{name}" needs {format_size(needed)} more {what}, but only '
                    f"{format_size(max(spare, 0))} is free beyond a reserve of {format_size(RESERVE)}"
                    f"{others}. Nothing was changed. Make it smaller, or give it a folder with more room."
                )
                break
            promised[pool] = promised.get(pool, 0) + needed
    return problems


def _differs(made: MadeLoop, asked: MadeLoop) -> bool:
    return any(made.get(key) != asked.get(key) for key in ("size", "count", "ram", "folder"))


def _attach(file: str) -> Device:
    path = change(["losetup", "--find", "--show", file]).stdout.strip()
    # Otherwise the file's own cache serves reads that a study means to be cold. Not every folder allows it.
    change(["losetup", "--direct-io=on", path], ok=None)
    return Device.at(path)


def _await_detached(name: str, file: str) -> None:
    """A detach takes effect when the last opener, often udev, has closed the device."""
    for _ in range(100):
        if not _attached(file):
            return
        time.sleep(0.1)
    raise FsrigError(f'target "{name}" ({file}) is still held open. Release it, and run again.')


def _has_own_tmpfs(made: MadeLoop) -> bool:
    mount = mounted_at(made["folder"])
    return mount is not None and (mount["type"], mount["source"]) == ("tmpfs", "fsrig")
