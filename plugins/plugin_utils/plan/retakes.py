"""What a resumed run takes again: failed and lost samples, with those that they are paired with.

The choice never looks at a value, so it cannot favour a verdict.
"""

from ...module_utils.runner.block import FAILURES
from ..records.model import Retake, counted, key_of
from ..study.model import Study
from .order import PlannedBlock, first_of_group
from .points import PlannedPoint
from .schedule import Schedule


def choose(schedule: Schedule) -> dict[str, Retake]:
    """The retakes, by id of the planned block. An earlier retake that was not carried out is kept."""
    study, blocks = schedule.study, list(schedule.planned_blocks())
    taken = counted(schedule.blocks, schedule.samples)
    sound = {(it.target, it.round, it.variant, it.key) for it in taken if it.status not in FAILURES}
    group_of = first_of_group(study, list(schedule.parts))
    done = [index for index, planned in enumerate(blocks) if schedule.is_done(planned)]
    reached = len(blocks) if schedule.plan.get("finished") else max(done, default=-1) + 1

    def pairing(planned: PlannedBlock, point: PlannedPoint) -> tuple[object, ...]:
        return (group_of[planned.target], planned.round, _paired_by(study, point))

    broken = {
        pairing(planned, point)
        for planned in blocks[:reached]
        for point in planned.points
        if (planned.target, planned.round, planned.variant, point.key) not in sound
    }
    retakes = {}
    for planned in (blocks[index] for index in done):
        owed = {point.number for point in schedule.owed(planned)}
        if numbers := [
            it.number for it in planned.points if it.number in owed or pairing(planned, it) in broken
        ]:
            retakes[planned.id] = Retake(after=schedule.last[planned.id].attempt, points=numbers)
    return retakes


def _paired_by(study: Study, point: PlannedPoint) -> tuple[object, ...]:
    """A key that is equal for all points that a claim may compare within a round."""
    compared = {axis for it in study.claims.values() if it.workload == point.workload for axis in it.compare}
    return key_of(point.workload, {axis: it for axis, it in point.point.items() if axis not in compared})
