"""Targets of several devices: btrfs on more than one, external logs, and the safety rule across them."""

import re
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers, process
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import system
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import discovery, inventory

from tests.support.samples import Rig
from tests.support.storage import ASKS, MIB, checksum, refusal, sh, token_in

pytestmark = pytest.mark.root
LOOPS = {"name": "t", "kind": "loop", "size": "320m", "count": 3}
MIRROR = {"type": "btrfs", "count": 2, "mkfs": "-d raid1 -m raid1"}
XFS_LOG, EXT4_LOG = {"type": "xfs", "log": "64m"}, {"type": "ext4", "log": "16m"}
BLOCK = {"fresh": True, "claim_others": True}
SEVERAL = pytest.mark.parametrize("recipe", [MIRROR, XFS_LOG, EXT4_LOG], ids=lambda it: it["type"])


def disks(machine, size=320 * MIB, count=3):
    """As a user's disks: nothing in the journal says that fsrig made them."""
    return {"name": "t", "kind": "disk", "devices": [machine.loop(size) for _ in range(count)]}


def written(devices):
    """By the kernel's own counters."""
    return [int(Path(f"/sys/block/{Path(it).name}/stat").read_text().split()[6]) * 512 for it in devices]


def gained(devices, *command):
    sh("sync", "--file-system", Path(command[-1].partition("=")[2]).parent)
    before = written(devices)
    sh(*command)
    return [now - then for now, then in zip(written(devices), before)]


def test_sides_take_turns_and_each_device_gets_its_own_writes(machine):
    devices = machine.storage(target := disks(machine))["devices"]
    paths = devices["t"]["devices"]

    def build(recipe):
        mounted = machine.filesystem(devices, recipe=recipe, **BLOCK)["mounted"]["t"]
        return mounted["devices"], f"of={mounted['scratch']}/file"

    used, file = build(MIRROR)
    first, second, third = gained(paths, "dd", "if=/dev/urandom", "bs=1M", "count=16", "conv=fsync", file)
    assert used == paths[:2] and first == second and 16 * MIB <= first < 18 * MIB and third == 0

    for recipe in (XFS_LOG, EXT4_LOG):
        used, file = build(recipe)
        data, unused, log = gained(paths, "dd", "if=/dev/zero", "bs=4k", "count=50", "oflag=sync", file)
        assert used == [paths[0], paths[2]] and unused == 0
        # Each append commits the file's size to the log, and writes only itself to the data device.
        assert log >= 50 * 512 and 50 * 4096 <= data < 60 * 4096

    assert build("ext4")[0] == paths[:1]
    assert [sh("blkid", "-p", "-sLABEL", "-ovalue", it) for it in paths[1:]] == ["fsrig"] * 2
    assert len({sh("blkid", "-p", "-sUUID", "-ovalue", it) for it in paths}) == 3
    machine.teardown()
    assert machine.own_mounts() == [] and not machine.preflight(target)["notes"]
    found = discovery.disks([Device.at(it) for it in paths], Records(machine.params["state_dir"]))
    assert len({it["target"]["name"] for it in found if 'for target "t"' in it["detail"]}) == 3


def test_one_token_covers_a_target_and_follows_each_device(machine):
    target = disks(machine, 32 * MIB)
    first, _, last = paths = target["devices"]
    sh("mkfs.ext4", "-qL", "home", first)
    sh("mkswap", last)
    before = [checksum(it) for it in paths]
    message = refusal(machine.provision, target)
    said = f'target "t" holds: on {first}, an ext4 filesystem labelled "home"; on {last}, a swap area'
    assert re.fullmatch(re.escape(said) + ASKS, message) and "," not in token_in(message)
    sh("mkswap", last)
    before[2] = checksum(last)
    again = refusal(machine.provision, target, erase=token_in(message))
    assert [checksum(it) for it in paths] == before
    machine.provision(target, erase=token_in(again))
    machine.provision(target, fresh=True)


def test_a_device_in_use_stops_a_side_that_would_not_use_it(machine):
    target = disks(machine, 32 * MIB, 2)
    devices = machine.storage(target)["devices"]
    sh("mkfs.ext4", "-q", target["devices"][1])
    machine.mount(target["devices"][1])
    assert "never erases a device that is in use" in refusal(machine.filesystem, devices)
    assert sh("wipefs", target["devices"][0]) == ""


