#!/bin/sh
# Turns the guest in $1 into a server in use. $2 is the UUID that its root filesystem will have.
# It leaves /disk.raw there, with the partitions, the EFI system partition and LVM's metadata. image.py adds
# the other two filesystems, at the same offsets.
set -eu
cd "$1"

# Logins: German, a strict umask, a sudo password, and no process that outlives its session.
chroot . localedef -i de_DE -f UTF-8 de_DE.UTF-8
echo LANG=de_DE.UTF-8 >etc/default/locale
echo 'session optional pam_umask.so umask=0077' | tee -a etc/pam.d/common-session >>etc/pam.d/common-session-noninteractive
echo 'lab ALL=(ALL) ALL' >etc/sudoers.d/lab
echo lab:sudo-password | chroot . chpasswd --crypt-method SHA512
sed -i 's/^UsePAM no/UsePAM yes/' etc/ssh/sshd_config.d/fsrig.conf
echo KillUserProcesses=yes >>etc/systemd/logind.conf

service() {
    printf '[Service]\nExecStart=%s\n[Install]\nWantedBy=multi-user.target\n' "$2" >"etc/systemd/system/$1.service"
    chroot . systemctl enable "$1.service"
}

# What `docker run -v /:/host:ro,rslave` does to the mounts.
mkdir -p srv/container/host
cat >usr/local/sbin/container <<'EOF'
#!/bin/sh
set -eu
mount --rbind / /srv/container/host
mount -o remount,bind,ro /srv/container/host
exec sleep infinity
EOF
cat >usr/local/sbin/agent <<'EOF'
#!/usr/bin/python3
"""A monitoring agent: it takes about 12% of one CPU, and logs a line each second."""
import time

while True:
    until = time.process_time() + 0.12
    while time.process_time() < until:
        with open("/proc/stat") as counters:
            line = counters.readline()
    with open("/var/log/agent.log", "a") as log:
        log.write(line)
    time.sleep(0.88)
EOF
chmod 755 usr/local/sbin/container usr/local/sbin/agent
service container 'unshare --mount --pid --kill-child --propagation=slave /usr/local/sbin/container'
service agent /usr/local/sbin/agent

cat >etc/fstab <<EOF
/dev/mapper/server-root / ext4 noatime 0 0
LABEL=boot /boot ext4 noatime 0 0
LABEL=EFI /boot/efi vfat umask=0077 0 0
EOF
sed -i 's/^GRUB_CMDLINE_LINUX="/&isolcpus=3 /' etc/default/grub
. ./etc/default/grub
sed -i "s|/boot/|/|; s|root=UUID=$2 .*|root=/dev/mapper/server-root ro $GRUB_CMDLINE_LINUX|" boot/grub/grub.cfg
rm -r boot/grub/i386-pc
cp -r usr/lib/grub/x86_64-efi boot/grub/
mkdir boot/efi

truncate -s 8G disk.raw
chroot . sfdisk -q --no-tell-kernel /disk.raw <<EOF
label: gpt
start=1MiB, size=63MiB, type=uefi
start=64MiB, size=448MiB, type=linux
start=512MiB, size=7GiB, type=lvm
EOF
chroot . grub-mkimage -O x86_64-efi -o /tmp/BOOTX64.EFI -p '(hd0,gpt2)/grub' part_gpt ext2
chroot . mformat -i /disk.raw@@1M -T $((63 * 2048)) -v EFI
chroot . mmd -i /disk.raw@@1M EFI EFI/BOOT
chroot . mcopy -i /disk.raw@@1M /tmp/BOOTX64.EFI ::EFI/BOOT/

# Only the metadata is written, so this machine needs no device-mapper. The volume starts 1 MiB in.
loop=$(losetup --find --show --offset 512MiB --sizelimit 7GiB disk.raw)
trap 'losetup --detach "$loop"; rm -f ".$loop"' EXIT
cp -a "$loop" dev/
only="--devices $loop --driverloaded n --autobackup n --config devices/obtain_device_list_from_udev=0"
chroot . vgcreate $only --dataalignment 1m server "$loop"
chroot . lvcreate $only --activate n --zero n --size 6g --name root server
