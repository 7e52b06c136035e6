"""One filesystem against all the others, and the order of three or more."""

import json
import math
import random
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import places_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.ranking import rankings
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.measured import Measured, MeasuredHost
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import Request, Sample
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.exports import claims_json
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.stats.looks import with_fixed_rounds
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.axes import Variant
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.judging import judge
from scipy import stats

from tests.support.reports import fail
from tests.support.synthetic import environment, make_run

STUDY = """
filesystems: {{a: xfs, b: ext4, c: btrfs, {fourth}: ext3}}
workloads:
  w:
    tool: command
    run: echo 1
    matrix: {{files: [1, 2]}}
    metrics: {{rate: {{pattern: '(.+)', unit: op/s, better: {better}}}}}
claims:
  best: {{metric: rate, compare: {compare}, expect: {expect}, {more}}}
"""


@pytest.fixture
def study(tmp_path):
    def load(only=None, **parts):
        usual = {
            "fourth": "d",
            "better": "higher",
            "compare": "{filesystem: [a, others]}",
            "expect": "better",
        }
        (tmp_path / "s.yml").write_text(STUDY.format(**usual | {"more": ""} | parts))
        return load_study(tmp_path / "s.yml", "quick", only)

    return load


def run_of(study, levels, draw, noise=0.01, rounds=6, then=None, scale="quick"):
    samples = [
        Sample(
            "",
            "",
            "socket0",
            number + 1,
            1,
            Variant(filesystem=name),
            "w",
            {"files": files},
            "ok",
            "",
            {"rate": level},
        )
        for name, level in zip(study.filesystems, levels, strict=False)
        for files in (1, 2)
        for number in range(rounds)
    ]
    for sample in samples:
        sample.metrics["rate"] *= math.exp(draw.gauss(0, noise))
        if then:
            then(sample)
    stop = {"rounds": rounds, "seconds": None, "least": 0, "settles": None}
    plan = {"looks": with_fixed_rounds(rounds), "stop": stop, "targets": {}, "finished": True}
    host = MeasuredHost("h", environment(), plan, [], samples, samples, True)
    return Measured(Path(), Request("", "", "s", scale, 0, rounds, []), study, [host])


def judged(study, levels, **how):
    document = json.loads(claims_json(Summary(run_of(study, levels, random.Random(1), **how))))
    return document["claims"][0], document["rankings"]


def ranks(ranking):
    return {it["name"]: tuple(it["ranks"]) for it in ranking["standings"]}


@pytest.mark.parametrize(
    ("levels", "parts", "verdict", "said"),
    [
        ((150, 100, 120, 50), {}, "holds", "higher rate than c"),
        ((150, 100, 200, 50), {}, "contradicted", "lower rate than c"),
        ((150, 100, 100, 150), {}, "contradicted", "rate than d"),
        ((105, 50, 100, 50), {}, "inconclusive", "higher rate than c"),
        ((150, 100, 200, 50), {"more": "where: {filesystem: [a, b, d]}"}, "holds", "higher rate than b"),
        ((50, 100, 80, 90), {"better": "lower"}, "holds", "lower rate than c"),
        ((150, 100, 120, 50), {"more": "each: files"}, "holds", "higher rate than c"),
        ((150, 200, 200, 50), {"fourth": "others"}, "holds", "times the rate of others"),
        ((150, 100, 120), {"only": "filesystem=a,b,c"}, "inconclusive", "no samples for a over d"),
        ((150,), {"only": "filesystem=a"}, "not-testable", "has only a"),
        ((150, 100), {"only": "filesystem=b,c"}, "not-testable", "needs filesystem a"),
    ],
)
def test_one_must_beat_each_of_the_others(study, levels, parts, verdict, said):
    claim, _ = judged(study(**parts), levels)
    assert claim["verdict"] == verdict
    assert said in claim["reason"]


