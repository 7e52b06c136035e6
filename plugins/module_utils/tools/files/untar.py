"""Unpacking a source tree, syncing it, reading it back warm and cold, and counting its fragments."""

from __future__ import annotations

from ...units import format_size
from .. import extents
from ..base import Metric, Values
from ..cached import flag_cached
from ..skipping import IN_MEMORY
from .tree import TreeTool


class Untar(TreeTool):
    """`tree` is Linux 6.1, or a few hundred of its files. `archive` takes its place: the absolute path of a
    tar file on the host. `fragments` and `extents` are as in `sysbench-fileio`.

    The archive is decompressed beforehand. tar runs with `--no-same-owner`, so it makes no chown call for
    each file, as it would by hand as root.
    """

    name = "untar"
    does = "unpacks and syncs a tree of files, then reads it cached, then cold"
    metrics = {
        "untar_time": Metric("s", "lower"),
        "sync_time": Metric("s", "lower"),
        "warm_cat_time": Metric("s", "lower"),
        "cold_cat_time": Metric("s", "lower"),
        **extents.METRICS,
    }
    operation, counts_writes = "a file unpacked and synced", True

    def measure(self) -> Values:
        context = self.context
        with context.timed("untar_time", "sync_time") as self._unpacking:
            untar = self.unpack()
            sync = context.run(["sync", "--file-system", "."]).seconds
        with context.timed("warm_cat_time") as self._warm:
            warm = self._cat()
        times = {"untar_time": untar, "sync_time": sync, "warm_cat_time": warm}
        if not context.filesystem.on_device:
            context.proof["absent"] = dict.fromkeys(("cold_cat_time", *extents.METRICS), IN_MEMORY)
            return times
        context.drop_caches()
        with context.timed("cold_cat_time") as self._cold:
            times["cold_cat_time"] = self._cat()
        return {**times, **extents.fragmentation(context.folder, context.proof)}

    def _cat(self) -> float:
        argv = ["find", ".", "-type", "f", "-exec", "cat", "{}", "+"]
        return self.context.run(argv, keep_output=False).seconds

    def prove(self, values: Values) -> None:
        self.count_files()
        context, size = self.context, self.context.proof["bytes"]
        self._unpacking.reported = {"operations": context.proof["files"], "written": size}
        if not context.filesystem.on_device:
            return
        flag_cached(context, "The cold cat", self._cold, asked=size)
        if self._warm.device_read > size / 10:
            context.flags["evicted"] = (
                f"The cache did not keep the tree: the warm cat read {format_size(self._warm.device_read)} "
                "from the device."
            )
