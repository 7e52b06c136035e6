"""Targets and recipes as people type them."""

import shlex

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers
from ansible_collections.fsrig.testbed.plugins.module_utils.filesystems import recipes
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import mounts
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import inventory

from tests.support.storage import refusal

LOOP = {"name": "scratch", "kind": "loop", "size": "2g"}
RAID = {"name": "array", "kind": "raid", "level": 10, "devices": ["/dev/a", "/dev/b"]}
GEOMETRY = {"chunk": 65536, "data_disks": 5}


@pytest.mark.parametrize("size", ["2g", "2G", "2GiB", "2 GB", "2048m", 2**31, str(2**31)])
def test_sizes(size):
    assert inventory.parse({**LOOP, "kind": "Loop", "size": size}) == [{**LOOP, "size": 2**31}]


@pytest.mark.parametrize("level", [10, "10", "raid10", "RAID 10"])
def test_levels(level):
    assert inventory.parse([{**RAID, "level": level, "chunk": "64K"}]) == [{**RAID, "chunk": 65536}]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({**LOOP, "kind": "lop"}, 'target "scratch" has a bad kind: "lop" is unknown. Did you mean "loop"?'),
        ({"name": "a", "kind": "disk", "devise": "/dev/a"}, '"devise". Did you mean "device"?'),
        ({"name": "a", "kind": "loop", "sise": "2g"}, '"sise". Did you mean "size"?'),
        ({"name": "a", "kind": "loop"}, 'has no "size"'),
        ({"kind": "loop", "size": "2g"}, 'target 1 has no "name"'),
        ({**LOOP, "size": "big"}, '"big" is not a size'),
        ({**LOOP, "size": 2}, "has a size of 2 bytes"),
        ({**LOOP, "backing": "ram", "folder": "/tmp"}, "has no folder"),
        ({**LOOP, "folder": "here"}, "is not a full path"),
        ({**RAID, "level": 6}, "RAID 6 takes 4"),
        ({**RAID, "chunk": 64}, "such as 64k"),
        ({"name": "a", "kind": "disk", "device": "/dev/a", "chunk": "64k"}, "half of a geometry"),
        ("/dev/sdb", "must be a mapping"),
    ],
)
def test_a_bad_target_gets_one_message(target, cause):
    good, (problem,) = inventory.check([target])
    assert good == []
    assert cause in problem


@pytest.mark.parametrize(
    "name", ["..", ".", "../etc", "a/b", "/etc", ".hidden", "", "a\nb", "x" * 101, False, ["a"]]
)
def test_a_name_cannot_lead_out_of_a_folder(name):
    assert "cannot name a folder" in refusal(inventory.parse, [{**LOOP, "name": name}])


def test_two_targets_cannot_share_a_name():
    assert "has the name of an earlier target" in refusal(inventory.parse, [LOOP, LOOP])


def commands(raw, geometry=None):
    recipe = recipes.parse(raw)
    steps = [recipe.mkfs_command("DEV", "U", geometry), recipe.mount_command("DEV", "DIR")]
    return [shlex.join(step) for step in steps + recipe.after_mount("DIR")]


@pytest.mark.parametrize(
    ("raw", "options"),
    [
        ("xfs", "-f -d su=64k,sw=5 -m uuid=U"),
        ({"type": "xfs", "align": "no"}, "-f -m uuid=U"),
        ({"type": "xfs", "mkfs": "-dsu=1m,sw=2"}, "-f -d su=1m,sw=2 -m uuid=U"),
        ("ext4", "-E stride=16,stripe_width=80,lazy_itable_init=0 -U U"),
        ({"type": "ext3", "mkfs": "-b 1k"}, "-b 1k -E stride=64,stripe_width=320,lazy_itable_init=0 -U U"),
        (
            {"type": "ext4", "mkfs": "-E stride=512 -E nodiscard"},
            "-E stride=512,nodiscard,lazy_itable_init=0 -U U",
        ),
        ({"type": "btrfs", "mkfs": "--metadata=single"}, "-f --metadata single -U U"),
        ({"type": "f2fs", "mkfs": "-O extra_attr -t 0"}, "-f -O extra_attr -t 0 -U U"),
    ],
)
def test_geometry_is_added_unless_the_recipe_has_its_own(raw, options):
    assert commands(raw, GEOMETRY)[0].split(" ", 1)[1] == f"{options} DEV"


