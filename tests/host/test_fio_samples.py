"""Real fio through the runner, on a loop file."""

import base64
import gzip
import os
import re
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.extents import extents_of

from tests.support.tools import installed

pytestmark = pytest.mark.root

MIB = 2**20
FORCED = {"PMEM_IS_PMEM_FORCE": "1"}
BRIEF = {"size": 8 * MIB, "runtime": 0.1, "prewrite": True}
# Twenty writes, slowed so that fio can time them.
TWENTY = {"size": 8 * MIB, "rw": "randwrite", "number_ios": 20, "thinktime": 1000, "prewrite": True}
SPY = """
#include <stdio.h>
#include <string.h>
void *pmem_memcpy(void *to, const void *from, size_t length, unsigned flags)
{
    fprintf(stderr, "pmem_memcpy %zu %u\\n", length, flags);
    return memcpy(to, from, length);
}
"""
SLOW_START = """
#include <unistd.h>
ssize_t pread64(int fd, void *to, size_t length, off_t offset)
{
    static int calls;
    usleep(calls++ < 80 ? 10000 : 1000);
    return length;
}
"""
NODRAIN, NONTEMPORAL = 1, 2


@pytest.fixture
def rig(rig):
    rig.tools = {"fio": dict(installed("fio-libpmem")["fio"])}
    return rig


def wrap(rig, tmp_path, line):
    """Put a shell line in fio's place. It has the real one as $fio."""
    script = tmp_path / "fio"
    script.write_text(f"#!/bin/sh\nfio={rig.tools['fio']['path']}\n{line}\n")
    script.chmod(0o755)
    rig.tools["fio"]["path"] = str(script)


def traced(rig, tmp_path, **workload):
    calls = "openat,write,pwrite64,fsync,fdatasync,msync"
    wrap(rig, tmp_path, f'exec strace -f -y -s0 -e trace={calls} -o {tmp_path}/trace "$fio" "$@"')
    sample = rig.sample("fio", **workload)
    assert sample["status"] == "ok", sample["reason"]
    return (tmp_path / "trace").read_text()


