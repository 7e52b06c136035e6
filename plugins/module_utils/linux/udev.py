"""Waiting for udev. It probes a device after each change, and whenever a writer closes it."""

from __future__ import annotations

import contextlib

from ..errors import FsrigError
from ..process import run


def settle(seconds: int) -> None:
    """Wait until udev's event queue is empty, or the time is up."""
    with contextlib.suppress(FsrigError):  # A host may have no udev.
        run(["udevadm", "settle", f"--timeout={seconds}"], ok=None)
