"""Costs, timelines and surroundings, from real samples whose right answer the job itself gives."""

import re
import time

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import counters, timeline
from ansible_collections.fsrig.testbed.plugins.module_utils.monitors.profile import MOST_STACKS, Stacks
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run
from ansible_collections.fsrig.testbed.plugins.module_utils.runner import environment
from ansible_collections.fsrig.testbed.plugins.module_utils.units import KIB, MIB

from tests.support.samples import loop_filesystem
from tests.support.tools import installed

DIRECT = {"bs": 4 * KIB, "size": 8 * MIB, "direct": True}


def fio(rig, **options):
    rig.tools = installed("fio")
    sample = rig.sample("fio", options={**DIRECT, **options})
    assert sample["status"] == "ok", sample["reason"]
    return sample


@pytest.mark.root
def test_a_direct_read_is_one_request_and_writes_nothing(rig):
    sample = fio(rig, rw="randread")
    assert sample["metrics"]["reads_per_op"] == pytest.approx(1, rel=0.01)
    assert sample["metrics"]["read_bytes_per_op"] == pytest.approx(4 * KIB, rel=0.01)
    assert sample["metrics"]["faults_per_op"] < 0.1
    assert sample["proof"]["absent"]["write_amplification"] == "The tool wrote nothing."
    assert sample["proof"]["fragment_size"] >= MIB


@pytest.mark.root
def test_an_overwrite_with_its_sync_is_one_write_and_one_flush(rig):
    metrics = fio(rig, rw="randwrite", size=MIB, fdatasync=1, prewrite=True)["metrics"]
    assert metrics["write_amplification"] == pytest.approx(1, rel=0.1)
    assert metrics["flushes_per_op"] == pytest.approx(1, rel=0.1)
    assert metrics["switches_per_op"] >= 1


@pytest.mark.root
def test_writes_that_wait_in_the_cache_have_no_amplification(rig):
    sample = fio(rig, rw="write", size=64 * MIB, direct=False)
    assert "write_amplification" not in sample["metrics"]
    assert "still in the cache" in sample["proof"]["absent"]["write_amplification"]


@pytest.mark.root
def test_the_dirty_pages_of_other_filesystems_do_not_count(rig, tmp_path):
    """Four passes over one file reach the device once. Meanwhile, pages elsewhere are dirtied or freed."""
    elsewhere = {"env": {"OTHER": str(tmp_path / "other")}}
    passes = "for _ in 1 2 3 4; do dd if=/dev/zero of=f bs=1M count=8 conv=notrunc; done; echo wrote 33554432"
    told = {"metrics": {"bytes_written": {"pattern": r"wrote (\d+)", "unit": "B"}}, **elsewhere}
    dirty = 'head -c 64M /dev/zero > "$OTHER"'
    synced = rig.sample("command", run=f"{passes}; sync f; {dirty}", **told)
    assert synced["metrics"]["write_amplification"] == pytest.approx(1 / 4, rel=0.05)
    waiting = rig.sample("command", run=f'{passes}; sync f; {passes}; rm "$OTHER"', **told)
    assert "still in the cache" in waiting["proof"]["absent"]["write_amplification"]


@pytest.mark.root
def test_a_short_sample_with_a_ramp_has_no_costs(rig):
    sample = fio(rig, rw="randread", ramp_time=1, runtime=1)
    assert "too short" in sample["proof"]["absent"]["reads_per_op"]


@pytest.mark.root
@pytest.mark.slow
def test_the_ramp_is_in_the_timeline_and_not_in_the_costs(rig):
    sample = fio(rig, rw="randread", rate_iops=200, ramp_time=10, runtime=30)
    assert sample["metrics"]["reads_per_op"] == pytest.approx(1, rel=0.03)
    (phase,) = sample["details"]["timelines"]
    assert sum(phase["counters"]["read_bytes"]) == sample["metrics"]["device_read"]
    assert sum(phase["counters"]["reads"]) == pytest.approx(200 * 40, rel=0.05)
    assert 16 <= len(phase["counters"]["seconds"]) <= 32
    assert phase["throughput"]["seconds"][0] == 10
    assert phase["throughput"]["bytes"][5] == pytest.approx(200 * 4 * KIB * 2.5, rel=0.1)


