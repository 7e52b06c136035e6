"""null_blk targets, backed by memory. They are made through configfs, beside any devices of the user's."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, ClassVar

from ..errors import FsrigError
from ..files import read_text
from ..linux.devices import Device
from ..linux.mounts import mounted_at
from ..linux.processes import boot_id
from ..linux.usage import CONFIGFS
from ..process import change, note
from ..safety.state import MadeRamdisks
from ..units import MIB, parse_size
from ..words import quote, truth
from .ramdisk import Ramdisk, RamdiskSpec

_FOLDER = CONFIGFS / "nullb"
# The driver's attributes in configfs, under its own names.
_SWITCHES = "blocking discard fua no_sched rotational shared_tag_bitmap shared_tags virt_boundary zoned"
_NUMBERS = (
    "completion_nsec home_node hw_queue_depth irqmode max_sectors mbps poll_queues queue_mode submit_queues "
    "zone_append_max_sectors zone_max_active zone_max_open zone_nr_conv"
)
_IN_MIB = "cache_size zone_capacity zone_size"


def _switch(value: object) -> int:
    if (is_on := truth(value)) is None:
        raise FsrigError(f"{quote(value)} is neither true nor false.")
    return int(is_on)


def _number(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", str(value).strip()):
        raise FsrigError(f"{quote(value)} is not a whole number from 0 up.")
    return int(str(value))


def _mib(value: object) -> int:
    """A bare number is in MiB, as the driver takes it."""
    if str(value).strip().isdigit():
        return _number(value)
    if (size := parse_size(value)) % MIB:
        raise FsrigError(f"{quote(value)} is not in whole MiB.")
    return size // MIB


class NullBlk(Ramdisk):
    keys: ClassVar = {
        **Ramdisk.keys,
        "blocksize": parse_size,
        **dict.fromkeys(_SWITCHES.split(), _switch),
        **dict.fromkeys(_NUMBERS.split(), _number),
        **dict.fromkeys(_IN_MIB.split(), _mib),
    }
    drivers = ("null_blk", "configfs")
    record_key = "null_blk"

    @staticmethod
    def spec_fault(spec: RamdiskSpec) -> str | None:
        given: Any = spec
        if "completion_nsec" in given and given.get("irqmode") != 2:
            return 'has "completion_nsec", which null_blk ignores without a timer. Add "irqmode: 2".'
        for key in (key for key in given if key.startswith("zone_") and not given.get("zoned")):
            return f'has "{key}", which null_blk ignores without zones. Add "zoned: true".'
        if given.get("zoned") and given["size"] % (zone := given.get("zone_size", 256) * MIB or 1):
            return f"is not a whole number of zones of {zone // MIB} MiB. Change its size or its zone_size."
        return Ramdisk.spec_fault(spec)

    def devices(self, made: MadeRamdisks) -> list[Device]:
        found = []
        for folder in (it for it in _folders(made) if read_text(it / "power") == "1"):
            # Older kernels name the device by its index.
            names = (folder.name, f"nullb{read_text(folder / 'index')}")
            there = (Path("/sys/class/block", name) for name in names)
            found += [Device(path.resolve()) for path in there if path.exists()][:1]
        return found

    def create(self, made: MadeRamdisks, check_mode: bool) -> None:
        if check_mode:
            if not self.load_mark():
                note(_load_command())
            return
        if not self.load_mark():
            self.note_down({**made, "module": 0})
            change(_load_command())
            made["module"] = self.load_mark()
        elif self.load_mark() in self._loaded_for_others():
            made["module"] = self.load_mark()
        self.note_down(made)
        if not mounted_at(CONFIGFS):
            # systemd may be mounting it too.
            change(["mount", "-t", "configfs", "configfs", CONFIGFS], ok=None)
        settings = {"size": made["size"] // MIB, "memory_backed": 1, **made["options"], "power": 1}
        for folder in _folders(made):
            folder.mkdir()
            for key, value in settings.items():
                _set(folder / key, value)
            # The driver corrects some values silently when it powers the device on.
            for key, value in made["options"].items():
                if (taken := read_text(folder / key)) != str(value):
                    raise FsrigError(f"null_blk has changed {key} from {value} to {taken}. Give it {taken}.")

    def destroy(self, made: MadeRamdisks, check_mode: bool) -> None:
        own = [folder for folder in _folders(made) if folder.exists()]
        for folder in own if not check_mode else ():
            folder.rmdir()
        is_own = made["boot"] == boot_id() and self.load_mark() and made["module"] in (0, self.load_mark())
        if not is_own or any(it.is_dir() and it not in own for it in _FOLDER.glob("*")):
            return
        # With devices of its own, it was loaded by someone else just after fsrig was killed.
        if read_text("/sys/module/null_blk/parameters/nr_devices") == "0":
            (note if check_mode else change)(_unload_command())

    def _loaded_for_others(self) -> list[int | None]:
        """So that the last of fsrig's targets to go unloads the module."""
        made = (record["null_blk"] for record in self.records.all().values() if "null_blk" in record)
        return [it["module"] for it in made if it["boot"] == boot_id()]


def _folders(made: MadeRamdisks) -> list[Path]:
    """A random name can never be that of a user's device."""
    return [_FOLDER / f"{made['name']}_{number}" for number in range(made["count"])]


def _set(file: Path, value: int) -> None:
    if not file.exists():
        raise FsrigError(f"this kernel's null_blk has no {file.name}. Remove it, or boot a newer kernel.")
    try:
        file.write_text(str(value))
    except OSError as error:
        what = "these options together" if file.name == "power" else f"{file.name}={value}"
        raise FsrigError(f"null_blk refuses {what}: {error.strerror}. See the kernel's log.") from None


def _load_command() -> list[str]:
    return ["modprobe", "--first-time", "null_blk", "nr_devices=0"]


def _unload_command() -> list[str]:
    return ["rmmod", "null_blk"]
