"""The confidence level of each look (interim analysis), so that a verdict is wrong at most 5% of the time.

Only one tail of an interval can make a verdict wrong, so each alpha here is one-sided. They are calibrated
by simulation, and benchmarks/stopping.py checks them. docs/explanation/method.md describes the rule.
"""

from dataclasses import dataclass

from ..records.model import FixedLook, LookRule, Plan
from .intervals import SERIAL_FROM

# The alpha of each look, and the smaller one of a run that spends 2.5% on the look at its planned end.
ALPHA, ALPHA_AFTER_FIXED = 0.007, 0.004
# Few rounds cannot reveal skew or dependence, so the first full look is late if there is time for that.
SOON, LATE = 4, 20
# Before the first full look, the alpha after n rounds is EARLY_ALPHA / 2**n.
EARLY_ALPHA = 0.002
# A run that ends before round SOON may be extended. Its alpha is divided by this, to leave room for that.
ENDED_EARLY = 10
# Repeated testing inflates a small alpha more than a large one, so a corrected alpha is divided by this.
SHARED_CAUTION = 1.5


def until_decided(first: int) -> LookRule:
    return LookRule(first=first, alpha=ALPHA, fixed=[], by_group=True)


def with_fixed_rounds(rounds: int) -> LookRule:
    end = FixedLook(round=rounds, confidence=0.95, caution=1)
    return LookRule(first=min(max(rounds, SOON), LATE), alpha=ALPHA_AFTER_FIXED, fixed=[end], by_group=True)


@dataclass(frozen=True)
class Look:
    confidence: float = 0.95
    caution: float = 1.0  # divides an alpha that several groups share
    widens: bool = False  # intervals allow for the correlation between adjacent rounds


@dataclass(frozen=True)
class Looks:
    rule: LookRule
    is_finished: bool = False

    @classmethod
    def of(cls, plan: Plan) -> "Looks":
        return cls(plan.get("looks") or until_decided(LATE), bool(plan.get("finished")))

    def after(self, number: int) -> Look:
        """The look after this round, in a run that may go on."""
        for it in self.rule["fixed"]:
            if it["round"] == number:
                return Look(it["confidence"], it["caution"])
        if number < self.rule["first"]:
            return Look(1 - 2 * EARLY_ALPHA / 2**number, SHARED_CAUTION)
        return self.full(number)

    def full(self, number: int) -> Look:
        alpha = self.rule["alpha"] * min(1, (SERIAL_FROM - 1) / max(number, 1))
        alpha /= ENDED_EARLY if number < SOON else 1
        return Look(1 - 2 * alpha, SHARED_CAUTION, widens=True)

    def last(self, number: int) -> Look:
        """The look at the last round so far. A run that ended short of a look uses that look up."""
        if not self.is_finished:
            return self.after(number)
        later = [it["round"] for it in self.rule["fixed"] if it["round"] >= number]
        return self.after(min(later)) if later else self.full(number)
