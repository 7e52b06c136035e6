"""Nightly runs with a known truth, put through the real gate and the real comparison."""

import math
import random
from datetime import date, timedelta
from pathlib import Path

from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis import levels
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.changes import compare
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import Place
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.levels import Reading, Rule, Track
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.measured import Measured, MeasuredHost
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.comparison import conclusion
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant

from tests.support.reports import small_study
from tests.support.synthetic import environment

ROUND_NOISE, ROUNDS, MARGIN = 0.01, 6, 0.05
RATE = small_study().workloads["w"].metrics["rate"]


def created(night):
    return f"{date(2025, 1, 1) + timedelta(night)}T02:00:00+0000"


def offset(draw, spread, skewed):
    """A result's luck in one night. Skewed nights are mostly a little fast, and now and then much slower."""
    return spread * (1 - draw.expovariate(1) if skewed else draw.gauss(0, 1))


def alarms(draw, truths, spreads, skewed=False):
    """Whether the gate fails, night by night. `truths` are the levels of the first result alone."""
    tracks, error = [Track("rate", RATE) for _ in spreads], ROUND_NOISE / math.sqrt(ROUNDS)
    for night, truth in enumerate(truths):
        rule = Rule(MARGIN, len(tracks), pooled=levels.pooled_variance(tracks))
        for track, spread in zip(tracks, spreads):
            value = (
                offset(draw, spread, skewed) + draw.gauss(0, error) + math.log(truth) * (track is tracks[0])
            )
            # The mean of the rounds and its standard error are drawn directly, which is far faster.
            seen = error * math.sqrt(draw.gammavariate((ROUNDS - 1) / 2, 2 / (ROUNDS - 1)))
            track.add(Reading(night, value, seen), rule)
        yield any(track.outcome == levels.WORSE for track in tracks)


def compared(nights, step, points=20, trials=1000, skewed=False, spread=0.03):
    """The share of each exit code of `fsrig compare`. Tonight's first result is `step` times the others'."""
    matrix = {"bs": list(range(points))}
    study = small_study(workload={"matrix": matrix}, filesystems={"xfs": {"type": "xfs"}})
    request, facts, xfs = (
        Request("", "", "s", "quick", 0, ROUNDS, []),
        environment(),
        Variant(filesystem="xfs"),
    )
    draw = random.Random(repr((nights, step, points, skewed)))

    def night(level):
        samples = []
        for bs in range(points):
            mean = offset(draw, spread, skewed) + math.log(level) * (bs == 0)
            for number in range(ROUNDS):
                rate = {"rate": math.exp(draw.gauss(mean, ROUND_NOISE))}
                samples.append(Sample("", "", "socket0", number, 1, xfs, "w", {"bs": bs}, "ok", "", rate))
        host = MeasuredHost("h", facts, {}, [], samples, samples, True)
        return Place(Measured(Path(), request, study, [host]), host, "socket0")

    trial = ([*(night(1) for _ in range(nights)), night(step)] for _ in range(trials))
    codes = [conclusion(compare([places], MARGIN), MARGIN)[0] for places in trial]
    return {code: codes.count(code) / trials for code in (0, 1, 125)}
