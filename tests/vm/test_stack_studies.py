"""Stacks through the playbook: two shipped studies, each layer's counters, and the samples' scripts."""

import json

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.shell import scripts
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

pytestmark = [pytest.mark.slow, pytest.mark.long]

LOOPS = [{"name": "counted", "kind": "loop", "size": "256m", "count": 2}]
STUDY = """
title: Mirrors
rounds: 1
filesystems:
  mirror: {type: ext4, count: 2, under: [{md: {level: 1}}]}
  deep: {type: ext4, count: 2, under: [{md: {level: 1}}, crypt, {lvm: {snapshot: 30%}}]}
  served: {type: ext4, over: [nfs]}
workloads:
  writes:
    tool: fio
    host: {queue: {scheduler: mq-deadline, read_ahead_kb: 52}}
    options: {rw: randwrite, bs: 16k, size: 4m, direct: true, prewrite: true}
    after: lsblk -sro TYPE,SCHED,RA "$(findmnt -no SOURCE -t ext4 -T "${FSRIG_DIR%%/fsrig-scratch/*}")"
"""


def bench(vm, targets, study, name, **variables):
    try:
        vm.playbook("bench.yml", storage_targets=targets, bench_study=study, bench_run=name, **variables)
    finally:
        vm.playbook("playbooks/teardown.yml", storage_targets=targets)
    print((vm.results / name / "report.txt").read_text())
    host = Run.open(vm.results / name).host("vm")
    for sample in host.samples:
        assert sample.status == "ok", sample.reason
        assert not {"cached", "impossible", "no-effect"} & sample.flags.keys(), sample.flags
    return host


def test_lvm_snapshot_gets_a_verdict_on_its_mechanism(vm):
    disk = {"name": "counted", "kind": "disk", "device": vm.variables["vm_spare_disks"][0]}
    bench(vm, [disk], "lvm-snapshot", "snapshot", bench_scale="smoke")
    claims = json.loads((vm.results / "snapshot/claims.json").read_text())["claims"]
    held = {it["id"] for it in claims if it["verdict"] == "holds"}
    assert held == {"first-write-reads", "first-write-writes-twice", "rewrites-copy-nothing"}


def test_dm_crypt_runs_on_a_ramdisk_whose_traffic_is_absent(vm):
    ram = {"name": "counted", "kind": "brd", "size": "64m"}
    host = bench(vm, [ram], "dm-crypt", "crypt", bench_scale="smoke")
    assert len(host.samples) == 5 + 4 * 2
    for sample in host.samples:
        assert sample.metrics["bandwidth"] > 0
        assert "device_written" not in sample.metrics and "ramdisk" in sample.absent("device_written")


def test_each_layer_is_counted_and_each_script_builds_its_stack(vm, tmp_path):
    (tmp_path / "mirrors.yml").write_text(STUDY)
    host = bench(vm, LOOPS, str(tmp_path / "mirrors.yml"), "mirrors")
    # Under the snapshot, 16 KiB take a copy of 16 and metadata of 4. The mirror doubles all of that.
    amplified = {it.filesystem: it.metrics["write_amplification"] for it in host.samples}
    assert [amplified["mirror"], amplified["deep"]] == pytest.approx([2, 2 * 36 / 16], rel=0.1)
    layers = json.loads((vm.results / "mirrors/claims.json").read_text())["layers"]
    found = {(it["layer"], it["kind"]): it["low"] for it in layers if it["variant"] == "deep"}
    wanted = {("md", "writes"): 2, ("crypt", "writes"): 1, ("lvm", "writes"): 36 / 16, ("lvm", "reads"): 1}
    assert found == pytest.approx(wanted, rel=0.1)

    attach = "f=$(mktemp); truncate -s 256m $f; losetup --find --show $f; rm $f"
    devices = [vm.run(attach).stdout.strip() for _ in range(2)]
    try:
        for sample, script in zip(host.samples, scripts(host.blocks, host.samples), strict=True):
            pasted = ["env", f"DEVICE={devices[0]}", f"DEVICE_2={devices[1]}", "bash", "-c", script]
            done = vm.run(pasted)
            # LVM's own messages follow the listing, and are indented.
            listing = done.stdout.partition("TYPE SCHED RA\n")[2].splitlines()
            top, *below = (it.split() for it in listing if not it.startswith(" "))
            assert top[-1] == "52" and {it[1] for it in [top, *below] if it[0] == "loop"} == {"mq-deadline"}
            if sample.filesystem == "deep":
                assert {"lvm", "crypt", "raid1", "loop"} == {it[0] for it in [top, *below]}
            # Nothing is mounted or built on the devices, and they carry no label of a layer.
            left = vm.run(["lsblk", "-nro", "TYPE,MOUNTPOINT", *devices]).stdout.split()
            assert left == ["loop", "loop"]
            assert "member" not in vm.run(["wipefs", *devices]).stdout
    finally:
        vm.run(["losetup", "--detach", *devices])


def test_an_encrypted_stack_is_taken_down_after_its_runner_was_killed(vm, tmp_path, monkeypatch):
    # As later releases of Ansible will have it.
    monkeypatch.setenv("ANSIBLE_INJECT_FACT_VARS", "false")
    kills = {"tool": "command", "run": "kill -9 $(cat /var/lib/fsrig/runner.pid)"}
    locked = {"type": "ext4", "under": [{"crypt": {"format": "plain"}}]}
    study = tmp_path / "killed.yml"
    study.write_text(json.dumps({"rounds": 1, "filesystems": {"locked": locked}, "workloads": {"w": kills}}))
    try:
        done = vm.playbook("bench.yml", check=False, storage_targets=LOOPS, bench_study=study)
        assert "The runner died" in done.stdout
        assert "crypt" not in vm.run("lsblk -no TYPE").stdout
    finally:
        vm.playbook("playbooks/teardown.yml", storage_targets=LOOPS)
