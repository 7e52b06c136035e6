"""What a layer of a stack is. The class plans one as a record; an instance works from that record alone."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable, ClassVar, Mapping

from ..errors import FsrigError, Invalid
from ..files import make_folder, sync_folder
from ..linux import caches, kernel_log, support, usage
from ..linux.mounts import Mount, mount_of, mounts
from ..process import run
from ..records import LayerRecord, Target


class Unmountable(FsrigError):
    """The kernel has refused a mount."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


class Unsupported(Unmountable):
    """The layer has found that this host cannot run it."""


def remount_commands(record: LayerRecord) -> list[list[str]]:
    return [*record.get("reopen_commands", []), record["mount_command"]]


class Layer:
    name: ClassVar[str]
    place: ClassVar[str] = ""  # the recipe's key that lists it: under or over
    keys: ClassVar[Mapping[str, Callable[[object], object]]] = {}  # each with what reads its value
    required: ClassVar[tuple[str, ...]] = ()  # of its keys
    packages: ClassVar[list[str]] = []
    drivers: ClassVar[tuple[str, ...]] = ()
    has_label: ClassVar[bool] = False  # writes the stack's UUID to the devices below
    has_cache: ClassVar[bool] = False  # one that only a remount empties
    in_memory: ClassVar[bool] = False  # loses its files when it is taken down
    no_memory_limit: ClassVar[str] = ""  # why a sample on it can have none
    exempt_from: ClassVar[tuple[str, ...]] = ()  # the laws of verdicts/laws.py that do not hold above it

    work_folder: Path  # off the target, and removed when the stack is unwound

    def __init__(self, record: LayerRecord, subject: str) -> None:
        self.record, self.subject = record, subject
        self.measured: Any = {}  # the time and the traffic of mkfs

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        """Its `commands`, and what it gives upwards in place of the `devices` or the `folder` below."""
        raise NotImplementedError

    @classmethod
    def needs(cls, settings: Any) -> list[str]:
        """The names under which its packages are listed."""
        return [cls.name] if cls.place else []

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        """Why this host cannot build it."""
        return None

    def is_up(self) -> bool:
        """Whether it is there, and fsrig's. The journal also lists layers that a crash has taken down."""
        raise NotImplementedError

    def up(self, is_new: bool) -> None:
        """Make it, or bring back the one that was made before."""
        raise NotImplementedError

    def prove(self) -> None:
        """Raise Invalid unless it still is what was planned."""
        raise NotImplementedError

    def down(self) -> None:
        raise NotImplementedError

    def processes(self) -> list[int]:
        """The pids of its server. Their work is part of a sample's."""
        return []

    def counters(self) -> dict[str, float]:
        """Its own, such as the hits of its cache. They only grow."""
        return {}

    def ignores_direct(self) -> str:
        """Why O_DIRECT has no effect on it, if it has none."""
        return ""

    def run(self, command: list[str], stdin: str = "") -> None:
        done = run(command, stdin=stdin, ok=None, env=self.record.get("env"))
        if done.returncode != 0 or (command[0] == "xfs_io" and done.stderr):
            # The usage text that follows would bury the cause.
            said = " ".join((done.stderr or done.stdout).split("Usage:")[0].split())[:600].rstrip(".")
            raise FsrigError(f"{self.subject}: `{' '.join(command)}` failed: {said}. Correct the recipe.")


class MountLayer(Layer):
    """One that is mounted. Its `mount_command` is by default: mount -t TYPE [-o OPTIONS] SOURCE PATH."""

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        kind = getattr(settings, "type", cls.name)
        lacking = f"this kernel has no {kind}. Boot one that has, or leave it out."
        return None if support.has_filesystem(kind) else lacking

    def is_own(self, mount: Mount) -> bool:
        """Without a device, its source marks it as fsrig's."""
        return (mount["type"], mount["source"]) == (self.name, f"fsrig-{self.name}")

    def mount(self) -> Mount | None:
        """Its entry in the mount table, even if another mount hides it."""
        return next((it for it in mounts() if it["path"] == self.record["path"] and self.is_own(it)), None)

    def is_up(self) -> bool:
        return self.mount() is not None

    def sources(self) -> list[str]:
        """What the mount table may show as its source."""
        return [self.record["mount_command"][-2]]

    def live_options(self) -> list[str]:
        """As the kernel shows them: it adds, drops and respells some."""
        return mount_of(self.record["path"])["options"]

    def up(self, is_new: bool) -> None:
        record = self.record
        for command in record["commands"] if is_new else remount_commands(record):
            self._mount() if command == record["mount_command"] else self.run(command)
        record.setdefault("options", self.live_options())
        if not Path(record["folder"]).exists():
            make_folder(Path(record["folder"]))
            sync_folder(Path(record["path"]))

    def prove(self) -> None:
        folder, command = self.record["folder"], self.record["mount_command"]
        kind, source, mount = command[2], command[-2], mount_of(folder)
        if not Path(folder).is_dir():
            raise Invalid(f"{folder} is gone: {source} is no longer mounted there.")
        if os.path.realpath(mount["source"]) not in map(os.path.realpath, self.sources()):
            raise Invalid(f"{folder} is on {mount['source']}, not on {source}.")
        if mount["type"] != kind:
            raise Invalid(f"{folder} is on {mount['type']}, not on {kind}.")
        if changed := set(self.live_options()) ^ set(self.record["options"]):
            raise Invalid(f"The mount options changed since the block began: {', '.join(sorted(changed))}.")

    def down(self) -> None:
        usage.unmount(self.subject, self.record["path"])

    def sync(self) -> list[str]:
        """Write its dirty data to the layer below. Returns the command that would do the same."""
        caches.sync_filesystem(Path(self.record["folder"]))
        return ["sync", "-f", self.record["folder"]]

    def _mount(self) -> None:
        command = self.record["mount_command"]
        with kernel_log.following() as said:
            if (done := run(command, ok=None)).returncode != 0:
                cause = said(command[2]) or " ".join(done.stderr.split())
                raise Unmountable(
                    f"{self.subject} cannot be mounted as {command[2]} with the options "
                    f'"{"".join(command[4:-2])}": {cause.rstrip(".")}. Correct the recipe.',
                    cause.rstrip("."),
                )
