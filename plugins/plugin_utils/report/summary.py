"""What the page and the text both say: the state of the run, and each verdict in words."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote

from ...module_utils.runner.cores import NO_PROOF
from ..analysis import machine, noise, ranking
from ..analysis.across import Across, across
from ..analysis.findings import Finding, Place, findings_of, places_of
from ..causes import remarks
from ..causes.why import Why, of_results
from ..records.measured import Measured, MeasuredHost
from ..records.model import STATUSES, Sample
from ..study.model import Claim, Study
from ..study.select import label
from ..study.targets import are_compared
from ..verdicts import full_length, wording
from ..verdicts.groups import Group
from ..verdicts.judging import CONTRADICTED, HOLDS, INCONCLUSIVE, NOT_TESTABLE, VERDICTS
from . import going_on

# Each verdict's wording, in the singular and the plural.
_VERBS = {
    HOLDS: ("holds", "hold"),
    CONTRADICTED: ("is contradicted", "are contradicted"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    NOT_TESTABLE: ("cannot be tested by this run", "cannot be tested by this run"),
}
NAMED = 3


@dataclass(frozen=True)
class Line:
    """One row of a claim's table: a group of points and its result."""

    group: Group
    where: str
    measured: str
    as_published: str


@dataclass(frozen=True)
class Entry:
    """A claim's verdict on one target, as the report shows it."""

    finding: Finding
    subject: str
    wanted: str
    statistic: str
    lines: list[Line]
    headline: Line | None
    ours: str  # the headline's sides, in the metric's unit

    @property
    def remarks_without_flags(self) -> list[str]:
        return [remark for remark in self.finding.remarks if not remark.startswith("Flagged ")]

    @property
    def short_remarks(self) -> list[str]:
        """The flags share one remark, and only the report explains them."""
        if self.remarks_without_flags == self.finding.remarks:
            return self.finding.remarks
        groups = self.finding.result.groups
        samples = {id(it): it for group in groups for it in group.samples if it.status == "ok"}.values()
        counts = Counter(flag for sample in samples for flag in sample.flags)
        shares = wording.listed([f'"{flag}" in {many}' for flag, many in counts.items()])
        return [*self.remarks_without_flags, f"Flagged {shares} of {wording.count(len(samples), 'sample')}."]


@dataclass(frozen=True)
class Untested:
    """The claims that cannot be tested for one reason, or are inconclusive for one lack of samples."""

    verdict: str
    reason: str
    entries: list[Entry]

    @property
    def ids(self) -> list[str]:
        return [entry.finding.id for entry in self.entries]


@dataclass(frozen=True)
class TargetVerdicts:
    """The verdicts on one host and target."""

    name: str
    notices: list[str]
    tested: list[Entry]  # the decided ones first
    untested: list[Untested]


@dataclass
class Trouble:
    """Samples that ended the same way, or carry the same flag."""

    host: str
    kind: str
    variant: str
    workload: str
    reasons: Counter[str] = field(default_factory=Counter)
    points: list[str] = field(default_factory=list)


