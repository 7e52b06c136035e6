"""ZFS on a mirror of two disks, checked with zpool and the kernel's counters."""

import json

import pytest

from tests.support import gated, runner_guest, zfs
from tests.support.native import samples, wait_until
from tests.support.storage import token_in
from tests.support.storage_guest import HOME, storage_in

pytestmark = pytest.mark.long
MIB = 2**20
MIRROR = {"type": "zfs", "count": 2, "vdev": "mirror", "properties": {"recordsize": "8k", "ashift": 12}}
ARC = "cat /sys/module/zfs/parameters/zfs_arc_m[ia][nx]; grep ^c_m /proc/spl/kstat/zfs/arcstats"


@pytest.fixture(scope="module")
def storage(vm):
    zfs.install(vm)
    with storage_in(vm) as storage:
        yield storage


def blank(vm, disks):
    vm.run(f"for disk in {' '.join(disks)}; do blkdiscard -f $disk; done")


@pytest.fixture
def disks(vm, storage):
    yield (disks := vm.variables["vm_spare_disks"][:2])
    blank(vm, disks)


class Pool:
    def __init__(self, storage, disks):
        self.storage, self.disks = storage, disks
        self.target = {"name": "t", "kind": "disk", "devices": disks}
        self.devices = storage.call("storage", targets=[self.target])["devices"]

    def attempt(self, recipe=MIRROR, **params):
        return self.storage.call("filesystem", devices=self.devices, recipe=recipe, **params)

    def build(self, recipe=MIRROR, **params):
        result = self.attempt(recipe, **params)
        assert "refusal" not in result, result
        self.mounted = result["mounted"]["t"]
        self.name = f"fsrig-{self.mounted['uuid']}"
        return result

    def importable(self):
        """What `zpool import -a` would take of these disks."""
        folders = " ".join(f"-d {disk}" for disk in self.disks)
        return self.storage.sh(f"zpool import {folders} 2>&1 | grep pool: || true")


@pytest.fixture
def pool(storage, disks):
    yield (pool := Pool(storage, disks))
    result = storage.teardown()
    assert "refusal" not in result, result
    assert pool.importable() == "" and pool.name not in storage.sh("zpool list; ls /dev")
    storage.sh(f"rm -rf {HOME}/state")


def test_a_mirror_writes_twice_reads_cold_and_limits_its_cache(storage, pool):
    pool.build()
    assert "mirror-0" in storage.sh(f"zpool status {pool.name}")
    assert storage.sh(f"zfs get -Ho value recordsize,compression {pool.name}").split() == ["8K", "off"]
    assert storage.sh(f"lsblk -no TYPE {' '.join(pool.disks)}").split() == ["disk", "disk"]
    assert pool.name not in storage.sh("cat -v /etc/zfs/zpool.cache || true")

    fill = "head -c 8M /dev/zero > file"
    (write,) = runner_guest.run(storage, pool.mounted, f"{fill}; zpool sync {pool.name}")
    assert 16 * MIB <= write["metrics"]["device_written"] < 24 * MIB, write
    assert write["metrics"]["space_used"] == pytest.approx(8 * MIB, rel=0.15)

    before, read = storage.sh(ARC), "cat file > /dev/null; grep ^c_max /proc/spl/kstat/zfs/arcstats"
    points, limit = [{"state": "cold"}, {"state": "warm"}], {"memory": 128 * MIB}
    cold, warm = runner_guest.run(
        storage, pool.mounted, read, points, before=fill, cache="$state", host=limit
    )
    assert (cold["status"], warm["status"]) == ("ok", "ok"), (cold["reason"], warm["reason"])
    assert cold["metrics"]["device_read"] >= 8 * MIB > 8 * warm["metrics"]["device_read"]
    assert cold["phases"][0]["counts"]["arc_misses"] >= 1024 and "evicted" not in warm["flags"]
    assert cold["raw"][-1]["stdout"].split()[-1] == str(128 * MIB)
    assert storage.sh(ARC) == before


