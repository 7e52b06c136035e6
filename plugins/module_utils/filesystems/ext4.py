"""ext4."""

from __future__ import annotations

from typing import ClassVar, Sequence

from ..errors import FsrigError
from ..records import Geometry
from ..units import GIB, KIB, MIB, parse_size
from .base import Recipe, derived_uuid


class Ext4(Recipe):
    type = "ext4"
    packages = ["e2fsprogs"]
    drivers = ("ext4",)
    mkfs_flags = "b:C:e:E:g:G:i:I:J:L:m:N:o:O:r:T:cDFjqv"
    # Without -f, e2fsck skips a clean filesystem.
    check_command = ["e2fsck", "-f", "-n"]
    check_passed = r"^Pass 5: .*^[^\n]*: \d+/\d+ files [^\n]* blocks$"
    features_command = ["dumpe2fs", "-h", "{device}"]
    features_pattern = (
        r"^(Filesystem features|(?:Block|Cluster|Inode|Total journal|Journal|Flex block group) size|"
        r"(?:Block|Inode) count|RAID stride|RAID stripe width|Fast commit length): +(.*)"
    )
    has_dax = True
    nodiscard_option = ("-E", "nodiscard")
    log_sizes: ClassVar[tuple[int, int] | None] = (8 * MIB, 32 * GIB)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._block_size()

    def mkfs_options(self, uuid: str, geometry: Geometry | None) -> list[tuple[str, str]]:
        # mke2fs heeds only the last -E, so all go into one.
        extended = self._given("-E")
        if geometry:
            stride = max(geometry["chunk"] // self._block_size(), 1)
            extended += [f"stride={stride}", f"stripe_width={stride * geometry['data_disks']}"]
        extended += [] if self._lazy() else ["lazy_itable_init=0"]
        return [*(pair for pair in self.mkfs if pair[0] != "-E"), ("-E", ",".join(extended)), ("-U", uuid)]

    @classmethod
    def device_options(cls, devices: Sequence[str], log: str) -> list[str]:
        """The superblock has the journal's device number, which a reboot can change."""
        return [f"journal_path={log}"] if log else []

    @classmethod
    def check_options(cls, log: str) -> list[str]:
        return ["-j", log] if log else []

    def log_options(self, log: str) -> list[tuple[str, str]]:
        own = [f"-J {it}" for it in self._given("-J")]
        for option in own + [f"-O {it}" for it in self._given("-O") if it == "^has_journal"]:
            raise FsrigError(f'the mkfs option "{option}" contradicts `log`. Remove one of them.')
        return [("-J", f"device={log}")]

    def log_commands(self, log: str, uuid: str) -> list[list[str]]:
        options = ["-O", "journal_dev", "-b", str(self._block_size()), "-U", self.log_uuid(uuid)]
        options += ["-E", "nodiscard"] * self.skips_discard
        return [[f"mkfs.{self.type}", *options, log, f"{(self.log or 0) // MIB}m"]]

    def log_uuid(self, uuid: str) -> str:
        return derived_uuid(uuid, "log")

    @classmethod
    def features(cls, output: str) -> dict[str, str]:
        """These two come and go with the mount."""
        return super().features(output.replace(" needs_recovery", "").replace(" orphan_present", ""))

    def smallest(self) -> int:
        # Below that, mke2fs picks blocks of 1 KiB, which cannot be mapped.
        return 512 * MIB if self.wants_dax and not (self._given("-b") or self._given("-T")) else 0

    def mount_options(self) -> list[str]:
        # Tables that were left unwritten on request must not be written during samples.
        return [*self.mount] + ["noinit_itable"] * (not self._writes_tables())

    def mkfs_share(self) -> float:
        # By default there is an inode of 256 bytes for every 16 KiB.
        return 1 / 64 if self._writes_tables() else 0.0

    def _writes_tables(self) -> bool:
        return self._lazy() in ("", "lazy_itable_init=0")

    def _lazy(self) -> str:
        return next((part for part in self._given("-E")[::-1] if part.startswith("lazy_itable_init")), "")

    def _block_size(self) -> int:
        return parse_size(["4k", *self._given("-b")][-1].lstrip("-")) or 4 * KIB

    def _given(self, wanted: str) -> list[str]:
        return [part for flag, value in self.mkfs if flag == wanted for part in value.split(",")]
