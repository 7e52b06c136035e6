"""Kernels that take turns, built from Debian's source and booted for real. The tests run in order."""

import itertools
import json
import os
import signal
import subprocess

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.cache import Cache, default_cache
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds.kernel.sources import Sources
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Kernel

from tests.support.bisecting import commit_all, state_of
from tests.support.native import BIN, samples, wait_until
from tests.support.vm import CHECKOUT

pytestmark = pytest.mark.kernels
PMEM = [{"name": "socket0", "kind": "pmem", "socket": 0}]
LOOP = [{"name": "scratch", "kind": "loop", "size": "64m"}]
HOURS = 2 * 3600

TURNS = """
rounds: 2
filesystems: [ext4]
kernels:
  stock: {}
  marked: {args: fsrig_test=1}
  broken: {args: rdinit=/missing root=/dev/missing}
workloads:
  w:
    tool: command
    run: |
      if grep -q fsrig_test /proc/cmdline && [ ! -e /var/tmp/crashed ]; then
        touch /var/tmp/crashed; sync; echo c > /proc/sysrq-trigger
      fi
      echo marks: $(grep -c fsrig_test /proc/cmdline)
    metrics: {marks: {pattern: 'marks: (\\d+)', mechanism: true}}
"""
SYNCS = """
filesystems: [ext4]
workloads:
  syncs:
    tool: fio
    options: {ioengine: psync, rw: write, bs: 4k, size: 1m, fsync: 1, time_based: 1, runtime: 1}
"""
SYNC_BEGINS = "\ttrace_ext4_sync_file_enter(file, datasync);\n"
SLEEP = "\tschedule_timeout_uninterruptible(HZ / 10);\n"


@pytest.fixture(scope="module", autouse=True)
def as_it_was(vm):
    look = "uname -r; ls /boot /lib/modules; ls /opt/fsrig/kernel; true"
    before = vm.run(look).stdout
    yield
    vm.playbook("playbooks/teardown.yml", fsrig_allow_reboot=True)
    assert vm.run(look).stdout == before


def test_the_others_go_on_past_a_kernel_that_does_not_boot_and_past_a_crash(vm):
    (vm.folder / "turns.yml").write_text(TURNS)
    given = {"bench_study": vm.folder / "turns.yml", "bench_run": "turns", "storage_targets": LOOP}
    refused = vm.playbook("bench.yml", check=False, **given)
    assert "Nothing was changed. To allow it, add: -e fsrig_allow_reboot=true" in refused.stdout
    vm.run("test ! -e /var/lib/fsrig/loop")

    done = vm.playbook("bench.yml", check=False, fsrig_allow_reboot=True, **given)
    assert done.returncode and done.stdout.count('vm: Kernel "broken" did not boot') == 1
    taken = samples(vm.results / "turns")
    assert sorted((it["kernel_name"], it["status"], it["metrics"].get("marks", -1)) for it in taken) == [
        *[("broken", "failed", -1)] * 2,
        ("marked", "crashed", -1),
        *[("marked", "ok", 1)] * 2,
        *[("stock", "ok", 0)] * 2,
    ]
    assert all("Kernel panic" in it["reason"] for it in taken if it["status"] != "ok")


def test_dax_msync_as_its_poster_ran_it(vm):
    given = {"bench_study": "dax-msync-rebuilt", "bench_scale": "smoke", "storage_targets": PMEM}
    vm.playbook("bench.yml", bench_run="poster", fsrig_allow_reboot=True, timeout=HOURS, **given)
    run = vm.results / "poster"
    taken = samples(run)
    found = sorted((it["kernel_name"], it["metrics"]["flushed_per_msync"]) for it in taken)
    assert found == [("no-pmd", 4096)] * 3 + [("pmd", 2 * 2**20)] * 3
    verdicts = [it["verdict"] for it in json.loads((run / "claims.json").read_text())["claims"]]
    assert verdicts == ["holds", "holds", "not-testable"]
    booted = json.loads((run / "hosts/vm/environment.json").read_text())["kernels"]
    assert all(it["kernel"] == booted[it["kernel_name"]]["built"]["version"] for it in taken)
    assert len(list(itertools.groupby(it["kernel"] for it in taken))) == 4
    assert [it["boots"] for it in booted.values()] == [2, 2]
    assert "\n# CONFIG_FS_DAX_PMD is not set\n" in (run / "hosts/vm/kernels/no-pmd.config").read_text()


