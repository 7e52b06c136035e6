"""Moving to a systemd scope: out of the login session, whose processes systemd-logind may kill at logout."""

from __future__ import annotations

import os
import time

from ..errors import FsrigError
from ..files import read_text
from ..process import run
from . import cgroups

_MANAGER = ("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
_PROPERTIES = (f"TasksMax t {2**64 - 1}", "CollectMode s inactive-or-failed")


def leave(name: str, patience: float = 10) -> None:
    """Move this process to a scope of its own, if it is in a login session.

    A sample's memory cgroup is made beside the scope, so that it is outside the session too. A host without
    systemd has no such sessions.
    """
    if "/user.slice/" in read_text(cgroups.MEMBERSHIP):
        # A delegated scope is not stopped when one of its processes is killed for lack of memory. Delegating
        # no controller keeps systemd from enabling any, which would change how the host schedules.
        enter(name, "DelegateControllers as 0", patience=patience)


def enter(name: str, *more: str, patience: float = 10) -> None:
    """Do for this process what `systemd-run --scope` does for a new command. `more` are its properties."""
    scope, properties = f"{name}-{os.getpid()}.scope", [f"PIDs au 1 {os.getpid()}", *more, *_PROPERTIES]
    arguments = [scope, "fail", len(properties), *" ".join(properties).split(), 0]
    run(["busctl", "call", *_MANAGER, "StartTransientUnit", "--", "ssa(sv)a(sa(sv))", *arguments])
    deadline = time.monotonic() + patience
    while scope not in read_text(cgroups.MEMBERSHIP):
        if time.monotonic() > deadline:
            raise FsrigError(f"systemd did not start {scope}.")
        time.sleep(0.005)
