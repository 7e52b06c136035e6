"""Pinning and tuning, on a made-up sysfs: neither the test machine nor the VM has cpufreq."""

import os

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import processes, topology, tuning

WANTED = {"governor": "performance", "turbo": False, "smt": False}


@pytest.fixture
def system(tmp_path):
    """Two sockets of two cores with two threads, numbered as Intel's firmware does."""
    files = {
        "cpu/online": "0-7",
        "cpu/smt/control": "on",
        "cpu/smt/active": "1",
        "cpu/intel_pstate/no_turbo": "0",
    }
    for node, cpus in enumerate(["0-1,4-5", "2-3,6-7"]):
        files[f"node/node{node}/cpulist"] = cpus
        files[f"node/node{node}/meminfo"] = f"Node {node} MemTotal: 1024 kB"
    for cpu in range(8):
        files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        files[f"cpu/cpu{cpu}/topology/physical_package_id"] = str(cpu % 4 // 2)
        files[f"cpu/cpufreq/policy{cpu}/scaling_governor"] = "powersave" if cpu else "schedutil"
        files[f"cpu/cpufreq/policy{cpu}/scaling_available_governors"] = "performance powersave schedutil"
    for name, text in files.items():
        path = tmp_path / "system" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "system"


def content(system):
    return {path: path.read_text() for path in system.rglob("*") if path.is_file()}


def test_one_thread_of_each_core_of_the_node(system):
    cpus = topology.read_cpus(system)
    assert topology.pin(cpus, 1) == [2, 3]
    assert topology.pin(cpus, None) == [0, 1, 2, 3]
    assert topology.pin(cpus, 1, "0,4-5") == [0, 4, 5]


def test_isolated_cpus_are_used_only_if_named(system):
    (system / "cpu/isolated").write_text("1,3,5,7\n")
    cpus = topology.read_cpus(system)
    assert topology.pin(cpus, 1) == [2]
    assert topology.others(cpus, 1) == {"remote": [0], "all": [0, 2], "all-threads": [0, 2, 4, 6]}
    assert topology.pin(cpus, 1, "3") == [3]
    (system / "cpu/isolated").write_text("2-3,6-7\n")
    with pytest.raises(FsrigError, match=r"node 1 has no usable CPU outside isolcpus.*cpu_list"):
        topology.pin(topology.read_cpus(system), 1)


@pytest.mark.parametrize(
    ("node", "chosen", "cause"), [(2, "", "node 2"), (0, "7-8", r"\[8\]"), (0, "3-1", "list")]
)
def test_impossible_pinning_is_refused(system, node, chosen, cause):
    with pytest.raises(FsrigError, match=cause):
        topology.pin(topology.read_cpus(system), node, chosen)


def test_the_other_choices(system):
    cpus = topology.read_cpus(system)
    assert topology.others(cpus, 1) == {"remote": [0, 1], "all": [0, 1, 2, 3], "all-threads": [*range(8)]}
    assert topology.others(cpus, None, socket=0)["remote"] == [2, 3]
    assert topology.others(cpus, None)["remote"] == []
    assert topology.others(cpus, None, "2,6") == {"remote": [0, 1], "all": [2, 6], "all-threads": [2, 6]}


def test_the_other_half_of_a_split_socket_is_not_remote():
    cpus = [{"cpu": cpu, "core": cpu, "socket": cpu // 4, "node": cpu // 2} for cpu in range(8)]
    assert topology.others(cpus, 0)["remote"] == [4, 5]
    assert topology.others(cpus, 0, socket=0)["remote"] == [4, 5, 6, 7]
    assert topology.others(cpus[:4], 0)["remote"] == []


@pytest.mark.root
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_each_sample_runs_on_the_cpus_of_its_point(rig):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    places = ["local", "remote", "all", "all-threads"]

    def block(sockets):
        rig.host["cpu"]["cpus"] = [
            {"cpu": cpu, "core": cpu, "socket": at, "node": at} for cpu, at in zip((first, second), sockets)
        ]
        rig.node = 0
        points = [{"place": place} for place in places]
        run = 'python3 -c "import os; print(sorted(os.sched_getaffinity(0)))"'
        return rig.block("command", points, cpus="$place", matrix={"place": places}, run=run)[:-1]

    *taken, threads = block(sockets=(0, 1))
    for sample, cpus in zip(taken, ([first], [second], [first, second])):
        assert sample["raw"][0]["stdout"] == f"{cpus}\n" and sample["proof"]["cpus"] == cpus
    assert threads["status"] == "skipped" and "same CPUs here as all," in threads["reason"]
    remote = block(sockets=(0, 0))[1]
    assert remote["status"] == "skipped" and "this host has one" in remote["reason"]


def test_all_is_put_back(system, tmp_path):
    before = content(system)
    assert tuning.apply(tmp_path, WANTED, check=True, system=system)
    assert content(system) == before
    assert tuning.apply(tmp_path, WANTED, system=system)
    assert (system / "cpu/smt/control").read_text() == "off"
    assert (tuning.read(system)["governor"], tuning.read(system)["turbo"]) == ("performance", False)
    assert not tuning.apply(tmp_path, WANTED, system=system)
    tuning.apply(tmp_path, {"governor": "schedutil"}, system=system)
    assert tuning.restore(tmp_path)
    assert content(system) == before
    assert not tuning.restore(tmp_path)


def test_a_journal_from_an_earlier_boot_is_dropped(system, tmp_path, monkeypatch):
    tuning.apply(tmp_path, WANTED, system=system)
    monkeypatch.setattr(processes, "BOOT_ID", system / "cpu/online")
    assert not tuning.restore(tmp_path)
    assert not (tmp_path / tuning.JOURNAL).exists()


def test_the_control_node_is_never_retuned(system):
    found = tuning.read(system)
    assert tuning.resolve(found, {"governor": "performance"}, True)["governor"] == "powersave,schedutil"
    with pytest.raises(FsrigError, match="control node"):
        tuning.resolve(found, WANTED, True)


def test_a_setting_that_the_host_lacks_is_refused(system):
    with pytest.raises(FsrigError, match="one of: performance"):
        tuning.resolve(tuning.read(system), {"governor": "fast"}, False)
    (system / "cpu/intel_pstate/no_turbo").unlink()
    with pytest.raises(FsrigError, match="no switch"):
        tuning.resolve(tuning.read(system), WANTED, False)
