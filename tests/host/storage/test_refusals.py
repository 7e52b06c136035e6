"""Each refusal on a real device. Swap, LVM, md, LUKS and the root disk are in tests/vm/test_refusals.py."""

import os
import re
import struct
import sys
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import content, rule

from tests.support.storage import ASKS, IN_USE, MIB, checksum, disk, refusal, sh, token_in, write_at

pytestmark = pytest.mark.root


@pytest.fixture
def refused(machine):
    """Every role refuses in the same words, and the device keeps its checksum."""

    def check(device, cause, erase=None, steps=("preflight", "storage", "filesystem")):
        before = checksum(device)
        facts = {"name": "nvme", "kind": "disk", "device": device, "size": 0, "dax": False, "geometry": None}
        facts["devices"] = [device]
        arguments = {"preflight": disk(device), "storage": disk(device), "filesystem": {"nvme": facts}}
        messages = {refusal(getattr(machine, it), arguments[it], erase=erase, fresh=True) for it in steps}
        assert checksum(device) == before
        (message,) = messages
        assert re.fullmatch(re.escape(f'target "nvme" ({device}) ') + cause, message), message
        return message

    return check


@pytest.fixture
def home(machine):
    device = machine.loop()
    sh("mkfs.ext4", "-q", "-L", "home", "-M", "/home", device)
    return device


def partitioned(machine):
    device = machine.loop()
    write_at(device, 446, struct.pack("<B3xB3xII", 0, 0x83, 2048, 40960).ljust(64, b"\0") + b"\x55\xaa")
    sh("partx", "--update", device)
    return device, f"{device}p1"


def test_a_foreign_filesystem(refused, home):
    refused(home, 'holds an ext4 filesystem labelled "home", last mounted on /home' + ASKS)


def test_its_token_erases_it(machine, home):
    token = token_in(refusal(machine.preflight, disk(home)))
    mounted = machine.provision(disk(home), erase=f"erase-00000000, {token}")
    assert sh("blkid", "-p", "-o", "value", "-s", "UUID", home) == mounted["uuid"]


def test_a_mounted_disk_even_with_its_token(machine, refused, home):
    token = token_in(refusal(machine.preflight, disk(home)))
    folder = machine.mount(home)
    refused(home, f"is mounted on {folder}" + IN_USE, erase=[token])


def test_a_disk_with_a_mounted_partition(machine, refused):
    device, partition = partitioned(machine)
    sh("mkfs.ext4", "-q", partition)
    folder = machine.mount(partition)
    refused(device, f"has a partition, {partition}, that is mounted on {folder}" + IN_USE)


def test_a_mount_in_another_namespace(machine, refused, home):
    folder = machine.folder / "private"
    folder.mkdir()
    # The new namespace first lets go of its copies of other loop mounts, which it would keep alive.
    script = (
        'findmnt -rno SOURCE,TARGET | sed -n "s,^/dev/loop[^ ]* ,,p" | xargs -r umount; '
        'mount -o ro "$0" "$1" && echo ready && exec cat'
    )
    process = machine.start("unshare", "--mount", "--propagation=private", "sh", "-c", script, home, folder)
    assert machine.own_mounts() == []
    refused(home, rf"is mounted on {folder} in the mount namespace of process {process.pid} \(\w+\)" + IN_USE)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(rule.usage, "_PATIENCE", ())


def test_a_lazily_unmounted_filesystem(machine, refused, home, impatient):
    folder = machine.mount(home)
    machine.start("sh", "-c", 'cd "$0" && echo ready && exec cat', folder)
    sh("umount", "--lazy", folder)
    refused(home, "is claimed by the kernel, .*" + IN_USE)


@pytest.mark.parametrize("hold", ["f = open(p, 'rb')", "m = mmap.mmap(os.open(p, os.O_RDWR), 4096)"])
def test_a_blank_device_that_a_process_has_open(machine, refused, impatient, hold):
    device = machine.loop()
    script = f"import mmap, os, sys; p = sys.argv[1]; {hold}; print(flush=True); sys.stdin.read()"
    process = machine.start(sys.executable, "-c", script, device)
    refused(device, rf"is held open by process {process.pid} \(.*\)" + IN_USE)


def test_a_blank_device_under_a_loop_device(machine, refused, impatient):
    device = machine.loop()
    stacked = sh("losetup", "--find", "--show", device)
    refused(device, f"is held by the loop device {stacked}" + IN_USE)


def test_a_loop_device_over_a_mounted_disk(machine, refused, home):
    folder = machine.mount(home)
    stacked = sh("losetup", "--find", "--show", home)
    refused(stacked, f"is another path to {home}, which is mounted on {folder}" + IN_USE)


