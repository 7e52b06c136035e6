"""The versions of the records in a host's state folder."""

import json
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import host_lock, journal
from ansible_collections.fsrig.testbed.plugins.module_utils.boot.staging import Staging
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import tuning
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets.pmem import namespaces

from tests.support.storage import disk, refusal, sh

READERS = {
    "targets/nvme.json": lambda folder: Records(folder).all(),
    "tuning.json": tuning.restore,
    "kernel.json": Staging,
    "memmap.json": namespaces.reservations,
    "hold.json": lambda folder: host_lock.obstacle(
        folder, {"playbook": "mine", "run": "r", "host": "h"}, 600
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_a_newer_record_is_refused_and_kept(tmp_path, name):
    path, text = tmp_path / name, json.dumps({"version": journal.VERSION + 1})
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    assert f"{path} was written by a newer fsrig" in refusal(READERS[name], tmp_path)
    assert path.read_text() == text


def test_a_target_named_version_is_not_taken_for_one(tmp_path):
    (tmp_path / "memmap.json").write_text('{"version": [4096, 8192]}')
    assert namespaces.reservations(tmp_path) == {"version": (4096, 8192)}


@pytest.mark.root
@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_tmpfs_in_an_unversioned_record_is_still_fsrigs(machine, is_recorded):
    """It was recorded after its mount, so a kill could leave it out."""
    target, folder = disk(machine.loop()), machine.folder / "mnt/nvme"
    (folder / "under").mkdir(parents=True)
    mount = ["mount", "-t", "tmpfs", "-o", "size=33554432,mode=755", "fsrig-tmpfs", str(folder)]
    sh(*mount)
    options = sh("findmnt", "-no", "OPTIONS", folder).split(",")
    record = {"mount": str(folder), "mount_folders": [], "kind": "disk"}
    record.update({"tmpfs": {"uuid": "", "recipe": [mount], "options": options}} if is_recorded else {})
    path = Path(machine.params["state_dir"], "targets/nvme.json")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(record))
    devices = machine.storage(target)["devices"]
    assert machine.filesystem(devices, recipe="tmpfs", check=True)["changed"] != is_recorded
    (folder / "thesis").touch()
    assert 'did not write: "thesis"' in refusal(machine.teardown)
    (folder / "thesis").unlink()
    machine.teardown()
    assert machine.own_mounts() == [] and not path.exists()
