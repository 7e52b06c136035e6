"""Layers of a test's own, under and over a filesystem, need nothing but their class."""

import shlex
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers
from ansible_collections.fsrig.testbed.plugins.module_utils.layers.base import MountLayer
from ansible_collections.fsrig.testbed.plugins.module_utils.layers.volume import VolumeLayer
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import stacks
from ansible_collections.fsrig.testbed.plugins.module_utils.units import parse_size

from tests.support.native import wait_until
from tests.support.storage import MIB, disk, refusal, sh

pytestmark = pytest.mark.root
STACK = {"type": "ext4", "under": [{"shift": {"by": "4m"}}], "over": ["ramfs"]}
BLOCK = {"fresh": True, "claim_others": True}


class Shift(VolumeLayer):
    """A loop device that starts some way into the device below. Like plain dm-crypt, it leaves no label."""

    name, keys = "shift", {"by": parse_size}

    @classmethod
    def plan(cls, settings, below, target):
        # Far from the first free one, which another test may take before this one is attached.
        device = f"/dev/loop{900 + int(below['devices'][0][len('/dev/loop') :] or 0)}"
        attach = ["losetup", "--offset", str(settings["by"]), device, below["devices"][0]]
        return {"commands": [attach], "down_commands": [["losetup", "--detach", device]], "devices": [device]}

    def running(self):
        *_, device, below = self.record["commands"][0]
        return [Device.at(device)] if f"{device}: " in on_top_of(below) else []

    def up(self, is_new):
        self.run(self.record["commands"][0])

    def down(self):
        sh(*self.record["down_commands"][0])
        wait_until(lambda: not self.is_up())


class Ramfs(MountLayer):
    name, place = "ramfs", "over"

    @classmethod
    def plan(cls, settings, below, target):
        path = f"{below['folder']}/upper"
        mount = ["mount", "-t", "ramfs", "fsrig-ramfs", path]
        return {
            "commands": [["mkdir", "-p", path], mount],
            "mount_command": mount,
            "path": path,
            "folder": path,
        }


@pytest.fixture
def devices(machine, monkeypatch):
    for layer in (Shift, Ramfs):
        monkeypatch.setitem(layers.LAYERS, layer.name, layer)
    return machine.storage(disk(machine.loop()))["devices"]


def on_top_of(device):
    return sh("losetup", "--associated", device)


def test_three_layers_are_built_again_and_unwound_with_no_token(machine, devices):
    bottom = devices["nvme"]["device"]
    for _ in range(2):
        result = machine.filesystem(devices, recipe=STACK, **BLOCK)
    mounted = result["mounted"]["nvme"]
    assert f"{mounted['device']}: " in on_top_of(bottom) and f"offset {4 * MIB}" in on_top_of(bottom)
    assert sh("findmnt", "-no", "SOURCE,FSTYPE", mounted["path"]).split() == [mounted["device"], "ext4"]
    assert sh("findmnt", "-no", "FSTYPE", mounted["scratch"]) == "ramfs"
    programs = [shlex.split(command)[0] for command in result["commands"]]
    assert programs == ["wipefs", "blkdiscard", "losetup", "mkfs.ext4", "mount", "mkdir", "mount"]
    machine.teardown()
    assert machine.own_mounts() == [] and not on_top_of(bottom)
    assert sh("blkid", "-p", "-sLABEL", "-ovalue", bottom) == "fsrig"
    machine.filesystem(devices)


def test_a_users_file_in_the_middle_of_a_stack_takes_a_token(machine, devices):
    thesis = Path(machine.filesystem(devices, recipe=STACK, **BLOCK)["mounted"]["nvme"]["path"], "thesis")
    thesis.write_text("four years")
    assert 'did not write: "thesis"' in refusal(machine.filesystem, devices, **BLOCK)
    assert thesis.read_text() == "four years"
    thesis.unlink()
    machine.teardown()


def test_a_stack_that_loses_its_data_keeps_a_users_file_and_else_is_ended(machine, devices, monkeypatch):
    monkeypatch.setattr(Shift, "loses_data", True)
    thesis = Path(machine.filesystem(devices, recipe=STACK, **BLOCK)["mounted"]["nvme"]["path"], "thesis")
    thesis.write_text("four years")
    assert "Move or remove them" in refusal(stacks.end_blocks, machine.params, False)
    thesis.unlink()
    assert [stacks.end_blocks(machine.params, False)["changed"] for _ in range(2)] == [True, False]
    assert machine.own_mounts() == [] and not on_top_of(devices["nvme"]["device"])


def test_a_failed_step_unwinds_what_is_below_it(machine, devices):
    assert "noatme" in refusal(machine.filesystem, devices, recipe={**STACK, "mount": "noatme"}, **BLOCK)
    assert machine.own_mounts() == [] and not on_top_of(devices["nvme"]["device"])
    machine.filesystem(devices)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("is_done", [False, True])
@pytest.mark.parametrize("name", ["shift", "filesystem", "ramfs"])
def test_a_kill_before_or_after_any_layer_is_unwound_by_the_next_run(machine, devices, name, is_done):
    up = layers.LAYERS[name].up

    def killed(layer, is_new):
        if is_done:
            up(layer, is_new)
        raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(layers.LAYERS[name], "up", killed)
        machine.filesystem(devices, recipe=STACK, **BLOCK)
    path = machine.filesystem(devices)["mounted"]["nvme"]["path"]
    assert machine.own_mounts() == [path] and not on_top_of(devices["nvme"]["device"])


def test_a_layer_over_is_added_and_removed_with_no_mkfs(machine, devices):
    work = Path(machine.filesystem(devices)["mounted"]["nvme"]["scratch"], "work")
    work.touch()
    for recipe, count in (({"type": "ext4", "over": "ramfs"}, 2), ("ext4", 1)):
        assert machine.filesystem(devices, recipe=recipe)["changed"]
        assert not machine.filesystem(devices, recipe=recipe)["changed"]
        assert len(machine.own_mounts()) == count and work.exists()


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        (STACK, "would be left with no label"),
        ({**STACK, "type": "tmpfs"}, "no layer can be under it"),
        ({"type": "ext4", "over": ["ramsf"]}, 'Did you mean "ramfs"?'),
        ({"type": "ext4", "over": ["shift"]}, '"shift" is not a layer to put over'),
        ({"type": "ext4", "under": [{"shift": {"device": "x"}}]}, "Its keys are: by."),
    ],
)
def test_a_faulty_stack_is_refused(machine, devices, recipe, said):
    assert said in refusal(machine.filesystem, devices, recipe=recipe)
    assert machine.own_mounts() == []


def test_a_log_bypasses_the_layers_under_the_filesystem(machine, devices):
    data, log = paths = [machine.loop(), machine.loop()]
    pair = machine.storage({"name": "pair", "kind": "disk", "devices": paths})["devices"]
    for _ in range(2):
        mounted = machine.filesystem(pair, recipe={**STACK, "log": "8m"}, **BLOCK)["mounted"]["pair"]
    assert mounted["devices"] == paths and on_top_of(data) and not on_top_of(log)
    assert sh("blkid", "-p", "-sTYPE", "-ovalue", log) == "jbd"
    thesis = Path(mounted["path"], "thesis")
    thesis.touch()
    assert '"thesis"' in refusal(machine.filesystem, pair, **BLOCK)
    thesis.unlink()
    machine.teardown()
    machine.filesystem(pair)