@pytest.mark.parametrize(
    ("levels", "only", "verdict", "said"),
    [
        ((100, 150, 120, 300), None, "holds", "c had 20% higher rate than a"),
        ((100, 150, 120, 50), None, "contradicted", "d had 50% lower rate than a"),
        ((100, 150, 120), "filesystem=a,b,c", "inconclusive", "no samples for d over a"),
    ],
)
def test_each_of_the_others_must_beat_a_baseline(study, levels, only, verdict, said):
    claim, _ = judged(study(only, compare="{filesystem: [others, a]}"), levels, noise=0)
    assert (claim["verdict"], said in claim["reason"]) == (verdict, True)
    assert [it["sides"] for it in claim["groups"]] == [["b", "a"], ["c", "a"], ["d", "a"]]
    assert claim["groups"][0]["ratio"] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"compare": "{filesystem: [others, others]}"}, "xfs, others"),
        ({"compare": "{filesystem: [others, a]}", "more": "where: {filesystem: a}"}, "no other filesystem"),
        ({"compare": "{backing: [ram, others]}"}, "not for backing"),
        ({"compare": "{files: [2, others]}", "expect": "{scaling: [1, 2]}"}, "or scaling"),
        ({"more": "where: {filesystem: a}"}, "no other filesystem"),
    ],
)
def test_a_comparison_that_cannot_work_is_refused(study, parts, said):
    with pytest.raises(FsrigError, match=said):
        study(**parts)


def test_a_rival_without_values_is_neither_beaten_nor_ranked(study):
    claim, (ranking,) = judged(study(), (150, 100, 120, 50), then=lambda s: s.filesystem == "d" and fail(s))
    assert (claim["verdict"], ranks(ranking)) == ("inconclusive", {"a": (1, 1), "c": (2, 2), "b": (3, 3)})
    assert ranking["remarks"] == ["Not ranked, because they have no values: d."]


def test_an_order_is_settled_only_where_the_intervals_show_it(study):
    levels = (100, 200, 100.1, 50)
    assert ranks(judged(study(), levels)[1][0]) == {"b": (1, 1), "a": (2, 3), "c": (2, 3), "d": (4, 4)}
    assert ranks(judged(study(better="lower"), levels)[1][0])["d"] == (1, 1)
    assert set(ranks(judged(study(), levels, rounds=2)[1][0]).values()) == {(1, 4)}
    assert judged(study(), levels, scale="smoke")[1] == []
    assert judged(study(), levels[:2])[1] == []


def test_a_point_with_the_opposite_order_is_named(study):
    def turn(sample):
        sample.metrics["rate"] *= 0.3 if (sample.filesystem, sample.point["files"]) == ("a", 2) else 1

    _, (ranking,) = judged(study(compare="{filesystem: [a, b]}"), (200, 100, 20, 10), then=turn)
    assert ranking["remarks"] == ["At files=2, b is better than a."]


def test_a_run_folder_is_ranked_with_scipys_intervals(study, tmp_path):
    draw, logs = random.Random(2), {}

    def measure(sample):
        sample.metrics["rate"] = draw.lognormvariate(-"abcd".index(sample.filesystem), 0.05)
        logs.setdefault((sample.filesystem, sample.point["files"]), []).append(
            math.log(sample.metrics["rate"])
        )

    make_run(tmp_path / "run", study(more="each: files"), measure)
    first, second = Summary(Run.open(tmp_path / "run").measured()).rankings
    assert (first.where, second.where) == ({"files": 1}, {"files": 2})
    ends = stats.ttest_rel(logs["b", 1], logs["a", 1]).confidence_interval(1 - 0.05 / 12)
    assert [first.standings[1].low, first.standings[1].high] == pytest.approx(list(map(math.exp, ends)))


@pytest.mark.parametrize("trials", [200, pytest.param(2000, marks=pytest.mark.long)])
def test_wrong_verdicts_and_orders_stay_under_5_percent(study, trials):
    loaded, draw = study(), random.Random(3)

    def share(levels, found, trials=trials):
        places = (places_of(run_of(loaded, levels, draw, noise=0.05))[0] for _ in range(trials))
        result = sum(map(found, places)) / trials
        print(levels, found.__name__, result)
        return result

    def holds(place):
        return judge(loaded, loaded.claims["best"], place.samples, 2).verdict == "holds"

    def contradicted(place):
        return judge(loaded, loaded.claims["best"], place.samples, 2).verdict == "contradicted"

    def ordered(place):
        return any(it.ahead_of for it in next(rankings(place)).standings)

    # The worst cases: one rival on the claim's edge, all of them on it, and four that are equal.
    assert share((105, 100, 50, 50), holds) <= 0.05
    assert share((105, 100, 100, 100), contradicted) <= 0.05
    assert share((100, 100, 100, 100), ordered) <= 0.05
    assert share((120, 100, 100, 100), holds, trials // 4) >= 0.9
    assert share((120, 100, 100, 130), contradicted, trials // 4) >= 0.9
