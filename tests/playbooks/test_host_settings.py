"""What a study may set on the control node, from the playbook to a sample's script and teardown."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.cgroups import Group
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.shell import scripts
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

from tests.support.native import Lab, wait_until

pytestmark = [pytest.mark.root, pytest.mark.long]
STUDY = """
rounds: 1
filesystems: [ext4]
workloads:
  look:
    tool: command
    matrix: {sched: [none, mq-deadline], place: [local, remote]}
    cpus: $place
    host: {queue: {scheduler: $sched, nr_requests: 17}, memory: 64m}
    run: |
      cd /sys/dev/block/$(findmnt -nro MAJ:MIN -T .)/queue
      grep -o '\\[.*]' scheduler; cat nr_requests; grep -c fsrig- /proc/self/cgroup
  reread:
    tool: fio
    matrix: {mem: [48m, none]}
    host: {memory: $mem}
    options: {rw: read, bs: 1m, size: 96m, loops: 4, invalidate: false}
claims:
  outgrown: {workload: reread, metric: device_read, compare: {mem: [48m, none]}, expect: {ratio: [3, null]}}
  far: {workload: look, metric: elapsed, compare: {place: [remote, local]}, expect: worse}
"""
WAITING = """
rounds: 1
filesystems: [ext4]
workloads:
  wait:
    tool: command
    host: {queue: {read_ahead_kb: 12}, memory: 64m}
    run: findmnt -nro SOURCE -T . > HOME/device; sleep 600
"""


def state(device):
    queue = Path("/sys/block", Path(device).name, "queue")
    files = [(queue / name).read_text() for name in ("scheduler", "nr_requests", "read_ahead_kb")]
    return files, list(Group.for_this_process().path.parent.glob("fsrig-*"))


def test_a_run_and_a_samples_script():
    with Lab() as lab:
        path = lab.bench(lab.write("study.yml", STUDY))
        print((path / "report.txt").read_text())
        host = Run.open(path).host("local")
        limited, free = (
            next(it for it in host.samples if it.point == {"mem": m}) for m in (48 << 20, "none")
        )
        assert "cached" in free.flags and "cached" not in limited.flags
        assert limited.metrics["device_read"] > 3 * free.metrics["device_read"]
        assert {it.status for it in host.samples if it.point.get("place") == "remote"} == {"skipped"}

        by_id = dict(zip((it.id for it in host.samples), scripts(host.blocks, host.samples), strict=True))
        (sample,) = (it for it in host.samples if it.point == {"sched": "mq-deadline", "place": "local"})
        print(by_id[sample.id])
        mounted = host.blocks[-1].mounted
        before = state(mounted["device"])
        subprocess.run(["umount", mounted["path"]], check=True)
        environment = {**os.environ, "DEVICE": mounted["device"]}
        done = subprocess.run(
            ["bash", "-c", by_id[sample.id]], env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout.split()[-3:]) == (0, ["[mq-deadline]", "17", "1"]), done.stderr
        assert state(mounted["device"]) == before


def test_a_sysctl_is_refused_before_any_change():
    other = int(Path("/proc/sys/vm/swappiness").read_text()) + 1
    text = (
        f"filesystems: [xfs]\nworkloads: {{a: {{tool: mkfs, host: {{sysctl: {{vm.swappiness: {other}}}}}}}}}"
    )
    with Lab() as lab:
        done = lab.playbook("bench", check=False, bench_study=lab.write("study.yml", text))
        assert done.returncode and "never retunes the control node" in done.stdout
        assert not (lab.state() / "targets").exists()


@pytest.mark.parametrize("follower", ["the playbook", "teardown"])
def test_what_a_killed_runner_leaves_is_put_back(follower):
    with Lab() as lab:
        study, found = lab.write("study.yml", WAITING.replace("HOME", str(lab.home))), lab.write("device", "")
        process = lab.start(lab.command("bench", bench_study=study))
        wait_until(lambda: found.read_text() or process.poll() is not None, 900)
        assert process.poll() is None, process.stdout.read()
        device = found.read_text().strip()
        runner = int((lab.state() / "runner.pid").read_text())
        group = Group.for_this_process().path.with_name(f"fsrig-{runner}")
        assert state(device)[0][2] == "12\n" and group.exists()
        if follower == "teardown":
            os.killpg(process.pid, signal.SIGINT)
            process.communicate()
        os.kill(runner, signal.SIGKILL)
        if follower == "teardown":
            lab.playbook("teardown")
        else:
            assert "The runner died" in process.communicate()[0]
        assert state(device)[0][2] != "12\n" and not group.exists()
