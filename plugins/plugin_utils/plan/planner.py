"""The plan of a run on one host, and the block that comes next. Pure: no host and no clock."""

import heapq
from collections import Counter, defaultdict
from dataclasses import replace
from typing import TypedDict

from ...module_utils import layers
from ...module_utils.errors import FsrigError
from ...module_utils.records import Environment, Target
from ...module_utils.units import format_size, format_time
from ..records.model import Block, Plan, Request, Task, counted
from ..study.load import MOST_SAMPLES, count_samples
from ..study.matrix import TargetCapacity
from ..study.model import Study
from ..study.programs import notes_on_versions
from . import budget, claims, costs, order, stopping
from .budget import TargetPlan
from .needs import space_for
from .order import PlannedBlock
from .points import check_on, notes_on, points_on
from .pool import Pool, PoolSchedule
from .schedule import Schedule

CRASHES_BEFORE_SKIP = 2


class Progress(TypedDict):
    done: int
    total: int
    seconds_left: float


def make_plan(
    study: Study, request: Request, environment: Environment, earlier: Plan | None = None, reached: int = 0
) -> Plan:
    """The content of plan.json.

    `earlier` is the plan of a run that is being resumed or extended, and has `reached` a round. Its points
    and their settings stay, since a round can only be pooled with rounds that measured the same.
    """
    targets = [TargetCapacity.of(name, environment) for name in sorted(environment["targets"])]
    if not targets:
        raise FsrigError("This host has no target. List one under storage_targets in the inventory.")
    most = sum(count_samples(study, request.rounds, _most_cores(study, target)) for target in targets)
    if most > MOST_SAMPLES:
        raise FsrigError(
            f"On this host the run has {most:,} samples, and the limit is {MOST_SAMPLES:,}. "
            "Use fewer rounds, or keep part of the matrix with bench_only."
        )
    chosen = earlier or _choose(study, request, environment, targets)
    parts = [TargetPlan.load(saved) for saved in chosen["targets"].values()]
    if not chosen["stop"]["settles"] and request.extensions and "rounds" not in request.extensions[-1]:
        # More time for a run of fixed rounds goes to its open claims.
        tested = [_with_claims(study, request, environment, it, chosen["stop"]["rounds"]) for it in parts]
        parts = tested if any(part.claims for part in tested) else parts
    looks, stop = stopping.extend(study, request, chosen, parts, reached)
    plan = Plan(
        looks=looks,
        stop=stop,
        extensions=len(request.extensions),
        notes=chosen["notes"],
        targets={part.target.name: part.record() for part in parts},
    )
    if request.pool:
        return _totals(PoolSchedule(study, request, plan, Pool(study, plan, {}, {}), "")) | plan
    return _totals(Schedule(study, request, plan, [], [])) | plan


def _most_cores(study: Study, target: TargetCapacity) -> int:
    return max(map(target.cores_for, study.workloads.values()))


def _choose(study: Study, request: Request, environment: Environment, targets: list[TargetCapacity]) -> Plan:
    parts = [TargetPlan(target, points_on(study, target)) for target in targets]
    notes = [note for target in targets for note in notes_on(study, target)]
    if not any(part.points for part in parts):
        raise FsrigError(" ".join(["Nothing is left to measure.", *notes]))
    for part in parts:
        check_on(study, part.target, part.points)
        _check_space(study, part, environment["targets"][part.target.name])
    notes += notes_on_versions(study)
    notes += claims.notes(study, request, environment, {it.target.name: it.points for it in parts})

    if request.budget is not None:
        by_name = {it.target.name: it for it in parts}
        for names in claims.compared_targets(study, environment):
            for part, changes in budget.fit(study, request, environment, [by_name[it] for it in names]):
                by_name[part.target.name] = part
                where = f' on "{part.target.name}"' * (len(parts) > 1)
                notes += [f"With a budget of {format_time(request.budget)}{where}, {it}" for it in changes]
        parts = list(by_name.values())
    elif request.until_decided:
        tested = [_with_claims(study, request, environment, it, budget.FEWEST_ROUNDS) for it in parts]
        parts = [new if new.claims else old for old, new in zip(parts, tested, strict=True)]
    looks, stop = stopping.choose(study, request, parts)
    return Plan(looks=looks, stop=stop, notes=notes, targets={it.target.name: it.record() for it in parts})


def _with_claims(
    study: Study, request: Request, environment: Environment, part: TargetPlan, full_rounds: int
) -> TargetPlan:
    tested = part.claims or claims.testable(study, request, environment, part.target, part.points)
    return replace(part, claims=tested, full_rounds=full_rounds)


