"""The plan of a run on one host, and the block that comes next. Pure: no host and no clock."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.units import format_size
from ..runs.records import FORMAT, Block, Request, Sample, Task
from ..study.load import MOST_SAMPLES, count_samples
from ..study.model import Study
from . import costs, order
from .needs import space_for
from .order import Slot
from .pace import Pace, key_of
from .points import Point, Target, check_on, notes_on, points_on

CRASHES_BEFORE_SKIP = 2


def make_plan(study: Study, request: Request, environment: Mapping[str, Any]) -> dict[str, Any]:
    """The content of plan.json. The same study, request and host always give the same plan."""
    targets = {name: Target.of(name, environment) for name in environment["targets"]}
    if not targets:
        raise FsrigError("This host has no target. List one under storage_targets in the inventory.")
    most = sum(count_samples(study, request.rounds, target.cores) for target in targets.values())
    if most > MOST_SAMPLES:
        raise FsrigError(
            f"On this host the run has {most:,} samples, and the limit is {MOST_SAMPLES:,}. "
            "Use fewer rounds, or keep part of the matrix with bench_only."
        )
    points = {name: points_on(study, target) for name, target in targets.items()}
    notes = [note for target in targets.values() for note in notes_on(study, target)]
    if not any(points.values()):
        raise FsrigError(" ".join(["Nothing is left to measure.", *notes]))
    for name, target in targets.items():
        check_on(study, target, points[name])
        _check_space(study, target, points[name])

    pace = Pace(targets, points, [], [])
    one_round = [
        slot for name in targets for slot in order.slots_of(study, request.seed, name, 1, points[name])
    ]
    samples = [point for slot in one_round for point in slot.points]
    rounds = request.rounds
    blocks = rounds * len(one_round)
    return {
        "format": FORMAT,
        "rounds": rounds,
        "samples": rounds * len(samples),
        "untimed_samples": rounds * sum(point.seconds is None for point in samples),
        "timed_seconds": rounds * sum(point.seconds or 0 for point in samples),
        "seconds": round(costs.RUN_SECONDS + rounds * sum(map(pace.block, one_round)), 1),
        "space": max(space_for(study, found) for found in points.values()),
        "blocks": blocks,
        # Room for the attempts that crashes and interruptions add.
        "max_blocks": blocks + max(12, blocks // 4),
        "notes": notes,
        "checkpoints": None,
        "confidence": 0.95,
        "targets": {
            name: asdict(target) | {"points": [dict(vars(point)) for point in points[name]]}
            for name, target in targets.items()
        },
    }


def _check_space(study: Study, target: Target, points: list[Point]) -> None:
    if target.size and (needed := space_for(study, points)) > target.size:
        raise FsrigError(
            f'Target "{target.name}" has {format_size(target.size)}, and with its {target.cores} cores the study '
            f"needs {format_size(needed)}. Use a larger target, a smaller scale, or bench_only."
        )


class _Schedule:
    """The slots of a run, in order, as far as the blocks and samples so far decide them."""

    def __init__(
        self,
        study: Study,
        request: Request,
        plan: Mapping[str, Any],
        blocks: Sequence[Block],
        samples: Sequence[Sample],
    ) -> None:
        self.study, self.request, self.plan = study, request, plan
        planned = plan["targets"]
        self.points = {name: [Point(**point) for point in planned[name]["points"]] for name in planned}
        self.targets = {
            name: Target(**{key: value for key, value in planned[name].items() if key != "points"})
            for name in planned
        }
        self.last = {block.slot: block for block in sorted(blocks, key=lambda block: block.attempt)}
        self.pace = Pace(self.targets, self.points, blocks, samples)

    def is_done(self, slot: Slot) -> bool:
        return slot.id in self.last and self.last[slot.id].outcome == "done"

    def slots(self) -> Iterator[Slot]:
        seed = self.request.seed
        for lane in order.lanes(self.study, sorted(self.targets)):
            for number in range(1, self.request.rounds + 1):
                for target in order.balanced(lane, number, seed):
                    yield from order.slots_of(self.study, seed, target, number, self.points[target])


def next_block(
    study: Study,
    request: Request,
    plan: Mapping[str, Any],
    blocks: Sequence[Block],
    samples: Sequence[Sample],
) -> Block | None:
    """The next block to run, or None when the host is finished."""
    schedule = _Schedule(study, request, plan, blocks, samples)
    slot = next((slot for slot in schedule.slots() if not schedule.is_done(slot)), None)
    if slot is None:
        return None
    attempt = schedule.last[slot.id].attempt + 1 if slot.id in schedule.last else 1
    block = Block(
        f"{slot.id}_a{attempt}", slot.id, slot.target, slot.round, attempt, slot.filesystem, tasks=[]
    )
    crashes = Counter(
        key_of(sample.workload, sample.point)
        for sample in samples
        if sample.status == "crashed" and sample.filesystem == slot.filesystem
    )
    for point in order.shuffled(slot, request.seed):
        task = Task(
            id=f"{block.id}_{point.number:03}",
            workload=point.workload,
            point=dict(point.point),
            settings=dict(point.settings),
            timeout=study.workloads[point.workload].timeout or costs.timeout(point),
            estimate=point.seconds,
        )
        if crashes[key_of(point.workload, point.point)] >= CRASHES_BEFORE_SKIP:
            task.skip = f"This point has crashed the host twice on {slot.filesystem}."
        block.tasks.append(task)
    return block


def progress(
    study: Study,
    request: Request,
    plan: Mapping[str, Any],
    blocks: Sequence[Block],
    samples: Sequence[Sample],
) -> dict[str, Any]:
    """Samples done and in all, and the seconds left at the measured pace."""
    schedule = _Schedule(study, request, plan, blocks, samples)
    running = {block.id: block.slot for block in schedule.last.values() if block.outcome is None}
    begun = {(running[s.block], key_of(s.workload, s.point)) for s in samples if s.block in running}
    under_way = {slot for slot, _ in begun}
    done = total = 0
    left = 0.0
    for slot in schedule.slots():
        total += len(slot.points)
        if schedule.is_done(slot):
            done += len(slot.points)
        elif slot.id in under_way:
            waiting = [p for p in slot.points if (slot.id, key_of(p.workload, p.point)) not in begun]
            done += len(slot.points) - len(waiting)
            left += sum(schedule.pace.sample(slot.target, slot.filesystem, point) for point in waiting)
        else:
            left += schedule.pace.block(slot)
    return {"done": done, "total": total, "seconds_left": round(left, 1)}
