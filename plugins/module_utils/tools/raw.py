"""What the tools share on a stack with no filesystem: links to its devices, and which ranges hold data.

A device answers a read of blocks that were never written, or were trimmed, without touching its media.
"""

from __future__ import annotations

import re
from typing import Iterable, NamedTuple

from ..layers.volume import VolumeLayer
from ..linux.devices import Device
from ..process import run
from ..records import WorkloadRecord
from ..safety import drive_state
from ..sample.context import Context
from ..words import REFERENCE

_ENDLESS = 2**63


class Range(NamedTuple):
    device: int  # its place among the stack's devices
    start: int
    end: int


def merged(ranges: Iterable[Range]) -> list[Range]:
    found: list[Range] = []
    for each in sorted(it for it in ranges if it.end > it.start):
        if found and found[-1].device == each.device and each.start <= found[-1].end:
            found[-1] = found[-1]._replace(end=max(each.end, found[-1].end))
        else:
            found.append(each)
    return found


def without(ranges: Iterable[Range], holes: Iterable[Range]) -> list[Range]:
    left = merged(ranges)
    for hole in holes:
        same = [it for it in left if it.device == hole.device]
        before = [it._replace(end=min(it.end, hole.start)) for it in same]
        after = [it._replace(start=max(it.start, hole.end)) for it in same]
        left = merged([*before, *after, *(it for it in left if it.device != hole.device)])
    return left


def length(ranges: Iterable[Range]) -> int:
    return sum(it.end - it.start for it in merged(ranges))


def link_name(number: int) -> str:
    """A name for the stack's device in the sample's folder. It names nothing anywhere else."""
    return f"fsrig-device-{number + 1}"


def link_devices(context: Context) -> list[str]:
    """Returns the links' names."""
    names = [link_name(number) for number in range(len(context.devices))]
    for name, device in zip(names, context.devices):
        (context.folder / name).symlink_to(device)
        context.record_step("ln", "-s", device, context.folder / name)
    return names


def uses_device(workload: WorkloadRecord, script: str) -> bool:
    """Whether a script names $FSRIG_DEVICE, itself or through `env`."""
    names = [braced or bare for braced, bare in REFERENCE.findall(script)]
    values = [workload.get("env", {}).get(name, "") for name in names]
    return any(re.search(r"\$\{?FSRIG_DEVICE", text) for text in (script, *values))


def discarded(context: Context) -> int | None:
    return drive_state.discarded(context.devices)


def is_filled(context: Context) -> bool:
    """Whether preconditioning has written every block. A layer may answer for those that it has not seen."""
    return bool(context.target.get("precondition")) and not context.mounted["layers"]


def _is_thin(context: Context) -> bool:
    return any(isinstance(layer, VolumeLayer) and layer.needs_trim for layer in context.layers)


class Written:
    """The ranges that the block's samples have filled so far, with `random` bytes or with `zeros`.

    `wanted` are those in which this sample needs data.
    """

    def __init__(self, context: Context, wanted: list[Range]) -> None:
        self._context = context
        if context.memo.setdefault("discarded", now := discarded(context)) != now:
            # A script has discarded ranges that are not known.
            context.memo.update(written={}, discarded=now)
        filled = [Range(number, 0, _ENDLESS) for number in range(len(context.devices)) if is_filled(context)]
        self._by_content: dict[str, list[Range]] = context.memo.setdefault("written", {"random": filled})
        # What `setup` has written is not known, and must stay.
        if _is_thin(context) and not context.workload.get("setup"):
            self._trim_all_but(wanted)

    def _trim_all_but(self, wanted: list[Range]) -> None:
        """On a thin volume, a block that an earlier sample has allocated is cheaper to write."""
        paths = self._context.devices
        whole = (Range(number, 0, Device.at(path).size) for number, path in enumerate(paths))
        for each in without(whole, wanted):
            span = [f"--offset={each.start}", f"--length={each.end - each.start}"]
            # It fails under a layer that passes no discards on.
            if run(["blkdiscard", *span, paths[each.device]], ok=None).returncode == 0:
                self.forget([each])

    def missing(self, wanted: Iterable[Range], content: str) -> list[Range]:
        return without(wanted, self._by_content.get(content, []))

    def add(self, ranges: list[Range], content: str) -> None:
        self.forget(ranges)
        self._by_content[content] = merged([*self._by_content.get(content, []), *ranges])

    def forget(self, ranges: list[Range]) -> None:
        """Call this after the ranges were trimmed, or written with other content."""
        self._by_content.update({name: without(own, ranges) for name, own in self._by_content.items()})
        self._context.memo["discarded"] = discarded(self._context)

    def forget_all(self) -> None:
        self._by_content.clear()
