"""Taking one sample: the timed pass, then a pass for each monitor."""

from __future__ import annotations

import contextlib
import math
import os
import re
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

from .. import provided
from ..errors import FsrigError
from ..filesystems import FILESYSTEMS
from ..linux import counters, descendants, facts, neighbours
from ..monitors import MONITORS
from ..process import deadline
from ..records import Measurement, RawOutput, RunnerJob, TaskRecord
from ..safety import drive_state
from ..safety.state import Records
from ..sample import children
from ..sample.context import Context
from ..sample.workspace import Workspace
from ..tools import TOOLS, conditions, costs, course, extents, skipping, stored
from ..tools.base import Invalid, SampleError, TimedOut, Tool
from ..units import MIB, format_time
from . import cache
from .cores import Reservation
from .host import HostSettings
from .server import Server
from .steps import Steps

CLEAN_UP_SECONDS = 120
_WARNING = re.compile(r"^(?:\S+: )?(?:warning|note):.*", re.IGNORECASE | re.MULTILINE)


def _deadline(seconds: float) -> contextlib.AbstractContextManager[None]:
    reason = f"Still running after {format_time(seconds)}, so it was killed with all its children."
    return deadline(seconds, TimedOut(reason))


def _add_evidence(context: Context, tool: Tool, record: Measurement) -> None:
    """What the report needs to say why two samples differ."""
    record["phases"] = [costs.phase_record(window) for window in context.windows]
    record["details"] = {
        "timelines": [
            {"counters": it.timeline.record(), "throughput": it.throughput}
            for it in context.windows
            if it.timeline
        ]
    }
    read, stack = sum(window.device_read for window in context.windows), context.stack_devices
    if not stack.is_plain and all(window.counts_traffic for window in context.windows):
        context.proof.update(reached_read=read, copies=stack.copies)
    if read >= MIB and (
        size := extents.fragment_size(tool.working_folder()) or extents.fragment_size(context.shared)
    ):
        context.proof["fragment_size"] = size


def _flag_output(context: Context) -> None:
    warnings = []
    for process in context.processes:
        if process.was_cut:
            context.flags["output-cut"] = (
                f"{Path(process.argv[0]).name} printed too much to be read whole, so only "
                "the start and the end were read. Any error or figure between them was missed."
            )
        for path in (process.stderr_path, process.stdout_path) if process.timed else ():
            warnings += _WARNING.findall(children.ends(path))
    if warnings:
        context.flags.setdefault("tool-warning", " ".join(dict.fromkeys(warnings))[:600])


def _used(context: Context) -> int:
    """Of the filesystem itself, since a FUSE server that lacks statfs reports zeros."""
    return stored.used_bytes(Path(context.mounted["path"]))


def _space_used(context: Context, tool: Tool, before: int | None) -> dict[str, float]:
    """Call this once the target is synced. `before` is None where the stack has no filesystem."""
    if "space_used" not in costs.offered(type(tool), context.workload):
        return {}
    if before is None:
        context.proof.setdefault("absent", {})["space_used"] = "The stack has no filesystem."
        return {}
    return {"space_used": _used(context) - before}


