"""Nightly runs with a known truth, put through the real comparison."""

import math
import random
from collections import Counter
from pathlib import Path

from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.changes import compare
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import Place
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.measured import Measured, MeasuredHost
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.comparison import conclusion
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant

from tests.support.reports import small_study
from tests.support.synthetic import environment

ROUND_NOISE = 0.01


def exit_codes(nights, step, spread, margin=0.05, points=4, rounds=6, trials=1000, skewed=False):
    """The share of each exit code. Tonight is `step` times the others, and has so many `rounds`.

    Each point of each night is off by `spread`, and each sample by a further 1%.
    """
    study = small_study(
        workload={"matrix": {"bs": list(range(points))}}, filesystems={"xfs": {"type": "xfs"}}
    )
    request, facts = Request("", "", "s", "quick", 0, 6, []), environment()
    draw = random.Random(repr((nights, step, spread, margin, points, rounds, skewed)))

    def night(level, rounds):
        samples = []
        for bs in range(points):
            off = spread * (1 - draw.expovariate(1) if skewed else draw.gauss())
            for number in range(rounds):
                rate = {"rate": level * math.exp(off + draw.gauss(0, ROUND_NOISE))}
                samples.append(
                    Sample(
                        "",
                        "",
                        "socket0",
                        number,
                        1,
                        Variant(filesystem="xfs"),
                        "w",
                        {"bs": bs},
                        "ok",
                        "",
                        rate,
                    )
                )
        host = MeasuredHost("h", facts, {}, [], samples, samples, True)
        return Place(Measured(Path(), request, study, [host]), host, "socket0")

    codes = Counter()
    for _ in range(trials):
        places = [*(night(1, 6) for _ in range(nights)), night(step, rounds)]
        codes[conclusion(compare([places], margin), margin)[0]] += 1
    return {code: codes[code] / trials for code in (0, 1, 125)}
