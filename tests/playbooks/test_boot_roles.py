"""Roles memmap, kernel and vm, as far as they go without a VM."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.vm import CHECKOUT

pytestmark = pytest.mark.slow


def play(tmp_path, tasks, *arguments, **variables):
    variables |= {"fsrig_state_dir": str(tmp_path / "state"), "fsrig_cache_dir": str(tmp_path / "cache")}
    (tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "vars": variables, "tasks": tasks}])
    )
    argv = [Path(sys.executable).with_name("ansible-playbook"), tmp_path / "play.yml", *arguments]
    done = subprocess.run(argv, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


def role(name, tasks="main", **variables):
    return {"include_role": {"name": f"fsrig.testbed.{name}", "tasks_from": tasks}, "vars": variables}


def test_nothing_is_done_unasked_and_the_control_node_is_refused(tmp_path):
    idle = [role(name, tasks) for name in ("memmap", "kernel") for tasks in ("main", "teardown")]
    asked = [
        role("memmap", storage_targets=[{"name": "fake", "kind": "MEMMAP", "size": "1g"}]),
        role("kernel", kernel_args="nosmt"),
    ]
    rescued = [{"block": [task], "rescue": [{"meta": "noop"}]} for task in asked]
    output = play(tmp_path, idle + rescued, "--check", "-i", "localhost,", "-c", "local")
    assert "control node, whose boot loader fsrig never edits" in output
    assert "reboot the control node, which it never does" in output
    assert "changed=0" in output and "rescued=2" in output


def test_check_mode_does_not_build_or_start_the_vm(tmp_path):
    shown = {"debug": {"msg": "down={{ vm_down }} rounds={{ bench_rounds }} only={{ bench_only }}."}}
    output = play(tmp_path, [role("vm"), shown], "--check", "-i", "lab", "-e", "bench_study=other")
    assert "would be started" in output and "changed=1" in output
    assert "down=True rounds= only=." in output
    assert not (tmp_path / "cache").exists()
