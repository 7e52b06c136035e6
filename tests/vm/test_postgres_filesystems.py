"""postgres-filesystems at smoke scale: md, btrfs's own stripe and ZFS, on two loop files."""

import pytest

from tests.support import zfs
from tests.support.native import samples

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_smoke_measures_what_the_claims_name_on_every_stack(vm):
    zfs.install(vm)
    targets = [{"name": "postgres", "kind": "loop", "size": "400m", "count": 2}]
    study = {"bench_study": "postgres-filesystems", "bench_scale": "smoke", "bench_run": "postgres"}
    try:
        vm.playbook("bench.yml", storage_targets=targets, **study)
    finally:
        vm.playbook("playbooks/teardown.yml", storage_targets=targets)
    found = samples(vm.results / "postgres")
    assert [(it["status"], it["reason"]) for it in found] == [("ok", "")] * 7
    for sample in found:
        assert sample["metrics"]["transaction_rate"] > 0 and sample["metrics"]["throughput_spread"] > 0
        server = sample["proof"]["database"]
        assert (server["data_checksums"], server["checkpoint_timeout"]) == ("on", "1h")
