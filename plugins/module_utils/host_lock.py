"""One run at a time on a host.

The lock is a file that names its owner. It is alive while a module or the runner has a flock on `busy`,
and for a while after each last touched it, so that a dead run's lock expires by itself.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import time
from pathlib import Path
from typing import Iterator, TypedDict

from . import journal
from .errors import FsrigError
from .files import opened, read_text
from .units import format_time

HOLD = "hold.json"
RUNNER = "runner.pid"
# The inventory name by which each run knows this host: the last run, and those with results still here.
NAMES = "names.json"
# The module `relay` keeps this, and knows both names without importing them.
CODE = "code"


class Owner(TypedDict):
    run: str
    purpose: str
    playbook: str
    who: str
    host: str  # its name in the inventory


class Held(Owner):
    since: str
    message: str


def blocks_folder(state_dir: Path, run: str) -> Path:
    """Where the runner keeps a run's results until the control node has them."""
    return state_dir / "blocks" / run


@contextlib.contextmanager
def busy(state_dir: Path) -> Iterator[None]:
    """Keep the lock, if there is one, alive during work of any length."""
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


def _is_locked(path: Path, against: int = fcntl.LOCK_EX) -> bool:
    try:
        with opened(path, lock=against | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False


def is_measuring(state_dir: Path) -> bool:
    return _is_locked(state_dir / RUNNER, fcntl.LOCK_SH)


def await_poll(state_dir: Path, seconds: float = 10) -> None:
    """Return once the control node's poll sleeps on the runner's lock, or after this many seconds."""
    waiter = re.compile(rf"-> FLOCK .*:{(state_dir / RUNNER).stat().st_ino} ")
    deadline = time.monotonic() + seconds
    while not waiter.search(read_text("/proc/locks")) and time.monotonic() < deadline:
        time.sleep(0.02)


def obstacle(state_dir: Path, owner: Owner, timeout: float, dead: str = "") -> Held | None:
    """The lock that keeps `owner` out, with a `message`. `dead` is a playbook known to have ended."""
    held: Held | None = journal.read(state_dir / HOLD)
    if (first := journal.read(state_dir / NAMES, {}).get(owner["run"], owner["host"])) != owner["host"]:
        message = (
            f'is the same machine as "{first}", which {owner["purpose"]} already uses. Nothing was changed. '
            "List each machine once in the inventory."
        )
        return {**owner, "since": "", "message": message}
    if not held or held["playbook"] == owner["playbook"]:
        return None
    left = timeout - (time.time() - (state_dir / HOLD).stat().st_mtime)
    abandoned = held["playbook"] == dead or left <= 0
    if is_measuring(state_dir):
        # The same run may pick its own runner up again.
        if abandoned and held["run"] == owner["run"]:
            return None
        pid = read_text(state_dir / RUNNER)
        advice = f"That run is still measuring. Wait for it, resume it, or end it on the host: kill {pid}"
    elif _is_locked(state_dir / "busy"):
        advice = "That playbook is working on the storage. Wait for it to end."
    elif abandoned:
        return None
    else:
        advice = f"Wait for it to end. If it is dead, its lock expires in {format_time(left)}."
    message = f"locked by {held['purpose']}, started by {held['who']} at {held['since']}."
    return {**held, "message": f"{message} Nothing was changed. {advice}"}


def take(state_dir: Path, owner: Owner, timeout: float, dead: str = "") -> Held | None:
    """Take the lock, or return the obstacle."""
    state_dir.mkdir(parents=True, exist_ok=True)
    with opened(state_dir, lock=fcntl.LOCK_EX):
        held = obstacle(state_dir, owner, timeout, dead)
        if not held:
            names = journal.read(state_dir / NAMES, {})
            names = {run: name for run, name in names.items() if blocks_folder(state_dir, run).exists()}
            journal.write(state_dir / NAMES, {**names, owner["run"]: owner["host"]})
            journal.write(state_dir / HOLD, {**owner, "since": time.strftime("%Y-%m-%d %H:%M:%S %Z")})
        return held


def is_held_by(state_dir: Path, owner: Owner) -> bool:
    held = journal.read(state_dir / HOLD, {})
    return (held.get("playbook"), held.get("host")) == (owner["playbook"], owner["host"])


def release(state_dir: Path, owner: Owner, keep_code: bool = False) -> None:
    """Give the lock up, unless it is another's or its runner is still measuring."""
    if state_dir.is_dir():
        with opened(state_dir, lock=fcntl.LOCK_EX):
            if is_held_by(state_dir, owner) and not is_measuring(state_dir):
                if not keep_code:
                    shutil.rmtree(state_dir / CODE, ignore_errors=True)
                (state_dir / HOLD).unlink()


def require(state_dir: Path, run: str) -> None:
    """Refuse to go on for a run whose lock has expired and passed to another."""
    held = journal.read(state_dir / HOLD)
    if not held or held["run"] != run:
        other = f", which {held['purpose']} now has" if held else ""
        raise FsrigError(f"This run has lost its lock on the host{other}. Resume it when the host is free.")
