"""Which blocks a round has, and the order of blocks and samples.

Every order comes from a hash of the seed and the thing's own name. So it is the same under any version of
Python, and adding rounds or dropping points moves nothing else.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from ..study import variants
from ..study.axes import Axis, Variant
from ..study.model import Study
from ..study.targets import are_compared
from .points import PlannedPoint


@dataclass
class Batch:
    """Points that share one mkfs. A round has a block of them for each variant."""

    name: str  # empty for the workloads that share a block
    by_variant: dict[Variant, list[PlannedPoint]]
    points: list[PlannedPoint] = field(default_factory=list)


@dataclass
class PlannedBlock:
    """A block that the run is to have. It may take several attempts, and each is recorded as a `Block`."""

    target: str
    round: int
    batch: str
    variant: Variant
    points: list[PlannedPoint]
    switch_seconds: float = 0.0  # the estimated cost of switching from the block before it

    @cached_property
    def id(self) -> str:
        parts = (slug(self.target), f"r{self.round:02}", slug(self.variant.name))
        return "_".join((*parts, self.batch) if self.batch else parts)


def draw(*names: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(names).encode(), digest_size=8).digest(), "big")


@cache
def slug(name: str) -> str:
    """A short, plain stand-in for a name. It holds no `_`, which joins the parts of an id."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:24].strip("-")
    return name if plain and plain == name else f"{plain or 'x'}--{draw(name) % 16**8:08x}"


def balanced(names: Sequence[str], round_number: int, *seed: object) -> list[str]:
    """A row of a Williams square: AB, BA for two.

    Over a whole square (n rounds, or 2n where n is odd) each name stands in each place, and follows each
    other name, equally often. Each even round mirrors the one before, which cancels a steady drift.
    """
    start = sorted(names, key=lambda name: draw(*seed, name))
    count = len(start)
    shift, mirrored = divmod(round_number - 1, 2)
    shift %= count if count % 2 else count // 2
    row = [
        start[(shift + ((place + 1) // 2 if place % 2 else -place // 2)) % count] for place in range(count)
    ]
    return row[::-1] if mirrored else row


def turns(axis: Axis, seed: int, round_number: int) -> list[str]:
    """An axis's values in a balanced order that, where it can, begins where the last round ended."""
    row = [""]
    for odd in range(1, round_number + 1, 2):
        # Two rounds that mirror each other end on the value that they began with, whichever goes first.
        turn = balanced(list(axis.values), odd, seed, axis.plural)
        row = turn[::-1] if turn[-1] == row[0] else turn
    return row if round_number % 2 else row[::-1]


def batches_of(study: Study, points: Iterable[PlannedPoint]) -> list[Batch]:
    """A batch's variants follow from the study alone, so that dropping points does not unbalance them."""
    numbers = {name: number for number, name in enumerate(study.workloads, 1)}
    sharing = [name for name, workload in study.workloads.items() if workload.block == "shared"]
    runs_on = {name: variants.of(study, name) for name in study.workloads}
    shared = [it for it in variants.of(study) if any(it in runs_on[name] for name in sharing)]
    batches: dict[str, Batch] = {}
    for point in points:
        block = study.workloads[point.workload].block
        name = {"shared": "", "own": f"w{numbers[point.workload]}", "fresh": f"p{point.number}"}[block]
        if block == "own" and (axes := study.workloads[point.workload].setup_axes):
            # What a setup has done to a filesystem for one value cannot be undone for the next.
            name += f"-{draw(*(point.point[axis] for axis in axes)) % 16**12:012x}"
        if name not in batches:
            batches[name] = Batch(name, {it: [] for it in (runs_on[point.workload] if name else shared)})
        batches[name].points.append(point)
        for variant in runs_on[point.workload]:
            batches[name].by_variant[variant].append(point)
    return list(batches.values())


def blocks_of(
    study: Study, seed: int, target: str, round_number: int, batches: Iterable[Batch]
) -> list[PlannedBlock]:
    """One round on one target. Within a batch, the axes that cost nothing to switch take turns together."""
    free = [axis.name for axis in study.axes if not axis.switch_seconds]
    blocks = []
    for batch in sorted(batches, key=lambda it: draw(seed, target, round_number, it.name)):
        by_name: dict[str, list[Variant]] = {}
        for variant in batch.by_variant:
            by_name.setdefault("/".join(variant[axis] for axis in free), []).append(variant)
        for name in balanced(list(by_name), round_number, seed, target, batch.name):
            for variant in by_name[name]:
                if chosen := batch.by_variant[variant]:
                    blocks.append(PlannedBlock(target, round_number, batch.name, variant, chosen))
    return blocks


def by_switch_cost(
    study: Study, seed: int, round_number: int, blocks: list[PlannedBlock], previous: Variant | None
) -> list[PlannedBlock]:
    """Sort a round's blocks so that the costliest axis switches least often, and price each switch."""
    rows = {axis.name: turns(axis, seed, round_number) for axis in study.costly_axes}
    ordered = sorted(blocks, key=lambda it: [row.index(it.variant[name]) for name, row in rows.items()])
    for axis in study.costly_axes:
        current = previous[axis.name] if previous else axis.initial
        for block in ordered:
            block.switch_seconds += axis.switch_seconds * (block.variant[axis.name] != current)
            current = block.variant[axis.name]
    return ordered


def shuffled(block: PlannedBlock, seed: int) -> list[PlannedPoint]:
    """The variant has no part in this order, so it is the same on both sides.

    Full-length samples come last, so that what they leave behind reaches no short one.
    """
    place = (seed, block.target, block.round)
    return sorted(block.points, key=lambda point: (point.is_full_length, draw(*place, point.number)))


def first_of_group(study: Study, targets: Sequence[str]) -> dict[str, str]:
    """For each target, the first of those that share its rounds."""
    return {target: group[0] for group in interleaved(study, targets) for target in group}


def interleaved(study: Study, targets: Sequence[str]) -> list[list[str]]:
    """The groups of targets that share each round.

    A target is alone, unless a claim compares targets, or it would need reboots of its own.
    """
    if study.links_rounds or any(
        are_compared(claim) and claim.workload in study.workloads for claim in study.claims.values()
    ):
        return [list(targets)]
    return [[target] for target in targets]