def compiled(source, tmp_path):
    library = str(tmp_path / "preload.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=source, text=True, check=True)
    return library


def shared_files(rig):
    return sorted(Path(rig.mounted["scratch"]).glob("shared/*/*"))


@pytest.mark.parametrize("rig", ["ext4", "xfs"], indirect=True)
def test_files_are_written_once_and_reads_hit_written_data(rig):
    points = [{"ioengine": "libpmem"}, {"direct": 1, "rw": "randread"}, {"direct": 1, "numjobs": 2}]
    *samples, _ = rig.block("fio", points, options=BRIEF, env=FORCED)
    assert [sample["status"] for sample in samples] == ["ok"] * 3
    assert [sample["proof"]["files"]["written_now"] for sample in samples] == [1, 0, 1]
    # A hole or an unwritten extent is read without the device, and as zeros.
    assert all(sample["metrics"]["device_read"] for sample in samples)
    assert not any("cached" in sample["flags"] for sample in samples[1:])
    contents = [path.read_bytes() for path in shared_files(rig)]
    assert [len(content) for content in contents] == [8 * MIB] * 2
    assert not any(bytes(64) in content for content in contents)


def test_libpmem_does_not_refill_a_written_file(rig, tmp_path):
    trace = traced(rig, tmp_path, options={**BRIEF, "ioengine": "libpmem", "bs": 256}, env=FORCED)
    assert re.search(r"openat.*fsrig\.0\.0", trace)
    assert not re.search(r"write(64)?\(\d+<[^>]*fsrig\.0\.0", trace)


@pytest.mark.parametrize("make", ["truncate -s", "fallocate -l"])
def test_the_patched_fio_still_fills_a_file_that_was_never_written(rig, make):
    path = Path(rig.mounted["scratch"], "file")
    subprocess.run([*make.split(), "1M", path], check=True)
    job = ["--name=a", "--ioengine=libpmem", "--size=1m", f"--filename={path}"]
    subprocess.run([rig.tools["fio"]["path"], *job], env=FORCED, check=True, capture_output=True)
    assert bytes(4096) not in path.read_bytes()


@pytest.mark.parametrize(
    ("options", "call", "counts"),
    [
        ({}, r"sync\(|O_D?SYNC|O_DIRECT\b", [0]),
        ({"fsync": 1}, r" fsync\(", [19, 20]),
        ({"fdatasync": 1}, r"fdatasync\(", [19, 20]),
        ({"sync": 1}, r"fsrig\.0\.0.*O_SYNC", [1]),
        ({"direct": 1}, r"fsrig\.0\.0.*O_DIRECT\b", [1]),
        ({"ioengine": "mmap", "direct": 1}, r"msync\(\w+, 4096, MS_SYNC", [20]),
        ({"ioengine": "mmap", "fdatasync": 1}, rf"msync\(\w+, {8 * MIB}, MS_SYNC", [19, 20]),
    ],
)
def test_each_synchronous_mode_makes_its_calls(rig, tmp_path, options, call, counts):
    assert len(re.findall(call, traced(rig, tmp_path, options={**TWENTY, **options}))) in counts


def test_libpmem_writes_are_fenced_at_every_size_unless_told_otherwise(rig, tmp_path):
    points = [*({"bs": size} for size in (256, 4096, 8192, 65536)), {"bs": 256, "sync": 0}]
    options, env = {**TWENTY, "ioengine": "libpmem"}, {**FORCED, "LD_PRELOAD": compiled(SPY, tmp_path)}
    for point, sample in zip(points, rig.block("fio", points, options=options, env=env)):
        fenced = "sync" not in point
        flags = NONTEMPORAL | (0 if fenced else NODRAIN)
        assert sample["raw"][0]["stderr"].count(f"pmem_memcpy {point['bs']} {flags}\n") == 20
        assert (sample["proof"]["fenced"], "unfenced" in sample["flags"]) == (fenced, not fenced)


def test_a_job_that_fails_and_prints_json_has_no_value(rig, tmp_path):
    wrap(rig, tmp_path, '"$fio" "$@"; exit 0')
    sample = rig.sample("fio", options={**BRIEF, "direct": 1, "iomem_align": 100})
    assert '"jobs"' in sample["raw"][0]["stdout"]
    assert (sample["status"], sample["metrics"]) == ("failed", {})
    assert "Invalid argument" in sample["reason"]


def test_a_file_cut_short_invalidates_the_sample_and_is_written_again(rig, tmp_path):
    wrap(rig, tmp_path, '"$fio" "$@"; [ "$rw" = read ] || truncate -s 1M fsrig.0.0')
    cut, after, _ = rig.block("fio", [{"rw": "write"}, {"rw": "read"}], options=BRIEF, matrix={"rw": []})
    assert (cut["status"], after["status"], after["proof"]["files"]["written_now"]) == ("invalid", "ok", 1)
    assert shared_files(rig)[0].stat().st_size == 8 * MIB


def test_the_recorded_command_writes_its_files_first_when_it_is_rerun_by_hand(rig):
    sample = rig.sample("fio", options=TWENTY)
    (path,), (*argv, _) = shared_files(rig), sample["commands"][0]["argv"]
    path.unlink()
    (job,) = sample["files"].values()
    subprocess.run([*argv, "-"], input=job, text=True, cwd=path.parent, check=True, capture_output=True)
    with path.open("rb") as file:
        assert os.lseek(file.fileno(), 0, os.SEEK_HOLE) == 8 * MIB


def test_files_that_do_not_fit_are_not_left_behind(rig):
    sample = rig.sample("fio", options={"filesize": 400 * MIB, "nrfiles": 3})
    assert (sample["status"], shared_files(rig)) == ("failed", [])
    assert "No space left" in sample["reason"]


def test_what_cannot_work_is_skipped_before_anything_is_written(rig):
    points = [
        {"ioengine": "libpmem"},
        {"bs": 256, "direct": True},
        {"ioengine": "mmap", "bs": 256, "fdatasync": 1},
        {"ioengine": "mmap", "huge_pages": True},
        {"bssplit": "256/20:16k/80", "buffered": False},
        {"ioengine": "dircreate"},
    ]
    assert [sample["status"] for sample in rig.block("fio", points, options=BRIEF)[:-1]] == ["skipped"] * 6
    assert shared_files(rig) == []


def test_the_host_refuses_a_path_outside_the_target_by_itself(rig, tmp_path):
    sample = rig.sample("fio", job=f"[a]\nrw=write\nsize=1m\ndirectory={tmp_path}\n")
    assert (sample["status"], sample["commands"], list(tmp_path.iterdir())) == ("failed", [], [])
    assert "outside the target" in sample["reason"]


def test_a_job_file_with_intels_settings_runs(rig):
    job = (Path(__file__).parents[1] / "data/fio/intel.fio").read_text()
    job = job.replace("=630G", "=63M").replace("=30\n", "=0\n").replace("=120\n", "=200ms\n")
    env = {"RW": "randwrite", "RWMIX": "50", "DIRECT": "1", "FDATASYNC": "0", "BLOCKSIZE": "4k", **FORCED}
    env.update(MOUNTPOINTSOCKET0="$FSRIG_DIR", CPUSSOCKET0="$FSRIG_CPUS")
    points = [{"ENGINE": "psync", "THREADS": 1}, {"ENGINE": "libpmem", "THREADS": 2}]
    *samples, _ = rig.block("fio", points, job=job, env=env, options={"prewrite": True})
    assert [(sample["status"], *sample["files"].values()) for sample in samples] == [("ok", job)] * 2
    assert [path.stat().st_size for path in shared_files(rig)] == [MIB] * 63


def test_a_job_of_stages_that_makes_its_own_files_runs(rig):
    job = (
        "[global]\nfilesize=1m-2m\nruntime=100ms\ntime_based\ndirectory=sub\n"
        "[a]\nrw=write\n[b]\nnew_group\nnumjobs=2\n[c]\nstonewall\nrw=randrw\n"
    )
    sample = rig.sample("fio", job=job)
    assert (sample["status"], shared_files(rig)) == ("ok", [])
    metrics = sample["metrics"]
    assert min(metrics[name] for name in ("a.write_bandwidth", "b.read_bandwidth", "c.bandwidth")) > 0
    assert not {"a.read_bandwidth", "b.write_bandwidth"} & set(metrics)
    assert 0 < metrics["latency_p50"] <= metrics["latency_p99"] <= metrics["latency_p999"]


def test_reads_from_the_cache_are_flagged_and_a_mapping_has_its_page_size(rig):
    options = {**BRIEF, "size": 4 * MIB, "runtime": 0.5, "invalidate": False, "ioengine": "mmap"}
    sample = rig.sample("fio", options={**options, "huge_pages": False})
    assert "the device supplied" in sample["flags"]["cached"]
    assert sample["metrics"]["page_size"] == sample["proof"]["page_size"] == 4096


def test_throughput_that_is_still_rising_is_flagged(rig, tmp_path):
    """A preloaded pread makes the first reads slow, as a cold cache would."""
    library = compiled(SLOW_START, tmp_path)
    options = {**BRIEF, "runtime": 2.0, "invalidate": False}
    sample = rig.sample("fio", options=options, env={"LD_PRELOAD": library})
    assert "Throughput rose" in sample["flags"]["drifting"]


@pytest.mark.parametrize("thread", [False, True])
def test_the_cpus_that_jobs_ran_on_are_recorded(rig, thread):
    cpu = rig.job("fio", [])["environment"]["targets"]["t"]["cpus"][-1]
    sample = rig.sample("fio", options={**BRIEF, "runtime": 1.0, "cpus_allowed": cpu, "thread": thread})
    assert cpu in sample["proof"]["cpus_used"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs a CPU besides the target's")
@pytest.mark.parametrize("option", ["cpus_allowed", "cpumask"])
def test_a_job_that_takes_other_cpus_is_invalid(rig, option):
    *rig.host["cpu"]["cpus"], other = rig.host["cpu"]["cpus"]
    value = other["cpu"] if option == "cpus_allowed" else 1 << other["cpu"]
    sample = rig.sample("fio", options={**BRIEF, "runtime": 1.0, option: value})
    assert (sample["status"], sample["metrics"]) == ("invalid", {})


@pytest.mark.parametrize(("rig", "again"), [("btrfs", 1), ("xfs", 0), ("ext4", 0)], indirect=["rig"])
def test_a_read_after_a_random_write_finds_the_file_as_the_first_sample_did(rig, again):
    points = [{"rw": "read"}, {"rw": "randwrite", "number_ios": 200}, {"rw": "read"}, {"rw": "read"}]
    *samples, _ = rig.block("fio", points, options={**BRIEF, "direct": 1})
    assert [sample["proof"]["files"]["written_now"] for sample in samples] == [1, 0, again, 0]
    assert len(list(extents_of(*shared_files(rig)))) < 10


def test_a_sample_inherits_neither_cached_pages_nor_zeros(rig):
    slow = {"size": 4 * MIB, "bs": 256 * 1024, "thinktime": 2000, "invalidate": False, "prewrite": True}
    *samples, _ = rig.block("fio", [{}, {}, {"rw": "write", "zero_buffers": True}, {}], options=slow)
    assert [samples[index]["metrics"]["device_read"] >= 4 * MIB for index in (0, 1, 3)] == [True] * 3
    assert bytes(64) not in shared_files(rig)[0].read_bytes()


@pytest.mark.parametrize("rig", ["xfs"], indirect=True)
def test_a_log_is_written_as_fio_would_write_it_unless_prewriting_is_asked_for(rig):
    job = "[wal]\nrw=write\nioengine=sync\nbs=2300\nsize=230k\nfdatasync=1\nthinktime=200\n"
    plain, asked, _ = rig.block("fio", [{}, {"prewrite": True}], job=job)
    assert [sample["proof"]["files"]["prewritten"] for sample in (plain, asked)] == [False, True]
    # Overwriting part of a block that is not cached has to read it first.
    assert plain["metrics"]["device_read"] < 64 * 1024 < 200 * 1024 < asked["metrics"]["device_read"]


def test_a_runtime_does_not_repeat_the_creation_of_files(rig):
    options = {"ioengine": "filecreate", "nrfiles": 200, "filesize": 4096, "runtime": 1}
    sample = rig.sample("fio", options=options, after='[ "$(ls | wc -l)" = 200 ]')
    assert (sample["status"], sample["proof"]["operations"]) == ("ok", 200), sample["reason"]
    assert sample["metrics"]["latency_mean"] > 0


@pytest.mark.parametrize("job", ["[global]\nioengine=io_uring\n[a]\n", "[a]\nioengine=io_uring\n[b]\n"])
def test_an_engines_option_beside_a_job_file_reaches_that_engine(rig, tmp_path, job):
    wrap(rig, tmp_path, f'exec strace -f -e trace=io_uring_register -o {tmp_path}/trace "$fio" "$@"')
    sample = rig.sample("fio", job=job, options={"fixedbufs": True, "size": MIB, "thinktime": 100})
    assert sample["status"] == "ok", sample["reason"]
    assert (tmp_path / "trace").read_text().count("IORING_REGISTER_BUFFERS") == 1


def test_prewriting_that_cannot_be_done_is_flagged(rig):
    sample = rig.sample("fio", options={**TWENTY, "file_append": True, "prewrite": True})
    assert "not-prewritten" in sample["flags"]


@pytest.mark.parametrize("prewrite", [True, False])
def test_each_sample_brings_back_its_own_logs(rig, tmp_path, prewrite):
    logs = {"write_lat_log": f"{tmp_path}/mine", "write_iolog": "trace", "directory": str(tmp_path)}
    options = {**TWENTY, **logs, "relocate": True, "prewrite": prewrite}
    for sample in rig.block("fio", [{}, {}], options=options)[:-1]:
        assert sample["status"] == "ok", sample["reason"]
        kept = {
            raw["file"]: gzip.decompress(base64.b64decode(raw["gzip"]))
            for raw in sample["raw"]
            if "file" in raw
        }
        assert sorted(kept) == ["mine_clat.1.log", "mine_lat.1.log", "mine_slat.1.log", "trace"]
        assert kept["mine_lat.1.log"].count(b"\n") == kept["trace"].count(b" write ") == 20
    assert list(tmp_path.iterdir()) == []
