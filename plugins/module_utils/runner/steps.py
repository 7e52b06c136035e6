"""A workload's untimed scripts: `setup` once a block, and `before` and `after` each pass over a sample."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Collection, Iterator, Mapping

from .. import provided
from ..errors import FsrigError
from ..files import sha256_of
from ..linux import descendants
from ..process import deadline
from ..records import CommandRecord, WorkloadRecord
from ..sample.children import BASH, ending
from ..sample.context import Context
from ..sample.workspace import Workspace
from ..tools import command
from ..tools.base import Invalid, SampleError, TimedOut, time_limit
from ..units import format_time
from ..words import REFERENCE


class Steps:
    """The steps of one block. The planner gives a `setup` a block to itself, so there is at most one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._setup: list[CommandRecord] = []
        self._failure: Exception | None = None
        self._folder: Path | None = None
        self._after_output: Path | None = None
        self.setup_seconds = 0.0

    @contextlib.contextmanager
    def around(self, context: Context) -> Iterator[None]:
        """One pass. `after` runs if the pass got as far as `before`, so that it can undo what that did."""
        self._folder = self._after_output = None
        _prove_files(context)
        if context.workload.get("setup"):
            self._set_up(context)
        try:
            yield
        except Exception:
            try:
                self._after(context)
            except (SampleError, FsrigError, OSError) as error:
                context.flags["clean-up"] = str(error)
            raise
        self._after(context)

    def before(self, context: Context, folder: Path) -> None:
        self._folder = folder
        if script := context.workload.get("before"):
            _run(context, "before", script, folder, context.variables(folder))

    def _after(self, context: Context) -> None:
        if (script := context.workload.get("after")) and self._folder and not descendants.kill_all():
            self._workspace.mount()
            self._workspace.prove_mount()
            self._after_output = _run(context, "after", script, self._folder, context.variables(self._folder))

    def metrics(self, context: Context, known: Collection[str]) -> dict[str, float]:
        """The study's own metrics that the tool has not given, from the output of `after`."""
        wanted = {name: it for name, it in command.picked(context.workload).items() if name not in known}
        if not self._after_output or not wanted:
            return {}
        with self._after_output.open(errors="replace") as output:
            return command.parse(output, wanted)

    def _set_up(self, context: Context) -> None:
        if self._setup or self._failure:
            # Each sample's script starts from mkfs.
            context.steps += self._setup
        else:
            began = time.monotonic()
            try:
                self._workspace.prove_mount()
                self._workspace.make_folders()
                script = context.workload["setup"] or ""
                with provided.for_whole_block(context.provided):
                    _run(context, "setup", script, context.shared, _for_setup(context))
            except (SampleError, FsrigError, OSError) as error:
                # A failed setup is not retried, because it may have left partial files.
                self._failure = error
            self._setup = [*(process.record() for process in context.processes), *context.steps]
            self.setup_seconds = time.monotonic() - began
        if self._failure:
            raise self._failure


def _for_setup(context: Context) -> dict[str, str]:
    """The task as `setup` sees it, without the axes whose values vary within the block."""
    varying = set(context.point).difference(context.workload.get("setup_axes", ()))
    for name, value in context.workload.get("env", {}).items():
        if any((braced or bare) in varying for braced, bare in REFERENCE.findall(value)):
            varying.add(name)
    return {name: value for name, value in context.variables(context.shared).items() if name not in varying}


def _limit(workload: WorkloadRecord, step: str) -> float:
    estimate = workload.get("step_estimates", {}).get(step)
    return (estimate is None and workload.get("timeout")) or time_limit(estimate)


def _run(context: Context, step: str, script: str, folder: Path, env: Mapping[str, str]) -> Path:
    """Returns the file that has its output."""
    is_read = step == "after" and bool(command.picked(context.workload))
    seconds = _limit(context.workload, step)
    late = TimedOut(
        f"`{step}` was still running after {format_time(seconds)}, so it was killed. "
        f"If it needs longer, give its time: estimate: {{{step}: ...}}"
    )
    servers = {child.pid for child in descendants.own_children()}
    with deadline(seconds, late):
        process = context.start([*BASH, script], env=env, cwd=folder, step=step, merged=is_read)
        result = process.wait()
        left = process.finish() if is_read else []
        if result.exit:
            raise SampleError(f"`{step}` ended with {ending(result.exit)}: {result.output_tail}".rstrip(": "))
        if left := sorted(set(left)) or _left_running(servers):
            raise SampleError(
                f"`{step}` ended while {', '.join(left)} still ran, whose work would have been measured "
                "with the tool's. Wait for it in the script, or start it in `run`."
            )
        if context.filesystem.has_files:
            context.settle()
    return result.stdout_path


def _left_running(servers: set[int]) -> list[str]:
    """A process that only passes on output, as in `> >(tee log)`, gets a second to end."""
    until = time.monotonic() + 1
    while True:
        left = {it.name for it in descendants.own_children() if it.pid not in servers and it.state != "Z"}
        if not left or time.monotonic() > until:
            return sorted(left)
        time.sleep(0.02)


def _prove_files(context: Context) -> None:
    for name, shipped in context.workload.get("files", {}).items():
        path = context.shipped / name
        if not path.is_file() or sha256_of(path) != shipped["sha256"]:
            raise Invalid(
                f"{path} is no longer the study's file. Have scripts change only copies of what is in "
                f"$FSRIG_FILES. To have it shipped again, remove {context.shipped.parent} and resume the run."
            )
