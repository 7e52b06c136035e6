"""ZFS: a pool of one vdev, or a stripe, with its root dataset. layers/zfs.py makes it."""

from __future__ import annotations

import re
from typing import Mapping

from ..errors import FsrigError
from ..units import MIB
from ..words import quote, suggest
from .base import Recipe

# Each kind of vdev, with the fewest devices that it takes.
VDEVS = {"stripe": 1, "mirror": 2, "raidz": 2, "raidz1": 2, "raidz2": 3, "raidz3": 4}
_OF_POOL = re.compile(r"ashift|autotrim|failmode|compatibility|feature@\w+")
# These name a path, need a key, or have the system mount, share or import the pool.
_REFUSED = re.compile(
    r"mountpoint|canmount|cachefile|altroot|bootfs|share\w+|key\w+|encryption|readonly|rdonly|multihost|"
    r"autoreplace|autoexpand|tname|.*:.*"
)
_DEFAULTS = {
    # The default is off before ZFS 2.2, and on since.
    "compression": "off",
    "mountpoint": "legacy",
    # The timers of Debian and of zfs-auto-snapshot work on every pool.
    "org.debian:periodic-scrub": "disable",
    "org.debian:periodic-trim": "disable",
    "com.sun:auto-snapshot": "false",
}
_SHOWN = "recordsize,compression,checksum,atime,relatime,xattr,sync,logbias,primarycache,dedup,copies"


def parse_vdev(value: object) -> str:
    if (name := str(value or "").strip().lower()) and name not in VDEVS:
        raise FsrigError(f"{quote(value)} is not a kind of vdev. {suggest(name, VDEVS)}")
    return name


def parse_properties(value: object) -> dict[str, str]:
    if not isinstance(value or {}, Mapping):
        raise FsrigError(f"{quote(value)} is not a mapping of properties. Write: {{recordsize: 8k}}")
    found = {}
    for key, typed in value.items() if isinstance(value, Mapping) else ():
        # YAML reads on and off as booleans.
        name, text = str(key).lower(), ("on" if typed else "off") if isinstance(typed, bool) else str(typed)
        if _REFUSED.fullmatch(name):
            raise FsrigError(
                f"the property {name} could reach outside the target, or hand it to the system. Remove it."
            )
        if not re.fullmatch(r"[a-z][\w@]*", name) or not re.fullmatch(r"\w[\w.,-]*", text) or typed is None:
            raise FsrigError(f"{quote(key)} is not a property with a value, such as recordsize: 8k.")
        found["compression" if name == "compress" else name] = text
    return found


class Zfs(Recipe):
    type = "zfs"
    packages = []  # it is in no distribution's main archive, and the user must accept its licence
    mkfs_flags = ""
    features_command = [
        *("sh", "-c"),
        f'zfs get -Ho property,value {_SHOWN} "$0"; zpool get -Ho property,value ashift,autotrim "$0"; '
        "printf 'module\\t'; cat /sys/module/zfs/version",
        "fsrig-{uuid}",
    ]
    features_pattern = r"^(\w+)\t(.*)"
    copies_on_write = spans_devices = has_vdevs = True

    def data_devices(self, given: int) -> float:
        # A raidz needs one device more than it has for parity.
        return 1 if self.vdev == "mirror" else given - (VDEVS.get(self.vdev, 1) - 1)

    def check_count(self, given: int) -> None:
        if given < (fewest := VDEVS.get(self.vdev, 1)):
            raise FsrigError(
                f"a {self.vdev} vdev needs {fewest} devices, and gets {given}. Set `count`, with no layer "
                "under it that joins the devices."
            )

    @property
    def asks_for_discard(self) -> bool:
        return dict(self.properties).get("autotrim") == "on"

    def smallest(self) -> int:
        return 64 * MIB

    def create_command(self, pool: str, devices: list[str]) -> list[str]:
        """-f, as the safety check is over. The host's list of pools is left alone."""
        command = ["zpool", "create", "-f", "-o", "cachefile=none"]
        for name, value in {**_DEFAULTS, **dict(self.properties)}.items():
            command += ["-o" if _OF_POOL.fullmatch(name) else "-O", f"{name}={value}"]
        return [*command, pool, *[self.vdev] * (self.vdev not in ("", "stripe")), *devices]
