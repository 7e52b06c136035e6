"""brd and null_blk targets on a real kernel, checked through sysfs, configfs and /proc."""

import pytest

from tests.support.native import samples
from tests.support.storage import token_in
from tests.support.storage_guest import storage_in

pytestmark = pytest.mark.slow
MIB = 1024**2
BRD = {"name": "ram", "kind": "brd", "size": "32m", "count": 2}
NULLB = {"name": "nullb", "kind": "null_blk", "size": "32m", "count": 2}
LOGGED = {"type": "ext4", "log": "8m"}
MIRROR = {"type": "btrfs", "count": 2, "mkfs": "-d raid1 -m raid1"}
BLOCK = {"fresh": True, "claim_others": True}


@pytest.fixture(scope="module")
def storage(vm):
    with storage_in(vm) as storage:
        yield storage


@pytest.fixture(autouse=True)
def teardown_needs_no_token(storage):
    yield
    assert "refusal" not in storage.teardown()


def is_loaded(storage, module):
    return module in storage.sh("cut -d' ' -f1 /proc/modules").split()


def written(storage, devices):
    lines = storage.sh("cat " + " ".join(f"/sys/block/{it[5:]}/stat" for it in devices)).splitlines()
    return [int(line.split()[6]) * 512 for line in lines]


def gained(storage, devices, folder, dd):
    storage.sh(f"sync -f {folder}")
    before = written(storage, devices)
    storage.sh(f"dd of={folder}/file {dd}")
    return [now - then for now, then in zip(written(storage, devices), before, strict=True)]


@pytest.mark.long
def test_brd_is_made_as_asked_and_keeps_the_users_files(storage):
    planned = storage.call("storage", targets=[BRD], check=True)
    assert planned["actions"] == ['target "ram": create 2 brd devices of 32 MiB.']
    assert not is_loaded(storage, "brd")
    mounted = storage.provision(BRD, recipe=LOGGED)["mounted"]["ram"]
    assert mounted["devices"] == ["/dev/ram0", "/dev/ram1"]
    assert storage.sh("blockdev --getsize64 /dev/ram*").split() == [str(32 * MIB)] * 2
    storage.sh(f"touch {mounted['path']}/thesis")
    assert '"thesis"' in storage.call("storage", targets=[{**BRD, "size": "16m"}], keep=True)["refusal"]
    assert "refusal" not in storage.teardown(erase=token_in(storage.teardown()["refusal"]))
    assert not is_loaded(storage, "brd")


def test_a_brd_that_someone_else_has_loaded_is_left_alone(storage):
    storage.call("storage", targets=[BRD])
    # With the same parameters, in the same boot, and with fsrig's record still there.
    storage.sh("rmmod brd; modprobe brd rd_nr=2 rd_size=32768; echo mine > /dev/ram0")
    try:
        assert "loaded by someone else" in storage.call("storage", targets=[BRD])["refusal"]
        assert "refusal" not in storage.teardown()
        assert storage.sh("head -c4 /dev/ram0") == "mine"
    finally:
        storage.sh("rmmod brd")


@pytest.mark.long
def test_brd_is_filled(storage):
    def free():
        return int(storage.sh("echo 1 > /proc/sys/vm/drop_caches; grep MemFree /proc/meminfo").split()[1])

    before = free()
    storage.call("storage", targets=[{**BRD, "size": "256m"}])
    assert before - free() > 0.8 * 2 * 256 * 1024


def test_null_blk_takes_its_options_beside_a_device_of_the_users(storage):
    theirs = "/sys/kernel/config/nullb/theirs"
    was_loaded = is_loaded(storage, "null_blk")
    asked = {**NULLB, "count": 1, "blocksize": "4k", "irqmode": 2, "completion_nsec": 5000}
    device = storage.call("storage", targets=[asked])["devices"]["nullb"]["device"]
    assert storage.sh(f"blockdev --getss --getsize64 {device}").split() == ["4096", str(32 * MIB)]
    assert written(storage, [device]) == [32 * MIB]
    assert not storage.call("storage", targets=[asked])["changed"]
    storage.sh(f"mkdir {theirs}; echo 1 > {theirs}/power")
    try:
        refusal = storage.call("storage", targets=[{**asked, "submit_queues": 999}])["refusal"]
        assert "has changed submit_queues from 999" in refusal
        assert "refusal" not in storage.teardown()
        assert storage.sh(f"test ! -e {device}; cat {theirs}/power") == "1"
    finally:
        storage.sh(f"rmdir {theirs}" + "; rmmod null_blk || true" * (not was_loaded))


