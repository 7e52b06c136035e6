"""What the layers under a filesystem accept and plan. tests/vm/test_volumes.py runs them."""

from types import SimpleNamespace

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers
from ansible_collections.fsrig.testbed.plugins.module_utils.layers import crypt, lvm
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import support
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.build import Build

from tests.support.storage import MIB, refusal

TARGET = {
    "name": "ssds",
    "kind": "disk",
    "device": None,
    "devices": [],
    "count": 3,
    "size": 1024 * MIB,
    "dax": False,
    "geometry": None,
}
UUID = "0123abcd-0000-4000-8000-000000000000"


def planned(tmp_path, **recipe):
    build = Build(TARGET, {"type": "xfs", **recipe}, {"state_dir": tmp_path, "mount_root": tmp_path})
    return build.plan(UUID, ["A", "B", "C"], "/mnt")


@pytest.mark.parametrize(
    ("count", "under", "said"),
    [
        (3, [{"md": {"level": 5}}], "Use a target of kind raid"),
        (2, ["md"], "needs `level`"),
        (1, [{"md": {"level": 1}}], "Set `count`"),
        (2, ["lvm", {"md": {"level": 1}}], "list md before lvm"),
        (2, [{"md": {"level": 1, "chunk": "64k"}}], "RAID 1 has no chunks"),
        (2, ["crypt"], "xfs takes one device"),
        (1, ["crypt", "lvm", "crypt"], "crypt is under the filesystem twice"),
        (1, [{"crypt": {"flags": "no_write_workque"}}], 'Did you mean "no_write_workqueue"?'),
        (1, [{"crypt": {"cipher": "aes-xts-plain64 --shared"}}], "is not a cipher"),
        (1, [{"crypt": {"cipher": "capi:ecb(cipher_null)", "format": "luks2"}}], "no LUKS header"),
        (1, [{"crypt": {"key_size": 0}}], "needs a key"),
        (1, [{"crypt": {"key_size": "32 bytes"}}], "Write it in bits"),
        (1, [{"crypt": {"key": "secret"}}], "Its keys are: format, cipher"),
        (1, [{"lvm": {"snapshot": "0%"}}], "1% to 100% of the origin"),
        (1, [{"lvm": {"snapshot": True}}], "1% to 100% of the origin"),
        (1, [{"lvm": {"chunk": "64k"}}], "a linear volume has no chunks"),
        (1, [{"lvm": {"thin": True, "chunk": "4k"}}], "a thin pool takes chunks of 64k"),
    ],
)
def test_a_faulty_recipe_says_what_to_do(count, under, said):
    assert said in refusal(layers.parse, {"type": "xfs", "count": count, "under": under})


def test_checked_settings_read_the_same_again():
    typed = [
        {"md": {"level": "raid10", "chunk": "64k"}},
        {"crypt": {"cipher": "capi:ecb(cipher_null)", "flags": "no_read_workqueue, same_cpu_crypt"}},
        {"lvm": {"thin": "yes", "snapshot": "1g"}},
    ]
    once = layers.listed("under", typed)
    assert layers.listed("under", once) == once


def test_every_layer_above_an_array_starts_on_a_stripe(tmp_path):
    under = [{"md": {"level": 0, "chunk": "256k"}}, "crypt", "lvm"]
    _, luks, lvm, xfs = (" ".join(it["commands"][0]) for it in planned(tmp_path, count=3, under=under))
    # Two stripes of 768 KiB are the fewest that hold a header of 1 MiB.
    assert "--offset=3072" in luks and "--dataalignment=1536k" in lvm
    assert "su=256k,sw=3" in xfs.replace("262144", "256k")


def test_a_layer_does_not_inherit_the_commands_of_the_one_below(tmp_path):
    lvm, xfs = planned(tmp_path, under=[{"lvm": {"snapshot": "25%"}}])
    assert not {"down_commands", "sample_commands", "settings", "labels"} & xfs.keys()
    origin, snapshot = (
        int(next(word for word in command if word.startswith("--extents=")).partition("=")[2])
        for command in (lvm["commands"][-1], lvm["sample_commands"][0])
    )
    assert (origin, snapshot) == (204, 51)


@pytest.mark.parametrize(
    ("recipe", "change", "said"),
    [
        ({"under": [{"lvm": {"snapshot": "2g"}}]}, {}, "leave no room on 1 GiB"),
        ({"under": [{"lvm": {"snapshot": "800m"}}]}, {}, "xfs needs 300 MiB"),
        ({"under": ["crypt"], "mount": "dax"}, {"dax": True}, "passes DAX on"),
        ({"under": [{"crypt": {"flags": "no_read_workqueue"}}]}, {}, "only from Linux 5.9"),
    ],
)
def test_what_a_host_cannot_build_has_its_reason(monkeypatch, recipe, change, said):
    monkeypatch.setattr(support, "has_target", lambda *_: True)
    monkeypatch.setattr(support, "has_filesystem", lambda _: True)
    monkeypatch.setattr(crypt.system, "release", lambda: "5.4.0-42-generic")
    assert said in layers.parse({"type": "xfs", **recipe}).obstacle({**TARGET, **change})


def test_a_kernel_without_the_driver_is_named(monkeypatch):
    monkeypatch.setattr(support, "has_target", lambda name, _: name == "linear")
    design = layers.parse({"type": "none", "under": ["lvm", "crypt"]})
    assert design.obstacle(TARGET).startswith("this kernel has no dm-crypt")


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        ({"under": ["lvm", "crypt"]}, "a key that is stored nowhere"),
        ({"under": [{"lvm": {"snapshot": "10%"}}]}, "one is taken for each sample"),
        ({"under": ["lvm"], "type": "none"}, "no label"),
    ],
)
def test_some_stacks_are_only_for_a_study(tmp_path, recipe, said):
    params = {"state_dir": tmp_path, "mount_root": tmp_path / "mnt", "fresh": False, "claim_others": False}
    (problem,) = Build(TARGET, {"type": "xfs", **recipe}, params).problems(check_mode=True)
    assert said in problem and problem.endswith("Use this recipe in a study.")


@pytest.mark.parametrize(
    ("settings", "theirs"),
    [
        ({}, ["lvol0", "pool", "snap"]),
        ({"thin": True}, ["lvol0", "snap"]),
        ({"thin": True, "snapshot": "10%"}, ["lvol0", "snap"]),
    ],
)
def test_a_volume_that_the_recipe_does_not_make_is_the_users(tmp_path, monkeypatch, settings, theirs):
    """lvol0 is the name that lvcreate gives a snapshot by default."""
    listing = SimpleNamespace(stdout="  data\n  fsrig_sample\n  lvol0\n  pool\n  snap\n")
    monkeypatch.setattr(lvm, "run", lambda command: listing)
    assert lvm.Lvm(planned(tmp_path, under=[{"lvm": settings}])[0], "").foreign() == theirs
