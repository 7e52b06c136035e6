"""`over: [nfs]`: what it installs, where it listens, and that it goes away from any state."""

import json

import pytest

from tests.support import runner_guest
from tests.support.native import samples
from tests.support.storage_guest import HOME, storage_in

pytestmark = pytest.mark.long
MIB = 2**20
NFS = {"type": "ext4", "over": [{"nfs": {"mount": "nconnect=2", "threads": 3}}]}
UNITS = "nfs-server.service nfs-client.target rpcbind.service rpcbind.socket"
DAEMONS = "pgrep -x 'nfsd|nfsdcld|rpc.mountd' | wc -l"


def listeners(vm):
    return sorted(vm.run("ss -Hlntu | awk '{print $1, $5}'").stdout.splitlines())


@pytest.fixture(scope="module")
def installed(vm):
    """A run installs the packages. Gives its samples, and what listened before."""
    before = listeners(vm)
    workload = {"tool": "command", "run": "dd if=/dev/zero of=file bs=64k count=64 oflag=dsync"}
    study = {"title": "NFS", "rounds": 1, "filesystems": {"nfs": NFS}, "workloads": {"w": workload}}
    (vm.folder / "nfs.yml").write_text(json.dumps(study))
    variables = {"storage_targets": [{"name": "exported", "kind": "loop", "size": "128m"}]}
    vm.playbook("bench.yml", bench_study=vm.folder / "nfs.yml", bench_run="nfs", **variables)
    vm.playbook("playbooks/teardown.yml", **variables)
    return samples(vm.results / "nfs"), before


@pytest.fixture(scope="module")
def storage(vm, request):
    if vm.run("command -v rpc.nfsd", check=False).returncode:
        request.getfixturevalue("installed")
    with storage_in(vm) as storage:
        yield storage


@pytest.fixture
def build(storage):
    devices = storage.call("storage", targets=[{"name": "t", "kind": "loop", "size": "128m"}])["devices"]
    yield lambda **params: storage.call("filesystem", devices=devices, recipe=NFS, fresh=True, **params)
    result = storage.teardown()
    assert "refusal" not in result, result
    assert HOME not in storage.sh("cat /proc/mounts") and storage.sh(DAEMONS) == "0"


def test_a_run_enables_no_service(vm, installed):
    (sample,), before = installed
    assert sample["status"] == "ok" and "no_effect" not in sample["proof"], sample
    assert sample["metrics"]["device_written"] >= 4 * MIB
    assert set(vm.run(f"systemctl is-enabled {UNITS}", check=False).stdout.split()) == {"disabled"}
    assert set(vm.run(f"systemctl is-active {UNITS}", check=False).stdout.split()) == {"inactive"}
    assert listeners(vm) == before


def test_it_listens_on_a_loopback_of_its_own_and_leaves_the_users_server_alone(vm, storage, build):
    theirs = "rpcinfo -p 127.0.0.1; exportfs -v; cat /proc/fs/nfsd/threads /etc/exports"
    storage.sh("systemctl start nfs-server; mkdir -p /srv/theirs; exportfs 127.0.0.1:/srv/theirs")
    try:
        before = storage.sh(theirs), listeners(vm)
        mounted = build()["mounted"]["t"]
        inside = f"nsenter --net --mount --target $(head -n1 {mounted['scratch']}.pids)"
        assert storage.sh(f"{inside} ip -o link | cut -d: -f2").split() == ["lo"]
        assert storage.sh(f"{inside} ss -Hlntu | awk '{{print $5}}'").split() == ["127.0.0.1:2049"]
        exports = storage.sh(f"{inside} exportfs -v")
        assert "127.0.0.1(sync," in exports and "theirs" not in exports
        assert storage.sh(f"{inside} cat /proc/fs/nfsd/threads") == "3"
        assert "nconnect=2" in storage.sh(f"findmnt -no OPTIONS {mounted['scratch']}")
        assert (storage.sh(theirs), listeners(vm)) == before
        assert "refusal" not in storage.call("unmount")
        assert (storage.sh(theirs), listeners(vm)) == before
    finally:
        storage.sh(f"systemctl stop {UNITS} nfs-mountd nfs-idmapd nfsdcld rpc-statd; rmdir /srv/theirs")


def test_samples(storage, build):
    mounted = build()["mounted"]["t"]
    before = "head -c 8M /dev/urandom > file"
    (cold,) = runner_guest.run(storage, mounted, "cat file > /dev/null", before=before, cache="cold")
    assert cold["status"] == "ok", cold["reason"]
    assert cold["metrics"]["device_read"] == pytest.approx(8 * MIB, rel=0.1)
    mounted = build()["mounted"]["t"]
    (limited,) = runner_guest.run(storage, mounted, "touch file", host={"memory": 256 * MIB})
    assert limited["status"] == "skipped" and "deadlock" in limited["reason"]


def test_a_dead_server_fails_one_sample(storage, build):
    mounted = build()["mounted"]["t"]
    script = f"[ $n = 2 ] || kill -9 $(cat {mounted['path']}/fsrig-scratch/nfs.pids); touch file"
    dead, after = runner_guest.run(storage, mounted, script, [{"n": 1}, {"n": 2}], timeout=15)
    assert dead["status"] == "failed" and "The NFS server has exited" in dead["reason"]
    assert after["status"] == "ok", after["reason"]


@pytest.mark.parametrize("step", ["unshare", "nsenter"])
def test_a_kill_before_the_server_starts_or_stops(build, step):
    assert "refusal" not in build()
    assert "killed" in build(kill_at=step)
    assert "refusal" not in build()
