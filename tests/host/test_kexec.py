"""kexec on a made-up host, with a stand-in for the system call. tests/vm has the real one."""

import errno
import fcntl
import os
from pathlib import Path

import pytest
from ansible_collections.fsrig.testbed.plugins.module_utils.boot import kexec, once

from tests.support.boot import RELEASE, Host, bzimage, next_boot, prepare

OWN = "root=/dev/sda2 ro quiet"


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path / "host", monkeypatch)
    host.loaded, host.error = None, 0

    def call(kernel, initrd, line, flags):
        if any(it >= 0 and fcntl.fcntl(it, fcntl.F_GETFL) & os.O_ACCMODE for it in (kernel, initrd)):
            return errno.ETXTBSY
        files = [os.pread(it, 9999, 0) for it in (kernel, initrd) if it >= 0]
        host.loaded = None if flags == 1 or host.error else (*files, line.decode())
        return host.error

    monkeypatch.setattr(kexec, "_call", call)
    monkeypatch.setattr(kexec.platform, "machine", lambda: "x86_64")
    host.command("systemctl", "echo 'systemd 252 (252.39-1)'")
    host.write("/boot/microcode.img", "ucode")
    host.write("/run/other", "")
    return host


def come_up(host):
    host.boot(host.loaded[2].rstrip("\0"))
    host.write("/proc/sys/kernel/bootloader_type", "208")
    (host.root / "run/fsrig-kexec").unlink()


def test_the_kernel_is_loaded_and_grub_is_left_to_boot_the_hosts_own(host):
    before = host.files("boot")
    assert prepare(host, kexec=True, args='a="b c" d=$e')["kexec"]
    image, initrd, line = host.loaded
    assert (image, initrd) == (b"the host's own", b"ucode\0\0\0its initramfs\0\0\0")
    assert line.startswith(f'BOOT_IMAGE=/vmlinuz-{RELEASE} {OWN} "a=b c" d=$e panic=30 ')
    assert host.files("boot") == before

    come_up(host)
    assert not prepare(host, kexec=True, takes_turns=True, args='a="b c" d=$e')["changed"]
    assert prepare(host, kexec=True)["kexec"] and host.loaded[2] == f"{OWN}\0"


def test_a_staged_kernel_and_grubs_variables(host, tmp_path):
    host.become_red_hat("root=/dev/sda2 $tuned_params $unset")
    host.write(f"/boot/initramfs-{RELEASE}.img", "dracut's")
    host.write("/boot/grub2/grubenv", "tuned_params=skew_tick=1 nosmt\ntuned_initrd=\n")
    (tmp_path / "bzImage").write_bytes(bzimage("7.0"))
    prepare(host, kexec=True, files=[str(tmp_path / "bzImage")])
    assert host.loaded[:2] == (bzimage("7.0"), b"dracut's")
    assert host.loaded[2].split()[1:5] == ["root=/dev/sda2", "skew_tick=1", "nosmt", "panic=30"]


def test_a_running_kernel_is_booted_again_only_to_match_the_other_side(host):
    assert not prepare(host, kexec=True)["changed"]
    assert prepare(host, kexec=True, takes_turns=True)["kexec"]
    host.error = errno.EPERM
    refused = prepare(host, kexec=True, takes_turns=True)
    assert not refused["reason"] and "locked down" in refused["changes"][0]


@pytest.mark.parametrize("cause", ["CONFIG_KEXEC_FILE", "someone else", "systemd 246", "cannot find"])
def test_where_kexec_cannot_work_grub_boots_the_kernel(host, cause):
    if cause == "CONFIG_KEXEC_FILE":
        host.error = errno.ENOSYS
    elif cause == "someone else":
        host.write("/sys/kernel/kexec_loaded", "1")
    elif cause == "systemd 246":
        host.command("systemctl", "echo 'systemd 245 (245.4)'")
    else:
        (host.root / "boot/microcode.img").unlink()
    result = prepare(host, kexec=True, args="nosmt")
    assert "kexec" not in result and cause in result["changes"][0]
    assert "nosmt" in next_boot(host)[1] and not host.loaded and not kexec.cancel()


def test_no_kernel_stays_loaded_for_someone_elses_reboot(host):
    prepare(host, kexec=True, args="nosmt", may_reboot=False)
    assert not host.loaded
    prepare(host, kexec=True, args="nosmt")
    assert host.loaded and once.cancel(Path(host.params["state_dir"]), False) and not host.loaded
