"""A sample's script builds its stack on other devices than the run's, and takes it down again."""

# ruff: noqa: F811

import os
import subprocess

import pytest

from tests.support.reproducers import script_of
from tests.support.samples import Rig
from tests.support.storage import MIB, checksum, machine, sh  # noqa: F401

pytestmark = pytest.mark.root
LOOPS = {"name": "t", "kind": "loop", "size": "320m", "count": 2}
MIRROR = {"type": "btrfs", "count": 2, "mkfs": "-d raid1 -m raid1"}
BINDFS = {"fuse": {"packages": ["bindfs"], "run": 'bindfs -f "$FSRIG_LOWER" "$FSRIG_UPPER"'}}


def recorded(machine, recipe, line, **workload):
    """The script of a sample whose stack is gone, and two blank devices that the run did not use."""
    rig = Rig(machine.provision(LOOPS, recipe=recipe))
    record = rig.sample("command", run=line, **workload)
    assert record["status"] == "ok", record["reason"]
    devices = [machine.loop(320 * MIB) for _ in range(2)]
    machine.teardown()
    text = script_of(rig.mounted, record)
    assert all(text.count(it) == 1 for it in rig.mounted["devices"]), "named only in the refusal"
    return text, devices


def paste(text, first, second, **variables):
    env = {"PATH": os.environ["PATH"], "DEVICE": first, "DEVICE_2": second, **variables}
    return subprocess.run(["sh"], input=text, env=env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("recipe", "line", "shown"),
    [
        (MIRROR, "btrfs filesystem df .", "Data, RAID1"),
        ({"type": "xfs", "log": "64m"}, "findmnt -no OPTIONS -T .", "logdev={1}"),
        ({"type": "ext4", "log": "64m", "over": ["overlay", BINDFS]}, "stat -fc%T .", "fuse"),
    ],
    ids=["mirror", "log", "journal, overlay and FUSE"],
)
def test_the_stack_is_built_and_taken_down(machine, recipe, line, shown):
    text, devices = recorded(machine, recipe, line, cache="cold")
    done = paste(text, *devices)
    assert (done.returncode, shown.format(*devices) in done.stdout) == (0, True), done.stderr
    assert machine.own_mounts() == []
    sh("wipefs", "--all", *devices)


def test_no_device_is_written_unless_all_are_free_and_a_failure_leaves_nothing_mounted(machine):
    text, (first, second) = recorded(machine, MIRROR, 'test -z "$FAIL"')
    for device in (first, second):
        sh("mkfs.ext2", "-q", device, "8m")
    before, folder = checksum(first), machine.mount(second)
    for other, said in ((second, "is in use"), (first, "named twice"), ("", "set DEVICE_2")):
        done = paste(text, first, other)
        assert done.returncode == 1 and said in done.stderr
    assert checksum(first) == before
    sh("umount", folder)
    assert paste(text, first, second, FAIL="1").returncode == 1
    assert machine.own_mounts() == []
    assert paste(text, first, second, KEEP="1").returncode == 0
    assert "already mounted" in paste(text, machine.loop(), machine.loop()).stderr
    assert len(machine.own_mounts()) == 1


def test_a_script_remounts_a_fuse_server_and_waits_for_it_to_exit(machine):
    slow_to_exit = f"cd $FSRIG_LOWER; {BINDFS['fuse']['run']}; sleep 0.2"
    recipe = {"type": "ext4", "over": [{"fuse": {"run": slow_to_exit}}]}
    text, devices = recorded(
        machine, recipe, "cat file; stat -fc%T .", before="echo mine > file", cache="cold"
    )
    assert sh("env", f"DEVICE={devices[0]}", "bash", "-c", text).split()[-2:] == ["mine", "fuseblk"]
    assert machine.own_mounts() == []
