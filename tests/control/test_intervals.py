"""Intervals against scipy and statsmodels, and the error rates of verdicts."""

import math

import numpy as np
import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis import noise
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats import intervals
from scipy import stats
from statsmodels.stats.power import TTestPower
from statsmodels.stats.weightstats import DescrStatsW

from tests.support.reports import reported, small_study
from tests.support.simulation import EDGES, NOISES, simulate, wrong

XFS = [412.0, 398.5, 431.2, 405.9, 420.4, 389.7]
EXT4 = [351.3, 362.8, 349.0, 340.6, 371.9, 355.2]


@pytest.mark.parametrize("rounds", [2, 3, 6])
@pytest.mark.parametrize("confidence", [0.95, 0.98, 1 - 0.05 / 12])
def test_a_paired_interval_is_scipys(rounds, confidence):
    first, second = XFS[:rounds], EXT4[:rounds]
    expected = stats.ttest_rel(np.log(first), np.log(second)).confidence_interval(confidence)
    estimate = intervals.paired([[pair] for pair in zip(first, second, strict=True)])
    assert estimate.interval(confidence) == pytest.approx(np.exp(expected), rel=1e-10)


def test_an_unpaired_interval_is_welchs():
    expected = stats.ttest_ind(np.log(XFS), np.log(EXT4[:4]), equal_var=False).confidence_interval()
    levels = [intervals.level([[value] for value in side]) for side in (XFS, EXT4[:4])]
    assert intervals.unpaired(*levels).interval(0.95) == pytest.approx(np.exp(expected), rel=1e-10)


def test_a_level_with_a_zero_is_an_arithmetic_mean():
    values = [0.0, 3.0, 2.8, 2.5, 3.1, 2.9]
    estimate = intervals.level([[value] for value in values])
    assert estimate.interval(0.95) == pytest.approx(DescrStatsW(values).tconfint_mean())


def test_a_reported_group_is_statsmodels_interval_on_the_mean_logs_of_its_rounds(tmp_path):
    values = np.random.default_rng(5).lognormal(5, 0.1, size=(2, 6, 2))

    def measure(sample):
        side = ["xfs", "ext4"].index(sample.filesystem)
        sample.metrics = {"rate": float(values[side, sample.round - 1, sample.point["threads"] - 1])}

    (claim,) = reported(tmp_path, small_study({"where": {"bs": [4096]}}), measure)
    logs = np.log(values[0] / values[1]).mean(axis=1)
    (group,) = claim["groups"]
    assert group["ratio"] == pytest.approx(math.exp(logs.mean()))
    assert (group["low"], group["high"]) == pytest.approx(np.exp(DescrStatsW(logs).tconfint_mean()))


@pytest.mark.parametrize("rounds", [3, 6, 24])
def test_a_resolvable_difference_is_found_nine_times_in_ten(rounds):
    spread = 0.04
    estimate = intervals.Mean(0.0, spread / math.sqrt(rounds), rounds, rounds - 1)
    power = TTestPower().power(math.log1p(noise.resolvable(estimate)) / spread, rounds, 0.05)
    assert power == pytest.approx(0.9, abs=0.001)


@pytest.mark.parametrize("shape", NOISES)
@pytest.mark.parametrize(("kind", "truth"), EDGES)
@pytest.mark.slow
def test_at_most_one_verdict_in_twenty_is_wrong_on_the_edge(kind, truth, shape):
    assert wrong(simulate(kind, truth, shape, 0.15, rounds=3, trials=600)) <= 0.05
    assert wrong(simulate(kind, truth, shape, 0.02, rounds=10, trials=600)) <= 0.05


@pytest.mark.parametrize(("kind", "truth"), [("same", 1.05), ("same", [1.05] + [1.0] * 11), ("value", 200)])
def test_twelve_groups_are_no_more_often_wrong(kind, truth):
    assert wrong(simulate(kind, truth, "skewed", 0.02, rounds=6, groups=12, trials=500)) <= 0.05


@pytest.mark.parametrize(
    ("kind", "truth", "size", "rounds", "verdict"),
    [
        ("better", 1.2, 0.05, 6, "holds"),
        ("same", 1.2, 0.05, 6, "contradicted"),
        ("same", 1.0, 0.02, 10, "holds"),
        ("ratio", 1.7, 0.02, 6, "holds"),
    ],
)
def test_a_clear_truth_is_decided_nine_times_in_ten(kind, truth, size, rounds, verdict):
    assert simulate(kind, truth, "normal", size, rounds, trials=600)[verdict] >= 0.9