@SEVERAL
def test_a_users_file_is_found_mounted_or_not_and_through_any_member(machine, recipe):
    target = disks(machine)
    devices = machine.storage(target)["devices"]
    mounted = machine.filesystem(devices, recipe=recipe)["mounted"]["t"]
    Path(mounted["path"], "thesis").write_text("four years")
    assert not machine.filesystem(devices, recipe=recipe)["changed"]
    assert '"thesis"' in refusal(machine.filesystem, devices, **BLOCK)
    machine.teardown()

    alone = {"name": "other", "kind": "disk", "device": mounted["devices"][1]}
    assert '"thesis"' in refusal(machine.storage, alone)
    message = refusal(machine.filesystem, devices, **BLOCK)
    assert message.count('"thesis"') == 1
    machine.filesystem(devices, recipe=recipe)
    assert Path(mounted["path"], "thesis").read_text() == "four years"
    machine.teardown()
    machine.filesystem(devices, erase=token_in(refusal(machine.filesystem, devices, **BLOCK)), **BLOCK)
    assert not Path(mounted["path"], "thesis").exists()
    assert not any(sh("losetup", "--associated", it) for it in target["devices"])


@SEVERAL
def test_the_tools_that_run_fsck_and_time_mkfs_take_the_stack(machine, recipe):
    archive = machine.folder / "tree.tar"
    sh("tar", "-cf", archive, "-C", Path(__file__).parent, Path(__file__).name)
    rig = Rig(machine.provision(LOOPS, recipe=recipe))
    rig.state_dir = Path(machine.params["state_dir"])
    for sample in (rig.sample("fsck", options={"archive": str(archive)}), rig.sample("mkfs")):
        assert sample["status"] == "ok", sample["reason"]


def test_loop_files_come_back_after_a_reboot_and_go_at_teardown(machine):
    assert "create 3 loop files" in machine.storage(LOOPS, check=True)["actions"][0]
    planned = machine.filesystem(machine.storage(LOOPS, check=True)["devices"], check=True, recipe=XFS_LOG)
    assert "logdev=DEVICE3" in planned["commands"][2]
    Path(machine.provision(LOOPS, recipe=MIRROR)["scratch"], "kept").touch()
    machine.power_off()
    assert Path(machine.provision(LOOPS, recipe=MIRROR)["scratch"], "kept").exists()
    assert "replace" in machine.storage({**LOOPS, "count": 2})["actions"][0]
    assert len(machine.own_loops()) == len(list(machine.folder.rglob("*.img"))) == 2
    machine.teardown()
    assert not machine.own_loops() and Records(machine.params["state_dir"]).all() == {}


class Killed(BaseException):
    pass


def killed_at(step, work):
    """Whether `work` got to its step-th change: a journal entry, or a command that may write."""
    seen, run, update = [], process.subprocess.run, Records.update

    def count(call):
        def counted(*args, **kwargs):
            if call is update or not {"--no-act", "--dry-run"} & set(args[0]):
                seen.append(args)
            if len(seen) > step:
                raise Killed
            return call(*args, **kwargs)

        return counted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process.subprocess, "run", count(run))
        patch.setattr(Records, "update", count(update))
        try:
            work()
        except Killed:
            return True
    return False


@pytest.mark.long
@pytest.mark.parametrize(("old", "new"), [(MIRROR, XFS_LOG), (XFS_LOG, EXT4_LOG), (EXT4_LOG, MIRROR)])
def test_a_kill_at_any_step_between_two_sides_costs_no_token(machine, old, new):
    devices = machine.storage(disks(machine))["devices"]
    for step in range(100):
        machine.filesystem(devices, recipe=old, **BLOCK)
        if not killed_at(step, lambda: machine.filesystem(devices, recipe=new, **BLOCK)):
            break
        if step % 2:
            machine.teardown()
            assert machine.own_mounts() == []
    assert 10 < step < 99


@pytest.mark.long
def test_a_kill_at_any_step_of_a_teardown_costs_no_token(machine):
    for step in range(100):
        machine.provision(LOOPS, recipe=MIRROR)
        is_killed = killed_at(step, machine.teardown)
        machine.teardown()
        assert not machine.own_loops() and not list(machine.folder.rglob("*.img"))
        if not is_killed:
            break
    assert 5 < step < 99


