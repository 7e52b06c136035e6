"""The confidence level of each look (interim analysis), so that a verdict is wrong at most 5% of the time.

Only one tail of an interval can make a verdict wrong. Of that one-sided alpha, a run's planned end spends
2.5% and its extensions 1%, or a budget's checkpoints 4%. Reports of an unfinished run spend 0.5%.
"""

from dataclasses import dataclass

from ..records import migrate
from ..records.model import Plan, Request
from .intervals import MIN_ROUNDS

# Under a budget, claims are judged after these rounds. This is Pocock's design: one level for every look, at
# which a t interval errs on a given side at any of them in 4% of runs. benchmarks/looks.py derives it.
CHECKPOINTS = tuple(range(4, 25))
CONFIDENCE = 0.9862
# Repeated testing inflates a small alpha more than a large one, so a corrected alpha is divided by this.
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
    """The looks that apply to one host's claims."""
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
