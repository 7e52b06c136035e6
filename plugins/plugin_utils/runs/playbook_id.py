"""Identifying an ansible-playbook process, and checking whether it is still running."""

import getpass
import multiprocessing
import os
import socket
from pathlib import Path

from ...module_utils.linux.processes import boot_id, stat


def _machine() -> str:
    return f"{boot_id()}/{Path('/proc/self/ns/pid').stat().st_ino}"


def _of(pid: int) -> str:
    """The start time distinguishes processes that reuse a process id."""
    found = stat(pid)
    return f"{_machine()}:{pid}:{found.started}" if found and found.state != "Z" else ""


def playbook() -> str:
    """The running playbook, seen from itself or from one of its workers."""
    parent = multiprocessing.parent_process()
    return _of(parent.pid if parent and parent.pid else os.getpid())


def who() -> str:
    return f"{getpass.getuser()}@{socket.gethostname()} (process {playbook().split(':')[1]})"


def is_alive(identity: str) -> bool | None:
    """None for a playbook on another machine, or from before a reboot."""
    machine, _, rest = identity.partition(":")
    return _of(int(rest.partition(":")[0])) == identity if machine == _machine() else None
