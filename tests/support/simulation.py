"""Samples with a known truth, put through the real verdict code."""

from __future__ import annotations

import math
import random
from collections import Counter

from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import Looks, looks_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge_at_checkpoints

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


def simulate(kind, truth, shape, size, rounds, groups=1, trials=1000, checkpoints=None, confidence=0.95):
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
        verdicts[
            judge_at_checkpoints(study, study.claims["c"], samples, 2, Looks(checkpoints, confidence)).verdict
        ] += 1
    return {verdict: verdicts[verdict] / trials for verdict in ("holds", "contradicted", "inconclusive")}


class GrowingRun:
    """A run with normal noise that can be extended, judged as the report judges it."""

    def __init__(self, draw, kind, truths, size, rounds):
        self.draw, self.truths, self.size = draw, truths, size
        self.study = _study(kind, len(truths), "filesystem", ("a", "b"))
        self.request = Request("", "", "s", "quick", 0, rounds, [])
        self.samples, self.taken = [], 0

    def extend(self, more):
        self.request.earlier_rounds.append(self.request.rounds)
        self.request.rounds += more

    def look(self, after=None):
        """The verdict at the run's end, or after so many of its rounds."""
        while self.taken < (after or self.request.rounds):
            self.taken += 1
            for group, truth in enumerate(self.truths):
                for side, level in (("a", truth), ("b", 1)):
                    rate = {"rate": level * math.exp(self.draw.gauss(0, self.size))}
                    point = {"group": group, "threads": 1}
                    self.samples.append(
                        Sample(
                            "", "", "t", self.taken, 1, Variant(filesystem=side), "w", point, "ok", "", rate
                        )
                    )
        looks = looks_of(self.request, {"finished": self.taken == self.request.rounds})
        result = judge_at_checkpoints(self.study, self.study.claims["c"], self.samples, 2, looks)
        result.next_confidence = looks.next_confidence
        return result


def obeying(run, times=5):
    """Add the rounds that the report asks for, as long as it asks."""
    while (result := run.look()).more_rounds and len(run.request.earlier_rounds) < times:
        run.extend(result.more_rounds)
    return result.verdict


def creeping(run, times=20):
    """Add one round at a time until there is a verdict."""
    while (result := run.look()).verdict == "inconclusive" and len(run.request.earlier_rounds) < times:
        run.extend(1)
    return result.verdict


def watching(run, times=3):
    """Read the report after every round and stop at the first verdict. Without one, double the rounds."""
    while (verdict := run.look(run.taken + 1).verdict) == "inconclusive":
        if run.taken == run.request.rounds:
            if len(run.request.earlier_rounds) == times:
                break
            run.extend(run.taken)
    return verdict


def extending(habit, kind, truth, size, rounds, trials):
    """The share of each verdict for a user with this habit."""
    draw = random.Random(repr((habit.__name__, kind, truth, size, rounds)))
    verdicts = Counter(habit(GrowingRun(draw, kind, [truth], size, rounds)) for _ in range(trials))
    return {verdict: verdicts[verdict] / trials for verdict in ("holds", "contradicted", "inconclusive")}


def advice(kind, truths, size, rounds, groups, trials):
    """For each inconclusive run: the rounds it is advised to add, if any, and whether that settled it.

    Each run's truth is drawn from the range `truths`.
    """
    draw, found = random.Random(repr((kind, truths, size, rounds, groups))), []
    for _ in range(trials):
        run = GrowingRun(draw, kind, [draw.uniform(*truths)] * groups, size, rounds)
        if (first := run.look()).verdict == "inconclusive":
            run.extend(first.more_rounds or 0)
            found.append((first.more_rounds, run.look().verdict != "inconclusive"))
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
