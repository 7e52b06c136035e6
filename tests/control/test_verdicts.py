"""Verdicts on run folders with chosen values, as claims.json gives them."""

import math

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.narrow import keep_only

from tests.support.reports import fail, reported, small_study, steady
from tests.support.synthetic import environment, target

CORES = {"matrix": {"bs": [4096], "threads": [{"first": 1, "last": "cores"}]}, "per_core": ["threads"]}


@pytest.mark.parametrize(
    ("expect", "metric", "xfs", "verdict"),
    [
        ({"kind": "better"}, "rate", 1.3, "holds"),
        ({"kind": "better"}, "rate", 1.02, "contradicted"),
        ({"kind": "better"}, "rate", 1.05, "inconclusive"),
        ({"kind": "better"}, "wait", 1.3, "contradicted"),
        ({"kind": "better"}, "wait", 0.7, "holds"),
        ({"kind": "worse"}, "rate", 0.7, "holds"),
        ({"kind": "worse"}, "wait", 1.3, "holds"),
        ({"kind": "same"}, "rate", 1.02, "holds"),
        ({"kind": "same"}, "rate", 0.9, "contradicted"),
        ({"kind": "no-worse"}, "rate", 0.98, "holds"),
        ({"kind": "no-worse"}, "wait", 0.5, "holds"),
        ({"kind": "no-worse"}, "wait", 1.2, "contradicted"),
        ({"kind": "ratio", "low": 1.5, "high": 1.9}, "wait", 1.7, "holds"),
        ({"kind": "ratio", "low": 1.5, "high": 1.9}, "rate", 1.47, "contradicted"),
        ({"kind": "ratio", "high": 0.2}, "rate", 0.1, "holds"),
    ],
)
def test_each_expectation_follows_the_metrics_direction(tmp_path, expect, metric, xfs, verdict):
    (claim,) = reported(tmp_path, small_study({"expect": expect, "metric": metric}), steady(xfs))
    assert claim["verdict"] == verdict
    assert [group["where"] for group in claim["groups"]] == [{"bs": 4096}, {"bs": 65536}]
    assert claim["groups"][0]["ratio"] == pytest.approx(xfs, rel=0.002)


@pytest.mark.parametrize(("cores", "verdict"), [(1, "not-testable"), (2, "contradicted"), (4, "holds")])
def test_scaling_is_between_the_ends_of_the_targets_own_axis(tmp_path, cores, verdict):
    def by_root(sample):
        sample.metrics["rate"] *= math.sqrt(sample.point["threads"])

    claim = {"compare": {"threads": ["max", "min"]}, "expect": {"kind": "scaling", "high": 0.6}}
    hosts = {"alpha": environment({"t": target(cores)})}
    (found,) = reported(tmp_path, small_study(claim, CORES), steady(then=by_root), hosts=hosts)
    assert found["verdict"] == verdict


@pytest.mark.parametrize("value", [0, 512, 2097152])
def test_an_exact_mechanism_is_judged_even_at_smoke_scale(tmp_path, value):
    claim = {"metric": "extents", "compare": {}, "expect": {"kind": "value", "low": value, "high": value}}
    measure = steady(then=lambda sample: sample.metrics.update(extents=value))
    (found,) = reported(tmp_path, small_study(claim), measure, scale="smoke", rounds=3)
    assert found["verdict"] == "holds"


def test_a_share_that_is_mostly_zero_is_within_a_range_from_zero(tmp_path):
    claim = {"metric": "extents", "compare": {}, "expect": {"kind": "value", "low": 0, "high": 5}}
    measure = steady(then=lambda sample: sample.metrics.update(extents=0.5 * (sample.round == 2)))
    (found,) = reported(tmp_path, small_study(claim), measure)
    assert (found["verdict"], found["groups"][0]["low"]) == ("holds", 0)


def test_smoke_gives_no_timing_verdict(tmp_path):
    (claim,) = reported(tmp_path, scale="smoke")
    assert {claim["verdict"], *(group["verdict"] for group in claim["groups"])} == {"not-testable"}
    assert "smoke" in claim["reason"]


