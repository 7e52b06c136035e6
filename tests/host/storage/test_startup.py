"""What the next boot depends on is never erased. The files that say so are in a folder, not in /etc."""

import re
import struct
import uuid

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.linux.devices import Device
from ansible_collections.fsrig.testbed.plugins.module_utils.safety import startup
from ansible_collections.fsrig.testbed.plugins.module_utils.safety.state import Records
from ansible_collections.fsrig.testbed.plugins.module_utils.targets import discovery

from tests.support.storage import ASKS, checksum, disk, refusal, sh, token_in, write_at

pytestmark = pytest.mark.root

UUID = "0b7e5f0c-3c52-4d0e-9d8f-2a61c7e4b913"
UNIT = "etc/systemd/system/data.mount"
ENABLED = {"etc/systemd/system/local-fs.target.requires/data.mount": ""}


@pytest.fixture
def configure(machine, monkeypatch):
    monkeypatch.setattr(startup, "ROOT", machine.folder / "root")

    def write(files, **names):
        for name, text in files.items():
            path = startup.ROOT / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.format(uuid=UUID, **names).encode())

    return write


@pytest.fixture
def data(machine):
    device = machine.loop()
    sh("mkfs.ext4", "-q", "-U", UUID, "-L", "my data", device)
    return device


def offered(machine, device):
    return discovery.disks([Device.at(device)], Records(machine.params["state_dir"]))[0]["target"]


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("etc/fstab", "UUID={uuid} /data ext4 defaults 0 2"),
        ("etc/fstab", 'UUID="{uuid}"\t/data'),
        ("etc/fstab", r"LABEL=my\040data /data ext4 noatime"),
        ("etc/fstab", r"/dev/disk/by-label/my\x20data /data ext4"),
        ("etc/fstab", "/dev/disk/by-uuid/{uuid} none swap sw"),
        ("etc/fstab", "{device} /data ext4 defaults"),
        ("etc/fstab", "{file} /data ext4 loop"),
        ("etc/fstab", "/dev/other /data xfs noatime,logdev={device}"),
        ("etc/fstab", "UUID={uuid} /boot ext4 noauto"),
        ("etc/fstab", "UUID={uuid} /data ext4 noauto,x-systemd.required-by=multi-user.target"),
        ("etc/crypttab", "vault UUID={uuid} none luks"),
        ("etc/crypttab", "vault /dev/other /key:UUID={uuid}"),
        ("etc/crypttab", "swap {device} /dev/urandom swap"),
        (UNIT, "What = /dev/disk/by-uuid/{uuid}\nWhere=/data\nOptions=noauto"),
        (f"{UNIT}.d/moved.conf", "What={device}"),
        ("proc/cmdline", "ro quiet resume=UUID={uuid}"),
        ("etc/default/grub", 'GRUB_CMDLINE_LINUX="rd.luks.uuid=luks-{uuid} quiet"'),
        ("etc/kernel/cmdline", "rd.md.uuid=0b7e5f0c:3c524d0e:9d8f2a61:c7e4b913"),
        ("etc/kernel/cmdline", "root={device}"),
        ("etc/initramfs-tools/conf.d/resume", "RESUME=UUID={uuid}"),
    ],
)
def test_a_disk_that_the_boot_needs_is_refused_with_its_token(machine, configure, data, file, line):
    token, before = token_in(refusal(machine.preflight, disk(data))), checksum(data)
    files = {**ENABLED, UNIT: "What=/dev/other", file: f"\n# a comment\n{line}\n"}
    configure(files, device=data, file=machine.folder / "disk0.img")
    message = refusal(machine.provision, disk(data), erase=token)
    assert f"is needed at boot (/{file}, line 3: " in message
    assert "erase-" not in message
    assert checksum(data) == before
    assert offered(machine, data) is None


@pytest.mark.parametrize(
    "files",
    [
        {"etc/fstab": "#UUID={uuid} /data ext4 defaults\nproc /proc proc\nserver:/data /data nfs\nalone"},
        {"etc/fstab": "UUID={uuid} /data ext4 nofail\nUUID={uuid} /backup ext4 noauto,user"},
        {"etc/fstab": "UUID={uuid} /data ext4 x-systemd.automount"},
        {"etc/fstab": "LABEL=my /data ext4\nPARTUUID={uuid} /srv ext4\n/dev/missing /opt ext4"},
        {"etc/crypttab": "vault UUID={uuid} none noauto"},
        {UNIT: "What=UUID={uuid}\nWhere=/data"},
        {**ENABLED, UNIT: "What=UUID={uuid}", f"{UNIT}.d/moved.conf": "What=/dev/other"},
        {"proc/cmdline": "noresume=UUID={uuid} root=/dev/nfs"},
    ],
)
def test_one_that_it_can_do_without_takes_only_a_token(machine, configure, data, files):
    configure(files)
    assert re.search(ASKS, refusal(machine.preflight, disk(data)))
    assert offered(machine, data)