class Summary:
    def __init__(self, run: Measured) -> None:
        self.run, self.study, self.request = run, run.study, run.request
        self.places = places_of(run)
        self.findings = findings_of(run, self.places)
        self.samples = [sample for host in run.hosts for sample in host.counted]

    @cached_property
    def by_target(self) -> list[TargetVerdicts]:
        """The findings, by host and target, with the decided ones first."""
        found = defaultdict(list)
        for finding in sorted(self.findings, key=lambda it: VERDICTS.index(it.result.verdict)):
            found[" / ".join(filter(None, (finding.host, finding.target)))].append(self._entry(finding))
        return [_target_verdicts(name, entries) for name, entries in found.items()]

    @property
    def outcome(self) -> str:
        """The run in a sentence or two."""
        if not self.findings:
            return "The study makes no claims, so there are results and no verdicts."
        kinds = {place.emulation.lower() for place in self.places}
        on = ""
        if any(kinds):
            kind = next(iter(kinds)) if len(kinds) == 1 else "emulated storage"
            on = f"{'On' if all(kinds) else 'Partly on'} {kind.replace('dram', 'DRAM')}, "
        if len(self.findings) == 1:
            (only,) = self.findings
            said = f'the claim "{only.claim.says.strip().rstrip(".")}" {_VERBS[only.result.verdict][0]}.'
        else:
            said = f"{self.tally_sentence} {self._most_telling()}".strip()
        return on + (said[0].lower() if on else said[0].upper()) + said[1:]

    @property
    def tally_sentence(self) -> str:
        """How many claims have each verdict."""
        claims = wording.count(len(self.study.claims), "claim")
        if len(self.findings) > len(self.study.claims):
            claims = f"{len(self.findings)} cases ({claims}, judged on each target)"
        if list(self.tally) == [NOT_TESTABLE]:
            return f"None of the {claims} can be tested by this run."
        parts = [f"{many} {_VERBS[verdict][many > 1]}" for verdict, many in self.tally.items()]
        first, _, verb = parts[0].partition(" ")
        every = "Both claims" if claims == "2 claims" else f"All {claims}"
        parts[0] = f"{first} of {claims} {verb}" if parts[1:] else f"{every} {verb}"
        return f"{wording.listed(parts)}."

    def going_on(self, command: str = "") -> tuple[str, str]:
        return going_on.advice(self.run, self.findings, command)

    def _most_telling(self) -> str:
        for verdict, lead in ((CONTRADICTED, "Contradicted"), (HOLDS, "Confirmed")):
            claims = {it.id: it.claim for it in self.findings if it.result.verdict == verdict}
            if len(claims) == 1:
                return f'{lead}: "{next(iter(claims.values())).says.strip().rstrip(".")}".'
            if claims:
                return f"{lead}: {wording.listed(list(claims), NAMED)}."
        return "For verdicts on timings, use the quick or the published scale." * (
            self.request.scale == "smoke"
        )

    @property
    def tally(self) -> dict[str, int]:
        counts = Counter(finding.result.verdict for finding in self.findings)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    @property
    def extent(self) -> str:
        counts = Counter(sample.status for sample in self.samples)
        statuses = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
        rounds = max((sample.round for sample in self.samples), default=0)
        hosts = wording.count(sum(bool(host.counted) for host in self.run.hosts), "host")
        shared = f" shared by {hosts}" * self.request.pool
        return (
            f"Run {self.request.name}: {self.request.scale} scale, {wording.count(rounds, 'round')}{shared}, "
            f"{wording.count(len(self.samples), 'sample')}{f' ({statuses})' if statuses else ''}."
        )

    @property
    def citation(self) -> str:
        if not (source := self.study.source):
            return ""
        parts = (", ".join(source.authors), f'"{source.title}"', source.publisher, source.date)
        return ", ".join(filter(None, parts))

    @property
    def links(self) -> list[str]:
        """The web addresses of the study's source."""
        if not (source := self.study.source):
            return []
        return list(filter(None, (source.url, source.doi and f"https://doi.org/{quote(source.doi)}")))

    @cached_property
    def warnings(self) -> list[str]:
        """What limits the run as a whole. A note that hosts share is given once."""
        hosts = defaultdict(list)
        for host in self.run.judged:
            for note in self._notes(host):
                hosts[note].append(host.name)
        everywhere = len(self.run.judged)
        return [
            note if len(names) == everywhere else f"{', '.join(names)}: {note}"
            for note, names in hosts.items()
        ]

    @cached_property
    def across(self) -> list[Across]:
        return list(across(self.places))

    def places_for(self, workload: str) -> list[list[Place]]:
        """The places of each table of a workload's results. Compared targets have a table of their own."""
        joined = [it for it in self.across if workload in it.cells.workloads]
        claims = (it for it in self.study.claims.values() if it.workload == workload and it.compare)
        # A claim that compares something else needs the usual table too.
        members = {id(one) for it in joined for one in it.members} if all(map(are_compared, claims)) else ()
        others = [it for it in self.places if it.samples and id(it) not in members]
        tables: list[list[Place]] = [[it] for it in joined]
        tables.append(others)
        return [places for places in tables if any(workload in it.cells.workloads for it in places)]

    @cached_property
    def resolutions(self) -> list[noise.Resolution]:
        return [found for place in self.places if self.request.noise for found in noise.resolutions(place)]

    @cached_property
    def rankings(self) -> list[ranking.Ranking]:
        return [found for place in self.places for found in ranking.rankings(place)]

    @cached_property
    def gaps(self) -> list[tuple[Place, str, Why]]:
        """The gaps between variants that no claim's "why" covers, each with its workload and metric."""
        told = [(it.claim.metric, it.why.typical) for it in self.findings if it.why]
        return [
            (place, f"{workload}: {metric}", found)
            for place in self.places
            if self.request.judges_timings
            for workload in place.cells.workloads
            for metric, found in of_results(place.cells, workload)
            if (metric, found.typical) not in told
        ]

    @cached_property
    def failures(self) -> list[Trouble]:
        """From every attempt: a crash is a result even though its block was redone."""
        found = self._troubles(_failure, counted=False)
        return sorted(found, key=lambda trouble: (STATUSES.index(trouble.kind), trouble.workload))

    @cached_property
    def flagged(self) -> list[Trouble]:
        found = self._troubles(lambda sample: sample.flags, counted=True)
        return sorted(found, key=lambda trouble: (trouble.kind, trouble.workload))

    def places_on(self, host: MeasuredHost) -> list[Place]:
        own = [place for place in self.places if place.host is host]
        return own or [Place(self.run, host, name) for name in host.environment.get("targets", {})]

    def _troubles(self, reasons: Callable[[Sample], dict[str, str]], counted: bool) -> list[Trouble]:
        """`reasons` gives a sample's kinds of trouble, each with a sentence."""
        found: dict[tuple[str, ...], Trouble] = {}
        for host in self.run.hosts:
            for sample in host.counted if counted else host.samples:
                for kind, why in reasons(sample).items():
                    key = (f"{host.name} / {sample.target}", kind, sample.variant.name, sample.workload)
                    trouble = found.setdefault(key, Trouble(*key))
                    trouble.reasons[why] += 1
                    point = wording.point_label(self.study, sample.workload, sample.point)
                    if point and point not in trouble.points:
                        trouble.points.append(point)
        return list(found.values())

    def _notes(self, host: MeasuredHost) -> list[str]:
        notes = list(host.damage)
        reasons = dict.fromkeys(why for place in self.places_on(host) for why in place.corrected.values())
        notes += [
            f"A later version of fsrig measures some of these points differently, in {why}" for why in reasons
        ]
        if not host.finished:
            most = "up to " * bool(host.plan and host.plan["stop"]["settles"])
            planned = host.plan.get("samples")
            done = f"{len(host.counted):,} of {most}{planned:,}" if planned else "no"
            change = "" if most else ", so its verdicts may change"
            notes.append(f"The run is unfinished, with {done} samples measured{change}.")
        # The plan's notes and the verdicts tell of the samples that a budget's check leaves out.
        one_length = full_length.usable(host.plan, host.decisions, host.samples)
        if left_out := len(one_length) - len(host.counted):
            notes.append(
                f"The statistics leave out {wording.count(left_out, 'sample')} that a retake replaced "
                "or whose block was interrupted."
            )
        if first := next((it for it in host.samples if NO_PROOF in it.proof), None):
            since = f" from round {first.round} on" * (first.round > 1)
            notes.append(
                f"Other processes were not kept off the samples' cores{since}. {first.proof[NO_PROOF]}"
            )
        booted = host.environment.get("kernels", {})
        notes += filter(None, [machine.mixed_boots(host.environment)])
        notes += [it["failure"].partition("\n")[0] for it in booted.values() if it.get("failure")]
        kernels = {sample.kernel for sample in host.counted if sample.kernel}
        if len(kernels) > 1 and not self.study.kernels:
            notes.append(f"The samples come from several kernels: {', '.join(sorted(kernels))}.")
        return notes + list(host.plan.get("notes") or [])

    def _entry(self, finding: Finding) -> Entry:
        study, claim, result = self.study, finding.claim, finding.result
        # Without these keys, the study does not say how the publication combined its runs.
        source = (
            study.source
            if study.source and (study.source.repeats or study.source.statistic != "mean")
            else None
        )
        lines = []
        for group in result.groups:
            better = study.workloads[claim.workload].metrics[claim.metric].better
            own = remarks.as_published(source, group, better) if source else None
            where = wording.group_label(study, claim, group)
            own_text = "" if own is None else wording.quantity(study, claim, own)
            lines.append(Line(group, where, wording.measured(study, claim, group), own_text))
        deciding = wording.deciding(result)
        names = wording.labels_of(study, claim, result.scope.sides if result.scope else ())
        both = [*names[:1], wording.listed(names[1:])]
        sides = (
            " over ".join(both[:: -1 if result.scope.has_baseline else 1]) if result.scope and names else ""
        )
        return Entry(
            finding,
            ", ".join(filter(None, (f"{claim.workload}: {claim.metric}", sides, _where(study, claim)))),
            wording.wanted(study, claim, result.region) if deciding else "",
            remarks.statistic_name(source, result.rounds) if source and deciding else "",
            lines if deciding else [],
            next((line for line in lines if line.group is deciding), None),
            _ours(study, finding, deciding) if deciding and claim.compare else "",
        )


