"""udev, which reads a device after each change to it, and whenever a writer has closed it."""

from __future__ import annotations

import contextlib

from ..errors import FsrigError
from ..process import run


def settle(seconds: int) -> None:
    """Wait until udev has handled its events, but no longer than this."""
    with contextlib.suppress(FsrigError):  # A host may have no udev.
        run(["udevadm", "settle", f"--timeout={seconds}"], ok=None)
