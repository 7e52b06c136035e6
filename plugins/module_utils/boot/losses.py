"""What a reboot ends and does not bring back: mounts that were made by hand, and logins."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path, PurePath
from typing import Iterable

from ..files import read_text
from ..linux import processes, system
from ..linux.mounts import Mount, parse_mountinfo, unescape
from ..process import run

_SHOWN = 10
# The kernel, init and container runtimes make these again.
_SYSTEM_FOLDERS = re.compile(r"/(proc|sys|dev|run(?!/media)|var/lib/(docker|containers|kubelet|lxcfs))(/|$)")
_SYSTEM_TYPES = ("autofs", "nsfs", "rpc_pipefs", "zfs")


def notes(own_folders: Iterable[str]) -> list[str]:
    """`own_folders` are where fsrig mounts."""
    mounted = [f"{it['path']} ({it['source']})" for it in mounts_by_hand(own_folders)]
    kinds = {"mounts, which are not set to come back at boot": mounted, "logins": logins()}
    return [
        f"A reboot ends these {kind}: {', '.join(found[:_SHOWN])}"
        + (f" and {len(found) - _SHOWN} more." if found[_SHOWN:] else ".")
        for kind, found in kinds.items()
        if found
    ]


def mounts_by_hand(own_folders: Iterable[str]) -> list[Mount]:
    table = parse_mountinfo(system.content(system.path("/proc/self/mountinfo")))
    above = {*map(os.path.realpath, own_folders), *(it["path"] for it in table if it["type"] == "autofs")}
    at_boot = {"/", *map(os.path.realpath, _mounted_at_boot())}
    return [
        mount
        for path, mount in {it["path"]: it for it in table}.items()
        if path not in at_boot and mount["type"] not in _SYSTEM_TYPES and not _SYSTEM_FOLDERS.match(path)
        if above.isdisjoint([path, *map(str, PurePath(path).parents)])
    ]


def logins() -> list[str]:
    """All but the one that runs this code."""
    ours, process = set(), processes.stat(os.getpid())
    while process:
        with contextlib.suppress(OSError):
            ours.add(os.path.realpath(f"/proc/{process.pid}/fd/0"))
        process = processes.stat(process.parent)
    listed = (line.split() for line in run(["who"], ok=None).stdout.splitlines())
    return [f"{words[0]} on {words[1]}" for words in listed if words[1:] and f"/dev/{words[1]}" not in ours]


def _mounted_at_boot() -> list[str]:
    rows = (line.split() for line in read_text(system.path("/etc/fstab")).splitlines())
    listed = [
        unescape(row[1])
        for row in rows
        if row[1:] and not row[0].startswith("#") and "noauto" not in "".join(row[3:4]).split(",")
    ]
    units: list[Path] = []
    for folder in ("/etc/systemd/system", "/usr/lib/systemd/system", "/run/systemd/generator.late"):
        units += system.path(folder).glob("*.*/*.mount")
    return listed + [path for unit in units for path in re.findall(r"(?m)^Where=(.*)", read_text(unit))]
