"""kexec and the power command, in a real guest. Each test leaves the VM on its own kernel."""

import json
import shlex
import sys

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.search import ENDS, Order
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.subject import Subject
from ansible_collections.fsrig.testbed.plugins.plugin_utils.bisecting.trials import Trials
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.load import load_study
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Kernel

from tests.support.native import samples

pytestmark = pytest.mark.kernels
LOOP = [{"name": "scratch", "kind": "loop", "size": "64m"}]
GIVEN = {"storage_targets": LOOP, "fsrig_allow_reboot": True}
BROKEN = "rdinit=/missing root=/dev/missing"
# What x86's boot protocol calls these loaders.
KEXEC, GRUB = 0xD0, 0x72
LOADER = """
filesystems: [ext4]
workloads:
  w:
    tool: command
    run: 'echo loader: $(cat /proc/sys/kernel/bootloader_type)'
    metrics: {loader: {pattern: 'loader: (\\d+)', mechanism: true}}
"""
HANGS = """
rounds: 1
filesystems: [ext4]
workloads:
  w:
    tool: command
    run: |
      [ ! -e /var/tmp/hung ] || exit 0
      touch /var/tmp/hung; sync; sysctl kernel.panic=0; echo c > /proc/sysrq-trigger
"""
PDU = "PASSWORD=hunter2-pdu"


@pytest.fixture(scope="module", autouse=True)
def as_it_was(vm):
    look = "cat /proc/cmdline; ls /boot /boot/grub; dpkg-query -W kexec-tools; cat /sys/kernel/kexec_loaded"
    before = vm.run(look).stdout
    yield
    vm.playbook("playbooks/teardown.yml", **GIVEN)
    assert vm.run(look).stdout == before


def role(vm, **variables):
    play = vm.folder / "kernel.yml"
    play.write_text("- {hosts: all, gather_facts: false, roles: [fsrig.testbed.kernel]}\n")
    return vm.playbook(play, check=False, **GIVEN, **variables)


def loader(vm):
    return int(vm.run("cat /proc/sys/kernel/bootloader_type").stdout)


def with_pdu(vm, log):
    """The variables that make the vm module a PDU, which notes each cycle in the log."""
    switch = shlex.join([sys.executable, "-m", "ansible_collections.fsrig.testbed.plugins.plugin_utils.vm"])
    name = vm.machine.name
    command = f'echo "$FSRIG_HOST" >>{log}; {PDU} {switch} kill --name {name} && {switch} up --name {name}'
    return {"fsrig_power_command": command, "fsrig_reboot_timeout": 60, "ansible_ssh_timeout": 15}


def test_two_kernels_take_turns_by_kexec(vm):
    (vm.folder / "turns.yml").write_text(
        "rounds: 2\nkernels: {stock: {}, marked: {args: fsrig_test=1}}" + LOADER
    )
    usual = vm.run("cat /proc/cmdline").stdout.strip()
    seen = len(vm.machine.console_log.read_text(errors="replace"))
    assert loader(vm) == GRUB
    vm.playbook(
        "bench.yml", bench_study=vm.folder / "turns.yml", bench_run="kexec", kernel_kexec=True, **GIVEN
    )

    run = vm.results / "kexec"
    taken = samples(run)
    assert [(it["status"], it["metrics"]["loader"]) for it in taken] == [("ok", KEXEC)] * 4
    lines = {it["kernel_name"]: it["proof"]["kernel"]["cmdline"] for it in taken}
    assert lines["stock"] == usual and lines["marked"].startswith(f"{usual} fsrig_test=1 ")
    blocks = [json.loads(path.read_text()) for path in run.glob("hosts/vm/blocks/*.json")]
    assert len({block["boot_id"] for block in blocks}) == 3
    booted = json.loads((run / "hosts/vm/environment.json").read_text())["kernels"]
    assert sorted((it["boots"], it["kexecs"]) for it in booted.values()) == [(1, 1), (2, 2)]
    assert " ".join((run / "report.txt").read_text().split()).count("started by kexec") == 2
    assert "Restarting system" not in vm.machine.console_log.read_text(errors="replace")[seen:]


def test_a_kernel_that_hangs_as_it_boots_is_power_cycled_to_the_hosts_own(vm, tmp_path):
    waits = f"{BROKEN} rootwait loglevel=7"
    done = role(vm, kernel_args=waits, kernel_kexec=True, **with_pdu(vm, tmp_path / "log"))
    assert done.returncode and "did not come up on" in " ".join(done.stdout.split())
    assert (tmp_path / "log").read_text() == "vm\n" and loader(vm) == GRUB
    assert "Waiting for root device /dev/missing" in vm.machine.console_log.read_text(errors="replace")


def test_a_kernel_that_panics_after_kexec_falls_back_through_the_firmware(vm):
    done = role(vm, kernel_args=BROKEN, kernel_kexec=True)
    assert done.returncode and "did not come up on" in " ".join(done.stdout.split())
    assert "Kernel panic" in vm.machine.console_log.read_text(errors="replace")
    assert loader(vm) == GRUB and "fsrig.kernel" not in vm.run("cat /proc/cmdline").stdout


def test_a_guest_that_hangs_in_a_sample_is_power_cycled_and_the_run_goes_on(vm, tmp_path):
    (vm.folder / "hangs.yml").write_text(HANGS)
    given = {"bench_study": vm.folder / "hangs.yml", "bench_run": "hangs", **with_pdu(vm, tmp_path / "log")}
    done = vm.playbook("bench.yml", **given, **GIVEN)
    assert (tmp_path / "log").read_text() == "vm\n"
    assert [it["status"] for it in samples(vm.results / "hangs")] == ["crashed", "ok"]
    stored = [path.read_bytes() for path in (vm.results / "hangs").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in text for text in [done.stdout.encode(), *stored])


def test_each_step_of_a_bisection_takes_one_boot(vm, tmp_path, monkeypatch):
    """Command lines stand in for builds. test_kernel_builds.py has a whole bisection."""
    (tmp_path / "study.yml").write_text(LOADER)
    subject = Subject.of(load_study(str(tmp_path / "study.yml"), "quick"), None, "loader")
    inventory = vm.inventory(kernel_kexec=True, **GIVEN)
    trials = Trials(tmp_path, subject, Kernel(), "quick", ["-i", str(inventory)])
    monkeypatch.setattr(trials, "kernel_for", lambda _, number: Kernel(args=f"fsrig.boot={number}"))
    for number in (1, 2):
        (boot,) = trials(Order("a" * 40, ENDS, 1))
        assert boot.logs and f"fsrig.boot={number}" in vm.run("cat /proc/cmdline").stdout
    assert (trials.boots, trials.kexecs) == (2, 2)
    # The second run was planned in the first run's boot, and so did not go back to the host's own kernel.
    assert "fsrig.boot=1" in json.loads((boot.run / "hosts/vm/environment.json").read_text())["cmdline"]
