"""What discovery says of real loop devices, and of made-up NVDIMMs."""

import os
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import names
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import discovery, inventory

from tests.support.pmem import GIB, server
from tests.support.storage import MIB, checksum, disk, sh, write_at

__all__ = ["server"]

pytestmark = pytest.mark.root


def look(machine, *paths):
    return discovery.disks([Device.at(path) for path in paths], Records(machine.params["state_dir"]))


def test_each_state_and_no_byte_is_written(machine):
    blank, home, bytes_only, mounted, read_only = (machine.loop() for _ in range(5))
    sh("mkfs.ext4", "-q", "-L", "home", home)
    write_at(bytes_only, 20 * MIB, b"x")
    sh("mkfs.ext4", "-q", mounted)
    folder = machine.mount(mounted)
    devices = [blank, home, bytes_only, mounted]
    before = [checksum(each) for each in devices]
    sh("losetup", "--detach", read_only)
    snap = sh("losetup", "--find", "--show", "--read-only", machine.folder / "disk4.img")

    found = look(machine, *devices, snap, machine.loop(17 * GIB))
    assert [(each["state"], each["detail"], bool(each["target"])) for each in found] == [
        ("free", "holds only zeros", True),
        ("holds data", 'holds an ext4 filesystem labelled "home"', True),
        ("holds data", "holds data with no known signature", True),
        ("in use", f"is mounted on {folder}", False),
        ("unseen", "has no known signature, but is too large to be proved blank", True),
    ]
    assert [checksum(each) for each in devices] == before
    assert not Path(machine.params["state_dir"]).exists()
    assert "no stable name" in found[0]["caution"]
    assert machine.preflight(found[0]["target"]) == {"changed": False, "notes": []}


def test_fsrigs_own_storage_keeps_its_name(machine):
    device = machine.loop()
    machine.provision(disk(device, "mine"))
    loop = machine.provision({"name": "scratch", "kind": "loop", "size": "32m"})["device"]
    formatted, made = look(machine, device, loop)
    assert (formatted["state"], formatted["target"]) == ("holds data", disk(device, "mine"))
    assert (made["target"], made["detail"]) == (None, 'is fsrig\'s target "scratch", until teardown')


@pytest.mark.parametrize(
    "links",
    [
        ["by-id/nvme-eui.01", "by-id/nvme-Samsung_SSD_970_S4EW", "by-path/pci-0000:01:00.0-nvme-1"],
        ["by-id/nvme-Model_S4EW_1", "by-id/nvme-Model_S4EW"],
        ["by-id/md-uuid-1:2", "by-id/md-name-a-very-long-host:0"],
        ["by-path/pci-0000:00:1f.2-ata-1", "by-id/lvm-pv-uuid-abc", "by-uuid/1234", "by-diskseq/9"],
    ],
)
def test_the_first_link_is_the_most_stable(machine, monkeypatch, links):
    device = machine.loop()
    monkeypatch.setattr(names, "LINKS", machine.folder)
    for link in (machine.folder / each for each in links):
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(os.path.relpath(device, link.parent))
    (machine.folder / "by-id/wwn-of-another").symlink_to("/dev/null")
    (found,) = look(machine, device)
    assert (found["target"]["device"], found["caution"]) == (str(machine.folder / links[0]), "")


def regions(server):
    """By name. Each target must lead fsrig back to the region that it was offered for."""
    found = {each["name"]: each for each in discovery.pmem(Records(server.state_dir))}
    for name, each in found.items():
        if each["target"] and each["size"]:
            assert server.region_of(inventory.parse([each["target"]])[0]) == name
    return {name: (each["state"], each["target"]) for name, each in found.items()}


def test_regions_go_by_their_socket(server):
    server.namespace(server.region(0, node=1, modules=[0x1001, 0x1101]), map="dev", block=server.block("db"))
    server.region(1, node=0, modules=[0x0001, 0x0101])
    assert regions(server) == {
        "region0": ("holds data", {"name": "socket1", "kind": "pmem", "socket": 1, "map": "dev"}),
        "region1": ("unseen", {"name": "socket0", "kind": "pmem", "socket": 0}),
    }
    assert discovery.modules() == ["Optane on socket 0: 0x0001, 0x0101", "Optane on socket 1: 0x1001, 0x1101"]


def test_a_target_asks_for_the_layout_that_is_there(server):
    server.region(0, modules=[0x0001])
    server.region(1, modules=[0x0101])
    server.module(0x1001)
    server.namespace(server.region(2, labels=False, provider="e820"), "memmap", block=server.block())
    found = regions(server)
    alone = {"kind": "pmem", "socket": 0, "interleaved": False}
    assert found["region1"] == ("unseen", {"name": "socket0-0101", **alone, "module": "0x0101"})
    assert found["region2"] == ("free", {"name": "region2", "kind": "pmem", "region": "region2"})
    assert found["socket1"] == ("unseen", {"name": "socket1", "kind": "pmem", "socket": 1})


def test_a_devdax_namespace_is_offered_in_its_mode(server):
    server.namespace(server.region(0, modules=[1]), "devdax")
    assert regions(server)["region0"][1] == {"name": "socket0", "kind": "pmem", "socket": 0, "mode": "devdax"}


@pytest.mark.parametrize(("mode", "state"), [("disabled", "unseen"), ("system-ram", "in use")])
def test_a_namespace_that_cannot_be_probed_is_not_offered(server, mode, state):
    server.namespace(server.region(0, modules=[1]), mode)
    assert regions(server) == {"region0": (state, None)}


def test_a_locked_module_is_not_offered(server):
    server.region(0, modules=[1])
    server.module(1, security="locked")
    assert regions(server) == {"region0": ("unseen", None)}
    assert discovery.modules() == ["Optane on socket 0: 0x0001 (locked)"]
