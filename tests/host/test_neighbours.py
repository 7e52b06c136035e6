"""Real neighbours of a real sample. Other tests run meanwhile, so these can only ask for at least so much."""

import contextlib
import fcntl
import os
import re
import signal
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils import host_lock
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import neighbours, processes
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.processes import Usage
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.stack_devices import StackDevices

from tests.support.samples import rig  # noqa: F401

CPU = min(os.sched_getaffinity(0))
SPIN = f"taskset -c {CPU} timeout 2 sh -c 'while :; do :; done' || true"


@contextlib.contextmanager
def neighbour(line):
    with subprocess.Popen(["sh", "-c", line], preexec_fn=os.setpgrp) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.root
def test_a_neighbour_on_the_cpus_is_flagged(rig):  # noqa: F811
    with neighbour(f"exec taskset -c {CPU} sh -c 'while :; do :; done'"):
        sample = rig.sample("command", run=SPIN, watches_others=True)
    assert sample["proof"]["others"]["cpu"] >= 0.1
    assert re.match(
        r"Other processes, mainly .*, used \d+% of the sample's CPU", sample["flags"]["disturbed"]
    )


@pytest.mark.root
def test_a_sample_that_sleeps_is_not_kept_from_a_cpu(rig):  # noqa: F811
    with neighbour("while :; do :; done"):
        sample = rig.sample("command", run="sleep 5", watches_others=True)
    assert sample["proof"]["others"].get("cpu", 0) < 0.1


def watched(before, after, **totals):
    """One second on CPU 0, for processes and counters as given."""
    found = neighbours.Neighbours([0], [{"cpu": 0, "core": 0, "socket": 0, "node": 0}], StackDevices())
    found._totals.update(nanoseconds=10**9, **totals)
    found._attribute(*({(pid, 0): it for pid, it in each.items()} for each in (before, after)))
    return found.result()


def process(name, ticks=0, megabytes=0, parent=1, is_kernel=False):
    return Usage(name, parent, 0, is_kernel, ticks, megabytes << 20)


ME, OTHER, CHILD = os.getpid(), 2**22 + 1, 2**22 + 2


def test_kernel_threads_and_the_tools_own_children_are_not_others():
    after = {
        ME: process("runner"),
        CHILD: process("fio", 50, parent=ME),
        OTHER: process("xfsaild", 50, 0, 2, True),
    }
    assert watched({ME: process("runner")}, after, busy=100) == {}


@pytest.mark.parametrize(
    ("bottom", "other", "share"),
    [
        # Its writes are for another disk, and are still in the cache.
        ({"bottom": 325, "bottom_read": 100}, Usage("make", 1, 0, False, 0, 80 << 20), None),
        ({"bottom": 225, "bottom_read": 25}, Usage("dd", 1, 0, False, 0, 25 << 20, read=25 << 20), 0.2),
        ({"bottom": 250, "target": 125}, Usage("cp", 1, 0, False, 0, 25 << 20), 0.2),
    ],
    ids=["a snapshot's copies", "a reader of a mirror's member", "a writer to the mirror"],
)
def test_what_the_layers_add_to_100_mib_of_writes_is_neither_others_nor_hides_them(bottom, other, share):
    totals = {name: size << 20 for name, size in {"target": 100, **bottom}.items()}
    found = watched({}, {ME: process("runner", 0, 100), OTHER: other}, beneath=totals["bottom"], **totals)
    assert found.get("device") == share


def test_short_lived_children_count_for_their_parent_but_not_their_past():
    before = {ME: process("runner"), OTHER: process("make", 5), CHILD: process("cc", 9000, parent=OTHER)}
    after = {ME: process("runner", 70), OTHER: process("make", 9035)}
    assert watched(before, after, busy=100) == {"cpu": 0.3, "cpu_by": f"make (pid {OTHER})"}


def test_a_neighbour_that_ran_on_other_cpus_took_nothing():
    assert watched({}, {ME: process("runner", 100), OTHER: process("make", 800)}, busy=100) == {}


