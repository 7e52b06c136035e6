"""A budget shortens a sample only where that leaves its result as it is."""

import math
import random
import re
from unittest import mock

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.units import parse_time
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis.findings import findings_of, places_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import counted
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.anonymous import anonymous
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.handover import export
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import progress
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts import full_length

from tests.support import resuming, synthetic
from tests.support.reports import report_again
from tests.support.studies import PaperRun, load, target

HOUR = 3600
STUDY = """
filesystems: {a: {type: TYPE, mount: MOUNT}, b: {type: xfs, mount: MOUNT}}
workloads:
  w: WORKLOAD
claims:
  c: {workload: w, metric: METRIC, compare: {filesystem: [a, b]}, expect: same}
"""
FIO = "{tool: fio, options: {size: 64m, runtime: 600, time_based: 1, %s}}"
DIRECT_WRITES = FIO % "rw: randwrite, direct: 1, prewrite: true"
KEPT, CHECKED, CUT = "kept", "checked", "cut"


def study_of(folder, workload, metric="bandwidth", kind="ext4", mount="noatime", more=""):
    text = STUDY.replace("TYPE", kind).replace("MOUNT", mount).replace("METRIC", metric)
    return load(folder, text.replace("WORKLOAD", workload) + more)


@pytest.mark.parametrize(
    ("workload", "backing", "other", "fate"),
    [
        (FIO % "rw: write", "disk", {}, KEPT),
        (FIO % "rw: randwrite, prewrite: true", "pmem", {}, KEPT),
        (FIO % "rw: randread", "disk", {}, KEPT),
        (FIO % "rw: randread, pre_read: 1", "disk", {}, CHECKED),
        (FIO % "rw: randwrite, fdatasync: 1", "disk", {}, CHECKED),
        (FIO % "rw: randread, direct: 1", "disk", {}, CUT),
        (FIO % "rw: randread, direct: 1", "disk", {"metric": "latency_max"}, KEPT),
        (FIO % "rw: randread, direct: 1", "disk", {"metric": "device_read"}, KEPT),
        (FIO % "rw: randwrite, direct: 1", "ram", {}, CHECKED),
        (DIRECT_WRITES, "disk", {}, CHECKED),
        (DIRECT_WRITES, "ram", {}, CUT),
        (DIRECT_WRITES, "ram", {"kind": "btrfs"}, CHECKED),
        (FIO % "rw: randwrite, prewrite: true", "pmem", {"mount": "dax"}, CUT),
        (FIO % "rw: randread, ioengine: mmap", "pmem", {"mount": "dax"}, CHECKED),
        ("{tool: dbench, options: {runtime: 600}}", "disk", {}, KEPT),
        ("{tool: dbench, options: {runtime: 600, sync: true}}", "disk", {}, CHECKED),
        ("{tool: mmap-faults, options: {runtime: 600}}", "disk", {"metric": "page_rate"}, KEPT),
    ],
)
def test_what_a_workload_does_decides_whether_it_is_shortened(tmp_path, workload, backing, other, fate):
    run = PaperRun(study_of(tmp_path, workload, **other), {"t": target(backing=backing)}, budget=2 * HOUR)
    part, notes = run.plan["targets"]["t"], " ".join(run.plan["notes"])
    assert (part["points"][0]["settings"]["runtime"] == 600) == (fate == KEPT)
    assert [it["settings"]["runtime"] for it in part.get("full_length", ())] == [600] * (fate == CHECKED)
    assert ("w is not shortened" in notes, "full length" in notes) == (fate == KEPT, fate == CHECKED)


