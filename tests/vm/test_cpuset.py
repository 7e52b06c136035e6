"""Other processes are kept off a sample's core, on a real kernel with systemd and cgroup v2."""

import pytest

from tests.support.native import samples, wait_until

pytestmark = pytest.mark.long
GATE = "/var/tmp/cpuset-gate"
STUDY = f"""
rounds: 1
filesystems: [ext4]
workloads:
  w:
    tool: command
    matrix: {{limit: [64m, none]}}
    host: {{memory: $limit}}
    run: |
      echo $$ > {GATE}/sample
      until [ -e {GATE}/open ]; do sleep 0.5; done
"""
NEIGHBOUR = "$(systemctl show --value -p MainPID neighbour)"
SETTINGS = "cd /sys/fs/cgroup; cat cgroup.subtree_control; grep -s . */cpuset.cpus; ls -d fsrig-*; true"


def allowed(vm, pid):
    return vm.run(f"grep Cpus_allowed_list /proc/{pid}/status").stdout.split()[1]


def where_it_runs(vm):
    """The CPUs that the neighbour is seen on. It starts on the sample's CPU, and spins only meanwhile."""
    look = f"for n in $(seq 10); do cut -d' ' -f39 /proc/{NEIGHBOUR}/stat; done"
    return set(vm.run(f"kill -CONT {NEIGHBOUR}; sleep 1; {look}; kill -STOP {NEIGHBOUR}").stdout.split())


@pytest.fixture
def variables(vm):
    vm.run(f"rm -rf {GATE}; mkdir {GATE}")
    vm.run("systemd-run --unit=neighbour md5sum /dev/zero")
    vm.run(f"taskset -pc 3 {NEIGHBOUR}; sleep 1; kill -STOP {NEIGHBOUR}; taskset -pc 0-3 {NEIGHBOUR}")
    (vm.folder / "cpuset.yml").write_text(STUDY)
    variables = {
        "storage_targets": [{"name": "scratch", "kind": "loop", "size": "512m"}],
        "bench_study": vm.folder / "cpuset.yml",
        "bench_run": "cpuset",
        "cpu_list": "3",
    }
    yield variables
    vm.run(f"touch {GATE}/open; systemctl kill -s KILL neighbour; systemctl reset-failed", check=False)
    vm.playbook("playbooks/teardown.yml", **variables)


def test_a_neighbour_is_moved_off_the_core_and_back_even_if_the_runner_is_killed(vm, variables):
    before = vm.run(SETTINGS).stdout
    kernel_threads = allowed(vm, "$(pgrep -x kswapd1)"), allowed(vm, 2)

    with vm.start_playbook("bench.yml", **variables) as process:
        try:
            waiting = f"sleep 3; test -s {GATE}/sample"
            wait_until(lambda: process.poll() is not None or not vm.run(waiting, check=False).returncode, 900)
            assert process.poll() is None, process.stdout.read()
            assert (allowed(vm, NEIGHBOUR), allowed(vm, f"$(cat {GATE}/sample)")) == ("0-2", "3")
            assert where_it_runs(vm) <= {"0", "1", "2"}
            assert (allowed(vm, "$(pgrep -x kswapd1)"), allowed(vm, 2)) == kernel_threads
            assert "system.slice/cpuset.cpus" in vm.run("cat /var/lib/fsrig/tuning.json").stdout
            vm.run("kill -9 $(cat /var/lib/fsrig/runner.pid)")
            assert "The runner died" in " ".join(process.communicate(timeout=600)[0].split())
        finally:
            process.kill()
    assert allowed(vm, NEIGHBOUR) == allowed(vm, 1) == "0-3"

    vm.run(f"touch {GATE}/open")
    assert "not kept off" not in " ".join(vm.playbook("bench.yml", **variables).stdout.split())
    taken = samples(vm.results / "cpuset")
    assert [(it["status"], it["proof"].get("others_cpus")) for it in taken] == [("ok", [0, 1, 2])] * 2
    assert allowed(vm, NEIGHBOUR) == allowed(vm, 1) == "0-3"
    vm.run("test ! -e /var/lib/fsrig/tuning.json")
    assert vm.run(SETTINGS).stdout == before
