"""The end of a login session, as logind brings it about with KillUserProcesses: its scope is stopped."""

import pytest

from tests.support.vm import CHECKOUT

pytestmark = pytest.mark.slow
# The real start of a runner, whose block is one process that outgrows its memory cgroup, and then a wait.
RUNNER = """
import subprocess, time
from pathlib import Path
from module_utils import host_lock
from module_utils.linux import cgroups
from module_utils.runner import detach

def block(job, folder, state):
    group = cgroups.Group.for_this_process()
    group.make(20 << 20)
    subprocess.run(["tail", "/dev/zero"], preexec_fn=lambda: group.procs.write_text("0"))
    said = f"{group.path.parent} {group.kills()}"
    cgroups.remove(group.path)
    (state / "said").write_text(said)
    time.sleep(600)

state, detach.run_block = Path("/var/tmp/logout/state"), block
host_lock.take(state, {"run": "r", "purpose": "", "playbook": "", "who": "", "host": ""}, 1)
detach.start({"run": "r", "block": {"id": "b"}}, state)
"""


def test_the_runner_outlives_its_session_and_a_kill_for_memory(vm):
    vm.put(CHECKOUT / "plugins/module_utils", "/var/tmp/logout")
    login = "cd /var/tmp/logout; systemd-run --scope --slice=user-0.slice --unit=session-c9.scope"
    vm.run(f"{login} python3 -", stdin=RUNNER)
    try:
        vm.run(
            "systemctl stop session-c9.scope; until [ -s /var/tmp/logout/state/said ]; do sleep 1; done",
            timeout=60,
        )
        pid = vm.run("sleep 1; cat /var/tmp/logout/state/runner.pid").stdout
        assert vm.run(f"cat /proc/{pid}/cgroup").stdout.startswith("0::/system.slice/fsrig-runner-")
        assert vm.run("cat /var/tmp/logout/state/said").stdout == "/sys/fs/cgroup/system.slice 1"
    finally:
        vm.run("kill $(cat /var/tmp/logout/state/runner.pid); rm -r /var/tmp/logout", check=False)
