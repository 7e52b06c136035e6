"""The line in /etc/fstab that mounts a target at boot. It is in the journal before it is in the file."""

from __future__ import annotations

import os
import re

from ..linux import system, udev
from ..linux.mounts import unescape
from ..process import run
from ..records import LayerRecord
from .state import Records

FSTAB = "/etc/fstab"
# With nofail the boot does not wait for the mount, and goes on if it fails. x-fsrig is only a marker.
_ADDED = ("nofail", "x-fsrig")
# These would undo nofail, or keep the boot from mounting it. No recipe can have an x-systemd option.
_BOOT_OPTIONS = re.compile(r"noauto|fail|comment=systemd\..*")


def line_for(mount: LayerRecord, uuid: str) -> str:
    """By UUID, as a device's name can change at a reboot."""
    fields = [f"UUID={uuid}", mount["path"], mount["mount_command"][2], ",".join([*_options(mount), *_ADDED])]
    escaped = (re.sub(r"[ \t\n\\]", lambda match: f"\\{ord(match[0]):03o}", field) for field in fields)
    return " ".join([*escaped, "0", "0"])


def obstacle(name: str, layers: list[LayerRecord], records: Records) -> str | None:
    """Why a stack can have no line, with the next step."""
    if [layer["layer"] for layer in layers] != ["filesystem"]:
        return "only a plain filesystem on a device can be. Use another recipe"
    if "log" in layers[0]:
        return "its log is named by a device name, which a reboot can change. Remove `log`"
    for option in filter(_BOOT_OPTIONS.fullmatch, _options(layers[0])):
        return f"the mount option {option} changes how the boot treats it. Remove that option"
    own = records.get(name).get("fstab", "")
    for number, line in enumerate(_lines(), 1):
        fields = line.split()
        is_theirs = len(fields) > 1 and not fields[0].startswith("#") and not _is_same_mount(line, own)
        if is_theirs and os.path.normpath(unescape(fields[1])) == layers[0]["path"]:
            return f"{FSTAB}, line {number}, is for that folder already, and is not fsrig's. Remove that line"
    return None


def current(name: str, records: Records) -> str:
    """The target's line as the file has it, or nothing."""
    own = records.get(name).get("fstab")
    return next((line for line in _lines() if _is_same_mount(line, own)), "") if own else ""


def set_line(name: str, line: str, records: Records) -> None:
    """Give the target this line, or with an empty one, no line."""
    old = records.get(name).get("fstab")
    if old and not _is_same_mount(line, old):
        _replace(old, "")
    records.update(name, fstab=line or None)
    if line:
        _replace(line, line)


def _options(mount: LayerRecord) -> list[str]:
    """At boot, udev finds the further devices of btrfs, whatever their names are by then."""
    options = "".join(mount["mount_command"][4:-2]).split(",")
    return [option for option in options if option and not option.startswith("device=")]


def _lines() -> list[str]:
    return system.content(system.path(FSTAB)).split("\n")


def _is_same_mount(line: str, own: str) -> bool:
    """The UUID and the folder identify fsrig's line, even after someone has edited its options."""
    return bool(own) and line.split()[:2] == own.split()[:2]


def _replace(own: str, new: str) -> None:
    lines = _lines()
    if [line for line in lines if _is_same_mount(line, own)] == ([new] if new else []):
        return
    text = "\n".join(line for line in lines if not _is_same_mount(line, own))
    if new:
        text += ("\n" if text and not text.endswith("\n") else "") + f"{new}\n"
    system.replace(system.path(FSTAB), text)
    if system.path("/run/systemd/system").is_dir():
        # systemd may unmount a folder whose unit names a UUID that udev does not know, or no longer knows.
        udev.settle(30)
        run(["systemctl", "daemon-reload"])
