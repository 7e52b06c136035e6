"""The part of a region that is in no namespace. Only its labels say that it is free: it may hold data."""

from __future__ import annotations

import time
from pathlib import Path

from ... import journal
from ...linux import cxl
from ...linux.facts import machine_names
from ...linux.nvdimm import Region
from ...safety import rule
from ...safety.content import ZERO_LIMIT
from ...safety.rule import Finding, Params
from ...units import GIB, format_size
from . import goals


def exists(region: Region) -> bool:
    """Alignment can leave a sliver of a full region free."""
    return region.free > min(GIB, region.size // 100)


def can_be_read(region: Region) -> bool:
    """Through a raw namespace, which changes only labels. A card's may be another system's, so they stay."""
    return exists(region) and region.free <= ZERO_LIMIT and not region.namespaces and not region.cards


def describe(region: Region) -> str:
    cards = f" on the {cxl.named(region.cards)}" if region.cards else ""
    return f"{format_size(region.free)} outside any namespace{cards}, which may hold data"


def finding(name: str, region: Region, params: Params) -> Finding:
    subject = f'target "{name}" ({region.name})'
    if _is_from_own_goal(region, Path(params["state_dir"])):
        return Finding(subject, "nothing but what fsrig's goal has left", is_own=True)
    if can_be_read(region):
        return Finding(subject, f"{describe(region)}; fsrig will read it to see", certain=False)
    holds = f"{describe(region)} and cannot be proved blank"
    return rule.by_token(subject, holds, [machine_names(), region.identity, region.free], params)


def _is_from_own_goal(region: Region, state_dir: Path) -> bool:
    """The socket passed the safety rule before that goal, which is pending or has just been applied."""
    if not region.optane or region.socket is None:
        return False
    record: goals.GoalRecord = journal.read(goals.record_path(state_dir, region.socket), {})
    return bool(record.get("boot_id")) or time.time() - record.get("applied", 0) < rule.JUST_CREATED_SECONDS
