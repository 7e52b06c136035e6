"""What people and services do to a mounted target."""

import json
import threading
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import usage
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import content
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import stacks

from tests.support.storage import disk, refusal, sh

pytestmark = pytest.mark.root

SCRATCH = {"name": "scratch", "kind": "loop", "size": "320m"}
NOATIME = {"type": "ext4", "mount": "noatime"}


@pytest.fixture
def devices(machine):
    return machine.storage(SCRATCH)["devices"]


def options(mounted):
    return sh("findmnt", "-no", "OPTIONS", mounted["path"]).split(",")


def forget_the_options(machine):
    """Leave the record as the first release wrote it: with no version, no stack and no options."""
    path = Path(machine.params["state_dir"], "targets/scratch.json")
    record = json.loads(path.read_text())
    made, (layer,) = record["filesystem"], record.pop("stack")
    (made["identity"],) = made.pop("labels")
    made["recipe"].append([*layer["mount_command"][:-2], "", ""])
    del record["version"]
    path.write_text(json.dumps(record))


@pytest.mark.parametrize("old_record", [False, True])
@pytest.mark.parametrize(
    ("kind", "by_hand"),
    [("ext4", "strictatime"), ("ext4", "nobarrier"), ("xfs", "ro"), ("btrfs", "compress")],
)
def test_a_remount_by_hand_is_undone_without_mkfs(machine, devices, kind, by_hand, old_record):
    recipe = {"type": kind, "mount": "noatime"}
    mounted = machine.filesystem(devices, recipe=recipe)["mounted"]["scratch"]
    asked = options(mounted)
    Path(mounted["scratch"], "work").write_text("kept")
    if old_record:
        forget_the_options(machine)
    sh("mount", "-o", f"remount,{by_hand}", mounted["path"])
    assert machine.filesystem(devices, recipe=recipe, check=True)["changed"]
    assert options(mounted) != asked
    assert machine.filesystem(devices, recipe=recipe)["changed"]
    assert options(mounted) == asked
    assert Path(mounted["scratch"], "work").read_text() == "kept"
    assert not machine.filesystem(devices, recipe=recipe)["changed"]


def test_an_old_record_of_an_untouched_mount_is_no_change(machine, devices):
    first = machine.filesystem(devices)
    forget_the_options(machine)
    second = machine.filesystem(devices)
    assert (second["changed"], second["mounted"]) == (False, first["mounted"])


def test_other_mount_options_in_the_recipe_take_no_mkfs(machine, devices):
    mounted = machine.filesystem(devices)["mounted"]["scratch"]
    Path(mounted["scratch"], "work").write_text("kept")
    assert "noatme" in refusal(machine.filesystem, devices, recipe={"type": "ext4", "mount": "noatme"})
    for recipe in (NOATIME, "ext4"):
        assert machine.filesystem(devices, recipe=recipe)["changed"]
        assert ("noatime" in options(mounted)) == (recipe == NOATIME)
        assert not machine.filesystem(devices, recipe=recipe)["changed"]
    assert Path(mounted["scratch"], "work").read_text() == "kept"
    machine.filesystem(devices, recipe={"type": "ext4", "mkfs": "-m 1"})
    assert not Path(mounted["scratch"], "work").exists()


def unshare(machine):
    return machine.start("unshare", "--mount", "--propagation=private", "sh", "-c", "echo ready; exec cat")


@pytest.mark.parametrize("unmounted", [False, True])
def test_a_passing_mount_namespace_is_waited_for(machine, devices, unmounted):
    first = machine.filesystem(devices)["mounted"]["scratch"]
    threading.Timer(1, unshare(machine).stdin.close).start()
    if unmounted:
        sh("umount", first["path"])
    second = machine.filesystem(devices, fresh=True)["mounted"]["scratch"]
    assert sh("blkid", "-p", "-sUUID", "-ovalue", second["device"]) == second["uuid"] != first["uuid"]


@pytest.mark.parametrize("change", [{"fresh": True}, {"recipe": {"type": "ext4", "mount": "nobarrier"}}])
def test_a_lasting_one_is_named_and_keeps_its_files(machine, devices, monkeypatch, change):
    monkeypatch.setattr(usage, "NAMESPACE_SECONDS", 0.1)
    scratch = machine.filesystem(devices)["mounted"]["scratch"]["scratch"]
    Path(scratch, "work").write_text("kept")
    process = unshare(machine)
    assert f"in the mount namespace of process {process.pid}" in refusal(
        machine.filesystem, devices, **change
    )
    assert Path(f"/proc/{process.pid}/root{scratch}/work").read_text() == "kept"


@pytest.fixture
def theirs(machine, monkeypatch):
    """A mounted disk that is no target, and that fsrig must not open."""
    device = machine.loop()
    sh("mkfs.ext4", "-q", device)
    signatures = content.signatures

    def watched(opened):
        assert opened.path != device
        return signatures(opened)

    monkeypatch.setattr(content, "signatures", watched)
    return device, machine.mount(device)


@pytest.mark.parametrize("kind", ["loop", "disk"])
@pytest.mark.parametrize("place", ["mnt/scratch", "mnt", "mnt/scratch/fsrig-scratch"])
def test_teardown_names_a_mount_over_the_target(machine, theirs, kind, place):
    machine.provision(SCRATCH if kind == "loop" else disk(machine.loop(), "scratch"))
    device, folder = theirs
    sh("mount", "--bind", folder, machine.folder / place)
    before = machine.own_mounts()
    assert f"{device} (ext4) has since been mounted on {machine.folder / place}." in refusal(machine.teardown)
    assert machine.own_mounts() == before
    sh("umount", machine.folder / place)
    machine.teardown()
    assert machine.own_mounts() == [str(folder)]


def test_teardown_leaves_a_mount_that_has_taken_the_targets_place(machine, theirs):
    path = machine.provision(SCRATCH)["path"]
    device, folder = theirs
    sh("umount", path)
    sh("mount", "--bind", folder, path)
    (note,) = stacks.take_down(machine.params, False)["notes"]
    assert f"{device} (ext4) on {path} is not fsrig's" in note
    machine.teardown()
    assert machine.own_loops() == [device]
    assert sh("findmnt", "-no", "SOURCE", path) == device


def test_mounts_under_the_target_are_not_in_its_way(machine):
    """The first is hidden by the second, on which the third is stacked."""
    for folder in ("top/mnt", "top", "top"):
        (machine.folder / folder).mkdir(parents=True, exist_ok=True)
        sh("mount", "-t", "tmpfs", "theirs", machine.folder / folder)
    machine.params["mount_root"] = f"{machine.folder}/top/mnt"
    machine.provision(SCRATCH)
    machine.teardown()
    assert len(machine.own_mounts()) == 3
