"""When a run stops, and at which levels it is judged. See docs/explanation/method.md."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...module_utils.units import format_time
from ...module_utils.words import count
from ..records.model import LookRule, Plan, Request, Stop
from ..stats import looks
from ..stats.intervals import MIN_ROUNDS
from ..study.load import MOST_SAMPLES, count_samples
from ..study.model import USUAL_ROUNDS, Study
from . import costs
from .budget import GOAL_SHARE, TargetPlan, rounds_per_host

# Without a budget, a run stops after CAP_SECONDS, or after CAP_TIMES its usual rounds if that is more.
CAP_SECONDS, CAP_TIMES = 1800, 3
# A limit on time allows at most so many more rounds.
MOST_ROUNDS = 500


def choose(study: Study, request: Request, parts: Sequence[TargetPlan]) -> tuple[LookRule, Stop]:
    """The rule of a new run. Its claims settle only if the parts have any."""
    if request.fixed_rounds or not any(part.claims for part in parts):
        stop = Stop(rounds=request.rounds, seconds=request.budget, least=0, settles=None)
        return looks.with_fixed_rounds(request.rounds), stop

    def estimate(rounds: int, chosen: Sequence[TargetPlan]) -> float:
        return sum(part.seconds(study, rounds_per_host(request, rounds)) for part in chosen)

    usual = costs.RUN_SECONDS + estimate(USUAL_ROUNDS, [replace(it, full_rounds=None) for it in parts])
    seconds = request.budget or max(CAP_SECONDS, 60 * math.ceil(CAP_TIMES * usual / 60))
    first = looks.LATE if estimate(looks.LATE, parts) <= GOAL_SHARE * costs.usable(seconds) else looks.SOON
    # The cap comes from an estimate. A host that is slower still gets the rounds that the cap stands for.
    least = 0 if request.budget else max(CAP_TIMES * USUAL_ROUNDS, first)
    rounds = _most_rounds(study, request, parts, 0)
    return looks.until_decided(first), Stop(rounds=rounds, seconds=seconds, least=least, settles=MIN_ROUNDS)


def extend(
    study: Study, request: Request, plan: Plan, parts: Sequence[TargetPlan], reached: int
) -> tuple[LookRule, Stop]:
    """The rule of a run that has reached this round, with the request's last extension."""
    rule, stop = plan["looks"].copy(), plan["stop"].copy()
    if len(request.extensions) > plan.get("extensions", 0):
        more = request.extensions[-1]
        if "rounds" not in more and not stop["settles"] and any(part.claims for part in parts):
            stop["settles"] = max(stop["rounds"], MIN_ROUNDS)
        stop["rounds"] = more.get("rounds") or _most_rounds(study, request, parts, reached)
        stop["seconds"], stop["least"] = more.get("seconds"), 0
        if plan.get("finished"):
            # The run's end has used up any look that it fell short of.
            rule["fixed"] = [it for it in rule["fixed"] if it["round"] <= reached]
    if not stop["settles"]:
        stop["rounds"] = max(stop["rounds"], request.rounds)
        if plan["stop"]["rounds"] < MIN_ROUNDS:
            # So few rounds gave no verdict, and spent nothing.
            rule = looks.with_fixed_rounds(stop["rounds"])
    return rule, stop


def _most_rounds(study: Study, request: Request, parts: Sequence[TargetPlan], reached: int) -> int:
    a_round = sum(count_samples(study, 1, part.target.cores) for part in parts)
    return max(min(reached + MOST_ROUNDS, MOST_SAMPLES // a_round), request.rounds)


def describe(request: Request, plan: Plan) -> str:
    """Empty for a run of a fixed length."""
    stop, first = plan["stop"], plan["looks"]["first"]
    if not stop["settles"]:
        return ""
    limits = [count(stop["rounds"], "round")]
    if stop["seconds"]:
        limits.insert(0, format_time(stop["seconds"]))
    said = f"The run continues until its claims are decided, for at most {' or '.join(limits)}."
    if stop["least"]:
        said += f" The time limit applies only after round {stop['least']}."
    if first > looks.SOON and not request.extensions:
        said += f" Before round {first}, only a very clear result decides a claim."
    return said
