"""lvm-snapshot and dm-crypt, at smoke scale."""

import json

import pytest
from ansible_collections.fsrig.testbed.plugins.plugin_utils.runs.run import Run

pytestmark = [pytest.mark.slow, pytest.mark.long]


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