@pytest.mark.parametrize("rounds", [1, 2])
def test_under_three_rounds_nothing_is_decided(tmp_path, rounds):
    (claim,) = reported(tmp_path, measure=steady(10), rounds=rounds)
    assert (claim["verdict"], claim["more_rounds"]) == ("inconclusive", 3 - rounds)


@pytest.mark.slow
def test_the_rounds_that_it_asks_for_settle_it(tmp_path):
    def swing(sample):
        sample.metrics["rate"] = 100 * (1.15 * (1.06 if sample.round % 2 else 1 / 1.06)) ** (
            sample.filesystem == "xfs"
        )

    (before,) = reported(tmp_path / "a", measure=steady(then=swing), rounds=4)
    assert before["verdict"] == "inconclusive"
    assert f"About {before['more_rounds']} more rounds" in before["reason"]
    (after,) = reported(tmp_path / "b", measure=steady(then=swing), rounds=4 + before["more_rounds"])
    assert after["verdict"] == "holds"


@pytest.mark.parametrize(
    ("xfs", "ext4", "verdict", "ratio"),
    [
        (0, 0, "contradicted", 1),
        (0, 5, "holds", 0),
        (5, 0, "contradicted", None),
        (-1, 5, "inconclusive", None),
    ],
)
def test_zeros_are_values(tmp_path, xfs, ext4, verdict, ratio):
    measure = steady(then=lambda s: s.metrics.update(extents=xfs if s.filesystem == "xfs" else ext4))
    (claim,) = reported(tmp_path, small_study({"metric": "extents"}), measure)
    assert (claim["verdict"], claim["groups"][0]["ratio"]) == (verdict, ratio)


def test_a_zero_in_some_rounds_leaves_no_ratio(tmp_path):
    measure = steady(
        then=lambda s: s.metrics.update(rate=0) if (s.round, s.filesystem) == (2, "ext4") else None
    )
    (claim,) = reported(tmp_path, measure=measure)
    assert claim["verdict"] == "inconclusive"
    assert "zero" in claim["reason"]


@pytest.mark.parametrize("lost", [{"bs": 65536}, {"bs": 65536, "threads": 2}])
@pytest.mark.parametrize(("xfs", "verdict"), [(1.3, "inconclusive"), (0.7, "contradicted")])
def test_a_claim_with_a_gap_never_holds(tmp_path, lost, xfs, verdict):
    def crash(sample):
        if sample.filesystem == "ext4" and lost.items() <= sample.point.items():
            fail(sample, "crashed")

    (claim,) = reported(tmp_path, measure=steady(xfs, then=crash))
    assert claim["verdict"] == verdict
    assert verdict == "contradicted" or ("bs=64k" in claim["reason"] and "crashed" in claim["reason"])


def test_a_group_that_bench_only_dropped_is_a_gap(tmp_path):
    study = small_study()
    keep_only(study, "bs=4096")
    (claim,) = reported(tmp_path, study)
    assert claim["verdict"] == "inconclusive"
    assert "no samples for bs=64k" in claim["reason"]


def test_a_failed_sample_costs_its_round_and_does_not_move_the_ratio(tmp_path):
    def uneven(sample):
        if sample.filesystem == "xfs" and sample.point["threads"] == 2:
            sample.metrics["rate"] *= 4
            if sample.round == 3:
                fail(sample)

    (claim,) = reported(tmp_path, measure=steady(1, then=uneven))
    assert claim["verdict"] == "holds"
    assert (claim["groups"][0]["rounds"], claim["groups"][0]["ratio"]) == (5, pytest.approx(2, rel=0.002))
    assert any("1 round" in remark for remark in claim["remarks"])


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ({"needs": {"cores": 16}}, "16 cores"),
        ({"needs": {"dax": True}}, "DAX"),
        ({"needs": {"kinds": ["raid"]}}, "raid"),
        ({"where": {"threads": [{"first": 16, "last": None}]}}, "threads 16.."),
        ({"compare": {"filesystem": ["xfs", "btrfs"]}}, "btrfs"),
        ({"compare": {"backing": ["ram", "disk"]}}, "backing is ram"),
        ({"workload": "gone"}, "gone"),
        ({"metric": "spin"}, "spin"),
    ],
)
def test_what_cannot_be_tested_says_why(tmp_path, claim, reason):
    hosts = {"alpha": environment({"t": target(kind="loop")})}
    (found,) = reported(tmp_path, small_study(claim), hosts=hosts, rounds=3)
    assert found["verdict"] == "not-testable"
    assert reason in found["reason"]


