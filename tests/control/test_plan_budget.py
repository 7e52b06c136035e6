"""A budget is kept, and spent where it decides something."""

import math
import random
import re

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.units import parse_time
from ansible_collections.fsrig.testbed.plugins.plugin_utils.plan.planner import make_plan, progress
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records import migrate

from benchmarks import budget as simulation
from tests.support.studies import PaperRun, load, target

HOUR = 3600
STUDY = """
rounds: 3
filesystems: [xfs, ext4]
workloads:
  w:
    tool: fio
    matrix: {rw: [read, write, randread], numjobs: 1..cores}
    options: {ioengine: psync, size: 4m, runtime: 120, ramp_time: 30, prewrite: true, direct: 1}
claims:
  writes: {metric: iops, where: {rw: write, numjobs: 11..},
    compare: {filesystem: [xfs, ext4]}, expect: better}
  reads: {metric: iops, where: {rw: read}, compare: {numjobs: [6, 1]}, each: filesystem, expect: same}
"""
# Direct overwrites of memory do not depend on their length, and so need no check.
HOST = {"scratch": target(cores=16, backing="ram")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return load(tmp_path_factory.mktemp("study"), STUDY)


def noisy(run):
    """`writes` plainly holds, and `reads` is too noisy ever to settle."""
    rng = random.Random(0)

    def value(block, task):
        if task.point["rw"] == "write":
            return (2 if block.filesystem == "xfs" else 1) * math.exp(rng.gauss(0, 0.01))
        return 2 ** (block.round % 2 * 2 - 1) if task.point["numjobs"] == 6 else 1.0

    run.value = value
    return run


def tasks(run):
    return [task for block in run.blocks for task in block.tasks]


def last_round(run, rw):
    return max(sample.round for sample in run.samples if sample.point["rw"] == rw)


def test_without_a_budget_a_study_runs_as_written(study):
    run = noisy(PaperRun(study, HOST)).finish()
    assert (run.plan["notes"], run.plan["stop"]["seconds"], len(run.samples)) == ([], None, 3 * 2 * 48)
    assert {(task.settings["runtime"], task.settings["ramp_time"]) for task in tasks(run)} == {(120, 30)}


def test_a_budget_thins_and_shortens_keeps_the_named_counts_and_says_so(study):
    run = noisy(PaperRun(study, HOST, budget=2 * HOUR)).finish()
    counts = {task.point["numjobs"] for task in tasks(run)}
    assert {1, 6, 11, 16} <= counts and len(counts) == 7
    ((runtime, ramp),) = {(task.settings["runtime"], task.settings["ramp_time"]) for task in tasks(run)}
    assert 3 <= runtime < 120 and ramp == math.ceil(runtime / 4)
    notes = " ".join(run.plan["notes"])
    assert f"runtime cut from 120 s to {runtime} s" in notes and "out of 1..16" in notes
    assert "no claim needs" in notes


def test_a_settled_claim_is_measured_no_further_and_the_report_agrees(study):
    run = noisy(PaperRun(study, HOST, budget=2 * HOUR)).finish()
    last = run.blocks[-1].round
    assert [last_round(run, rw) for rw in ("randread", "write", "read")] == [3, 3, last]
    assert last > 24 and 0.95 * 2 * HOUR < run.now < 2 * HOUR
    verdicts = [run.verdict(claim, 16) for claim in study.claims]
    assert [(it.verdict, it.rounds) for it in verdicts] == [("holds", 3), ("inconclusive", last)]
    assert progress(run.schedule) == {"done": len(run.samples), "total": len(run.samples), "seconds_left": 0}


def test_a_settled_group_is_measured_no_further_though_its_claim_is_open(study):
    def value(block, task):
        is_noisy = (task.point["numjobs"], block.filesystem) == (6, "xfs")
        return 2 ** (block.round % 2 * 2 - 1) if is_noisy else 1 + block.round / 1000

    run = PaperRun(study, HOST, budget=2 * HOUR)
    run.value = value
    reads = [sample for sample in run.finish().samples if sample.point["rw"] == "read"]
    last = run.blocks[-1].round
    assert {sample.filesystem: sample.round for sample in reads} == {"ext4": 3, "xfs": last}
    groups = run.verdict("reads", 16).groups
    assert [(it.verdict, it.rounds) for it in groups] == [("inconclusive", last), ("holds", 3)]


def test_a_plan_of_format_1_keeps_its_three_looks_at_whole_claims(study):
    run = noisy(PaperRun(study, HOST, budget=2 * HOUR))
    del run.plan["looks"], run.plan["stop"]
    run.plan |= {"checkpoints": [6, 12, 24], "confidence": 0.98}
    migrate.add_stopping_rule(run.plan, run.request)
    assert [last_round(run.finish(), rw) for rw in ("write", "read")] == [6, 24]


def test_the_estimate_follows_how_long_a_host_took_to_give_its_facts(study):
    run = PaperRun(study, HOST)
    slow = run.environment | {"module_seconds": {"task": 12.0, "cpu": 4.0}}
    quick = run.environment | {"module_seconds": {"task": 0.1, "cpu": 0.1}}
    assert make_plan(study, run.request, quick)["seconds"] == pytest.approx(run.plan["seconds"] - 6 * 1.5)
    assert make_plan(study, run.request, slow)["seconds"] > run.plan["seconds"] + 6 * 25 + 288 * 3


def test_an_ample_budget_shortens_nothing(study):
    run = noisy(PaperRun(study, HOST, budget=100 * HOUR))
    assert {task.settings["runtime"] for task in run.step().tasks} == {120}
    assert len(run.blocks[0].tasks) == 48


@pytest.mark.parametrize(("setup", "slowdown", "provisioning"), [(300, 1, 5), (3, 3, 5), (3, 1, 2400)])
def test_a_slow_host_gets_fewer_whole_rounds_within_the_budget(study, setup, slowdown, provisioning):
    run = noisy(PaperRun(study, HOST, budget=HOUR))
    run.setup, run.now, run.seconds = setup, provisioning, lambda block, task: slowdown * task.estimate
    assert 0.6 * HOUR < run.finish().now < HOUR - 10
    assert len(run.blocks) % 2 == 0 and len(run.blocks) < 48


def test_a_redone_block_costs_budget_and_a_night_between_two_sittings_does_not(study):
    def rounds(interruptions, pause):
        run = noisy(PaperRun(study, HOST, budget=HOUR))
        run.setup = 100
        for _ in range(interruptions):
            run.step("interrupted")
        run.step()
        run.now += pause
        return run.finish().blocks[-1].round

    assert rounds(3, 0) < rounds(0, 0) == rounds(0, 12 * HOUR)


def test_targets_share_the_budget(study):
    run = noisy(PaperRun(study, dict.fromkeys("ab", HOST["scratch"]), budget=2 * HOUR))
    run.setup = 150
    assert run.finish().now < 2 * HOUR
    first, second = (max(block.round for block in run.blocks if block.target == name) for name in "ab")
    assert 3 <= first <= second <= first + 3


def test_two_targets_that_a_claim_compares_stop_together(tmp_path):
    text = STUDY[: STUDY.index("claims:")]
    text += "claims: {c: {metric: iops, compare: {backing: [ram, disk]}, expect: better}}"
    run = PaperRun(load(tmp_path, text), {"a": target(backing="ram"), "b": target()}, budget=2 * HOUR)
    run.value = lambda block, task: (2 if block.target == "a" else 1) + block.started % 1 / 100
    assert {block.target: block.round for block in run.finish().blocks} == {"a": 3, "b": 3}


def test_fixed_rounds_get_one_look(study):
    run = noisy(PaperRun(study, HOST, budget=HOUR, rounds=4, fixed_rounds=True)).finish()
    assert (run.decisions, run.verdict("writes", 16).confidence) == ([], 0.95)
    assert {last_round(run, rw) for rw in ("randread", "write", "read")} == {4}


def test_a_study_with_nothing_to_settle_gets_no_more_rounds(study):
    for run in (
        PaperRun(study.model_copy(update={"claims": {}}), HOST, budget=HOUR),
        PaperRun(study, HOST, budget=HOUR, scale="smoke"),
    ):
        assert run.finish().blocks[-1].round == 3 and run.now < HOUR


def test_an_axis_that_a_claim_must_hold_along_is_not_thinned(tmp_path):
    study = load(tmp_path, STUDY.replace("expect: better", "each: numjobs, expect: better"))
    assert {task.point["numjobs"] for task in PaperRun(study, HOST, budget=HOUR).step().tasks} >= set(
        range(11, 17)
    )


def test_a_claim_that_does_not_fit_is_left_out_by_name(tmp_path):
    slow = "  slow: {tool: command, run: sync, estimate: 1h}\nclaims:\n"
    slow += "  dear: {workload: slow, metric: elapsed, compare: {filesystem: [xfs, ext4]}, expect: same}"
    study = load(tmp_path, STUDY.replace("{metric", "{workload: w, metric").replace("claims:", slow))
    run = noisy(PaperRun(study, HOST, budget=HOUR))
    run.setup = 60
    assert {sample.workload for sample in run.finish().samples} == {"w"}
    assert any(note.endswith(": dear.") for note in run.plan["notes"])


@pytest.mark.parametrize("asked", [{}, {"rounds": 50, "fixed_rounds": True}])
def test_a_budget_too_small_for_anything_names_one_that_works(study, asked):
    with pytest.raises(FsrigError, match="bench_budget: 8 s is too short") as raised:
        PaperRun(study, HOST, budget=8, **asked)
    advised = parse_time(re.search(r"Give (.*?) or more", str(raised.value))[1])
    assert PaperRun(study, HOST, budget=advised, **asked).plan["rounds"] >= asked.get("rounds", 3)


@pytest.mark.slow
def test_a_night_settles_the_published_study():
    night = 9 * HOUR
    for seed, truth in enumerate([simulation.published, simulation.published, simulation.mixed]):
        outcome = simulation.simulate(seed, truth, night)
        assert len(outcome.verdicts) == 12 and outcome.is_right and outcome.seconds <= night
    outcome = simulation.simulate(0, simulation.all_on_boundary, night)
    assert list(outcome.verdicts.values()).count("inconclusive") >= 11 and outcome.seconds <= night
