"""Runs in order of time, as a series for each result and claim. Of each run it keeps only a few numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from ...module_utils.records import Point
from ..records.measured import Measured
from ..records.model import key_of
from ..stats.regions import Region
from ..study import variants
from ..study.schema import MetricDefinition
from ..verdicts import disturbance, wording
from ..verdicts.cells import main_metrics
from ..verdicts.groups import flags_of
from ..verdicts.judging import CONTRADICTED, HOLDS
from . import changes, levels, likeness
from .findings import Finding, Place, findings_of, places_of
from .levels import Reading, Rule, Track
from .likeness import Facts


class Source(NamedTuple):
    """Results are joined only within one source."""

    study: str
    host: str
    target: str

    def __str__(self) -> str:
        return f"{self.study} on {self.host} / {self.target}"


@dataclass
class Night:
    """A run of the history."""

    path: Path
    name: str
    created: str
    accepted: bool = False
    left_out: str = ""  # why
    unfinished: list[str] = field(default_factory=list)  # hosts, which are left out
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


class Entry(NamedTuple):
    """A result in one run."""

    run: int
    value: float | None
    outcome: str
    state: str  # as `outcome`, but without a regression that stands from earlier runs
    remark: str


@dataclass(eq=False)
class Series:
    source: Source
    label: str
    facts: Facts  # those that must be alike in all its runs
    emulation: str


@dataclass(eq=False)
class Result(Series):
    workload: str
    point: Point
    name: str
    metric: MetricDefinition
    track: Track
    entries: list[Entry] = field(default_factory=list)
    smallest: float = 0.0  # the change that its next runs could show, as a logarithm


@dataclass(eq=False)
class ClaimSeries(Series):
    says: str
    region: Region
    unit: str | None  # None for a ratio
    verdicts: dict[int, str] = field(default_factory=dict)  # by run
    groups: dict[str, dict[int, float]] = field(default_factory=dict)  # by label, then by run

    @property
    def reversals(self) -> list[tuple[int, str]]:
        """The runs in which it went from holds to contradicted, or back."""
        decided = [it for it in self.verdicts.items() if it[1] in (HOLDS, CONTRADICTED)]
        return [later for earlier, later in pairwise(decided) if earlier[1] != later[1]]


S = TypeVar("S", bound=Series)


class History:
    def __init__(self, margin: float, spread: float, metrics: list[str]) -> None:
        self.margin, self.spread, self._metrics = margin, spread, metrics
        self.nights: list[Night] = []
        self.results: list[Result] = []
        self.claims: list[ClaimSeries] = []
        self._by_label: dict[tuple[type, Source, str], list[Series]] = {}

    def add(self, night: Night, run: Measured | None) -> None:
        self.nights.append(night)
        if not run:
            return
        places = [place for place in places_of(run) if place.samples]
        night.flags = flags_of(sample for place in places for sample in place.samples)
        found = [(place, list(self._results_of(place))) for place in places]
        for place, results in found:
            pooled = levels.pooled_variance([it.track for it in results])
            rule = Rule(self.margin, len(self.results), self.spread, pooled)
            for result in self.results if night.accepted else ():
                if result.source == _source(place) and result not in results:
                    result.track.accept()
            for result in results:
                self._judge(result, place, rule)
        for finding in findings_of(run, places):
            self._add_claim(finding, places)

    def _results_of(self, place: Place) -> Iterator[Result]:
        study, source, hardware = place.run.study, _source(place), likeness.hardware(place)
        recipes = likeness.recipes(place)
        settings = {task.key: task.settings for block in place.blocks for task in block.tasks}
        for workload in place.cells.workloads:
            defined = study.workloads[workload]
            for name in self._metrics or main_metrics(study, workload):
                metric = defined.metrics.get(name)
                if not metric or not (metric.mechanism or place.run.request.judges_timings):
                    continue
                shared = hardware | likeness.definition(study, workload, [name])
                for point in changes.points_of(place, workload):
                    key = key_of(workload, variants.split(study, point)[1])
                    facts = shared | {
                        "the filesystem's recipe": recipes[f"filesystem {point['filesystem']}"],
                        "what an earlier fsrig measured": self._correction(place, point, key),
                    }
                    for setting, it in settings[key].items():
                        is_size = defined.kinds.get(setting) == "size" and isinstance(it, int)
                        facts[f"the {setting} in use"] = likeness.About(it) if is_size else it
                    label = f"{changes.label_of(place, workload, point)} {name}"
                    own = workload, point, name, metric, Track(name, metric)
                    yield self._joined(Result(source, label, facts, place.emulation, *own), self.results)

    @staticmethod
    def _correction(place: Place, point: Point, key: object) -> object:
        reason = place.corrected.get((variants.at(place.run.study, point), key))
        return reason and (place.run.request.format, reason)

    def _joined(self, new: S, known: list[S]) -> S:
        """The earlier series that measured the same, or else the new one."""
        earlier = self._by_label.setdefault((type(new), new.source, new.label), [])
        for series in reversed(earlier):
            if isinstance(series, type(new)) and not likeness.unlike(series.facts, new.facts):
                return series
        if earlier:
            differing = ", ".join(likeness.unlike(earlier[-1].facts, new.facts))
            note = f"A new series starts for {new.source}, as the runs differ in: {differing}."
            notes = self.nights[-1].notes
            notes += [note] * (note not in notes and isinstance(new, Result))
        earlier.append(new)
        known.append(new)
        return new

    def _judge(self, result: Result, place: Place, rule: Rule) -> None:
        run, track, at = len(self.nights) - 1, result.track, (result.workload, result.point)
        reading = levels.reading_of(run, place.cells, *at, result.name)
        samples = place.cells.samples(*at)
        if self.nights[-1].accepted:
            track.accept(reading)
        elif reading:
            track.add(reading, rule)
        else:
            track.add_gap(run, changes.has_failed(place, *at))
        if reading:
            typical = Reading(run, reading.value, 0.0)
            result.smallest = track.limit(track.level, typical, rule, levels.STREAK)
        if track.state == levels.DISTURBED:
            remark = disturbance.evidence(samples, result.name, result.metric)
        else:
            remark = next(filter(None, (it.reason or it.absent(result.name) for it in samples)), "")
        level = place.cells.level(*at, result.name)
        result.entries.append(Entry(run, level.centre if level else None, track.outcome, track.state, remark))

    def _add_claim(self, finding: Finding, places: list[Place]) -> None:
        claim, targets = finding.claim, finding.target.split("+")
        own = [it for it in places if it.host.name == finding.host and it.name in targets]
        if not own or claim.workload not in own[0].cells.workloads:
            return
        study, run = own[0].run.study, len(self.nights) - 1
        # A claim's series is new whenever that of one of its workload's results is.
        facts: Facts = {
            f"{result.source} {result.label}": id(result)
            for result in self.results
            if result.entries[-1].run == run and result.workload == claim.workload
            if result.source in map(_source, own)
        }
        facts["claim"] = claim.model_dump(
            include={"workload", "metric", "where", "each", "compare", "expect"}
        )
        metric = study.workloads[claim.workload].metrics.get(claim.metric)
        unit = None if claim.compare or not metric else metric.unit
        source = Source(study.name, finding.host, finding.target)
        new = ClaimSeries(source, finding.id, facts, own[0].emulation, claim.says, Region(), unit)
        series = self._joined(new, self.claims)
        series.verdicts[run] = finding.result.verdict
        for group in finding.result.groups:
            if group.ratio is not None:
                series.region = finding.result.region
                series.groups.setdefault(wording.group_label(study, claim, group), {})[run] = group.ratio


def _source(place: Place) -> Source:
    return Source(place.run.study.name, place.host.name, place.name)
