"""How two sides' filesystems differ in features and geometry, as the type's own tools show them."""

import re
from collections.abc import Iterable, Iterator

from ..records.model import Block
from ..study.axes import Variant
from ..study.model import Claim, Study
from ..verdicts import wording
from ..verdicts.judging import Verdict

NAMED = 6
# These describe the program, and not what it made.
_OF_MKFS = ("program", "program version")


def by_variant(blocks: Iterable[Block]) -> dict[tuple[str, Variant], Block]:
    """For each target and variant, the block that recorded what mkfs made."""
    return {(it.target, it.variant): it for it in blocks if it.surroundings.get("mkfs")}


def differences(first: Block | None, second: Block | None) -> list[str]:
    """Such as: meta-data bigtime 1 against 0. Two types have too little in common for a list to help."""
    if not first or not second or first.mounted.get("type") != second.mounted.get("type"):
        return []
    one, other = first.surroundings["mkfs"], second.surroundings["mkfs"]
    found = []
    for name in (it for it in one | other if it not in _OF_MKFS and one.get(it) != other.get(it)):
        # A list of features is given without those that both have.
        words = [re.findall(r"[^\s|()]+", side.get(name, "")) for side in (one, other)]
        own = [" ".join(it for it in side if it not in words[0] or it not in words[1]) for side in words]
        # An older tool does not show a feature that came after it.
        lacking = "none" if name in one and name in other else "not shown"
        if any(own):
            found.append(f"{name} {own[0] or lacking} against {own[1] or lacking}")
    return found


def remarks(study: Study, claim: Claim, result: Verdict, blocks: Iterable[Block]) -> Iterator[str]:
    """For the quoted group, if its sides have the same recipe and yet got different filesystems."""
    group, scope = wording.deciding(result), result.scope
    if not group or not scope or not group.sides or not group.points:
        return
    at = [(group.points[0] | scope.at(side)).items() for side in group.sides]
    first, second = (next(it for it in group.samples if side <= scope.point_of(it).items()) for side in at)
    made = by_variant(blocks)
    said = differences(*(made.get((it.target, it.variant)) for it in (first, second)))
    if said and first.filesystem == second.filesystem:
        names = " against ".join(wording.labels_of(study, claim, group.sides))
        more = f"; and {len(said) - NAMED} more" * (len(said) > NAMED)
        yield f"One recipe made different filesystems ({names}): {'; '.join(said[:NAMED])}{more}."