class Sampler:
    """Takes the samples of one block. `broken` says why the block cannot go on, if it cannot."""

    def __init__(self, job: RunnerJob, state_dir: Path) -> None:
        self._job, self._state_dir = job, state_dir
        self._workspace = Workspace(job["block"], state_dir)
        self._steps = Steps(self._workspace)
        self._server = Server(self._workspace)
        self._cores = Reservation(job.get("reserve", []), state_dir)
        self._memo: dict[str, Any] = {}
        self._used = 0
        self.broken = ""

    def take(self, task: TaskRecord) -> Measurement:
        started, clock = time.time(), self._clock()
        if task["skip"]:
            record: Measurement = {"status": "skipped", "reason": task["skip"]}
        else:
            self._cores.before_sample()
            record = self._pass(task, None)
            record["proof"] = {**record["proof"], **self._cores.proof()}
            for name in self._job["workloads"][task["workload"]]["monitors"]:
                if record["status"] == "ok" and not self.broken:
                    self._observe(task, name, record)
            self._prove_precondition(record)
        seconds, kernel = self._clock() - clock, os.uname().release
        return {"id": task["id"], "kernel": kernel, "started": started, "seconds": seconds, **record}

    def close(self) -> None:
        # If the mount is no longer the block's, the next step that looks at it says so.
        with contextlib.suppress(SampleError, FsrigError, OSError):
            self._workspace.close()
        with contextlib.suppress(FsrigError):
            self._server.close()

    def _prove_precondition(self, record: Measurement) -> None:
        block = self._job["block"]
        target = self._job["environment"]["targets"][block["target"]]
        is_used = FILESYSTEMS[block["mounted"]["type"]].on_device
        if (
            is_used
            and target.get("precondition")
            and not drive_state.current(target, Records(self._state_dir))
        ):
            self.broken = (
                f'target "{target["name"]}" was sent a discard, so it is no longer preconditioned. Stop what '
                "sent it, such as a script or fstrim.timer. Resuming the run preconditions it again."
            )
            record["status"], record["reason"], record["metrics"] = "invalid", self.broken, {}

    def _clock(self) -> float:
        """The sample's clock. It pauses during `setup`, whose time belongs to the block."""
        return time.monotonic() - self._steps.setup_seconds

    def _observe(self, task: TaskRecord, name: str, record: Measurement) -> None:
        seen = self._pass(task, name)
        record["raw"] += [{**output, "monitor": name} for output in seen["raw"]]
        if seen["status"] == "ok":
            record["metrics"].update(seen["metrics"])
            record["monitors"].update(seen["monitors"])
            record["details"].update(seen["details"])
        else:
            flag = "monitor-skipped" if seen["status"] == "skipped" else "monitor-failed"
            record["flags"][flag] = f"{name}: {seen['reason']}"

    def _pass(self, task: TaskRecord, monitor: str | None) -> Measurement:
        record: Measurement = {"status": "ok", "reason": "", "metrics": {}, "monitors": {}}
        raw: list[RawOutput] = []
        with tempfile.TemporaryDirectory(prefix="fsrig-", dir="/tmp") as temp:
            # Database servers, under their own users, keep their sockets here.
            Path(temp).chmod(0o755)
            context = Context(self._job, task, self._workspace, Path(temp), self._memo, self._state_dir)
            context.earlier = self._used
            settings = HostSettings(context, self._state_dir)
            try:
                skipping.require_stack(context, TOOLS[context.workload["tool"]])
                proving = provided.proving(context.provided, context.proof)
                with proving, self._steps.around(context), settings.applied():
                    self._measure(context, task["timeout"], monitor, record)
                if not monitor:
                    record["metrics"].update(self._steps.metrics(context, record["metrics"]))
                for name, value in record["metrics"].items():
                    if value is not None and not math.isfinite(value):
                        raise Invalid(f"The tool gave {value} for {name}.")
            except SampleError as error:
                record["status"], record["reason"] = error.status, str(error)
            except (FsrigError, OSError) as error:
                record["status"], record["reason"] = "failed", str(error)
            except Exception as error:
                record["status"], record["reason"] = (
                    "failed",
                    f"fsrig's adapter for the tool failed: {error!r}",
                )
                raw.append({"argv": [], "stdout": "", "stderr": traceback.format_exc()})
            finally:
                self._tidy(record)
                self._put_back(settings)
            if record["status"] != "ok":
                record["metrics"] = {}
            self._used += bool(context.processes)
            return {
                **record,
                "proof": context.proof,
                "flags": context.flags,
                "files": context.files,
                "commands": [process.record() for process in context.processes],
                "steps": context.steps,
                "raw": [*children.outputs(context.processes), *context.kept.files, *raw],
            }

    def _measure(self, context: Context, timeout: float, monitor: str | None, record: Measurement) -> None:
        context.cpus = conditions.cpus_at(context.workload, context.point, context.host, context.target)
        context.proof.update(self._workspace.prove_mount(), cpus=context.cpus, page_size=None)
        if wanted := self._job.get("kernel"):
            context.proof["kernel"] = running = facts.running_kernel()
            if running != wanted:
                raise Invalid(
                    f"The host runs {' '.join(map(str, running.values()))}, not the block's kernel."
                )
        self._workspace.make_folders()
        context.proof["dax"] = self._workspace.prove_dax()
        tool = TOOLS[context.workload["tool"]](context)
        try:
            with self._server.in_sample(context, timeout), _deadline(timeout), contextlib.ExitStack() as undo:
                if monitor:
                    context.monitor = MONITORS[monitor](context)
                else:
                    host = context.host["cpu"]["cpus"]
                    context.neighbours = neighbours.Neighbours(
                        context.cpus,
                        host,
                        context.stack_devices,
                        lambda: [pid for layer in context.layers for pid in layer.processes()],
                    )
                skipping.require_memory(context, tool)
                self._server.prove_fsync(context, tool)
                tool.prepare()
                self._steps.before(context, tool.working_folder())
                # What earlier work left dirty would be written during this sample.
                self._workspace.sync()
                used = _used(context) if context.filesystem.has_files else None
                undo.enter_context(self._workspace.stack.around_sample(context.record_layer_step))
                cache.bring_about(context)
                values = dict(tool.measure())
                self._workspace.prove_mount()
                tool.prove(values)
                skipping.explain_traffic(context)
                cache.prove(context)
                cache.prove_direct(context, tool)
                if monitor:
                    values, record["monitors"][monitor] = context.monitor.result()
                    record["details"] = context.monitor.details()
                else:
                    if context.filesystem.has_files:
                        self._workspace.sync()
                    values = {**counters.totals(context.windows), **costs.of_sample(context, tool), **values}
                    values.update(course.of_sample(context, tool))
                    values.update(_space_used(context, tool, used))
                    stored.prove(context, tool.working_folder())
                    _add_evidence(context, tool, record)
        finally:
            try:
                with _deadline(CLEAN_UP_SECONDS), contextlib.ExitStack() as last:
                    if context.monitor:
                        last.callback(context.monitor.close)
                    tool.clean_up()
            except (SampleError, FsrigError, OSError) as error:
                context.flags["clean-up"] = f"The tool did not shut down cleanly: {error}"
        _flag_output(context)
        if context.neighbours and self._job.get("watches_others"):
            context.proof["others"] = taken = context.neighbours.result()
            if said := neighbours.sentence(taken):
                context.flags[neighbours.FLAG] = said
        record["metrics"] = dict(values)

    def _put_back(self, settings: HostSettings) -> None:
        try:
            settings.put_back()
        except (FsrigError, OSError) as error:
            self.broken = self.broken or str(error)

    def _tidy(self, record: Measurement) -> None:
        if said := self._server.failure():
            # The tool's own error, if it had one, follows from this.
            record["status"], record["reason"] = "failed", said
        stuck = descendants.kill_all()
        if stuck:
            self.broken = f"Processes {stuck} cannot be killed: they are stuck in the kernel. See dmesg."
            return
        try:
            self._server.revive()
            self._workspace.mount()
            self._workspace.clear_folder()
        except (SampleError, FsrigError, OSError) as error:
            self.broken = f"The target is not fit for another sample: {error}"
