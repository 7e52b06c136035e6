"""Formatting and mounting real loop devices."""

import re
import uuid
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import support
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.mounts import has_dax, mount_of
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import SampleError
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.files.fsck import require_full_check

from tests.support.storage import MIB, checksum, disk, refusal, sh

pytestmark = pytest.mark.root

SCRATCH = {"name": "scratch", "kind": "loop", "size": "600m"}
XFS_DAX = {"type": "xfs", "mkfs": "-m reflink=0", "mount": "dax"}


@pytest.fixture
def devices(machine):
    return machine.storage(SCRATCH)["devices"]


def test_every_type_in_turn_on_one_target(machine, devices):
    seen = set()
    for kind in ("xfs", "ext4", "ext3", "ext2", "btrfs", "xfs"):
        mounted = machine.filesystem(devices, recipe=kind, fresh=True)["mounted"]["scratch"]
        mount = mount_of(mounted["scratch"])
        assert (mount["type"], mount["path"]) == (kind, mounted["path"])
        assert mount["device_number"] == sh("lsblk", "-no", "MAJ:MIN", mounted["device"])
        assert not has_dax(mounted["scratch"])
        assert list(Path(mounted["scratch"]).iterdir()) == []
        assert mounted["uuid"] not in seen
        seen.add(mounted["uuid"])
        Path(mounted["scratch"], "left by a sample").touch()


def test_a_second_run_changes_nothing_but_another_recipe_does(machine, devices):
    first = machine.filesystem(devices)
    machine.preflight(SCRATCH)
    assert machine.storage(SCRATCH) == {"changed": False, "actions": [], "devices": devices}
    second = machine.filesystem(devices)
    assert (first["changed"], second["changed"]) == (True, False)
    assert second["mounted"] == first["mounted"]
    third = machine.filesystem(devices, recipe={"type": "ext4", "mount": "noatime"})
    assert "noatime" in third["mounted"]["scratch"]["options"]


def test_the_runner_may_remount(machine, devices):
    mounted = machine.filesystem(devices, recipe="xfs")["mounted"]["scratch"]
    sh("umount", mounted["path"])
    sh(*mounted["mount_command"])
    assert not machine.filesystem(devices, recipe="xfs")["changed"]


def test_xfs_silently_mounted_without_dax_is_caught(machine, devices):
    """The device is said to have DAX, as on a kernel without CONFIG_FS_DAX; mount then exits with 0."""
    devices["scratch"]["dax"] = True
    message = refusal(machine.filesystem, devices, recipe=XFS_DAX, skip_unsupported=True)
    assert "was mounted as xfs without the DAX that was asked for" in message
    assert machine.own_mounts() == []


@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        (XFS_DAX, "asks for DAX"),
        ({"type": "ext4", "mount": "dax"}, "asks for DAX"),
        ({"type": "xfs", "mount": "nobarrier"}, 'XFS has refused the mount option "nobarrier"'),
    ],
)
def test_what_cannot_work_is_skipped_or_an_error(machine, devices, recipe, reason):
    result = machine.filesystem(devices, recipe=recipe, skip_unsupported=True)
    assert reason in result["mounted"]["scratch"]["unsupported"]
    assert not result["changed"]
    assert reason in refusal(machine.filesystem, devices, recipe=recipe)


def test_ext4_takes_nobarrier(machine, devices):
    result = machine.filesystem(devices, recipe={"type": "ext4", "mount": "nobarrier"})
    assert "nobarrier" in result["mounted"]["scratch"]["options"]


def test_no_inode_table_is_left_for_the_kernel_to_write(machine, devices):
    mounted = machine.filesystem(devices, recipe={"type": "ext4", "mkfs": "-E nodiscard"})["mounted"][
        "scratch"
    ]
    groups = re.findall(r"^Group \d+:.*", sh("dumpe2fs", mounted["device"]), re.M)
    assert groups
    assert all("ITABLE_ZEROED" in group for group in groups)


def test_the_published_xfs_layout_and_extent_size(machine, devices):
    recipe = {"type": "xfs", "mkfs": "-i size=2048 -d su=2m,sw=1 -m reflink=0", "extsize": "2m"}
    mounted = machine.filesystem(devices, recipe=recipe)["mounted"]["scratch"]
    info = sh("xfs_info", mounted["path"])
    assert all(fact in info for fact in ("isize=2048", "sunit=512", "reflink=0"))
    assert sh("xfs_io", "-c", "extsize", mounted["scratch"]).startswith("[2097152]")


