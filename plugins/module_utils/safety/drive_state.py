"""The host's record that a target has been preconditioned, and what makes that record void."""

from __future__ import annotations

from typing import Iterable

from ..linux.devices import Device
from ..linux.processes import boot_id
from ..records import Target
from .state import Preconditioned, Records

_DISCARDED_SECTORS = 13  # the column in a device's stat, since Linux 4.18


def discarded(paths: Iterable[str]) -> int | None:
    """The bytes that these devices have been asked to discard. None where that is not counted."""
    counters = [Device.at(path).counted_by for path in paths]
    rows = [each.read("stat").split() for own in counters for each in own]
    if not all(counters) or any(len(row) <= _DISCARDED_SECTORS for row in rows):
        return None
    return 512 * sum(int(row[_DISCARDED_SECTORS]) for row in rows)


def identities(target: Target) -> list[str]:
    return [Device.at(path).identity for path in target["devices"]]


def save(target: Target, records: Records, record: Preconditioned) -> None:
    """With the devices' count of discards. That count lasts while they keep their names in this boot."""
    record["counter"], record["discarded"] = [boot_id(), *target["devices"]], discarded(target["devices"])
    records.update(target["name"], precondition=record)


def current(target: Target, records: Records) -> Preconditioned | None:
    """The record, unless it is of other devices, or they have been sent a discard since."""
    record = records.get(target["name"]).get("precondition")
    if not record or record["identities"] != identities(target):
        return None
    if record["counter"] != [boot_id(), *target["devices"]]:
        save(target, records, record)
    elif record["discarded"] != discarded(target["devices"]):
        forget(target, records)
        return None
    return record


def forget(target: Target, records: Records) -> None:
    """Before the devices are trimmed, or once others have used them. The record may have another name."""
    for name, state in records.all().items():
        if "precondition" in state and {*state["precondition"]["identities"]} & {*identities(target)}:
            records.update(name, precondition=None)
