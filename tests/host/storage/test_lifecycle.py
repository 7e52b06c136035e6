"""Preflight, check mode, crashes and teardown, on real loop devices."""

import contextlib
import itertools
import os
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import process
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.mounts import mount_of
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import content
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import provision

from tests.support.storage import MIB, checksum, disk, refusal, sh, token_in, write_at

pytestmark = pytest.mark.root

SMALL = {"name": "scratch", "kind": "loop", "size": "32m"}


def save(path):
    with Path(path).open("w") as stream:
        stream.write("four years")
        stream.flush()
        os.fsync(stream.fileno())


def crash(machine):
    """The power fails: the one image keeps only what has reached it by now, and its log is dirty."""
    (file,) = machine.folder.rglob("*.img")
    moment = machine.folder / "moment"
    sh("cp", "--sparse=always", file, moment)
    machine.power_off()
    moment.replace(file)


def leftovers(machine):
    files = [path for path in machine.folder.rglob("*") if not path.is_dir()]
    return [*machine.own_mounts(), *machine.own_loops(), *files, *machine.folder.glob("mnt")]


@pytest.mark.parametrize("kind", ["xfs", "ext4", "ext2", "btrfs"])
def test_a_run_carries_on_after_a_crash(machine, kind):
    target = {**SMALL, "size": "300m"}
    before = machine.provision(target, recipe=kind)
    save(Path(before["scratch"], "sample"))
    crash(machine)
    assert machine.provision(target, recipe=kind, fresh=True)["uuid"] != before["uuid"]


@pytest.mark.parametrize("kind", ["xfs", "ext4", "btrfs"])
def test_a_file_synced_just_before_a_crash_is_found(machine, kind):
    target = {**SMALL, "size": "300m"}
    mounted = machine.provision(target, recipe=kind)
    save(Path(mounted["path"], "thesis"))
    crash(machine)
    (file,) = machine.folder.rglob("*.img")
    hidden = machine.mount(file, "ro,rescue=nologreplay" if kind == "btrfs" else "ro,norecovery")
    assert not (hidden / "thesis").exists()
    sh("umount", hidden)

    assert 'did not write: "thesis"' in refusal(machine.provision, target, recipe=kind, fresh=True)
    assert 'did not write: "thesis"' in refusal(machine.teardown)
    assert (machine.mount(machine.own_loops()[0]) / "thesis").read_text() == "four years"


def test_without_a_journal_a_file_synced_just_before_a_crash_is_kept(machine):
    save(Path(machine.provision(SMALL, recipe="ext2")["path"], "thesis"))
    crash(machine)
    # The folder may list an inode that never reached the device, and then cannot be read.
    assert token_in(refusal(machine.provision, SMALL, recipe="ext2", fresh=True))


def test_preflight_and_check_mode_replay_no_log(machine):
    mounted = machine.provision(disk(machine.loop()))
    save(Path(mounted["scratch"], "sample"))
    crash(machine)
    device = sh("losetup", "--find", "--show", machine.folder / "disk0.img")
    before = checksum(device)
    machine.preflight(disk(device))
    devices = machine.storage(disk(device), check=True)["devices"]
    assert "log is replayed first" in machine.filesystem(devices, check=True, fresh=True)["notes"][0]
    assert checksum(device) == before


def test_a_reboot_only_costs_a_mount(machine):
    before = machine.provision(SMALL)
    machine.power_off()
    assert machine.provision(SMALL)["uuid"] == before["uuid"]
    assert machine.own_mounts() == [before["path"]]


def test_a_target_whose_turn_comes_after_a_reboot_needs_no_token(machine):
    """It is too large to be read as zeros. A blank disk is not fsrig's, and is left until its turn."""
    later, blank = {"name": "later", "kind": "loop", "size": "48m"}, disk(machine.loop())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "ZERO_LIMIT", 32 * MIB)
        devices = machine.storage(SMALL, later, blank)["devices"]
        machine.filesystem(devices, target="scratch", claim_others=True)
        assert sh("wipefs", blank["device"]) == ""
        assert machine.own_mounts() == [str(machine.folder / "mnt" / "scratch")]
        machine.power_off()
        assert machine.provision(later, fresh=True)["type"] == "ext4"


def test_a_target_in_ram_is_made_again_after_a_reboot(machine):
    target = {**SMALL, "backing": "RAM"}
    before = machine.provision(target)
    assert machine.storage(target)["devices"]["scratch"]["backing"] == "ram"
    (file,) = machine.folder.rglob("*.img")
    assert mount_of(file)["type"] == "tmpfs"
    machine.power_off()
    assert machine.provision(target)["uuid"] != before["uuid"]
    machine.teardown()
    assert leftovers(machine) == []


def test_a_loop_target_is_resized_only_if_nothing_is_lost(machine):
    thesis = Path(machine.provision(SMALL)["path"], "thesis")
    save(thesis)
    larger = {**SMALL, "size": "48m"}
    token = token_in(refusal(machine.storage, larger))
    assert thesis.exists()
    machine.provision(larger, erase=token)
    assert [file.stat().st_size for file in machine.folder.rglob("*.img")] == [48 * MIB]


def test_loop_targets_cannot_overfill_their_folder(machine):
    folder = machine.folder / "small"
    folder.mkdir()
    sh("mount", "-t", "tmpfs", "-o", "size=356m", "small", folder)
    one, two = ({"name": name, "kind": "loop", "size": "60m", "folder": str(folder)} for name in "ab")
    assert 'target "b" needs 60 MiB more space' in refusal(machine.storage, one, two)
    devices = machine.storage(one)["devices"]
    (folder / "theirs").write_bytes(bytes(50 * MIB))
    assert 'target "a" needs 60 MiB more space' in refusal(machine.filesystem, devices)
    assert "more memory" in refusal(machine.preflight, {**SMALL, "size": "1p", "backing": "ram"})


