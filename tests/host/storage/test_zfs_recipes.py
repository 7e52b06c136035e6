"""What can be known of a ZFS recipe without ZFS. tests/vm/test_zfs.py runs it."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import layers
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import support, system, tuning

from tests.support.storage import refusal

TARGET = {"size": 2**30, "dax": False, "count": 2}


def test_properties_go_to_the_pool_or_its_dataset():
    properties = {"ashift": 12, "atime": False, "compress": "lz4"}
    recipe = layers.parse({"type": "zfs", "count": 2, "vdev": "mirror", "properties": properties}).recipe
    command = " ".join(recipe.create_command("pool", ["a", "b"]))
    assert command.endswith(" -o ashift=12 -O atime=off pool mirror a b")
    assert "-O compression=lz4" in command and "compression=off" not in command


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"vdev": "mirror"}, "needs 2 devices, and gets 1"),
        ({"vdev": "miror"}, 'Did you mean "mirror"?'),
        ({"vdev": "mirror /dev/sda"}, "not a kind of vdev"),
        ({"mkfs": "-O atime=off"}, "Give its options as `properties`"),
        ({"properties": "atime=off"}, "not a mapping"),
        ({"properties": {"mountpoint": "/home"}}, "outside the target"),
        ({"properties": {"sharenfs": True}}, "outside the target"),
        ({"properties": {"compatibility": "/etc/passwd"}}, "not a property with a value"),
        ({"properties": {"atime": None}}, "not a property with a value"),
        ({"type": "xfs", "vdev": "mirror"}, "only ZFS has"),
    ],
)
def test_a_bad_recipe(keys, cause):
    assert cause in refusal(layers.parse, {"type": "zfs", **keys})


def test_a_host_that_lacks_zfs_or_imports_every_pool_is_told_what_to_do(monkeypatch, tmp_path):
    design = layers.parse("zfs")
    monkeypatch.setattr(support, "has_filesystem", lambda kind: False)
    assert "zfs-dkms" in design.obstacle(TARGET)
    monkeypatch.setattr(support, "has_filesystem", lambda kind: True)
    monkeypatch.setattr(system, "installed", lambda program: True)
    monkeypatch.setattr(system, "path", lambda path: tmp_path)
    assert design.obstacle(TARGET) is None
    (tmp_path / "zfs-import.target.wants").mkdir()
    (tmp_path / "zfs-import.target.wants/zfs-import-scan.service").touch()
    assert "systemctl disable zfs-import-scan" in design.obstacle(TARGET)


def test_the_limits_in_effect_go_back_before_their_zeros_and_the_maximum_first(monkeypatch, tmp_path):
    written, put = [], tuning.put
    for name, in_effect in (("zfs_arc_min", "2048"), ("zfs_arc_max", "4096")):
        (tmp_path / name).write_text("0")
        tuning.note_automatic(tmp_path, tmp_path / name, in_effect)
        (tmp_path / name).write_text("1024")
    monkeypatch.setattr(tuning, "put", lambda path, text: (written.append(text), put(path, text)))
    assert tuning.restore(tmp_path) and written == ["4096", "0", "2048", "0"]
