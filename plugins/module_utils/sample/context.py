"""The context that an adapter gets for one sample."""

from __future__ import annotations

import contextlib
import os
import shlex
import time
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from .. import provided
from ..errors import Invalid, SampleError, Skipped
from ..files import opened, read_text
from ..filesystems import FILESYSTEMS
from ..layers.base import remount_commands
from ..linux import caches, tuning, udev
from ..linux.cgroups import Group
from ..linux.counters import Window
from ..linux.neighbours import Neighbours
from ..linux.stack_devices import StackDevices
from ..records import CommandRecord, RunnerJob, TaskRecord, WorkloadRecord, shipped_name
from ..words import expand
from .children import Process, Result, ending
from .kept import LIMIT, Kept
from .workspace import Workspace


def as_text(value: object) -> str:
    """A setting as a tool reads it: 2.0 seconds is "2", and true is "1"."""
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)


def with_env(known: Mapping[str, str], workload: WorkloadRecord) -> dict[str, str]:
    """These variables and the workload's `env`, whose values may refer to them."""
    return {**known, **{name: expand(value, known) for name, value in workload.get("env", {}).items()}}


class Context:
    """One pass over one sample. Commands are pinned and recorded, and their output is kept."""

    def __init__(
        self,
        job: RunnerJob,
        task: TaskRecord,
        workspace: Workspace,
        temp: Path,
        memo: dict[str, Any],
        state: Path,
    ) -> None:
        self.workload = job["workloads"][task["workload"]]
        self.settings = task["settings"]
        self.point = task["point"]
        self.job_text = next((text for text, ids in job["job_texts"].items() if task["id"] in ids), "")
        self.host = job["environment"]
        self.target = self.host["targets"][job["block"]["target"]]
        self.tools = self.host["tools"]
        self.mounted = job["block"]["mounted"]
        self.provided = self.mounted.get("provided", {})
        self.filesystem = FILESYSTEMS[self.mounted["type"]]
        self.layers, self.has_layer_cache = workspace.stack.layers, workspace.has_layer_cache
        self.cpus: list[int] = list(self.target["cpus"])
        # The bytes of memory for the sample and its page cache: the host's RAM, or the workload's limit.
        self.memory = self.host["memory"]
        self.cgroup: Group | None = None
        self.after_mount: list[Callable[[], None]] = []
        self.after_layer_step: list[Callable[[], None]] = []

        # On the target: `folder` is empty for each sample, and `shared` lasts for the block, like `memo`.
        self.folder = workspace.folder
        self.shared = workspace.shared
        self.memo = memo
        # Off the target, with a short path, and removed after the sample.
        self.temp = temp
        # The workload's `files`, if it has any.
        self.shipped = Path(self.tools.get(shipped_name(task["workload"]), {}).get("path", ""))

        self.proof: dict[str, Any] = {}
        self.flags: dict[str, str] = {}
        self.files: dict[str, str] = {}
        self.kept = Kept()
        self.processes: list[Process] = []
        self.steps: list[CommandRecord] = []
        self.windows: list[Window] = []
        # The samples that used this filesystem before this one.
        self.earlier = 0
        # Set in a monitor's pass, whose timings are thrown away.
        self.monitor: Any = None
        self.neighbours: Neighbours | None = None
        self._workspace = workspace
        self._state_dir = state
        self._timing = False

    @cached_property
    def stack_devices(self) -> StackDevices:
        return StackDevices.of(self.mounted)

    @property
    def devices(self) -> list[str]:
        """With no filesystem, the devices to measure. The stack's names for them also hold in a script."""
        if self.filesystem.has_files:
            return []
        layers = self.mounted["layers"]
        return layers[-1]["devices"] if layers else self.mounted["devices"]

    def variables(self, folder: Path | None = None) -> dict[str, str]:
        """The axes, fsrig's own variables and the workload's `env`."""
        known = {axis: as_text(self.settings.get(axis, value)) for axis, value in self.point.items()}
        known["FSRIG_DIR"] = str(folder or self.folder)
        known["FSRIG_SHARED"] = str(self.shared)
        if self.workload.get("files"):
            known["FSRIG_FILES"] = str(self.shipped)
        for number, device in enumerate(self.devices, 1):
            known["FSRIG_DEVICE" if number == 1 else f"FSRIG_DEVICE_{number}"] = device
        known["FSRIG_CPUS"] = ",".join(map(str, self.cpus))
        return with_env({**known, **provided.variables(self.provided)}, self.workload)

    def start(
        self,
        argv: Sequence[object],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        user: str | None = None,
        stdin: str | Path | None = None,
        cpus: Sequence[int] | None = None,
        before_exec: Callable[[], None] | None = None,
        keep_output: bool = True,
        merged: bool = False,
        step: str = "",
    ) -> Process:
        """Start a command in `folder`, on `cpus`, with `env` added to a plain environment.

        A Path as `stdin` is opened; a string is the input itself. Without `keep_output`, stdout goes
        to /dev/null. With `merged`, stdout has both streams in order, once the process's `finish` returns.
        """
        command = CommandRecord(
            argv=[str(word) for word in argv],
            env=provided.environment_of(self.provided, env),
            cwd=str(cwd or (self.folder if self._workspace.is_mounted else self.temp)),
            user=user,
            cpus=list(cpus or self.cpus),
            timed=self._timing,
        )
        if step:
            command["step"] = step
        output = self.temp / f"command-{len(self.processes)}"
        self.processes.append(Process(command, output, stdin, before_exec, keep_output, merged, self.cgroup))
        return self.processes[-1]

    def wait(self, process: Process, *, check: bool = True) -> Result:
        """Wait for a command. With `check`, any exit code but 0 fails the sample."""
        result = process.wait()
        if check and result.exit != 0:
            name = Path(process.argv[0]).name
            raise SampleError(f"{name} ended with {ending(result.exit)}: {result.output_tail}".rstrip(": "))
        strayed = set(result.cpus) - set(process.cpus)
        if process.timed and strayed:
            raise Invalid(
                f"`{shlex.join(process.argv)}` was pinned to CPUs {process.cpus} but moved to {result.cpus}."
            )
        return result

    def run(self, argv: Sequence[object], *, check: bool = True, **options: Any) -> Result:
        """`start`, then `wait`."""
        return self.wait(self.start(argv, **options), check=check)

    @contextlib.contextmanager
    def timed(self, *metrics: str) -> Iterator[Window]:
        """A measured phase. A sample's CPU load and device traffic are taken over all of its phases.

        Where there are several, each names the metrics that it times.
        """
        if not self.filesystem.has_files:
            # udev probes the device after an earlier write. Its reads must not count in this phase.
            udev.settle(5)
        if self.monitor:
            self.monitor.start()
        with contextlib.ExitStack() as stack:
            used = stack.enter_context(self.neighbours.watching()) if self.neighbours else {}
            own = self._layer_counters()
            window = Window(self.stack_devices, self.mounted["dax"], metrics)
            if not self.monitor:
                window.follow()
            self._timing = True
            try:
                yield window
            finally:
                self._timing = False
                window.close()
                self.windows.append(window)
        window.counts.update(used, **{name: it - own[name] for name, it in self._layer_counters().items()})
        if self.monitor:
            self.monitor.stop()

    def _layer_counters(self) -> dict[str, float]:
        return {name: value for layer in self.layers for name, value in layer.counters().items()}

    def write_file(self, name: str, text: str) -> Path:
        """Write an input, such as a job file, off the target. It is recorded with the sample."""
        path = self.temp / name
        path.write_text(text)
        self.files[str(path)] = text
        return path

    def keep(self, path: Path) -> None:
        """Send a file that the tool wrote back with the sample, whole, or flag that it was too large.

        It is read at once, so call this after the timed phase. A monitor's pass keeps nothing.
        """
        if not self.monitor and not self.kept.add(path):
            said = self.flags.get("not-kept") or (
                f"A sample's files may take {LIMIT >> 20} MiB once compressed, so have the tool write less."
            )
            self.flags["not-kept"] = f"{said} {path.name} ({path.stat().st_size} bytes) was left out."

    @contextlib.contextmanager
    def tuned(self, path: Path, value: str) -> Iterator[None]:
        """Change a setting of the host for a while. The old value is journalled first. It records no step."""
        if self.host["control_node"]:
            raise Skipped(f"This needs {path} changed, and fsrig never retunes the control node.")
        old = read_text(path)
        tuning.write(self._state_dir, path, value)
        try:
            yield
        finally:
            path.write_text(old)

    def sync(self) -> None:
        """Write out the target's dirty data, and no other filesystem's."""
        for command in self._workspace.sync():
            self.record_step(*command)

    def settle(self) -> None:
        """Sync, and flush the filesystem's deferred writes too, such as its log."""
        self.record_step(*self._workspace.settle())

    def drop_caches(self) -> None:
        """Empty the caches. That may take a remount, so nothing may be open on the target."""
        if not self.filesystem.on_device:
            raise Skipped(
                f"This needs a cold cache, and {self.filesystem.type} keeps its files only in the cache."
            )
        if self.host["control_node"] or self.has_layer_cache:
            if any(process.running() for process in self.processes):
                whose = "this stack" if self.has_layer_cache else "the control node"
                other = "stack" if self.has_layer_cache else "host"
                raise Skipped(
                    f"The cache of {whose} is emptied only by remounting the target, which the tool's server "
                    f"prevents. Measure a cold cache on another {other}."
                )
            self.remount()
        if self.host["control_node"]:
            # Where its filesystem has no direct I/O, a loop device's file is cached too.
            for loop in (it.disk for it in self.stack_devices.bottom if it.disk.read("loop/dio") == "0"):
                with contextlib.suppress(FileNotFoundError), opened(loop.backing_file) as descriptor:
                    os.fdatasync(descriptor)
                    caches.drop_file(Path(loop.backing_file))
        else:
            caches.drop_all()
            self.record_step("sh", "-c", f"sync; echo 3 > {caches.DROP_CACHES}")

    def remount(self) -> None:
        with self.unmounted():
            pass

    @contextlib.contextmanager
    def unmounted(self) -> Iterator[None]:
        """For an offline step such as fsck. After a failure, the runner mounts the target again."""
        self._workspace.unmount()
        mounts = [layer.record for layer in self._workspace.stack.mounts]
        for layer in reversed(mounts):
            for command in layer.get("down_commands", [["umount", layer["path"]]]):
                self.record_step(*command)
        yield
        self._workspace.mount()
        for layer in mounts:
            for command in remount_commands(layer):
                self.record_step(*command)
        for set_again in self.after_mount:
            set_again()

    def record_layer_step(self, *argv: object) -> None:
        """Record a layer's command for this sample, and apply again the settings that it resets."""
        self.record_step(*argv)
        for set_again in self.after_layer_step:
            set_again()

    def record_step(self, *argv: object) -> None:
        """Record what the runner did itself, as the command that would do the same."""
        now = time.monotonic()
        self.steps.append({"argv": [str(word) for word in argv], "started": now, "ended": now, "exit": 0})
