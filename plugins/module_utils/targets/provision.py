"""From targets to block devices, and back."""

from __future__ import annotations

import os
from typing import TypedDict

from ..errors import FsrigError, refuse
from ..records import Target
from ..safety import rule
from ..safety.rule import Params
from ..safety.state import Records
from . import asked, inventory, recorded, survey


class Outcome(TypedDict, total=False):
    changed: bool
    actions: list[str]
    notes: list[str]
    devices: dict[str, Target]


def bring_up(params: Params, check_mode: bool) -> Outcome:
    """Check every target, and only then make what is missing."""
    specs = inventory.parse(params["targets"])
    if specs and os.geteuid() != 0:
        raise FsrigError("fsrig needs root to look at devices. Connect as root, or set ansible_become=true.")
    wanted = [asked(spec, params) for spec in specs]
    found = {storage: storage.findings() for storage in wanted}
    refusals = [finding.refusal for each in found.values() for finding in each if finding.refusal]
    refuse([*survey.problems(specs, params), *refusals])

    actions = []
    for storage in wanted:
        if step := storage.pending():
            actions.append(f"{storage.subject}: {step}.")
            if check_mode:
                storage.rehearse(removing=False)
            if check_mode and step.startswith(("build", "replace")):
                actions += [finding.erasure for finding in found[storage]]
    if not check_mode:
        # Storage that can be checked only once it is up goes first, so that a refusal stops the rest.
        unseen = [storage for storage in wanted if not all(each.certain for each in found[storage])]
        seen = [rule.assess(each.name, each.bring_up().path, params, replay=True) for each in unseen]
        refuse(finding.refusal for finding in seen if finding.refusal)
        for storage in wanted:
            storage.bring_up()
    devices = {storage.name: storage.describe() for storage in wanted}
    return {"changed": bool(actions), "actions": actions, "devices": devices}


def take_down(params: Params, check_mode: bool) -> Outcome:
    """Remove all the storage that fsrig has recorded, whatever the inventory says today."""
    made = [storage for name in Records(params["state_dir"]).all() for storage in recorded(name, params)]
    found = [finding for storage in made for finding in storage.at_stake(check_mode)]
    refuse(finding.refusal for finding in found if finding.refusal)

    actions = [finding.erasure for finding in found if check_mode]
    for storage in made:
        actions.append(f"{storage.subject}: {storage.removal()}.")
        if check_mode:
            storage.rehearse(removing=True)
        else:
            storage.remove()
    return {"changed": bool(actions), "actions": actions}
