"""`over: [overlay]`: samples work in the overlay, and their files land in its upper folder."""

import shutil
from pathlib import Path

import pytest

from tests.support.samples import Rig
from tests.support.storage import MIB, refusal, sh

pytestmark = pytest.mark.root
LOOP = {"name": "t", "kind": "loop", "size": "320m"}
OVERLAY = {"type": "ext4", "over": ["overlay"]}


@pytest.mark.parametrize("kind", ["ext4", "xfs", "tmpfs"])
def test_a_file_lands_in_the_upper_folder_and_teardown_leaves_nothing(machine, kind):
    mounted = machine.provision(LOOP, recipe={**OVERLAY, "type": kind})
    assert sh("stat", "-fc%T", mounted["scratch"]) == "overlayfs"
    Path(mounted["scratch"], "file").write_text("mine")
    assert Path(mounted["path"], "fsrig-scratch/upper/file").read_text() == "mine"
    again = machine.provision(LOOP, recipe={**OVERLAY, "type": kind}, fresh=True)
    assert list(Path(again["scratch"]).iterdir()) == []
    machine.teardown()
    assert machine.own_mounts() == machine.own_loops() == []


def test_a_cold_read_comes_from_the_device_through_both_mounts(machine):
    rig = Rig(machine.provision(LOOP, recipe=OVERLAY))
    rig.tools = {"fio": {"path": shutil.which("fio"), "version": "3.33", "fence_fix": True}}
    options = {"ioengine": "psync", "bs": 65536, "size": 8 * MIB, "invalidate": False, "rate": "40m"}
    sample = rig.sample("fio", options=options, cache="cold")
    assert sample["status"] == "ok", sample["reason"]
    assert sample["metrics"]["device_read"] == pytest.approx(8 * MIB, rel=0.05)
    upper, lower = rig.mounted["scratch"], rig.mounted["path"]
    steps = [(step["argv"][0], step["argv"][-1]) for step in sample["steps"] if "mount" in step["argv"][0]]
    assert steps == [("umount", upper), ("umount", lower), ("mount", lower), ("mount", upper)]


def test_a_sample_is_invalid_once_the_overlay_has_gone(machine):
    rig = Rig(machine.provision(LOOP, recipe=OVERLAY))
    sh("umount", rig.mounted["scratch"])
    sample = rig.sample("command", run="true")
    assert sample["status"] == "invalid" and "not on fsrig-overlay" in sample["reason"]


def test_a_mount_inside_the_overlay_is_named_and_left(machine):
    scratch = machine.provision(LOOP, recipe=OVERLAY)["scratch"]
    sh("mount", "-t", "tmpfs", "-o", "X-mount.mkdir", "theirs", f"{scratch}/inside")
    assert "theirs (tmpfs) has since been mounted" in refusal(machine.teardown)
    assert len(machine.own_mounts()) == 3