@pytest.mark.root
def test_a_command_s_own_counts_give_its_costs(rig):
    metrics = {
        "operations": {"pattern": r"(\d+)\+0 records out"},
        "bytes_written": {"pattern": r"(\d+) bytes", "unit": "B"},
        "reads_per_op": {"pattern": r"mine (\d+)"},
    }
    script = "dd if=/dev/zero of=f bs=1M count=16 oflag=direct; echo mine 7"
    sample = rig.sample("command", run=script, metrics=metrics)
    assert sample["metrics"]["write_amplification"] == pytest.approx(1, rel=0.02)
    assert sample["metrics"]["reads_per_op"] == 7
    metrics["operations"]["unit"] = "op/s"
    assert "switches_per_op" not in rig.sample("command", run=script, metrics=metrics)["metrics"]


@pytest.mark.root
def test_cpu_time_is_the_tool_s_own(rig):
    burn = "import time\nwhile time.process_time() < 1: pass\nprint('ops 1000')"
    sample = rig.sample(
        "command", run=f'python3 -c "{burn}"', metrics={"operations": {"pattern": r"ops (\d+)"}}
    )
    counts = sample["phases"][0]["counts"]
    assert counts["own_user_time"] + counts["own_system_time"] == pytest.approx(1, rel=0.1)
    assert sample["metrics"]["cpu_per_op"] >= 1e-3


def test_a_long_timeline_stays_short_and_adds_up(monkeypatch):
    monkeypatch.setattr(timeline, "FIRST_PAUSE", 1e-4)
    monkeypatch.setattr(timeline, "_RESTRAINT", 0)
    taken = []

    def read():
        taken.append(len(taken) + 1)
        return {"seconds": taken[-1], "reads": 3 * taken[-1], "dirty": 5, "writes": 0}

    line = timeline.Timeline(read)
    while len(taken) < 100:
        time.sleep(0.01)
    line.close({"seconds": 1000, "reads": 3000, "dirty": 5, "writes": 0})
    record = line.record()
    assert len(record["seconds"]) <= 32
    assert (sum(record["reads"]), set(record["dirty"]), "writes" in record) == (3000, {5}, False)
    assert line.at(500.5)["reads"] == pytest.approx(1501.5)


@pytest.mark.parametrize("kinds", ["", "pgsteal_anon 1\npgsteal_file 4\n"])
def test_a_reclaimed_page_counts_once_on_any_kernel(kinds):
    vmstat = f"nr_dirty 1\nnr_dirty_threshold 9\nnr_writeback 0\npgfault 2\n{kinds}"
    vmstat += "pgsteal_kswapd 3\npgsteal_direct 2\n"
    found = counters.of_memory(vmstat)
    assert found["reclaimed"] == 5 * found["dirty"] > 0


@pytest.mark.root
@pytest.mark.parametrize(
    ("kind", "block"), [("ext4", "block size"), ("xfs", "data bsize"), ("btrfs", "sectorsize")]
)
def test_surroundings_are_what_sysfs_and_the_filesystem_say(kind, block):
    with loop_filesystem(kind) as mounted:
        run(["blockdev", "--setra", 520, mounted["device"]])
        found = environment.of_block(mounted)
        size = run(["stat", "-f", "-c", "%S", mounted["path"]]).stdout.strip()
    assert (found["device"]["read_ahead_kb"], found["mkfs"][block]) == ("260", size)
    assert found["host"]["vm.dirty_ratio"] == run(["cat", "/proc/sys/vm/dirty_ratio"]).stdout.strip()
    assert not re.search(r"needs_recovery|[0-9a-f]{8}-", str(found))


@pytest.mark.root
def test_call_paths_include_the_kernel_s_threads(rig):
    script = "for n in 1 2 3; do dd if=/dev/zero of=f bs=1M count=200; sync -f .; done"
    stacks = rig.sample("command", run=script, monitors=["perf"])["details"]["stacks"]
    assert sum(stacks.values()) == pytest.approx(100, abs=0.2)
    assert any(re.search(r"vfs_write;.*ext4_", path) for path in stacks)
    assert any(re.match(r"\[kernel threads\];.*(wb_workfn|loop_)", path) for path in stacks)


def test_rare_call_paths_give_their_time_to_their_callers():
    stacks = Stacks({"a;hot": 1000, **{f"a;b;rare{n}": 1 for n in range(1000)}})
    assert len(stacks.seconds) > MOST_STACKS
    assert stacks.shares() == {"a;hot": 50, "a;b": 50}
