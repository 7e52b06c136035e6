"""What brd and null_blk targets share: the kernel makes their devices in memory, and a reboot ends them."""

from __future__ import annotations

import os
import secrets
from pathlib import Path
from typing import Any, ClassVar, Sequence

from .. import stack
from ..errors import FsrigError, refuse
from ..filesystems.recipes import parse_count
from ..linux import support, usage
from ..linux.devices import Device
from ..linux.facts import memory
from ..linux.processes import boot_id
from ..process import change, note
from ..records import Target
from ..safety import inside, rule
from ..safety.rule import Finding
from ..safety.state import MadeRamdisks
from ..units import MIB, format_size, parse_size
from ..words import count
from .base import Kind, TargetSpec, with_devices
from .loop import RESERVE, SMALLEST

MODULES = Path("/sys/module")


class RamdiskSpec(TargetSpec, total=False):
    size: int
    count: int


class Ramdisk(Kind[RamdiskSpec]):
    """The kind's name is that of its module and of its record."""

    keys: ClassVar = {"size": parse_size, "count": parse_count}
    required = ("size",)
    backing = "ram"

    def devices(self, made: MadeRamdisks) -> list[Device]:
        """Those that exist, and are certainly the ones that fsrig made in this boot."""
        raise NotImplementedError

    def create(self, made: MadeRamdisks, check_mode: bool) -> None:
        raise NotImplementedError

    def destroy(self, made: MadeRamdisks, check_mode: bool) -> None:
        """Remove what there is of the devices, and the module if fsrig has loaded it."""
        raise NotImplementedError

    @staticmethod
    def spec_fault(spec: RamdiskSpec) -> str | None:
        if spec["size"] < SMALLEST or spec["size"] % MIB:
            return f"has a size of {spec['size']} bytes. Give whole MiB, 16m or more, such as 2g."
        return None

    def memory_needed(self) -> int:
        made = self._made
        taken = made["size"] * made["count"] if made and made["filled"] and self.devices(made) else 0
        return max(self.spec["size"] * self.spec.get("count", 1) - taken, 0)

    def paths(self) -> list[str]:
        return [device.path for device in self.devices(self._made)] if self._made else []

    def findings(self) -> list[Finding]:
        if self._made and not self._made["filled"]:
            uses = {path: usage.users(Device.at(path)) for path in self.paths()}
            return [rule.in_use(f"{self.subject} ({path})", it) for path, it in uses.items() if it]
        return super().findings()

    def lacking(self) -> str | None:
        name = self.record_key
        return None if (MODULES / name).exists() or support.has_module(name) else f"the {name} driver"

    def describe(self) -> Target:
        options = ", ".join(f"{key}={value}" for key, value in self._options.items())
        target: Target = {**super().describe(), "size": self.spec["size"], "emulated": True, "model": options}
        if self._options.get("zoned"):
            target["zoned"] = True
        return with_devices(target, [] if self.pending() else self.paths(), self.spec.get("count", 1))

    def pending(self) -> str | None:
        made, asked = self._made, self._wanted()
        what = f"{count(asked['count'], f'{self.record_key} device')} of {format_size(asked['size'])}"
        if not made or not made["filled"] or not self.devices(made):
            return f"create {what}"
        is_same = len(self.devices(made)) == made["count"] and all(
            made[key] == asked[key] for key in ("size", "count", "options")
        )
        return None if is_same else f"replace its devices by {what}"

    def bring_up(self) -> Device:
        if self.pending():
            if self._made:
                self.remove()
            made = self._wanted()
            self.note_down(made, filesystem=None, cleared=None)
            try:
                self.create(made, check_mode=False)
                _fill([] if made["options"].get("zoned") else self.devices(made))
            except (FsrigError, OSError) as error:
                self.remove()
                raise FsrigError(f"{self.subject} cannot be made: {error}") from None
            rule.record_created(self.name, self.paths(), self.params)
            self.note_down({**made, "filled": True})
        return Device.at(self.paths()[0])

    def removal(self) -> str:
        return f"remove its {self.record_key} devices"

    def rehearse(self, removing: bool) -> None:
        if self._made:
            self.destroy(self._made, check_mode=True)
        if not removing:
            self.create(self._wanted(), check_mode=True)
            if not self._options.get("zoned"):
                note(_fill_command("DEVICE", self.spec["size"]))

    def at_stake(self, check_mode: bool) -> list[Finding]:
        if check_mode or not (self._made and self._made["filled"]):
            return self.findings()
        return rule.assess_all(self.name, self.paths(), self.params, replay=True)

    def remove(self) -> None:
        if made := self._made:
            if made["filled"]:
                stack.release_all(self.name, self.paths(), self.params)
                # If the removal is cut short, the next run then knows that the rest holds nothing to keep.
                self.note_down({**made, "filled": False})
            refuse(finding.refusal for finding in self.findings())
            self.destroy(made, check_mode=False)
        inside.forget_volumes(self.name, self.records)
        self.note_down(None, filesystem=None, cleared=None)

    def note_down(self, made: MadeRamdisks | None, **others: None) -> None:
        self.records.update(self.name, **{self.record_key: made}, **others)

    def load_mark(self) -> int:
        """Tells one loading of the module from the next, in one boot. 0 if it is not loaded."""
        folder = MODULES / self.record_key
        return folder.stat().st_ino if folder.exists() else 0

    @property
    def _made(self) -> MadeRamdisks | None:
        record: Any = self.records.get(self.name)
        made: MadeRamdisks | None = record.get(self.record_key)
        return made

    @property
    def _options(self) -> dict[str, int]:
        spec: Any = self.spec
        return {key: spec[key] for key in self.keys if key in spec and key not in Ramdisk.keys}

    def _wanted(self) -> MadeRamdisks:
        return {
            "size": self.spec["size"],
            "count": self.spec.get("count", 1),
            "options": self._options,
            "boot": boot_id(),
            "name": f"nullb_fsrig_{secrets.token_hex(4)}",
            "module": None,
            "filled": False,
        }


def memory_problems(targets: Sequence[Kind[Any]]) -> list[str]:
    """Whether the ramdisks among these targets fit in memory together. The kernel cannot swap them out."""
    needed = {it.name: it.memory_needed() for it in targets if isinstance(it, Ramdisk)}
    spare = max(memory("MemAvailable") - RESERVE, 0)
    if sum(needed.values()) <= spare:
        return []
    names = " and ".join(f'target "{name}"' for name, size in needed.items() if size)
    return [
        f"{names} would take {format_size(sum(needed.values()))} more memory, but only {format_size(spare)} "
        f"is free beyond a reserve of {format_size(RESERVE)}. Nothing was changed. Lower `size` or `count`."
    ]


def _fill(devices: list[Device]) -> None:
    """A page is allocated at its first write, which would slow the first side alone."""
    allowed = os.sched_getaffinity(0)
    # So that the pages are on the same NUMA node in every boot.
    os.sched_setaffinity(0, {min(allowed)})
    try:
        for device in devices:
            change(_fill_command(device.path, device.size))
    finally:
        os.sched_setaffinity(0, allowed)


def _fill_command(path: str, size: int) -> list[str]:
    return ["dd", "if=/dev/zero", f"of={path}", "bs=1M", f"count={size // MIB}", "oflag=direct"]
