"""How many claims a plan is likely to decide, and what would decide them all. See docs/budget.md."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...module_utils.records import Environment
from ..records.model import Plan, Request
from ..stats.intervals import MIN_ROUNDS, widening
from ..stats.looks import CHECKPOINTS, CONFIDENCE
from ..stats.prospects import STEPS, edges
from ..stats.regions import region_of
from ..study.model import Study
from ..verdicts.judging import levels
from ..verdicts.scope import scope_of
from . import budget, costs, power
from .budget import TargetPlan
from .planner import make_plan
from .points import points_on

# The standard deviation of a sample. All samples of one mkfs share a further error, of a fifth of that.
SPREAD, BLOCK_SHARE = 0.05, 0.2
# The assumed true effect of a one-sided claim: a gap of 20% where the claim needs 5%.
CLEARANCE = math.log(1.2 / 1.05)
LIKELY = 0.8
# The typical correlation between neighbouring rounds that share a boot.
TYPICAL_LINK = 0.25


@dataclass
class Forecast:
    """The forecast assumes that every claim is true."""

    study: Study
    request: Request
    environment: Environment
    spread: float = SPREAD

    def sentence(self, plan: Plan) -> str:
        """Empty if no claim can be tested."""
        planned = [TargetPlan.load(saved) for saved in plan["targets"].values()]
        if self.request.budget is None:
            planned = written = [self._with_claims(part) for part in planned]
        else:
            written = [
                self._with_claims(TargetPlan(it.target, points_on(self.study, it.target))) for it in planned
            ]
        if not (testable := len(self.chances(written, 0, 0.95))):
            return ""
        chances = self._of_plan(plan, planned)
        claims = f"{testable} claim{'s' * (testable != 1)} that can be tested"
        said = (
            f"If the claims are true and samples vary by {100 * self.spread:g}%, this plan is likely to "
            f"decide {{}} of the {claims}{', counted on each target' * (len(planned) > 1)}."
        )
        if len(chances) == testable and math.prod(chances) >= LIKELY:
            return said.format(testable)
        return f"{said.format(min(round(sum(chances)), testable - 1))} {self._remedy(written)}"

    def chances(self, parts: list[TargetPlan], rounds: int, confidence: float) -> list[float]:
        """For each claim on each target, the chance that it holds after so many rounds."""
        return [chance for part in parts for chance in self._chances(part, rounds, confidence)]

    def _of_plan(self, plan: Plan, parts: list[TargetPlan]) -> list[float]:
        """A claim that settles early leaves its time to the other claims."""
        goal = budget.goal_for(max(len(part.claims) for part in parts))
        further = min(round(plan["rounds"] * budget.GOAL_ROUNDS / goal), CHECKPOINTS[-1])
        return self.chances(parts, further if plan.get("by_group") else plan["rounds"], plan["confidence"])

    def _with_claims(self, part: TargetPlan) -> TargetPlan:
        return replace(part, claims=budget.testable(self.study, self.request, self.environment, part))

    def _chances(self, part: TargetPlan, rounds: int, confidence: float) -> Iterator[float]:
        backings = {name: str(it.get("backing")) for name, it in self.environment["targets"].items()}
        points = {point.number: point.point for point in part.points}
        for name, rests_on in part.claims.items():
            claim = self.study.claims[name]
            cores = part.target.cores_for(self.study.workloads[claim.workload])
            scope = scope_of(self.study, claim, cores, backings)
            metric = self.study.workloads[claim.workload].metrics[claim.metric]
            if scope.absent.keys() & {*claim.each, *claim.compare}:
                continue  # with a group left out, it cannot hold
            if rounds < MIN_ROUNDS or metric.mechanism:
                yield float(rounds >= MIN_ROUNDS)
                continue
            used = [points[number] for number in rests_on["points"]]
            sizes = {
                axis: len({point[axis] for point in used} if axis in used[0] else values)
                for axis, values in scope.kept.items()
                if axis != "backing"
            }
            groups = math.prod(size for axis, size in sizes.items() if axis in claim.each)
            pooled = math.prod(sizes.values()) / groups
            groups *= len(scope.sides[1:]) or 1
            deviation = self.spread * math.sqrt((2 if scope.sides else 1) * (1 / pooled + BLOCK_SHARE**2))
            deviation *= widening(TYPICAL_LINK, rounds) if self.study.links_rounds else 1
            low, high = edges(region_of(claim.expect, claim.margin, metric.better, scope.sides))
            if claim.expect.kind == "no-worse":
                room = -low, high
            else:
                room = ((high - low) / 2,) * 2 if math.isfinite(high - low) else (CLEARANCE, math.inf)
            level = levels(confidence, bool(scope.sides), groups)[0]
            yield power.inside(*room, deviation, rounds, level) ** groups

    def _remedy(self, written: list[TargetPlan]) -> str:
        if seconds := next(filter(self._decides, self._budgets(written)), None):
            typed = f"{seconds // 3600}h" if seconds % 3600 == 0 else f"{seconds // 60}m"
            instead = " in place of bench_rounds" * self.request.fixed_rounds
            return f"bench_budget={typed}{instead} is likely to decide them all."
        for rounds in STEPS:
            if math.prod(self.chances(written, rounds, 0.95)) >= LIKELY:
                return f"No budget is likely to decide them all, but bench_rounds={rounds} without one is."
        return "No budget or number of rounds is likely to decide them all."

    def _budgets(self, written: list[TargetPlan]) -> Iterator[int]:
        """Budgets that allow enough rounds, smallest first: with short samples, then for the whole study."""
        cut = [budget.cut_to(self.study, part, *budget.SOUND_CUT, MIN_ROUNDS) for part in written]
        whole = [replace(part, full_rounds=self.study.rounds) for part in written]
        for parts in (cut, whole):
            counts = range(budget.GOAL_ROUNDS, CHECKPOINTS[-1] + 1)
            enough = (it for it in counts if math.prod(self.chances(parts, it, CONFIDENCE)) >= LIKELY)
            if not (rounds := next(enough, None)):
                continue
            goal = budget.goal_for(max(len(part.claims) for part in parts))
            rounds = budget.rounds_per_host(self.request, math.ceil(rounds * goal / budget.GOAL_ROUNDS))
            least = (
                max(it.seconds(self.study, budget.rounds_per_host(self.request, goal)) for it in parts)
                / budget.GOAL_SHARE
            )
            # A larger budget may go to longer samples and not to more rounds, so each has to be tried.
            for count, share in ((rounds, 0.98), (rounds, budget.GOAL_SHARE), (2 * rounds, 1)):
                longest = max(least, *(it.seconds(self.study, count) / share for it in parts))
                needed = costs.budget_for(len(parts) * longest)
                step = 60 if needed < 3 * 3600 else 3600
                yield math.ceil(needed / step) * step

    def _decides(self, seconds: int) -> bool:
        request = replace(self.request, budget=seconds, rounds=self.study.rounds, fixed_rounds=False)
        plan = make_plan(self.study, request, self.environment)
        parts = [TargetPlan.load(saved) for saved in plan["targets"].values()]
        return math.prod(self._of_plan(plan, parts)) >= LIKELY
