"""Telling when reads never reached the device. Where it counts no traffic, as with DAX, nothing is said."""

from __future__ import annotations

from pathlib import Path

from ..linux.counters import Window
from ..sample.context import Context
from ..units import format_size
from . import stored


def falls_short(context: Context, reached: float, least: float, folder: Path | None = None) -> bool:
    """Whether the device moved fewer bytes than compression and shared extents can account for."""
    if reached >= least:
        return False
    if (share := stored.share(context, folder or context.folder)) < 1:
        context.proof["stored_share"] = round(share, 4)
    return reached < least * share


def flag_cached(
    context: Context, what: str, window: Window, *, asked: int, folder: Path | None = None
) -> None:
    """Flag a read test that got under half of its data from the device."""
    if window.counts_traffic and falls_short(context, window.device_read, asked / 2, folder):
        context.flags["cached"] = (
            f"{what} asked for {format_size(asked)} but the device read {format_size(window.device_read)}: "
            "the cache served the rest."
        )


def flag_in_memory(context: Context, window: Window, *, size: int, lookups: int | None = None) -> None:
    """Flag a database whose queries read under a tenth of what they would with nothing cached."""
    cold = size if lookups is None else min(size, lookups * 8192)
    if window.counts_traffic and window.device_read < cold / 10:
        context.flags["in-memory"] = (
            f"The database fits in memory: its queries read {format_size(window.device_read)} from the "
            "device, so only its writes measure the filesystem."
        )
