"""A command that a sample starts, and its output."""

from __future__ import annotations

import contextlib
import mmap
import os
import pwd
import struct
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Callable, Sequence

from ..errors import SampleError
from ..linux.cgroups import Group
from ..linux.descendants import kill_all, own_children
from ..linux.processes import status
from ..linux.topology import parse_list
from ..process import environment
from ..records import CommandRecord, RawOutput

# A sample keeps this much of the start of a stream, and as much of its end.
KEPT = 512 * 1024
# The most bytes of a stream that an adapter gets as a string. Non-ASCII text can take four times the memory.
WHOLE = 8 * 1024 * 1024
# Runs a script of the study's.
BASH = ("bash", "-eo", "pipefail", "-c")


@dataclass(frozen=True)
class Result:
    """A finished command. Output is read on demand; past WHOLE bytes, only both ends are returned."""

    exit: int  # negative for a signal
    stdout_path: Path
    stderr_path: Path
    seconds: float
    cpus: list[int]  # its affinity as it ended
    cut: set[Path] = field(default_factory=set)  # the streams that were returned with their middle cut out

    @property
    def stdout(self) -> str:
        return self._text(self.stdout_path)

    @property
    def stderr(self) -> str:
        return self._text(self.stderr_path)

    @property
    def output_tail(self) -> str:
        return (ends(self.stderr_path).strip() or ends(self.stdout_path).strip())[-400:]

    def _text(self, path: Path) -> str:
        size = path.stat().st_size
        if size <= WHOLE // 4 or (size <= WHOLE and path.read_bytes().isascii()):
            return path.read_text(errors="replace")
        self.cut.add(path)
        return ends(path)


class Process:
    """A pinned command whose output goes to files, so that nothing wakes the runner while it is timed."""

    def __init__(
        self,
        command: CommandRecord,
        output: Path,
        stdin: str | Path | None,
        before_exec: Callable[[], None] | None,
        keep_output: bool,
        merged: bool,
        cgroup: Group | None = None,
    ) -> None:
        self._command = command
        self.argv, self.cpus, self.timed = command["argv"], command["cpus"], command["timed"]
        self.step = command.get("step")
        self.stdout_path, self.stderr_path = output.with_suffix(".out"), output.with_suffix(".err")
        if not keep_output:
            command["discards_stdout"] = True
        if isinstance(stdin, Path):
            command["stdin_file"] = str(stdin)
        elif stdin is not None:
            command["stdin"] = stdin
            output.with_suffix(".in").write_text(stdin)
            stdin = output.with_suffix(".in")
        account = pwd.getpwnam(command["user"] or pwd.getpwuid(os.getuid()).pw_name)
        # Joining a cgroup can block. The child reports that wait, which is left out of the command's time.
        waited = mmap.mmap(-1, struct.calcsize("d"))

        def enter() -> None:
            if cgroup:
                began = time.monotonic()
                cgroup.procs.write_text("0")
                struct.pack_into("d", waited, 0, time.monotonic() - began)
            os.sched_setaffinity(0, self.cpus)
            if before_exec:
                before_exec()
            if account.pw_uid != os.getuid():
                os.initgroups(account.pw_name, account.pw_gid)
                os.setgid(account.pw_gid)
                os.setuid(account.pw_uid)

        # Nothing else is inherited: a stray PGHOST or PMEM_IS_PMEM_FORCE would change what is measured.
        plain = {"PATH": environment()["PATH"], "LC_ALL": "C", "HOME": account.pw_dir}
        self._result: Result | None = None
        with contextlib.ExitStack() as stack:
            out: IO[bytes] = stack.enter_context(self.stdout_path.open("wb"))
            err: IO[bytes] = stack.enter_context(self.stderr_path.open("wb"))
            if merged:
                # One pipe keeps the order. One file would be emptied by a script's `> /dev/stderr`.
                self._copier = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=out, env=plain)
                assert self._copier.stdin
                out = err = stack.enter_context(self._copier.stdin)
            source = stack.enter_context((stdin or Path(os.devnull)).open("rb"))
            self._started = time.monotonic()
            try:
                self._child = subprocess.Popen(
                    self.argv,
                    stdin=source,
                    stdout=out if keep_output else subprocess.DEVNULL,
                    stderr=err,
                    cwd=command["cwd"],
                    env={**plain, **command["env"]},
                    preexec_fn=enter,
                )
            except (OSError, subprocess.SubprocessError) as error:
                raise SampleError(f"Could not start {self.argv[0]}: {error}") from None
        self._started += struct.unpack_from("d", waited)[0]
        self.pid = self._child.pid

    def stderr_contains(self, words: str) -> bool:
        """Whether the start or the end of its standard error has these words so far."""
        return words in ends(self.stderr_path)

    def running(self) -> bool:
        if self._result:
            return False
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG) is None

    def send_signal(self, number: int) -> None:
        if self.running():
            os.kill(self.pid, number)

    def wait(self) -> Result:
        if self._result is None:
            # Do not reap it yet, so that /proc still has its CPU affinity.
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            seconds = time.monotonic() - self._started
            cpus = parse_list(status(self.pid, "Cpus_allowed_list"))
            self._result = Result(self._child.wait(), self.stdout_path, self.stderr_path, seconds, cpus)
        return self._result

    def finish(self) -> list[str]:
        """Flush the output of a merged command that ran alone. Kills and names its leftover processes."""
        left = [each.name for each in own_children() if each.pid != self._copier.pid and each.state != "Z"]
        try:
            if self._copier.wait(timeout=1 if left else None):
                raise SampleError(f"The output could not be saved in {self.stdout_path.parent}. Is it full?")
        except subprocess.TimeoutExpired:
            kill_all()
        return left

    @property
    def was_cut(self) -> bool:
        return bool(self._result and self._result.cut)

    def record(self) -> CommandRecord:
        result, started = self._result, self._started
        code, ended = (result.exit, started + result.seconds) if result else (None, None)
        return {**self._command, "exit": code, "started": started, "ended": ended}


def ending(code: int) -> str:
    return f"exit code {code}" if code > 0 else f"signal {-code}"


def outputs(processes: Sequence[Process]) -> list[RawOutput]:
    """The raw output of a pass. All long streams together are cut to the size of two long streams."""
    sizes = [path.stat().st_size for each in processes for path in (each.stdout_path, each.stderr_path)]
    long = sum(size > KEPT // 32 for size in sizes)
    kept = 2 * KEPT // max(2, long)
    found = []
    for each in processes:
        stdout, stderr = ends(each.stdout_path, kept), ends(each.stderr_path, kept)
        found.append(RawOutput(argv=each.argv, stdout=stdout, stderr=stderr))
        if each.step:
            found[-1]["step"] = each.step
    return found


def ends(path: Path, kept: int = KEPT) -> str:
    with path.open("rb") as stream:
        text = stream.read(kept)
        left_out = path.stat().st_size - 2 * kept
        if left_out > 0:
            stream.seek(left_out, os.SEEK_CUR)
            text += f"\n[{left_out} bytes left out]\n".encode()
        return (text + stream.read(kept)).decode(errors="replace")
