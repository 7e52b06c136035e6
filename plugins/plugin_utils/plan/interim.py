"""Taking the interim decisions of a run. Nothing else in the planner calls the judge."""

from ..records.decisions import Cell, Decision, GroupDecision, by_variant, pairs_of, retakes_of
from ..records.model import UNKNOWN
from ..stats.looks import Looks
from ..study import targets, variants
from ..study.model import USUAL_ROUNDS
from ..verdicts import full_length
from ..verdicts.groups import Group
from ..verdicts.judging import CONTRADICTED, HOLDS, INCONCLUSIVE, Verdict, judge
from ..verdicts.scope import Scope
from . import order
from .schedule import Schedule


def decide(schedule: Schedule) -> list[Decision]:
    """Take the decisions that are due, and add them to the schedule. The caller stores them.

    A decision is due once its round and all before it are complete. It is taken again only if one of its
    samples has been retaken since.
    """
    study, plan = schedule.study, schedule.plan
    if plan.get("finished"):
        return []
    taken = full_length.decide(study, plan, schedule.counted, schedule.decisions.values())
    schedule.decisions |= {(it.target, it.claim, it.round): it for it in taken}
    if not (settles := schedule.stop["settles"]):
        return taken
    given_up = schedule.given_up()
    for group in order.interleaved(study, list(schedule.parts)):
        claims = [(target, name) for target in group for name in schedule.parts[target].claims]
        claims = [(target, name) for target, name in claims if name not in given_up[target]]
        retakes = {key: retakes_of(study, plan, *key, schedule.blocks) for key in claims}
        unsettled: dict[tuple[str, str], Decision | None] = dict.fromkeys(claims)
        for number, blocks in enumerate(schedule.rounds(group), 1):
            if not unsettled or any(map(schedule.owed, blocks)):
                break
            for key, previous in list(unsettled.items()) if number >= settles else ():
                seen = [block.id for block in retakes[key] if block.round <= number]
                decision = schedule.decisions.get((*key, number))
                if decision is None or not set(seen) <= set(decision.retakes):
                    decision = _take(schedule, *key, number, previous, seen)
                    schedule.decisions[*key, number] = decision
                    taken.append(decision)
                unsettled[key] = decision
                if not decision.needed:
                    del unsettled[key]
    return taken


def _take(
    schedule: Schedule, target: str, name: str, number: int, previous: Decision | None, retakes: list[str]
) -> Decision:
    needed = previous.cells if previous else schedule.parts[target].wanted([name])
    pairs = pairs_of(schedule.study, schedule.plan, target, name)
    if len(pairs) > 1:
        outcome = _of_pairs(schedule, pairs, name, number)
        level = Looks.of(schedule.plan).after(number).confidence
        still_needed = by_variant(needed if outcome == INCONCLUSIVE else ())
        return Decision(target, name, number, level, outcome, still_needed, retakes)
    result = _judge(schedule, pairs[0] if pairs else (target,), name, number)
    outcome = result.verdict
    groups: list[GroupDecision] = [
        {"where": it.where, "sides": list(it.sides), "level": it.confidence, "outcome": it.verdict}
        for it in result.groups
    ]
    if result.scope and not result.obstacle and schedule.plan["looks"]["by_group"]:
        cells = _cells_of(schedule, target, name, result.scope, groups)
        held = [it for it in previous.groups if it["outcome"] == HOLDS] if previous else []
        for group, own in zip(groups, cells, strict=True):
            # A group that was settled stays settled, also where only the blocks show that it was.
            if earlier := [
                it for it in held if (it["where"], it["sides"]) == (group["where"], group["sides"])
            ]:
                group.update(earlier[0])
            elif not own <= needed:
                group["outcome"] = UNKNOWN
        outcomes = {group["outcome"] for group in groups}
        outcome = next((it for it in (CONTRADICTED, INCONCLUSIVE, UNKNOWN) if it in outcomes), HOLDS)
        needed = {
            cell
            for it, own, group in zip(groups, cells, result.groups, strict=True)
            if it["outcome"] == INCONCLUSIVE and not _is_hopeless(group, number)
            for cell in own
        }
    still_needed = by_variant(needed if outcome == INCONCLUSIVE else ())
    return Decision(target, name, number, result.confidence, outcome, still_needed, retakes, groups)


def _is_hopeless(group: Group, number: int) -> bool:
    """More rounds do not help a group that still lacks values after the usual number of them."""
    return number >= USUAL_ROUNDS and (group.lacks_values or 2 * group.rounds <= number)


def _of_pairs(schedule: Schedule, pairs: list[tuple[str, ...]], name: str, number: int) -> str:
    """A target with several partners goes on until each pair is decided, or that partner has stopped."""
    earlier = (it for it in schedule.decisions.values() if it.claim == name and it.round < number)
    stopped = {it.target for it in earlier if not it.needed}
    results = [_judge(schedule, pair, name, number) for pair in pairs if not stopped & set(pair)]
    groups = (group for it in results if it.verdict == INCONCLUSIVE for group in it.groups)
    is_open = any(it.verdict == INCONCLUSIVE and not _is_hopeless(it, number) for it in groups)
    # The pairs may have different verdicts.
    return INCONCLUSIVE if is_open else UNKNOWN


def _judge(schedule: Schedule, names: tuple[str, ...], name: str, number: int) -> Verdict:
    """The report's analysis of these targets at this round."""
    study, plan, claim = schedule.study, schedule.plan, schedule.study.claims[name]
    parts = [schedule.parts[it] for it in names]
    backings = {part.target.name: part.target.backing for part in parts}
    samples = [
        sample
        for part in parts
        for point in part.claims[name]["points"]
        for sample in schedule.pace.samples[part.target.name, point]
        if sample.id in schedule.counted_ids and sample.round <= number
    ]
    cores = min(part.target.cores_for(study.workloads[claim.workload]) for part in parts)
    return judge(study, claim, samples, cores, Looks.of(plan).after(number), backings)


def _cells_of(
    schedule: Schedule, target: str, name: str, scope: Scope, groups: list[GroupDecision]
) -> list[set[Cell]]:
    """For each group, the variants and points that it is judged on."""
    part = schedule.parts[target]
    points = {point.number: point.point for point in part.points}
    axes = {it.name: it | targets.point(target, scope.backings) for it in variants.of(schedule.study)}
    places = {cell: {**axes[cell[0]], **points[cell[1]]} for cell in part.wanted([name])}
    return [
        {
            cell
            for cell, at in places.items()
            if group["where"].items() <= at.items()
            and (not scope.axes or scope.side_at(at) in group["sides"])
        }
        for group in groups
    ]