def test_what_the_user_has_put_in_the_pool_needs_a_token(storage, pool):
    pool.build()
    path = pool.mounted["path"]
    storage.sh(f"echo mine > {path}/thesis; zfs snapshot {pool.name}@monday; zfs create {pool.name}/home")
    said = pool.attempt(fresh=True)["refusal"]
    assert all(f'"{name}"' in said for name in ("thesis", "@monday", "/home"))
    assert not pool.build()["changed"]

    storage.sh(f"mount -t zfs -o X-mount.mkdir {pool.name}/home {HOME}/theirs")
    assert f"{HOME}/theirs" in pool.attempt(fresh=True, erase=token_in(said))["refusal"]
    assert f"{HOME}/theirs" in storage.call("unmount")["refusal"]
    storage.sh(f"umount {HOME}/theirs")

    assert "refusal" not in storage.teardown() and pool.importable() == ""
    sums = lambda: storage.sh(f"for it in {' '.join(pool.disks)}; do head -c 1M $it | cksum; done")  # noqa: E731
    before, said = sums(), pool.attempt(fresh=True)["refusal"]
    assert '"thesis"' in said and sums() == before
    pool.build()
    assert storage.sh(f"cat {path}/thesis") == "mine"
    token = token_in(pool.attempt("ext4")["refusal"])
    storage.sh(f"for n in 1 2 3; do touch {pool.mounted['scratch']}/$n; zpool sync {pool.name}; done")
    pool.build("ext4", erase=token)
    assert storage.sh(f"wipefs -iO TYPE {pool.disks[0]}") == "ext4"


def test_a_pool_of_the_users_is_refused_and_left(storage, pool):
    storage.sh(f"zpool create -o cachefile=none -m none theirs {pool.disks[1]}")
    try:
        assert "fsrig never erases a device that is in use" in pool.attempt()["refusal"]
    finally:
        storage.sh("zpool export theirs")
    said = pool.attempt()["refusal"]
    assert 'a member of a ZFS pool labelled "theirs"' in said
    pool.build(erase=token_in(said))


@pytest.mark.parametrize("array", [{"level": 0, "chunk": "64k"}, {"level": 1}], ids=["stripes", "mirror"])
def test_a_pool_on_an_array_is_known_by_the_arrays_label(storage, pool, array):
    """With small stripes, one member shows ZFS's last uberblocks without the pool's name."""
    pool.build({"type": "zfs", "count": 2, "under": [{"md": array}]})
    storage.sh(f"for n in $(seq 40); do touch {pool.mounted['scratch']}/$n; zpool sync {pool.name}; done")
    assert "zfs_member" in storage.sh(f"wipefs {pool.disks[1]}")
    pool.build(fresh=True)


def test_the_users_nfs_exports_are_not_loaded_anew(storage, pool):
    """zpool by hand shows that the stand-in for exportfs would notice."""
    storage.sh(
        f"""printf '#!/bin/sh\\necho "$@" >> {HOME}/calls' > {HOME}/exportfs; chmod +x {HOME}/exportfs
        touch {HOME}/calls /usr/sbin/exportfs; mount --bind {HOME}/exportfs /usr/sbin/exportfs"""
    )
    try:
        pool.build()
        assert pool.build(fresh=True)["mounted"]["t"]["mkfs_seconds"] > 0
        assert "refusal" not in storage.call("unmount") and storage.sh(f"cat {HOME}/calls") == ""
        storage.sh(f"truncate -s 64M {HOME}/file; zpool create -o cachefile=none -m none own {HOME}/file")
        assert "-ra" in storage.sh(f"zpool destroy own; cat {HOME}/calls")
    finally:
        storage.sh("umount /usr/sbin/exportfs; find /usr/sbin/exportfs -empty -delete")


@pytest.mark.parametrize("step", ["zpool destroy", "zpool create", "mount"])
def test_a_kill_costs_no_token(pool, step):
    pool.build()
    assert "killed" in pool.attempt(fresh=True, kill_at=step)
    pool.build(fresh=True)


def test_a_run_goes_on_after_a_power_cut(vm, disks):
    control = "/var/tmp/zfs-gate"
    vm.run(f"rm -rf {control}; mkdir {control}; sync")
    study = {**json.loads(gated.study(control)), "filesystems": {"pool": MIRROR}}
    (vm.folder / "zfs.yml").write_text(json.dumps(study))
    variables = {"storage_targets": [{"name": "pair", "kind": "disk", "devices": disks}]}
    settings = {"bench_study": vm.folder / "zfs.yml", "bench_run": "zfs", "bench_poll_interval": 2}
    process, run = vm.start_playbook("bench.yml", **variables, **settings), vm.results / "zfs"
    wait_until(lambda: len(samples(run)) == 2 or process.poll() is not None, 900)
    assert process.poll() is None, process.stdout.read()
    vm.run(f"until [ -e {control}/waiting ]; do sleep 0.2; done")
    vm.kill()
    vm.start()
    assert "fsrig" not in vm.run("zpool list; cat /proc/mounts").stdout
    output = process.communicate(timeout=900)[0]
    assert process.returncode == 0, output
    assert [it["status"] for it in samples(run)] == ["ok", "ok", "crashed", *["ok"] * 4]

    vm.playbook("playbooks/teardown.yml", **variables)
    found = vm.run(f"zpool list; ls /dev; zpool import -d {disks[0]} -d {disks[1]}", check=False)
    assert "fsrig" not in found.stdout