def test_lazy_init_on_request_is_not_left_running():
    mkfs, mount = commands({"type": "ext4", "mkfs": "-E lazy_itable_init=1", "mount": "-o noatime"})
    assert "lazy_itable_init=0" not in mkfs
    assert "-o noatime,noinit_itable " in mount


@pytest.mark.parametrize(
    ("mount", "wanted"), [("dax", True), ("dax=always", True), ("dax=inode", False), ("dax,dax=never", False)]
)
def test_which_options_ask_for_dax(mount, wanted):
    assert recipes.parse({"type": "xfs", "mount": mount}).wants_dax == wanted


@pytest.mark.parametrize(
    ("kind", "mkfs"),
    [
        *(("xfs", text) for text in ("-l logdev=/dev/b", "-llogdev=b", "-fl size=64m,logdev=b", "-l name=b")),
        *(
            ("xfs", text)
            for text in ("-r rtdev=b", "-d file,name=b", "-p proto", "-c options=b", "-m uuid=1")
        ),
        *(
            ("ext4", text)
            for text in ("-J device=LABEL=b", "-O journal_dev", "-d folder", "-z undo", "-l bad")
        ),
        *(
            ("ext4", text)
            for text in ("-E offset=4096", "-U random", "-n", "sdb", "-- sdb", "; reboot", "-L ''")
        ),
        *(
            ("btrfs", text)
            for text in ("sdb", "-d raid1 /dev/b", "--rootdir=b", "--root b", "-r b", "-L 'open")
        ),
        *(("f2fs", text) for text in ("-c b", "-fc/dev/b", "b", "4096", "-U random", "-S 4096", "-V")),
    ],
)
def test_mkfs_options_keep_to_the_target(kind, mkfs):
    (problem,) = layers.problems({"type": kind, "mkfs": mkfs})
    assert problem.startswith("the mkfs option")


@pytest.mark.parametrize(
    "mount",
    [
        "logdev=b",
        "noatime,rtdev=b",
        "journal_dev=2049",
        "journal_path=b",
        "device=b",
        "bind",
        "loop",
        "/dev/b",
        "remount",
        "X-mount.subdir=b",
        "offset=512",
        "subvol=b",
        "--bind",
        "-o noatime --target b",
    ],
)
def test_mount_options_keep_to_the_target(mount):
    (problem,) = layers.problems({"type": "xfs", "mount": mount})
    assert "names another device or path" in problem or "is not a mount option" in problem


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ({"name": "xfs_dax", "among": {"xfs-dax": {"type": "xfs"}}}, 'Did you mean "xfs-dax"?'),
        ({"type": "btfrs"}, 'Did you mean "btrfs"?'),
        ({"type": "tmpfs", "mkfs": "-b 4k"}, "tmpfs has no mkfs"),
        *(({"type": "tmpfs", "mount": it}, "sets no limit") for it in ("size=0", "size=0k", "nr_inodes=0")),
        ({"type": "xfs", "mnt": "noatime"}, 'Did you mean "mount"?'),
        ({"type": "ext4", "extsize": "2m"}, "only XFS has an extsize"),
        ({"type": "ext4", "mkfs": "-b large"}, '"large" is not a size'),
    ],
)
def test_a_bad_recipe(raw, cause):
    assert cause in layers.problems(raw)[0]


@pytest.mark.parametrize("kind", ["jfs", "JFS", "nfs", "bcachefs", "ntfs3", "vfat", "ocfs2"])
def test_a_type_that_we_lack_is_not_taken_for_a_typo(kind):
    for raw in (kind, {"type": kind}):
        (problem,) = layers.problems(raw)
        assert "unsupported type" in problem and "docs/how-to/extending.md" in problem
        assert "Did you mean" not in problem


def test_mountinfo_with_escapes():
    (mount,) = mounts.parse_mountinfo(
        "36 35 7:1 / /mnt/a\\040-\\040b rw,noatime shared:1 - xfs /dev/loop1 rw,dax\n"
    )
    assert (mount["path"], mount["options"]) == ("/mnt/a - b", ["rw", "noatime", "dax"])
