"""How often a budget gives the right verdicts: the real planner and verdict code, on a simulated host.

    python -m benchmarks.budget [--seeds 100] [--budget 9h] [--truth published ...] [--hosts 4] [--apart 0.02]

Exits 1 if a target is missed. benchmarks/README.md has the method and the figures.
"""

from __future__ import annotations

import argparse
import functools
import heapq
import math
import random
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from ansible_collections.fsrig.testbed.plugins.module_utils.units import GIB, MIB, parse_time
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.interim import decide
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.planner import make_plan, next_block
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.pool import WAIT_STEP, Pool, PoolSchedule
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.schedule import Schedule
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.decisions import Decision, settling_rounds
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import (
    Block,
    Plan,
    Request,
    Sample,
    Task,
)
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import Looks
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import USUAL_ROUNDS, Claim, Study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.select import allows
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import full_length
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge_run

from tests.support import synthetic

# One socket of the published machine.
CORES = 28
TARGET = synthetic.target(CORES, "pmem", size=1488 * GIB)
ENVIRONMENT = synthetic.environment({"socket0": TARGET}, memory=192 * GIB)
SAMPLE_NOISE, BLOCK_NOISE = 0.05, 0.01
GAP = 1.2
# The host is slower than the planner assumes, so that the measured pace has to keep the budget.
PROVISIONING, REPORT, BETWEEN_BLOCKS, AROUND_SAMPLE = 600.0, 30.0, 3.0, 0.8
MKFS = {"xfs": 5.0, "ext4": 30.0}
LAYOUT_RATE = 1.25 * GIB
# Mechanisms are exact and as published. They take their share of the time, and count in no figure.
MECHANISMS = {"page_size": 2 * MIB, "cached_share": 0}
CALLS = {"psync": 1, "libpmem": 0}

# XFS over ext4 in the first of a claim's groups, and in the others.
Ratios = tuple[float, float]


def published(claim: Claim, rng: random.Random) -> Ratios:
    return (GAP, GAP) if claim.expect.kind == "better" else (1.0, 1.0)


def mixed(claim: Claim, rng: random.Random) -> Ratios:
    """Each claim is false half of the time, and then in one group only."""
    first, others = published(claim, rng)
    return (first if rng.random() < 0.5 else GAP / first, others)


def one_on_boundary(claim: Claim, rng: random.Random) -> Ratios:
    """The easiest case for a wrong `holds`."""
    return (1 + claim.margin, published(claim, rng)[1])


def all_on_boundary(claim: Claim, rng: random.Random) -> Ratios:
    """The easiest case for a wrong `contradicted`."""
    return (1 + claim.margin, 1 + claim.margin)


TRUTHS = {truth.__name__: truth for truth in (published, mixed, one_on_boundary, all_on_boundary)}


@dataclass
class Outcome:
    seconds: float
    verdicts: dict[str, str]
    truth: dict[str, str]
    blocks: list[Block]
    parts: dict[str, float]  # the hosts' seconds, by what they went to

    @property
    def is_right(self) -> bool:
        return self.verdicts == self.truth


@functools.cache
def prepare(budget: float, hosts: int) -> tuple[Study, Request, Plan]:
    """The seed decides the order of a plan's samples, and nothing else in it."""
    study = load_study("pmem-fio", "published")
    names = [f"host{number}" for number in range(hosts)]
    created = datetime.fromtimestamp(0, UTC).isoformat()
    request = Request(
        "", "", study.name, "published", 0, study.rounds or USUAL_ROUNDS, names, created, budget=budget
    )
    request.pool = hosts > 1
    return study, request, make_plan(study, request, ENVIRONMENT)


def timing_claims(study: Study) -> dict[str, Claim]:
    return {name: claim for name, claim in study.claims.items() if claim.metric == "bandwidth"}


def matches(where: dict[str, list[Any]], point: dict[str, Any]) -> bool:
    return all(axis in point and allows(choices, point[axis]) for axis, choices in where.items())


def ratio_at(study: Study, ratios: dict[str, Ratios], workload: str, point: dict[str, Any]) -> float:
    for name, claim in timing_claims(study).items():
        if claim.workload == workload and matches(claim.where, point):
            first = {
                axis: claim.where.get(axis, study.workloads[workload].matrix[axis])[:1] for axis in claim.each
            }
            return ratios[name][0 if matches(first, point) else 1]
    return 1.0


def layout_seconds(block: Block) -> float:
    return float(
        next((it.settings["size"] for it in block.tasks if it.workload != "mechanism"), 0) / LAYOUT_RATE
    )


def take(block: Block, task: Task, bandwidth: float) -> Sample:
    place = (task.id, block.id, block.target, block.round, block.attempt, block.variant)
    if task.workload == "mechanism":
        seconds = 3 * (1 + AROUND_SAMPLE)
    else:
        seconds = task.settings["ramp_time"] + task.settings["runtime"] + AROUND_SAMPLE
    if task is next((it for it in block.tasks if it.workload != "mechanism"), None):
        seconds += layout_seconds(block)
    metrics = {"bandwidth": bandwidth, "calls_per_operation": CALLS[task.settings["ioengine"]], **MECHANISMS}
    return Sample(*place, task.workload, task.point, "ok", metrics=metrics, seconds=seconds)


