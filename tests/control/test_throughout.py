"""Claims that no part of an axis may be shown to break."""

import math
import random
from collections import Counter

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.planner import make_plan
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge

from tests.support.reports import reported, small_study, steady
from tests.support.synthetic import environment, target

THREADS = range(1, 29)


def tie(throughout=("threads",)):
    claim = {"expect": {"kind": "same"}, "throughout": list(throughout)}
    workload = {"matrix": {"bs": [4096], "threads": list(THREADS)}, "per_core": ["threads"]}
    return small_study(claim, workload)


def climbing(threads):
    return 0.71 * (1.40 / 0.71) ** ((threads - 1) / 27)


def shares(truth, noise, rounds, trials=200):
    study, draw, found = tie(), random.Random(1), Counter()
    samples = [
        Sample(
            "", "", "t", number + 1, 1, Variant(filesystem=name), "w", {"bs": 4096, "threads": threads}, "ok"
        )
        for number in range(rounds)
        for threads in THREADS
        for name in ("xfs", "ext4")
    ]
    for _ in range(trials):
        for it in samples:
            level = truth(it.point["threads"]) if it.filesystem == "xfs" else 1
            it.metrics["rate"] = level * math.exp(draw.gauss(0, noise))
        found[judge(study, study.claims["c"], samples, 28).verdict] += 1 / trials
    return found


@pytest.mark.parametrize(("throughout", "verdict"), [((), "holds"), (("threads",), "contradicted")])
def test_a_climbing_ratio_is_a_tie_only_on_average(tmp_path, throughout, verdict):
    def climb(sample):
        sample.metrics["rate"] *= climbing(sample.point["threads"]) if sample.filesystem == "xfs" else 1

    hosts = {"alpha": environment({"t": target(28)})}
    (claim,) = reported(tmp_path, tie(throughout), steady(1, then=climb), hosts=hosts)
    assert claim["verdict"] == verdict
    assert ("But at threads=28" in claim["reason"]) == bool(throughout)


@pytest.mark.parametrize(("noise", "rounds"), [(0.02, 3), (0.05, 3), (0.1, 3), (0.05, 6)])
def test_a_climbing_ratio_does_not_hold_even_in_few_noisy_rounds(noise, rounds):
    assert shares(climbing, noise, rounds)["holds"] <= 0.01


def test_a_true_tie_still_holds_and_one_on_the_edge_is_seldom_contradicted():
    assert shares(lambda _: 1, 0.05, 6)["holds"] >= 0.95
    assert shares(lambda _: 1.05, 0.05, 6, trials=400)["contradicted"] <= 0.05


def test_the_tightest_budget_keeps_the_ends_middle_and_quarters():
    request = Request("", "", "small", "quick", 0, 3, [], budget=400)
    plan = make_plan(tie(), request, environment({"t": target(28, size=2**30)}))
    assert [point["point"]["threads"] for point in plan["targets"]["t"]["points"]] == [1, 7, 14, 21, 28]
