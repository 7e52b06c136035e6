"""Samples with a known truth, put through the real verdict code."""

from __future__ import annotations

import math
import random
from collections import Counter

import numpy as np
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.intervals import (
    MIN_ROUNDS,
    quantile,
    serial_widening,
)
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import Looks, with_fixed_rounds
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge, judge_run

from .recordings import Recording

EXPECTS = {
    "better": {},
    "worse": {},
    "same": {},
    "no-worse": {},
    "ratio": {"low": 1.5, "high": 1.9},
    "scaling": {"low": 0.6, "high": 0.9},
    "value": {"low": 100, "high": 200},
}
# Each kind of claim, with the truth on each of its edges.
EDGES = (
    ("better", 1.05),
    ("worse", 1 / 1.05),
    ("same", 1 / 1.05),
    ("same", 1.05),
    ("no-worse", 1 / 1.05),
    ("ratio", 1.5),
    ("ratio", 1.9),
    ("scaling", 1.2),
    ("scaling", 1.8),
    ("value", 100),
    ("value", 200),
)
NOISES = ("normal", "skewed", "drifting")


def _noise(draw, shape, size, rounds):
    """By round and side, the logarithm of a sample's error. Each has a mean of zero over the run."""
    if shape == "normal":
        centre = size**2 / 2 + 3 * size**4 / 4
        return [[math.log(1 + size * draw.gauss()) + centre for _ in "ab"] for _ in range(rounds)]
    if shape in ("skewed", "one-sided"):
        # Mostly a little fast, and now and then much slower.
        sizes = (size, size if shape == "skewed" else 0)
        return [[each * (1 - draw.expovariate(1)) for each in sizes] for _ in range(rounds)]
    if shape == "dependent":
        errors = [[size * draw.gauss() for _ in "ab"]]
        while len(errors) < rounds:
            errors.append([0.7 * last + math.sqrt(1 - 0.7**2) * size * draw.gauss() for last in errors[-1]])
        return errors
    return [[size * draw.gauss() for _ in "ab"] for _ in range(rounds)]


def simulate(kind, truth, shape, size, rounds, groups=1, trials=1000):
    """The share of each verdict. `truth` is first over second, or a list with one for each group."""
    axis, sides = ("threads", (2, 1)) if kind == "scaling" else ("filesystem", ("a", "b"))
    study = _study(kind, groups, axis, sides)
    truths = truth if isinstance(truth, list) else [truth] * groups
    cells = [
        (g, r, side) for g in range(groups) for r in range(rounds) for side in range(2 - (kind == "value"))
    ]
    samples = []
    for group, number, side in cells:
        point = {"group": group, "threads": 1, "filesystem": "a", axis: sides[side]}
        samples.append(
            Sample("", "", "t", number + 1, 1, Variant(filesystem=point.pop("filesystem")), "w", point, "ok")
        )

    draw = random.Random(repr((kind, truth, shape, size, rounds, groups)))
    verdicts = Counter()
    for _ in range(trials):
        errors = [_noise(draw, shape, size, rounds) for _ in range(groups)]
        # The host gains or loses `size` in every round, and the sides take turns: AB, BA from a drawn start.
        slope, start = draw.choice((-size, size)) * (shape == "drifting"), draw.randrange(2)
        for sample, (group, number, side) in zip(samples, cells):
            when = number + (number + side + start) % 2 / 2 - (rounds - 0.5) / 2
            level = 1 if side else truths[group]
            sample.metrics["rate"] = level * math.exp(errors[group][number][side] + slope * when)
        verdicts[judge(study, study.claims["c"], samples, 2).verdict] += 1
    return {verdict: verdicts[verdict] / trials for verdict in ("holds", "contradicted", "inconclusive")}


def _samples(logs, truths, others=()):
    """`logs` is by group, round and side. `others` is what other processes took, by round and side."""
    sides = [Variant(filesystem=side) for side in "ab"]
    samples = [
        Sample("", "", "t", number, 1, side, "w", point, "ok", "", {"rate": level * math.exp(log)})
        for group, truth in enumerate(truths)
        for point in [{"group": group, "threads": 1}]
        for number, pair in enumerate(logs[group], 1)
        for side, level, log in zip(sides, (truth, 1), pair)
    ]
    for sample, taken in zip(samples, (it for pair in others for it in pair)):
        sample.proof["others"] = taken
    return samples


