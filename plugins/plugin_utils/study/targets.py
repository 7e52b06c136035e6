"""The axes that choose among a host's targets, and which targets a claim is judged on."""

import itertools
from collections.abc import Mapping

from .model import Claim, Study

TARGET, BACKING = "target", "backing"
AXES = (TARGET, BACKING)
# The backing of each target, by its name.
Backings = Mapping[str, str]
_Wanted = dict[str, list[object]]


def point(name: str, backings: Backings) -> dict[str, str]:
    return {TARGET: name, BACKING: backings.get(name, "")}


def are_compared(claim: Claim) -> bool:
    return any(axis in claim.compare for axis in AXES)


def named(study: Study) -> list[str]:
    """The names of targets that the study's claims and figures use."""
    choices = [it.compare.get(TARGET, ()) for it in study.claims.values()]
    wheres = [it.where for it in study.claims.values()] + [it.where for it in study.figures]
    return list(dict.fromkeys(map(str, itertools.chain(*choices, *(it.get(TARGET, []) for it in wheres)))))


def judged_together(claim: Claim, backings: Backings) -> list[tuple[str, ...]]:
    """Each target that the claim is about, alone. If it compares targets, each pair that fits its sides."""
    return list(itertools.product(*(_matching(it, backings) for it in _wanted(claim))))


def lacking(claim: Claim, backings: Backings) -> str:
    """A sentence, if the claim needs a target that is not among these."""
    for wanted in _wanted(claim):
        if wanted and not _matching(wanted, backings):
            names, kinds = (" or ".join(map(str, wanted.get(axis, ()))) for axis in AXES)
            said = [names and f"named {names}", kinds and f"whose backing is {kinds}"]
            return f"The claim needs a target {' '.join(filter(None, said))}."
    return ""


def _wanted(claim: Claim) -> list[_Wanted]:
    """For each target that one verdict takes, the values that it may have."""
    where: _Wanted = {axis: list(values) for axis, values in claim.where.items() if axis in AXES}
    if not are_compared(claim):
        return [where]
    compared = {axis: pair for axis, pair in claim.compare.items() if axis in AXES}
    return [where | {axis: [pair[side]] for axis, pair in compared.items()} for side in (0, 1)]


def _matching(wanted: _Wanted, backings: Backings) -> list[str]:
    return [it for it in backings if all(point(it, backings)[axis] in wanted[axis] for axis in wanted)]
