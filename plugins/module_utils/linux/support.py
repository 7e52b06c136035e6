"""What the kernel can do."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..errors import FsrigError
from ..files import read_text
from ..process import run


def has_module(name: str) -> bool:
    """Whether the kernel could load a module. Loads nothing."""
    try:
        return run(["modprobe", "--dry-run", "--quiet", name], ok=None).returncode == 0
    except FsrigError:
        return False


def has_filesystem(kind: str) -> bool:
    return kind in read_text("/proc/filesystems").split() or has_module(f"fs-{kind}")


def has_loops() -> bool:
    return Path("/dev/loop-control").exists() or has_module("loop")


def has_raid(level: int) -> bool:
    return f"[raid{level}]" in read_text("/proc/mdstat") or has_module(f"raid{level}")


def has_target(name: str, module: str) -> bool:
    """A target of device-mapper. One that is built in need not be in the kernel's list of modules."""
    if Path("/sys/module", module).exists() or has_module(module):
        return True
    with contextlib.suppress(FsrigError):
        return name in run(["dmsetup", "targets"], ok=None).stdout.split()
    return False
