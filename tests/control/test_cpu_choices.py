"""A workload's `cpus`, fixed or as an axis: what is planned, and what can be claimed."""

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import topology
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.fio.composition import compose
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.matrix import record_of
from ansible_collections.fsrig.testbed.plugins.plugin_utils.verdicts.needs import cores_of, obstacle

from tests.support import synthetic
from tests.support.studies import PaperRun, load

STUDY = """
filesystems: [xfs]
workloads:
  w:
    tool: fio
    cpus: $place
    matrix: {place: [local, Remote, all_threads], numjobs: 1..cores}
    options: {size: 1m, runtime: 1, iodepth: cores}
  wide: {tool: fio, cpus: all, matrix: {numjobs: [cores]}, options: {size: 1m, runtime: 1}}
claims:
  far: {workload: w, metric: bandwidth, compare: {place: [remote, local]}, expect: worse}
  near: {workload: w, metric: bandwidth, where: {place: local}, compare: {numjobs: [max, 1]}, expect: better}
"""


def target(sockets, cores):
    """On socket 0 of a host with two threads to a core."""
    count = sockets * cores
    cpus = [
        {"cpu": cpu, "core": cpu % count, "socket": cpu % count // cores, "node": cpu % count // cores}
        for cpu in range(2 * count)
    ]
    return synthetic.target(cores, "disk", other_cpus=topology.others(cpus, 0))


def planned(study, on, workload):
    points = PaperRun(study, {"t": on}).plan["targets"]["t"]["points"]
    return [point for point in points if point["workload"] == workload]


def test_cores_follow_each_workloads_cpus(tmp_path):
    study = load(tmp_path, STUDY)
    settings = [point["settings"] for point in planned(study, target(2, 2), "w")]
    assert [(it["place"], it["numjobs"], it["iodepth"]) for it in settings] == [
        (place, jobs, cpus)
        for place, cpus in (("local", 2), ("remote", 2), ("all-threads", 8))
        for jobs in (1, 2)
    ]
    assert [point["point"] for point in planned(study, target(2, 2), "wide")] == [{"numjobs": 4}]
    assert "place" not in compose(record_of(study.workloads["w"]), settings[0]).jobs[0].options


@pytest.mark.parametrize(("name", "cores"), [("mmap-faults", 80), ("concurrent-writes", 10)])
def test_only_mmap_faults_takes_a_thread_of_each_core_on_all_eight_sockets(name, cores):
    assert {cores_of(target(8, 10), workload) for workload in load_study(name).workloads.values()} == {cores}


def test_one_socket_cannot_test_a_claim_about_another(tmp_path):
    study = load(tmp_path, STUDY)
    assert "no remote socket" in obstacle(study, study.claims["far"], target(1, 2))
    assert not obstacle(study, study.claims["near"], target(1, 2))
    assert not obstacle(study, study.claims["far"], target(2, 2))
    run = PaperRun(study, {"t": target(1, 2)}, budget=3600).finish()
    assert list(run.plan["targets"]["t"]["claims"]) == ["near"]
    assert 'Target "t" has no remote socket, so w skips cpus: remote.' in run.plan["notes"]


def test_any_tool_takes_the_axis(tmp_path):
    text = "filesystems: [xfs]\nworkloads: {a: {tool: mkfs, cpus: '${at}', matrix: {at: [local, all]}}}"
    assert load(tmp_path, text, only="at=ALL").workloads["a"].matrix == {"at": ["all"]}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("$place", "$plaec", r'yml:6: workloads.w.cpus: "plaec" is not an axis.*"place"'),
        ("$place", "place", r"Write \$place"),
        ("$place", "0-3", "Choose from: local, remote, all, all-threads"),
        ("$place", "[local, remote]", "one value"),
        ("$place", "$numjobs", "matrix.numjobs.*not a choice of CPUs"),
        ("Remote", "far", r'yml:7: .*"far" is not'),
    ],
)
def test_typos_are_named(tmp_path, old, new, cause):
    with pytest.raises(FsrigError, match=cause):
        load(tmp_path, STUDY.replace(old, new, 1))
