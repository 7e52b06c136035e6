"""What samples and blocks are expected to cost before any has been measured."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils.units import GIB, MIB
from .points import Point, Target

# Starting the tool, proving the sample and recording it.
SAMPLE_SECONDS = 0.4
# Ansible's tasks around a block, and mkfs and mount of a small target.
BLOCK_SECONDS = 3.0
# Starting the playbook on a provisioned host, and writing the report.
RUN_SECONDS = 10.0
# Stands in for a sample whose length the storage decides.
UNTIMED_SECONDS = 5.0
# Bytes a second, for one writer that lays out files.
WRITE_RATE = {"ram": 1.0 * GIB, "pmem": 1.5 * GIB, "disk": 400.0 * MIB}
# ext4's inode tables, which are written before measuring, take this share of the device.
MKFS_SHARE = 1 / 64
SLOWEST_RATE = 2 * MIB


def layout_bytes(points: Iterable[Point]) -> int:
    layouts: dict[str, int] = {}
    for point in points:
        layouts[point.layout_key] = max(layouts.get(point.layout_key, 0), point.layout_bytes)
    return sum(layouts.values())


def space(points: list[Point]) -> int:
    """Bytes that one block needs: its layouts stay, and each sample's own files are removed after it."""
    return layout_bytes(points) + max((point.space for point in points), default=0)


def sample_seconds(point: Point, target: Target) -> float:
    writing = point.space / WRITE_RATE[target.backing]
    return SAMPLE_SECONDS + (
        UNTIMED_SECONDS + 2 * writing if point.seconds is None else point.seconds + writing
    )


def setup_seconds(points: Iterable[Point], target: Target) -> float:
    """All of a block but its samples."""
    return BLOCK_SECONDS + (target.size * MKFS_SHARE + layout_bytes(points)) / WRITE_RATE[target.backing]


def timeout(point: Point) -> float:
    """Long enough for slow disks and emulated machines: only a hang should reach it."""
    own = 2 * 3600 if point.seconds is None else 300 + 4 * point.seconds
    return float(round(own + (point.space + point.layout_bytes) / SLOWEST_RATE))
