"""Preconditioning a target, the rule for a steady state, and that no side then sends a discard."""

import shutil
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.runner import preconditioning
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import drive_state

from tests.support.samples import Rig
from tests.support.storage import MIB, checksum, disk, refusal, sh, token_in

BLOCK = {"fresh": True, "claim_others": True}


@pytest.mark.parametrize(
    ("rates", "steady"),
    [
        ([100] * 4, False),
        ([100] * 5, True),
        ([900, 400, 100, 101, 99, 100], False),
        ([900, 400, 100, 101, 99, 100, 100], True),
        # The range alone decides, since these have no trend.
        ([100, 91, 110, 91, 100], True),
        ([100, 89, 110, 89, 100], False),
        # The trend alone decides, since their range is under 20%.
        ([104, 102, 100, 98, 96], True),
        ([106, 103, 100, 97, 94], False),
        ([94, 97, 100, 103, 106], False),
        # It was steady, and no longer is.
        ([100] * 5 + [60], False),
    ],
)
def test_the_rule_on_made_up_series(rates, steady):
    assert preconditioning.is_steady(rates) == steady


def test_the_trend_is_that_of_the_least_squares_line():
    # By hand: the slope is (-2 * 110 - 90 + 105 + 2 * 95) / 10 = -1.5 a round, over four steps.
    assert preconditioning.excursions([110, 90, 100, 105, 95]) == pytest.approx((0.2, 0.06))


def stat(device):
    """The MiB that it has written, and those that it has discarded."""
    row = Path(f"/sys/block/{Path(device).name}/stat").read_text().split()
    return int(row[6]) / 2048, int(row[13]) / 2048


class Drive:
    def __init__(self, machine, state="written", size=16 * MIB, count=1):
        self.machine, self.paths = machine, [machine.loop(size) for _ in range(count)]
        self.spec = {"name": "t", "kind": "disk", "devices": self.paths, "precondition": state}
        self.devices = machine.storage(self.spec)["devices"]

    def step(self, run="run", **params):
        given = {"devices": self.devices, "target": "t", "run": run, "fio": shutil.which("fio")}
        return preconditioning.step({**self.machine.params, **given, **params})

    def fill(self):
        return [self.step()[1] for _ in range(3)]

    def rig(self, recipe="none"):
        rig = Rig(self.machine.provision(self.spec, recipe=recipe, **BLOCK))
        rig.tools, rig.state_dir = (
            {"fio": {"path": shutil.which("fio")}},
            Path(self.machine.params["state_dir"]),
        )
        rig.target = self.devices["t"]
        return rig


@pytest.mark.root
def test_each_drive_is_trimmed_filled_twice_and_then_written_in_rounds_of_a_quarter(machine):
    drive = Drive(machine, "steady", count=2)
    before = list(map(stat, drive.paths))
    record = [drive.step() for _ in range(4)][-1][0]
    assert [(it["filled"], len(it["iops"])) for it in record["drives"]] == [(32 * MIB, 2)] * 2
    assert not preconditioning.is_done(record, "steady")
    for path, (written, discarded) in zip(drive.paths, before):
        # fsrig's label adds a little to each step.
        assert 40 <= stat(path)[0] - written < 42 and stat(path)[1] - discarded == 16
        assert bytes(512) not in Path(path).read_bytes()[MIB:]
        assert sh("blkid", "-p", "-sLABEL", "-ovalue", path) == "fsrig"


@pytest.mark.root
def test_it_is_done_once_a_run_also_across_a_reboot_and_again_after_a_trim(machine, monkeypatch):
    drive = Drive(machine)
    assert drive.fill() == [True, True, False]
    machine.provision(drive.spec, recipe="ext4", **BLOCK)
    monkeypatch.setattr(drive_state, "boot_id", lambda: "another boot")
    assert not drive.step()[1]
    # Another inventory trims it, under another name, and a reboot resets the count of discards.
    machine.provision(disk(drive.paths[0], "other"), recipe="none", **BLOCK)
    monkeypatch.setattr(drive_state, "boot_id", lambda: "a third boot")
    assert drive.fill() == [True, True, False]
    assert drive.step(run="next")[0]["drives"][0]["filled"] == 16 * MIB


@pytest.mark.root
def test_nothing_is_written_without_consent_and_what_others_have_used_is_written_again(machine):
    drive = Drive(machine)
    drive.fill()
    sh("mkfs.ext4", "-qF", "-Enodiscard", "-L", "home", drive.paths[0])
    before, said = checksum(drive.paths[0]), refusal(drive.step)
    assert 'labelled "home"' in said and checksum(drive.paths[0]) == before
    assert drive.step(erase=token_in(said))[0]["drives"][0]["filled"] == 16 * MIB


@pytest.mark.root
@pytest.mark.long
def test_no_side_sends_a_discard(machine):
    drive = Drive(machine, size=320 * MIB, count=2)
    recipes = ["none", "ext2", "ext4", "xfs", "btrfs", {"type": "ext4", "log": "8m"}]
    before = [stat(path)[1] for path in drive.paths]
    for recipe in recipes:
        mounted = machine.provision(drive.spec, recipe=recipe, **BLOCK)
        assert not any(option.startswith("discard") for option in mounted["options"])
    machine.teardown()
    assert [stat(path)[1] for path in drive.paths] == before
    asks = {"type": "ext4", "mount": "discard"}
    assert "is preconditioned" in refusal(machine.provision, drive.spec, recipe=asks)


@pytest.mark.root
def test_reads_need_no_writes_first_and_trims_are_skipped(machine):
    drive = Drive(machine)
    drive.fill()
    options = {"bs": 65536, "direct": True, "rate": "200m"}
    read, trim, _ = drive.rig().block("fio", [{"rw": "read"}, {"rw": "trim"}], options=options)
    assert (read["status"], len(read["commands"])) == ("ok", 1), read["reason"]
    assert trim["status"] == "skipped" and "is preconditioned" in trim["reason"]


@pytest.mark.root
def test_a_discard_by_a_script_stops_the_run_and_voids_the_state(machine):
    drive = Drive(machine)
    drive.fill()
    sample, outcome = drive.rig().block("command", [{}, {}], run='blkdiscard -f -l 4m "$FSRIG_DEVICE"')
    assert (sample["status"], outcome["outcome"]) == ("invalid", "stopped")
    assert "no longer preconditioned" in sample["reason"]
    assert drive.step()[1]


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"kind": "loop", "size": "32m", "precondition": "stedy"}, 'Did you mean "steady"'),
        ({"kind": "loop", "size": "32m", "backing": "ram", "precondition": "steady"}, "is in memory"),
        ({"kind": "brd", "size": "32m", "precondition": "steady"}, 'unknown key, "precondition"'),
    ],
)
@pytest.mark.root
def test_what_cannot_be_preconditioned_is_refused(machine, target, said):
    assert said in refusal(machine.preflight, {"name": "t", **target})
