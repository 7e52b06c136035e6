"""From targets to block devices, and back."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import TypedDict

from ..errors import FsrigError, refuse
from ..records import Target
from ..safety import rule
from ..safety.rule import Params
from ..safety.state import Records
from ..stack import Stack
from . import asked, inventory, recorded, survey
from .base import is_to_be_removed
from .cxl import layouts
from .pmem import namespaces


class Outcome(TypedDict, total=False):
    changed: bool
    actions: list[str]
    notes: list[str]
    devices: dict[str, Target]


def bring_up(params: Params, check_mode: bool) -> Outcome:
    """Check every target, and only then make what is missing. With `keep`, fsrig's filesystems can stay."""
    specs = inventory.parse(params["targets"])
    if specs and os.geteuid() != 0:
        raise FsrigError("fsrig needs root to look at devices. Connect as root, or set ansible_become=true.")
    wanted = [asked(spec, params) for spec in specs]
    found = {storage: storage.findings() for storage in wanted}
    keep = params.get("keep")
    refusals = [
        finding.refusal
        for storage, each in found.items()
        for finding in each
        if finding.refusal and not (keep and finding.can_stay and not storage.erases())
    ]
    refuse([*survey.problems(specs, params), *refusals])

    actions = []
    for storage in wanted:
        if step := storage.pending():
            actions.append(f"{storage.subject}: {step}.")
            if check_mode:
                storage.rehearse(removing=False)
            if check_mode and storage.erases():
                actions += [finding.erasure for finding in found[storage]]
    if not check_mode:
        # Storage that can be checked only once it is up goes first, so that a refusal stops the rest.
        unseen = [storage for storage in wanted if not all(each.certain for each in found[storage])]
        seen = []
        for storage in unseen:
            storage.bring_up()
            seen += rule.assess_all(storage.name, storage.describe()["devices"], params, replay=True)
        refuse(finding.refusal for finding in seen if finding.refusal and not (keep and finding.can_stay))
        for storage in wanted:
            storage.bring_up()
    devices = {storage.name: storage.describe() for storage in wanted}
    return {"changed": bool(actions), "actions": actions, "devices": devices}


def reboot_problems(params: Params) -> list[str]:
    """The user's files on targets in memory. Provisioning keeps those, but a reboot would erase them."""
    found = []
    for storage in (asked(spec, params) for spec in inventory.check(params["targets"])[0]):
        standing = Stack.standing(storage.name, params)
        found += standing.problems() if any(layer.in_memory for layer in standing.mounts) else []
        # Preflight reports a target that cannot be described.
        with contextlib.suppress(FsrigError):
            if storage.describe()["backing"] == "ram":
                found += [it.refusal for it in storage.findings() if it.can_stay and it.refusal]
    why = "It is in memory, so the reboot that is due would erase it."
    return [refusal.replace("Nothing was changed.", why) for refusal in found]


def take_down(params: Params, check_mode: bool) -> Outcome:
    """Remove the storage as fsrig has recorded it, whatever kind or size the inventory gives it today."""
    names = [name for name in Records(params["state_dir"]).all() if is_to_be_removed(name, params)]
    made = [storage for name in names for storage in recorded(name, params)]
    found = [finding for storage in made for finding in storage.at_stake(check_mode)]
    refuse(finding.refusal for finding in found if finding.refusal)

    actions = [finding.erasure for finding in found if check_mode]
    for storage in made:
        actions.append(f"{storage.subject}: {storage.removal()}.")
        if check_mode:
            storage.rehearse(removing=True)
        else:
            storage.remove()
    return {"changed": bool(actions), "actions": actions, "notes": _left(params)}


def _left(params: Params) -> list[str]:
    """What stays because the inventory does not list it. An unmounted disk has nothing to remove."""
    # A host compiles what a module imports at every call, and few calls need the goals.
    from .pmem import goals

    state_dir = Path(params["state_dir"])
    names = {name for name, it in Records(state_dir).all().items() if "mount" in it or recorded(name, params)}
    names |= {
        *namespaces.reservations(state_dir),
        *namespaces.made(state_dir).values(),
        *layouts.records(state_dir),
    }
    left = [f'target "{name}"' for name in sorted(names) if not is_to_be_removed(name, params)]
    left += [
        f"the pending goal of socket {socket}"
        for socket, record in goals.recorded(state_dir).items()
        if record["boot_id"] and record["made"] and not goals.is_to_be_withdrawn(socket, params)
    ]
    advice = "To remove all that fsrig has made on this host, add: -e fsrig_teardown_all=true"
    return (
        [f"Left in place, because they are not in storage_targets: {', '.join(left)}. {advice}"]
        if left
        else []
    )
