"""A workload's `cache`: bringing the target's files out of memory or into it, and the proof of that."""

from __future__ import annotations

import errno
import itertools
from pathlib import Path

from ..linux import mapping, trees
from ..sample.context import Context
from ..tools.base import Invalid, Tool
from ..units import MIB, format_size
from ..words import expand

# At most this many files are listed, and this many of the largest are checked.
_LISTED, _EXAMINED = 20_000, 1000


def bring_about(context: Context) -> None:
    state = expand(context.workload.get("cache") or "", context.variables())
    if not state:
        return
    scratch = Path(context.mounted["scratch"])
    with_data = ((path, size) for path, size in trees.regular_files(scratch) if size)
    sizes = dict(sorted(itertools.islice(with_data, _LISTED), key=lambda it: -it[1])[:_EXAMINED])
    size = sum(sizes.values())
    resident = _empty(context, sizes) if state == "cold" else _fill(context, scratch, sizes)
    context.proof["cache"] = {"state": state, "files": len(sizes), "bytes": size, "resident": resident}
    if state == "cold" and resident > size / 100:
        raise Invalid(
            f"The cache is not cold: after it was emptied, {format_size(resident)} of the "
            f"{format_size(size)} in the target's files were in memory. Something has them mapped or locked."
        )


def prove(context: Context) -> None:
    """Flag a warm sample that the cache did not serve."""
    found = context.proof.get("cache")
    if not found or found["state"] != "warm" or context.proof["dax"]:
        return
    size, read = found["bytes"], sum(window.device_read for window in context.windows)
    # A layer's own cache is not in `resident`.
    if (found["resident"] < 0.9 * size and not context.has_layer_cache) or read > max(size / 10, MIB):
        context.flags["evicted"] = (
            f"The cache was not warm. It held {format_size(found['resident'])} of {format_size(size)} "
            f"at the start, and the device then read {format_size(read)}. The files may not fit, or the "
            "tool may bypass or empty the cache, as fio does without `invalidate: false`."
        )


def prove_direct(context: Context, tool: Tool) -> None:
    for why in filter(None, (layer.ignores_direct() for layer in context.layers)):
        if any(it.direct for it in tool.accesses(context.workload, context.settings)):
            context.proof.setdefault("no_effect", {})["direct"] = f"Direct I/O has no effect: {why}."


def _resident(sizes: dict[Path, int]) -> int:
    try:
        return sum(min(size, mapping.cached_pages(path)[0] * mapping.PAGE) for path, size in sizes.items())
    except OSError as error:
        # A FUSE file with direct_io has no page cache, and cannot be mapped.
        if error.errno != errno.ENODEV:
            raise
        return 0


def _empty(context: Context, sizes: dict[Path, int]) -> int:
    context.drop_caches()
    if context.has_layer_cache:
        # Every mount and server is new, so there is nothing to check.
        return 0
    resident = _resident(sizes)
    if sizes:
        # The residency check reloaded dentries and inodes, so drop the caches again, unrecorded.
        recorded = len(context.steps)
        context.drop_caches()
        del context.steps[recorded:]
    return resident


def _fill(context: Context, scratch: Path, sizes: dict[Path, int]) -> int:
    # -execdir reaches any depth, but starts a process for each folder.
    action = "-execdir" if any(len(bytes(path)) > trees.LONG_PATH for path in sizes) else "-exec"
    context.run(["find", scratch, "-type", "f", action, "cat", "{}", "+"], keep_output=False)
    # Reading has changed access times.
    context.settle()
    return _resident(sizes)
