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
  reads:
    tool: fio
    matrix: {bs: [4k, 64k]}
    options: {ioengine: psync, rw: randread, direct: 1, size: 32m, runtime: 60, ramp_time: 10}
claims:
  larger-is-faster: {metric: bandwidth, compare: {bs: [64k, 4k]}, expect: better}
  alike: {metric: bandwidth, where: {bs: 4k}, compare: {filesystem: [xfs, ext4]}, expect: same}
scales:
  smoke: {rounds: 1, workloads: {reads: {matrix: {bs: 4k}, options: {runtime: 100ms, ramp_time: 0}}}}
  quick: {rounds: 3, workloads: {reads: {options: {runtime: 4, ramp_time: 1}}}}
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


# Both write 64 blocks a second. After 12 s, `falling` stalls for the rest of its runtime.
FALLING = """
filesystems: [xfs, ext4]
workloads:
  steady:
    tool: fio
    options: &job {rw: randwrite, bs: 64k, size: 32m, direct: 1, prewrite: true, rate: 4m, runtime: 30}
  falling:
    tool: fio
    options: {<<: *job, thinktime_blocks: 768, thinktime: 19s}
claims:
  steady: {workload: steady, metric: bandwidth, compare: {filesystem: [xfs, ext4]}, expect: same}
  falling: {workload: falling, metric: bandwidth, compare: {filesystem: [xfs, ext4]}, expect: same}
"""


def test_a_rate_that_falls_after_the_first_seconds_is_caught(lab):
    run = lab.bench(lab.write("falling.yml", FALLING), "falling", bench_rounds=3, bench_budget=370)
    rates = {}
    for it in samples(run):
        rates.setdefault((it["workload"], bool(it["point"])), []).append(it["metrics"]["bandwidth"] / 2**20)
    print(rates)
    assert rates["falling", False] + rates["steady", True] == pytest.approx([4] * 8, rel=0.05)
    assert rates["falling", True] == pytest.approx([4 * 12 / 30] * 2, rel=0.1)
    claims = {it["id"]: it for it in json.loads((run / "claims.json").read_text())["claims"]}
    assert (claims["steady"]["verdict"], claims["falling"]["verdict"]) == ("holds", "not-testable")
    assert "over the full 30 s" in claims["falling"]["reason"]
    assert claims["falling"]["reason"] in " ".join((run / "report.txt").read_text().split())