def test_each_side_gets_one_full_sample_which_the_plan_counts(tmp_path):
    workload = DIRECT_WRITES.replace("fio,", "fio, matrix: {bs: [4k, 16k, 64k], numjobs: [1, 2]},")
    sizes = "  d: {workload: w, metric: bandwidth, compare: {bs: [16k, 4k]}, expect: better}"
    study = study_of(tmp_path, workload, more=sizes)
    run = PaperRun(study, budget=3 * HOUR, rounds=3, fixed_rounds=True).finish()
    full = [(it.round, it.filesystem, it.point["bs"] // 1024) for it in run.samples if it.seconds > 600]
    assert sorted(full) == [(1, side, size) for side in "ab" for size in (4, 16, 64)]
    assert run.now < 3 * HOUR and run.plan["seconds"] == pytest.approx(run.now, rel=0.02)
    assert [it.is_full_length for it in run.blocks[0].tasks] == [False] * 6 + [True] * 3


def test_a_check_that_would_cost_more_than_the_cut_saves_is_not_made(tmp_path):
    with pytest.raises(FsrigError, match="nothing is cut"):
        PaperRun(study_of(tmp_path, DIRECT_WRITES), budget=600, rounds=1, fixed_rounds=True)


@pytest.mark.parametrize(
    ("workload", "said"), [(FIO % "rw: write", "w is not shortened"), (DIRECT_WRITES, "cut from 600 s to")]
)
def test_the_budget_that_an_error_advises_comes_with_its_cuts(tmp_path, workload, said):
    study = study_of(tmp_path, workload)
    with pytest.raises(FsrigError, match=said) as raised:
        PaperRun(study, budget=600)
    advised = parse_time(re.search(r"Give (.*?) or more", str(raised.value))[1])
    for note in PaperRun(study, budget=advised).plan["notes"]:
        assert note.partition(", ")[2].rstrip(".") in str(raised.value)


def carried_out(path, study, measure, **asked):
    """The run's findings and counted samples as its report has them, and what it announced."""
    hosts = {"alpha": synthetic.environment({"t": target()})}
    synthetic.make_run(path, study, hosts=hosts, blocks=0, budget=4.0 * HOUR, **asked)
    run, said = resuming.reopen(path, study, ["alpha"], rounds=asked.get("rounds", "")), []
    run.on_decision = lambda it: said.append(progress.announcement(run, run.host("alpha"), it))
    resuming.carry_on(run, "alpha", measure, seconds=10)
    measured = Run.open(path).measured()
    assert measured.hosts[0].finished
    return (
        measured,
        {it.id: it for it in findings_of(measured, places_of(measured))},
        list(filter(None, said)),
    )


def with_cache(slowdown, status="ok"):
    """Over its full length, w is so many times slower on the filesystem `a`."""

    def measure(sample):
        is_slow = sample.is_full_length and sample.filesystem == "a"
        sample.metrics = {"bandwidth": (100 + sample.round % 3 / 10) * 2**20 / (slowdown if is_slow else 1)}
        sample.status = status if is_slow else "ok"
        if sample.workload == "other":
            sample.metrics["bandwidth"] *= 1 + 0.04 * (-1) ** sample.round * (sample.filesystem == "a")

    return measure


def two_workloads(folder):
    other = f"{DIRECT_WRITES}\n  other: {FIO % 'rw: randread, direct: 1'}"
    claim = "  d: {workload: other, metric: bandwidth, compare: {filesystem: [a, b]}, expect: same}"
    return study_of(folder, other, more=claim)


def test_short_samples_that_agree_give_a_verdict_without_the_full_ones(tmp_path):
    run, found, _ = carried_out(tmp_path / "run", two_workloads(tmp_path), with_cache(1.04))
    assert found["c"].result.verdict == "holds" and found["c"].result.groups[0].ratio == pytest.approx(1)
    assert len(run.hosts[0].samples) - len(run.hosts[0].counted) == 2


@pytest.mark.parametrize("asked", [{}, {"rounds": 12, "fixed_rounds": True}])
def test_short_samples_that_disagree_give_nothing_and_are_measured_no_further(tmp_path, asked):
    run, found, said = carried_out(tmp_path / "run", two_workloads(tmp_path), with_cache(4), **asked)
    assert (found["c"].result.verdict, found["d"].result.verdict) == ("not-testable", "holds")
    assert re.search(r"was 100 MiB/s over \d+ s and 25(\.0)? MiB/s over the full 600 s", found["c"].reason)
    assert "-e bench_only=workload=w and no bench_budget" in found["c"].reason
    assert said[0] == f"alpha: {found['c'].reason}" and not any('claim "c"' in it for it in said)
    (host,) = run.hosts
    assert max(it.round for it in host.samples if it.workload == "w") == 3 < host.samples[-1].round
    assert {it.workload for it in host.counted} == {"other"}
    hidden = anonymous(run)
    assert findings_of(hidden, places_of(hidden))[0].reason == found["c"].reason

    # The decision is read from its record, and not taken again.
    with mock.patch.object(full_length, "MARGIN", 100):
        again = resuming.reopen(run.path, run.study, ["alpha"], budget="5h")
        blocks = resuming.carry_on(again, "alpha", with_cache(4), seconds=10)
    assert "w" not in {task.workload for block in blocks for task in block.tasks}


def test_a_full_sample_that_failed_gives_no_verdict_until_it_is_taken_again(tmp_path):
    run, found, _ = carried_out(tmp_path / "run", study_of(tmp_path, DIRECT_WRITES), with_cache(1, "failed"))
    assert found["c"].result.verdict == "not-testable" and "has the status failed" in found["c"].reason
    assert report_again(run.path)[0]["reason"] == found["c"].reason
    shared = Run.open(export(Run.open(run.path), tmp_path / "shared.tar.gz", True)[0]).measured()
    assert findings_of(shared, places_of(shared))[0].reason == found["c"].reason
    resuming.carry_on(resuming.reopen(run.path, run.study, ["alpha"]), "alpha", with_cache(1), seconds=10)
    run = Run.open(run.path).measured()
    assert findings_of(run, places_of(run))[0].result.verdict == "holds"


@pytest.mark.parametrize(
    ("noise", "slowdown", "rounds", "least", "most"),
    [(0.01, 1, 6, 0, 0), (0.2, 1, 12, 0, 0.03), (0.01, 1.2, 3, 0.95, 1), (0.05, 2, 3, 0.95, 1)],
)
def test_how_often_the_check_finds_a_difference(tmp_path, noise, slowdown, rounds, least, most):
    """It is made again after every block."""
    run = PaperRun(study_of(tmp_path, DIRECT_WRITES), budget=HOUR, rounds=rounds, fixed_rounds=True)
    samples, draw, found = counted(run.finish().blocks, run.samples), random.Random(1), 0
    for _ in range(100):
        for it in samples:
            it.metrics = {
                "bandwidth": math.exp(draw.gauss(0, noise)) / (slowdown if it.is_full_length else 1)
            }
        looks = (full_length.decide(run.study, run.plan, samples[:n], []) for n in range(7, len(samples) + 1))
        found += any(it.outcome == "contradicted" for look in looks for it in look)
    assert least <= found / 100 <= most
