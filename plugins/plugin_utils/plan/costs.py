"""What samples and blocks are expected to cost before any has been measured."""

from collections.abc import Iterable

from ...module_utils.tools.base import time_limit
from ...module_utils.tools.laying_out import SLOWEST_RATE
from ...module_utils.units import GIB, MIB
from ..study.matrix import TargetCapacity
from ..study.model import Study
from .points import PlannedPoint

# Starting the tool, proving the sample and recording it.
SAMPLE_SECONDS = 0.4
# Ansible's tasks around a block, and mkfs and mount of a small target.
BLOCK_SECONDS = 3.0
# Starting the playbook on a provisioned host, and writing the report.
RUN_SECONDS = 10.0
# A further reserve in a budget, for work before the first block and after the last.
PROVISIONING_SHARE = 0.02
REPORT_SECONDS, REPORT_SHARE = 6.0, 0.005
# The estimate for a sample whose length depends on the storage's speed.
UNTIMED_SECONDS = 5.0
# Bytes a second, for one writer that lays out files.
WRITE_RATE = {"ram": 1.0 * GIB, "pmem": 1.5 * GIB, "disk": 400.0 * MIB}


def layout_bytes(points: Iterable[PlannedPoint]) -> int:
    layouts: dict[str, int] = {}
    for point in (it for it in points if it.has_files):
        layouts[point.layout_key] = max(layouts.get(point.layout_key, 0), point.layout_bytes)
    return sum(layouts.values())


def space(points: list[PlannedPoint]) -> int:
    """Bytes that one block needs: its layouts stay, and each sample's own files are removed after it."""
    return layout_bytes(points) + max((point.space for point in points if point.has_files), default=0)


def _written_first(points: list[PlannedPoint]) -> int:
    """By a block on a filesystem or on a device, whichever writes more."""
    return max([layout_bytes(points), *(point.device_bytes for point in points)])


def _write_rate(target: TargetCapacity) -> float:
    return WRITE_RATE[target.backing] / target.slowness.get("cpu", 1)


def sample_seconds(point: PlannedPoint, target: TargetCapacity) -> float:
    # On a device, a timed sample makes no files beside its runtime.
    writing = point.space / _write_rate(target) if point.has_files or point.seconds is None else 0
    own = UNTIMED_SECONDS + 2 * writing if point.seconds is None else point.seconds + writing
    own = max(own, point.stated_seconds + writing)
    return (
        SAMPLE_SECONDS * target.slowness.get("cpu", 1)
        + own
        + point.step_seconds
        + point.rewritten_bytes / _write_rate(target)
    )


def setup_seconds(points: list[PlannedPoint], target: TargetCapacity) -> float:
    """The time of a block without its samples."""
    mkfs = target.size * max((point.mkfs_share for point in points), default=0)
    script = max((point.setup_seconds for point in points), default=0)
    tasks = BLOCK_SECONDS * target.slowness.get("task", 1)
    return tasks + script + (mkfs + _written_first(points)) / _write_rate(target)


def setup_kind(points: list[PlannedPoint]) -> tuple[int, str]:
    """Blocks of one kind take about as long to set up."""
    return _written_first(points), next((point.workload for point in points if point.setup_seconds), "")


def block_seconds(points: list[PlannedPoint], target: TargetCapacity) -> float:
    return setup_seconds(points, target) + sum(sample_seconds(point, target) for point in points)


def switching_seconds(study: Study, rounds: int) -> float:
    """Each round visits every combination of the costly axes, and starts where the last round ended."""
    seconds, combinations = 0.0, 1
    for axis in study.costly_axes:
        combinations *= len(axis.values)
        seconds += axis.switch_seconds * (1 + rounds * (combinations - 1) * (len(axis.values) > 1))
    return seconds


def usable(budget: float, provisioning: float | None = None) -> float:
    """The part of a budget that blocks may take. Provisioning and the report have the rest."""
    if provisioning is None:
        provisioning = RUN_SECONDS + PROVISIONING_SHARE * budget
    return budget - provisioning - REPORT_SECONDS - REPORT_SHARE * budget


def budget_for(seconds: float) -> float:
    """The budget that leaves this much time for blocks."""
    return (seconds + RUN_SECONDS + REPORT_SECONDS) / (1 - PROVISIONING_SHARE - REPORT_SHARE)


def timeout(point: PlannedPoint) -> float:
    """Long enough for slow disks and emulated machines: only a hang should reach it.

    The host stops this clock for the untimed steps, each of which has a limit of its own.
    """
    if point.seconds is not None and point.timed and point.timed > point.seconds / 4:
        # The host also stops the timeout's clock while it writes the shared files.
        return float(round(300 + 4 * point.seconds + point.space / SLOWEST_RATE))
    writing = (point.space + max(point.layout_bytes, point.device_bytes)) / SLOWEST_RATE
    return float(round(max(time_limit(point.seconds), 300 + 4 * point.stated_seconds) + writing))
