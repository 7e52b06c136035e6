"""Other kernels, booted for real. The tests run in order, and leave the VM as it was."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.kernels

STUDY = """
title: Two kernels
rounds: 3
filesystems:
  ext4: {type: ext4}
workloads:
  creates:
    tool: command
    run: |
      start=$(date +%s%N); seq 2000 | xargs touch; echo "took: $(($(date +%s%N) - start))"
    metrics:
      took: {pattern: 'took: ([0-9]+)', unit: ns, better: lower}
"""
BOOT_FILES = "ls /boot /lib/modules; dpkg-query -W 'linux-*'; grub-editenv list | grep -v '=$'; true"
BACKPORTS = "linux-image-amd64/bookworm-backports"


@pytest.fixture(scope="module")
def before(vm):
    """What the host had of its own."""
    vm.run(
        "sed -n '1s/ bookworm / bookworm-backports /p' /etc/apt/sources.list >/etc/apt/sources.list.d/b.list"
    )
    return vm.run(BOOT_FILES).stdout


def role(vm, tasks="main", check=True, **variables):
    play = vm.folder / "kernel.yml"
    task = f"{{import_role: {{name: fsrig.testbed.kernel, tasks_from: {tasks}}}}}"
    play.write_text(f"- {{hosts: all, gather_facts: false, tasks: [{task}]}}\n")
    return vm.playbook(play, check=check, fsrig_allow_reboot=True, **variables)


def test_two_runs_on_two_kernels_are_compared(vm, before):
    (vm.folder / "kernels.yml").write_text(STUDY)
    common = {
        "bench_study": vm.folder / "kernels.yml",
        "storage_targets": [{"name": "fake", "kind": "memmap", "size": "512m"}],
        "fsrig_allow_reboot": True,
    }
    old = vm.run("uname -r").stdout.strip()
    vm.playbook("bench.yml", bench_run="stock", **common)
    vm.playbook("bench.yml", bench_run="backports", kernel_package=BACKPORTS, **common)
    new = vm.run("uname -r").stdout.strip()

    compare = [Path(sys.executable).with_name("fsrig"), "compare", "--all", "stock", "backports"]
    compared = subprocess.run(compare, cwd=vm.results, capture_output=True, text=True, check=True).stdout
    print(compared)
    assert old.startswith("6.1.") and not new.startswith("6.1.")
    for run, release in (("stock", old), ("backports", new)):
        assert (vm.results / run / "samples.csv").read_text().count(f",{release},") >= 3
        assert release in compared
    assert "creates" in compared
    assert "changed=0" in role(vm, kernel_package=BACKPORTS).stdout


def test_teardown_returns_to_the_hosts_own_kernel(vm, before):
    vm.playbook("playbooks/teardown.yml", fsrig_allow_reboot=True, fsrig_teardown_all=True)
    command_line = vm.run("cat /proc/cmdline").stdout
    assert command_line.startswith("BOOT_IMAGE=/boot/vmlinuz-6.1.") and "memmap=" not in command_line
    assert vm.run(BOOT_FILES).stdout == before
    vm.run("test ! -e /boot/grub/custom.cfg")


def test_a_kernel_that_panics_falls_back_and_is_reported(vm):
    done = role(vm, check=False, kernel_args="rdinit=/missing root=/dev/missing")
    assert done.returncode != 0
    assert "did not come up on" in " ".join(done.stdout.split())
    assert "Kernel panic" in vm.machine.console_log.read_text(errors="replace")
    assert "fsrig.kernel" not in vm.run("cat /proc/cmdline").stdout
    role(vm, "teardown")