def simulate(
    seed: int,
    truth: Callable[[Claim, random.Random], Ratios],
    budget: float,
    hosts: int = 1,
    apart: float = 0,
) -> Outcome:
    """Each host's ratio for each claim is off the truth by a draw whose standard deviation is `apart`."""
    study, request, plan = prepare(budget, hosts)
    request, rng = replace(request, seed=seed), random.Random(f"{truth.__name__} {seed}")
    claims = timing_claims(study)
    ratios = {name: truth(claim, rng) for name, claim in claims.items()}
    blocks: dict[str, list[Block]] = {host: [] for host in request.hosts}
    samples: dict[str, list[Sample]] = {host: [] for host in request.hosts}
    offsets = {host: {name: math.exp(rng.gauss(0, apart)) for name in claims} for host in request.hosts}
    decisions: list[Decision] = []
    # When each host is next free, and the samples that others get to see only then.
    free: list[tuple[float, str, list[Sample]]] = [(PROVISIONING, host, []) for host in request.hosts]
    while free:
        now, host, taken = heapq.heappop(free)
        if taken:
            blocks[host][-1].ended, blocks[host][-1].outcome = now - BETWEEN_BLOCKS, "done"
            samples[host] += taken
        schedule = (
            PoolSchedule(study, request, plan, Pool(study, plan, blocks, samples), host, decisions)
            if request.pool
            else Schedule(study, request, plan, blocks[host], samples[host], decisions)
        )
        decisions += decide(schedule)
        waited = now - (blocks[host][-1].ended or now) if blocks[host] else 0
        if isinstance(schedule, PoolSchedule) and (left := schedule.decision_wait() - waited) >= WAIT_STEP:
            news = min((when for when, _, coming in free if coming), default=now)
            heapq.heappush(free, (min(news + WAIT_STEP, now + left), host, []))
        elif block := next_block(schedule):
            block.started = now
            blocks[host].append(block)
            own = {
                name: (first * offsets[host][name], rest * offsets[host][name])
                for name, (first, rest) in ratios.items()
            }
            taken = measure(study, block, own, rng)
            seconds = MKFS[block.filesystem] + sum(it.seconds for it in taken) + BETWEEN_BLOCKS
            heapq.heappush(free, (now + seconds, host, taken))
    everything = [sample for own_samples in samples.values() for sample in own_samples]
    verdicts, expected, looks = {}, {}, Looks(plan["looks"], is_finished=True)
    usable = full_length.usable(plan, decisions, everything)
    for name, claim in claims.items():
        settled_at = settling_rounds(decisions, "socket0", name)
        verdicts[name] = judge_run(study, claim, usable, CORES, looks, settled_at).verdict
        if full_length.obstacle(study, plan, decisions, "socket0", name):
            verdicts[name] = "inconclusive"
        expected[name] = "holds" if ratios[name] == published(claim, rng) else "contradicted"
    ran = [it for each in blocks.values() for it in each]
    writing = sum(map(layout_seconds, ran))
    parts = {
        "mkfs": sum(MKFS[it.filesystem] for it in ran),
        "writing the files": writing,
        "samples": sum(it.seconds for it in everything if not it.is_full_length) - writing,
        "full-length samples": sum(it.seconds for it in everything if it.is_full_length),
    }
    return Outcome(now + REPORT, verdicts, expected, ran, parts)


def measure(study: Study, block: Block, ratios: dict[str, Ratios], rng: random.Random) -> list[Sample]:
    level, taken = rng.gauss(0, BLOCK_NOISE), []
    for task in block.tasks:
        ratio = ratio_at(study, ratios, task.workload, task.point) if block.filesystem == "xfs" else 1.0
        noise = math.exp(level + rng.gauss(0, SAMPLE_NOISE))
        taken.append(take(block, task, GIB * math.sqrt(task.point.get("numjobs", 1)) * ratio * noise))
    return taken


def summarise(name: str, outcomes: list[Outcome], budget: float) -> bool:
    """Print one truth's figures, and tell whether they meet the targets."""
    hours = [outcome.seconds / 3600 for outcome in outcomes]
    verdicts = [verdict for outcome in outcomes for verdict in outcome.verdicts.values()]
    print(f"{name}: {len(outcomes)} seeds, median {statistics.median(hours):.1f} h, most {max(hours):.2f} h")
    parts = {part: statistics.fmean(it.parts[part] for it in outcomes) / 3600 for part in outcomes[0].parts}
    print("  on average: " + ", ".join(f"{part} {spent:.2f} h" for part, spent in parts.items()))
    if "boundary" in name:
        # Just outside the boundary `holds` is the wrong verdict, and just inside it `contradicted` is.
        shares = [verdicts.count(verdict) / len(verdicts) for verdict in ("holds", "contradicted")]
        print(f"  of {len(verdicts)} verdicts, {shares[0]:.1%} holds and {shares[1]:.1%} contradicted")
        is_met = max(shares) <= 0.05
    else:
        right = statistics.fmean(outcome.is_right for outcome in outcomes)
        wrong = sum(it.verdicts[c] not in (it.truth[c], "inconclusive") for it in outcomes for c in it.truth)
        open_ended = verdicts.count("inconclusive")
        print(f"  all right in {right:.0%}; {wrong} wrong and {open_ended} inconclusive of {len(verdicts)}")
        is_met = right >= 0.95
    return is_met and max(hours) * 3600 <= budget


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--budget", type=parse_time, default="9h")
    parser.add_argument("--hosts", type=int, default=1, help="that share the rounds")
    parser.add_argument("--apart", type=float, default=0, help="the standard deviation of their ratios")
    parser.add_argument("--truth", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    args = parser.parse_args()
    met = [
        summarise(
            name,
            [simulate(seed, TRUTHS[name], args.budget, args.hosts, args.apart) for seed in range(args.seeds)],
            args.budget,
        )
        for name in args.truth
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
