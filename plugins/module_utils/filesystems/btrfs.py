"""btrfs."""

from __future__ import annotations

from typing import Sequence

from ..errors import FsrigError
from ..records import Geometry
from ..units import MIB
from .base import Recipe

_PROFILE_FLAGS = ("-d", "--data", "-m", "--metadata")
_FEWEST_DEVICES = {"raid1": 2, "raid1c3": 3, "raid1c4": 4, "raid10": 2, "raid5": 2, "raid6": 3}
_COPIES = {"dup": 2, "raid1": 2, "raid10": 2, "raid1c3": 3, "raid1c4": 4}
_PARITY = {"raid5": 1, "raid6": 2}


class Btrfs(Recipe):
    type = "btrfs"
    packages = ["btrfs-progs"]
    mkfs_flags = "b:d:l:L:m:n:O:R:s:fKMqv"
    mkfs_long_flags = (
        "byte-count= checksum= csum= data= features= label= metadata= nodesize= runtime-features= "
        "sectorsize= force mixed nodiscard quiet verbose"
    )
    check_command = ["btrfs", "check", "--readonly"]
    check_passed = r"^found \d+ bytes used, no error found$"
    features_command = ["btrfs", "inspect-internal", "dump-super", "{device}"]
    features_pattern = (
        r"^(csum_type|sectorsize|nodesize|total_bytes|\w+compat\w*_flags|compat_ro_flags)\s+(.*(?:\n\t.*)*)"
    )
    copies_on_write = buffers_partial_blocks = spans_devices = takes_zones = True
    nodiscard_option, mounts_with_discard = ("-K", ""), True
    forget_command = ["btrfs", "device", "scan", "--forget"]
    # Another default subvolume would hide the rest.
    show_all = ("subvolid=5",)

    def mkfs_options(self, uuid: str, geometry: Geometry | None) -> list[tuple[str, str]]:
        return [*self.forced(), ("-U", uuid)]

    def data_devices(self, given: int) -> float:
        profile = next((it.lower() for flag, it in reversed(self.mkfs) if flag in ("-d", "--data")), "")
        return (given - _PARITY.get(profile, 0)) / _COPIES.get(profile, 1)

    def check_count(self, given: int) -> None:
        for flag, profile in self.mkfs:
            if flag in _PROFILE_FLAGS and given < (fewest := _FEWEST_DEVICES.get(profile.lower(), 1)):
                raise FsrigError(
                    f"btrfs needs {fewest} devices for {flag} {profile}, and gets {given}. Set `count`, with "
                    "no layer under it that joins the devices."
                )

    @classmethod
    def device_options(cls, devices: Sequence[str], log: str) -> list[str]:
        """So that the mount does not depend on what the kernel has scanned."""
        return [f"device={device}" for device in devices[1:]]

    def smallest(self) -> int:
        return 114 * MIB
