"""What write barriers cost a filesystem: synchronous random writes with cache flushes, and without.

XFS has refused `nobarrier` since Linux 4.19. Telling the block layer that the device has no volatile
cache drops the flushes below the filesystem, and so for every filesystem alike.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from statistics import geometric_mean

from ...files import read_text
from ...linux.devices import Device
from ..base import Invalid, Metric, Skipped, Values
from ..skipping import require_device
from .fileio import FileSet

_FLUSHED, _UNFLUSHED = "write back", "write through"


def cache_switch(device: Device) -> Path:
    """The switch of a device's write cache, if it has one and the whole disk is the target."""
    if device.disk != device:
        raise Skipped("The target is a partition: the rest of its disk would lose its barriers too.")
    switch = device.sysfs / "queue/write_cache"
    if read_text(switch) != _FLUSHED:
        raise Skipped("The device has no volatile write cache, so barriers cost nothing on it.")
    return switch


class Barriers(FileSet):
    """The settings are those of `sysbench-fileio`. `barrier_slowdown` is the speed without flushes over that
    with them. It is skipped on the control node, on a partition, with DAX, and on a device without a volatile
    cache.
    """

    name = "barriers"
    does = "synchronous random writes, with the device's cache flushes and without them"
    metrics = {
        "barrier_bandwidth": Metric("B/s", "higher"),
        "no_barrier_bandwidth": Metric("B/s", "higher"),
        "barrier_slowdown": Metric("x", "lower"),
    }

    def prepare(self) -> None:
        context = self.context
        require_device(context, "Turning barriers off")
        if context.host["control_node"]:
            raise Skipped(
                "Turning barriers off changes a setting, which fsrig never does on the control node."
            )
        if context.proof["dax"]:
            raise Skipped("DAX writes do not pass through the block layer, where barriers are turned off.")
        if {"nobarrier", "barrier=0"} & set(context.proof["mount_options"]):
            raise Skipped("The filesystem is mounted without barriers, so there are none to measure.")
        self._switches = [cache_switch(device) for device in context.stack_devices.top]
        self.lay_out()

    def measure(self) -> Values:
        # On, off, off, on: a steady drift cancels out.
        first = self._write(_FLUSHED, seed=1)
        with contextlib.ExitStack() as tuned:
            for switch in self._switches:
                tuned.enter_context(self.context.tuned(switch, _UNFLUSHED))
            # Not as a path in sysfs, which may be another device's when the script is run.
            self.context.record_step("tune_queue", "top", "write_cache", _UNFLUSHED)
            tuned.callback(self.context.record_step, "tune_queue", "top", "write_cache", _FLUSHED)
            off = geometric_mean([self._write(_UNFLUSHED, seed=2), self._write(_UNFLUSHED, seed=3)])
        on = geometric_mean([first, self._write(_FLUSHED, seed=4)])
        return {"barrier_bandwidth": on, "no_barrier_bandwidth": off, "barrier_slowdown": off / on}

    def _write(self, cache: str, seed: int) -> float:
        context = self.context
        with context.timed():
            bandwidth = self.transfer("rndwr", context.settings["requests"], sync=True, seed=seed)
        for switch in self._switches:
            if (found := read_text(switch)) != cache:
                raise Invalid(f'{switch} says "{found}", where this pass needs "{cache}".')
        context.proof.setdefault("write_cache", []).append(cache)
        return bandwidth
