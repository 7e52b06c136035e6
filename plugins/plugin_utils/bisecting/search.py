"""The search: which commit to boot next, and what the boots show. It touches no host.

Each choice follows from the boots so far alone. So a search resumes from its stored boots.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .boots import Boot, Difference
from .evidence import Evidence, Step, sample_sd
from .history import Floats, History, short

FOUND, AMONG, SEVERAL = "found", "among", "several"
NO_CHANGE, UNCONFIRMED, UNMEASURED = "no-change", "unconfirmed", "unmeasured"
# The purposes of boots. Those that confirm a step have the purpose `check-COMMIT`.
ENDS, SEARCH, LATER = "ends", "search", "later"
IMPORTED = "imported"  # a boot of an earlier release's search, with one or two samples

# A step accounts for the change between the ends if it is this share of it. A smaller one than MINOR is left.
ACCOUNTS, MINOR = (0.75, 1.33), 0.2
# The probability that a step is elsewhere: when its confirmation begins, and when it is named.
TO_CONFIRM, TO_NAME = 0.03, 0.002
# The odds at which a second step, of this share of the change, counts as ruled out.
SECOND_STEP, SECOND_ODDS = 0.45, 0.02
# At most so many boots probe the untested stretches after the culprit that are over this share of the range.
LATER_BOOTS, LATER_SHARE = 3, 0.1
FEWEST_SAMPLES, MOST_SAMPLES = 2, 8
MOST_BOOTS, MOST_SKIPS = 120, 40


class Order(NamedTuple):
    """A boot to make."""

    commit: str
    purpose: str
    samples: int
    point: Hashable = None  # None for every point


@dataclass(frozen=True)
class Result:
    """A step, and the fresh boots on both sides of it."""

    step: Step
    check: Difference
    is_located: bool

    @property
    def is_confirmed(self) -> bool:
        agreeing = (self.check.means[point].value * self.step.size > 0 for point in self.check.shown)
        return self.is_located and any(agreeing)


@dataclass
class Search:
    history: History
    measure: Callable[[Order], list[Boot]]  # a crash or an interruption makes several boots of one order
    margin: float
    skips: frozenset[str] = frozenset()
    boots: list[Boot] = field(default_factory=list)
    tell: Callable[[Boot | Difference], None] = lambda _: None
    ends: Difference = field(init=False)
    point: Hashable = None
    # The steps that explain the change between the ends, and any others.
    results: list[Result] = field(default_factory=list)
    others: list[Step] = field(default_factory=list)

    def run(self) -> str:
        while order := self._next_end():
            self._boot(order)
        self.tell(self.ends)
        if not self.ends.shown:
            return NO_CHANGE if self.ends.means else UNMEASURED
        self.point = self.ends.shown[0]
        while (order := self._next()) and not self._is_spent():
            self._boot(order)
        if not any(result.is_confirmed for result in self.results):
            return UNCONFIRMED
        if self.results[1:]:
            return SEVERAL
        if order:
            return UNCONFIRMED
        return AMONG if self.results[0].step.suspects[1:] else FOUND

    def skipped(self) -> set[str]:
        """Those given with --skip, and those that gave no value in most of their boots."""
        balance = Counter[str]()
        for boot in self.boots:
            balance[boot.commit] += 1 if self._has_values(boot) else -1
        return {*self.skips, *(commit for commit, count in balance.items() if count < 0)}

    def _has_values(self, boot: Boot) -> bool:
        return bool(boot.logs) if self.point is None else self.point in boot.logs

    def _useful(self) -> list[Boot]:
        return [boot for boot in self.boots if self._has_values(boot)]

    def _is_spent(self) -> bool:
        return sum(boot.purpose != IMPORTED for boot in self._useful()) >= MOST_BOOTS

    def _boot(self, order: Order) -> None:
        for boot in self.measure(order):
            self.boots.append(boot)
            self.tell(boot)

    def _compared(self, earlier: str, later: str, purpose: str, margin: float = 0.0) -> Difference:
        boots = [it.at(self.point) for it in self.boots if it.purpose == purpose]
        return Difference(earlier, later, boots, margin)

    def _next_end(self) -> Order | None:
        self.ends = ends = self._compared(self.history.old, self.history.new, ENDS, self.margin)
        if ends.is_settled or self.skipped() & set(ends.sides):
            return None
        # With many points, samples take longer than boots. The first boot tells how many points there are.
        points = max((len(boot.logs) for boot in ends.boots), default=4)
        return Order(ends.next, ENDS, _within_limits(2 * MOST_SAMPLES / max(points, 1)))

    def _next(self) -> Order | None:
        change, boots = self.ends.means[self.point].value, self._useful()
        evidence, skipped = Evidence(self.history, boots, self.point, change), self.skipped()
        steps = self._sought(evidence.steps, change)
        usable = self._usable(skipped)
        splits = [self._split(step.chances, usable) for step in steps]
        self.others = [it for it in evidence.steps if all(it is not step for step in steps)]
        self.results = [
            Result(step, self._check(step, skipped), doubt <= TO_NAME)
            for step, (_, doubt) in zip(steps, splits, strict=True)
        ]
        if not steps:
            return None
        # More samples are of little use once their mean's standard error is a ninth of the step.
        samples = _within_limits((9 * sample_sd(boots, self.point) / min(abs(it.size) for it in steps)) ** 2)

        def order(commit: str, purpose: str = SEARCH) -> Order:
            return Order(commit, purpose, samples, self.point)

        for commit in (it for it in evidence.references() if it not in skipped):
            return order(commit)
        # The widest step first: it may hide another.
        for _, (commit, doubt) in sorted(zip(steps, splits, strict=True), key=lambda it: it[0].chances.max()):
            if doubt > TO_CONFIRM:
                return order(commit)
        if not steps[1:] and (later := self._later_commit(steps[0], evidence, usable)):
            return order(later, LATER)
        for result, (commit, _) in zip(self.results, splits, strict=True):
            check = result.check
            if not check.is_settled and not skipped & set(check.sides):
                return order(check.next, _check_of(check.later))
            if not result.is_located:
                return order(commit)
        if steps[1:] or not self.results[0].is_confirmed:
            return None
        further = self._against_a_second_step(self.results[0], evidence, change)
        return order(further) if further and further not in skipped else None

    def _sought(self, steps: list[Step], change: float) -> list[Step]:
        """The one step that accounts for the change between the ends, or else all that are not minor."""
        total = sum(step.size for step in steps)
        if total / change < MINOR:
            # Later boots do not bear out that the ends differ.
            return []
        accounting = [step for step in steps if ACCOUNTS[0] <= step.size / total <= ACCOUNTS[1]]
        return accounting if len(accounting) == 1 else [it for it in steps if abs(it.size / total) >= MINOR]

    def _usable(self, skipped: set[str]) -> Floats:
        """By index, how likely a commit is to give a value. Broken commits often lie side by side."""
        index = self.history.index
        known = {index[it]: float(it not in skipped) for it in {*skipped, *(b.commit for b in self.boots)}}
        places = sorted(known)
        found = np.interp(np.arange(len(index)), places, [known[it] for it in places])
        found = np.maximum(found, 0.05 if len(skipped - self.skips) < MOST_SKIPS else 0)
        found[[index[it] for it in skipped]] = found[: self.history.first - 1] = 0
        return found

    def _split(self, chances: Floats, usable: Floats) -> tuple[str, float]:
        """The commit that best halves the chances, and the largest share that any commit could cut off."""
        contained = self.history.summed(chances)
        lesser = np.minimum(contained, 1 - contained)
        return self.history.commits[(lesser * usable).argmax()], float(lesser[usable > 0].max())

    def _check(self, step: Step, skipped: set[str]) -> Difference:
        """The last suspect against its nearest first-parent ancestor that is not a suspect."""
        earlier = later = step.suspects[-1]
        passed = {*step.suspects, *skipped}
        while earlier in passed and self.history.parents.get(earlier):
            earlier = self.history.parents[earlier][0]
        return self._compared(earlier, later, _check_of(later))

    def _later_commit(self, step: Step, evidence: Evidence, usable: Floats) -> str | None:
        """The step may be a bug that was fixed, with the lasting step after it. Later commits show that."""
        if sum(boot.purpose == LATER for boot in self.boots) >= LATER_BOOTS:
            return None
        is_later = (self.history.summed(step.chances) > 0.5) & (usable > 0)
        counts = np.bincount(evidence.groups[is_later], minlength=1)
        if counts.max() <= max(LATER_SHARE * len(self.history.parents), 2):
            return None
        return self._split((is_later & (evidence.groups == counts.argmax())) / counts.max(), usable)[0]

    def _against_a_second_step(self, result: Result, evidence: Evidence, change: float) -> str | None:
        """A commit to boot again, unless the boots rule out that another step has much of the change."""
        odds = evidence.odds_of_more(result.step, SECOND_STEP * max(change, result.step.size, key=abs))
        if odds.sum() <= SECOND_ODDS:
            return None
        earlier, later = result.check.sides
        is_before = odds[self.history.contained_in(earlier)].sum() > odds.sum() / 2
        # The end on that side differs from the step's side if there is such a step, wherever it is.
        end, side = (self.history.old, earlier) if is_before else (self.history.new, later)
        recent = [boot.commit for boot in self.boots if boot.commit in (end, side)]
        return side if recent[-2:] == [end, end] else end


def _check_of(commit: str) -> str:
    return f"check-{short(commit)}"


def _within_limits(samples: float) -> int:
    return max(FEWEST_SAMPLES, min(math.ceil(samples), MOST_SAMPLES))
