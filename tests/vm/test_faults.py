"""A lost connection, a power cut and a panic, each in the middle of a sample."""

import json

import pytest

from tests.support import gated
from tests.support.native import samples, wait_until

pytestmark = pytest.mark.slow
CONTROL = "/var/tmp/gate"


@pytest.fixture
def variables(vm, request):
    vm.run(f"rm -rf {CONTROL}; mkdir {CONTROL}; sync")
    (vm.folder / "gated.yml").write_text(gated.study(CONTROL))
    variables = {
        "storage_targets": [{"name": "socket1", "kind": "pmem", "socket": 1}],
        "bench_study": vm.folder / "gated.yml",
        "bench_run": request.node.name,
        "bench_poll_interval": 2,
    }
    yield variables
    vm.start()
    vm.run(f"touch {CONTROL}/open")
    vm.playbook("playbooks/teardown.yml", **variables)


def at_gate(vm, variables):
    process, run = vm.start_playbook("bench.yml", **variables), vm.results / variables["bench_run"]
    wait_until(lambda: len(samples(run)) == 2 or process.poll() is not None, 600)
    assert process.poll() is None, process.stdout.read()
    vm.run(f"until [ -e {CONTROL}/waiting ]; do sleep 0.2; done")
    return process, run


def finish(process):
    output = process.communicate(timeout=900)[0]
    assert process.returncode == 0, output
    return output


def crashed(run):
    (sample,) = [each for each in samples(run) if each["status"] == "crashed"]
    assert (sample["attempt"], sample["metrics"]) == (1, {})
    return sample["reason"]


def test_a_dropped_connection_and_then_a_panic(vm, variables):
    process, run = at_gate(vm, variables)
    runner = vm.run("cat /var/lib/fsrig/runner.pid").stdout
    # Every sshd that serves a session, this one too; the listener stays.
    vm.run("kill -9 $(ps -o pid= --ppid $(cat /run/sshd.pid))", check=False)
    assert any("vm is back" in line for line in process.stdout)
    vm.run(f"kill -0 {runner}")
    assert len(samples(run)) == 2

    vm.run("(sleep 1; echo c > /proc/sysrq-trigger) >/dev/null 2>&1 &")
    finish(process)
    assert "Kernel panic - not syncing: sysrq triggered crash" in crashed(run)
    gated.assert_whole(run, [1, 2, *range(4, 12)])
    environment = json.loads((run / "hosts/vm/environment.json").read_text())
    assert environment["targets"]["socket1"]["cpus"] == [2, 3]


@pytest.mark.long
def test_a_power_cut(vm, variables):
    process, run = at_gate(vm, variables)
    vm.kill()
    assert any("vm is not answering" in line for line in process.stdout)
    vm.start()
    finish(process)
    assert "left no crash log" in crashed(run)
    gated.assert_whole(run, [1, 2, *range(4, 12)])