def _target_verdicts(name: str, entries: list[Entry]) -> TargetVerdicts:
    tested, by_reason = [], defaultdict(list)
    for entry in entries:
        result = entry.finding.result
        if result.verdict == NOT_TESTABLE or not result.rounds:
            by_reason[result.verdict, entry.finding.reason].append(entry)
        else:
            tested.append(entry)
    return TargetVerdicts(
        name,
        list(dict.fromkeys(entry.finding.notice for entry in entries if entry.finding.notice)),
        tested,
        [Untested(*key, sharing) for key, sharing in by_reason.items()],
    )


def _ours(study: Study, finding: Finding, group: Group) -> str:
    """Such as: 2.4 GiB/s for xfs against 1.4 GiB/s for ext4."""
    unit = study.workloads[finding.claim.workload].metrics[finding.claim.metric].unit
    names = wording.labels_of(study, finding.claim, group.sides)
    first, second = (wording.amount(level, unit) for level in group.levels())
    return f"{first} for {names[0]} against {second} for {names[1]}"


def _failure(sample: Sample) -> dict[str, str]:
    if sample.status != "ok":
        return {sample.status: sample.reason}
    untimed = [name for name, value in sample.metrics.items() if value is None and not sample.absent(name)]
    return {"too-fast": f"No value for {', '.join(untimed)}."} if untimed else {}


def _where(study: Study, claim: Claim) -> str:
    """The claim's `where`, as the study writes it."""
    workload = study.workloads.get(claim.workload)
    return " ".join(
        f"{axis}={','.join(label(workload, axis, value) for value in values)}"
        for axis, values in claim.where.items()
    )
