"""f2fs."""

from __future__ import annotations

from ..records import Geometry
from ..units import MIB
from .base import Recipe


class F2fs(Recipe):
    type = "f2fs"
    packages = ["f2fs-tools"]
    mkfs_flags = "a:C:d:e:E:g:l:o:O:R:s:t:T:w:z:fimqr"
    check_command = ["fsck.f2fs", "-f", "--dry-run"]
    check_passed = r"\A(?!.*\[Fail\]).*^\[FSCK\] other corrupted bugs +\[Ok\.\.\].*^Done: "
    features_command = ["dump.f2fs", "-d", "1", "{device}"]
    features_pattern = (
        r"^(log_blocksize|log_blocks_per_seg|segs_per_sec|secs_per_zone|segment_count|feature)\s.*: (\d+)\]"
    )
    copies_on_write = buffers_partial_blocks = skips_replay = takes_zones = True
    nodiscard_option, mounts_with_discard = ("-t", "0"), True

    def mkfs_options(self, uuid: str, geometry: Geometry | None) -> list[tuple[str, str]]:
        return [*self.forced(), ("-U", uuid)]

    def smallest(self) -> int:
        return 52 * MIB
