"""An md array in a made-up sysfs, on real members, with and without the md/uuid that Linux 5.4 lacks."""

import struct
import uuid

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import content, rule
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import raid

from tests.support.storage import write_at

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
