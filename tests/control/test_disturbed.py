"""What a disturbed sample does to the plan and to a verdict."""

import pytest

from tests.support.reports import reported, small_study, steady
from tests.support.studies import PaperRun

SAID = "Other processes, mainly make (pid 7), used 50% of the sample's CPU time."


def disturbing(*names, share=0.5, kind="cpu"):
    """These filesystems lose that share of their rate to a neighbour."""

    def then(sample):
        if sample.filesystem in names:
            sample.metrics["rate"] *= 1 - share
            sample.metrics["wait"] /= 1 - share
            sample.proof["others"] = {kind: share, f"{kind}_by": "make (pid 7)"}
            sample.flags = {"disturbed": SAID} if share >= 0.1 else {}

    return then


@pytest.mark.parametrize("metric", ["rate", "wait"])
@pytest.mark.parametrize("kind", ["worse", "same", "no-worse"])
@pytest.mark.parametrize(("share", "taken"), [(0.5, "cpu"), (0.08, "cpu"), (0.9, "device")])
@pytest.mark.slow
def test_a_neighbour_of_one_of_two_twins_decides_nothing(tmp_path, metric, kind, share, taken):
    study = small_study({"metric": metric, "expect": {"kind": kind}})
    (claim,) = reported(tmp_path, study, steady(1, then=disturbing("xfs", share=share, kind=taken)))
    assert claim["verdict"] == "inconclusive"
    assert "other processes disturbed the samples of xfs" in claim["reason"]
    assert "make (pid 7)" in claim["reason"]


@pytest.mark.parametrize(
    ("xfs", "then"),
    [
        (1.3, disturbing("xfs", "ext4")),
        (3, disturbing("xfs")),
        (3, disturbing("ext4", share=0.2)),
    ],
    ids=["both alike", "the winner", "too little to explain it"],
)
def test_a_verdict_stands_where_the_neighbour_cannot_explain_it(tmp_path, xfs, then):
    (claim,) = reported(tmp_path, measure=steady(xfs, then=then))
    assert claim["verdict"] == "holds"
    assert any('Flagged "disturbed"' in remark for remark in claim["remarks"])


def test_a_busy_cpu_changes_no_count(tmp_path):
    study = small_study({"metric": "extents", "expect": {"kind": "same"}})
    (claim,) = reported(tmp_path, study, steady(1, then=disturbing("xfs")))
    assert claim["verdict"] == "holds"


@pytest.mark.parametrize(("xfs", "verdict"), [(100, "holds"), (50, "contradicted")])
def test_a_value_that_was_the_same_in_every_round_was_not_disturbed(tmp_path, xfs, verdict):
    def then(sample):
        disturbing("xfs")(sample)
        sample.metrics["rate"] = xfs if sample.filesystem == "xfs" else 100

    study = small_study({"metric": "rate", "expect": {"kind": "same"}})
    (claim,) = reported(tmp_path, study, steady(1, then=then))
    assert claim["verdict"] == verdict


def carried_out(is_disturbed, mode="retake", **asked):
    run = PaperRun(small_study(rounds=3), **asked)
    run.plan["disturbed"] = mode
    while block := run.step():
        for sample in run.samples[-len(block.tasks) :]:
            sample.flags = {"disturbed": SAID} if is_disturbed(sample) else {}
    return run


def one_point(sample):
    return (sample.round, sample.filesystem, sample.point) == (2, "xfs", {"bs": 4096, "threads": 1})


def test_a_disturbed_sample_is_retaken_once_at_once_and_alone():
    run = carried_out(one_point)
    ((place, again),) = [(place, it) for place, it in enumerate(run.blocks) if it.attempt > 1]
    assert again.slot == run.blocks[place - 1].slot
    assert [task.point for task in again.tasks] == [{"bs": 4096, "threads": 1}]
    assert len(run.samples) == 3 * 2 * 4 + 1


@pytest.mark.parametrize("asked", [{"mode": "flag"}, {"scale": "smoke"}])
def test_nothing_is_retaken_where_that_is_not_wanted(asked):
    assert {block.attempt for block in carried_out(one_point, **asked).blocks} == {1}


def test_a_host_that_stays_busy_does_not_double_the_run():
    assert [block.attempt for block in carried_out(lambda _: True).blocks] == [1, 2, 1, 2, 1, 1, 1, 1]


def test_retakes_keep_to_a_budget():
    run = carried_out(lambda sample: sample.attempt == 1, budget=900.0)
    assert any(block.attempt > 1 for block in run.blocks)
    assert run.now <= 900
