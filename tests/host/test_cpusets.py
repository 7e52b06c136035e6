"""When a cpuset is refused, on a made-up cgroup tree. tests/vm/test_cpuset.py has the real one."""

import os

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.errors import FsrigError
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import (
    cgroups,
    cpusets,
    session,
    topology,
    tuning,
)
from ansible_collections.fsrig.testbed.plugins.module_utils.runner.cores import Reservation

SERVICE = 4_000_000


class Host:
    """Four cores of two threads, and one service, whose affinity follows its slice unless it is `pinned`."""

    def __init__(self, folder):
        self.root, self.state, self.pinned = folder / "cgroup", folder / "state", None
        self.cpus = [{"cpu": cpu, "core": cpu % 4} for cpu in range(8)]
        self.state.mkdir()
        self.write("cgroup.controllers", "cpuset cpu memory")
        self.write("system.slice/cpuset.cpus", "")
        self.write("system.slice/cpuset.cpus.effective", "0-7")
        self.write("system.slice/db.service/cgroup.threads", str(SERVICE))
        self.write("self", "0::/system.slice/ssh.service")
        self.write("stat", "procs_running 1\nprocs_blocked 0")
        self.write("cpu/possible", "0-7")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def allowed(self, thread=SERVICE):
        cpuset = (self.root / "system.slice/cpuset.cpus").read_text() or "0-7"
        return self.pinned or set(topology.parse_list(cpuset))

    def sample(self, cpus):
        reservation = Reservation(cpus, self.state)
        reservation.before_sample()
        return reservation, reservation.proof()


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path)
    monkeypatch.setattr(cgroups, "ROOT", host.root)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", host.root / "self")
    monkeypatch.setattr(cpusets, "STAT", host.root / "stat")
    monkeypatch.setattr(cpusets, "PATIENCE", 0)
    monkeypatch.setattr(topology, "SYSTEM", host.root)
    monkeypatch.setattr(topology, "read_cpus", lambda: host.cpus)
    monkeypatch.setattr(os, "sched_getaffinity", host.allowed)
    monkeypatch.setattr(session, "enter", lambda *_: None)
    return host


def test_others_lose_both_threads_of_each_core_until_the_journal_is_put_back(host):
    assert host.sample([0, 1])[1] == {"others_cpus": [2, 3, 6, 7]}
    assert tuning.restore(host.state)
    assert host.allowed() == set(range(8))


@pytest.mark.parametrize(
    ("cpus", "change", "reason"),
    [
        ([0, 1, 2, 3], lambda _: None, "use 8 of the 8 CPUs"),
        ([0], lambda host: host.cpus[7].update(isolated=True), "isolcpus"),
        ([0], lambda host: host.write("cgroup.controllers", ""), "cgroup v2"),
        ([0], lambda host: host.write("cgroup.type", "domain"), "container"),
        ([0], lambda host: host.write("system.slice/cpu.max", "50000 100000"), "system.slice/cpu.max"),
        ([0], lambda host: setattr(host, "pinned", {0, 1}), f"(pid {SERVICE}) is pinned"),
        ([0, 1], lambda host: host.write("stat", "procs_running 7"), "need 5 CPUs, and would have had 4"),
    ],
)
def test_where_it_would_do_harm_nothing_is_changed_and_the_sample_says_why(host, cpus, change, reason):
    change(host)
    assert reason in host.sample(cpus)[1]["no_cpuset"]
    assert (host.root / "system.slice/cpuset.cpus").read_text() == ""


def test_a_neighbour_pinned_elsewhere_is_safe_only_where_the_kernel_keeps_its_affinity(host):
    host.pinned = {3}
    cpusets.require_possible({2, 3, 6, 7}, "6.12.9-amd64")
    with pytest.raises(FsrigError, match="is pinned"):
        cpusets.require_possible({2, 3, 6, 7}, "6.1.0-28-amd64")


def test_services_get_their_cpus_back_as_soon_as_they_need_them(host):
    reservation, _ = host.sample([0, 1])
    host.write("stat", "procs_running 9")
    reservation.before_sample()
    assert host.allowed() == set(range(8)) and "need 7 CPUs" in reservation.proof()["no_cpuset"]


def test_a_cpuset_that_did_not_last_is_not_claimed(host):
    reservation, _ = host.sample([0, 1])
    host.write("system.slice/cpuset.cpus", "0-7")
    assert reservation.proof() == {"no_cpuset": f" (pid {SERVICE}) could still run on them."}
