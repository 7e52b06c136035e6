import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.monitors import msync
from ansible_collections.fsrig.testbed.plugins.module_utils.monitors.profile import HOTTEST, Profile
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError, Skipped
from ansible_collections.fsrig.testbed.plugins.module_utils.units import MIB

from tests.support.micro import captured
from tests.support.tools import installed

DEVICE = "259:0"


def summary(*reports):
    profile = Profile()
    for report in reports:
        profile.add(report)
    return profile.summary()


def test_perf_gives_kernel_functions_as_shares_of_all_time():
    values, details = summary(captured("perf-report.txt"))
    assert (details["event"], details["samples"]) == ("cpu-clock", 301)
    # Three samples in _raw_spin_lock; those in unlock functions do not count.
    assert values["spin_lock_share"] == pytest.approx(100 * 3 / 301)
    assert values["kernel_share"] == pytest.approx(100 * (301 - 48) / 301)
    assert len(details["symbols"]) == HOTTEST
    assert list(details["symbols"].values()) == sorted(details["symbols"].values(), reverse=True)
    assert "passes" not in details["symbols"]


def test_perf_adds_up_the_phases_of_a_sample():
    report = captured("perf-report.txt")
    values, details = summary(report, "#\n", report)
    assert (values, details["samples"]) == (summary(report)[0], 602)


def test_a_perf_report_cut_short_or_failed_gives_no_value():
    report = captured("perf-report.txt")
    last_row_ends = report.index("\n", report.rindex(";["))
    for text in [*(report[:length] for length in range(0, last_row_ends, 7)), captured("perf-failed.txt")]:
        with pytest.raises(SampleError):
            summary(text)


def test_perf_without_the_kernels_names_reports_no_spin_lock_share_of_zero():
    report = "# Samples: 1 of event 'cycles'\n# Event count (approx.): 9\n 9 ; 1 ;[k] 0xffffffff81000000\n"
    with pytest.raises(Skipped, match="kptr_restrict"):
        summary(report)


@pytest.mark.root
def test_perf_profiles_a_second_pass(rig):
    rig.tools = installed("mmap-faults")
    sample = rig.sample("mmap-faults", {"size": MIB, "runtime": 0.3}, monitors=["perf"])
    assert (sample["status"], sample["flags"]) == ("ok", {})
    assert [command["argv"][0] for command in sample["commands"]] == [rig.tools["mmap-faults"]["path"]]
    assert any(symbol.startswith("ext4_") for symbol in sample["monitors"]["perf"]["symbols"])
    assert 0 <= sample["metrics"]["spin_lock_share"] < sample["metrics"]["kernel_share"] <= 100


@pytest.mark.root
def test_msync_is_not_traced_without_dax(rig):
    sample = rig.sample("dd", {"size": MIB, "create_bs": MIB}, monitors=["msync"])
    assert sample["status"] == "ok"
    assert "flushed_per_msync" not in sample["metrics"]
    assert "DAX only" in sample["flags"]["monitor-skipped"]


@pytest.mark.parametrize(("name", "pages"), [("trace-huge.txt", 512), ("trace-small.txt", 1)])
def test_counts_the_pages_flushed_inside_each_msync(name, pages):
    assert msync.pages_per_call(captured(name), DEVICE, set()) == [pages] * 4


def test_a_trace_cut_short_never_gives_part_of_a_call():
    trace = captured("trace-huge.txt")
    for length in range(len(trace)):
        assert msync.pages_per_call(trace[:length], DEVICE, set()) == [512] * trace[:length].count("-> 0x0\n")


def test_an_msync_that_failed_is_left_out():
    assert "sys_msync -> 0xffff" in captured("trace-failed.txt")
    assert msync.pages_per_call(captured("trace-failed.txt"), DEVICE, set()) == []


def trace_of(*events):
    return "".join(
        f" a-b 1-{pid} [{cpu:03}] ..... 5.{time:06}: {text}\n" for time, (pid, cpu, text) in enumerate(events)
    )


ENTER, LEAVE = "sys_msync(start: 1000, len: 1000, flags: 4)", "sys_msync -> 0x0"
FLUSH = "dax_writeback_one: dev 259:0 ino 0xc pgoff 0x0 pglen 0x1"


def test_flushes_by_another_thread_or_by_fsync_are_not_counted():
    events = [(7, 0, ENTER), (8, 1, ENTER), (7, 0, FLUSH), (8, 1, FLUSH), (7, 0, FLUSH), (7, 0, LEAVE)]
    assert msync.pages_per_call(trace_of(*events, (7, 0, FLUSH), (8, 1, LEAVE)), DEVICE, set()) == [2, 1]


def test_calls_after_a_buffer_filled_are_left_out():
    trace = trace_of((7, 0, ENTER), (7, 0, FLUSH), (7, 0, LEAVE), (7, 1, ENTER), (7, 1, LEAVE))
    assert msync.pages_per_call(trace, DEVICE, set()) == [1, 0]
    assert msync.pages_per_call(trace, DEVICE, {0}) == [1]


def test_other_programs_calls_are_left_out():
    elsewhere = FLUSH.replace(DEVICE, "259:1")
    events = [(7, 0, ENTER), (7, 0, FLUSH), (7, 0, LEAVE), (8, 0, ENTER), (8, 0, elsewhere), (8, 0, LEAVE)]
    assert msync.pages_per_call(trace_of(*events), DEVICE, set()) == [1]


ACCESSES = {"rw": "randrw", "bs": 256, "size": 4 * MIB, "rate_iops": 50_000}
FORCED = {"PMEM_IS_PMEM_FORCE": "1"}


def watched(rig, monitor, **options):
    rig.tools = installed("fio")
    sample = rig.sample("fio", options={**ACCESSES, **options}, env=FORCED, monitors=[monitor])
    assert sample["status"] == "ok", sample["reason"]
    return sample


@pytest.mark.root
@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({"ioengine": "libpmem"}, 0),
        ({"ioengine": "psync"}, 1),
        # An lseek before each read or write, in two processes.
        ({"ioengine": "sync", "numjobs": 2}, 2),
    ],
)
def test_system_calls_for_each_operation_beside_a_busy_stranger(rig, options, calls):
    with subprocess.Popen(["dd", "if=/dev/zero", "of=/dev/null", "bs=1"]) as stranger:
        try:
            sample = watched(rig, "syscalls", **options)
        finally:
            stranger.kill()
    assert sample["monitors"]["syscalls"]["operations"] == 4 * MIB // 256 * options.get("numjobs", 1)
    # As it starts, fio looks at the host's block devices.
    assert calls < sample["metrics"]["calls_per_operation"] < calls + 0.3


@pytest.mark.root
def test_calls_are_not_divided_by_operations_that_leave_out_a_ramp(rig):
    sample = watched(rig, "syscalls", ioengine="psync", ramp_time=0.1, runtime=0.1)
    assert "calls_per_operation" not in sample["metrics"]
    assert "ramp_time" in sample["flags"]["monitor-skipped"]


@pytest.mark.root
@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"ioengine": "libpmem"}, 100),
        ({"ioengine": "psync", "rw": "randread", "bs": 4096, "io_size": MIB, "rate_iops": 5000}, 25),
        ({"ioengine": "psync", "bs": 4096, "direct": True, "rate_iops": 5000}, 0),
    ],
)
def test_without_dax_the_page_cache_holds_what_went_through_it(rig, options, share):
    assert watched(rig, "page-cache", **options)["metrics"]["cached_share"] == share
