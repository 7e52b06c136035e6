"""An md array in a made-up sysfs, on real members, with and without the md/uuid that Linux 5.4 lacks."""

import struct
import uuid

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import content, rule
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import raid

from tests.support.storage import MIB, sh, write_at

pytestmark = pytest.mark.root

UUID = "01234567-89ab-4cde-8f01-23456789abcd"
KERNELS = ("5.4", "6.1")


def superblock():
    """struct mdp_superblock_1 of linux/raid/md_p.h, at sector 8 as in metadata 1.2."""
    block = bytearray(256)
    struct.pack_into("<4I16s", block, 0, 0xA92B4EFC, 1, 0, 0, uuid.UUID(UUID).bytes)
    struct.pack_into("<Q", block, 144, 8)
    total = sum(struct.unpack("<64I", block))
    struct.pack_into("<I", block, 216, ((total & 0xFFFFFFFF) + (total >> 32)) & 0xFFFFFFFF)
    return block


@pytest.fixture
def members(machine):
    """The first has lost its superblock."""
    paths = sorted(machine.loop() for _ in range(2))
    write_at(paths[1], 4096, superblock())
    return [Device.at(path) for path in paths]


@pytest.fixture
def array_on(machine, members):
    def make(kernel, metadata="1.2"):
        sysfs = machine.folder / kernel / "md127"
        files = {"md/metadata_version": metadata, "size": 1024, "md127p1/partition": 1, "md127p1/start": 2048}
        if kernel != "5.4":
            files["md/uuid"] = UUID
        for name, value in files.items():
            (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
            (sysfs / name).write_text(f"{value}\n")
        (sysfs / "slaves").mkdir()
        for member in members:
            (sysfs / "slaves" / member.sysfs.name).symlink_to(member.sysfs)
        return Device(sysfs)

    return make


@pytest.fixture(params=KERNELS)
def recorded(request, members):
    """The identity that earlier versions wrote on each kernel."""
    by_members = "on " + " and ".join(sorted(f"loop:{member.backing_file} at 0" for member in members))
    return by_members if request.param == "5.4" else f"md/uuid:{UUID}"


@pytest.mark.parametrize("metadata", ["1.2", "0.90", "external:/md126/0"])
def test_it_is_the_same_on_every_kernel(array_on, metadata):
    old, new = (array_on(kernel, metadata) for kernel in KERNELS)
    assert old.identity == new.identity
    assert old.partitions[0].identity == new.partitions[0].identity != new.identity
    assert (UUID in old.identity) == (metadata == "1.2")


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_earlier_record_of_a_filesystem_matches(machine, array_on, recorded, kernel):
    array, records = array_on(kernel), Records(machine.params["state_dir"])
    found = [content.Signature("0x0", "xfs", "made", "", "filesystem")]
    records.update("whole", filesystem={"uuid": "made", "labels": {recorded: "made"}})
    records.update("part", filesystem={"uuid": "made", "labels": {f"{recorded} from sector 2048": "made"}})
    assert rule.own_filesystem(array, found, records) == "whole"
    assert rule.own_filesystem(array.partitions[0], found, records) == "part"
    assert rule.own_filesystem(array.members[0], found, records) is None


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_earlier_record_of_an_array_of_arrays_matches(array_on, recorded, kernel, monkeypatch):
    array = array_on(kernel)
    monkeypatch.setattr(Device, "all", lambda: [array, *array.members])
    monkeypatch.setattr(
        content, "signatures", lambda _: [content.Signature("0x1000", "", "outer", "", "raid")]
    )
    assert raid.own_members({"uuid": "outer", "members": [recorded]}) == [array]


def zfs_label(pool):
    """A vdev label of 256 KiB: its settings in XDR at 16 KiB, and uberblocks from 128 KiB."""

    def text(word):
        return struct.pack(">I", len(word)) + word.encode() + bytes(-len(word) % 4)

    def pair(name, value):
        typed = struct.pack(">II", 9, 1) + text(value) if name == "name" else struct.pack(">IIQ", 8, 1, value)
        return struct.pack(">II", 8 + len(text(name) + typed), 0) + text(name) + typed

    settings = {"version": 5000, "name": pool, "state": 0, "txg": 4, "pool_guid": 1, "guid": 2}
    listed = struct.pack(">4BII", 1, 1, 0, 0, 0, 1) + b"".join(map(pair, settings, settings.values()))
    uberblock = struct.pack("<Q", 0x00BAB10C).ljust(1024, b"\0")
    return (bytes(16384) + listed).ljust(131072, b"\0") + uberblock * 128


@pytest.mark.parametrize(("pool", "is_own"), [("fsrig-made", True), ("tank", False)])
def test_a_member_stays_ours_when_the_last_labels_of_our_pool_show_on_it(machine, pool, is_own):
    """A mirror ends where its members end, and ZFS keeps two labels at the end of the mirror."""
    member = Device.at(machine.loop(128 * MIB))
    write_at(member.path, 4096, superblock())
    write_at(member.path, 128 * MIB - 2 * 262144, zfs_label(pool) * 2)
    assert pool in sh("wipefs", "--no-act", member.path)
    assert raid.own_members({"uuid": UUID, "members": [member.identity]}) == [member] * is_own


@pytest.mark.parametrize(("offset", "is_own"), [(128 * MIB - 262144, True), (262144, False)])
def test_a_stripe_of_a_pools_last_label_has_no_name(machine, offset, is_own):
    """Only a pool on the member itself has a label at its start."""
    member = Device.at(machine.loop(128 * MIB))
    write_at(member.path, 4096, superblock())
    write_at(member.path, offset + 131072, zfs_label("fsrig-made")[131072:])
    assert "zfs_member" in sh("wipefs", "--no-act", member.path)
    assert raid.own_members({"uuid": UUID, "members": [member.identity]}) == [member] * is_own
