"""The named recipes: the filesystem role's defaults, and the user's changes to them."""

import shlex

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study import named_recipes
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study


def parsed(name, overrides=None, dax=False):
    return recipes.parse(named_recipes.look_up(name, overrides)["recipe"], dax)


def commands(recipe):
    steps = [recipe.mkfs_command("DEV", "U", None), recipe.mount_command("DEV", "DIR")]
    return [shlex.join(step) for step in steps + recipe.after_mount("DIR")]


def test_the_published_recipes():
    assert commands(parsed("XFS-DAX")) == [
        "mkfs.xfs -f -i size=2048 -d su=2m,sw=1 -m reflink=0 -m uuid=U DEV",
        "mount -t xfs -o noatime,nodiratime,nodiscard,dax DEV DIR",
        "xfs_io -c 'extsize 2m' DIR",
    ]
    assert commands(parsed("ext4-dax")) == [
        "mkfs.ext4 -E lazy_itable_init=0 -U U DEV",
        "mount -t ext4 -o dax DEV DIR",
    ]


@pytest.mark.parametrize(("name", "mib"), [("xfs", 300), ("xfs-dax", 520), ("ext4-dax", 512)])
def test_a_device_that_is_too_small(name, mib):
    assert parsed(name).obstacle(mib * 2**20, dax=True) is None
    assert f"needs {mib} MiB" in parsed(name).obstacle((mib - 1) * 2**20, dax=True)


def test_the_default_follows_the_device():
    assert parsed("", dax=True) == parsed("xfs-dax")
    assert parsed("", dax=False) == parsed("xfs")


def test_an_override_keeps_the_other_recipes_and_keys():
    mine = {"xfs-dax": {"mkfs": "-m reflink=0", "extsize": None}, "Small": {"type": "ext2"}}
    assert commands(parsed("", mine, dax=True)) == [
        "mkfs.xfs -f -m reflink=0 -m uuid=U DEV",
        "mount -t xfs -o noatime,nodiratime,nodiscard,dax DEV DIR",
    ]
    assert parsed("ext4-dax", mine) == parsed("ext4-dax")
    assert named_recipes.look_up("small", mine)["needs"] == ["ext2"]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("xfs", "is not a mapping"),
        ({"xfs": "-m reflink=0"}, "is not a mapping"),
        ({"xfs_dax": {"mount": "dax"}}, "xfs_dax needs a `type`"),
        ({"xfs": {"mnt": "dax"}}, 'Did you mean "mount"'),
    ],
)
def test_a_bad_override(overrides, cause):
    with pytest.raises(FsrigError, match=f"filesystem_recipes.*{cause}"):
        named_recipes.table(overrides)


def test_a_study_starts_from_the_recipes_that_it_names(tmp_path):
    path = tmp_path / "study.yml"
    filesystems = "{xfs-dax: null, ext4: {mount: noatime}, a: {recipe: ext4-dax}, b: {type: ext4}}"
    path.write_text(f"filesystems: {filesystems}\nworkloads: {{w: {{tool: command, run: sync}}}}")
    study = load_study(path, overrides={"ext4": {"mkfs": "-b 2048"}})
    assert {name: (it.type, it.mkfs, it.mount) for name, it in study.filesystems.items()} == {
        "xfs-dax": ("xfs", "-f -i size=2048 -d su=2m,sw=1 -m reflink=0", "noatime,nodiratime,nodiscard,dax"),
        "ext4": ("ext4", "-b 2048", "noatime"),
        "a": ("ext4", "", "dax"),
        "b": ("ext4", "", ""),
    }
    path.write_text(path.read_text().replace("recipe: ext4-dax", "recipe: ext4_dax"))
    with pytest.raises(FsrigError, match=r'unknown recipe\. Did you mean "ext4-dax"'):
        load_study(path)
