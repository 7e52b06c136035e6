"""What a server in use has in its boot set-up, and a clean guest lacks."""

DATA_FILE = "/srv/data/thesis"
HAND_EDIT = "by_hand=1"

# As on a real server, the usual entries boot unattended, and any other asks for the password.
_SCRIPT = r"""
set -eu
hash=$(printf 'made-up\nmade-up\n' | grub-mkpasswd-pbkdf2 -c 1 | grep -o 'grub\.pbkdf2.*')
printf 'set superusers=admin\npassword_pbkdf2 admin %s\n' "$hash" >>/etc/grub.d/40_custom
sed -i 's/^CLASS="/&--unrestricted /' /etc/grub.d/10_linux
update-grub
sed -i "s/^\s*linux\s.*/& $edit/; \$a # Edited by hand: update-grub would lose this." /boot/grub/grub.cfg

mkfs.ext4 -q -L data "$disk"
mkdir -p "${file%/*}"
echo "UUID=$(blkid -s UUID -o value "$disk") ${file%/*} ext4 defaults 0 2" >>/etc/fstab
mount "${file%/*}"
echo "five years of work" >"$file"
sync
"""


def add_boot_hazards(guest, disk="/dev/disk/by-id/virtio-spare5"):
    """A GRUB password, an argument that is only in grub.cfg, and a data disk in fstab."""
    guest.run(f"disk={disk} file={DATA_FILE} edit={HAND_EDIT}\n{_SCRIPT}")


def boot_files(guest):
    """The mode, owner and content of everything in /etc and /boot, as a set of lines."""
    found = "find /etc /boot -printf '%p %M %U:%G %l\\n' -type f -exec md5sum {} +"
    return set(guest.run(found).stdout.splitlines())
