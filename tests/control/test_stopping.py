"""A run goes on until its claims are decided, and any run can go on further."""

import json
import math
import random
import re
import shutil
import statistics
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import findings_of, places_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan import stopping
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import going_on
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import opening, progress
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats import intervals, looks
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import judging
from scipy import stats
from statsmodels.tsa.stattools import acf

from tests.control.test_pool import PaperPool
from tests.support.reports import fail, small_study, steady
from tests.support.resuming import carry_on, reopen
from tests.support.simulation import advice, shares, watch, wrong
from tests.support.studies import PaperRun
from tests.support.synthetic import make_run

SAVED = Path(__file__).resolve().parents[1] / "data/runs"
FREE = {"expect": {"kind": "no-worse"}, "each": [], "where": {"bs": [4096], "threads": [1]}}


def swinging(ratio, swing):
    """The first side is `swing` above and below `ratio` in turn."""

    def measure(sample):
        off = ratio * math.exp(swing * (-1) ** sample.round)
        sample.metrics = {"rate": off if sample.filesystem == "xfs" else 1.0}

    return measure


def paper(ratio, swing, estimate=1, **asked):
    run = PaperRun(small_study(FREE, {"estimate": estimate}), until_decided=True, **asked)
    off = lambda block: ratio * math.exp(swing * (-1) ** block.round)  # noqa: E731
    run.value = lambda block, task: off(block) if block.filesystem == "xfs" else 1.0
    return run


def go(path, measure=None, most=None, host="alpha", **variables):
    """Resume the run with these variables, with blocks of 10 s. Returns its findings and its advice."""
    run = reopen(path, Run.open(path).study, [host], **variables)
    carry_on(run, host, measure or steady(), most, seconds=10)
    measured = Run.open(path).measured()
    findings = findings_of(measured, places_of(measured))
    return findings, going_on.advice(measured, findings)


def begun(path, claim=FREE, **asked):
    make_run(path, small_study(claim, {"estimate": 1}), blocks=0, **asked)
    return path


@pytest.mark.parametrize(
    ("study", "variables", "expected"),
    [
        ({}, {}, True),
        ({"rounds": 6}, {}, False),
        ({}, {"rounds": 6}, False),
        ({}, {"scale": "smoke"}, False),
        ({}, {"noise": "xfs"}, False),
    ],
)
def test_which_runs_go_on_until_decided(tmp_path, study, variables, expected):
    request = reopen(tmp_path / "run", small_study(**study), ["alpha"], **variables).request
    assert (request.until_decided, request.rounds) == (expected, 6)


def test_a_study_without_claims_takes_six_rounds():
    assert PaperRun(small_study(claims={}), until_decided=True).finish().blocks[-1].round == 6


def test_a_far_gap_is_decided_in_a_few_rounds_and_a_near_one_at_the_first_full_look():
    far, near = paper(2, 0.02).finish(), paper(1, 0.04).finish()
    assert [(it.verdict("c").verdict, it.blocks[-1].round) for it in (far, near)] == [
        ("holds", 3),
        ("holds", 20),
    ]
    assert {len(block.tasks) for block in near.blocks if block.round <= 3} == {4}
    assert {len(block.tasks) for block in near.blocks if block.round > 3} == {1}


def test_the_cap_is_half_an_hour_and_the_plan_says_so():
    run = paper(1 / 1.05, 0.1)
    run.setup = 25
    assert run.finish().verdict("c").verdict == "inconclusive" and 1680 < run.now < 1800
    assert 1700 < run.plan["seconds"] < 1800
    assert "at most 30 min" in stopping.describe(run.request, run.plan)


def test_a_long_study_gets_three_times_its_six_rounds_and_is_not_cut():
    run, six = paper(1, 0.1, estimate=600), PaperRun(small_study(FREE, {"estimate": 600}))
    assert run.plan["stop"]["seconds"] == pytest.approx(3 * six.plan["seconds"], abs=60)
    assert run.plan["targets"]["scratch"]["points"] == six.plan["targets"]["scratch"]["points"]


def test_the_first_full_look_is_early_where_the_cap_does_not_allow_twenty_rounds():
    assert PaperRun(small_study(workload={"estimate": 600}), until_decided=True).plan["looks"]["first"] == 4


def test_a_host_far_slower_than_its_estimate_still_reaches_the_first_full_look():
    run = paper(1 / 1.05, 0.1)
    run.setup = 1000
    assert run.finish().blocks[-1].round == 20


