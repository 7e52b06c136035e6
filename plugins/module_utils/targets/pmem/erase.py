"""The safety rule, applied to whole regions."""

from __future__ import annotations

import os
from typing import Iterable, Tuple

from ... import stack
from ...errors import FsrigError, refuse
from ...linux import nvdimm
from ...linux.nvdimm import Namespace, Region
from ...process import change
from ...safety import rule
from ...safety.content import ZERO_LIMIT
from ...safety.rule import Finding, Params
from ...units import GIB, MIB, format_size
from . import free_space

# A target's name, and a region that must be erased to set that target up.
RegionToErase = Tuple[str, Region]


def findings(to_erase: Iterable[RegionToErase], params: Params) -> list[Finding]:
    """What each region holds, and whether it may be erased. Changes nothing."""
    found = []
    for name, region in to_erase:
        hidden = why_hidden(region)
        if hidden:
            subject = f'target "{name}" ({region.name})'
            found.append(Finding(subject, refusal=f"{subject} {hidden}"))
        else:
            found += [_finding(name, namespace, params) for namespace in region.namespaces]
            found += [free_space.finding(name, region, params)] if free_space.exists(region) else []
    return found


def probe(to_erase: list[RegionToErase], params: Params) -> list[RegionToErase]:
    """Check free space that can be read, through a raw namespace. Returns the regions as they then are."""
    refused = []
    for name, region in (each for each in to_erase if free_space.can_be_read(each[1])):
        namespace = _add_raw_namespace(region)
        if refusal := _finding(name, namespace, params).refusal:
            # The namespace stays: ndctl would zero its first sectors in destroying it.
            made = "fsrig has made this raw namespace only to read it."
            refused.append(refusal.replace("Nothing was changed.", made))
        else:
            # So that `clear` need not read it all again.
            rule.record_created(name, str(namespace.device), params)
    refuse(refused)
    return [(name, reread(region)) for name, region in to_erase]


def require(found: list[Finding], problems: Iterable[str] = (), cautions: Iterable[str] = ()) -> None:
    """Raise every problem and refusal at once."""
    refuse([*problems, *refusals(found, cautions)])


def refusals(found: list[Finding], cautions: Iterable[str]) -> list[str]:
    """The refusals, preceded by ipmctl's warnings, which the user should read before giving consent."""
    refused = [finding.refusal for finding in found if finding.refusal]
    return [*cautions, *refused] if refused else []


def clear(name: str, region: Region, params: Params) -> None:
    """Check once more, then destroy a region's namespaces.

    A region without labels cannot lose its namespace. That one is left, checked and unmounted, for the
    caller to reconfigure.
    """
    if why_hidden(region) or not all(namespace.device for namespace in region.namespaces):
        require(findings([(name, region)], params))
    for namespace in region.namespaces:
        stack.release(name, str(namespace.device), params)
        if region.has_labels:
            change(["ndctl", "destroy-namespace", "--force", namespace.name])


def leave_blank(region: Region) -> None:
    """Zero a region that `clear` has emptied, if the next run can then prove it blank and needs no token."""
    if region.has_labels and free_space.can_be_read(reread(region)):
        namespace = _add_raw_namespace(region)
        zero(namespace)
        change(["ndctl", "destroy-namespace", "--force", namespace.name])


def zero(namespace: Namespace) -> None:
    if not namespace.device or namespace.size > ZERO_LIMIT:
        return
    with os.fdopen(os.open(namespace.device, os.O_RDWR | os.O_EXCL), "r+b", buffering=0) as device:
        for offset in range(0, namespace.size, MIB):
            chunk = os.pread(device.fileno(), MIB, offset)
            zeros = bytes(len(chunk))
            if chunk != zeros:
                os.pwrite(device.fileno(), zeros, offset)
        os.fsync(device.fileno())


def reread(region: Region) -> Region:
    for one in nvdimm.regions():
        if one.identity == region.identity:
            return one
    raise FsrigError(f"{region.name} has vanished. See the kernel's log.")


def _add_raw_namespace(region: Region) -> Namespace:
    change(["ndctl", "create-namespace", "-m", "raw", f"--region={region.name}"])
    return reread(region).namespaces[0]


def why_hidden(region: Region) -> str | None:
    if any(module.locked for module in region.modules):
        return (
            "has a locked module, so what it holds cannot be checked. Nothing was changed. "
            "Unlock the module in the BIOS setup."
        )
    if not region.enabled:
        return (
            "is disabled, so what it holds cannot be checked. Nothing was changed. "
            f"Enable it with `ndctl enable-region {region.name}`."
        )
    if region.cards and region.unseen > region.size // 100:
        return (
            f"has {format_size(region.unseen)} in a namespace that was made in another interleave of cards, "
            "so it may hold data. Nothing was changed. To reach it, name those cards in their former order. "
            f"If its data can go, run `ndctl disable-region {region.name}`, `ndctl zero-labels "
            f"{' '.join(module.name for module in region.modules)}` and `ndctl enable-region {region.name}`."
        )
    # Alignment loses a little.
    if region.unseen > min(GIB, region.size // 2):
        return (
            f"has {format_size(region.unseen)} that is neither free nor in a namespace, as when its labels "
            "cannot be read, so it may hold data. Nothing was changed. See `ndctl list --dimms --idle` and "
            "`ndctl check-labels all`."
        )
    return None


def _finding(name: str, namespace: Namespace, params: Params) -> Finding:
    if namespace.device:
        return rule.assess(name, namespace.device, params)
    subject = f'target "{name}" ({namespace.name})'
    if namespace.mode == "system-ram":
        return rule.in_use(subject, ["is in use as system memory"])
    if namespace.mode == "disabled":
        step = f"Enable it with `ndctl enable-namespace {namespace.name}`, which needs the nd_pmem driver."
    else:
        step = f"If its data can go, run `ndctl destroy-namespace --force {namespace.name}`."
    return Finding(
        subject,
        refusal=f"{subject} is a {namespace.mode} namespace: it may hold data, and has no device to "
        f"probe. Nothing was changed. {step}",
    )
