"""The kinds of target. A new kind is a subclass of `base.Kind`, and a line of `KINDS`."""

from __future__ import annotations

from typing import Any

from ..safety.rule import Params
from ..safety.state import Records
from . import brd, cxl, disk, loop, memmap, null_blk, pmem, raid
from .base import Kind, TargetSpec

KINDS: dict[str, type[Kind[Any]]] = {
    "pmem": pmem.Pmem,
    "cxl": cxl.Cxl,
    "memmap": memmap.Memmap,
    "disk": disk.Disk,
    "raid": raid.Raid,
    "loop": loop.Loop,
    "brd": brd.Brd,
    "null_blk": null_blk.NullBlk,
}


def asked(spec: TargetSpec, params: Params) -> Kind[TargetSpec]:
    """The storage that an entry of the inventory asks for."""
    return KINDS[spec["kind"]](spec, params)


def recorded(name: str, params: Params) -> list[Kind[TargetSpec]]:
    """The storage that fsrig has made under this name, whatever the inventory says today."""
    record = Records(params["state_dir"]).get(name)
    return [
        asked({"name": name, "kind": key}, params) for key, kind in KINDS.items() if kind.record_key in record
    ]
