"""Which blocks a round has, and the order of blocks and samples.

Every order comes from a hash of the seed and the thing's own name. So it is the same under any version of
Python, and adding rounds or dropping points moves nothing else.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..study.model import Study
from .points import Point


@dataclass
class Unit:
    """Points that share a filesystem. A round has a block of them for each of `filesystems`."""

    name: str  # empty for the workloads that share a block
    filesystems: list[str]
    points: list[Point]


@dataclass
class Slot:
    """A place in the run, which one or more attempts fill."""

    target: str
    round: int
    unit: str
    filesystem: str
    points: list[Point]

    @property
    def id(self) -> str:
        parts = (slug(self.target), f"r{self.round:02}", slug(self.filesystem))
        return "_".join((*parts, self.unit) if self.unit else parts)


def draw(*names: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(names).encode(), digest_size=8).digest(), "big")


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


def runs_on(study: Study, workload: str) -> list[str]:
    return study.workloads[workload].filesystems or list(study.filesystems)


def units_of(study: Study, points: Iterable[Point]) -> list[Unit]:
    """A unit's filesystems follow from the study alone, so that dropping points does not unbalance them."""
    numbers = {name: number for number, name in enumerate(study.workloads, 1)}
    sharing = [name for name, workload in study.workloads.items() if workload.block == "shared"]
    shared = [fs for fs in study.filesystems if any(fs in runs_on(study, name) for name in sharing)]
    units: dict[str, Unit] = {}
    for point in points:
        block = study.workloads[point.workload].block
        name = {"shared": "", "own": f"w{numbers[point.workload]}", "fresh": f"p{point.number}"}[block]
        if name not in units:
            units[name] = Unit(name, runs_on(study, point.workload) if name else shared, [])
        units[name].points.append(point)
    return list(units.values())


def slots_of(study: Study, seed: int, target: str, round_number: int, points: Iterable[Point]) -> list[Slot]:
    """One round on one target. The blocks that are compared stand next to each other."""
    slots = []
    for unit in sorted(units_of(study, points), key=lambda it: draw(seed, target, round_number, it.name)):
        for filesystem in balanced(unit.filesystems, round_number, seed, target, unit.name):
            if chosen := [point for point in unit.points if filesystem in runs_on(study, point.workload)]:
                slots.append(Slot(target, round_number, unit.name, filesystem, chosen))
    return slots


def shuffled(slot: Slot, seed: int) -> list[Point]:
    """The filesystem has no part in this order, so it is the same on both sides."""
    return sorted(slot.points, key=lambda point: draw(seed, slot.target, slot.round, point.number))


def lanes(study: Study, targets: Sequence[str]) -> list[list[str]]:
    """Targets are measured one after the other, unless a claim compares them: then they share each round."""
    if any(
        "backing" in claim.compare and claim.workload in study.workloads for claim in study.claims.values()
    ):
        return [list(targets)]
    return [[target] for target in targets]