def watch(rule, kind, truth, shape, size, rounds, trials):
    """For each run, its first verdict and that verdict's round, with a look after every round.

    `shape` names made-up noise of this `size`, or is a `Recording`.
    To save time, the judge is spared the looks at which a slightly narrower interval covers an edge.
    """
    study, looks = _study(kind, 1, "filesystem", ("a", "b")), Looks(rule)
    draw = random.Random(repr((rule["first"], kind, truth, shape, size)))
    counts = np.arange(MIN_ROUNDS, rounds + 1)
    critical = np.array([quantile(it - 1, looks.after(it).confidence) for it in counts.tolist()])
    edges = [math.log(edge) for name, edge in EDGES if name == kind]
    for _ in range(trials):
        is_recorded = isinstance(shape, Recording)
        logs, others = (
            shape.resample(draw, rounds) if is_recorded else (_noise(draw, shape, size, rounds), ())
        )
        ratios = math.log(truth) - np.diff(logs).ravel()
        means = ratios.cumsum()[MIN_ROUNDS - 1 :] / counts
        squares = (ratios**2).cumsum()[MIN_ROUNDS - 1 :] - counts * means**2
        half = 0.999 * critical * np.sqrt(np.maximum(squares, 0) / (counts * (counts - 1)))
        products = (ratios[1:] * ratios[:-1]).cumsum()[MIN_ROUNDS - 2 :]
        serial = (products + means * (ratios[0] + ratios[MIN_ROUNDS - 1 :] - (counts + 1) * means)) / squares
        room = np.min([abs(means - edge) for edge in edges], axis=0) / half
        clear = [
            number
            for number, times, seen in zip(*(it[room > 1].tolist() for it in (counts, room, serial)))
            if times > (serial_widening(seen, number) if looks.after(number).widens else 1)
        ]
        for chosen in (clear[:1], clear):
            samples = _samples([logs[: max(chosen, default=0)]], [truth], others)
            result = judge_run(study, study.claims["c"], samples, 2, looks, chosen)
            if result.verdict != "inconclusive":
                break
        yield result.verdict, rounds if result.verdict == "inconclusive" else result.rounds


def shares(watched):
    verdicts = Counter(verdict for verdict, _ in watched)
    return {it: verdicts[it] / sum(verdicts.values()) for it in ("holds", "contradicted", "inconclusive")}


def advice(kind, truths, size, rounds, groups, trials):
    """For each inconclusive run of fixed rounds: its prospect, and whether going on so far settled it.

    Each run's truth is drawn from the range `truths`.
    """
    draw, found = random.Random(repr((kind, truths, size, rounds, groups))), []
    study, looks = _study(kind, groups, "filesystem", ("a", "b")), Looks(with_fixed_rounds(rounds), True)
    for _ in range(trials):
        truth = [draw.uniform(*truths)] * groups
        logs = [_noise(draw, "normal", size, rounds) for _ in truth]
        first = judge_run(study, study.claims["c"], _samples(logs, truth), 2, looks)
        if first.verdict == "inconclusive":
            more = first.more_rounds or 0
            samples = _samples([it + _noise(draw, "normal", size, more) for it in logs], truth)
            then = judge_run(study, study.claims["c"], samples, 2, looks, range(rounds, rounds + more))
            found.append((first.prospect, then.verdict != "inconclusive"))
    return found


def wrong(shares):
    """A hair outside the edge `holds` is wrong, and a hair inside `contradicted`: the worse of the two."""
    return max(shares["holds"], shares["contradicted"])


def _study(kind, groups, axis, sides):
    claim = {"says": "", "workload": "w", "metric": "rate", "each": ["group"]}
    claim["expect"] = {"kind": kind, **EXPECTS[kind]}
    claim["compare"] = {} if kind == "value" else {axis: sides}
    workload = {
        "tool": "command",
        "matrix": {"group": list(range(groups)), "threads": [1, 2]},
        "metrics": {"rate": {"better": "higher"}},
    }
    filesystems = {name: {"type": "xfs"} for name in "ab"}
    return Study(name="s", title="", filesystems=filesystems, workloads={"w": workload}, claims={"c": claim})
