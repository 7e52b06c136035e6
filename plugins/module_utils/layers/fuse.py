"""Any FUSE server. Its script `run` mounts $FSRIG_UPPER, and keeps the files in $FSRIG_LOWER."""

from __future__ import annotations

import time
from typing import Any, ClassVar

from ..errors import FsrigError
from ..linux import package_names, support, usage
from ..process import run
from ..records import LayerRecord, Target
from . import served

# Takes the study's script and the two folders. A server may stay in the foreground or daemonize.
# It inherits a lock, with which a sample's script waits for it to exit.
_START = """export FSRIG_LOWER="$1" FSRIG_UPPER="$2"
report='bash -eo pipefail -c "$0"; code=$?; [ $code = 0 ] || echo "exit code $code"; exit $code'
setsid flock --shared "$1" sh -c "$report" "$0" &
server=$!
until findmnt --nocanonicalize --mountpoint "$2" >/dev/null; do
  kill -0 $server 2>/dev/null || wait $server || exit
  sleep 0.05
done"""
# Few hosts without systemd have fusectl mounted.
_ABORT = 'test -d "$0/$1" || mount -t fusectl fusectl "$0"; echo 1 > "$0/$1/abort"'


def _script(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise FsrigError("the layer fuse needs a script as `run`, which mounts the server on $FSRIG_UPPER.")
    return str(value)


def _packages(value: object) -> list[str]:
    return package_names.parse([str(it) for it in (value if isinstance(value, list) else [value or ""])])


class Fuse(served.Served):
    name, server = "fuse", "FUSE server"
    keys: ClassVar = {"run": _script, "packages": _packages}
    required = ("run",)
    drivers = ("fuse",)

    @classmethod
    def needs(cls, settings: Any) -> list[str]:
        return [package_names.BY_NAME + name for name in settings.get("packages", [])]

    @classmethod
    def obstacle(cls, settings: Any, target: Target) -> str | None:
        lacking = "this kernel has no FUSE. Boot one that has, or leave it out."
        return None if support.has_filesystem("fuse") else lacking

    @classmethod
    def plan(cls, settings: Any, below: LayerRecord, target: Target) -> LayerRecord:
        lower, upper = f"{below['folder']}/lower", f"{below['folder']}/fuse"
        start = ["sh", "-c", _START, settings["run"], lower, upper]
        return {
            "commands": [["install", "-d", lower, upper], start],
            "mount_command": start,
            "down_commands": [["umount", upper], ["flock", "--timeout=60", lower, "true"]],
            "path": upper,
            "folder": upper,
        }

    def abort(self) -> None:
        if mount := self.mount():
            number = mount["device_number"].partition(":")[2]
            run(["unshare", "--mount", "sh", "-c", _ABORT, "/sys/fs/fuse/connections", number], ok=None)

    def down_cleanly(self) -> None:
        """A server exits by itself when it is unmounted, and may have data to write first."""
        usage.unmount(self.subject, self.record["path"])
        deadline = time.monotonic() + served.PATIENCE
        while self.processes() and time.monotonic() < deadline:
            time.sleep(0.02)

    def down_by_force(self) -> None:
        self.abort()
        self.kill()
        # With auto_unmount, libfuse may have done it.
        if self.mount():
            usage.unmount(self.subject, self.record["path"])
