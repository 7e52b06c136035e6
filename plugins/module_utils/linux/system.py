"""The running kernel, and the files that describe it."""

from __future__ import annotations

import gzip
import os
import re
import shutil
from pathlib import Path

from ..files import read_text, replacing, sync_folder
from ..process import environment

ROOT = Path("/")


def path(name: str) -> Path:
    """A file of the host."""
    return ROOT / name.lstrip("/")


def release() -> str:
    return read_text(path("/proc/sys/kernel/osrelease"))


def words(line: str) -> list[str]:
    """Split a kernel command line. Quotes keep spaces together, and stay."""
    return re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", line)


def command_line() -> list[str]:
    return words(read_text(path("/proc/cmdline")))


def is_kexec_boot() -> bool:
    """The boot protocol of x86 gives kexec the loader type 0xD0."""
    return read_text(path("/proc/sys/kernel/bootloader_type")) == str(0xD0)


def installed(program: str) -> bool:
    return shutil.which(program, path=environment()["PATH"]) is not None


def content(file: Path) -> str:
    """A file's exact text, or nothing if there is no such file."""
    try:
        return os.fsdecode(file.read_bytes())
    except FileNotFoundError:
        return ""


def replace(file: Path, text: str) -> None:
    """Write a boot file, or remove it if it is to be empty. A crash leaves the old text or the new."""
    if text == content(file):
        return
    file = file.resolve()
    if text:
        with replacing(file) as stream:
            stream.write(os.fsencode(text))
            os.fchmod(stream.fileno(), file.stat().st_mode if file.exists() else 0o644)
    else:
        file.unlink()
        sync_folder(file.parent)


def kernel_config(of_release: str) -> str:
    """The kernel's build configuration, or nothing if the host has no copy."""
    packed = path("/proc/config.gz")
    if of_release == release() and packed.exists():
        return gzip.decompress(packed.read_bytes()).decode()
    names = (f"/boot/config-{of_release}", f"/lib/modules/{of_release}/config")
    return next(filter(None, (content(path(name)) for name in names)), "")
