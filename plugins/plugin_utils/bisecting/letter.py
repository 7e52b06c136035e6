"""A bisection in words: a line for each boot, and a result that can go to a mailing list."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import cast

from ..analysis import machine
from ..analysis.findings import notice, places_of
from ..redaction import KNOWN
from ..report import listings
from ..report.anonymous import anonymous
from ..report.rendering import mailable, render
from ..runs.run import Run
from ..verdicts import wording
from ..verdicts.groups import flags_of
from .boots import ZERO, Boot, Difference
from .evidence import Step
from .history import short
from .search import Search
from .subject import TargetPoint
from .trials import Trials

_OWN_WORDS = re.compile(r'Kernel "\w+" (does|did) not \w+|Its samples gave no \w+')


@dataclass
class Letter:
    search: Search
    trials: Trials

    def news(self, event: Boot | Difference) -> str:
        """For the terminal."""
        search = self.search
        if isinstance(event, Difference):
            changes = (self.change(event, point) for point in event.shown or event.means)
            return f"From {short(event.earlier)} to {short(event.later)}: {next(changes, event.failure)}"
        if event.failure:
            said = f"no value. {event.failure.splitlines()[0]}"
        else:
            said = self._against_old_end([event]) if search.point in event.logs else "measured"
        return f"{event.run.name[:3]} {search.history.title(event.commit)}: {said}"

    @staticmethod
    def cause(reason: str) -> str:
        """Without what a compiler, a kernel or a tool printed, which only the terminal shows."""
        own = _OWN_WORDS.match(reason)
        return f"{own[0]}." if own else "It gave no value."

    def tested(self) -> Iterator[tuple[str, str]]:
        """Each commit between the ends that was tried, the oldest first, and what it showed."""
        search, by_commit = self.search, defaultdict(list)
        for boot in search.boots:
            by_commit[boot.commit].append(boot)
        for commit in sorted(by_commit.keys() - set(search.ends.sides), key=search.history.index.__getitem__):
            if boots := [it for it in by_commit[commit] if search.point in it.logs]:
                yield commit, f"{self._against_old_end(boots)} in {wording.count(len(boots), 'boot')}"
            else:
                yield commit, f"skipped. {self.cause(by_commit[commit][-1].failure)}"

    def change(self, found: Difference, point: Hashable) -> str:
        spot, mean, subject = cast(TargetPoint, point), found.means[point], self.trials.subject
        before, after = (
            wording.quantity(subject.study, subject.claim_at(spot), 0 if log < ZERO + 1e-6 else math.exp(log))
            for log in found.levels[point]
        )
        interval = wording.change(*mean.interval(found.level) or ())
        return (
            f"{KNOWN.hide(subject.label(spot))} goes from {before} to {after}: {wording.change(mean.centre)} "
            f"({wording.percent(found.level)} interval {interval}; {mean.rounds} boots of each)"
        )

    def estimate(self, step: Step) -> str:
        """For a step that is not confirmed."""
        title, last = self.search.history.title, step.suspects[-1]
        among = f"one of {len(step.suspects):,} commits up to " * bool(step.suspects[1:])
        return f"about {wording.change(math.exp(step.size))}, probably at {among}{title(last)}"

    def text(self, outcome: str) -> str:
        search, subject = self.search, self.trials.subject
        decisive = [boot for it in search.results for boot in it.check.boots] or search.boots
        runs = dict.fromkeys(boot.run for boot in sorted(decisive, key=lambda boot: not boot.logs))
        by_run = [places_of(anonymous(Run.open(path).measured())) for path in runs]
        places = by_run[0]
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
            flags=flags_of(sample for each in by_run for place in each for sample in place.samples),
            boots=self.trials.boots,
            kexecs=self.trials.kexecs,
            place=places[0],
            machine=machine,
            listings=list(listings.listings(places)),
        )
        return mailable(text)

    def _against_old_end(self, boots: list[Boot]) -> str:
        point = self.search.point
        old = self.search.ends.levels[point][0]
        return wording.change(math.exp(fmean(boot.mean(point) for boot in boots) - old))
