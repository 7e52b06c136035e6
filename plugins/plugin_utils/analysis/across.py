"""The targets that claims compare, as one place in which `target` is one more axis of the variants.

So the tables and charts that set variants side by side need no code of their own for targets.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..study import targets
from ..study.axes import Axis
from ..study.model import Claim, Study
from ..study.targets import BACKING, TARGET
from .findings import Place, backings_of


class _WithTargets(Study):
    target_names: dict[str, None]

    @property
    def axes(self) -> list[Axis]:
        return [*super().axes, Axis(TARGET, "targets", self.target_names)]


@dataclass
class Across(Place):
    members: list[Place]

    @property
    def operations(self) -> dict[str, str]:
        return {name: it for name, it in self.members[0].operations.items() if name in self.cells.workloads}


def across(places: list[Place]) -> Iterator[Across]:
    """One for each host on which a claim compares targets. It has only the workloads of those claims."""
    for _, on_host in itertools.groupby(places, lambda it: it.host.name):
        own = {it.name: it for it in on_host if it.samples}
        study = places[0].run.study
        claims = {
            "+".join((name, *pair)): _by_name(claim, pair)
            for name, claim in study.claims.items()
            if targets.are_compared(claim)
            for pair in targets.judged_together(claim, backings_of(own.values()))
        }
        names = dict.fromkeys(str(name) for it in claims.values() for name in it.compare[TARGET])
        if names:
            keys: dict[str, Any] = dict(study) | {
                "claims": claims | _within_targets(study),
                "target_names": names,
            }
            used = {it.workload for it in claims.values()}
            yield _joined([own[name] for name in names], _WithTargets.model_construct(**keys), used)


def _by_name(claim: Claim, pair: tuple[str, ...]) -> Claim:
    others = {axis: sides for axis, sides in claim.compare.items() if axis != BACKING}
    return claim.model_copy(update={"compare": others | {TARGET: pair}})


def _within_targets(study: Study) -> dict[str, Claim]:
    return {name: it for name, it in study.claims.items() if not targets.are_compared(it)}


def _joined(members: list[Place], study: Study, workloads: set[str]) -> Across:
    host, name = members[0].host, "+".join(it.name for it in members)
    samples = [
        replace(it, target=name, variant=it.variant.having(TARGET, it.target))
        for place in members
        for it in place.samples
        if it.workload in workloads
    ]
    # One emulated target is enough for the warning.
    stated = next((it for it in members if it.emulation), members[0]).target.copy()
    stated["cpus"] = min((it.target.get("cpus", []) for it in members), key=len)
    stated["backing"] = ""
    joined = replace(host, counted=samples, environment=host.environment | {"targets": {name: stated}})
    return Across(replace(members[0].run, study=study), joined, name, members)
