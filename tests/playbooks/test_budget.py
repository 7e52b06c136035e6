"""The estimate and the budget against the clock, in real runs on a loop target.

These time the machine, so they are `long`: run them when it is otherwise idle.
"""

import json
import time

import pytest

from tests.support.native import Lab, samples

pytestmark = [pytest.mark.root, pytest.mark.long]

STUDY = """
rounds: 6
filesystems: [xfs, ext4]
workloads:
  writes:
    tool: fio
    matrix: {bs: [4k, 64k]}
    options: {ioengine: psync, rw: randwrite, size: 32m, runtime: 60, ramp_time: 10, prewrite: true}
claims:
  larger-is-faster: {metric: bandwidth, compare: {bs: [64k, 4k]}, expect: better}
  alike: {metric: bandwidth, where: {bs: 4k}, compare: {filesystem: [xfs, ext4]}, expect: same}
scales:
  smoke: {rounds: 1, workloads: {writes: {matrix: {bs: 4k}, options: {runtime: 100ms, ramp_time: 0}}}}
  quick: {rounds: 3, workloads: {writes: {options: {runtime: 4, ramp_time: 1}}}}
"""


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        # Provisions the host, so that the runs below time nothing but themselves.
        lab.bench(lab.write("study.yml", STUDY), "first", bench_scale="smoke")
        yield lab


def timed_run(lab, name, **variables):
    started = time.monotonic()
    run = lab.bench(lab.home / "study.yml", name, **variables)
    seconds = time.monotonic() - started
    return run, json.loads((run / "hosts/local/plan.json").read_text()), seconds


def test_the_estimate_is_within_a_quarter(lab):
    _, plan, seconds = timed_run(lab, "estimated", bench_scale="quick")
    print(f"estimated {plan['seconds']:.0f} s, took {seconds:.0f} s")
    assert plan["seconds"] == pytest.approx(seconds, rel=0.25)


def test_a_study_of_half_an_hour_ends_within_three_minutes(lab):
    run, plan, seconds = timed_run(lab, "budgeted", bench_scale="published", bench_budget="3m")
    verdicts = {it["id"]: it["verdict"] for it in json.loads((run / "claims.json").read_text())["claims"]}
    print(f"took {seconds:.0f} s for {max(sample['round'] for sample in samples(run))} rounds: {verdicts}")
    assert seconds <= 180
    assert {sample["status"] for sample in samples(run)} == {"ok"}
    assert verdicts["larger-is-faster"] == "holds"
    assert "runtime cut from 60 s" in " ".join(plan["notes"])
    assert "runtime cut from 60 s" in " ".join((run / "report.txt").read_text().split())