def test_a_loop_device_whose_file_is_attached_twice(machine, refused, impatient):
    device = machine.loop()
    twin = sh("losetup", "--find", "--show", machine.folder / "disk0.img")
    refused(device, f"shares its file with the loop device {twin}" + IN_USE)


def test_a_partition_table(machine, refused):
    device, _ = partitioned(machine)
    refused(device, "holds a DOS partition table" + ASKS)


def test_a_token_is_bound_to_what_partitions_hold(machine, refused):
    device, partition = partitioned(machine)
    token = token_in(refusal(machine.preflight, disk(device)))
    sh("mkfs.ext4", "-q", partition)
    refused(device, f"holds a DOS partition table, with an ext4 filesystem on {partition}.*" + ASKS, token)


def test_a_partition_is_a_disk_and_its_neighbours_are_left(machine):
    device, partition = partitioned(machine)
    write_at(device, 30 * MIB, b"theirs")
    machine.provision(disk(partition))
    with Path(device).open("rb") as stream:
        assert os.pread(stream.fileno(), 2, 510) == b"\x55\xaa"
        assert os.pread(stream.fileno(), 6, 30 * MIB) == b"theirs"


@pytest.mark.parametrize(
    ("offset", "where"),
    [
        (0, "in its first MiB"),
        (17 * MIB + 5, "17 MiB into the device"),
        (32 * MIB - 1, "31 MiB into the device"),
    ],
)
def test_data_with_no_signature(machine, refused, offset, where):
    device = machine.loop()
    write_at(device, offset, b"\1")
    refused(device, f"holds data with no known signature, starting {where}" + ASKS)


def test_zeros_are_read_to_the_last_sector(machine, refused):
    device = machine.loop(17 * MIB + 512)
    write_at(device, 0, bytes(MIB))
    machine.preflight(disk(device))
    write_at(device, 17 * MIB + 511, b"\1")
    refused(device, "holds data with no known signature, starting 17 MiB into the device" + ASKS)


def test_a_device_too_large_to_read(machine, refused, monkeypatch):
    monkeypatch.setattr(content, "ZERO_LIMIT", 16 * MIB)
    device = machine.loop()
    write_at(device, 20 * MIB, b"beyond the limit")
    refused(device, "holds no known signature, but at 32 MiB is too large to be proved blank" + ASKS)


@pytest.mark.parametrize("change", ["new file", "last byte", "reformatted"])
def test_a_token_for_content_that_has_changed(machine, refused, home, change):
    token = token_in(refusal(machine.preflight, disk(home)))
    if change == "new file":
        (machine.mount(home, "rw") / "thesis").write_text("new")
        sh("umount", home)
    elif change == "last byte":
        write_at(home, 32 * MIB - 1, b"\1")
    else:
        sh("mkfs.ext4", "-qF", "-L", "home", "-M", "/home", home)
    message = refused(home, r"holds an ext4 .* No token in storage_erase is for this content" + ASKS, token)
    assert token_in(message) != token


def test_a_token_is_for_one_device_on_one_host(machine, home, monkeypatch):
    token = token_in(refusal(machine.preflight, disk(home)))
    clone = machine.loop()
    write_at(clone, 0, Path(home).read_bytes())
    assert token_in(refusal(machine.preflight, disk(clone), erase=token)) != token
    system, _, *rest = os.uname()
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((system, "another", *rest)))
    assert token_in(refusal(machine.preflight, disk(home), erase=token)) != token


def test_one_device_listed_twice(machine):
    device, alias = machine.loop(), machine.folder / "by-id"
    alias.symlink_to(device)
    before = checksum(device)
    expected = (
        f'target "b" ({alias}) is the same device as {device} in target "a". Nothing was changed. '
        "List each device once."
    )
    for step in (machine.preflight, machine.storage):
        assert refusal(step, disk(device, "a"), disk(alias, "b")) == expected
    array = {"name": "a", "kind": "raid", "level": 0, "devices": [device, str(alias)]}
    assert "is the same device as" in refusal(machine.preflight, array)
    assert checksum(device) == before


def test_a_disk_listed_with_its_partition(machine):
    device, partition = partitioned(machine)
    message = refusal(machine.storage, disk(device, "a"), disk(partition, "b"))
    assert f'target "b" ({partition}) overlaps {device} in target "a"' in message


def test_a_disk_that_fsrig_used_and_someone_reformatted(machine, refused):
    device = machine.loop()
    machine.provision(disk(device))
    machine.teardown()
    sh("mkfs.ext4", "-qF", "-L", "backup", device)
    refused(device, 'holds an ext4 filesystem labelled "backup"' + ASKS)


def test_their_filesystem_mounted_where_fsrig_mounted_its_own(machine, refused):
    device = machine.loop()
    folder = machine.provision(disk(device))["path"]
    sh("umount", folder)
    sh("mkfs.ext4", "-qF", device)
    sh("mount", "-o", "ro", device, folder)
    refused(device, f"is mounted on {folder}" + IN_USE, steps=["storage"])
    assert machine.teardown() == []
    assert machine.own_mounts() == [folder]


