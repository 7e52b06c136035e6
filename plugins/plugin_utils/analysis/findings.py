"""Every claim of a run, judged on every target of every host."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ...module_utils.records import PinnedTarget, Point, Settings
from ..causes.remarks import remarks
from ..causes.why import Why, of_claim
from ..records import migrate
from ..records.decisions import settling_rounds
from ..records.measured import Measured, MeasuredHost
from ..records.model import Block, Sample, key_of
from ..stats.looks import Looks
from ..study import targets
from ..study.model import Claim
from ..study.operations import in_words
from ..verdicts import full_length
from ..verdicts.cells import Cells
from ..verdicts.judging import CONTRADICTED, HOLDS, NOT_TESTABLE, Verdict, judge_run
from ..verdicts.needs import cores_of, obstacle
from ..verdicts.sentences import explain
from . import machine, mkfs

SMOKE = "A smoke run only checks that the study works, so it gives no verdict on a timing."


@dataclass
class Place:
    """One target of one host."""

    run: Measured
    host: MeasuredHost
    name: str

    @property
    def target(self) -> PinnedTarget:
        return self.host.environment["targets"][self.name]

    @property
    def label(self) -> str:
        return f"{self.host.name} / {self.name}"

    @property
    def emulation(self) -> str:
        """What kind of stand-in the storage is, or nothing for a real device."""
        kinds = {
            "loop": "Loop storage",
            "brd": "Emulated storage (brd, in RAM)",
            "null_blk": "Emulated storage (null_blk, in RAM)",
            "memmap": "Emulated storage (DRAM as pmem)",
        }
        otherwise = "Emulated storage" if self.target.get("emulated") else ""
        return kinds.get(self.target.get("kind", ""), otherwise)

    @cached_property
    def samples(self) -> list[Sample]:
        return [sample for sample in self.host.counted if sample.target == self.name]

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in self.host.blocks if block.target == self.name]

    @cached_property
    def corrected(self) -> dict[tuple[object, ...], str]:
        """Why an earlier fsrig measured something else, by variant and the key of the point."""
        return migrate.corrected(self.run.request, self.run.study, self._points())

    @cached_property
    def operations(self) -> dict[str, str]:
        """What each workload did, in words. They would be wrong for a point that has been corrected."""
        corrected = {key for _, key in self.corrected}
        return in_words(self.run.study, (it for it in self._points() if key_of(*it[:2]) not in corrected))

    def _points(self) -> Iterator[tuple[str, Point, Settings]]:
        planned = self.host.plan.get("targets", {}).get(self.name)
        for it in planned["points"] if planned else ():
            yield it["workload"], it["point"], it["settings"]

    @cached_property
    def settings(self) -> dict[str, str]:
        return machine.settings(self.blocks)

    @cached_property
    def features(self) -> dict[str, dict[str, str]]:
        """What mkfs chose, by the name of the variant."""
        return {it.variant.name: found for it in self.blocks if (found := it.surroundings.get("mkfs"))}

    @cached_property
    def facts(self) -> dict[str, str]:
        facts = machine.host_facts(self.host.environment) | machine.mkfs_facts(self.blocks)
        return facts | machine.target_facts(self.target) | self.settings

    @cached_property
    def cells(self) -> Cells:
        cores = {name: cores_of(self.target, it) for name, it in self.run.study.workloads.items()}
        return Cells(self.run.study, self.samples, cores)


@dataclass
class Finding:
    id: str
    claim: Claim
    host: str
    target: str
    result: Verdict
    reason: str
    notice: str = ""  # that the storage is emulated
    remarks: list[str] = field(default_factory=list)
    why: Why | None = None


def notice(emulation: str, mechanism: bool) -> str:
    if not emulation:
        return ""
    if mechanism:
        return f"{emulation}: this result is not a timing, so it also applies to real devices."
    return f"{emulation}: its timings say nothing of real devices."


def places_of(run: Measured) -> list[Place]:
    return [Place(run, host, name) for host in run.judged for name in host.environment.get("targets", {})]


def findings_of(run: Measured, places: list[Place]) -> list[Finding]:
    found: list[Finding] = []
    for host in run.judged:
        own = [place for place in places if place.host is host]
        for name, claim in run.study.claims.items():
            found += [_judge(run, name, claim, chosen) for chosen in _judged_together(claim, own)]
            if not own:
                nothing = Verdict(NOT_TESTABLE, "The run stopped before it measured anything on this host.")
                found.append(Finding(name, claim, host.name, "", nothing, nothing.obstacle))
    return found


def backings_of(places: Iterable[Place]) -> dict[str, str]:
    return {place.name: str(place.target.get("backing")) for place in places}


def _judged_together(claim: Claim, places: list[Place]) -> list[tuple[Place, ...]]:
    """If the host lacks a target that the claim needs, its first target gets the verdict that says so."""
    by_name = {place.name: place for place in places}
    found = targets.judged_together(claim, backings_of(places)) or [(it.name,) for it in places[:1]]
    return [tuple(by_name[name] for name in names) for names in found]


def _judge(run: Measured, name: str, claim: Claim, places: tuple[Place, ...]) -> Finding:
    study, host = run.study, places[0].host
    on_host = backings_of(Place(run, host, it) for it in host.environment["targets"])
    workload = study.workloads.get(claim.workload)
    metric = workload.metrics.get(claim.metric) if workload else None
    mechanism = bool(metric and metric.mechanism)
    obstacles = (targets.lacking(claim, on_host), *(obstacle(study, claim, it.target) for it in places))
    if reason := next(filter(None, obstacles), None):
        result = Verdict(NOT_TESTABLE, reason)
    else:
        settled_at = sorted(
            {it for place in places for it in settling_rounds(host.decisions, place.name, name)}
        )
        samples = [sample for place in places for sample in place.samples]
        cores = min(cores_of(place.target, workload) for place in places)
        result = judge_run(study, claim, samples, cores, Looks.of(host.plan), settled_at, backings_of(places))
        for place in places:
            why_not = full_length.obstacle(study, host.plan, host.decisions, place.name, name)
            # A claim that is still open needs no check yet.
            if why_not and (why_not != full_length.UNCHECKED or result.verdict in (HOLDS, CONTRADICTED)):
                result = Verdict(NOT_TESTABLE, why_not)
    if not run.request.judges_timings and not mechanism and result.verdict != NOT_TESTABLE:
        result.verdict, result.obstacle = NOT_TESTABLE, SMOKE
        for group in result.groups:
            group.verdict = NOT_TESTABLE
    why = of_claim(study, claim, result)
    said = [
        *remarks(study, claim, result, bool(why and why.causes)),
        *mkfs.remarks(study, claim, result, host.blocks),
    ]
    return Finding(
        name,
        claim,
        host.name,
        "+".join(place.name for place in places),
        result,
        explain(study, claim, result),
        notice(next((place.emulation for place in places if place.emulation), ""), mechanism),
        said if result.rounds else [],
        why,
    )
