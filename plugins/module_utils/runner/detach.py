"""Starting the runner so that it outlives the connection."""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from .. import host_lock
from ..errors import FsrigError
from ..files import sync_folder
from ..linux import session
from ..records import RunnerJob
from .block import run_block


def start(job: RunnerJob, state_dir: Path) -> None:
    """Fork the runner. It holds the runner's lock from before this returns until it exits."""
    host_lock.require(state_dir, job["run"])
    lock = os.open(state_dir / host_lock.RUNNER, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise FsrigError("A runner is still measuring on this host. Wait for it to end.") from None
    folder = host_lock.blocks_folder(state_dir, job["run"]) / job["block"]["id"]
    # The control node asks for a block only when it has stored all earlier ones.
    shutil.rmtree(folder.parent, ignore_errors=True)
    folder.mkdir(parents=True)
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    # After a crash, the folder is the evidence that the block had begun.
    for each in (folder, folder.parent, folder.parent.parent, state_dir):
        sync_folder(each)
    try:
        session.leave("fsrig-runner")
    except FsrigError as error:
        # Most hosts kill nothing at logout. If this one does, the log is shown as the cause.
        os.write(log, f"It could not leave the login session, so a logout can kill it: {error}\n".encode())
    if os.fork() == 0:
        _be_runner(job, folder, state_dir, lock, log)
    os.close(lock)
    os.close(log)


def _be_runner(job: RunnerJob, folder: Path, state_dir: Path, lock: int, log: int) -> NoReturn:
    code = 1
    try:
        os.setsid()
        os.chdir("/")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.ftruncate(lock, 0)
        os.write(lock, str(os.getpid()).encode())
        with host_lock.busy(state_dir):
            run_block(job, folder, state_dir)
        code = 0
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        # Never return into Ansible's wrapper, which belongs to the parent.
        os._exit(code)