def on_a_large_socket(monkeypatch, busy, waited, allowed=range(80)):
    """Ten seconds on 40 cores of two threads, for a job that uses one CPU and an agent that uses 12% of one.

    `busy` has ticks by CPU, and `waited` the seconds that tasks waited to run: None without schedstats.
    """
    files = {}

    def advance(seconds):
        ticks = {cpu: busy.get(cpu, 0) * bool(seconds) for cpu in range(80)}
        files["/proc/stat"] = "".join(f"cpu{cpu} {it} 0 0 0 0 0 0 0 0 0\n" for cpu, it in ticks.items())
        if waited is not None:
            files["/proc/schedstat"] = f"version 15\ncpu0 0 0 0 0 0 0 0 {int(waited * 1e8 * seconds)} 0\n"
        used = {ME: process("runner", 100 * seconds), OTHER: process("agent", 12 * seconds)}
        monkeypatch.setattr(neighbours, "usages", lambda: {(pid, 0): it for pid, it in used.items()})
        monkeypatch.setattr(neighbours.time, "monotonic_ns", lambda: seconds * 10**9)

    monkeypatch.setattr(neighbours.Path, "read_text", lambda path, *_, **__: files.get(str(path), ""))
    monkeypatch.setattr(neighbours, "read_text", lambda path: files.get(str(path), ""), raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(allowed))
    host = [{"cpu": cpu, "core": cpu % 40, "socket": 0, "node": 0} for cpu in range(80)]
    found = neighbours.Neighbours(range(40), host, StackDevices())
    advance(0)
    with found.watching():
        advance(10)
    monkeypatch.undo()
    return found.result()


@pytest.mark.parametrize("waited", [0.002, None])
def test_an_agent_that_finds_an_idle_core_takes_nothing(monkeypatch, waited):
    assert on_a_large_socket(monkeypatch, {0: 1000, 7: 120}, waited) == {}


@pytest.mark.parametrize(
    ("busy", "waited", "allowed"),
    [
        ({0: 1000, 1: 120}, 2.4, range(80)),
        ({0: 1000, 40: 120}, 0, range(80)),
        ({0: 1000, 40: 120}, None, [40]),
    ],
    ids=["the job waited", "on the core's other thread", "pinned there, without schedstats"],
)
def test_an_agent_on_the_jobs_core_is_flagged_on_an_idle_socket(monkeypatch, busy, waited, allowed):
    found = on_a_large_socket(monkeypatch, busy, waited, allowed)
    assert re.search(r"mainly agent .*, used 11% of the sample's CPU time", neighbours.sentence(found))


@pytest.mark.parametrize(("stalled", "share"), [(0.001, None), (0.5, 0.5)])
def test_without_schedstats_pressure_tells_whether_a_neighbour_had_a_cpu_of_its_own(
    monkeypatch, stalled, share
):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    after = {ME: process("runner", 100), OTHER: process("qemu", 100)}
    assert watched({}, after, busy=200, stalled_nanoseconds=stalled * 1e9).get("cpu") == share


def test_the_runner_waits_until_the_poll_sleeps(tmp_path):
    lock = tmp_path / host_lock.RUNNER
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with neighbour(f"sleep 0.2; touch {tmp_path}/began; exec flock -s {lock} true"):
            host_lock.await_poll(tmp_path, seconds=600)
            assert (tmp_path / "began").exists()
        host_lock.await_poll(tmp_path, seconds=0.05)


def test_steal_time_raises_the_flag():
    found = watched({}, {ME: process("runner", 75)}, busy=75, steal=25)
    assert neighbours.sentence(found) == "The hypervisor stole 25% of the sample's CPU time."


@pytest.mark.parametrize(("elsewhere", "share"), [(0, 0.99), (99, None)])
def test_writes_count_unless_they_went_to_another_disk(elsewhere, share):
    after = {ME: process("runner", 1, 1), OTHER: process("rsync", 1, 99)}
    assert watched({}, after, target=100 << 20, elsewhere=elsewhere << 20).get("device") == share


def test_a_process_is_read_as_the_kernel_reports_it():
    own = next(it for (pid, _), it in processes.usages().items() if pid == ME)
    assert own.parent == os.getppid()
    assert own.ticks / os.sysconf("SC_CLK_TCK") == pytest.approx(sum(os.times()[:4]), abs=0.5)
