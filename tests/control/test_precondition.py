"""Following a preconditioning from the control node, and keeping runs of unlike drive states apart."""

import copy

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.plugin_utils.analysis import changes, likeness
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report import comparison, drive_state
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs import consistency, preconditioning
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.reports import small_study
from tests.support.synthetic import make_run

TARGET = {"name": "socket0", "precondition": "steady"}
FALLING = [900e3, 400e3, 200e3, 101e3, 99e3, 100e3, 100e3, 100e3]


def host_at(path, **target):
    make_run(path, small_study(), rounds=3)
    host = Run.open(path).host("alpha")
    host.environment["targets"]["socket0"].update(backing="disk", **target)
    host.save_environment(host.environment)
    return host


def places(*hosts):
    *baseline, last = (Run.open(host.run_path).measured() for host in hosts)
    return comparison.against_baseline(baseline, last, None, None)[0][0]


def follow(host, rates, done=0, began=1.0):
    """The lines that it prints, for a drive that has these rates and has had `done` rounds."""
    drive = {"size": 100, "filled": 200, "iops": rates[:done], "round_bytes": 0}
    said = []

    def step():
        drive["iops"] = rates[: len(drive["iops"]) + 1]
        return copy.deepcopy({"began": began, "seconds": 60, "drives": [drive]}), True

    preconditioning.bring_about(host, TARGET, step, said.append)
    return said


def test_it_stops_once_steady_and_the_report_gives_the_evidence(tmp_path):
    host = host_at(tmp_path, precondition="steady")
    said = follow(host, [*FALLING, 1])
    assert "round 8, 100,000 IOPS, and the last 5 rounds have a range of 2%" in said[-2]
    assert [it["drives"][0]["iops"] for it in host.preconditioning["socket0"]] == [FALLING]
    words = drive_state.in_words(places(host, host)[0])
    assert "steady state (100,000 random writes a second for each drive, after 8 rounds)" in words
    assert "so it is written again" in follow(host, FALLING, began=2.0)[0]
    assert len(host.preconditioning["socket0"]) == 2


def test_it_gives_up_after_25_rounds_and_a_resume_gets_25_more(tmp_path):
    host, swinging = host_at(tmp_path), [100, 200] * 40
    for done in (0, 25):
        with pytest.raises(FsrigError, match=f"is not steady: round {done + 25}, .*precondition: written"):
            follow(host, swinging, done)


@pytest.mark.parametrize(
    ("takes", "said"), [("yes", "freshly trimmed for each block"), ("no", "takes no discards"), (None, "")]
)
def test_the_report_says_whether_the_drive_was_trimmed(tmp_path, takes, said):
    host = host_at(tmp_path)
    for block in host.blocks:
        block.surroundings = {"device": {"discards": takes}} if takes else {}
        host.save_block(block)
    assert drive_state.in_words(places(host, host)[0]) == said


def test_unlike_states_share_no_run_pool_history_or_baseline(tmp_path):
    trimmed, steady = host_at(tmp_path / "a"), host_at(tmp_path / "b", precondition="steady")
    for require in (consistency.require_same_host, consistency.require_alike):
        with pytest.raises(FsrigError, match="precondition"):
            require("a", trimmed.environment, steady.environment)
    found = places(trimmed, steady, host_at(tmp_path / "c"))
    assert likeness.unlike(*map(likeness.hardware, found[:2])) == ["target precondition"]
    (compared,) = changes.compare([found], 0.05)
    assert compared.refused and not compared.changes