def test_a_copy_of_fsrigs_filesystem_on_another_device(machine, refused):
    device, copy = machine.loop(), machine.loop()
    machine.provision(disk(device))
    machine.teardown()
    write_at(copy, 0, Path(device).read_bytes())
    refused(copy, "holds an ext4 filesystem.*" + ASKS)


def test_a_second_signature_beside_fsrigs(machine, refused):
    device = machine.loop()
    machine.provision(disk(device))
    machine.teardown()
    write_at(device, 446, struct.pack("<B3xB3xII", 0, 0x83, 2048, 4096).ljust(64, b"\0") + b"\x55\xaa")
    refused(device, "holds an ext4 filesystem.* and a DOS partition table" + ASKS)


@pytest.mark.parametrize(("kind", "size"), [("ext4", 32), ("ext2", 32), ("xfs", 300), ("btrfs", 120)])
def test_files_saved_on_fsrigs_filesystem(machine, refused, kind, size):
    device = machine.loop(size * MIB)
    folder = Path(machine.provision(disk(device), recipe=kind)["path"])
    (folder / "thesis.tex").write_text("four years")
    sh("umount", folder)
    refused(
        device, 'holds fsrig\'s own filesystem, but with files that fsrig did not write: "thesis.tex"' + ASKS
    )
    assert machine.own_mounts() == []


def test_files_saved_while_it_is_mounted(machine, refused):
    device = machine.loop()
    folder = Path(machine.provision(disk(device))["path"])
    draft = folder / "lost+found" / "deep" / "draft"
    draft.parent.mkdir()
    draft.write_text("one")
    # Frozen, the filesystem itself writes nothing between the two checksums.
    sh("fsfreeze", "--freeze", folder)
    try:
        token = token_in(refused(device, r'holds .* did not write: "lost\+found"' + ASKS))
    finally:
        sh("fsfreeze", "--unfreeze", folder)
    draft.write_text("three")
    token = token_in(refusal(machine.provision, disk(device), erase=token))
    assert draft.read_text() == "three"
    machine.provision(disk(device), erase=token, fresh=True)
    assert not draft.exists()


def test_a_second_mount_of_fsrigs_filesystem(machine):
    device = machine.loop()
    machine.provision(disk(device))
    folder = machine.mount(device, "rw")
    assert f"is mounted on {folder}. Nothing" in refusal(machine.provision, disk(device), fresh=True)


def test_a_busy_mount_is_not_unmounted_lazily(machine, impatient):
    device = machine.loop()
    mounted = machine.provision(disk(device))
    process = machine.start("sh", "-c", 'cd "$0" && echo ready && exec cat', mounted["scratch"])
    for message in (refusal(machine.provision, disk(device), fresh=True), refusal(machine.teardown)):
        assert f"cannot be unmounted from {mounted['path']}: it is in use by process {process.pid}" in message
    assert machine.own_mounts() == [mounted["path"]]


def test_just_created_lapses_with_any_write(machine):
    target = {"name": "scratch", "kind": "loop", "size": "32m"}
    devices = machine.storage(target)["devices"]
    write_at(devices["scratch"]["device"], 10 * MIB, b"theirs")
    assert "holds data with no known signature" in refusal(machine.filesystem, devices)


def test_just_created_lapses_with_time(machine, home, monkeypatch):
    rule.record_created("nvme", home, machine.params)
    assert rule.problems("nvme", home, machine.params) == []
    monkeypatch.setattr(rule, "JUST_CREATED_SECONDS", 0)
    assert rule.problems("nvme", home, machine.params)


def test_what_cannot_be_probed(machine):
    file = machine.folder / "image"
    file.write_bytes(bytes(MIB))
    assert "does not exist" in refusal(machine.storage, disk(machine.folder / "missing"))
    assert "is not a block device" in refusal(machine.storage, disk(file))
    assert "is read-only" in refusal(machine.storage, disk(sh("losetup", "-rf", "--show", file)))
    device = machine.loop(0)
    assert "cannot be probed: it has no medium" in refusal(machine.storage, disk(device))


def test_one_refusal_stops_all_targets_before_any_change(machine, home):
    blank = machine.loop()
    targets = [{"name": "first", "kind": "loop", "size": "32m"}, disk(blank, "blank"), disk(home)]
    refusal(machine.storage, *targets)
    assert not Path(machine.params["state_dir"]).exists()

    devices = machine.storage(disk(blank, "blank"))["devices"]
    before = checksum(blank)
    refusal(machine.filesystem, {**devices, "nvme": {**devices["blank"], "name": "nvme", "devices": [home]}})
    assert checksum(blank) == before
