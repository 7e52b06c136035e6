"""Loop targets: a sparse file of fsrig's own, in a folder or in a tmpfs."""

from __future__ import annotations

import os
import secrets
import time
from pathlib import Path
from typing import ClassVar, Sequence

from .. import stack
from ..errors import FsrigError
from ..files import make_folder, missing_folders, opened, remove_empty, sync_folder
from ..linux import support, usage
from ..linux.devices import Device
from ..linux.facts import memory
from ..linux.mounts import mount_of, mounted_at
from ..process import change, note
from ..records import Target
from ..safety import rule
from ..safety.rule import Finding, Params
from ..safety.state import MadeLoop, Records
from ..units import MIB, format_size, parse_size
from .base import Kind, TargetSpec, full_path, one_of

# Left free for everyone else, once every loop file is full.
RESERVE = 256 * MIB
SMALLEST = 16 * MIB


class LoopSpec(TargetSpec, total=False):
    size: int
    backing: str
    folder: str


class Loop(Kind[LoopSpec]):
    keys: ClassVar = {"size": parse_size, "backing": one_of("disk", "ram"), "folder": full_path}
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
        device = _attached(self._made)
        return [device.path] if device else []

    def findings(self) -> list[Finding]:
        found, made = super().findings(), self._made
        if not found and made and Path(made["file"]).exists():
            holds = "what fsrig left in it, and is attached first to look for other files"
            return [Finding(f"{self.subject} ({made['file']})", holds, certain=False)]
        return found

    def lacking(self) -> str | None:
        return None if support.has_loops() else "loop devices"

    def describe(self) -> Target:
        asked, device = self._wanted(), None if self.pending() else _attached(self._made)
        backing = "ram" if asked["ram"] or mount_of(asked["folder"])["type"] == "tmpfs" else "disk"
        target: Target = {**super().describe(), "size": asked["size"], "emulated": True, "backing": backing}
        return {**target, "device": device.path, "devices": [device.path]} if device else target

    def pending(self) -> str | None:
        made, asked = self._made, self._wanted()
        if made and _differs(made, asked):
            return f"replace {made['file']} by a file of {format_size(asked['size'])} in {asked['folder']}"
        if _attached(made):
            return None
        if made and Path(made["file"]).exists():
            return f"attach {made['file']}"
        return f"create a loop file of {format_size(asked['size'])} in {asked['folder']}"

    def bring_up(self) -> Device:
        made, asked = self._made, self._wanted()
        if made and _differs(made, asked):
            self.remove()
        return self._reattach() or self._create(asked)

    def room_problems(self) -> list[str]:
        return _space_problems([(self.name, self._made)], self.records) if self._made else []

    def removal(self) -> str:
        return f"delete {self.records.get(self.name)['loop']['file']}"

    def rehearse(self, removing: bool) -> None:
        if device := _attached(self._made):
            note(["losetup", "--detach", device.path])
        if not removing:
            note(["losetup", "--find", "--show", f"{self._wanted()['folder']}/FILE"])

    def at_stake(self, check_mode: bool) -> list[Finding]:
        if check_mode:
            return self.findings()
        device = self._reattach()
        return [rule.assess(self.name, device.path, self.params, replay=True)] if device else []

    def remove(self) -> None:
        made = self.records.get(self.name)["loop"]
        device = self._reattach()
        if device:
            stack.release(self.name, device.path, self.params)
            change(["losetup", "--detach", device.path])
            _await_detached(self.name, made)
        Path(made["file"]).unlink(missing_ok=True)
        if made["ram"] and _has_own_tmpfs(made):
            if any(Path(made["folder"]).iterdir()):
                raise FsrigError(
                    f"{self.subject} has files that fsrig did not write in its tmpfs, {made['folder']}. "
                    "Move them away, and run again."
                )
            usage.unmount(self.subject, made["folder"])
        remove_empty(made["folders"])
        self.records.update(self.name, loop=None, filesystem=None, cleared=None)

    @property
    def _made(self) -> MadeLoop | None:
        return self.records.get(self.name).get("loop")

    def _wanted(self) -> MadeLoop:
        """The part of the record that the inventory decides."""
        ram, state_dir = self.spec.get("backing") == "ram", self.records.state_dir
        folder = self.spec.get("folder", state_dir / "ram" / self.name if ram else state_dir / "loop")
        return {"size": self.spec["size"], "ram": ram, "folder": os.path.realpath(folder)}

    def _reattach(self) -> Device | None:
        """The target's device, if its file is still there."""
        made = self._made
        device = _attached(made)
        if device or not made or not Path(made["file"]).exists() or Path(made["file"]).stat().st_size == 0:
            return device
        return _attach(made["file"])

    def _create(self, asked: MadeLoop) -> Device:
        folder = Path(asked["folder"])
        made: MadeLoop = self._made or {
            **asked,
            # A random name can never be that of a user's file.
            "file": str(folder / f"fsrig-{secrets.token_hex(6)}.img"),
            "folders": [path for path in missing_folders(folder) if path != str(self.records.state_dir)],
        }
        self.records.update(self.name, loop=made, filesystem=None)
        make_folder(folder)
        if made["ram"] and not _has_own_tmpfs(made):
            change(["mount", "-t", "tmpfs", "-o", f"size={made['size'] + MIB},mode=700", "fsrig", folder])
        with opened(made["file"], os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW) as descriptor:
            os.ftruncate(descriptor, made["size"])
            os.fsync(descriptor)
        sync_folder(folder)
        device = _attach(made["file"])
        rule.record_created(self.name, device.path, self.params)
        return device


def _attached(made: MadeLoop | None) -> Device | None:
    names = (made["file"], f"{made['file']} (deleted)") if made else ()
    return next((loop for loop in Device.all("loop*") if loop.backing_file in names), None)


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
        file = Path(made["file"]) if made and made["folder"] == loop["folder"] else None
        needed = loop["size"] - (file.stat().st_blocks * 512 if file and file.exists() else 0)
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
    return any(made.get(key) != value for key, value in asked.items())


def _attach(file: str) -> Device:
    path = change(["losetup", "--find", "--show", file]).stdout.strip()
    # Otherwise the file's own cache serves reads that a study means to be cold. Not every folder allows it.
    change(["losetup", "--direct-io=on", path], ok=None)
    return Device.at(path)


def _await_detached(name: str, made: MadeLoop) -> None:
    """A detach takes effect when the last opener, often udev, has closed the device."""
    for _ in range(100):
        if not _attached(made):
            return
        time.sleep(0.1)
    raise FsrigError(f'target "{name}" ({made["file"]}) is still held open. Release it, and run again.')


def _has_own_tmpfs(made: MadeLoop) -> bool:
    mount = mounted_at(made["folder"])
    return mount is not None and (mount["type"], mount["source"]) == ("tmpfs", "fsrig")
