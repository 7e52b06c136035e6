"""Which claims a host can test, and the variants and points that they use on each of its targets."""

import math
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils.records import Environment
from ...module_utils.tools import course
from ...module_utils.words import listed
from ..records.model import ClaimPoints, Request
from ..study import targets, variants
from ..study.matrix import TargetCapacity
from ..study.model import Claim, Study, Value
from ..study.select import label
from ..verdicts.needs import obstacle
from ..verdicts.scope import NotTestable, Scope, scope_of
from .points import PlannedPoint


def _backings(environment: Environment) -> dict[str, str]:
    return {name: TargetCapacity.of(name, environment).backing for name in sorted(environment["targets"])}


def _scopes(study: Study, claim: Claim, environment: Environment) -> Iterator[Scope]:
    """One for each verdict that the claim can get on this host."""
    backings = _backings(environment)
    for names in targets.judged_together(claim, backings):
        if any(obstacle(study, claim, environment["targets"][name]) for name in names):
            continue
        workload = study.workloads.get(claim.workload)
        cores = min(TargetCapacity.of(name, environment).cores_for(workload) for name in names)
        try:
            yield scope_of(study, claim, cores, {name: backings[name] for name in names})
        except NotTestable:
            continue


def testable(
    study: Study,
    request: Request,
    environment: Environment,
    target: TargetCapacity,
    points: Sequence[PlannedPoint],
) -> dict[str, ClaimPoints]:
    found: dict[str, ClaimPoints] = {}
    for name, claim in study.claims.items():
        names: dict[str, None] = {}
        numbers: set[int] = set()
        for scope in (it for it in _scopes(study, claim, environment) if target.name in it.backings):
            for axes in _sides_on(target.name, scope):
                names |= dict.fromkeys(it.name for it in variants.among(study, axes))
                used = {axis: set(values) for axis, values in axes.items()}
                numbers |= {
                    point.number
                    for point in points
                    if point.workload == claim.workload
                    and all(value in used[axis] for axis, value in point.point.items())
                }
        if numbers and (
            request.judges_timings or study.workloads[claim.workload].metrics[claim.metric].mechanism
        ):
            found[name] = {"filesystems": list(names), "points": sorted(numbers)}
    return found


def _sides_on(target: str, scope: Scope) -> Iterator[dict[str, list[Value]]]:
    """The values of every axis, for each side that is measured on this target."""
    own = targets.point(target, scope.backings)
    for side in list(map(scope.at, scope.sides)) or [{}]:
        if all(own.get(axis, value) == value for axis, value in side.items()):
            yield scope.kept | {axis: [value] for axis, value in side.items()}


def compared_targets(study: Study, environment: Environment) -> list[list[str]]:
    """The targets that claims compare, together, and then each other target alone."""
    claims = filter(targets.are_compared, study.claims.values())
    together = {name for it in claims for scope in _scopes(study, it, environment) for name in scope.backings}
    alone = [[name] for name in sorted(environment["targets"]) if name not in together]
    return [sorted(together), *alone] if together else alone


def notes(
    study: Study, request: Request, environment: Environment, points: Mapping[str, Sequence[PlannedPoint]]
) -> list[str]:
    """For claims that need a target which the host lacks, compare unlike settings, or need longer samples."""
    backings, found = _backings(environment), []
    has = listed([f"{name} (backing {backing})" for name, backing in backings.items()])
    for name, claim in study.claims.items():
        if claim.workload in study.workloads and (reason := targets.lacking(claim, backings)):
            found.append(f'"{name}" will be not-testable. {reason} In storage_targets, this host has {has}.')
        for scope in _scopes(study, claim, environment) if targets.are_compared(claim) else ():
            found += _unlike(study, claim.workload, {it: points[it] for it in scope.backings})
        own = (it for each in points.values() for it in each if it.workload == claim.workload)
        longest = max((it.settings.get("runtime") or math.inf for it in own), default=math.inf)
        if claim.metric in course.METRICS and request.judges_timings and longest < course.ENOUGH_SECONDS:
            found.append(
                f'{claim.workload} may be too short for the {claim.metric} of "{name}". {course.TOO_SHORT}'
            )
    return list(dict.fromkeys(found))


def _unlike(study: Study, workload: str, points: Mapping[str, Sequence[PlannedPoint]]) -> list[str]:
    """A setting that follows the size or the cores of a target can pass for a difference between targets."""
    (one, first), (other, second) = points.items()
    theirs, found = {it.key: it.settings for it in second}, {}
    for point in (it for it in first if it.workload == workload and it.key in theirs):
        for name, value in point.settings.items():
            if value != theirs[point.key][name]:
                mine, its = (
                    label(study.workloads[workload], name, it) for it in (value, theirs[point.key][name])
                )
                found[name] = (
                    f"The targets are compared with different settings: in {workload}, {name} is {mine} on "
                    f"{one} and {its} on {other}. Give it a fixed value to compare like with like."
                )
    return list(found.values())
