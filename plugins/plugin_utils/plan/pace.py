"""How long blocks take on this host: the estimate, corrected by whatever has been measured."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from ..records.model import Block, Request, Sample
from ..study.axes import Variant
from . import costs
from .budget import TargetPlan
from .order import PlannedBlock
from .points import PlannedPoint

# A longer pause between two blocks means that the run was stopped. It is not charged to the budget.
LONGEST_PAUSE = 60.0


def wall_seconds(blocks: Iterable[Block]) -> list[tuple[Block, float]]:
    """Each ended block's time, including the pause after it. The last block gets the median pause."""
    spans = sorted(
        ((b.started, b.ended, b) for b in blocks if b.started is not None and b.ended is not None),
        key=lambda span: span[0],
    )
    gaps = [after[0] - before[1] for before, after in itertools.pairwise(spans)]
    pauses = {index: gap for index, gap in enumerate(gaps) if 0 <= gap < LONGEST_PAUSE}
    usual = statistics.median(pauses.values()) if pauses else 0.0
    return [
        (block, end - start + pauses.get(index, usual)) for index, (start, end, block) in enumerate(spans)
    ]


def provisioning_seconds(request: Request, blocks: Iterable[Block]) -> float | None:
    """The time from the run's start to its first block, where that is known."""
    starts = [block.started for block in blocks if block.started is not None]
    if not starts or not request.created:
        return None
    seconds = min(starts) - datetime.fromisoformat(request.created).timestamp()
    return seconds if seconds >= 0 else None


class Pace:
    """A block's time is that of its samples, of its set-up (tasks, mkfs, `setup`, layout) and of a reboot."""

    def __init__(
        self, parts: Mapping[str, TargetPlan], walls: Iterable[tuple[Block, float]], samples: Iterable[Sample]
    ) -> None:
        self.targets = {name: part.target for name, part in parts.items()}
        # Every attempt's samples, by target and number of the point.
        self.samples: dict[tuple[str, int], list[Sample]] = defaultdict(list)
        known = {(name, p.key): p for name, part in parts.items() for p in (*part.points, *part.full_length)}
        taken: dict[tuple[str, Variant, int], list[float]] = defaultdict(list)
        in_block: dict[str, list[PlannedPoint]] = defaultdict(list)
        for sample in samples:
            if point := known.get((sample.target, sample.key)):
                self.samples[sample.target, point.number].append(sample)
                in_block[sample.block].append(point)
                if sample.status != "crashed":
                    taken[sample.target, sample.variant, point.number].append(sample.seconds)
        # The first sample of a block also lays out files. The median leaves that to the block's set-up.
        self._measured = {key: statistics.median_low(seconds) for key, seconds in taken.items()}

        by_number = {(name, point.number): point for (name, _), point in known.items()}
        ratios: dict[str, list[float]] = defaultdict(list)
        elsewhere: dict[tuple[str, int], list[float]] = defaultdict(list)
        for (target, _, number), seconds in self._measured.items():
            point = by_number[target, number]
            ratios[point.workload].append(seconds / costs.sample_seconds(point, self.targets[target]))
            elsewhere[target, number].append(seconds)
        self._ratios = {workload: statistics.median(found) for workload, found in ratios.items()}
        self._on_others = {key: max(found) for key, found in elsewhere.items()}

        self._setups: dict[tuple[str, Variant, tuple[int, str]], list[float]] = defaultdict(list)
        self._overruns: list[float] = []
        self._reboots: list[float] = []
        for block, seconds in walls:
            self._reboots += filter(None, [block.boot_seconds])
            if block.outcome == "done" and in_block[block.id]:
                self._learn_setup(block, seconds - block.boot_seconds, in_block[block.id])

    def _learn_setup(self, block: Block, seconds: float, points: list[PlannedPoint]) -> None:
        setup = max(0.0, seconds - sum(self.sample(block.target, block.variant, point) for point in points))
        self._setups[block.target, block.variant, costs.setup_kind(points)].append(setup)
        self._overruns.append(setup - costs.setup_seconds(points, self.targets[block.target]))

    def sample(self, target: str, variant: Variant, point: PlannedPoint) -> float:
        measured = self._measured.get(
            (target, variant, point.number), self._on_others.get((target, point.number))
        )
        if measured is not None:
            return measured
        return costs.sample_seconds(point, self.targets[target]) * self._ratios.get(point.workload, 1.0)

    def setup(self, block: PlannedBlock, cautious: bool = False) -> float:
        """The mean of the measured set-up times, or with `cautious` their maximum."""
        seen = self._setups.get((block.target, block.variant, costs.setup_kind(block.points)))
        if seen:
            return max(seen) if cautious else statistics.fmean(seen)
        overrun = max(0.0, statistics.median(self._overruns)) if self._overruns else 0.0
        return costs.setup_seconds(block.points, self.targets[block.target]) + overrun

    def block(self, block: PlannedBlock, cautious: bool = False) -> float:
        samples = sum(self.sample(block.target, block.variant, point) for point in block.points)
        seen = self._reboots or [block.switch_seconds]
        reboot = max(seen) if cautious else statistics.fmean(seen)
        return bool(block.switch_seconds) * reboot + self.setup(block, cautious) + samples