def test_preflight_lists_every_problem_at_once(machine):
    used = [machine.loop(), machine.loop()]
    for device in used:
        write_at(device, 0, b"theirs")
    targets = [
        disk(used[0], "a"),
        disk(used[1], "b"),
        disk(machine.folder / "gone", "c"),
        {**SMALL, "kind": "lop"},
    ]
    filesystems = {"logged": {"type": "xfs", "mkfs": "-l logdev=other"}}
    message = refusal(machine.preflight, *targets, filesystems=filesystems, dax=True, space="1g")
    assert message.startswith("8 problems:")
    for cause in (
        'Did you mean "loop"?',
        "names another device",
        "does not exist",
        "needs DAX",
        "needs 1 GiB",
    ):
        assert cause in message
    assert len(machine.preflight(*targets[:2], erase=token_in(message))["notes"]) == 2


def test_preflight_wants_targets_and_root(machine, monkeypatch):
    assert "storage_targets is empty" in refusal(machine.preflight)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "needs root" in refusal(machine.preflight, SMALL)


def test_preflight_says_what_will_be_skipped(machine):
    target = {**SMALL, "size": "1g"}
    filesystems = {kind: {"type": kind, "mount": "nobarrier"} for kind in ("xfs", "ext4")}
    (note,) = machine.preflight(target, filesystems=filesystems)["notes"]
    assert note.startswith('filesystem "xfs" cannot run on target "scratch": XFS has refused')
    assert "XFS has refused" in refusal(machine.preflight, target, filesystems={"xfs": filesystems["xfs"]})
    (note,) = machine.preflight(target, filesystems={**filesystems, "xfs": "xfs"})["notes"]
    assert note.startswith("Barriers are off on ext4 only")


def test_check_mode_says_what_would_be_erased_and_changes_nothing(machine):
    device = machine.loop()
    sh("mkfs.ext4", "-q", "-L", "home", device)
    before, token = checksum(device), token_in(refusal(machine.preflight, disk(device), check=True))
    erased = f'target "nvme" ({device}) would be erased. It holds an ext4 filesystem labelled "home".'
    assert machine.preflight(disk(device), SMALL, check=True, erase=token)["notes"] == [erased]
    predicted = machine.storage(disk(device), SMALL, check=True, erase=token)
    assert predicted["changed"]
    assert predicted["devices"]["scratch"]["size"] == 32 * MIB
    assert erased in machine.filesystem(predicted["devices"], check=True, erase=token)["notes"]
    assert checksum(device) == before
    assert [path.name for path in machine.folder.iterdir()] == ["disk0.img"]


def test_teardown_removes_all_that_fsrig_made(machine):
    machine.provision(SMALL)
    machine.provision({**SMALL, "name": "second", "folder": str(machine.folder / "deep" / "er")})
    standing = leftovers(machine)
    assert sum("would be erased" in action for action in machine.teardown(check=True)) == 2
    assert leftovers(machine) == standing
    assert len(machine.teardown()) == 4
    assert leftovers(machine) == []
    assert not (machine.folder / "deep").exists()
    assert machine.teardown() == []


def test_teardown_leaves_and_names_the_targets_of_another_inventory(machine):
    machine.provision(SMALL)
    theirs = machine.provision({**SMALL, "name": "theirs"})
    Path(theirs["scratch"], "work").write_text("kept")
    machine.teardown(only=[SMALL])
    assert (machine.own_mounts(), machine.own_loops()) == ([theirs["path"]], [theirs["device"]])
    assert Path(theirs["scratch"], "work").read_text() == "kept"
    (note,) = provision.take_down({**machine.params, "only": []}, False)["notes"]
    assert 'storage_targets: target "theirs". ' in note


def test_teardown_keeps_a_users_files_until_it_has_their_token(machine):
    thesis = Path(machine.provision(SMALL)["path"], "thesis")
    save(thesis)
    token = token_in(refusal(machine.teardown))
    assert thesis.exists()
    machine.teardown(erase=token)
    assert leftovers(machine) == []


def test_teardown_only_unmounts_a_disk(machine):
    device = machine.loop()
    save(Path(machine.provision(disk(device))["path"], "thesis"))
    machine.teardown()
    assert machine.own_mounts() == []
    assert (machine.mount(device) / "thesis").read_text() == "four years"


def test_teardown_after_the_file_was_deleted(machine):
    machine.provision(SMALL)
    next(machine.folder.rglob("*.img")).unlink()
    machine.teardown()
    assert leftovers(machine) == []


class Killed(BaseException):
    pass


@pytest.mark.slow
def test_teardown_from_every_half_finished_state(machine, monkeypatch):
    """Provisioning and teardown are cut short before each command in turn."""
    real_run = process.subprocess.run
    for allowed in itertools.count():
        calls = itertools.count()

        def run(argv, calls=calls, allowed=allowed, **options):
            if "--no-act" not in argv and next(calls) >= allowed:
                raise Killed
            return real_run(argv, **options)

        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            patch.setattr(process.subprocess, "run", run)
            machine.provision({**SMALL, "backing": "ram"})
            machine.teardown()
            break
        machine.teardown()
        assert leftovers(machine) == []
    assert allowed >= 8