def test_a_hardware_arrays_geometry_reaches_both_filesystems(machine):
    target = {**disk(machine.loop(1024 * MIB)), "chunk": "64K", "data_disks": "5"}
    assert re.search(r"sunit=16 +swidth=80", sh("xfs_info", machine.provision(target, recipe="xfs")["path"]))
    mounted = machine.provision(target, recipe={"type": "ext4", "mkfs": "-b 4096"})
    assert re.search(r"RAID stride: +16\nRAID stripe width: +80", sh("dumpe2fs", "-h", mounted["device"]))


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [({"type": "xfs", "mkfs": "-m reflnk=0"}, "reflnk"), ({"type": "ext4", "mount": "noatme"}, "noatme")],
)
def test_a_mistyped_option_is_named_and_costs_no_token(machine, devices, recipe, cause):
    machine.filesystem(devices)
    message = refusal(machine.filesystem, devices, recipe=recipe)
    assert cause in message
    assert message.endswith("Correct the recipe.")
    assert machine.filesystem(devices)["changed"]


def test_an_external_log_device_is_left_alone(machine, devices):
    other = machine.loop(80 * MIB)
    before = checksum(other)
    recipe = {"type": "xfs", "mkfs": f"-l logdev={other}"}
    assert "names another device or path" in refusal(machine.filesystem, devices, recipe=recipe)
    assert checksum(other) == before


def test_names_paths_and_options_stay_text(machine):
    name = 'it\'s "$(id)" {{ x }} \\040'
    target = {"name": name, "kind": "loop", "size": "32m", "folder": str(machine.folder / "my 'files' $HOME")}
    mounted = machine.provision(target, recipe={"type": "ext4", "mkfs": "-L '$(id); a b'"})
    assert machine.own_mounts() == [str(machine.folder / "mnt" / name)]
    assert sh("e2label", mounted["device"]) == "$(id); a b"
    machine.teardown()
    assert sorted(path.name for path in machine.folder.iterdir()) == ["state"]


def test_a_folder_with_files_is_not_mounted_over(machine, devices):
    folder = machine.folder / "mnt" / "scratch"
    folder.mkdir(parents=True)
    (folder / "theirs").touch()
    assert "holds files that the mount would hide" in refusal(machine.preflight, SCRATCH)
    assert "holds files that the mount would hide" in refusal(machine.filesystem, devices)


def test_only_the_chosen_target_is_formatted(machine):
    devices = machine.storage(*({"name": name, "kind": "loop", "size": "32m"} for name in ("one", "two")))[
        "devices"
    ]
    assert list(machine.filesystem(devices, target="two")["mounted"]) == ["two"]
    assert sh("wipefs", devices["one"]["device"]) == ""
    assert 'Did you mean "two"?' in refusal(machine.filesystem, devices, target="twoo")


def test_a_kernel_without_the_type_stops_it_before_any_mkfs(machine, devices, monkeypatch):
    monkeypatch.setattr(support, "has_filesystem", lambda kind: kind != "f2fs")
    assert "this kernel has no f2fs" in refusal(machine.preflight, SCRATCH, filesystems={"f2fs": "f2fs"})
    assert "this kernel has no f2fs" in refusal(machine.filesystem, devices, recipe="f2fs")
    assert sh("wipefs", "--no-act", devices["scratch"]["device"]) == ""


def test_f2fs_gets_its_uuid_and_only_a_sound_one_passes_its_check(machine):
    """Mounting it is left to tests/vm, whose kernel is sure to have it."""
    device, recipe, wanted = machine.loop(52 * MIB), recipes.parse("f2fs"), str(uuid.uuid4())
    sh(*recipe.mkfs_command(device, wanted, None))
    assert sh("blkid", "--probe", "-o", "value", "-s", "UUID", device) == wanted
    before, output = checksum(device), sh(*recipe.check_command, device)
    assert checksum(device) == before
    require_full_check("f2fs", output)
    for spoilt in (output.replace("[Ok..]", "[Fail]", 1), output.partition("Done")[0]):
        with pytest.raises(SampleError):
            require_full_check("f2fs", spoilt)
