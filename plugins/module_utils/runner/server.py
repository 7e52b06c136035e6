"""The server in a block's stack, such as a FUSE server, as part of a sample."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Iterator

from ..layers.served import Served
from ..linux import cgroups, descendants
from ..linux.devices import Device
from ..linux.mounts import has_dax
from ..linux.stack_devices import moved_by
from ..sample.context import Context
from ..sample.workspace import Workspace
from ..tools.base import Tool

# A process that is still there this long after its deadline or SIGKILL is waiting for a server.
_GRACE_SECONDS = 5
_PROBES, _PROBE_BYTES = 3, 64 * 1024


class Server:
    """Does nothing for a stack without one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._layer = next((it for it in workspace.stack.layers if isinstance(it, Served)), None)
        self._has_failed = False
        self._fsync_works: bool | None = None

    @contextlib.contextmanager
    def in_sample(self, context: Context, timeout: float) -> Iterator[None]:
        """Give the server the sample's CPUs and cgroup. Abort its requests if it hangs the runner."""
        if not (layer := self._layer):
            yield
            return
        place = partial(_place, layer, context.cpus)
        # A remount starts a new server.
        context.after_mount.append(lambda: place(context.cgroup))
        place(context.cgroup)
        # A signal cannot interrupt a request that a FUSE server has read, so this takes a thread.
        watchdog = threading.Timer(timeout + _GRACE_SECONDS, layer.abort)
        watchdog.start()
        try:
            yield
        finally:
            watchdog.cancel()
            # The sample's cgroup is removed with all that is in it.
            place(None)

    def close(self) -> None:
        """At the end of the block. A reboot would wait for a mount whose server it has already killed."""
        if self._layer and self._layer.is_up():
            self._layer.down()

    def prove_fsync(self, context: Context, tool: Tool) -> None:
        """FUSE reports success for an fsync that its server lacks. Tried once in a block, untimed."""
        if not self._layer:
            return
        accesses = tool.accesses(context.workload, context.settings)
        syncs = any(it.writes and it.syncs for it in accesses) or re.search("f(data)?sync", context.job_text)
        if accesses and not syncs:
            return
        if self._fsync_works is None:
            devices = context.stack_devices.top
            is_counted = moved_by(devices) and not has_dax(self._workspace.stack.mounts[0].record["folder"])
            self._fsync_works = not is_counted or _fsync_reaches(context.folder, devices)
        if not self._fsync_works:
            context.proof.setdefault("no_effect", {})["fsync"] = (
                f"fsync has no effect: the {self._layer.server} reports success before the data has reached "
                "the device."
            )

    def failure(self) -> str:
        """Call it after a sample: how the server has died or hung, if it has."""
        if not self._layer or not self._workspace.is_mounted:
            return ""
        if is_stuck := descendants.kill_all(_GRACE_SECONDS):
            self._layer.abort()
        said = self._layer.failure()
        self._has_failed = bool(said)
        return f"A request to the {self._layer.server} hung, and was aborted. {said}" if is_stuck else said

    def revive(self) -> None:
        if self._layer and self._has_failed:
            self._has_failed = False
            self._layer.down()
            self._layer.up(is_new=False)


def _place(layer: Served, cpus: list[int], group: cgroups.Group | None) -> None:
    for pid in layer.processes():
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            cgroups.move(pid, group)
            for thread in descendants.threads(pid):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread, cpus)


def _fsync_reaches(folder: Path, devices: list[Device]) -> bool:
    """Several tries, since the devices may get other writes during one."""
    with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(_PROBES):
            before = moved_by(devices)
            file.write(os.urandom(_PROBE_BYTES))
            os.fsync(file.fileno())
            if before and (after := moved_by(devices)) and after[1] - before[1] < _PROBE_BYTES:
                return False
    return True