def test_a_side_that_cannot_work_is_not_testable(tmp_path):
    measure = steady(
        then=lambda s: fail(s, "skipped", "No such mount option.") if s.filesystem == "xfs" else None
    )
    (claim,) = reported(tmp_path, measure=measure)
    assert claim["verdict"] == "not-testable"
    assert "No such mount option." in claim["reason"]


def test_backings_are_compared_across_two_targets(tmp_path):
    hosts = {"alpha": environment({"r": target(kind="loop", backing="ram"), "d": target(kind="disk")})}
    study = small_study({"compare": {"backing": ["ram", "disk"]}, "each": ["filesystem"]})
    measure = steady(then=lambda s: s.metrics.update(rate=s.metrics["rate"] * (2 if s.target == "r" else 1)))
    (claim,) = reported(tmp_path, study, measure, hosts=hosts)
    assert (claim["target"], claim["verdict"]) == ("r+d", "holds")
    assert [group["ratio"] for group in claim["groups"]] == pytest.approx([2, 2])
    assert "Loop storage" in claim["emulation"]


def test_targets_are_judged_apart(tmp_path):
    hosts = {"alpha": environment({"a": target(), "b": target()})}
    claims = reported(tmp_path, measure=lambda s: steady(1.3 if s.target == "a" else 0.7)(s), hosts=hosts)
    assert {claim["target"]: claim["verdict"] for claim in claims} == {"a": "holds", "b": "contradicted"}


def test_a_point_that_opposes_its_group_is_named(tmp_path):
    def dissent(sample):
        if (sample.filesystem, sample.point) == ("xfs", {"bs": 4096, "threads": 2}):
            sample.metrics["rate"] *= 0.4

    (claim,) = reported(tmp_path, measure=steady(2, then=dissent))
    assert claim["verdict"] == "holds"
    assert claim["remarks"] == [
        "Judged alone, these points would disagree with the average: bs=4k threads=2 (ratio 0.800)."
    ]


def test_differences_that_may_explain_a_result_are_pointed_out(tmp_path):
    def unlike(sample):
        is_xfs = sample.filesystem == "xfs"
        sample.proof["page_size"] = 2**21 if is_xfs else 4096
        sample.metrics["device_read"] = 0 if is_xfs else 2**30
        sample.flags = {"cached": "Nothing came from the device."} if is_xfs else {}
        sample.monitors = {"perf": {"event": "cycles", "symbols": {"spin": 7.5 if is_xfs else 20, "copy": 9}}}

    (claim,) = reported(tmp_path, measure=steady(then=unlike))
    remarks = " ".join(claim["remarks"])
    assert "xfs got 2 MiB, and ext4 got 4 KiB" in remarks
    assert '"cached" in 24 of 24 samples of xfs' in remarks
    assert "ext4 read 1 GiB" in remarks
    assert "ext4 spends more of its time in spin: 20.0%, against 7.5% for xfs" in remarks
    assert "<td>-12.50</td>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("statistic", "metric", "shown"),
    [
        ("best", "rate", "best of 3 rounds, as in the publication: 3"),
        ("best", "wait", "best of 3 rounds, as in the publication: 1.000"),
        ("mean", "rate", "mean of 3 rounds, as in the publication: 2"),
        ("single", "rate", "first round alone, as in the publication: 1.000"),
    ],
)
def test_the_publications_statistic_is_shown(tmp_path, statistic, metric, shown):
    study = small_study({"metric": metric}, source={"title": "T", "statistic": statistic, "repeats": 3})
    reported(tmp_path, study, lambda s: s.metrics.update({metric: s.round if s.filesystem == "xfs" else 1}))
    assert f"{shown} " in " ".join((tmp_path / "details.txt").read_text().split())