def _check_space(study: Study, part: TargetPlan, described: Target) -> None:
    """A stack can have more space than one device of its target, or less."""
    target = part.target
    if not target.size:
        return
    described = {"geometry": None, **described}
    for name, stack in study.filesystems.items():
        design = layers.parse(stack.model_dump())
        if design.misfit(described):
            # Its samples will be skipped.
            continue
        size = design.capacity(described)
        points = [it for it in part.points if name in (study.workloads[it.workload].filesystems or [name])]
        if (needed := space_for(study, points)) > size:
            own = f' for "{name}"' * (size != target.size)
            raise FsrigError(
                f'Target "{target.name}" has {format_size(size)}{own}, and with its '
                f"{_most_cores(study, target)} cores the study needs {format_size(needed)}. "
                "Use a larger target, a smaller scale, or bench_only."
            )


def _wall(schedule: Schedule, blocks: list[tuple[PlannedBlock, float]]) -> float:
    """How long blocks of these lengths take, when each round goes to the host that is free first."""
    rounds: dict[tuple[str, int], float] = defaultdict(float)
    for planned, seconds in blocks:
        rounds[planned.target, planned.round] += seconds
    busy = [0.0] * schedule.parallel_rounds
    for seconds in rounds.values():
        heapq.heapreplace(busy, busy[0] + seconds)
    return max(busy)


def _totals(schedule: Schedule) -> Plan:
    """The plan's totals, assuming that no claim settles early."""
    study, request, plan = schedule.study, schedule.request, schedule.plan
    blocks = list(schedule.planned_blocks())
    points = [point for planned in blocks for point in planned.points]
    most_blocks = plan["stop"]["rounds"] * sum(
        len(order.blocks_of(study, 0, name, 1, order.batches_of(study, part.points)))
        for name, part in schedule.parts.items()
    )
    reboots = Plan(reboots=sum(bool(it.switch_seconds) for it in blocks)) if study.costly_axes else Plan()
    return reboots | {
        "format": request.format,
        "rounds": max((planned.round for planned in blocks), default=0),
        "blocks": len(blocks),
        # Allow for the extra attempts that crashes and interruptions cause.
        "max_blocks": most_blocks + max(12, most_blocks // 4),
        "samples": len(points),
        "untimed_samples": sum(point.seconds is None for point in points),
        "timed_seconds": round(sum(point.timed or 0 for point in points), 3),
        "seconds": round(
            costs.RUN_SECONDS + _wall(schedule, [(it, schedule.pace.block(it)) for it in blocks]), 1
        ),
        "space": max(space_for(study, part.points) for part in schedule.parts.values()),
        "unknown_space": list(dict.fromkeys(point.workload for point in points if not point.has_all_space)),
    }


def next_block(schedule: Schedule) -> Block | None:
    """The next block to run, or None when the host is finished."""
    if (planned := schedule.next_planned()) is None:
        return None
    attempt = schedule.attempt_at(planned)
    name = f"{planned.id}_a{attempt}"
    block = Block(name, planned.id, planned.target, planned.round, attempt, planned.variant, [])
    crashes = Counter(
        it.key for it in schedule.samples if it.status == "crashed" and it.variant == planned.variant
    )
    for point in order.shuffled(planned, schedule.request.seed):
        task = Task(
            id=f"{block.id}_{point.number:03}",
            workload=point.workload,
            point=dict(point.point),
            settings=dict(point.settings),
            timeout=schedule.study.workloads[point.workload].timeout or costs.timeout(point),
            estimate=point.seconds,
        )
        if crashes[point.key] >= CRASHES_BEFORE_SKIP:
            task.skip = f"This point has crashed the host twice on {planned.variant.name}."
        block.tasks.append(task)
    return block


def progress(schedule: Schedule) -> Progress:
    """Samples done and in all, and the seconds left at the measured pace.

    The last two fall whenever a claim settles.
    """
    running = {block.id: block.slot for block in schedule.last.values() if block.outcome is None}
    taken = {(running[s.block], s.key) for s in schedule.samples if s.block in running}
    under_way = {name for name, _ in taken}
    done = total = 0
    left = []
    for planned in schedule.planned_blocks():
        total += len(planned.points)
        owed = [p for p in schedule.owed(planned) if (planned.id, p.key) not in taken]
        done += len(planned.points) - len(owed)
        if planned.id in under_way:
            left.append(
                (planned, sum(schedule.pace.sample(planned.target, planned.variant, it) for it in owed))
            )
        elif owed:
            left.append((planned, schedule.pace.block(replace(planned, points=owed))))
    return {"done": done, "total": total, "seconds_left": round(_wall(schedule, left), 1)}


def lacking(schedule: Schedule) -> int:
    """How many planned samples have no counted result."""
    have = {(s.target, s.round, s.variant, s.key) for s in counted(schedule.blocks, schedule.samples)}
    planned = schedule.planned_blocks()
    return sum(
        (it.target, it.round, it.variant, point.key) not in have for it in planned for point in it.points
    )
