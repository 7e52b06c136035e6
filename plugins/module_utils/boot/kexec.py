"""Loading a kernel for `systemctl kexec`, which skips the firmware and GRUB. No other boot is changed.

This makes the system call of `kexec -s -l` itself. Installing Debian 12's kexec-tools would turn every reboot
of the host into a kexec.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import platform
import re
import shlex
import tempfile
from pathlib import Path
from typing import Mapping

from ..errors import FsrigError
from ..files import read_text
from ..linux import cxl, system
from ..process import run
from .loader import Entry

# From linux/kexec.h, and the table of x86-64.
_KEXEC_FILE_LOAD, _UNLOAD, _NO_INITRAMFS = 320, 1, 4
# Exists while the loaded kernel is fsrig's. Like that kernel, it is gone after a boot.
_MARKER = "/run/fsrig-kexec"
# From this version on, systemd needs no kexec program.
_SYSTEMD = 246
_UNSIGNED = "it is locked down and the new kernel is not signed, or kexec is disabled"
_CAUSES = {errno.ENOSYS: "it lacks CONFIG_KEXEC_FILE", errno.EPERM: _UNSIGNED, errno.EKEYREJECTED: _UNSIGNED}


def command_line(entry: Entry, variables: Mapping[str, str]) -> list[str]:
    """What GRUB would pass to the kernel."""
    words = _expanded(entry.arguments, variables)
    return [f"BOOT_IMAGE={entry.kernel}", *(f'"{word}"' if " " in word else word for word in words)]


def load(entry: Entry, variables: Mapping[str, str], words: list[str]) -> None:
    """Load the entry's kernel and initrds with this command line. An error says why kexec cannot work."""
    _require_support()
    image, *initrds = map(_file, _expanded([entry.kernel, *entry.initrds], variables))
    line = os.fsencode(" ".join(words)) + b"\0"
    with tempfile.TemporaryDirectory(prefix="fsrig-") as folder:
        # kexec takes one initrd, which must not be open for writing. Its archives begin at multiples of 4.
        joined = Path(folder, "initrd")
        joined.write_bytes(b"".join(it + bytes(-len(it) % 4) for it in map(Path.read_bytes, initrds)))
        system.path(_MARKER).touch()
        with image.open("rb") as kernel, joined.open("rb") as initrd:
            code = _call(kernel.fileno(), initrd.fileno(), line, 0 if initrds else _NO_INITRAMFS)
        if code:
            system.path(_MARKER).unlink()
            raise FsrigError(f"the running kernel refuses, as {_CAUSES.get(code, repr(os.strerror(code)))}")


def cancel(check_mode: bool = False) -> bool:
    """Unload a kernel that fsrig has loaded, as `reboot` would boot it. Returns whether there was one."""
    if not system.path(_MARKER).exists():
        return False
    if not check_mode:
        _call(-1, -1, b"", _UNLOAD)
        system.path(_MARKER).unlink()
    return True


def _require_support() -> None:
    if platform.machine() != "x86_64":
        raise FsrigError("fsrig uses kexec only on x86-64")
    if read_text(system.path("/sys/kernel/kexec_loaded")) == "1":
        raise FsrigError("someone else has loaded a kernel for kexec")
    if any(region.persistent for region in cxl.regions()):
        raise FsrigError("it would leave a persistent CXL card mapped, and a reboot resets the card")
    version = None
    with contextlib.suppress(FsrigError):
        version = re.match(r"systemd (\d+)", run(["systemctl", "--version"]).stdout)
    if not version or (int(version[1]) < _SYSTEMD and not system.installed("kexec")):
        raise FsrigError(f"that takes systemd {_SYSTEMD}, or an older one with kexec-tools")


def _expanded(words: list[str], variables: Mapping[str, str]) -> list[str]:
    """GRUB's words without their quotes, and with the values of its variables."""

    def value(found: re.Match[str]) -> str:
        return variables.get(found[1], "") if found[1] else found[0]

    return shlex.split(re.sub(r"'[^']*'|\\.|\$\{?(\w+)\}?", value, " ".join(words)))


def _file(grub_path: str) -> Path:
    """GRUB's paths start at the filesystem of /boot, and may name it in parentheses."""
    path = grub_path.rpartition(")")[2]
    for file in (system.path(f"/boot/{path}"), system.path(path)):
        if file.is_file():
            return file
    raise FsrigError(f"fsrig cannot find the file that GRUB calls {path}")


def _call(kernel: int, initrd: int, line: bytes, flags: int) -> int:
    """kexec_file_load. Returns its errno, or 0."""
    numbers = map(ctypes.c_long, (_KEXEC_FILE_LOAD, kernel, initrd, len(line)))
    failed = ctypes.CDLL(None, use_errno=True).syscall(*numbers, line, ctypes.c_long(flags))
    return ctypes.get_errno() if failed else 0
