"""A full, read-only check of a filesystem that holds a source tree."""

from __future__ import annotations

import re

from ...filesystems import FILESYSTEMS
from ..base import Metric, SampleError, Skipped, Values
from ..skipping import require_device
from .tree import TreeTool


def require_full_check(filesystem: str, output: str) -> None:
    kind = FILESYSTEMS[filesystem]
    if not re.search(kind.check_passed, output, re.MULTILINE | re.DOTALL):
        program = kind.check_command[0]
        raise SampleError(f"{program} did not finish a clean, full check: {output.strip()[-300:]}")


class Fsck(TreeTool):
    """`tree` and `archive` are as in `untar`. Use `block: fresh`, or it checks what samples left too."""

    name = "fsck"
    does = "a full, read-only check of an unmounted filesystem that holds a tree of files"
    metrics = {"fsck_time": Metric("s", "lower")}

    def prepare(self) -> None:
        require_device(self.context, "fsck")
        if not self.context.filesystem.check_command:
            raise Skipped(f"{self.context.filesystem.type} has no offline check.")
        super().prepare()
        self.unpack()
        self.count_files()

    def measure(self) -> Values:
        context = self.context
        lowest = next(it for it in context.mounted["layers"] if "mount_command" in it)
        log, kind = lowest.get("log", ""), context.filesystem
        with context.unmounted():
            # Another opener of the device would keep its buffers cached past the unmount.
            context.run(["blockdev", "--flushbufs", *lowest["devices"], *filter(None, [log])])
            with context.timed():
                result = context.run(
                    [*kind.check_command, *kind.check_options(log), context.mounted["device"]]
                )
        require_full_check(context.mounted["type"], result.stdout + result.stderr)
        return {"fsck_time": result.seconds}

    def prove(self, values: Values) -> None:
        if self.context.earlier:
            self.context.flags["used-filesystem"] = (
                "Other samples had used this filesystem, and the check also covered the files and inode "
                "tables that they left. Give the workload `block: fresh`."
            )
