"""Following a target's preconditioning: its progress, the limit on its rounds, and its record in the run."""

from collections.abc import Callable

from ...module_utils.errors import FsrigError
from ...module_utils.records import Target
from ...module_utils.runner import preconditioning as method
from ...module_utils.safety.state import DriveProgress, Preconditioned
from ...module_utils.units import format_size, format_time
from ..records.folder import HostFolder

# SNIA's limit. It applies to each playbook, so a resumed run goes on.
MOST_ROUNDS = 25


def announcement(target: Target) -> str:
    """For the plan."""
    size = target["size"] * target.get("count", 1)
    least = method.FILLS + method.WINDOW * method.ROUND_SHARE
    amount = (
        f"{format_size(method.FILLS * size)}"
        if target["precondition"] == "written"
        else f"about {format_size(int(least * size))} or more"
    )
    return f'Preconditioning "{target["name"]}" first writes {amount}. The time above leaves that out.'


def bring_about(
    host: HostFolder,
    target: Target,
    step: Callable[[], tuple[Preconditioned, bool]],
    say: Callable[[str], None],
) -> bool:
    """Take steps until the target is ready. Returns whether anything was written."""
    name, state, changed, first = target["name"], target["precondition"], False, None
    earlier = host.preconditioning.get(name, [])
    while True:
        record, has_written = step()
        others = [it for it in earlier if it["began"] != record["began"]]
        if others and not changed and earlier[-1] is others[-1]:
            say(
                f'{host.name}: "{name}" has been trimmed, replaced or used by others, so it is written again.'
            )
        host.save_preconditioning(name, [*others, record])
        changed |= has_written
        if has_written:
            say(f'{host.name}: writing "{name}" for {format_time(record["seconds"])}: {_progress(record)}')
        if method.is_done(record, state):
            if changed:
                say(f'{host.name}: "{name}" is {state}. No discards are sent to it from now on.')
            return changed
        rounds = len(record["drives"][0]["iops"])
        # A first step that has ended a round counts too.
        first = max(rounds - (not record["drives"][0]["round_bytes"]), 0) if first is None else first
        if rounds - first >= MOST_ROUNDS:
            raise FsrigError(
                f'target "{name}" is not steady: {_progress(record)}. So it is not measured. Resume the '
                f"run for up to {MOST_ROUNDS} more rounds. To measure it as it is, set precondition: written."
            )


def _progress(record: Preconditioned) -> str:
    drives = record["drives"]
    filled, size = sum(it["filled"] for it in drives), sum(it["size"] for it in drives)
    if not drives[0]["iops"] and not drives[0]["round_bytes"]:
        return f"{format_size(filled)} of {format_size(method.FILLS * size)} written in order"
    if drives[0]["round_bytes"]:
        written = format_size(sum(it["round_bytes"] for it in drives))
        return f"round {len(drives[0]['iops']) + 1}, {written} written at random"
    return f"round {len(drives[0]['iops'])}, " + "; ".join(map(_rates, drives))


def _rates(drive: DriveProgress) -> str:
    said = f"{drive['iops'][-1]:,.0f} IOPS"
    if len(drive["iops"]) < method.WINDOW:
        return said
    spread, slope = method.excursions(drive["iops"])
    return (
        f"{said}, and the last {method.WINDOW} rounds have a range of {spread:.0%}, a trend of {slope:.0%} "
        f"(the limits are {method.MOST_RANGE:.0%} and {method.MOST_SLOPE:.0%})"
    )
