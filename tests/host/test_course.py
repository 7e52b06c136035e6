"""A sample's course, from series and from real jobs whose course is known beforehand."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import course, sysbench
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import NoIntervals
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.files import dbench
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio import intervals
from ansible_collections.fsrig.testbed.plugins.module_utils.units import KIB, MIB

from tests.support.tools import installed

SPREAD, LOW, TREND = course.METRICS


def test_the_figures_of_a_series():
    # The mean is 5, and the squared deviations add up to 32.
    found = course.figures([2, 4, 4, 4, 5, 5, 7, 9])
    assert found == pytest.approx({SPREAD: (32 / 7) ** 0.5 / 5, LOW: 0.4, TREND: 16 / 6})
    assert set(course.figures([0, 0, 1, 1, 1, 1])) == {SPREAD, LOW}


@pytest.mark.parametrize(("rates", "why"), [([1] * 5, "has 5 whole intervals"), ([0] * 9, "no work")])
def test_a_series_without_a_course(rates, why):
    with pytest.raises(NoIntervals, match=why):
        course.figures(rates)


def by_second(*logs):
    lines = ([f"{at}, {rate}, {direction}, 0, 0" for at, rate, direction in log] for log in logs)
    found = intervals.moved(lines, 1000, 1000)
    return [found.get(index, 0) / KIB for index in range(5)]


def test_a_second_without_a_line_is_a_stall_and_a_late_line_is_not():
    assert by_second([(1000, 10, 0), (4000, 30, 0), (5000, 10, 0)]) == [10, 0, 0, 30, 10]
    assert by_second([(at, 10, 0) for at in (1400, 2399, 4300, 5300)]) == pytest.approx([10] * 5)
    assert by_second([(3000, 10, 0)]) == [0, 0, 10, 0, 0]


def test_jobs_and_directions_are_added_at_the_same_time():
    mixed = [(1000, 1, 0), (1000, 2, 1), (2000, 2, 1), (3000, 1, 0)]
    assert by_second(mixed, [(2000, 10, 1), (3000, 10, 1)]) == [3, 12, 11, 0, 0]


def test_sysbench_and_dbench_leave_out_what_is_not_the_measured_work():
    line = "[ {}s ] reads: 0.00 MiB/s writes: {} MiB/s fsyncs: 9.00/s latency (ms,95%): 0.1\n"
    assert sysbench.intervals("".join(map(line.format, (1, 2, 3), (4.5, 0, 1))), "writes", 3) == [4.5, 0]
    with pytest.raises(NoIntervals, match="two decimals"):
        sysbench.intervals(line.format(1, 0.04), "writes", 3)
    line = "   2  {}    95.65 MB/sec  {}   1 sec  latency 62.418 ms\n"
    lines = map(line.format, (5, 100, 130, 130, 190), ("warmup", *["execute"] * 4))
    assert dbench.calls_by_second("".join(lines) + "   0  cleanup   5 sec\n") == [30, 0, 60]


def fio(rig, job):
    rig.tools = installed("fio")
    sample = rig.sample("fio", job=f"[global]\nsize=4m\nbs=4k\ntime_based\n{job}")
    assert sample["status"] == "ok", sample["reason"]
    return sample


@pytest.mark.parametrize(
    ("job", "why"),
    [
        ("[a]\nruntime=1", "too short"),
        ("[a]\nruntime=1\nlog_unix_epoch=1", "sets log_unix_epoch"),
    ],
)
def test_a_fio_sample_says_why_it_has_no_course(rig, job, why):
    sample = fio(rig, f"rate=1m\n{job}")
    assert all(why in sample["proof"]["absent"][name] for name in course.METRICS)
    assert not set(course.METRICS) & set(sample["metrics"])


@pytest.mark.long
def test_fio_with_a_known_course(rig):
    # The second job stops for good after 4 s, so 11 whole seconds have 4 times 3 MiB and 7 times 1 MiB.
    job = "runtime=12\n[a]\nrate=1m\n[b]\nrate=2m\nthinktime=8s\nthinktime_blocks=2048"
    metrics = fio(rig, job)["metrics"]
    mean = 19 / 11
    spread = ((4 * (3 - mean) ** 2 + 7 * (1 - mean) ** 2) / 10) ** 0.5 / mean
    assert [metrics[it] for it in course.METRICS] == pytest.approx([spread, 1 / mean, 1 / 3], rel=0.05)


@pytest.mark.long
def test_a_stall_that_fio_does_not_log_is_a_zero_and_its_ramp_is_left_out(rig):
    steady = fio(rig, "[a]\nruntime=12\nramp_time=2\nrate_iops=400")["metrics"]
    assert steady[SPREAD] < 0.05 and steady[LOW] > 0.9 and steady[TREND] == pytest.approx(1, abs=0.03)
    stalled = fio(rig, "[a]\nruntime=12\nrate_iops=400\nthinktime=3s\nthinktime_blocks=2000")["metrics"]
    assert stalled[LOW] == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("tool", "options"),
    [
        ("dbench", {}),
        ("sysbench-fileio", {"size": 8 * MIB, "files": 2, "reads": False}),
        ("sysbench-oltp", {"database": "postgresql", "rows": 1000}),
    ],
)
def test_each_tool_has_a_course_at_the_runtime_that_the_message_advises(rig, tool, options):
    sample = rig.sample(tool, options={"runtime": course.ENOUGH_SECONDS, **options})
    assert sample["status"] == "ok", sample["reason"]
    assert 0 <= sample["metrics"][LOW] <= 1 and sample["metrics"][SPREAD] > 0
