"""What raw devices need of the VM's kernel: its schedulers, layers under `type: none`, and f2fs."""

import json

import pytest

from tests.support.native import samples
from tests.support.storage_guest import storage_in

pytestmark = pytest.mark.long
MIB = 2**20
LOOPS = {"name": "raw-loops", "kind": "loop", "size": "96m", "count": 2}
BOTH = {"type": "none", "count": 2}
READ = "[job]\nfilename=/dev/absent\nrw=randread\nbs=64k\ndirect=1\nsize=4m\n"


def measure(vm, name, target=LOOPS, **variables):
    try:
        vm.playbook("bench.yml", storage_targets=[target], bench_run=name, **variables)
    finally:
        vm.playbook("playbooks/teardown.yml", storage_targets=[target])
    return samples(vm.results / name)


def test_io_schedulers_runs_under_each_scheduler(vm):
    taken = measure(vm, "io-schedulers", bench_study="io-schedulers", bench_scale="smoke")
    (skipped,) = (each for each in taken if each["status"] != "ok")
    assert skipped["point"] == {"hipri": True} and "poll queues" in skipped["reason"]
    scheduled = [each for each in taken if each["workload"] == "schedulers"]
    assert sorted(each["proof"]["host"]["queue.scheduler"] for each in scheduled) == [
        *("bfq", "kyber", "mq-deadline", "none")
    ]
    assert all(each["metrics"]["iops"] > 0 for each in scheduled)


def test_each_device_gets_the_scheduler_and_a_layer_takes_fio_and_dd(vm):
    shown = "for it in $FSRIG_DEVICE $FSRIG_DEVICE_2; do cat /sys/block/${it##*/}/queue/scheduler; done"
    layered = {"mirror": {**BOTH, "under": [{"md": {"level": 1}}, {"crypt": {"format": "plain"}}]}}
    workloads = {
        "scheduler": {
            "tool": "command",
            "filesystems": ["both"],
            "host": {"queue": {"scheduler": "bfq"}},
            "run": f"{shown} | grep -cF '[bfq]'",
            "metrics": {"devices": {"pattern": r"(\d+)"}},
        },
        "fio": {"tool": "fio", "filesystems": ["mirror"], "job": READ, "options": {"relocate": True}},
        "dd": {"tool": "dd", "filesystems": ["mirror"], "options": {"size": "4m", "create_bs": "1m"}},
    }
    study = vm.folder / "raw.yml"
    study.write_text(
        json.dumps({"rounds": 1, "filesystems": {"both": BOTH, **layered}, "workloads": workloads})
    )
    taken = {each["workload"]: each for each in measure(vm, "raw", bench_study=str(study))}
    assert [each["reason"] for each in taken.values() if each["status"] != "ok"] == []
    assert taken["scheduler"]["metrics"]["devices"] == 2
    assert taken["fio"]["metrics"]["device_read"] == 4 * MIB
    # md also updates its superblocks.
    assert 8 * MIB <= taken["dd"]["metrics"]["device_written"] < 9 * MIB


def test_udevs_probe_of_a_device_that_was_just_filled_is_not_in_the_sample(vm):
    read = 'dd if="$FSRIG_DEVICE" of=/dev/null bs=1M count=4 iflag=direct; sleep 2'
    workload = {"tool": "command", "options": {"prewrite_size": "4m"}, "run": read}
    study = vm.folder / "probed.yml"
    study.write_text(json.dumps({"rounds": 3, "filesystems": ["none"], "workloads": {"w": workload}}))
    taken = measure(vm, "probed", bench_study=str(study))
    assert [each["metrics"]["device_read"] for each in taken] == [4 * MIB] * 3


def test_a_zoned_device_is_written_before_it_is_read(vm):
    zoned = {"name": "raw-zoned", "kind": "null_blk", "size": "16m", "zoned": True, "zone_size": "4m"}
    workload = {"tool": "fio", "options": {"rw": "read", "bs": "64k", "direct": True, "zonemode": "zbd"}}
    study = vm.folder / "zoned.yml"
    study.write_text(json.dumps({"rounds": 1, "filesystems": ["none"], "workloads": {"w": workload}}))
    (sample,) = measure(vm, "zoned", zoned, bench_study=str(study))
    assert sample["status"] == "ok", sample["reason"]
    assert sample["proof"]["direct_read"] == 16 * MIB


@pytest.mark.parametrize(
    "recipe",
    [
        {"type": "f2fs"},
        {"type": "ext4", "count": 2, "under": [{"md": {"level": 0}}, {"lvm": {"thin": True}}]},
        {"type": "ext4", "under": [{"crypt": {"format": "plain", "discards": True}}]},
    ],
    ids=["f2fs", "thin-on-md", "crypt"],
)
def test_only_a_target_without_a_precondition_gets_discards(vm, recipe):
    if recipe["type"] == "f2fs":
        vm.run("command -v mkfs.f2fs || { apt-get update && apt-get install -y f2fs-tools; }")
    with storage_in(vm) as storage:
        disks = storage.loops(2, "128M")
        count = "cat " + " ".join(f"/sys/block/{disk[5:]}/stat" for disk in disks) + " | awk '{print $14}'"
        for more, is_trimmed in (({"precondition": "written"}, False), ({}, True)):
            before, target = storage.sh(count), {"name": "raw-pair", "kind": "disk", "devices": disks, **more}
            built = storage.provision(target, recipe=recipe, fresh=True, claim_others=True)
            assert "refusal" not in built, built
            mounted = built["mounted"]["raw-pair"]
            storage.sh(
                f"cd {mounted['scratch']}; dd if=/dev/zero of=f bs=1M count=4 conv=fsync; rm f; sync -f ."
            )
            storage.call("close", mounted=mounted)
            assert "refusal" not in storage.teardown()
            assert (storage.sh(count) != before) == is_trimmed
