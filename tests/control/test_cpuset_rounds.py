"""Which blocks get a cpuset, and that no round compares a sample that had one with a sample that had none."""

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.records.model import counted
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.summary import Summary
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.host_plan import job_for

from tests.support import synthetic
from tests.support.reports import small_study, steady
from tests.support.studies import PaperRun

WITH, WITHOUT = {"others_cpus": [2, 3]}, {"no_cpuset": "db (pid 7) is pinned."}


def test_the_round_in_which_the_cpuset_was_lost_is_completed_without():
    run = PaperRun(small_study(rounds=3))
    while block := run.step():
        for sample in run.samples[-len(block.tasks) :]:
            sample.proof = WITH if len(run.blocks) <= 3 else {}
    assert [(it.round, it.attempt) for it in run.blocks[2:6]] == [(2, 1), (2, 1), (2, 2), (3, 1)]
    used = counted(run.blocks, run.samples)
    assert len(used) == 24 and {it.round for it in used if it.proof} == {1}
    assert sum(bool(it.proof) for it in used) == 8


@pytest.mark.parametrize(
    ("proof", "control_node", "cpus", "reserved"),
    [
        (WITH, False, "local", [0, 1]),
        (WITH, False, "all", [0, 1, 2, 3]),
        (WITH, True, "local", []),
        (WITHOUT, False, "local", []),
    ],
)
def test_the_runner_is_asked_for_the_cpus_of_the_whole_study(tmp_path, proof, control_node, cpus, reserved):
    target = synthetic.target(other_cpus={"all": [0, 1, 2, 3]})
    hosts = {"alpha": synthetic.environment({"socket0": target}, control_node=control_node)}
    measure = steady(then=lambda sample: sample.proof.update(proof))
    run = synthetic.make_run(tmp_path, small_study(workload={"cpus": cpus}), measure, hosts, rounds=1)
    host = run.host("alpha")
    assert job_for(run, host, host.blocks[-1], 5, cpuset=True)["reserve"] == reserved
    said = [it for it in Summary(run.measured()).warnings if "not kept off" in it]
    assert len(said) == (proof is WITHOUT) and all("db (pid 7)" in it for it in said)
