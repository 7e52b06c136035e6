"""How intervals and changes are shown."""

import re

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import costs
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import PlannedPoint
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.ratio_map import AHEAD
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import wording

from tests.support.reports import reported, small_study, steady


def test_no_interval_is_impossible_and_no_verdict_is_promised_to_a_noisy_run(tmp_path):
    claim = {"metric": "share", "compare": {}, "expect": {"kind": "value", "low": 60}}
    study = small_study(claim, {"metrics": {"share": {"unit": "%"}}})
    measure = steady(then=lambda sample: sample.metrics.update(share=(40, 60, 90)[sample.round - 1]))
    (found,) = reported(tmp_path, study, measure, rounds=3)
    assert re.search(r"99.8% interval [\d.]+% to 100%", found["reason"])
    assert "would have an even chance" in found["reason"]
    assert set(re.findall(r"interval \S+ to ([\d,.]+)%", (tmp_path / "report.html").read_text())) == {"100"}
    assert "104" not in wording.interval(5e-11, 104, 0.998, "s")
    assert wording.percent(0.99999) == "99.999%"


@pytest.mark.parametrize(("values", "is_blue"), [((0.7, 1.3, 2.4), False), ((1.3, 1.31, 1.32), True)])
def test_the_ratio_map_colours_only_what_is_shown(tmp_path, values, is_blue):
    reported(tmp_path, measure=lambda sample: steady(values[sample.round - 1])(sample), rounds=3)
    (chart,) = (tmp_path / "charts").glob("*xfs-over-ext4.svg")
    assert any(colour in chart.read_text() for colour in AHEAD[1:]) == is_blue


def test_a_chart_with_zeros_names_the_arithmetic_mean(tmp_path):
    reported(tmp_path, measure=steady(then=lambda it: it.metrics.update(rate=it.round % 2)))
    assert "Arithmetic means" in (tmp_path / "report.html").read_text()


def test_a_hung_sample_of_150_seconds_ends_in_minutes_however_large_the_shared_files():
    point = PlannedPoint(1, "w", {}, {}, seconds=150.3, timed=150, layout_bytes=630 * 2**30)
    assert 150 < costs.timeout(point) < 20 * 60


def test_both_ends_of_a_change_are_of_one_kind():
    assert wording.change(0.9, 1.25) == "-10.0% to +25.0%"
    assert wording.change(0.005, 0.03) == "0.005x to 0.03x"
    assert wording.change(2, float("inf")) == "+100.0% to +inf"
