"""The planned blocks of a run in their order, as far as its blocks and recorded decisions determine it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ..records.decisions import Cell, Decision, targets_of
from ..records.model import Block, Plan, PointKey, Request, Retake, Sample, counted
from ..study import variants
from ..study.model import Study
from ..verdicts import full_length
from . import costs, disturbed, order
from .budget import TargetPlan
from .order import PlannedBlock
from .pace import Pace, provisioning_seconds, wall_seconds
from .points import PlannedPoint

# A block may take this much longer than its pace says.
TIME_MARGIN = 1.1


class Schedule:
    def __init__(
        self,
        study: Study,
        request: Request,
        plan: Plan,
        blocks: Sequence[Block],
        samples: Sequence[Sample],
        decisions: Iterable[Decision] = (),
    ) -> None:
        # A decision that was taken again replaces the earlier one.
        self.decisions = {(it.target, it.claim, it.round): it for it in decisions}
        self._built: dict[tuple[str, int, frozenset[Cell]], list[PlannedBlock]] = {}
        self.study, self.request, self.plan = study, request, plan
        self.blocks, self.samples, self.stop = blocks, samples, plan["stop"]
        self.parts = {name: TargetPlan.load(saved) for name, saved in sorted(plan["targets"].items())}
        self.last = {block.slot: block for block in sorted(blocks, key=lambda block: block.attempt)}
        # By planned block and point, the last attempt that ran to its end.
        self._taken: dict[str, dict[PointKey, int]] = defaultdict(dict)
        for block in sorted(blocks, key=lambda block: block.attempt):
            if block.outcome == "done":
                self._taken[block.slot] |= {t.key: block.attempt for t in block.tasks}
        self.pace = Pace(self.parts, self.walls, samples)

    @cached_property
    def walls(self) -> list[tuple[Block, float]]:
        return wall_seconds(self.blocks)

    @cached_property
    def spent(self) -> float:
        return sum(seconds for _, seconds in self.walls)

    @property
    def parallel_rounds(self) -> int:
        """How many rounds can be under way at once."""
        return 1

    def next_planned(self) -> PlannedBlock | None:
        return next(self._owing(self.planned_blocks()), None)

    def _owing(self, blocks: Iterable[PlannedBlock]) -> Iterator[PlannedBlock]:
        """The blocks that still have points to take, with only those points."""
        return (replace(planned, points=points) for planned in blocks if (points := self.owed(planned)))

    def attempt_at(self, planned: PlannedBlock) -> int:
        return self.last[planned.id].attempt + 1 if planned.id in self.last else 1

    def is_done(self, planned: PlannedBlock) -> bool:
        return bool(self._taken[planned.id])

    def owed(self, planned: PlannedBlock) -> list[PlannedPoint]:
        """The points that the block's next attempt has to measure."""
        retake = self.plan.get("retakes", {}).get(planned.id) or Retake(after=0, points=[])
        taken, again = self._taken[planned.id], dict.fromkeys(retake["points"], retake["after"])
        repeats = self._favoured.get(planned.id, set())
        if self.blocks and planned.id == self.blocks[-1].slot:
            repeats = repeats | self._disturbed
        return [
            it
            for it in planned.points
            if taken.get(it.key, 0) <= again.get(it.number, 0) or it.key in repeats
        ]

    @cached_property
    def _favoured(self) -> dict[str, set[PointKey]]:
        """By planned block, the points that had a cpuset in a round that then went on without."""
        found: dict[str, set[PointKey]] = defaultdict(set)
        slots = {block.id: block.slot for block in self.blocks}
        group_of = order.first_of_group(self.study, list(self.parts))
        for sample in disturbed.favoured_by_cpuset(self.counted, group_of):
            found[slots[sample.block]].add(sample.key)
        return found

    @cached_property
    def _disturbed(self) -> set[PointKey]:
        """The latest block's disturbed points, if the budget has time to retake them and end the round."""
        if self.plan.get("disturbed") != "retake" or not self.request.judges_timings:
            return set()
        a_round = sum(seconds for _, seconds in self.walls[-len(variants.of(self.study)) :])
        if self._is_timed(self.blocks[-1].round) and self.spent + TIME_MARGIN * a_round > self._allowance():
            return set()
        return disturbed.to_retake(self.blocks, self.samples)

    @cached_property
    def counted(self) -> list[Sample]:
        """The samples that an interim analysis may use."""
        return counted((block for block in self.blocks if block.outcome == "done"), self.samples)

    @cached_property
    def counted_ids(self) -> set[str]:
        return {sample.id for sample in self.counted}

    @cached_property
    def _completed(self) -> set[str] | None:
        """The planned blocks that a finished run had time for. None while that is still open."""
        if not self.plan.get("finished") or not (self.stop["seconds"] or self.stop["settles"]):
            return None
        return {*self.plan.get("completed", ()), *(slot for slot, taken in self._taken.items() if taken)}

    def planned_blocks(self) -> Iterator[PlannedBlock]:
        """Completed blocks, then future ones if no further claim settles and the pace stays the same."""
        groups = order.interleaved(self.study, list(self.parts))
        if (completed := self._completed) is not None:
            for group in groups:
                blocks = [planned for each in self.rounds(group) for planned in each]
                yield from blocks[
                    : max((n for n, it in enumerate(blocks, 1) if it.id in completed), default=0)
                ]
            return
        spent = dict.fromkeys(self.parts, 0.0)
        for block, seconds in self.walls:
            spent[block.target] += seconds
        left = self._allowance()
        for index, group in enumerate(groups):
            # Each group gets an equal share of the time left, but never time that later groups have used.
            later = sum(spent[target] for others in groups[index + 1 :] for target in others)
            share = min(left / (len(groups) - index), left - later)
            used = sum(spent[target] for target in group)
            for planned in self._within(self.rounds(group), share - used):
                used += 0 if self.is_done(planned) else self.pace.block(planned)
                yield planned
            left -= used

    def rounds(self, group: list[str]) -> Iterator[list[PlannedBlock]]:
        """The blocks of each round. A round's decisions are read only when the next round is asked for."""
        needs = {it: {name: self.parts[it].wanted([name]) for name in self.parts[it].claims} for it in group}
        wanted = {target: frozenset[Cell]().union(*needs[target].values()) for target in group}
        rejected = {it: full_length.rejected(self.plan, it, self.decisions.values()) for it in group}
        given_up, previous = self.given_up(), None
        for number in range(1, self.stop["rounds"] + 1):
            targets = order.balanced(group, number, self.request.seed)
            blocks = [it for target in targets for it in self._round(target, number, wanted[target])]
            if any(rejected.values()):
                blocks = [kept for it in blocks if (kept := _without(it, rejected[it.target])).points]
            if not blocks:
                return
            blocks = order.by_switch_cost(self.study, self.request.seed, number, blocks, previous)
            previous = blocks[-1].variant
            yield blocks
            for target in group:
                claims = (name for name, cells in needs[target].items() if cells)
                found = (self.decisions.get((target, name, number)) for name in claims)
                decided = {it.claim: it.cells for it in found if it}
                decided |= {name: set() for name, last in given_up[target].items() if last == number}
                if decided:
                    needs[target] |= decided
                    wanted[target] = frozenset[Cell]().union(*needs[target].values())

    def given_up(self) -> dict[str, dict[str, int]]:
        """By target, the claims whose shortened samples have failed their check, and in which round."""
        rejected = {it: full_length.rejected(self.plan, it, self.decisions.values()) for it in self.parts}
        return {
            target: {
                name: decision.round
                for name in part.claims
                for other in targets_of(self.study, self.plan, target, name)
                for number, decision in rejected[other].items()
                if number in self.parts[other].claims[name]["points"]
            }
            for target, part in self.parts.items()
        }

    def _round(self, target: str, number: int, wanted: frozenset[Cell]) -> list[PlannedBlock]:
        part, key = self.parts[target], (target, number, wanted)
        # A target without claims gets no extra rounds, even if another target has an open claim.
        if self.stop["settles"] and not part.claims and number > (part.full_rounds or self.request.rounds):
            return []
        if key not in self._built:
            self._built[key] = part.blocks(self.study, self.request.seed, number, set(wanted))
        return self._built[key]

    def _within(self, rounds: Iterator[list[PlannedBlock]], seconds: float) -> Iterator[PlannedBlock]:
        """Half a round compares nothing, so a round starts only if all of it fits."""
        for blocks in rounds:
            waiting = [planned for planned in blocks if not self.is_done(planned)]
            if not waiting or not self._is_timed(blocks[0].round):
                seconds -= sum(map(self.pace.block, waiting))
                yield from blocks
                continue
            needed = [TIME_MARGIN * self.pace.block(planned, cautious=True) for planned in waiting]
            if len(waiting) == len(blocks) and sum(needed) > seconds:
                return
            for planned in blocks:
                if not self.is_done(planned):
                    if needed.pop(0) > seconds:
                        return
                    seconds -= self.pace.block(planned)
                yield planned

    def _is_timed(self, number: int) -> bool:
        """Whether this round has to fit in the time."""
        return self.stop["seconds"] is not None and number > self.stop["least"]

    def _allowance(self) -> float:
        """The time that blocks may take."""
        if (limit := self.stop["seconds"]) is None:
            return float("inf")
        before = provisioning_seconds(self.request, self.blocks)
        return costs.usable(limit, before if before is not None and before <= limit else None)


def _without(block: PlannedBlock, rejected: dict[int, Decision]) -> PlannedBlock:
    """The block without the points whose check had failed by an earlier round."""
    kept = [
        it for it in block.points if it.number not in rejected or block.round <= rejected[it.number].round
    ]
    return replace(block, points=kept)
