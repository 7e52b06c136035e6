"""XFS."""

from __future__ import annotations

import re
from typing import Sequence

from ..errors import FsrigError
from ..records import Geometry
from ..units import KIB, MIB
from .base import Recipe
from .options import suboptions


class Xfs(Recipe):
    type = "xfs"
    packages = ["xfsprogs"]
    mkfs_flags = "b:d:i:l:L:m:n:r:s:fKq"
    # fsck.xfs does nothing.
    check_command = ["xfs_repair", "-n"]
    check_passed = r"^Phase 7 .*^No modify flag set, skipping filesystem flush"
    features_command = ["xfs_info", "{path}"]
    has_dax = has_extsize = True
    nodiscard_option = ("-K", "")
    log_sizes = (64 * MIB, 2038 * MIB)

    @classmethod
    def device_options(cls, devices: Sequence[str], log: str) -> list[str]:
        return [f"logdev={log}"] if log else []

    @classmethod
    def check_options(cls, log: str) -> list[str]:
        return ["-l", log] if log else []

    def log_options(self, log: str) -> list[tuple[str, str]]:
        for flag, value in self.mkfs:
            if flag == "-l" and {"size", "internal", "agnum"} & set(suboptions(value)):
                raise FsrigError(f'the mkfs option "-l {value}" contradicts `log`. Remove one of them.')
        return [("-l", f"logdev={log},size={_short(self.log or 0)}")]

    def mkfs_options(self, uuid: str, geometry: Geometry | None) -> list[tuple[str, str]]:
        stripe = [("-d", f"su={_short(geometry['chunk'])},sw={geometry['data_disks']}")] if geometry else []
        return [*self.forced(), *stripe, ("-m", f"uuid={uuid}")]

    @classmethod
    def features(cls, output: str) -> dict[str, str]:
        """Names such as bsize come again in each section."""
        sections = re.findall(r"^(\S+?) *=\S*(.*(?:\n .*)*)", output, re.MULTILINE)
        pairs = (
            (section, pair) for section, text in sections for pair in re.findall(r"([\w-]+)=(\w+)", text)
        )
        return {f"{section} {name}": value for section, (name, value) in pairs}

    def smallest(self) -> int:
        return (520 if ("-d", "su=2m,sw=1") in self.mkfs else 300) * MIB

    def after_mount(self, folder: str) -> list[list[str]]:
        return [["xfs_io", "-c", f"extsize {_short(self.extsize)}", folder]] if self.extsize else []

    def obstacle(self, size: int | None, dax: bool) -> str | None:
        for option in self.mount:
            if option.split("=")[0] in ("barrier", "nobarrier"):
                return (
                    f'XFS has refused the mount option "{option}" since Linux 4.19, though ext4 takes it. '
                    "Remove it from every filesystem, so that they all run with barriers."
                )
        return super().obstacle(size, dax)


def _short(size: int) -> str:
    return f"{size // MIB}m" if size % MIB == 0 else f"{size // KIB}k" if size % KIB == 0 else str(size)
