"""Samples on tmpfs: what needs a device is skipped or absent, and never zero."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.units import KIB, MIB

from tests.support.samples import Rig

pytestmark = pytest.mark.root

FILEIO = {"size": 4 * MIB, "files": 2, "access": "random", "requests": 200}


@pytest.fixture
def rig(machine):
    rig = Rig(machine.provision({"name": "t", "kind": "loop", "size": "64m"}, recipe="tmpfs"))
    rig.tools = {"fio": {"path": shutil.which("fio"), "version": "3.33", "fence_fix": True}}
    return rig


def test_tools_give_what_they_can_and_no_figure_of_a_device(rig, tmp_path):
    with tarfile.open(tmp_path / "tree.tar", "w") as tar:
        tar.add(__file__, "tree/file")
    for tool, options, given in [
        ("sysbench-fileio", FILEIO, {"write_bandwidth", "warm_read_bandwidth"}),
        ("untar", {"archive": str(tmp_path / "tree.tar")}, {"untar_time", "sync_time", "warm_cat_time"}),
        ("fs_mark", {"files": 50, "sync": "never"}, {"file_rate", "overall_file_rate"}),
    ]:
        sample = rig.sample(tool, options=options)
        assert sample["status"] == "ok", sample["reason"]
        assert set(sample["metrics"]) - {"faults_per_op", "switches_per_op", "cpu_per_op"} == given | {
            "cpu_load",
            "space_used",
        }
        assert "has no device" in sample["proof"]["absent"]["device_written"]


def test_direct_io_runs_only_where_this_kernel_takes_it(rig):
    try:
        os.close(os.open(Path(rig.mounted["scratch"], "probe"), os.O_CREAT | os.O_DIRECT))
        expected = "ok"
    except OSError:
        expected = "skipped"
    for tool, options in [
        ("dd", {"size": 2 * MIB, "create_bs": MIB}),
        ("fio", {"rw": "randread", "size": 2 * MIB, "bs": 4 * KIB, "direct": True, "runtime": 0.2}),
        ("sysbench-fileio", {**FILEIO, "direct": True}),
    ]:
        sample = rig.sample(tool, options=options)
        assert sample["status"] == expected, sample["reason"]
        assert not {"device_read", "device_written", "write_amplification"} & set(sample["metrics"])


@pytest.mark.parametrize(
    ("tool", "workload", "cause"),
    [
        ("mkfs", {}, "needs a device"),
        ("fsck", {"options": {"tree": "kernel-tree-part"}}, "needs a device"),
        ("barriers", {"options": {"size": MIB}}, "needs a device"),
        ("command", {"run": "true", "cache": "cold"}, "cold"),
        ("sysbench-fileio", {"options": {"size": 65 * MIB}}, "has room for 64 MiB"),
    ],
)
def test_what_cannot_work_is_skipped_and_loses_no_file(rig, tool, workload, cause):
    kept = Path(rig.mounted["scratch"], "kept")
    kept.touch()
    sample = rig.sample(tool, **workload)
    assert sample["status"] == "skipped" and cause in sample["reason"], sample["reason"]
    assert kept.exists()


def test_shared_files_last_for_the_block_and_then_give_their_memory_back(rig):
    run = 'echo x >> "$FSRIG_SHARED/log"; wc -l < "$FSRIG_SHARED/log"'
    samples = rig.block("command", [{}, {}], run=run, metrics={"lines": {"pattern": r"(\d+)"}})
    assert [each["metrics"]["lines"] for each in samples[:2]] == [1, 2]
    assert shutil.disk_usage(rig.mounted["path"]).used == 0
