"""The settings that a block's samples ran under, where the study left them to the host or to mkfs."""

from __future__ import annotations

import contextlib
import re
import shutil

from .. import provided
from ..errors import FsrigError
from ..filesystems import FILESYSTEMS
from ..linux import knobs, tuning
from ..linux.devices import Device
from ..linux.stack_devices import StackDevices
from ..process import environment, run
from ..records import Mounted, Surroundings

_QUEUE = ("scheduler", "read_ahead_kb", "write_cache", "nr_requests", "max_sectors_kb")
_DIRTY = ("ratio", "bytes", "background_ratio", "background_bytes", "expire_centisecs", "writeback_centisecs")
# As NVMe and SCSI name it.
_FIRMWARE = ("device/firmware_rev", "device/rev")


def of_block(mounted: Mounted) -> Surroundings:
    """The block's environment. Unreadable settings are left out, so that they cost no sample."""
    files = {f"vm.dirty_{name}": knobs.SYSCTL / f"vm/dirty_{name}" for name in _DIRTY}
    files.update({"thp": knobs.THP / "enabled", "thp defrag": knobs.THP / "defrag"})
    found = Surroundings(host={name: it for name, path in files.items() if (it := tuning.value(path))})
    recipe, env = FILESYSTEMS[mounted["type"]], provided.environment_of(mounted.get("provided", {}))
    if recipe.on_device:
        with contextlib.suppress(FsrigError):
            devices = StackDevices.of(mounted)
            limits = [device.disk.read("queue/discard_max_bytes", "0") for device in devices.bottom]
            found["device"] = {**_of_devices(devices.top), "discards": "no" if "0" in limits else "yes"}
            if recipe.features_command:
                command = [word.format_map(mounted) for word in recipe.features_command]
                found["mkfs"] = recipe.features(run(command, env=env).stdout)
            if recipe.mkfs_flags:
                found["mkfs"] = {**_of_mkfs(f"mkfs.{recipe.type}", env), **found.get("mkfs", {})}
    return found


def _of_mkfs(name: str, env: dict[str, str]) -> dict[str, str]:
    """The mkfs that is first on PATH, which need not be its package's."""
    said = run([name, "-V"], ok=None, env=env)
    version = re.search(r"\d+\.\d+[\w.+~-]*", said.stdout + said.stderr)
    program = shutil.which(name, path=environment(env)["PATH"]) or name
    return {"program": program, "program version": version[0] if version else "unknown"}


def _of_devices(devices: list[Device]) -> dict[str, str]:
    """A setting in which the devices differ has each of its values."""
    each = [_of_device(it.disk) for it in devices]
    values = {name: sorted({it[name] for it in each if name in it}) for name in (*_QUEUE, "firmware")}
    return {name: ", ".join(own) for name, own in values.items() if own}


def _of_device(disk: Device) -> dict[str, str]:
    """The device's settings. For those that it lacks, the values of its members or paths are used."""
    own = {name: tuning.value(disk.sysfs / "queue" / name) for name in _QUEUE}
    own["firmware"] = next(filter(None, map(disk.read, _FIRMWARE)), None)
    if not disk.queues_requests:
        own = {name: value for name, value in own.items() if not knobs.is_of_requests(name)}
    stated = {name: re.sub(r"\s+", " ", value) for name, value in own.items() if value}
    return {**_of_devices(disk.members or disk.paths), **stated}
