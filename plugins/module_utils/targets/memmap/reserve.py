"""Reserving DRAM as pmem through the boot loader, and giving it back."""

from __future__ import annotations

from typing import Iterable, Mapping, TypedDict

from ... import journal, stack
from ...boot import loader
from ...errors import FsrigError, refuse
from ...linux import nvdimm
from ...linux.ranges import Range
from ...safety import rule
from ...safety.rule import Params
from ...units import format_size
from ..base import TargetSpec, is_to_be_removed
from ..pmem.namespaces import reservations, reservations_path
from . import placement


class MemmapResult(TypedDict, total=False):
    changed: bool
    pending: list[str]  # the targets that wait for a reboot
    reason: str
    ranges: dict[str, dict[str, int]]
    erasures: list[str]


def reserve(targets: list[TargetSpec], params: Params, check_mode: bool) -> MemmapResult:
    """Bring the boot loader in line with the targets."""
    chosen, problems = placement.plan(targets, params)
    refuse(problems)
    known = reservations(params["state_dir"])
    wanted = {**known, **chosen}
    pending = [name for name, one in chosen.items() if not placement.is_active(one)]
    boot, arguments, former = loader.find(), _arguments(wanted), _arguments(known)
    changed = wanted != known or boot.keep(arguments, former, check_mode=True)
    if changed and not check_mode:
        # The record comes first, so that a teardown knows of whatever reaches the boot loader.
        if set(former) - set(arguments):
            boot.keep([word for word in former if word in arguments], former)
        _record(params, wanted)
        boot.keep(arguments, former)
    for name in chosen:
        if name not in pending:
            _check_region(name, chosen[name])
    waiting = " and ".join(f'target "{name}" ({placement.argument(chosen[name])})' for name in pending)
    return {
        "changed": changed,
        "pending": pending,
        "reason": f"The DRAM for {waiting} is reserved from the next boot." if pending else "",
        "ranges": {name: {"start": one.start, "size": one.size} for name, one in chosen.items()},
    }


def adopt(names: Iterable[str], params: Params) -> None:
    """After fsrig's own reboot, check that these ranges are pmem, and note them as just created."""
    known = reservations(params["state_dir"])
    for name in names:
        if not placement.is_active(known[name]):
            raise FsrigError(
                f'target "{name}" is not reserved: the host came back without '
                f"{placement.argument(known[name])} on its command line. "
                "Check that it boots through the GRUB in /boot."
            )
        _check_region(name, known[name])
        for device in _devices(known[name]):
            rule.record_created(name, device, params)


def untouched(params: Params) -> list[str]:
    """The targets that are still as fsrig created them, for `adopt` after another reboot of its own."""
    return [
        name
        for name, one in reservations(params["state_dir"]).items()
        if any(rule.is_just_created(device, params) for device in _devices(one))
    ]


def release(params: Params, check_mode: bool, rebooted: bool) -> MemmapResult:
    """Take the targets' ranges out of the boot loader. A record stays until its DRAM is given back."""
    every = reservations(params["state_dir"])
    others = {name: one for name, one in every.items() if not is_to_be_removed(name, params)}
    known = {name: one for name, one in every.items() if name not in others}
    active = {name: one for name, one in known.items() if placement.is_active(one)}
    former, in_use = _arguments(every), " ".join(_arguments(active))
    if active and rebooted:
        raise FsrigError(
            f"The host came back with {in_use} still on its command line, though fsrig has taken that out "
            "of the boot loader. Remove it from wherever else it has been copied to."
        )
    if not known:
        return {"changed": False, "pending": [], "reason": ""}
    to_erase = [(name, device) for name, one in active.items() for device in _probeable(name, one)]
    findings = [rule.assess(name, device, params) for name, device in to_erase]
    refuse(finding.refusal for finding in findings if finding.refusal)
    if not check_mode:
        for name, device in to_erase:
            stack.release(name, device, params)
        loader.find().keep(_arguments(others), former)
        for name in known.keys() - active.keys():
            rule.forget(name, params)
        _record(params, {**others, **active})
    return {
        "changed": True,
        "pending": list(active),
        "reason": f"The DRAM of {in_use} returns to the host at the next boot." if active else "",
        "erasures": [finding.erasure for finding in findings],
    }


def _arguments(ranges: Mapping[str, Range]) -> list[str]:
    return [placement.argument(one) for one in sorted(ranges.values())]


def _record(params: Params, ranges: Mapping[str, Range]) -> None:
    path = reservations_path(params["state_dir"])
    if ranges:
        journal.write(path, {"ranges": ranges})
    else:
        path.unlink()


def _region(one: Range) -> nvdimm.Region | None:
    return next(
        (region for region in nvdimm.regions() if (region.start, region.size) == (one.start, one.size)), None
    )


def _devices(one: Range) -> list[str]:
    region = _region(one)
    return [namespace.device for namespace in region.namespaces if namespace.device] if region else []


def _probeable(name: str, one: Range) -> list[str]:
    region, devices = _region(one), _devices(one)
    if region and not devices:
        raise FsrigError(
            f'target "{name}" ({region.name}) has no block device, so what it holds cannot be probed. '
            "Nothing was changed. Enable its namespace, or make it fsdax again, with ndctl."
        )
    return devices


def _check_region(name: str, one: Range) -> None:
    if not _region(one):
        raise FsrigError(
            f'target "{name}" has its {format_size(one.size)} reserved ({placement.argument(one)}), but the '
            "kernel has made no region of it. Try `modprobe nd_e820`, and see dmesg."
        )