@pytest.mark.long
def test_a_mirror_writes_twice_and_a_log_takes_the_commits(storage):
    devices = storage.call("storage", targets=[{**NULLB, "size": "256m"}])["devices"]
    paths = devices["nullb"]["devices"]
    folder = storage.call("filesystem", devices=devices, recipe=MIRROR, **BLOCK)["mounted"]["nullb"][
        "scratch"
    ]
    first, second = gained(storage, paths, folder, "if=/dev/urandom bs=1M count=8 conv=fsync")
    assert first == second and 8 * MIB <= first < 9 * MIB
    storage.call("filesystem", devices=devices, recipe=LOGGED, **BLOCK)
    data, log = gained(storage, paths, folder, "if=/dev/zero bs=4k count=50 oflag=sync")
    assert log >= 50 * 2 * 4096 and 50 * 4096 <= data < 60 * 4096


@pytest.mark.long
def test_zoned_sides_take_turns_with_no_token(storage):
    zoned = {**NULLB, "size": "512m", "zoned": True, "zone_size": "16m", "blocksize": "4k"}
    devices = storage.call("storage", targets=[zoned])["devices"]
    assert "is zoned" in storage.call("filesystem", devices=devices, **BLOCK)["refusal"]
    for recipe in ("btrfs", "none", "btrfs", "none"):
        mounted = storage.call("filesystem", devices=devices, recipe=recipe, **BLOCK)["mounted"]["nullb"]
        # A zone takes this write only if it has been reset.
        where = f"{mounted['scratch']}/file" if recipe == "btrfs" else mounted["device"]
        storage.sh(f"dd if=/dev/urandom of={where} bs=1M count=1 oflag=direct conv=notrunc")


@pytest.mark.kernels
def test_reboots_bring_back_a_studys_ramdisks_and_a_persistent_mirror(vm, storage, tmp_path):
    disks = vm.variables["vm_spare_disks"][:2]
    pair = {"name": "pair", "kind": "disk", "devices": disks}
    devices = storage.call("storage", targets=[pair])["devices"]
    mirror = storage.call("filesystem", devices=devices, recipe=MIRROR, persistent=True)["mounted"]["pair"]
    storage.close()
    study = tmp_path / "study.yml"
    study.write_text(
        "title: Ramdisks\n"
        "kernels: {stock: {}, other: {args: fsrig_test=1}}\n"
        "filesystems: {logged: {type: ext4, log: 8m}}\n"
        "workloads: {writes: {tool: command, run: 'dd if=/dev/zero of=f bs=4k count=500 oflag=sync'}}\n"
    )
    variables = {"storage_targets": [BRD, NULLB], "fsrig_allow_reboot": True}
    vm.playbook("bench.yml", bench_study=str(study), bench_rounds=1, **variables)
    run = max(vm.results.rglob("samples.csv")).parent
    found = sorted((it["kernel_name"], it["target"], it["status"]) for it in samples(run))
    assert found == [(kernel, target, "ok") for kernel in ("other", "stock") for target in ("nullb", "ram")]
    assert storage.sh(f"findmnt -no FSTYPE {mirror['path']}") == "btrfs"
    assert "refusal" not in storage.teardown()
    storage.sh(f"for disk in {' '.join(disks)}; do blkdiscard -f -z $disk; done")
    storage.close()
    vm.playbook("playbooks/teardown.yml", **variables)
    assert not is_loaded(storage, "brd") and not is_loaded(storage, "null_blk")
