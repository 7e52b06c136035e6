"""Host settings on a real kernel with cgroup v2, through a power cut and Ctrl-C."""

import json
import signal

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.shell import script
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run, as_sample

from tests.support.native import wait_until

pytestmark = pytest.mark.authoring
MIB = 2**20
GATE = "/var/tmp/settings-gate"
# No value is the guest's own, so whichever point comes first has changed them all.
STUDY = r"""
rounds: 1
filesystems: [ext4]
workloads:
  tuned:
    tool: command
    matrix: {sched: [none, kyber], ratio: [7, 11], thp: [madvise, never]}
    host:
      queue: {scheduler: $sched, read_ahead_kb: 64}
      sysctl: {vm.dirty_ratio: $ratio}
      thp: $thp
    run: |
      touch GATE/waiting
      until [ -e GATE/open ]; do sleep 0.2; done
      cd /sys/block/md*
      grep -ho '\[.*]' slaves/*/queue/scheduler /sys/kernel/mm/transparent_hugepage/enabled
      cat /proc/sys/vm/dirty_ratio queue/read_ahead_kb
  limited:
    tool: command
    matrix: {limit: [16m, none]}
    host: {memory: $limit, sysctl: {vm.dirty_ratio: 9}, queue: {scheduler: none}}
    before: dd if=/dev/zero of=file bs=1M count=32 status=none
    run: |
      cat file file >/dev/null
      cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max"
  greedy:
    tool: command
    host: {memory: 16m}
    run: dd if=/dev/zero of=/dev/null bs=64M count=1
""".replace("GATE", GATE)
STATE = r"""
for disk in DISKS; do (cd /sys/block/$(basename $(realpath $disk))/queue; grep -rs '' . | sort); done |
    sed 's/:.*\[\(.*\)].*/:\1/'
cd /proc/sys/vm
grep '' dirty_ratio dirty_bytes /sys/kernel/mm/transparent_hugepage/enabled
find /sys/fs/cgroup -name 'fsrig-*' ! -name '*.service'
"""


def at_gate(vm, process):
    def has_arrived():
        return vm.run(f"sleep 2; rm {GATE}/waiting && sync", check=False).returncode == 0

    wait_until(lambda: process.poll() is not None or has_arrived(), 1500)
    assert process.poll() is None, process.stdout.read()


@pytest.fixture
def variables(vm):
    disks = vm.variables["vm_spare_disks"][:2]
    vm.run(f"rm -rf {GATE}; mkdir {GATE}; sync")
    (vm.folder / "settings.yml").write_text(STUDY)
    variables = {
        "storage_targets": [{"name": "array", "kind": "raid", "level": 0, "devices": disks}],
        "bench_study": vm.folder / "settings.yml",
        "bench_run": "settings",
        "bench_poll_interval": 2,
    }
    yield variables
    vm.start()
    vm.run(f"touch {GATE}/open; flock /var/lib/fsrig/runner.pid true", check=False)
    vm.playbook("playbooks/teardown.yml", **variables)
    # Other tests need the disks blank, and the usual settings.
    vm.run(f"for disk in {' '.join(disks)}; do blkdiscard -f -z $disk; done")
    vm.run("echo 20 > /proc/sys/vm/dirty_ratio")


def test_each_setting_is_as_it_was_after_a_power_cut_and_after_ctrl_c(vm, variables):
    disks = variables["storage_targets"][0]["devices"]

    def state(more=""):
        return vm.run(STATE.replace("DISKS", " ".join(disks)) + more).stdout.splitlines()

    at_boot = state()
    process = vm.start_playbook("bench.yml", **variables)
    try:
        at_gate(vm, process)
        moved = {line.partition(":")[0].rpartition("/")[2] for line in set(state()) - set(at_boot)}
        assert {"scheduler", "dirty_ratio", "enabled"} <= moved
        assert "/proc/sys/vm/dirty_ratio" in vm.run("cat /var/lib/fsrig/tuning.json").stdout

        vm.kill()
        assert any("vm is not answering" in line for line in process.stdout)
        # The playbook must not set anything again before it has been looked at.
        process.send_signal(signal.SIGSTOP)
        vm.start()
        assert state() == at_boot
        # An owner's own tuning, which the study's settings reset.
        vm.run("echo 50000000 > /proc/sys/vm/dirty_bytes")
        vm.run(f"echo 37 > /sys/block/$(basename $(realpath {disks[0]}))/queue/nr_requests")
        before = state("cat min_free_kbytes")
        process.send_signal(signal.SIGCONT)

        at_gate(vm, process)
        assert state("cat min_free_kbytes") != before
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=300) != 0
    finally:
        process.kill()
    vm.run(f"touch {GATE}/open; flock /var/lib/fsrig/runner.pid true", timeout=1500)
    assert state("cat min_free_kbytes") == before
    assert vm.run("cat /sys/block/md*/queue/read_ahead_kb").stdout != "64\n"
    vm.run("test ! -e /var/lib/fsrig/tuning.json")

    run = Run.open(vm.results / "settings")
    block = run.host("vm").blocks[-1]
    results = vm.run(["cat", f"/var/lib/fsrig/blocks/{run.request.id}/{block.id}/results.jsonl"]).stdout
    *records, end = map(json.loads, results.splitlines())
    assert (end["outcome"], len(records)) == ("done", 11)
    for task, record in zip(block.tasks, records, strict=True):
        point, said = task.point, "".join(each["stdout"] for each in record.pop("raw")).split()
        print(task.workload, point, record["reason"], record["proof"].get("host"), record["metrics"])
        assert record["status"] == ("failed" if task.workload == "greedy" else "ok"), record["reason"]
        if task.workload == "tuned":
            assert said == [*[f"[{point['sched']}]"] * 2, f"[{point['thp']}]", str(point["ratio"]), "64"]
        elif task.workload == "greedy":
            assert record["reason"].startswith("Out of memory")
        elif point["limit"] == "none":
            assert said == ["max"] and record["metrics"]["device_read"] < MIB
        else:
            assert said == [str(16 * MIB)] and record["metrics"]["device_read"] > 32 * MIB
            del record["id"], record["details"]
            replay = script(block, as_sample(block, task, **record))

    print(replay)
    vm.run(["umount", block.mounted["path"]])
    replayed = vm.run(["env", f"DEVICE={block.mounted['device']}", "bash", "-c", replay])
    assert replayed.stdout.split()[-1] == str(16 * MIB)
    assert state("cat min_free_kbytes") == before
