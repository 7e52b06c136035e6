"""Shortening and thinning a study to fit a budget. See docs/how-to/long-runs.md."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from ...module_utils.errors import FsrigError
from ...module_utils.records import Environment
from ...module_utils.units import format_time, parse_time
from ...module_utils.words import count
from ..records.model import ClaimPoints, PointKey, Request, TargetPlanRecord
from ..study.matrix import TargetCapacity
from ..study.model import Span, Study
from ..study.select import with_ends
from . import costs, lengths, order
from .claims import testable
from .lengths import Dependence
from .points import PlannedPoint, in_short

FEWEST_ROUNDS = 3
# The goal: the slowest claim gets GOAL_ROUNDS rounds within GOAL_SHARE of the budget.
GOAL_ROUNDS, GOAL_SHARE = 12, 0.9
# With many claims, most settle early, so the run costs only this share of GOAL_ROUNDS full rounds.
_SETTLING = 0.75
LONG_AXIS = 7
# How many values of a `throughout` axis are kept: its ends, its middle and its quartiles.
THROUGHOUT = 5
SHORTEST = 3
# From mild to severe: the most values on a thread axis, and the longest timed part in seconds.
CUTS = (
    *((LONG_AXIS, seconds) for seconds in (math.inf, 600, 300, 120, 60, 30, 20, 15, 10, 7, 5, 4)),
    *((most, SHORTEST) for most in (LONG_AXIS, 5, 4, 3, 2)),
)


@dataclass
class TargetPlan:
    """What one target measures."""

    target: TargetCapacity
    points: list[PlannedPoint]
    claims: dict[str, ClaimPoints] = field(default_factory=dict)  # those that are being tested
    # Everything is measured in the first rounds, and then only what claims need. None means in all rounds.
    full_rounds: int | None = None
    # The shortened points whose result may depend on their length, and the points that check them.
    to_check: list[int] = field(default_factory=list)
    full_length: list[PlannedPoint] = field(default_factory=list)
    _batches: list[order.Batch] = field(default_factory=list, init=False, compare=False)  # a cache

    def record(self) -> TargetPlanRecord:
        points = [dict(vars(point)) for point in self.points]
        own: dict[str, object] = {"full_rounds": self.full_rounds, "claims": self.claims, "points": points}
        if self.full_length:
            own |= {"to_check": self.to_check, "full_length": [dict(vars(it)) for it in self.full_length]}
        figures = {name: it for name, it in vars(self.target).items() if it != {} and it is not False}
        return cast(TargetPlanRecord, figures | own)

    @classmethod
    def load(cls, saved: TargetPlanRecord) -> TargetPlan:
        target = TargetCapacity(
            saved["name"],
            saved["cores"],
            saved["size"],
            saved["memory"],
            saved["backing"],
            saved.get("other_cores", {}),
            saved.get("slowness", {}),
            saved.get("is_filled", False),
        )
        points = [PlannedPoint(**point) for point in saved["points"]]
        checks = [PlannedPoint(**point) for point in saved.get("full_length", ())]
        return cls(target, points, saved["claims"], saved["full_rounds"], saved.get("to_check", []), checks)

    def wanted(self, claims: Iterable[str]) -> set[tuple[str, int]]:
        """The variants and points that these claims use."""
        chosen = [self.claims[name] for name in claims]
        return {(name, number) for it in chosen for name in it["filesystems"] for number in it["points"]}

    def blocks(
        self, study: Study, seed: int, number: int, wanted: set[tuple[str, int]]
    ) -> list[order.PlannedBlock]:
        """The blocks of one round. After `full_rounds`, only the variants and points in `wanted` remain."""
        self._batches = self._batches or order.batches_of(study, [*self.points, *self.full_length])
        blocks = order.blocks_of(study, seed, self.target.name, number, self._batches)
        for block in blocks if self.full_length and number > 1 else ():
            block.points = [it for it in block.points if not it.is_full_length]
        for block in blocks if self.full_rounds is not None and number > self.full_rounds else ():
            block.points = [it for it in block.points if (block.variant.name, abs(it.number)) in wanted]
        return [block for block in blocks if block.points]

    def seconds(self, study: Study, rounds: int) -> float:
        """The estimate for so many rounds, if no claim settles."""
        full = rounds if self.full_rounds is None else min(rounds, max(self.full_rounds, 1))
        measuring = sum(
            times * costs.block_seconds(block.points, self.target)
            for times, number in ((1, 1), (full - 1, 2), (rounds - full, rounds))
            for block in (self.blocks(study, 0, number, self.wanted(self.claims)) if times else ())
        )
        return measuring and measuring + costs.switching_seconds(study, rounds)


def goal_for(claims: int) -> int:
    """How many full rounds must fit in the budget."""
    return round(GOAL_ROUNDS * (_SETTLING + (1 - _SETTLING) / max(claims, 1)))


def rounds_per_host(request: Request, rounds: int) -> int:
    """How many of these rounds one host runs, one after another."""
    return math.ceil(rounds / len(request.hosts)) if request.pool else rounds


def fit(
    study: Study, request: Request, environment: Environment, written: list[TargetPlan]
) -> list[tuple[TargetPlan, list[str]]]:
    """The mildest cut that suits these targets' share of the budget, and for each the notes on what changed.

    Targets that a claim compares come together, and get the same cut, so that they measure the same.
    """
    tested = [testable(study, request, environment, it.target, it.points) for it in written]
    claims = list(dict.fromkeys(name for own in tested for name in own))
    may_extend = bool(claims) and not request.fixed_rounds
    goal, least = (goal_for(len(claims)), FEWEST_ROUNDS) if may_extend else (request.rounds, request.rounds)
    if not claims and not request.fixed_rounds:
        least = 1
    can_check, goal = goal >= FEWEST_ROUNDS, rounds_per_host(request, goal)
    start = [
        replace(it, claims=own, full_rounds=request.rounds if may_extend else None)
        for it, own in zip(written, tested, strict=True)
    ]
    share = len(written) / len(environment["targets"])
    seconds = GOAL_SHARE * costs.usable(request.budget or 0) * share
    by_key = {point.key: point for it in written for point in it.points}

    @functools.cache
    def dependence(key: PointKey) -> Dependence:
        return max(lengths.dependence(study, it.target.backing, by_key[key]) for it in written)

    def cost(plans: list[TargetPlan], rounds: int) -> float:
        return sum(it.seconds(study, rounds) for it in plans)

    def fewest(plans: list[TargetPlan]) -> int:
        return rounds_per_host(request, max(least, FEWEST_ROUNDS * any(it.to_check for it in plans)))

    def fits(plans: list[TargetPlan]) -> bool:
        return cost(plans, fewest(plans)) <= seconds

    def checked(plans: list[TargetPlan]) -> list[TargetPlan]:
        return [_checked(study, it, uncut) for it, uncut in zip(plans, written, strict=True)]

    @functools.cache
    def cut(index: int) -> list[TargetPlan]:
        (most, longest), full_rounds = CUTS[index], min(FEWEST_ROUNDS, request.rounds) if may_extend else None
        kept = {point.key for it in start for point in _thinned(study, it, most)}
        thinned = [replace(_keeping(it, kept), full_rounds=full_rounds) for it in start]
        choices = [[_shortened(study, it, longest, dependence, Dependence.NO) for it in thinned]]
        if can_check:
            choices += [
                checked([_shortened(study, it, longest, dependence, Dependence.UNKNOWN) for it in thinned])
            ]
        # The check may cost more than the cut saves.
        return min(choices, key=lambda plans: (not fits(plans), cost(plans, goal)))

    # If no cut reaches the goal, take the mildest cut that is within 10% of the severest.
    severest = cost(cut(len(CUTS) - 1), goal)
    enough = seconds if severest <= seconds else 1.1 * severest

    def suits(plans: list[TargetPlan]) -> bool:
        return cost(plans, goal) <= enough and fits(plans)

    whole = start
    if not suits(start):
        whole = cut(bisect.bisect_left(range(len(CUTS) - 1), True, key=lambda index: suits(cut(index))))

    def only(names: Sequence[str]) -> list[TargetPlan]:
        return checked([_only(it, names) for it in whole])

    plans = whole
    if not fits(whole):
        # As many claims as fit, taken from the quickest up.
        chosen: list[str] = []
        for name in sorted(claims, key=lambda name: cost(only([name]), 1)):
            chosen += [name] * fits(only([*chosen, name]))
        plans = only(chosen)
    if not any(it.points for it in plans) and any(it.points for it in whole):
        needs = [cost(it, fewest(it)) / share for it in (whole, *(only([name]) for name in claims))]
        raise _too_short(study, request, environment, written, fewest(whole), needs)
    is_tight = cost(start, goal) > seconds
    found = []
    for plan, uncut, every in zip(plans, written, whole, strict=True):
        kept = [it for it in plan.points if is_tight and lengths.length_of(study, it) > SHORTEST]
        measured = {point.workload for point in plan.points}
        cut_points = [point for point in every.points if point.workload in measured]
        notes = _cut_notes(study, uncut, replace(plan, points=cut_points))
        for name in dict.fromkeys(it.workload for it in kept if dependence(it.key) == Dependence.YES):
            notes.append(f"{name} is not shortened where its result depends on the length of a sample.")
        if dropped := [name for name in every.claims if name not in plan.claims]:
            notes.append(f"these claims do not fit, and get no rounds of their own: {', '.join(dropped)}.")
        if spare := len(every.points) - len({number for _, number in every.wanted(every.claims)}):
            if plan.full_rounds == 0:
                notes.append(f"points that no claim needs ({spare}) are left out.")
            elif may_extend:
                notes.append(f"points that no claim needs ({spare}) get {plan.full_rounds} rounds.")
        found.append((plan, notes))
    return found


def _axis(plan: TargetPlan, workload: str, axis: str) -> list[Any]:
    return list(dict.fromkeys(point.point[axis] for point in plan.points if point.workload == workload))


def _thinned(study: Study, plan: TargetPlan, most: float) -> list[PlannedPoint]:
    points = plan.points
    for name, workload in study.workloads.items():
        for axis in workload.matrix:
            values = _axis(plan, name, axis)
            counts = workload.kinds.get(axis, "int") == "int" and all(type(value) is int for value in values)
            if counts and len(values) > most and (axis in workload.per_core or len(values) > LONG_AXIS):
                kept = _fill_gaps(values, _named(study, plan, name, axis, values), most)
                points = [point for point in points if point.workload != name or point.point[axis] in kept]
    return points


def _keeping(plan: TargetPlan, keys: set[PointKey]) -> TargetPlan:
    points = [point for point in plan.points if point.key in keys]
    left = {point.number for point in points}
    claims = {name: it | {"points": sorted(left & {*it["points"]})} for name, it in plan.claims.items()}
    return replace(plan, points=points, claims=claims)


def _named(study: Study, plan: TargetPlan, workload: str, axis: str, values: list[int]) -> set[int]:
    """The ends of an axis, and each value that a claim names or must hold at."""
    named = {min(values), max(values)}
    by_number = {point.number: point for point in plan.points}
    for name, rests_on in plan.claims.items():
        claim = study.claims[name]
        if claim.workload != workload:
            continue
        used: set[Any] = {by_number[number].point[axis] for number in rests_on["points"]}
        named |= used if axis in claim.each or axis in claim.compare else {min(used), max(used)}
        if axis in claim.throughout:
            named |= _fill_gaps(list(used), {min(used), max(used)}, min(THROUGHOUT, len(used)))
        for choice in with_ends(claim.where.get(axis, []), values):
            named |= used & ({choice.first, choice.last} if isinstance(choice, Span) else {choice})
    return named


def _fill_gaps(values: list[int], kept: set[int], most: float) -> set[int]:
    """Fill the widest gaps, so that the mean over what is kept stays near the mean over them all."""
    ranks = {value: rank for rank, value in enumerate(sorted(values))}
    kept = set(kept)
    while len(kept) < most:
        kept.add(max(ranks, key=lambda value: min(abs(ranks[value] - ranks[other]) for other in kept)))
    return kept


def _shortened(
    study: Study,
    plan: TargetPlan,
    longest: float,
    dependence: Callable[[PointKey], Dependence],
    most: Dependence,
) -> TargetPlan:
    """Shortens the points whose dependence on the length is at most `most`."""
    long = [it for it in plan.points if lengths.length_of(study, it) > longest]
    chosen = {it.number: dependence(it.key) for it in long if dependence(it.key) <= most}
    points = [lengths.shortened(study, it, longest) if it.number in chosen else it for it in plan.points]
    return replace(plan, points=points, to_check=sorted(it for it in chosen if chosen[it]))


def _checked(study: Study, plan: TargetPlan, written: TargetPlan) -> TargetPlan:
    numbers = set(plan.to_check)
    uncut = (point for point in written.points if point.number in numbers)
    return replace(plan, full_length=lengths.checks(study, uncut, plan.claims))


def _only(plan: TargetPlan, names: Sequence[str]) -> TargetPlan:
    """The plan with only the points that these claims use."""
    claims = {name: it for name, it in plan.claims.items() if name in names}
    numbers = {number for _, number in plan.wanted(claims)}
    points = [point for point in plan.points if point.number in numbers]
    return TargetPlan(plan.target, points, claims, 0, [it for it in plan.to_check if it in numbers])


def _too_short(
    study: Study,
    request: Request,
    environment: Environment,
    plans: list[TargetPlan],
    rounds: int,
    needs: list[float],
) -> FsrigError:
    """`needs` has the host's least seconds for the whole plan, and then for each claim alone."""
    # Add a margin, because printing may round the time down.
    whole, *each = (1.25 * costs.budget_for(it / GOAL_SHARE) for it in needs)
    least, budget = min(each, default=whole), request.budget or 0
    advice = f"Give {format_time(least)} or more"
    if whole > 1.1 * least:
        advice += f" ({format_time(whole)} to include every claim)"
    _, cuts = fit(study, replace(request, budget=parse_time(format_time(least))), environment, plans)[0]
    names = " and ".join(f'"{it.target.name}"' for it in plans)
    return FsrigError(
        f"bench_budget: {format_time(budget)} is too short for {count(rounds, 'round')} of "
        f"{'even one claim' if each else 'this study'} on target{'s' * (len(plans) > 1)} {names}. "
        + "A bare number counts seconds. " * (budget < 60)
        + f"{advice}, or use a smaller scale{' or fewer rounds' * request.fixed_rounds}. "
        + f"With {format_time(least)}, {'; '.join(it.rstrip('.') for it in cuts) or 'nothing is cut'}."
    )


def _cut_notes(study: Study, written: TargetPlan, plan: TargetPlan) -> list[str]:
    notes = []
    before = {point.number: point for point in written.points}
    for name, workload in study.workloads.items():
        for axis in workload.matrix:
            values, kept = _axis(written, name, axis), _axis(plan, name, axis)
            if 0 < len(kept) < len(values):
                notes.append(f"{name} measures {axis} {in_short(kept)}, out of {in_short(values)}.")
        changes = {
            f"{setting} cut from {before[point.number].settings[setting]:g} s to {value:g} s": None
            for point in plan.points
            if point.workload == name
            for setting, value in point.settings.items()
            if value != before[point.number].settings[setting]
        }
        if changes:
            is_checked = any(point.workload == name for point in plan.full_length)
            check = ", which one sample of full length on each side will check" * is_checked
            notes.append(f"{name} has its {' and its '.join(changes)}{check}.")
    return notes
