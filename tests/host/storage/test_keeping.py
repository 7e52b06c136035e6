"""Provisioning keeps fsrig's filesystem with the user's files, and can have it mounted at boot."""

from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import system
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import fstab, startup
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import provision, stacks

from tests.support.storage import disk, refusal, sh, token_in

pytestmark = pytest.mark.root

LOOP = {"name": "scratch", "kind": "loop", "size": "32m"}
THEIRS = "# mine\nUUID=0b7e5f0c-3c52-4d0e-9d8f-2a61c7e4b913 / ext4 defaults 0 1\n"


def converge(machine, *targets, recipe="ext4", **params):
    """As provision.yml calls the modules."""
    params = {"fresh": False, "recipes": {it["name"]: recipe for it in targets}, **params}
    machine.preflight(*targets, keep=True, **params)
    return machine.filesystem(machine.storage(*targets, keep=True, **params)["devices"], **params)


def with_thesis(machine, target, **params):
    thesis = Path(converge(machine, target, **params)["mounted"][target["name"]]["path"], "thesis")
    thesis.write_text("four years")
    return thesis


@pytest.fixture
def table(machine, monkeypatch):
    """The fstab of a root folder of the test's own."""
    root = machine.folder / "root"
    (root / "etc").mkdir(parents=True)
    (root / "etc/fstab").write_text(THEIRS)
    monkeypatch.setattr(system, "ROOT", root)
    monkeypatch.setattr(startup, "ROOT", root)
    return root / "etc/fstab"


def entries(table):
    """As libmount reads them, without the user's own line."""
    listed = sh("findmnt", "--tab-file", table, "--pairs", "--output=SOURCE,TARGET,FSTYPE,OPTIONS")
    return listed.splitlines()[1:]


@pytest.mark.parametrize("recipe", ["ext4", "tmpfs"])
def test_files_are_kept_with_no_change(machine, recipe):
    thesis = with_thesis(machine, LOOP, recipe=recipe)
    Path(thesis.parent, "fsrig-scratch").rmdir()
    assert (
        machine.preflight(LOOP, check=True, keep=True, fresh=False, recipes={"scratch": recipe})["notes"]
        == []
    )
    assert not converge(machine, LOOP, recipe=recipe)["changed"]
    assert thesis.read_text() == "four years"


def test_after_a_reboot_every_target_is_mounted_again(machine):
    thesis, other = with_thesis(machine, LOOP), {**LOOP, "name": "other"}
    converge(machine, other)
    machine.power_off()
    assert converge(machine, LOOP, other, recipe={"type": "ext4", "mount": "noatime"})["changed"]
    assert len(machine.own_mounts()) == 2 and thesis.read_text() == "four years"


@pytest.mark.parametrize("rebooted", [False, True])
@pytest.mark.parametrize(
    ("target", "params"),
    [(LOOP, {"recipe": "ext2"}), (LOOP, {"fresh": True}), ({**LOOP, "size": "48m"}, {})],
)
def test_a_step_that_would_erase_them_takes_a_token(machine, target, params, rebooted):
    thesis = with_thesis(machine, LOOP)
    if rebooted:
        machine.power_off()
    message = refusal(converge, machine, target, **params)
    assert 'did not write: "thesis"' in message
    converge(machine, target, erase=token_in(message), **params)
    assert not thesis.exists()


def test_a_study_still_takes_a_token_and_provisioning_does_not_use_it(machine):
    thesis = with_thesis(machine, LOOP)
    machine.power_off()
    assert 'did not write: "thesis"' in refusal(machine.storage, LOOP)
    converge(machine, LOOP)
    assert not converge(machine, LOOP, erase=token_in(refusal(machine.preflight, LOOP)))["changed"]
    assert thesis.read_text() == "four years"


def test_a_bind_mount_stops_only_a_new_mount(machine):
    thesis, bound = with_thesis(machine, LOOP), machine.folder / "bound"
    bound.mkdir()
    sh("mount", "--bind", thesis.parent, bound)
    assert not converge(machine, LOOP)["changed"]
    assert f"mounted on {bound}" in refusal(
        converge, machine, LOOP, recipe={"type": "ext4", "mount": "noatime"}
    )
    assert thesis.exists()