def test_a_stack_that_the_target_cannot_take_is_announced_and_skipped(machine, monkeypatch):
    one = {**LOOPS, "count": 1}
    notes = machine.preflight(one, filesystems={"plain": "ext4", "mirror": MIRROR, "logged": XFS_LOG})[
        "notes"
    ]
    assert ["takes 2 devices" in it and it.endswith("will be skipped.") for it in notes] == [True, True]
    devices = machine.storage(one)["devices"]
    reason = machine.filesystem(devices, recipe=XFS_LOG, skip_unsupported=True)["mounted"]["t"]["unsupported"]
    assert reason.startswith("it takes 2 devices, with one for the log, and the target has 1.")
    monkeypatch.setattr(system, "installed", lambda program: program != "mkfs.xfs")
    asked = {"filesystems": {"plain": "ext4", "xfs": "xfs"}}
    assert not machine.preflight(one, **asked)["notes"]  # Its package is yet to be installed.
    (note,) = machine.preflight(one, **asked, packages={"xfs": []})["notes"]
    reason = machine.filesystem(devices, recipe="xfs", skip_unsupported=True)["mounted"]["t"]["unsupported"]
    assert "mkfs.xfs is not installed" in reason and reason in note


def test_only_a_stack_that_the_boot_can_find_is_mounted_at_boot(machine):
    devices = machine.storage(disks(machine))["devices"]
    devices["t"]["backing"] = "disk"
    asked = {"persistent": True, "check": True}
    assert "Remove `log`" in refusal(machine.filesystem, devices, recipe=XFS_LOG, **asked)
    after = machine.filesystem(devices, recipe=MIRROR, **asked)["diff"][0]["after"]
    assert after.endswith("btrfs nofail,x-fsrig 0 0\n")


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ({"type": "xfs", "count": 2}, "xfs takes one device"),
        ({"type": "tmpfs", "count": 2}, "tmpfs uses no device"),
        ({"type": "btrfs", "count": 0}, "is not a count"),
        ({"type": "btrfs", "mkfs": "-d raid1"}, "needs 2 devices for -d raid1"),
        ({"type": "btrfs", "log": "64m"}, "has no external log"),
        ({"type": "xfs", "log": "8m"}, "from 64"),
        ({**XFS_LOG, "mkfs": "-l size=128m"}, "contradicts `log`"),
        ({**EXT4_LOG, "mkfs": "-O ^has_journal"}, "contradicts `log`"),
        ({**XFS_LOG, "mount": "logdev=sdb"}, "names another device"),
        ({**MIRROR, "mkfs": "-d raid1 sdb"}, "names another device"),
        ({"type": "xfs", "mkfs": "-r cachedev=sdb"}, "names another device"),
        ({"type": "ext4", "mount": "some_new_dev=2064"}, "names another device"),
        ({"type": "f2fs", "mkfs": "-c sdb"}, "is not known to keep to the target"),
        ({"type": "xfs", "under": [{"crypt": {"cipher": "/dev/sdb"}}]}, "names another device"),
    ],
)
def test_a_faulty_recipe_is_refused(recipe, said):
    assert said in refusal(layers.parse, recipe)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"kind": "disk", "device": "/dev/a", "devices": ["/dev/b"]}, "has both"),
        ({"kind": "disk", "device": ["/dev/a", "/dev/b"]}, 'Write "devices"'),
        ({"kind": "disk", "devices": []}, 'has no "device"'),
        ({"kind": "loop", "size": "1g", "count": -1}, "is not a count"),
        ({"kind": "brd", "size": "1000001k"}, "whole MiB"),
        ({"kind": "null_blk", "size": "1g", "completion_nsec": 5000}, 'Add "irqmode: 2"'),
        ({"kind": "null_blk", "size": "1g", "zone_size": 64}, 'Add "zoned: true"'),
        ({"kind": "null_blk", "size": "100m", "zoned": True}, "whole number of zones"),
        ({"kind": "null_blk", "size": "1g", "memory_backed": 0}, "unknown key"),
    ],
)
def test_a_faulty_target_is_refused(keys, said):
    (problem,) = inventory.check([{"name": "t", **keys}])[1]
    assert said in problem
