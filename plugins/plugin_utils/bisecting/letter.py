"""A bisection in words: a line for each step, and a result that can go to a mailing list."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import cast

from ..analysis import machine
from ..analysis.findings import Place, notice, places_of
from ..redaction import KNOWN
from ..report import listings
from ..report.anonymous import anonymous
from ..report.rendering import mailable, render
from ..runs.run import Run
from ..stats import intervals
from ..verdicts import wording
from ..verdicts.groups import flags_of
from .history import SKIP
from .search import Difference, Search, Step
from .subject import TargetPoint
from .trials import Trials, short

_OWN_WORDS = re.compile(
    r'Kernel "\w+" (does|did) not \w+|Its samples gave no \w+|It was given with --skip|Its rounds vary[a-z ]+'
)


@dataclass
class Letter:
    search: Search
    trials: Trials

    def news(self, event: Difference | Step) -> str:
        if isinstance(event, Step):
            said = f"skipped. {event.reason.splitlines()[0]}" if event.side == SKIP else self.step(event)
            return f"{self.search.history.title(event.commit)}: {said}"
        changes = (self.change(event, point) for point in event.shown or event.means)
        return f"From {short(event.earlier)} to {short(event.later)}: {next(changes, event.failure)}"

    @staticmethod
    def cause(reason: str) -> str:
        """Without what a compiler, a kernel or a tool printed, which only the terminal shows."""
        own = _OWN_WORDS.match(reason)
        return f"{own[0]}." if own else "It gave no value."

    def step(self, step: Step) -> str:
        if step.side == SKIP or step.ratio is None:
            return f"skipped. {self.cause(step.reason)}"
        return f"{step.side}, {wording.change(step.ratio)} in {step.rounds} rounds"

    def change(self, found: Difference, point: Hashable) -> str:
        spot, mean, subject = cast(TargetPoint, point), found.means[point], self.trials.subject
        place = next(it for it in self._places(found) if it.name == spot.target)
        values = (subject.by_round(place, spot, name).values() for name in place.run.study.kernels)
        before, after = (
            wording.quantity(
                subject.study, subject.claim_at(spot), intervals.level([[it] for it in side]).centre
            )
            for side in values
        )
        interval = wording.change(*mean.interval(found.level) or ())
        return (
            f"{KNOWN.hide(subject.label(spot))} goes from {before} to {after}: {wording.change(mean.centre)} "
            f"({wording.percent(found.level)} interval: {interval}; {mean.rounds} rounds)"
        )

    def text(self, outcome: str) -> str:
        search, subject = self.search, self.trials.subject
        places = places_of(
            anonymous(Run.open(self._places(search.check or search.ends)[0].run.path).measured())
        )
        claim = subject.claim_at(cast(TargetPoint, search.point)) if search.point else subject.claims[0]
        metric = subject.study.workloads[claim.workload].metrics[claim.metric]
        is_worse = None
        # A ratio of two sides is neither better nor worse.
        if search.point and metric.better and not claim.compare:
            is_worse = (search.ends.means[search.point].value < 0) == (metric.better == "higher")
        text = render(
            "bisect.txt.j2",
            letter=self,
            search=search,
            outcome=outcome,
            title=search.history.title,
            is_worse=is_worse,
            notice=notice(places[0].emulation, metric.mechanism),
            flags=flags_of(sample for place in places for sample in place.samples),
            boots=self.trials.boots(),
            place=places[0],
            machine=machine,
            listings=list(listings.listings(places)),
        )
        return mailable(text)

    def _places(self, found: Difference) -> list[Place]:
        is_ends = not self.search.suspects or found is self.search.ends
        return self.trials.places(
            found.earlier, found.later, None if is_ends else cast(TargetPoint, self.search.point)
        )
