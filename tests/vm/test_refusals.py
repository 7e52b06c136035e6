"""The refusals that need md, dm, swap or a root disk. The others are in tests/host/storage."""

import re

import pytest

from tests.support.storage import ASKS, IN_USE, disk, token_in
from tests.support.storage_guest import HOME, storage_in

pytestmark = pytest.mark.slow

KEY = "--key-file /etc/machine-id"
# How to make it, what it then holds, how to use it, what holds it then, and how to stop using it.
KINDS = {
    "swap": ("mkswap $d", "a swap area", "swapon $d", "in use as swap", "swapoff $d"),
    "lvm": (
        "vgcreate --setautoactivation n theirs $d; lvcreate -an -Zn -L 4M -n data theirs",
        "an LVM physical volume",
        "vgchange -ay theirs",
        "held by the LVM volume /dev/mapper/theirs-data",
        "vgchange -an theirs",
    ),
    "md": (
        "mdadm --create /dev/md42 --run -e 1.2 -l 1 -n 2 $d missing; udevadm settle; mdadm --stop /dev/md42",
        'a member of an md array labelled ".*42"',
        "mdadm --assemble /dev/md42 --readonly --run $d",
        "held by the md array /dev/md42",
        "mdadm --stop /dev/md42",
    ),
    "luks": (
        f"cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 {KEY} $d",
        "a LUKS encrypted volume",
        f"cryptsetup open {KEY} $d secret",
        "held by the encrypted volume /dev/mapper/secret",
        "cryptsetup close secret",
    ),
}


@pytest.fixture(scope="module")
def storage(vm):
    with storage_in(vm) as storage:
        yield storage


def refused(storage, device, cause, **params):
    """Preflight and the step that formats refuse alike, and the device keeps its checksum."""
    before = storage.checksum(device)
    facts = {**disk(device), "devices": [device], "size": 0, "dax": False, "geometry": None}
    message = storage.call("preflight", targets=[disk(device)], **params)["refusal"]
    assert storage.call("filesystem", devices={"nvme": facts}, **params) == {"refusal": message}
    assert storage.checksum(device) == before
    assert re.fullmatch(re.escape(f'target "nvme" ({device}) ') + cause, message), message
    return message


@pytest.mark.parametrize("kind", KINDS)
def test_idle_it_asks_and_in_use_no_token_helps(storage, kind):
    make, holds, start, state, stop = KINDS[kind]
    (device,) = storage.loops(1)
    storage.sh(f"udevadm settle; d={device}; {make}; udevadm settle; {stop} || true")
    token = token_in(refused(storage, device, f"holds {holds}" + ASKS))
    storage.sh(f"d={device}; {start}")
    try:
        refused(storage, device, f"is {state}" + IN_USE, erase=token)
    finally:
        storage.sh(f"udevadm settle; d={device}; {stop}")


@pytest.mark.parametrize("kind", ["lvm", "md", "luks"])
def test_what_fstab_needs_is_refused_whether_its_volume_is_active_or_not(storage, kind):
    make, _, start, _, stop = (step.replace("theirs", "needed") for step in KINDS[kind])
    volume = {"lvm": "/dev/needed/data", "md": "/dev/md42", "luks": "/dev/mapper/secret"}[kind]
    (device,) = storage.loops(1)
    storage.sh(f"udevadm settle; d={device}; {make}; udevadm settle; {stop} || true")
    token = token_in(storage.call("preflight", targets=[disk(device)])["refusal"])
    line = rf"\(/etc/fstab, line \d+: {volume} for /needed\)\. .*"
    storage.sh(f"echo {volume} /needed ext4 defaults >> /etc/fstab")
    try:
        refused(storage, device, f"belongs to an array or volume that is not active.* {line}", erase=token)
        storage.sh(f"d={device}; {start}; udevadm settle")
        refused(storage, device, f"is held by .* and is needed at boot {line}", erase=token)
    finally:
        storage.sh(f"sed -i '/ .needed /d' /etc/fstab; udevadm settle; d={device}; {stop}")


def test_a_disk_that_nvmet_exports(storage):
    (device,) = storage.loops(1)
    folder = "/sys/kernel/config/nvmet/subsystems/theirs/namespaces/1"
    storage.sh(
        f"modprobe nvmet; mkdir -p {folder}; cd {folder}; printf {device} > device_path; echo 1 > enable"
    )
    try:
        refused(storage, device, rf"is exported by nvmet \({folder}\)" + IN_USE)
    finally:
        storage.sh(f"rmdir {folder} {folder.rsplit('/', 2)[0]}")


def test_a_second_path_to_a_mounted_disk(storage):
    first, second = storage.sh(
        """
        modprobe scsi_debug dev_size_mb=16 add_host=2 vpd_use_hostno=0; modprobe sd_mod; udevadm settle
        ls /sys/bus/pseudo/drivers/scsi_debug/adapter*/host*/target*/*/block | grep ^sd | sed s,^,/dev/,
        """
    ).split()
    storage.sh(f"mkfs.ext4 -q {first}; mount -o ro {first} /media")
    try:
        refused(storage, second, f"is another path to {first}, which is mounted on /media" + IN_USE)
    finally:
        storage.sh("umount /media; udevadm settle; modprobe -r scsi_debug")


def test_a_lone_backup_gpt(storage):
    (device,) = storage.loops(1)
    storage.sh(
        f"echo 'label: gpt' | sfdisk -q {device}; dd if=/dev/zero of={device} bs=1M count=1 conv=fsync"
    )
    refused(storage, device, "holds a GPT partition table" + ASKS)


def test_the_root_disk_by_any_alias(storage):
    aliases = storage.sh(
        f"""
        part=$(findmnt -no SOURCE /); disk=/dev/$(lsblk -no PKNAME $part); node={HOME}/node
        mknod $node b $(stat -c '%Hr %Lr' $disk)
        echo $part $disk $node /dev/../$disk
        find -L /dev/disk /dev/block -samefile $part -o -samefile $disk
        """
    ).split()
    assert {alias.split("/")[3] for alias in aliases if alias.startswith("/dev/disk/")} >= {
        "by-id",
        "by-uuid",
    }
    # The running system writes to its root; the partition table and the filesystem's UUID must stay.
    state = f"head -c 1M {aliases[1]} | cksum; blkid -p -o value -s UUID {aliases[0]}"
    before = storage.sh(state)
    for alias in aliases:
        message = storage.call("storage", targets=[disk(alias)])["refusal"]
        cause = (
            r"(is|has a partition, /dev/\w+, that is) mounted on / and is needed at boot \(.*/proc/cmdline.*"
        )
        assert re.fullmatch(re.escape(f'target "nvme" ({alias}) ') + cause, message), message
    assert storage.sh(state) == before
