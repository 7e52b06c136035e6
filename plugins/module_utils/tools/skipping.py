"""Skipping a sample that cannot work on its filesystem, and saying why one lacks a figure there."""

from __future__ import annotations

import errno
import os
import shutil

from ..files import opened
from ..records import STEPS
from ..sample.context import Context
from ..units import format_size
from ..words import expand
from .base import Skipped, Tool
from .raw import uses_device

# Why a sample on tmpfs lacks a figure.
IN_MEMORY = "The files are in memory: they have no extents on a device, and cannot be read cold."


def require_device(context: Context, what: str) -> None:
    if not context.filesystem.on_device:
        raise Skipped(f"{what} needs a device, and {context.filesystem.type} has none.")


def require_stack(context: Context, tool: type[Tool]) -> None:
    """Without a filesystem the sample's folder is off the target, so work on files would not measure it."""
    workload = context.workload
    if context.filesystem.has_files:
        for reason in tool.needs_device(workload, context.settings):
            raise Skipped(reason)
        return
    if not tool.on_devices:
        raise Skipped(f"{tool.name} needs a filesystem, and this stack has none.")
    if expand(workload.get("cache") or "", context.variables()) == "warm":
        raise Skipped("`cache: warm` needs a filesystem, and this stack has none.")
    for key in ("run", *STEPS):
        if workload.get(key) and not uses_device(workload, str(workload.get(key))):
            raise Skipped(
                f"`{key}` needs a filesystem, and this stack has none. For the device, use $FSRIG_DEVICE."
            )


def require_memory(context: Context, tool: Tool) -> None:
    """Skip if tmpfs is too small. Preflight compared the study's space only with the target's size."""
    if context.filesystem.on_device:
        return
    estimate = tool.estimate(context.workload, context.settings)
    needed = estimate.space + (0 if estimate.layout_key in context.memo else estimate.layout_bytes)
    if needed > (free := shutil.disk_usage(context.folder).free):
        raise Skipped(
            f"Its files take {format_size(needed)}, and {context.filesystem.type} has room for "
            f"{format_size(free)}. Use smaller files, or a larger size= among the mount options."
        )


def explain_traffic(context: Context) -> None:
    if not context.filesystem.on_device:
        reason = f"{context.filesystem.type} has no device, and so no traffic to count."
    elif not context.proof["dax"] and not all(it.counted_by for it in context.stack_devices.bottom):
        reason = "The kernel counts no I/O on the target's device: it is a ramdisk, or has iostats off."
    else:
        return
    context.proof.setdefault("absent", {}).update(dict.fromkeys(("device_read", "device_written"), reason))


def direct_unit(context: Context) -> int:
    """The smallest size of a direct I/O, without DAX."""
    if not context.filesystem.on_device:
        return 1
    sector = max(
        int(it.disk.read("queue/logical_block_size", "512")) for it in context.stack_devices.levels[-1]
    )
    return max(sector, os.statvfs(context.folder).f_bsize if context.filesystem.buffers_partial_blocks else 0)


def require_direct(context: Context) -> None:
    """tmpfs has taken O_DIRECT since Linux 6.6."""
    if context.filesystem.on_device:
        return
    probe = context.folder / "direct"
    probe.touch()
    try:
        with opened(probe, os.O_RDONLY | os.O_DIRECT):
            pass
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise Skipped(f"This kernel's {context.filesystem.type} has no direct I/O.") from None
    finally:
        probe.unlink()
