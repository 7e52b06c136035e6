"""One run at a time on a host.

The hold is a file that names its owner. It is alive while a module or the runner has the `busy` lock,
and for a while after each last touched it, so that a dead run's hold expires by itself.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
from pathlib import Path
from typing import Iterator

HOLD = "hold.json"


@contextlib.contextmanager
def busy(state_dir: Path) -> Iterator[None]:
    """Keep the hold, if there is one, alive during work of any length."""
    if not (state_dir / HOLD).exists():
        yield
        return
    with (state_dir / "busy").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                os.utime(state_dir / HOLD)