def test_each_target_can_have_its_own_recipe(machine):
    other = {**LOOP, "name": "other", "filesystem": "ext2"}
    mounted = converge(machine, LOOP, other, recipes={"scratch": "ext4", "other": "ext2"})["mounted"]
    assert [sh("findmnt", "-no", "FSTYPE", it["path"]) for it in mounted.values()] == ["ext4", "ext2"]
    said = refusal(machine.preflight, other, keep=True, fresh=False, recipes={"other": "etx4"})
    assert 'target "other"' in said and 'Did you mean "ext4"' in said


def test_files_in_memory_stop_a_reboot(machine):
    in_ram, on_disk = {**LOOP, "backing": "ram"}, {**LOOP, "name": "other"}
    params = {**machine.params, "targets": [in_ram, on_disk]}
    with_thesis(machine, on_disk)
    converge(machine, in_ram)
    assert provision.reboot_problems(params) == []
    with_thesis(machine, in_ram)
    (said,) = provision.reboot_problems(params)
    assert '"thesis"' in said and "the reboot that is due would erase it" in said
    assert provision.reboot_problems({**params, "erase": token_in(said)}) == []


def test_unmounting_alone_takes_no_token_and_gives_none(machine):
    with_thesis(machine, LOOP)
    assert stacks.take_down({**machine.params, "keep": True}, False)["changed"]
    assert machine.own_mounts() == []
    assert 'did not write: "thesis"' in refusal(machine.teardown)


def test_the_line_in_fstab_follows_each_mkfs_and_goes_with_teardown(machine, table):
    target, recipe = disk(machine.loop(), "my disk"), {"type": "ext4", "mount": "noatime"}
    assert converge(machine, target, recipe=recipe, persistent=True, check=True)["changed"]
    assert table.read_text() == THEIRS
    for fresh in (False, True):
        path = converge(machine, target, recipe=recipe, persistent=True, fresh=fresh)["mounted"]["my disk"][
            "path"
        ]
        uuid = sh("blkid", "-p", "-sUUID", "-ovalue", target["device"])
        assert entries(table) == [
            f'SOURCE="UUID={uuid}" TARGET="{path}" FSTYPE="ext4" OPTIONS="noatime,nofail,x-fsrig"'
        ]
    sh("umount", path)
    sh("mount", "--fstab", table, path)
    assert not converge(machine, target, recipe=recipe, persistent=True)["changed"]
    machine.teardown()
    assert table.read_text() == THEIRS


def test_an_edited_line_is_put_right_and_false_removes_it(machine, table):
    target = disk(machine.loop())
    converge(machine, target, persistent=True)
    written = table.read_text()
    table.write_text(written.replace("nofail,", ""))
    assert converge(machine, target, persistent=True)["changed"] and table.read_text() == written
    assert converge(machine, target)["changed"] and table.read_text() == THEIRS


def test_a_study_has_no_line_until_it_ends(machine, table):
    target = disk(machine.loop())
    sh("umount", converge(machine, target, persistent=True)["mounted"]["nvme"]["path"])
    devices = machine.storage({**target, "name": "renamed"})["devices"]
    uuid = machine.filesystem(devices, fresh=True, claim_others=True)["mounted"]["renamed"]["uuid"]
    assert table.read_text() == THEIRS
    assert stacks.mount_at_boot({**machine.params, "devices": devices}, False)["changed"]
    assert [uuid in entry for entry in entries(table)] == [True]


def test_teardown_removes_a_line_whose_writing_was_cut_short(machine, table, monkeypatch):
    write = system.replace

    def killed(file, text):
        write(file, text)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fstab.system, "replace", killed)
        converge(machine, disk(machine.loop()), persistent=True)
    assert len(entries(table)) == 1
    machine.power_off()
    machine.teardown()
    assert table.read_text() == THEIRS


@pytest.mark.parametrize(
    ("target", "recipe", "said"),
    [
        (LOOP, "ext4", "a loop target has no device until"),
        ({**LOOP, "backing": "ram"}, "ext4", "it is in memory"),
        (None, "tmpfs", "only a plain filesystem"),
        (None, {"type": "ext4", "over": ["overlay"]}, "only a plain filesystem"),
        (None, {"type": "ext4", "mount": "noauto"}, "Remove that option"),
        (None, "ext4", "line 3, is for that folder already"),
    ],
)
def test_what_cannot_be_mounted_at_boot_is_refused_first(machine, table, target, recipe, said):
    table.write_text(before := f"{THEIRS}/dev/sdz {machine.folder}/mnt/nvme/ xfs nofail\n")
    assert said in refusal(converge, machine, target or disk(machine.loop()), recipe=recipe, persistent=True)
    assert table.read_text() == before and not Path(machine.params["state_dir"]).exists()
