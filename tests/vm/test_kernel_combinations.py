"""Studies whose sides differ in a kernel that really boots. Its two kernels are two command lines."""

import json

import pytest
import yaml

from tests.support.native import ROOT, samples

pytestmark = pytest.mark.long
GIVEN = {
    "storage_targets": [{"name": "socket0", "kind": "pmem", "socket": 0}],
    "fsrig_allow_reboot": True,
    "kernel_kexec": True,
}
BLOCKS = r"""
rounds: 3
kernels: {old: {}, new: {args: fsrig_test=3}}
filesystems:
  large: {type: ext4, mkfs: -b 4096, kernels: [new]}
  small: {type: ext4, mkfs: -b 1024}
workloads:
  w:
    tool: command
    run: |
      factor=$(grep -Po 'fsrig_test=\K\d' /proc/cmdline || echo 1)
      echo "product: $((factor * $(stat -fc %S .)))"
    metrics: {product: {pattern: 'product: (\d+)', better: higher, mechanism: true}}
claims:
  both:
    metric: product
    compare: [{kernel: new, filesystem: large}, {kernel: old, filesystem: small}]
    expect: {ratio: [11.9, 12.1]}
"""


@pytest.fixture(scope="module", autouse=True)
def as_it_was(vm):
    before = vm.run("cat /proc/cmdline").stdout
    yield
    vm.playbook("playbooks/teardown.yml", **GIVEN)
    assert vm.run("cat /proc/cmdline").stdout == before


def measure(vm, name, text):
    (vm.folder / f"{name}.yml").write_text(text)
    vm.playbook("bench.yml", bench_study=vm.folder / f"{name}.yml", bench_run=name, **GIVEN)
    return samples(vm.results / name)


def test_a_claim_compares_two_combinations_and_a_recipe_keeps_to_its_kernel(vm):
    taken = measure(vm, "blocks", BLOCKS)
    found = {(it["kernel_name"], it["filesystem"], it["metrics"]["product"]) for it in taken}
    assert found == {("new", "large", 3 * 4096), ("new", "small", 3 * 1024), ("old", "small", 1024)}
    (claim,) = json.loads((vm.results / "blocks/claims.json").read_text())["claims"]
    assert claim["verdict"] == "holds"


def test_the_kernel_test_robots_result_runs_on_dax_with_both_sides(vm):
    study = yaml.safe_load((ROOT / "tests/data/published/dax-overwrites.yml").read_text())
    study["scales"]["quick"] |= {"kernels": {}, "filesystems": {}}
    study["kernels"] = {"before": {}, "after": {"args": "fsrig_test=3"}}
    taken = measure(vm, "robot", json.dumps(study))
    assert sorted(it["kernel_name"] for it in taken) == ["after", "before"]
    assert all(it["proof"]["dax"] and it["metrics"]["write_iops"] > 0 for it in taken)