def test_a_claim_that_lacks_values_is_given_up_after_six_rounds(tmp_path):
    broken = steady(then=lambda sample: sample.filesystem == "xfs" and fail(sample))
    (finding,), advised = go(begun(tmp_path, until_decided=True), broken)
    assert Run.open(tmp_path).host("alpha").reached == 6
    assert (finding.result.verdict, advised) == ("inconclusive", ("", ""))


def test_a_verdict_is_announced_once_and_stays(tmp_path):
    run, said = reopen(begun(tmp_path, until_decided=True), small_study(FREE, {"estimate": 1}), ["alpha"]), []
    run.on_decision = lambda it: said.append(progress.announcement(run, run.host("alpha"), it))
    carry_on(run, "alpha", swinging(0.5, 0.001))
    assert said == ['alpha: after round 3, the claim "c" is contradicted on socket0.']
    (finding,), _ = go(tmp_path, swinging(2, 0), rounds=30)
    assert (finding.result.verdict, finding.result.rounds) == ("contradicted", 3)


def test_the_report_repeats_only_the_looks_that_settled_something(tmp_path, monkeypatch):
    def measure(sample):
        (swinging(2, 0.001) if sample.point["bs"] == 4096 else swinging(1.05, 0.1))(sample)

    go(begun(tmp_path, {}, until_decided=True), measure, rounds=25)
    calls, judge = [], judging.judge
    monkeypatch.setattr(judging, "judge", lambda *given: calls.append(1) or judge(*given))
    (finding,), _ = go(tmp_path)
    assert [(it.verdict, it.rounds) for it in finding.result.groups] == [("holds", 3), ("inconclusive", 25)]
    assert len(calls) == 2


def test_fixed_rounds_are_judged_at_95_percent_and_every_other_look_more_strictly(tmp_path):
    begun(tmp_path, rounds=6)
    steps = (({}, 9), ({}, 2), ({}, None), ({"rounds": 8}, 1), ({"rounds": 8}, None), ({"rounds": 32}, None))
    found = [go(tmp_path, most=most, **asked)[0][0].result for asked, most in steps]
    assert [it.rounds for it in found] == [4, 5, 6, 6, 8, 32]
    assert [it.confidence for it in found] == pytest.approx([0.99975, 0.999875, 0.95, 0.95, 0.992, 0.996])


@pytest.mark.parametrize(
    "asked", [{"rounds": 6}, {"budget": 200.0}, {"rounds": 4, "fixed_rounds": True, "budget": 900.0}]
)
def test_the_time_that_the_report_names_decides_the_claim(tmp_path, asked):
    measure = swinging(1, 0.07)
    (before,), (sentence, typed) = go(begun(tmp_path, **asked), measure)
    assert before.result.verdict == "inconclusive" and "claims need about" in sentence
    points = Run.open(tmp_path).host("alpha").plan["targets"]["socket0"]["points"]
    budget = re.fullmatch(rf"-e bench_run={tmp_path.name} -e bench_budget=(\d+m)", typed)[1]
    (after,), advised = go(tmp_path, measure, budget=budget)
    assert (after.result.verdict, advised) == ("holds", ("", ""))
    run = reopen(tmp_path, Run.open(tmp_path).study, ["alpha"], budget=budget)
    assert opening.is_finished(run, "alpha") and run.request.budget == asked.get("budget")
    assert run.host("alpha").plan["targets"]["socket0"]["points"] == points


def test_a_run_goes_on_as_often_as_asked_and_the_same_command_adds_nothing(tmp_path):
    begun(tmp_path, budget=200.0)
    reached = []
    for asked in ({}, {"budget": 400}, {"budget": 400, "rounds": 25}, {"budget": 700, "rounds": 25}):
        for _ in range(2):
            go(tmp_path, swinging(1 / 1.05, 0.1), **asked)
            reached.append(Run.open(tmp_path).host("alpha").reached)
    # Rounds of 20 s, in what a budget leaves after provisioning and the report.
    assert reached == [8, 8, 18, 18, 25, 25, 33, 33]
    with pytest.raises(FsrigError, match="bench_budget was 200"):
        go(tmp_path, budget=100)


def test_a_study_without_claims_fills_the_time_that_it_is_given(tmp_path):
    make_run(tmp_path, small_study(claims={}), blocks=0, rounds=2)
    go(tmp_path)
    go(tmp_path, budget=200)
    assert Run.open(tmp_path).host("alpha").reached == 8


