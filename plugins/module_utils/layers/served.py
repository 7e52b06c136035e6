"""A mount that a server provides. The server outlives the module, the connection and the runner."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import ClassVar

from ..errors import FsrigError, Invalid
from ..files import make_folder, read_text
from ..linux import descendants, processes, session
from ..linux.mounts import Mount
from ..process import environment
from .base import MountLayer, Unsupported

# The seconds that a server has to mount, to answer a request, and to exit.
PATIENCE = 60.0
# The exit code with which a server says that this host cannot run it, as in Automake's tests.
UNSUPPORTED = 77
_LOG_TAIL = 600


class Served(MountLayer):
    """Its `mount_command` starts the server, and returns once the mount is there."""

    place = "over"
    has_cache = True
    # O_DIRECT bypasses the client's cache, and the server still reads through its own.
    exempt_from = ("direct_reads",)
    server: ClassVar[str]  # its name in messages

    def is_own(self, mount: Mount) -> bool:
        return mount["type"].startswith(self.name)

    def is_up(self) -> bool:
        return super().is_up() or bool(self.processes())

    def processes(self) -> list[int]:
        """Found by a variable in their environment, since a pid could be journalled only after the start."""
        marker = f"FSRIG_SERVER={self._marker()}"
        found = [it for it in processes.pids() if marker in read_text(f"/proc/{it}/environ").split("\0")]
        every = processes.every() if found else []
        for pid in found:
            found += [it.pid for it in every if it.parent == pid and it.pid not in found and it.state != "Z"]
        return found

    def live_options(self) -> list[str]:
        """From the mount table alone, as resolving the path would ask the server."""
        mount = self.mount()
        return mount["options"] if mount and self.processes() else []

    def failure(self) -> str:
        """How the server has failed, with its last output. The requests to a hung one are aborted."""
        if not self.processes():
            return f"The {self.server} has exited. {self._last_output()}"
        if not self.mount():
            return ""
        # statfs is never answered from a cache.
        ask = ["stat", "--file-system", "--format=", self.record["path"]]
        with subprocess.Popen(ask, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as probe:
            try:
                said = probe.communicate(timeout=PATIENCE)[1].rpartition(": ")[2].strip()
            except subprocess.TimeoutExpired:
                self.abort()
                probe.kill()
                said = f"no reply in {PATIENCE:g} s"
        return f"The {self.server} does not answer ({said}). {self._last_output()}" if said else ""

    def abort(self) -> None:
        """Fail every request, so that no process waits for the server any longer."""
        raise NotImplementedError

    def prove(self) -> None:
        if not (mount := self.mount()):
            raise Invalid(f"{self.record['path']} is no longer mounted. {self._last_output()}")
        if said := self.failure():
            raise Invalid(said)
        if changed := set(mount["options"]) ^ set(self.record["options"]):
            raise Invalid(f"The mount options changed since the block began: {', '.join(sorted(changed))}.")

    def down(self) -> None:
        if self.mount():
            self.down_by_force() if self.failure() else self.down_cleanly()
        self.kill()

    def down_cleanly(self) -> None:
        """Unmount it, and let the server finish."""
        raise NotImplementedError

    def down_by_force(self) -> None:
        raise NotImplementedError

    def kill(self) -> None:
        deadline = time.monotonic() + PATIENCE
        pids = self.processes()
        # A process loses its environment before it has closed its files, so wait by pid.
        while pids := [it.pid for it in map(processes.stat, pids) if it and it.state != "Z"]:
            if time.monotonic() > deadline:
                raise FsrigError(f"{self.subject}: the {self.server} (pids {pids}) is stuck. See dmesg.")
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.02)
            pids = list({*pids, *self.processes()})

    def _mount(self) -> None:
        given = self.record.get("env", {})
        plain = {"PATH": environment(given)["PATH"], "LC_ALL": "C", "HOME": str(Path.home())}
        make_folder(self.work_folder)
        with self._log.open("wb") as log, descendants.not_adopting():
            starter = subprocess.Popen(
                self.record["mount_command"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={**given, **plain, "FSRIG_SERVER": self._marker()},
                start_new_session=True,
                preexec_fn=_leave_session,
            )
            try:
                said = f"did not start (exit code {starter.wait(PATIENCE)})"
            except subprocess.TimeoutExpired:
                said = f"had not mounted {self.record['path']} after {PATIENCE:g} s"
                self.kill()
                starter.wait()
        if starter.returncode == UNSUPPORTED:
            cause = f"the {self.server} cannot run on this host. {self._last_output()}"
            raise Unsupported(f"{self.subject}: {cause}", cause)
        if starter.returncode or not self.mount():
            raise FsrigError(f"{self.subject}: the {self.server} {said}. {self._last_output()}")

    def _marker(self) -> str:
        return f"{self.record['uuid']}:{self.record['path']}"

    @property
    def _log(self) -> Path:
        return self.work_folder / "server.log"

    def _last_output(self) -> str:
        with contextlib.suppress(OSError), self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _LOG_TAIL))
            if text := " ".join(log.read(_LOG_TAIL).decode(errors="replace").split()):
                return f'Its last output: "{text}"'
        return "It printed nothing."


def _leave_session() -> None:
    # Most hosts kill nothing at logout. If this one does, the next sample reports the server's exit.
    with contextlib.suppress(FsrigError):
        session.leave("fsrig-server")
