"""Containers and the kernel's storage targets, which reach a device or a mount under other names."""

import sys
import threading
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import usage
from ansible_collections.fsrig.testbed.plugins.module_utils.stack import Stack

from tests.support.storage import disk, refusal, sh

pytestmark = pytest.mark.root

SCRATCH = {"name": "scratch", "kind": "loop", "size": "128m"}


@pytest.fixture
def shared(machine, monkeypatch):
    """A folder above the mount root that propagates mounts, as systemd makes every mount do."""
    monkeypatch.setattr(usage, "NAMESPACE_SECONDS", 0.1)
    folder = machine.folder / "top"
    for each in (folder, machine.folder / "host"):
        each.mkdir()
    sh("mount", "-t", "tmpfs", "--make-shared", "top", folder)
    machine.params["mount_root"] = str(folder / "mnt")
    return folder


def container(machine, source, propagation="rslave", then="true"):
    """As `docker run -v SOURCE:/host:PROPAGATION`. It keeps no copy of another test's mounts alive."""
    script = (
        'findmnt -rno SOURCE,TARGET | sed -n "s,^/dev/loop[^ ]* ,,p" | grep -vF "$0" | xargs -r umount; '
        f'mount --rbind "$0" "$1" && mount --make-{propagation} "$1" && {then} && echo ready && exec cat'
    )
    return machine.start(
        "unshare", "--mount", "--propagation=slave", "sh", "-c", script, source, machine.folder / "host"
    )


@pytest.mark.parametrize(
    "recipe", ["ext4", "btrfs", {"type": "ext4", "over": ["overlay"]}], ids=["ext4", "btrfs", "overlay"]
)
@pytest.mark.parametrize("starts_first", [True, False])
def test_a_container_that_sees_the_hosts_mounts_stops_nothing(machine, shared, recipe, starts_first):
    process = starts_first and container(machine, shared)
    first = machine.provision(SCRATCH, recipe=recipe)
    table = Path(f"/proc/{(process or container(machine, shared)).pid}/mountinfo")
    assert f"{machine.folder}/host/mnt/scratch" in table.read_text()
    second = machine.provision(SCRATCH, recipe=recipe, fresh=True)
    assert sh("blkid", "-p", "-sUUID", "-ovalue", second["device"]) == second["uuid"] != first["uuid"]
    stack = Stack.standing("scratch", machine.params)
    stack.unmount()
    stack.mount()
    machine.teardown()
    assert machine.own_loops() == []
    assert "mnt/scratch" not in table.read_text()


@pytest.mark.parametrize(("source", "propagation"), [("", "rprivate"), ("mnt/scratch", "rslave")])
def test_a_mount_that_would_outlast_the_unmount_is_a_use(machine, shared, source, propagation):
    path = machine.provision(SCRATCH)["path"]
    process = container(machine, shared / source, propagation)
    message = refusal(machine.preflight, SCRATCH)
    assert f"is mounted on {machine.folder}/host" in message
    assert f"in the mount namespace of process {process.pid}" in message
    assert path in machine.own_mounts()


def test_a_process_that_works_in_a_copy_is_named(machine, shared, monkeypatch):
    monkeypatch.setattr(usage, "_PATIENCE", ())
    machine.provision(SCRATCH)
    process = container(machine, shared, then='cd "$1/mnt/scratch"')
    assert f"it is in use by process {process.pid}" in refusal(machine.teardown)


def test_an_agent_that_looks_in_for_a_moment_is_waited_for(machine):
    folder = machine.provision(SCRATCH)["path"]
    agent = machine.start("sh", "-c", 'cd "$0" && echo ready && exec cat', folder)
    threading.Timer(0.3, agent.stdin.close).start()
    usage.unmount("the target", folder)
    assert machine.own_mounts() == []


@pytest.mark.parametrize(
    "keep",
    [
        "f = open(p, 'rb')",
        # Python's mmap would keep a descriptor open as well.
        "f = open(p, 'rb'); ctypes.CDLL(None).mmap(0, 4096, 1, 1, f.fileno(), 0); f.close()",
    ],
    ids=["open", "mapped"],
)
def test_a_disk_that_a_container_has_under_another_name(machine, monkeypatch, keep):
    monkeypatch.setattr(usage, "_PATIENCE", ())
    device, node = machine.loop(), machine.folder / "xvdc"
    sh("cp", "--archive", device, node)
    script = f"import ctypes, sys; p = sys.argv[1]; {keep}; print(flush=True); sys.stdin.read()"
    process = machine.start(sys.executable, "-c", script, node)
    node.unlink()
    assert f"is held open by process {process.pid}" in refusal(machine.preflight, disk(device))


@pytest.mark.parametrize(
    ("server", "file"),
    [
        ("nvmet", "nvmet/subsystems/nqn.2014-08.example:data/namespaces/1/device_path"),
        ("LIO", "target/core/fileio_0/data/udev_path"),
    ],
)
def test_a_disk_that_the_kernel_exports(machine, monkeypatch, server, file):
    monkeypatch.setattr(usage, "CONFIGFS", machine.folder / "configfs")
    device, path = machine.loop(), usage.CONFIGFS / file
    path.parent.mkdir(parents=True)
    (machine.folder / "by-id").symlink_to(device)
    path.write_text(f"{machine.folder / 'by-id'}\n")
    path.with_name("enable").write_text("1\n")
    assert f"is exported by {server} ({path.parent})" in refusal(machine.preflight, disk(device))
    machine.preflight(disk(machine.loop()))
    path.with_name("enable").write_text("0\n")
    machine.preflight(disk(device))
