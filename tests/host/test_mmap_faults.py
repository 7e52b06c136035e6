import os
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import iowait
from ansible_collections.fsrig.testbed.plugins.module_utils.process import run
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.files import mmap_faults
from ansible_collections.fsrig.testbed.plugins.module_utils.units import MIB

from tests.support.micro import captured, cut_short, system_calls
from tests.support.tools import installed

SMALL = {"size": 4 * MIB, "runtime": 0.05}
MODES = ["processes", "threads"]


def test_adds_up_the_tasks():
    outcome = mmap_faults.parse(captured("mmap-faults.json"))
    assert (outcome.page_size, outcome.cpus) == (4096, [0, 1])
    assert outcome.first.pages == 2 * 8 * MIB // 4096
    assert 0 < outcome.later.faults <= outcome.later.pages
    assert 0.1 <= outcome.later.seconds < 0.2


def test_output_cut_short_or_a_failure_gives_no_value():
    for text in [*cut_short(captured("mmap-faults.json")), captured("mmap-faults-failed.txt")]:
        with pytest.raises(SampleError, match="no complete result"):
            mmap_faults.parse(text)


@pytest.mark.parametrize("mode", MODES)
def test_each_task_maps_its_own_unlinked_file_and_never_syncs(mode, tmp_path):
    cpu = min(os.sched_getaffinity(0))
    command = [installed("mmap-faults")["mmap-faults"]["path"], tmp_path, mode, MIB, 0.01, cpu, cpu]
    calls = system_calls(command, "mmap,clone,clone3,sched_setaffinity,msync,fsync,fdatasync,sync,fallocate")
    maps = [arguments for name, arguments in calls if name == "mmap" and str(tmp_path) in arguments]
    assert len(maps) >= 4
    assert all(f"{MIB}, PROT_READ|PROT_WRITE, MAP_SHARED," in each and "deleted" in each for each in maps)
    assert len({each.partition("faults.")[2][:6] for each in maps}) == 2
    clones = ["CLONE_THREAD" in arguments for name, arguments in calls if name.startswith("clone")]
    assert clones == [mode == "threads"] * 2
    others = [name for name, _ in calls if name != "mmap" and not name.startswith("clone")]
    assert others == ["sched_setaffinity"] * 2


@pytest.mark.root
@pytest.mark.parametrize("rig", ["ext3", "xfs"], indirect=True)
def test_reports_passes_faults_and_writes_apart(rig):
    rig.tools = installed("mmap-faults")
    cpus = rig.job("mmap-faults", [])["environment"]["targets"]["t"]["cpus"][:2]
    points = [{"mode": mode, "tasks": len(cpus)} for mode in MODES]
    *samples, too_many, _ = rig.block("mmap-faults", [*points, {"tasks": 10_000}], options=SMALL)
    for sample in samples:
        assert sample["status"] == "ok", sample["reason"]
        metrics = sample["metrics"]
        assert set(metrics) >= {*mmap_faults.MmapFaults.metrics, "device_written"}
        assert metrics["fault_rate"] == pytest.approx(metrics["page_rate"] * metrics["faults_per_page"])
        assert metrics["faults_per_page"] > 0 and metrics["first_faults_per_page"] > 0
        assert sample["proof"]["cpus"] == cpus
    assert too_many["status"] == "skipped"
    assert "a core each" in too_many["reason"]


@pytest.mark.root
@pytest.mark.parametrize("mode", MODES)
def test_a_full_target_fails_the_sample_and_hangs_no_task(rig, mode):
    rig.tools = installed("mmap-faults")
    spare = os.statvfs(rig.mounted["path"])
    run(["fallocate", "-l", spare.f_bavail * spare.f_frsize, Path(rig.mounted["path"]) / "filler"])
    tasks = min(2, len(rig.job("mmap-faults", [])["environment"]["targets"]["t"]["cpus"]))
    sample = rig.sample("mmap-faults", {"mode": mode, "tasks": tasks}, options={**SMALL, "size": 128 * MIB})
    assert sample["status"] == "failed"
    assert "full" in sample["reason"]


def test_waiting_for_a_device_is_counted_on_the_tasks_cpus_alone(tmp_path):
    # user, nice, system, idle, iowait, irq, softirq, as in proc(5)
    rows = ["cpu  9 9 9 9 1110 9 9", "cpu0 1 2 3 4 10 6 7", "cpu1 1 2 3 4 100 6 7", "cpu10 1 2 3 4 1000 6 7"]
    (tmp_path / "stat").write_text("\n".join([*rows, "ctxt 5\n"]))
    assert iowait.idle_and_waiting([0, 1], tmp_path / "stat") == pytest.approx((0.08, 1.1))


@pytest.mark.long
@pytest.mark.root
@pytest.mark.parametrize("mode", MODES)
def test_tasks_that_wait_for_writeback_are_seen_to_though_a_neighbour_keeps_their_cpu_busy(rig, mode):
    rig.tools = installed("mmap-faults")
    limits = Path("/sys/block", Path(rig.mounted["device"]).name, "bdi")
    if not (limits / "max_bytes").exists():
        pytest.skip("Limiting one device's dirty bytes takes Linux 6.2.")
    cpu = rig.job("mmap-faults", [])["environment"]["targets"]["t"]["cpus"][0]
    options = {"mode": mode, "size": 8 * MIB, "runtime": 1}
    with subprocess.Popen(
        ["taskset", "-c", str(cpu), "nice", "-n", "19", "sha1sum", "/dev/zero"]
    ) as neighbour:
        try:
            free = rig.sample("mmap-faults", options=options)
            (limits / "strict_limit").write_text("1")
            (limits / "max_bytes").write_text(str(2 * MIB))
            held = rig.sample("mmap-faults", options=options)
        finally:
            neighbour.kill()
            (limits / "max_ratio").write_text("100")
            (limits / "strict_limit").write_text("0")
    assert held["metrics"]["unblocked_share"] < 90 < free["metrics"]["unblocked_share"]
