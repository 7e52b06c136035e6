"""A made-up host in a folder: its memory map, its boot files, and stand-ins for GRUB's commands."""

import os
import re
import shlex
import struct

from ansible_collections.fsrig.testbed.plugins.module_utils.boot import kernel
from ansible_collections.fsrig.testbed.plugins.module_utils.linux import system

GIB = 2**30
RELEASE = "6.1.0-9-amd64"

COMMANDS = {
    "update-grub": f"""
        . "$HOST/etc/default/grub"
        for file in "$HOST"/etc/default/grub.d/*.cfg; do [ ! -e "$file" ] || . "$file"; done
        cat >"$HOST/boot/grub/grub.cfg" <<EOF
set default=\\$next_entry
menuentry 'Debian' --class debian {{
	savedefault
	insmod ext2
	search --fs-uuid --set=root 1234
	linux /vmlinuz-{RELEASE} root=/dev/sda2 ro $GRUB_CMDLINE_LINUX
	initrd /microcode.img /initrd.img-{RELEASE}
}}
source custom.cfg
EOF""",
    "grub-probe": 'cat "$HOST/probe-${1#--target=}" 2>/dev/null || true',
    "grub-reboot": 'echo "next_entry=$1" >"$HOST/boot/grub/grubenv"',
    "grub-editenv": 'if [ "$2" = list ]; then cat "$1"; else : >"$1"; fi',
    "mkinitramfs": 'echo initramfs >"$2"',
    "depmod": "",
    "sync": "",
    "udevadm": "",
}


class Host:
    """Two nodes: DRAM up to 2 GiB and from 4 to 10 GiB on node 0, and from 10 to 18 GiB on node 1."""

    def __init__(self, root, monkeypatch):
        self.root = root
        self.params = {"state_dir": str(root / "state")}
        monkeypatch.setattr(system, "ROOT", root)
        monkeypatch.setenv("HOST", str(root))
        monkeypatch.setenv("PATH", f"{root / 'bin'}:{os.environ['PATH']}")
        for name, script in COMMANDS.items():
            self.command(name, script)
        firmware = [(0, 2, "System RAM"), (2, 4, "Reserved"), (4, 18, "System RAM")]
        for number, (start, end, kind) in enumerate(firmware):
            for name, value in (("start", hex(start * GIB)), ("end", hex(end * GIB - 1)), ("type", kind)):
                self.write(f"/sys/firmware/memmap/{number}/{name}", value)
        self.write("/sys/devices/system/memory/block_size_bytes", f"{2 * GIB:x}")
        for block in (0, *range(2, 9)):
            self.write(f"/sys/devices/system/node/node{int(block >= 5)}/memory{block}", "")
        self.write("/boot/grub/grubenv", "")
        self.write(f"/boot/vmlinuz-{RELEASE}", "the host's own")
        self.write(f"/boot/initrd.img-{RELEASE}", "its initramfs")
        system.path("/lib/modules").mkdir(parents=True)
        self.configure("quiet")
        self.boot("root=/dev/sda2 ro quiet")

    def write(self, name, text):
        path = system.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def read(self, name):
        return system.content(system.path(name))

    def command(self, name, script):
        self.write(f"/bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def configure(self, arguments):
        """Set the user's own arguments in the boot loader."""
        self.write("/etc/default/grub", f"GRUB_CMDLINE_LINUX='{arguments}'\n")
        assert os.system("update-grub") == 0

    def boot(self, command_line, release=RELEASE):
        self.write("/proc/cmdline", command_line)
        self.write("/proc/sys/kernel/osrelease", release)

    def become_red_hat(self, options):
        (self.root / "boot/grub/grub.cfg").unlink()
        self.write("/boot/grub2/grub.cfg", "set default=$next_entry\nblscfg\nsource custom.cfg\n")
        self.command("grub2-probe", "")
        self.command("grub2-reboot", 'echo "next_entry=$1" >"$HOST/boot/grub2/grubenv"')
        self.command("grub2-editenv", COMMANDS["grub-editenv"])
        self.write("/etc/kernel/cmdline", f"{options}\n")
        for release in (RELEASE, "0-rescue"):
            lines = f"linux /vmlinuz-{release}\ninitrd /initramfs-{release}.img $tuned_initrd\n"
            self.write(f"/boot/loader/entries/{release}.conf", f"title Linux\n{lines}options {options}\n")

    def files(self, *folders):
        found = (path for folder in folders or ("",) for path in (self.root / folder).rglob("*"))
        return {path: path.read_bytes() for path in found if path.is_file()}


def prepare(host, **asked):
    return kernel.prepare({**host.params, **asked}, False)


def next_boot(host, folder="grub", file="custom.cfg"):
    """The kernel, arguments and initrds of the entry that GRUB has been told to boot."""
    assert host.read(f"/boot/{folder}/grubenv") == "next_entry=fsrig-once\n"
    entry = host.read(f"/boot/{folder}/{file}")
    image, *arguments = shlex.split(re.search(r"if linux (.*); then\n", entry)[1])
    return image, arguments, re.search(r"if initrd (.*?); then", entry)[1].split()


def bzimage(release, build="1"):
    """As much of an x86 boot image as tells its release."""
    header = bytearray(0x400)
    header[0x202:0x206] = b"HdrS"
    struct.pack_into("<H", header, 0x20E, 0x200)
    return bytes(header) + f"{release} (builder) #{build}\0".encode()
