"""How sure each look at a claim must be, so that all of them together are wrong at most 5% of the time.

An interval errs on the side that matters half as often as it errs at all. So a run's planned end spends 2.5%,
and all its extensions 1%; or a budget's checkpoints 4%; and all reports of it while unfinished 0.5%.
"""

from dataclasses import dataclass

from ..records import migrate
from ..records.model import Plan, Request
from .intervals import MIN_ROUNDS

# Under a budget, claims are judged after these rounds. This is Pocock's design: one level for every look, at
# which a t interval errs on a given side at any of them in 4% of runs. benchmarks/looks.py derives it.
CHECKPOINTS = tuple(range(4, 25))
CONFIDENCE = 0.9862
# The looks add up to more, the stricter each is. So a level that several groups share is stricter by this.
SHARED_CAUTION = 1.5


def extended(times: int) -> float:
    """95% for a run as it was first planned, and then 99%, 99.5%, 99.75% and so on."""
    return 1 - 0.02 / 2**times if times else 0.95


def unfinished(rounds: int) -> float:
    """The chances of error add up to 1% over all numbers of rounds from three on."""
    rounds = max(rounds, MIN_ROUNDS)
    return 1 - 0.02 / (rounds * (rounds - 1))


@dataclass(frozen=True)
class Looks:
    checkpoints: list[int] | None
    confidence: float
    is_unfinished: bool = False
    next_confidence: float | None = None  # after more rounds; None where none can be added
    by_group: bool = False


def looks_of(request: Request, plan: Plan) -> Looks:
    """For one host."""
    own_rule = migrate.own_stopping_rule(request)
    is_unfinished = not own_rule and bool(plan) and not plan.get("finished")
    if request.budget and not plan:
        # The plan is lost, and may have stopped at a checkpoint.
        return Looks(*own_rule) if own_rule else Looks(list(CHECKPOINTS), CONFIDENCE, by_group=True)
    if checkpoints := plan.get("checkpoints"):
        return Looks(checkpoints, plan["confidence"], is_unfinished, by_group=plan.get("by_group", False))
    if own_rule:
        return Looks(None, 0.95, False, 0.95)
    rounds = plan.get("asked_rounds", request.rounds)
    times = sum(MIN_ROUNDS <= earlier < rounds for earlier in request.earlier_rounds)
    then = extended(times + (rounds >= MIN_ROUNDS))
    return Looks([rounds] if is_unfinished else None, extended(times), is_unfinished, then)
