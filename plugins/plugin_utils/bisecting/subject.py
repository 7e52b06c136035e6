"""What a bisection follows: a claim's ratio or a metric's value, point by point."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils.errors import FsrigError
from ..analysis.findings import Place
from ..stats.intervals import log_ratio
from ..study import select, targets
from ..study.model import Claim, Expect, Kernel, Span, Study, Value
from ..study.problems import pick
from ..verdicts import wording
from ..verdicts.scope import NotTestable, scope_of, side_name
from .boots import ZERO


class TargetPoint(NamedTuple):
    """A point of a workload on a target. For a claim that compares, the two sides of one."""

    target: str
    workload: str
    sides: tuple[tuple[tuple[str, Value], ...], ...]


@dataclass(frozen=True)
class Subject:
    study: Study  # without kernels
    claims: list[Claim]  # at most one for each workload; none speaks of kernels

    @classmethod
    def of(cls, study: Study, claim: str | None, metric: str | None) -> "Subject":
        study = study.model_copy(update={"kernels": {}, "figures": []}, deep=True)
        for recipe in study.filesystems.values():
            recipe.kernels = []
        if claim:
            claims = [_without_kernels(study.claims[pick(claim, study.claims, "a claim of this study")])]
        else:
            known = {name: None for workload in study.workloads.values() for name in workload.metrics}
            name = pick(metric, known, "a metric of this study")
            having = [workload for workload, it in study.workloads.items() if name in it.metrics]
            claims = [
                Claim(says=name, workload=it, metric=name, expect=Expect(kind="value")) for it in having
            ]
        try:
            for each in claims:
                scope_of(study, each, 8192, {})
        except NotTestable as error:
            raise FsrigError(f"The claim cannot be bisected. {error}") from None
        return cls(study, claims)

    def claim_at(self, spot: TargetPoint) -> Claim:
        return next(claim for claim in self.claims if claim.workload == spot.workload)

    def trial(self, name: str, kernel: Kernel, spot: TargetPoint | None) -> Study:
        """The study for one boot: at one spot, or wherever a claim looks."""
        study = self.study.model_copy(update={"kernels": {name: kernel}, "claims": {}}, deep=True)
        claims = [self.claim_at(spot)] if spot else self.claims
        study.workloads = {claim.workload: study.workloads[claim.workload] for claim in claims}
        for claim in claims:
            workload = study.workloads[claim.workload]
            for axis, values in (_values_at(spot) if spot else _named(claim)).items():
                if axis == "filesystem":
                    workload.filesystems = [str(it) for it in values if it in study.filesystems]
                elif part := next((it for it in study.axes if it.name == axis), None):
                    part.keep(list(map(str, values)))
                elif spot or all(select.allows(workload.matrix[axis], it) for it in values):
                    workload.matrix[axis] = list(values)
        return study

    def logs(self, place: Place, kernel: str) -> Iterator[tuple[TargetPoint, int, float]]:
        """For each spot and round, the logarithm of the metric, or of the ratio of the two sides."""
        for spot in self._spots(place):
            metric = self.claim_at(spot).metric
            first, *others = (
                place.cells.values(spot.workload, {**dict(it), "kernel": kernel}, metric) for it in spot.sides
            )
            second = others[0] if others else dict.fromkeys(first, 1.0)
            for number in sorted(first.keys() & second.keys()):
                if not math.isnan(log := log_ratio(first[number], second[number])):
                    yield spot, number, math.copysign(ZERO, log) if math.isinf(log) else log

    def label(self, spot: TargetPoint) -> str:
        first, *others = map(dict, spot.sides)
        shared = {axis: it for axis, it in first.items() if all(other[axis] == it for other in others)}
        claim = self.claim_at(spot)
        sides = ({axis: side[axis] for axis in claim.compare} for side in (first, *others))
        over = f" of {' over '.join(side_name(self.study, spot.workload, it) for it in sides)}" * bool(others)
        where = wording.point_label(self.study, spot.workload, shared)
        return f"{claim.metric}{over} in {spot.workload}{where and f' at {where}'}"

    def _spots(self, place: Place) -> Iterator[TargetPoint]:
        for claim in (it for it in self.claims if it.workload in place.cells.workloads):
            try:
                scope = scope_of(self.study, claim, place.cells.cores[claim.workload], {})
            except NotTestable as error:
                raise FsrigError(f"The claim cannot be bisected on {place.label}. {error}") from None
            pairs = [list(map(scope.at, pair)) for pair in scope.pairs] or [[{}]]
            for point in select.points(scope.kept):
                for pair in pairs:
                    yield TargetPoint(
                        place.name, claim.workload, tuple(tuple((point | it).items()) for it in pair)
                    )


def _without_kernels(claim: Claim) -> Claim:
    """A claim that compares kernels is about the metric itself."""
    if {*claim.where, *claim.compare} & {*targets.AXES}:
        raise FsrigError("A claim about certain targets cannot be bisected. Give its metric with --metric.")
    if "kernel" in claim.compare and len(claim.compare) > 1:
        raise FsrigError(
            "A claim whose sides differ in the kernel and in another axis cannot be bisected. "
            "Give its metric with --metric."
        )
    claim.where.pop("kernel", None)
    claim.compare.pop("kernel", None)
    claim.each = []
    return claim


def _values_at(spot: TargetPoint) -> dict[str, list[Value]]:
    sides = list(map(dict, spot.sides))
    return {axis: list(dict.fromkeys(side[axis] for side in sides)) for axis in sides[0]}


def _named(claim: Claim) -> dict[str, list[Value]]:
    """The axes to which the claim gives single values. A range is worked out only on the host."""
    compared = {} if claim.is_against_all else claim.compare
    given = {**claim.where, **compared}
    found = {
        axis: [it for it in values if it is not None and not isinstance(it, Span)]
        for axis, values in given.items()
    }
    return {axis: values for axis, values in found.items() if len(values) == len(given[axis])}
