"""Reading files that may be damaged, and rebuilding a lost file from the others."""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from ...module_utils.records import Environment, PinnedTarget
from ..study.model import Study
from . import migrate
from .model import UNKNOWN, Block, Plan, Request, Sample, Task

T = TypeVar("T")
# What is wrong with each file, as the end of a sentence that starts with its name.
Damage = dict[Path, str]


def read(path: Path, load: Callable[[Any], T], damage: Damage, may_repeat: bool = True) -> T | None:
    """None for a file that is missing or of no use.

    Repeated lines count as damage at once, unless `may_repeat` says that a sound file can have them.
    """
    try:
        whole = path.read_bytes()
    except FileNotFoundError:
        return None
    once = b"".join(line for line, _ in itertools.groupby(whole.splitlines(keepends=True)))
    for text in (whole, once) if may_repeat else (once,):
        try:
            record = load(json.loads(text))
        except (ValueError, TypeError, KeyError):
            continue
        if text != whole:
            damage[path] = "has repeated lines, which were read once"
        return record
    damage[path] = "is cut short or damaged"
    return None


def samples(path: Path, damage: Damage) -> list[Sample]:
    """Each valid line, once. If two lines disagree about a sample, both are dropped."""
    found: dict[str, Sample] = {}
    disputed = set()
    faults = defaultdict(list)
    if not path.exists():
        return []
    with path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            try:
                sample = Sample.load(json.loads(line if line.endswith(b"\n") else b""))
            except (ValueError, TypeError, KeyError):
                faults["cut short or damaged"].append(number)
                continue
            first = found.setdefault(sample.id, sample)
            if first != sample:
                faults["at odds with an earlier one"].append(number)
                disputed.add(sample.id)
            elif first is not sample:
                faults["repeated"].append(number)
    if faults:
        listed = (f"{len(lines)} {fault}, from line {lines[0]}" for fault, lines in faults.items())
        damage[path] = f"has lines that were left out ({'; '.join(listed)})"
    return [sample for sample in found.values() if sample.id not in disputed]


def blocks(orphans: Sequence[Sample]) -> list[Block]:
    """The blocks of samples whose own record is lost. They have no commands, times or settings."""
    found: dict[str, Block] = {}
    for it in orphans:
        planned = it.block.rpartition("_")[0]
        empty = Block(it.block, planned, it.target, it.round, it.attempt, it.variant, [], outcome="done")
        block = found.setdefault(it.block, empty)
        block.tasks.append(Task(it.id, it.workload, it.point, {}, 0))
        if it.status == "crashed":
            block.outcome, block.reason = "interrupted", "The host crashed or was reset."
    return list(found.values())


def environment(plan: Plan, taken: Sequence[Sample]) -> Environment:
    """Rebuild only the facts about targets that a report needs. Every other key is absent."""
    targets: dict[str, PinnedTarget] = {}
    for sample in taken:
        planned = plan.get("targets", {}).get(sample.target)
        blank = {"kind": UNKNOWN, "cpus": [], "dax": False, "backing": planned and planned["backing"]}
        target = targets.setdefault(sample.target, cast(PinnedTarget, blank))
        target["cpus"] = sorted({*target["cpus"], *(sample.proof.get("cpus") or [])})
        target["dax"] |= bool(sample.proof.get("dax"))
    return cast(Environment, {"targets": targets} if targets else {})


def request(name: str, study: Study, plans: Mapping[str, Plan]) -> Request:
    """Rebuild run.json from the hosts' plans: enough to read the run, but not to resume it."""
    rounds = max((each.get("asked_rounds", 0) for each in plans.values()), default=0) or study.rounds
    return Request(
        "", name, study.name, UNKNOWN, 0, rounds, list(plans), format=migrate.format_of(plans.values())
    )
