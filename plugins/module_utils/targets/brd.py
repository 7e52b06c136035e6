"""brd targets: /dev/ram0 and up. Their size and number are set when the module is loaded."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from ..errors import FsrigError
from ..files import read_text
from ..linux.devices import Device
from ..linux.processes import boot_id
from ..process import change, note
from ..safety.rule import Params
from ..safety.state import MadeRamdisks
from ..units import KIB
from .ramdisk import MODULES, Ramdisk, RamdiskSpec


class Brd(Ramdisk):
    drivers = ("brd",)
    record_key = "brd"

    @staticmethod
    def joint_problems(specs: Sequence[RamdiskSpec], params: Params) -> list[str]:
        if len(specs) > 1:
            return [
                f'target "{specs[1]["name"]}" is a second brd target, but brd has one size for all of its '
                "devices. Use `count` in one target, or the kind null_blk."
            ]
        return [
            f"{it.subject} needs to load brd with its own size, but brd is built into this kernel or was "
            "loaded by someone else. Nothing was changed. Unload it with `rmmod brd` if its ramdisks can "
            "go, name one of them in a disk target, or use the kind null_blk."
            for it in (Brd(spec, params) for spec in specs)
            if it.load_mark() and not it.paths()
        ]

    def devices(self, made: MadeRamdisks) -> list[Device]:
        if made["boot"] != boot_id() or not self.load_mark():
            return []
        loaded = [read_text(MODULES / "brd/parameters" / name) for name in ("rd_nr", "rd_size")]
        # After a kill between modprobe and the journal, only the parameters tell whose it is.
        is_own = made["module"] in (0, self.load_mark())
        if not is_own or loaded != [str(made["count"]), str(made["size"] // KIB)]:
            return []
        return [Device(Path(f"/sys/class/block/ram{number}").resolve()) for number in range(made["count"])]

    def create(self, made: MadeRamdisks, check_mode: bool) -> None:
        if check_mode:
            note(_load_command(made))
            return
        if self.load_mark():
            raise FsrigError("someone else has just loaded brd. Run again.")
        self.note_down({**made, "module": 0})
        change(_load_command(made))
        made["module"] = self.load_mark()
        self.note_down(made)
        for device in self.devices(made):
            # Since Linux 6.10 a discard frees the pages, and mkfs discards the whole device.
            if device.read("queue/discard_max_bytes", "0") != "0":
                (device.sysfs / "queue/discard_max_bytes").write_text("0")

    def destroy(self, made: MadeRamdisks, check_mode: bool) -> None:
        if not (own := self.devices(made)):
            return
        # Opening a node of a higher number makes one more ramdisk, which would go with the module.
        for other in (it for it in Device.all("ram*") if it.disk not in own):
            raise FsrigError(
                f"{self.subject} cannot be removed, because that would also erase {other.path}, which fsrig "
                "did not make. Save what it holds, run `rmmod brd`, and run again."
            )
        (note if check_mode else change)(_unload_command())


def _load_command(made: MadeRamdisks) -> list[str]:
    return ["modprobe", "--first-time", "brd", f"rd_nr={made['count']}", f"rd_size={made['size'] // KIB}"]


def _unload_command() -> list[str]:
    return ["rmmod", "brd"]
