"""`type: none`: fio on the device itself, and how fsrig knows that device afterwards."""

import re
import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import rule

from tests.support.samples import Rig
from tests.support.storage import ASKS, MIB, checksum, disk, refusal, sh, write_at

pytestmark = pytest.mark.root
BLOCK = {"recipe": "none", "fresh": True, "claim_others": True}
LOOP = {"name": "t", "kind": "loop", "size": "32m"}
DIRECT = {"ioengine": "psync", "bs": 65536, "size": 8 * MIB, "direct": True, "rate": "40m"}


def rig_on(machine, target):
    rig = Rig(machine.provision(target, **BLOCK))
    rig.tools = {"fio": {"path": shutil.which("fio"), "version": "3.33", "fence_fix": True}}
    rig.state_dir = Path(machine.params["state_dir"])
    return rig


@pytest.fixture
def target(machine):
    return disk(machine.loop(), "t")


def test_fio_writes_its_range_of_the_device_and_the_block_ends_with_a_label(machine, target):
    options = {**DIRECT, "rw": "write", "offset": 4 * MIB, "buffer_pattern": "0x5a", "runtime": 5}
    sample = rig_on(machine, target).sample("fio", options=options)
    assert (sample["status"], sample["flags"]) == ("ok", {}), sample["reason"]
    assert sample["metrics"]["device_written"] == 8 * MIB
    assert (len(sample["commands"]), sample["proof"]["files"]["prewritten"]) == (1, False)
    assert Path(target["device"]).read_bytes()[2 * MIB :] == bytes(2 * MIB) + b"Z" * 8 * MIB + bytes(20 * MIB)
    assert sh("blkid", "-p", "-sLABEL", "-ovalue", target["device"]) == "fsrig"
    assert [path.name for path in (machine.folder / "state/targets").iterdir()] == ["t.json"]


def test_what_is_read_is_written_first_and_once(machine, target):
    points = [{"rw": "randread"}, {"rw": "read"}]
    first, second, _ = rig_on(machine, target).block("fio", points, options={**DIRECT, "offset": 4 * MIB})
    assert [len(sample["commands"]) for sample in (first, second)] == [2, 1]
    assert first["metrics"]["device_read"] == second["metrics"]["device_read"] == 8 * MIB
    assert first["metrics"]["device_written"] == 0
    data = Path(target["device"]).read_bytes()
    assert all(any(data[start : start + 4096]) for start in range(4 * MIB, 12 * MIB, 4096))
    # The second sample's script must write them too.
    assert first["commands"][0]["argv"] in [step["argv"] for step in second["steps"]]


def test_prewrite_writes_the_range_first_and_lets_a_runtime_repeat_the_job(machine, target):
    options = {**DIRECT, "rw": "write", "size": MIB, "runtime": 0.5, "prewrite": True}
    sample = rig_on(machine, target).sample("fio", options=options)
    assert (len(sample["commands"]), sample["proof"]["files"]["prewritten"]) == (2, True)
    assert sample["metrics"]["device_written"] > MIB


def test_buffered_writes_are_flagged(machine, target):
    sample = rig_on(machine, target).sample("fio", options={**DIRECT, "rw": "write", "direct": False})
    assert "only as fio closed it" in sample["flags"]["cached"]


@pytest.mark.parametrize(
    ("tool", "workload", "said"),
    [
        ("command", {"run": "true"}, "`run` needs a filesystem"),
        ("fsck", {}, "fsck needs a filesystem"),
        ("fio", {"options": DIRECT, "setup": "true"}, "`setup` needs a filesystem"),
        ("fio", {"options": DIRECT, "cache": "warm"}, "`cache: warm` needs a filesystem"),
        ("fio", {"options": {**DIRECT, "filename": "data"}}, "filename needs a filesystem"),
        ("fio", {"options": {**DIRECT, "size": 64 * MIB}}, "reaches 64 MiB into a device of 32 MiB"),
    ],
)
def test_what_cannot_measure_the_device_is_skipped(machine, target, tool, workload, said):
    sample = rig_on(machine, target).sample(tool, **workload)
    assert sample["status"] == "skipped" and said in sample["reason"]
    assert sample["commands"] == []


def test_it_is_never_left_for_the_user(machine, target):
    assert "would be left with no label" in refusal(machine.provision, target, recipe="none")


def reboot(monkeypatch):
    monkeypatch.setattr(rule, "boot_id", lambda: "another boot")


@pytest.mark.parametrize("then", ["provision", "teardown"])
def test_a_block_that_was_killed_takes_no_token_in_the_same_boot(machine, target, monkeypatch, then):
    write_at(machine.provision(target, **BLOCK)["device"], 0, b"fio's" * MIB)
    if then == "teardown":
        machine.teardown()
        reboot(monkeypatch)
    assert machine.provision(target)["type"] == "ext4"


def test_after_a_power_cut_a_disk_takes_a_token(machine, target, monkeypatch):
    write_at(machine.provision(target, **BLOCK)["device"], 0, b"fio's" * MIB)
    reboot(monkeypatch)
    before = checksum(target["device"])
    machine.teardown()
    assert re.search(f"the host restarted during a block.*{ASKS}", refusal(machine.provision, target))
    assert checksum(target["device"]) == before


def test_after_a_power_cut_a_loop_file_takes_none(machine, monkeypatch):
    write_at(machine.provision(LOOP, **BLOCK)["device"], 0, b"fio's" * MIB)
    machine.power_off()
    reboot(monkeypatch)
    machine.teardown()
    assert list((machine.folder / "state").rglob("*.*")) == []


def test_a_filesystem_that_someone_made_after_a_kill_is_theirs(machine, target):
    sh("mkfs.ext4", "-q", "-L", "home", machine.provision(target, **BLOCK)["device"])
    before = checksum(target["device"])
    machine.teardown()
    assert 'labelled "home"' in refusal(machine.provision, target)
    assert checksum(target["device"]) == before
