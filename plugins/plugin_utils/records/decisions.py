"""The interim decisions of a run: `decisions.json`, and what the blocks show without it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from ..study import targets, variants
from ..study.model import Study, Value
from .model import UNKNOWN, Block, Plan, key_of

# The name of a variant and the number of a point.
Cell = tuple[str, int]


class GroupDecision(TypedDict):
    where: dict[str, Value]
    sides: list[Value]
    level: float
    outcome: str


@dataclass
class Decision:
    """The outcome of one interim analysis of a claim, and what the claim needs from the next round.

    The check of a workload's shortened samples is stored as one too, as the claim "full length of NAME".
    """

    target: str
    claim: str
    round: int
    level: float | None  # None where the decision was inferred
    outcome: str
    needed: dict[str, list[int]]  # points by variant; empty once the claim is settled
    retakes: list[str]  # the ids of the repeated blocks that the analysis included
    groups: list[GroupDecision] = field(default_factory=list)
    reason: str = ""  # why shortened samples give no verdict

    @property
    def cells(self) -> set[Cell]:
        return {(variant, number) for variant, numbers in self.needed.items() for number in numbers}


def settling_rounds(decisions: Iterable[Decision], target: str, claim: str) -> list[int]:
    """The rounds after which a decision settled the claim or one of its groups, or may have."""
    latest = {it.round: it for it in decisions if (it.target, it.claim) == (target, claim)}
    found: list[int] = []
    before: list[str] = []
    for number, it in sorted(latest.items()):
        outcomes = [group["outcome"] for group in it.groups]
        if it.outcome != "inconclusive" or ("holds" in outcomes and outcomes != before):
            found.append(number)
        before = outcomes
    return found


def by_variant(cells: Iterable[Cell]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for variant, number in sorted(cells):
        found[variant].append(number)
    return dict(found)


def targets_of(study: Study, plan: Plan, target: str, claim: str) -> list[str]:
    """The targets whose samples are used to judge a claim on `target`."""
    if not targets.are_compared(study.claims[claim]):
        return [target]
    return [name for name, part in sorted(plan["targets"].items()) if claim in part["claims"]]


def pairs_of(study: Study, plan: Plan, target: str, claim: str) -> list[tuple[str, ...]]:
    """For each verdict on the claim that this target has a part in, the targets that it takes."""
    backings = {it: plan["targets"][it]["backing"] for it in targets_of(study, plan, target, claim)}
    return [it for it in targets.judged_together(study.claims[claim], backings) if target in it]


def retakes_of(study: Study, plan: Plan, target: str, claim: str, blocks: Iterable[Block]) -> list[Block]:
    """The completed second and later attempts that measured one of the claim's points."""
    repeated = [block for block in blocks if block.attempt > 1 and block.outcome == "done"]
    found = []
    for name in targets_of(study, plan, target, claim) if repeated else ():
        part = plan["targets"][name]
        numbers = part["claims"][claim]["points"]
        keys = {key_of(it["workload"], it["point"]) for it in part["points"] if it["number"] in numbers}
        found += [it for it in repeated if it.target == name and any(task.key in keys for task in it.tasks)]
    return found


def infer(study: Study, plan: Plan, by_host: Mapping[str, Sequence[Block]], is_pool: bool) -> list[Decision]:
    """The decisions that the blocks followed. No sample is judged, so their outcomes are unknown.

    No block shows what was decided after the last round.
    """
    if not (first := plan["stop"]["settles"]):
        return []
    blocks, found = [block for own in by_host.values() for block in own], []
    for target, part in plan["targets"].items():
        measured = _cells_by_round(plan, target, by_host)
        for claim, uses in part["claims"].items():
            cells = {(variant, number) for variant in uses["filesystems"] for number in uses["points"]}
            retakes, written = retakes_of(study, plan, target, claim, blocks), study.claims[claim]
            by_variants = written.is_against_all or any(it in variants.axes(study) for it in written.each)
            for number in range(first, max(measured, default=0)):
                # On one host a round measures all that later rounds do, which reveals a lost block.
                # In a pool a round may begin before the decision that narrows the round before it.
                later = [it for n, it in measured.items() if n == number + 1 or (n > number and not is_pool)]
                needed = cells & set().union(*later)
                if not plan["looks"]["by_group"]:
                    needed = cells if needed == cells else set()
                elif not by_variants:
                    # A group needs its points on all its variants, so one block shows that it is settled.
                    dropped = {point for _, point in cells - needed}
                    needed = {cell for cell in needed if cell[1] not in dropped}
                seen = [block.id for block in retakes if block.round <= number]
                found.append(Decision(target, claim, number, None, UNKNOWN, by_variant(needed), seen))
    return found


def _has_ended(plan: Plan, target: str, by_host: Mapping[str, Sequence[Block]]) -> bool:
    """Whether the run is finished, or has left this target and begun the rounds of another."""
    for own in by_host.values():
        first = [block for block in own if block.attempt == 1]
        last = max((index for index, block in enumerate(first) if block.target == target), default=None)
        # Targets that share their rounds never go back to an earlier round.
        if last is not None and any(block.round < first[last].round for block in first[last:]):
            return True
    return bool(plan.get("finished"))


def _cells_by_round(plan: Plan, target: str, by_host: Mapping[str, Sequence[Block]]) -> dict[int, set[Cell]]:
    """What each round measured. One that is under way includes the blocks that it has yet to begin."""
    numbers = {key_of(it["workload"], it["point"]): it["number"] for it in plan["targets"][target]["points"]}
    has_ended = _has_ended(plan, target, by_host)
    # By round, then by the id of the planned block without its round.
    rounds: dict[int, dict[str, set[Cell]]] = defaultdict(lambda: defaultdict(set))
    under_way = set()
    for own in by_host.values():
        blocks = [it for it in own if it.target == target and (it.outcome == "done" or not has_ended)]
        for block in blocks:
            cells = rounds[block.round][block.slot.replace(f"_r{block.round:02}_", "_", 1)]
            cells |= {(block.variant.name, numbers[it.key]) for it in block.tasks if it.key in numbers}
        if blocks and not has_ended:
            under_way.add(max(block.round for block in blocks))
    for number in sorted(under_way):
        rounds[number] = {**rounds.get(number - 1, {}), **rounds[number]}
    return {number: set().union(*slots.values()) for number, slots in rounds.items()}
