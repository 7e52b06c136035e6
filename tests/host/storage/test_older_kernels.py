"""A filesystem that a kernel cannot mount. A feature bit that no kernel knows stands for a newer mkfs."""

import os
import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import system
from ansible_collections.fsrig.testbed.plugins.module_utils.process import environment
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import rule
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import stacks

from tests.support.storage import refusal, sh

pytestmark = pytest.mark.root


@pytest.fixture
def devices(machine):
    return machine.storage({"name": "scratch", "kind": "loop", "size": "320m"})["devices"]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def write(name, script):
        real = shutil.which(name, path=environment()["PATH"])
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nreal={real}\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    return write


def test_unknown_features_skip_the_filesystem_and_cost_no_token(machine, devices, stand_in):
    device = devices["scratch"]["device"]
    stand_in("mkfs.ext4", f'$real "$@" && debugfs -w -R "feature FEATURE_I30" {device}')
    reason = machine.filesystem(devices, skip_unsupported=True)["mounted"]["scratch"]["unsupported"]
    assert f"kernel {system.release()} does not mount it" in reason and "features (40000000)" in reason
    assert "features (40000000)" in refusal(machine.filesystem, devices)
    # So that no other kernel has to look into it.
    assert sh("blkid", "-p", "-sLABEL", "-ovalue", device) == "fsrig"
    assert machine.filesystem(devices, recipe="xfs")["mounted"]["scratch"]["type"] == "xfs"


def test_an_unknown_option_is_skipped_only_on_a_trial_kernel(machine, devices, monkeypatch):
    asked = {"recipe": {"type": "ext4", "mount": "newer"}, "skip_unsupported": True}
    assert "Correct the recipe" in refusal(machine.filesystem, devices, **asked)
    monkeypatch.setattr(system, "command_line", lambda: ["fsrig.kernel=1"])
    assert "newer" in machine.filesystem(devices, **asked)["mounted"]["scratch"]["unsupported"]


def test_the_label_is_known_without_a_mount_and_never_replaces_or_hides_a_file(machine, devices, stand_in):
    params, device = {**machine.params, "devices": devices}, devices["scratch"]["device"]
    folder = machine.filesystem(devices, recipe="xfs")["mounted"]["scratch"]["path"]
    Path(folder, "mine").write_text("kept")
    assert not stacks.leave_labels(params, False)["changed"]
    Path(folder, "mine").unlink()
    assert stacks.leave_labels(params, False)["changed"]

    stand_in("mount", f'test -e {folder}.works && exec $real "$@"')
    assert rule.assess("scratch", device, params, replay=True).is_own
    Path(f"{folder}.works").touch()
    sh("mount", device, folder)
    Path(folder, "mine").write_text("kept")
    sh("umount", folder)
    assert '"mine"' in rule.assess("scratch", device, params, replay=True).refusal
