"""What a plan promises to decide, what extending and stopping cost, and how intervals are shown."""

import math
import random
import re
import statistics

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.units import parse_time
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import costs, power
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.forecast import Forecast
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.points import PlannedPoint
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.ratio_map import AHEAD
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import wording
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge
from scipy import stats

from tests.support.reports import report_again, reported, small_study, steady
from tests.support.resuming import carry_on, reopen
from tests.support.simulation import advice, extending, watching, wrong
from tests.support.studies import PaperRun
from tests.support.synthetic import make_run


@pytest.mark.parametrize("df", [2, 5, 23, 499])
@pytest.mark.parametrize("confidence", [0.95, 0.998])
def test_the_plans_own_quantile_is_scipys(df, confidence):
    expected = stats.t.ppf((1 + confidence) / 2, df)
    assert power.quantile(df, confidence) == pytest.approx(expected, rel=0.01)


def test_the_forecast_is_what_the_verdict_code_gives():
    study, draw = small_study({"expect": {"kind": "same"}}), random.Random(1)
    run, held = PaperRun(study, rounds=6).finish(), []
    for _ in range(400):
        blocks = {block.id: draw.gauss(0, 0.006) for block in run.blocks}
        for sample in run.samples:
            sample.metrics["rate"] = math.exp(blocks[sample.block] + draw.gauss(0, 0.03))
        held.append(judge(study, study.claims["c"], run.samples, 2).verdict == "holds")
    forecast = Forecast(study, run.request, run.environment, 0.03)
    (chance,) = forecast.chances([forecast._with_claims(*run.schedule.parts.values())], 6, 0.95)
    assert chance == pytest.approx(statistics.fmean(held), abs=0.07)


def test_the_budget_that_a_plan_names_is_likely_to_decide_all():
    def said(**asked):
        run = PaperRun(small_study({"expect": {"kind": "same"}}), rounds=3, **asked)
        return Forecast(run.study, run.request, run.environment, 0.03).sentence(run.plan)

    assert "vary by 3%" in said() and "decide 0 of the 1 claim" in said()
    assert "decide 1 of the 1 claim" in said(budget=parse_time(re.search(r"bench_budget=(\w+)", said())[1]))


@pytest.mark.slow
def test_watching_and_extending_keep_wrong_verdicts_to_one_in_twenty():
    assert wrong(extending(watching, "better", 1.05, 0.05, 3, trials=300)) <= 0.05


def test_the_advice_comes_true_four_times_in_five():
    settled = [done for more, done in advice("better", (1.1, 1.2), 0.05, 3, 1, trials=80) if more]
    assert len(settled) > 20 and statistics.fmean(settled) >= 0.8


def test_each_extension_is_judged_more_strictly_and_so_is_an_unfinished_run(tmp_path):
    study, levels = small_study(), []
    make_run(tmp_path, study, steady(), rounds=3)
    for rounds, most in ((4, None), (6, 2), (6, None)):
        carry_on(reopen(tmp_path, study, ["alpha"], rounds=rounds), "alpha", steady(), most)
        levels.append(report_again(tmp_path)[0]["confidence"])
    assert levels == pytest.approx([0.99, 0.999, 0.995])


def test_a_run_with_a_budget_refuses_more_rounds(tmp_path):
    make_run(tmp_path, small_study(), steady(), rounds=3, budget=3600, blocks=2)
    with pytest.raises(FsrigError, match="bench_rounds cannot add"):
        reopen(tmp_path, small_study(), ["alpha"], rounds=30)


def test_no_interval_is_impossible_and_noise_is_called_noise(tmp_path):
    claim = {"metric": "share", "compare": {}, "expect": {"kind": "value", "low": 60}}
    study = small_study(claim, {"metrics": {"share": {"unit": "%"}}})
    measure = steady(then=lambda sample: sample.metrics.update(share=(40, 60, 90)[sample.round - 1]))
    (found,) = reported(tmp_path, study, measure, rounds=3)
    assert re.search(r"99.8% interval: [\d.]+% to 100%", found["reason"])
    assert "vary so much" in found["reason"]
    assert set(re.findall(r"interval: \S+ to ([\d,.]+)%", (tmp_path / "report.html").read_text())) == {"100"}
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