def test_the_role_alone_boots_the_same_build_and_refuses_an_option_that_did_not_take(vm):
    play = vm.folder / "build.yml"
    play.write_text("- {hosts: all, gather_facts: false, roles: [fsrig.testbed.kernel]}\n")
    given = {"kernel_source": "debian", "kernel_modules": "ext4", "fsrig_allow_reboot": True}
    refused = vm.playbook(play, check=False, kernel_config={"FS_DAX_PMD": False}, **given)
    assert refused.returncode and "FS_DAX_PMD is y and not n" in refused.stdout
    given["kernel_patches"] = [CHECKOUT / "studies/patches/dax-pmd-prompt.patch"]
    running = vm.run("uname -r").stdout
    last = samples(vm.results / "poster")[-1]["kernel_name"]
    assert "changed=0" in vm.playbook(play, kernel_config={"FS_DAX_PMD": last == "pmd"}, **given).stdout
    assert vm.run("uname -r").stdout == running


def make_history(tree):
    """Debian's source and eight commits. The fourth does not compile, and the sixth slows fsync."""
    sources, kernel = Sources(Cache(default_cache()), ""), Kernel(source="debian")
    kernel.identity = sources.identify(kernel)
    with sources.tree(kernel) as debian:
        subprocess.run(["cp", "-a", debian, tree], check=True)
    file = tree / "fs/ext4/fsync.c"
    text, commits = file.read_text(), [commit_all(tree, "Debian's source")]
    for number in range(1, 9):
        slowed = text.replace(SYNC_BEGINS, SYNC_BEGINS + SLEEP * (number >= 6))
        file.write_text(f"{slowed}/* {number} */\n" + "not C\n" * (number == 4))
        commits.append(commit_all(tree, f"Change {number}"))
    return commits


def test_bisect_names_the_slow_commit_also_when_interrupted(vm, tmp_path):
    commits = make_history(tree := tmp_path / "linux")
    before, folder = state_of(tree), tmp_path / "found"
    (tmp_path / "study.yml").write_text(SYNCS)
    inventory = vm.inventory(storage_targets=PMEM)
    argv = [
        BIN / "fsrig",
        "bisect",
        tmp_path / "study.yml",
        "--metric",
        "iops",
        "-i",
        inventory,
        "-o",
        folder,
    ]
    argv += ["--tree", tree, "--good", commits[0], "--bad", "main", "-e", "fsrig_allow_reboot=true"]
    with subprocess.Popen(argv, cwd=CHECKOUT, start_new_session=True) as first:
        try:
            # After the six boots of the ends, in the middle of the second step.
            wait_until(
                lambda: first.poll() is not None or len(list(folder.glob("runs/*/*/*/samples.jsonl"))) > 7,
                HOURS,
            )
        finally:
            os.killpg(first.pid, signal.SIGINT)
    assert first.returncode == 130
    kept = {path: path.read_bytes() for path in folder.glob("runs/*/*/*/samples.jsonl")}

    vm.start()
    subprocess.run(argv, cwd=CHECKOUT, check=True, timeout=HOURS)
    said = " ".join((folder / "bisect.txt").read_text().split())
    assert f'comes with commit {commits[6][:12]} ("Change 6")' in said
    assert f'{commits[4][:12]} ("Change 4"): skipped. Kernel "{commits[4][:12]}" does not build' in said
    assert all(path.read_bytes().startswith(content) for path, content in kept.items())
    assert state_of(tree) == before