def test_the_refusal_of_a_mounted_one_does_not_advise_unmounting(machine, configure, data):
    folder = machine.mount(data)
    configure({"etc/fstab": f"UUID={UUID} {folder} ext4 password=hunter2"})
    message = refusal(machine.preflight, disk(data))
    assert f"is mounted on {folder} and is needed at boot (/etc/fstab, line 1: UUID={UUID}" in message
    assert "release" not in message
    assert "hunter2" not in message


def test_a_clone_of_a_disk_that_is_mounted_takes_only_a_token(machine, configure, data):
    clone, other = machine.loop(), machine.loop()
    sh("cp", data, clone)
    sh("mkfs.ext4", "-q", other)
    configure({"etc/fstab": f"UUID={UUID} {machine.mount(data)} ext4"})
    assert re.search(ASKS, refusal(machine.preflight, disk(clone)))
    configure({"etc/fstab": f"UUID={UUID} {machine.mount(other)} ext4"})
    assert "is needed at boot" in refusal(machine.preflight, disk(clone))


def efi_variables(guid):
    """As the UEFI specification lays out a load option, with a hard drive's device path."""
    node = struct.pack("<BBHIQQ16sBB", 4, 1, 42, 1, 2048, 16384, uuid.UUID(guid).bytes_le, 2, 2)
    option = struct.pack("<IIH", 7, 1, 46) + "debian\0".encode("utf-16-le") + node + b"\x7f\xff\x04\0"
    name = "sys/firmware/efi/efivars/Boot{}-8be4df61-93ca-11d2-aa0d-00e098032b8c"
    return {name.format("Current"): struct.pack("<IH", 6, 10), name.format("000A"): option}


@pytest.mark.parametrize(
    "files",
    [
        {"etc/fstab": f"PARTUUID={UUID.upper()} /data ext4"},
        {"etc/fstab": "PARTLABEL=first /data ext4"},
        {"etc/fstab": "LABEL=inside /data ext4"},
        {"etc/fstab": "{device}p1 /data ext4"},
        efi_variables(UUID),
    ],
)
def test_a_partition_keeps_its_disk_but_not_its_neighbour(machine, configure, files):
    device = machine.loop()
    sh("sfdisk", "-q", device, stdin=f"label: gpt\nsize=8M, uuid={UUID}, name=first\nsize=8M\n")
    sh("partx", "--update", device)
    sh("mkfs.ext4", "-q", "-L", "inside", f"{device}p1")
    configure(files, device=device)
    for path in (device, f"{device}p1"):
        assert "is needed at boot" in refusal(machine.preflight, disk(path))
    machine.preflight(disk(f"{device}p2"))


def test_a_closed_volume_may_hold_what_the_boot_needs(machine, configure, data):
    """Real arrays and volume groups are in tests/vm/test_refusals.py."""
    closed = machine.loop()
    write_at(closed, 0, b"LUKS\xba\xbe\0\1")
    for source in ("/dev/mapper/vg-data", "LABEL=nowhere"):
        configure({"etc/fstab": f"{source} /data ext4"})
        assert f"no active device has (/etc/fstab, line 1: {source}" in refusal(
            machine.preflight, disk(closed)
        )
    configure({"etc/fstab": "UUID={uuid} /data ext4\nLABEL=long-gone none swap\n/dev/root / ext4"})
    assert re.search(ASKS, refusal(machine.preflight, disk(closed)))


def test_fsrigs_own_filesystem_once_it_is_in_fstab(machine, configure):
    target = {"name": "scratch", "kind": "loop", "size": "32m"}
    mounted = machine.provision(target)
    configure({"etc/fstab": f"UUID={mounted['uuid']} {mounted['path']} ext4"})
    assert "is needed at boot" in refusal(machine.provision, target, fresh=True)
    assert "is needed at boot" in refusal(machine.teardown)
    assert machine.own_mounts() == [mounted["path"]]
