"""A workload's `host` settings around one pass: journalled, set, read back, and put back."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

from ..errors import FsrigError
from ..linux import knobs, tuning, zfs
from ..linux.cgroups import Group
from ..linux.knobs import Knob
from ..sample.context import Context, as_text
from ..tools import conditions
from ..tools.base import Invalid, SampleError, Skipped
from ..units import format_size


def _order(key: str) -> tuple[int, tuple[int, str]]:
    """A sort key that puts a setting before those that writing it resets."""
    part, _, name = key.partition(".")
    return ("memory", "thp", "sysctl", "queue", "sysfs").index(part), knobs.queue_order(name)


class HostSettings:
    """The steps that it records are functions of templates/host-settings.sh.j2."""

    def __init__(self, context: Context, state_dir: Path) -> None:
        self._context, self._state_dir = context, state_dir
        typed = conditions.by_key(context.workload.get("host", {}))
        self._wanted = {
            key: as_text(conditions.value_at(typed[key], context.point)) for key in sorted(typed, key=_order)
        }
        self._limit = conditions.memory_at(context.workload.get("host", {}), context.point)
        self._journalled: set[Path] = set()
        self._in_effect: list[tuple[str, Knob, str]] = []

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Apply the settings. `put_back` is separate, as it must wait for the sample's processes to exit."""
        if self._wanted:
            self._context.proof["host"] = {}
        for key, typed in self._wanted.items():
            try:
                self._limit_memory() if key == "memory" else self._set(key, typed)
            except (FsrigError, OSError) as error:
                shown = format_size(self._limit) if key == "memory" and self._limit else typed
                raise Skipped(f"host.{key} cannot be {shown}: {error}") from None
        self._prove(Skipped, "the workload's other settings changed it")
        try:
            yield
        except Exception:
            self._name_kills()
            raise
        self._name_kills()
        self._prove(Invalid, "something changed it during the sample")

    def put_back(self) -> None:
        if self._journalled:
            tuning.restore(self._state_dir, only=self._journalled)

    def _set(self, key: str, typed: str) -> None:
        context, (part, _, name) = self._context, key.partition(".")
        if part == "thp":
            self._turn(key, knobs.thp(), knobs.thp_mode(typed))
        elif part == "sysctl":
            self._turn(key, knobs.sysctl(name), typed)
        elif part == "sysfs":
            self._set_in_filesystem(key, *knobs.type_and_file(name), typed)
        elif not context.filesystem.on_device:
            context.proof["host"][key] = f"not set: {context.mounted['type']} has no queue"
        elif name == "read_ahead_kb" and (
            own := knobs.own_read_ahead(context.mounted["type"], context.mounted.get("uuid", ""))
        ):
            self._turn(key, own, typed)
            context.after_mount.append(lambda: self._turn(key, own, typed))
        else:
            self._set_in_queues(key, name, typed)
            if not knobs.is_of_requests(name):
                # Taking or removing a snapshot reloads the volume, which resets its read-ahead.
                context.after_layer_step.append(lambda: self._set_in_queues(key, name, typed))

    def _set_in_queues(self, key: str, name: str, typed: str) -> None:
        """A layer's device hands its I/O straight on, so only the bottom devices queue requests."""
        context, which = self._context, "requests" if knobs.is_of_requests(name) else "top"
        devices = context.stack_devices.bottom if which == "requests" else context.stack_devices.top
        found = [knob for device in devices for knob in knobs.queue(device, name, typed)]
        for knob in found:
            self._write(key, knob, knob.spelt(typed))
        if found:
            context.record_step("tune_queue", which, name, found[0].spelt(typed))
        else:
            context.proof["host"][key] = "none"

    def _set_in_filesystem(self, key: str, only: str, name: str, typed: str) -> None:
        context, mounted = self._context, self._context.mounted
        kind = mounted["type"]
        if only not in ("", kind):
            context.proof["host"][key] = f"not set: it is for {only}"
            return
        knob = knobs.of_filesystem(kind, mounted["device"], mounted.get("uuid", ""), name)

        def turn() -> None:
            self._write(key, knob, knob.spelt(typed))
            context.record_step("tune_fs", knobs.DRIVERS[kind], mounted["device"], name, knob.spelt(typed))

        turn()
        context.after_mount.append(turn)

    def _turn(self, key: str, knob: Knob, typed: str) -> None:
        self._write(key, knob, knob.spelt(typed))
        others = (path for path in knob.resets if path != knob.path)
        self._context.record_step("tune", knob.path, knob.spelt(typed), *others)

    def _write(self, key: str, knob: Knob, text: str) -> None:
        context = self._context
        if not knob.has(text):
            if context.host["control_node"] and not conditions.is_own(key, context.target["kind"]):
                raise FsrigError("fsrig never retunes the control node.")
            paths = (knob.resets or [knob.path])[::-1]
            self._journalled.update(paths)
            tuning.note(self._state_dir, paths)
            try:
                tuning.put(knob.path, text)
                refusal = "" if knob.has(text) else f"the kernel keeps {knob.path} at"
            except OSError as error:
                refusal = f"the kernel refused it ({error.strerror}), and {knob.path} is"
            if refusal:
                choices = f" Choose from: {', '.join(knob.choices)}." if knob.choices else ""
                raise FsrigError(f"{refusal} {tuning.value(knob.path)}.{choices}")
        self._in_effect.append((key, knob, text))

    def _limit_memory(self) -> None:
        """A sample without a limit gets a cgroup too, so that the limit is all that differs."""
        context, limit, group = self._context, self._limit, Group.for_this_process()
        for layer in (it for it in context.layers if limit and it.no_memory_limit):
            raise FsrigError(f"{layer.no_memory_limit}.")
        if limit and limit > context.memory:
            raise FsrigError(f"this host has {format_size(context.memory)}.")
        self._journalled.add(group.path)
        tuning.note_cgroup(self._state_dir, group.path)
        group.make(limit)
        if limit and not group.holds_to(limit):
            raise FsrigError(f"fsrig itself runs in a cgroup of {format_size(group.limit() or 0)}.")
        if limit and context.mounted["type"] == "zfs":
            self._limit_arc(limit)
        # A cached page stays charged to whoever brought it in, and so would be outside the limit.
        if context.filesystem.on_device:
            context.drop_caches()
        context.cgroup, context.memory = group, limit or context.memory
        context.record_step("limit_memory", limit or "max")

    def _limit_arc(self, limit: int) -> None:
        """ZFS's cache is charged to no cgroup, so it gets the same limit for itself."""
        context = self._context
        for path, in_effect, wanted in zfs.arc_limits(limit):
            if context.host["control_node"]:
                raise FsrigError("it would limit ZFS's cache, and fsrig never retunes the control node.")
            self._journalled.add(path)
            tuning.note_automatic(self._state_dir, path, str(in_effect))
            tuning.put(path, str(wanted))
            context.record_step("tune_arc", path.name.rpartition("_")[2], wanted)
        if (found := zfs.arc()["c_max"]) > limit:
            raise FsrigError(f"ZFS keeps the limit of its cache at {format_size(found)}.")
        context.proof["host"]["arc_max"] = found

    def _prove(self, failure: type[SampleError], cause: str) -> None:
        for key, knob, text in self._in_effect:
            self._context.proof["host"][key] = found = tuning.value(knob.path)
            if not knob.has(text):
                raise failure(f"host.{key} was set to {text}, but {cause}: {knob.path} is {found}.")
        if group := self._context.cgroup:
            self._context.proof["host"].update(memory=group.limit(), memory_peak=group.peak())
            if self._limit and not group.holds_to(self._limit):
                raise failure(f"host.memory was set to {format_size(self._limit)}, but {cause}.")

    def _name_kills(self) -> None:
        """Report OOM kills, even if the tool went on: it then measured less than it reports."""
        group = self._context.cgroup
        if group and group.kills():
            if not self._limit:
                raise SampleError("Out of memory: the kernel killed a process of the sample. See dmesg.")
            raise SampleError(
                "Out of memory: the kernel killed a process of the sample at its limit of "
                f"{format_size(self._limit)}. Raise host.memory, or make the tool use less memory."
            )
