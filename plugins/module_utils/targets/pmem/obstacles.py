"""Why a socket's modules cannot be trusted or given a goal, in words. Nothing here changes the host."""

from __future__ import annotations

from typing import Iterable

from ... import words
from ...linux import nvdimm
from ...units import GIB, format_size
from . import ipmctl
from .ipmctl import Socket

# The causes of each ConfigurationStatus of ipmctl, from the BIOS codes behind it.
_CAUSES = {
    "Failed - Bad configuration": "it is corrupt, was not mapped, or is more than the processor can map",
    "Failed - Broken interleave": "a module of the set is missing, or has been moved",
    "Failed - Reverted": "the BIOS rejected the goal, and went back to the layout before it",
    "Failed - Unsupported": "the BIOS does not know its format, or the slots are filled against the rules",
    "Failed - Partially supported": "the ratio to DRAM, or the slots that are filled, rule out Memory Mode",
}
# After any other failure, persistent capacity may be missing from the kernel's view.
_STILL_MAPPED = ("Failed - Reverted", "Failed - Partially supported")


def failures(socket: Socket) -> str:
    """What the BIOS says went wrong with the modules' configuration. Empty if nothing did."""
    return "; ".join(
        f"the configuration of {', '.join(dimm.id for dimm in socket.dimms if dimm.status == status)} is "
        f'"{status}"' + (f" ({_CAUSES[status]})" if status in _CAUSES else "")
        for status in dict.fromkeys(dimm.status for dimm in socket.dimms)
        if status.startswith("Failed")
    )


def broken_regions(socket: Socket) -> list[str]:
    return [
        f"ipmctl shows its region of {format_size(region.size)} as {region.health}"
        for region in socket.regions
        if region.health not in ("Healthy", "Pending")
    ]


def may_hide_data(socket: Socket) -> bool:
    """Whether the modules may hold more than the kernel can probe. A goal would clear its labels at once."""
    statuses = {dimm.status for dimm in socket.dimms if dimm.status.startswith("Failed")}
    return bool(broken_regions(socket) or statuses.difference(_STILL_MAPPED))


def disagreement(number: int, socket: Socket | None) -> str | None:
    """How ipmctl's account of a socket differs from the kernel's."""
    listed = [(len(region.dimms), region.size) for region in socket.regions] if socket else []
    count = len(socket.dimms) if socket else 0
    fitted = [module.socket for module in nvdimm.modules() if module.optane]
    regions = [one for one in nvdimm.regions() if one.socket in (number, None) and not one.from_memmap]
    mapped = [(len(region.modules), region.size) for region in regions if region.optane]
    if fitted:
        agree = (count, _rounded(listed)) == (fitted.count(number), _rounded(mapped))
    else:
        # The kernel does not say which regions are ipmctl's. All of the socket's are probed, so one will do.
        agree = bool(regions) or not listed
    if agree:
        return None
    return (
        f"ipmctl {ipmctl.version()} and the kernel disagree about socket {number}: ipmctl shows "
        f"{_account(count, listed)}, and the kernel {_account(fitted.count(number), mapped)}. Nothing was "
        "changed. If ipmctl shows less, install a later one: 200-series modules need 02.00.00.3794 or later. "
        "If the kernel does, see `modprobe nfit` and dmesg. To use a region as the kernel shows it, give the "
        "target region in place of socket."
    )


def _rounded(regions: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    return sorted((ways, round(size / GIB)) for ways, size in regions)


def _account(modules: int, regions: list[tuple[int, int]]) -> str:
    listing = ", ".join(f"a {ways}-way region of {format_size(size)}" for ways, size in regions)
    return f"{words.count(modules, 'Optane module')} with {listing or 'no region'}"
