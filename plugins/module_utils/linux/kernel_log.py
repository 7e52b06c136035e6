"""Why the kernel refused a mount: mount itself only says that it did."""

from __future__ import annotations

import contextlib
import os
from typing import Callable, Iterator


@contextlib.contextmanager
def following() -> Iterator[Callable[[str], str]]:
    """Yields a function that returns what a filesystem type's driver has logged since this call."""
    try:
        descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        yield lambda kind: ""
        return
    try:
        os.lseek(descriptor, 0, os.SEEK_END)
        yield lambda kind: _said(descriptor, "ext" if kind.startswith("ext") else kind)
    finally:
        os.close(descriptor)


def _said(descriptor: int, driver: str) -> str:
    lines = []
    with contextlib.suppress(OSError):
        while True:
            lines.append(os.read(descriptor, 8192).decode(errors="replace").partition(";")[2].split("\n")[0])
    return "; ".join([line for line in lines if line.lower().startswith(driver)][-3:])
