"""What the runner records for the laws, and the metrics that every tool has. Real tools on loop files."""

import json

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run
from ansible_collections.fsrig.testbed.plugins.module_utils.runner import environment
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio import ineffective, jobfile

from tests.support.samples import Rig, loop_filesystem
from tests.support.tools import installed

pytestmark = pytest.mark.root

KIB, MIB = 2**10, 2**20
DD = {"phase": "create", "size": 8 * MIB, "create_bs": MIB}


def fio(rig, job):
    rig.tools = installed("fio")
    sample = rig.sample("fio", job=f"[a]\n{job}".replace(" ", "\n"))
    assert sample["status"] == "ok", sample["reason"]
    return sample


@pytest.mark.parametrize("rig", ["ext4", "xfs"], indirect=True)
def test_latency_includes_the_wait_inside_the_submission(rig):
    """ext4 waits in io_submit for a write that extends a file. With one under way, each takes 1 / iops."""
    sample = fio(rig, "ioengine=libaio direct=1 rw=write size=16m fallocate=none")
    metrics, text = sample["metrics"], sample["raw"][-1]["stdout"]
    assert metrics["latency_mean"] * metrics["iops"] == pytest.approx(1, abs=0.4)
    own = json.loads(text[text.index("{") :])["jobs"][0]["write"]
    assert metrics["latency_p50"] == own["lat_ns"]["percentile"]["50.000000"] / 1e9
    assert metrics["completion_latency_p50"] == own["clat_ns"]["percentile"]["50.000000"] / 1e9
    assert sample["proof"]["queues"]["latency_mean"] == ["iops", 1, 1]


def test_fio_says_what_it_did_not_apply(rig):
    job = "rw=randread size=1m direct=1 rate_iops=2000 rate_process=poisson time_based runtime=2 iodepth=32"
    sample = fio(rig, f"{job} steadystate=iops:0.0001% ss_dur=2")
    assert set(sample["proof"]["no_effect"]) == {"iodepth", "steadystate"}
    assert "capped at 1" in sample["flags"]["tool-warning"]
    assert sample["proof"]["direct_read"] == sample["phases"][0]["tool"]["moved"]


@pytest.mark.parametrize(
    ("lines", "dax", "applies"),
    [
        ("ioengine=libaio direct=1", False, True),
        ("ioengine=io_uring", False, True),
        ("ioengine=psync io_submit_mode=offload", False, True),
        ("ioengine=libaio", False, False),
        ("ioengine=libaio direct=1", True, False),
        ("ioengine=mmap", False, False),
    ],
)
def test_where_a_depth_applies(lines, dax, applies):
    file = jobfile.parse(f"[a] iodepth=8 {lines}".replace(" ", "\n"), {})
    assert bool(ineffective.of_job_file(file, dax)) != applies


def test_creations_are_set_against_the_files_that_exist(rig):
    sample = fio(rig, "ioengine=filecreate nrfiles=20 filesize=4k thinktime=1000 loops=3 openfiles=1")
    assert sample["proof"]["created"] == [60, 20]


def test_counts_that_fio_starts_anew_give_no_cost(rig):
    job = "rw=randwrite size=4m direct=1 ioengine=libaio iodepth=2 time_based runtime=3"
    sample = fio(rig, f"{job} latency_target=5s latency_window=100ms")
    assert "resets its counts" in sample["proof"]["absent"]["write_amplification"]


def test_compressed_bytes_are_not_cached_and_compression_that_was_not_done_is_named():
    job = "rw=write bs=128k size=16m buffer_compress_percentage=60"
    with loop_filesystem({"type": "btrfs", "mount": "compress=zstd"}) as mounted:
        rig = Rig(mounted)
        written = fio(rig, f"{job} end_fsync=1 fallocate=none")
        preallocated = fio(rig, f"{job} end_fsync=1")
        unsynced = fio(rig, f"{job} fallocate=none thinktime=200")
        random = fio(rig, "rw=write bs=128k size=16m end_fsync=1 fallocate=none refill_buffers")
    assert written["metrics"]["write_amplification"] == pytest.approx(0.42, abs=0.05)
    assert written["metrics"]["space_used"] == pytest.approx(0.41 * 16 * MIB, rel=0.15)
    assert ["cached" in it["flags"] for it in (written, unsynced)] == [False, True]
    named = [list(it["proof"].get("no_effect", ())) for it in (written, preallocated, random)]
    assert named == [[], ["mount compress=zstd"], []]


@pytest.mark.parametrize("rig", ["ext4", "xfs", "btrfs"], indirect=True)
def test_space_used_is_what_each_sample_added(rig):
    script = 'head -c "$size" /dev/urandom > f'
    records = rig.block("command", [{"size": size * MIB} for size in (16, 4, 0)], run=script)[:3]
    used = [it["metrics"]["space_used"] for it in (*records, rig.sample("dd", options=DD))]
    assert used == pytest.approx([16 * MIB, 4 * MIB, 0, 8 * MIB], abs=256 * KIB)
    own = {"space_used": {"pattern": r"(\d+)"}}
    assert rig.sample("command", run="echo 7", metrics=own)["metrics"]["space_used"] == 7


def test_metrics_are_read_from_the_output_of_after(rig):
    metrics = {"length": {"pattern": r"length: (\d+)"}}
    after = "stat -c 'length: %s' dd >&2"
    assert rig.sample("dd", options=DD, after=after, metrics=metrics)["metrics"]["length"] == 8 * MIB
    silent = rig.sample("dd", options=DD, after="true", metrics=metrics)
    assert (silent["status"], silent["metrics"]) == ("failed", {})

    def length(script):
        return rig.sample("command", run=script, after="echo length: 2", metrics=metrics)["metrics"].get(
            "length"
        )

    assert [length(it) for it in ("echo length: 1", "true", "echo length: 1k")] == [1, 2, None]


def test_any_tools_warning_is_passed_on(rig):
    sample = rig.sample("command", run="touch f; echo no warning: here; echo 'tool: WARNING: slow' >&2")
    assert sample["flags"] == {"tool-warning": "tool: WARNING: slow"}


def test_the_mkfs_that_is_first_on_the_path_is_the_one_recorded(rig, tmp_path, monkeypatch):
    assert environment.of_block(rig.mounted)["mkfs"]["program version"] in run(["mke2fs", "-V"]).stderr
    (tmp_path / "mkfs.ext4").write_text("#!/bin/sh\necho 'mke2fs 1.99-WIP (1-Jan-2030)' >&2\n")
    (tmp_path / "mkfs.ext4").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    found = environment.of_block(rig.mounted)["mkfs"]
    assert (found["program"], found["program version"]) == (str(tmp_path / "mkfs.ext4"), "1.99-WIP")
