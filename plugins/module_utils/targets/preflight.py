"""Everything that can be known to go wrong, found before anything is changed."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Mapping

from ..errors import FsrigError, refuse
from ..layers import Design, parse
from ..records import Target
from ..safety.rule import Params
from ..safety.state import Records
from ..units import format_size, parse_size
from . import KINDS, asked, inventory, survey
from .base import Kind, TargetSpec
from .build import Build
from .provision import Outcome

# The share of a device that is left for files, at worst.
_USABLE = 0.95


def check(params: Params, check_mode: bool) -> Outcome:
    """Raise every problem at once; else return notes on what will be skipped or erased."""
    wanted, problems = inventory.check(params["targets"])
    if not wanted and not problems:
        problems.append(
            "storage_targets is empty, and fsrig uses no other storage. Add a target to the inventory, such "
            "as {name: scratch, kind: loop, size: 2g}."
        )
    filesystems = {}
    for name, raw in params["filesystems"].items():
        try:
            filesystems[name] = parse(raw)
        except FsrigError as error:
            problems.append(f'filesystem "{name}": {error}')
    if os.geteuid() != 0:
        problems.append("fsrig needs root to look at devices. Connect as root, or set ansible_become=true.")
        refuse(problems)

    notes = _barrier_notes(filesystems)
    problems += survey.problems(wanted, params)
    problems += [problem for kind in KINDS.values() for problem in kind.role_problems(wanted, params)]
    problems += _folder_problems(wanted, params)
    described, kept = [], {}
    for storage in (asked(spec, params) for spec in wanted):
        kept[storage.name] = _is_kept(storage, params)
        for finding in (it for it in storage.findings() if not (it.can_stay and kept[storage.name])):
            problems += filter(None, [finding.refusal])
            if finding.token or (check_mode and not finding.is_own):
                notes.append(finding.erasure)
        # A target that cannot be described has been reported above.
        with contextlib.suppress(FsrigError):
            described.append(storage.describe())
    to_come = dict(size for kind in KINDS.values() for size in kind.sizes_to_come(wanted, params).items())
    for target in described:
        target["size"] = to_come.get(target["name"], target["size"])
        problems += survey.mount_problems(target["name"], target["device"], params, kept[target["name"]])
        problems += _recipe_problems(target, params)
        problems += _precondition_problems(target)
        problems += _space_problems(target, parse_size(params["space"]), filesystems)
    fit_problems, fit_notes = _fit(described, filesystems, params)
    refuse(problems + fit_problems)
    return {"changed": False, "notes": notes + fit_notes}


def _is_kept(storage: Kind[TargetSpec], params: Params) -> bool:
    """Whether provisioning would leave the target's filesystem as it is. A study never does."""
    # A faulty target or recipe is reported elsewhere.
    with contextlib.suppress(FsrigError):
        if params.get("keep") and not storage.erases():
            recipe = params["recipes"].get(storage.name)
            return recipe is None or Build(storage.describe(), recipe, params).keeps()
    return False


def _recipe_problems(target: Target, params: Params) -> list[str]:
    recipe = params.get("recipes", {}).get(target["name"])
    try:
        return [] if recipe is None else Build(target, recipe, params).boot_problems()
    except FsrigError as error:
        return [str(error)]


def _folder_problems(wanted: list[TargetSpec], params: Params) -> list[str]:
    """Folders that a mount would hide or a mkfs erase. `survey.mount_problems` sees to the state folder."""
    folders = {"fsrig_prefix": params.get("prefix"), "fsrig_mount_root": params["mount_root"]}
    if params["control_node"]:
        folders.update(bench_results=params.get("results"), fsrig_cache_dir=params.get("cache_dir"))
    folders.update({f'the folder of target "{each["name"]}"': each.get("folder") for each in wanted})
    mounts = [(each["name"], survey.mount_folder(each["name"], params)) for each in wanted]
    # A target may still be mounted where an earlier inventory had it.
    records = Records(params["state_dir"]).all()
    mounts += [(name, Path(record["mount"])) for name, record in records.items() if "mount" in record]
    return [
        f'{what} ({folder}) is on target "{name}" ({mount}), which fsrig erases. Nothing was changed. '
        "Choose a folder on other storage."
        for what, folder in folders.items()
        for name, mount in mounts
        if folder and _leads_through(Path(folder), mount)
    ]


def _leads_through(path: Path, folder: Path) -> bool:
    """Also true of a link in the folder that points out of it, since the link would go."""
    steps = [Path(os.path.realpath(step)) for step in (path, *path.parents)]
    return any(folder in (step, *step.parents) for step in steps)


def _precondition_problems(target: Target) -> list[str]:
    what = "zoned" if target.get("zoned") else "in memory" if target["backing"] != "disk" else ""
    if not what or not target.get("precondition"):
        return []
    return [f'target "{target["name"]}" is {what}, so it has no steady state to reach. Remove precondition.']


def _space_problems(target: Target, space: int, filesystems: Mapping[str, Design]) -> list[str]:
    """A stack can take space, as a snapshot does, or add it, as RAID 0 does."""
    sizes = {
        f' for "{name}"' * (design.capacity(target) != target["size"]): design.capacity(target)
        for name, design in filesystems.items()
        if not ((design.under or design.recipe.count > 1) and design.obstacle(target))
    }
    return [
        f'target "{target["name"]}" has {format_size(size)}{stack}, but the study needs '
        f"{format_size(space)} and room for the filesystem. Use a larger target, or a smaller bench_scale."
        for stack, size in (sizes or {"": target["size"]}).items()
        if size and space > size * _USABLE
    ]


def _fit(
    described: list[Target], filesystems: Mapping[str, Design], params: Params
) -> tuple[list[str], list[str]]:
    """Problems and notes. What cannot work is only skipped, as long as something is left to measure."""
    if params["dax"] and described and not any(target["dax"] for target in described):
        names = ", ".join(f'"{target["name"]}"' for target in described)
        return [f"the study needs DAX, which no target has ({names}). Add a pmem or memmap target."], []
    obstacles, notices = [], []
    for name, design in filesystems.items():
        for target in described:
            build = Build(target, params["filesystems"][name], params)
            if obstacle := design.obstacle(target) or build.missing_program(params.get("packages", {})):
                obstacles.append(f'filesystem "{name}" cannot run on target "{target["name"]}": {obstacle}')
            elif notice := design.recipe.notice(target["size"] or None):
                notices.append(f'filesystem "{name}" on target "{target["name"]}": {notice}')
    if len(obstacles) == len(filesystems) * len(described):
        return obstacles, []
    return [], notices + [f"{obstacle} Its samples will be skipped." for obstacle in obstacles]


def _barrier_notes(filesystems: Mapping[str, Design]) -> list[str]:
    without = [name for name, design in filesystems.items() if design.recipe.without_barriers]
    if len(without) in (0, len(filesystems)):
        return []
    return [f"Barriers are off on {', '.join(without)} only, so comparing synchronous writes is unfair."]