def test_a_budget_of_format_2_goes_on_beyond_its_24_rounds(tmp_path):
    path = shutil.copytree(SAVED / "format-2-budget", tmp_path / "run")
    host = path / "hosts/local"
    lines = [json.loads(line) for line in (host / "samples.jsonl").read_text().splitlines()]
    metric = Run.open(path).study.claims["alike"].metric

    def noisy(number, filesystem):
        return 1.05 * math.exp(0.2 * (-1) ** number) if filesystem == "xfs" else 1.0

    for line in (it for it in lines if it["round"] > 6):
        line["metrics"][metric] *= noisy(line["round"], line["filesystem"])
    (host / "samples.jsonl").write_text("".join(json.dumps(it) + "\n" for it in lines))
    measure = lambda it: it.metrics.update({metric: noisy(it.round, it.filesystem)})  # noqa: E731
    findings, _ = go(path, measure, host="local", rounds=30)
    rounds = {it.id: (it.result.verdict, max(group.rounds for group in it.result.groups)) for it in findings}
    assert rounds == {"shorter": ("holds", 4), "alike": ("inconclusive", 30), "longer": ("contradicted", 4)}


@pytest.mark.parametrize(
    "saved", [it for it in sorted(SAVED.iterdir()) if "pmem" not in it.name], ids=lambda it: it.name
)
def test_saved_runs_keep_their_levels_and_intervals(saved):
    run = Run.open(saved).measured()
    old = json.loads((saved / "claims.json").read_text())["claims"]
    for finding, claim in zip(findings_of(run, places_of(run)), old, strict=True):
        assert finding.result.confidence == claim["confidence"]
        assert [it.rounds for it in finding.result.groups] == [it["rounds"] for it in claim["groups"]]
        assert [it.low for it in finding.result.groups] == pytest.approx(
            [it["low"] for it in claim["groups"]]
        )


@pytest.mark.parametrize(
    ("written_as", "earlier", "level"),
    [(2, [], 0.95), (2, [2], 0.95), (2, [3], 0.99), (2, [3, 6], 0.995), (1, [3], 0.95)],
)
def test_an_extended_run_of_an_earlier_format_keeps_its_level(written_as, earlier, level):
    request = Request("", "", "s", "quick", 0, 9, [], format=written_as, earlier_rounds=earlier)
    plan = {"checkpoints": None, "confidence": 0.95, "asked_rounds": 9, "finished": True}
    migrate.add_stopping_rule(plan, request)
    assert looks.Looks.of(plan).last(9) == looks.Look(level)


def test_a_pool_goes_on_until_its_claim_is_decided(tmp_path):
    run = PaperPool(
        tmp_path, ratios=dict.fromkeys(["rack1", "rack2", "rack3"], 1.07), rounds=6, until_decided=True
    )
    measured = run.finish().measured()
    (finding,) = findings_of(measured, places_of(measured))
    assert finding.result.verdict == "holds" and 6 < run.run.reread().lead.reached <= 22


@pytest.mark.parametrize(
    ("metric", "needed"), [("rate", "a drop of up to 4.8%"), ("wait", "a rise of up to 5%")]
)
def test_an_open_claim_says_what_is_known(tmp_path, metric, needed):
    def measure(sample):
        swinging(1, 0.1)(sample)
        sample.metrics["wait"] = sample.metrics["rate"]

    (finding,), _ = go(begun(tmp_path, FREE | {"metric": metric}, rounds=6), measure)
    low, high = map(math.exp, stats.ttest_1samp([0.1, -0.1] * 3, 0).confidence_interval())
    assert (
        f"interval {1 - low:.1%} lower to {high - 1:.1%} higher). The claim allows {needed}."
        in finding.reason
    )


def test_the_widening_rests_on_the_correlation_that_statsmodels_finds():
    draw, values = random.Random(1), [0.0]
    while len(values) < 40:
        values.append(0.4 * values[-1] + draw.gauss())
    high = acf(values, nlags=1)[1] + 1 / 40 + 40**-0.5
    assert intervals.of_rounds(values).widened.error == pytest.approx(
        stats.sem(values) * math.sqrt((1 + high) / (1 - high))
    )
    assert intervals.of_rounds(values[:16]).serial == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "noise", "most"),
    [(looks.with_fixed_rounds(6), "normal", 0.05), (looks.until_decided(20), "dependent", 0.08)],
)
def test_looking_after_every_round_keeps_wrong_verdicts_rare(rule, noise, most):
    assert wrong(shares(watch(rule, "better", 1.05, noise, 0.05, 60, trials=500))) <= most


def test_the_advice_comes_true_four_times_in_five():
    found = advice("better", (1.1, 1.2), 0.05, 3, 1, trials=60)
    settled = [done for prospect, done in found if prospect and prospect.is_likely]
    assert len(settled) > 20 and statistics.fmean(settled) >= 0.8
