"""The checks that apply to targets of any kind. Changes nothing."""

from __future__ import annotations

import contextlib
import itertools
import os
from pathlib import Path

from ..errors import FsrigError
from ..linux.devices import Device
from ..linux.mounts import mount_of
from ..safety import inside, rule
from ..safety.rule import Params
from ..safety.state import Records
from ..stack import Stack
from . import KINDS, asked, recorded
from .base import TargetSpec
from .ramdisk import memory_problems


def problems(specs: list[TargetSpec], params: Params) -> list[str]:
    """All but the safety refusals, which are in each target's `findings`."""
    found = _overlaps(specs, params)
    found += memory_problems([asked(spec, params) for spec in specs])
    for name, kind in KINDS.items():
        found += kind.joint_problems([spec for spec in specs if spec["kind"] == name], params)
    for spec in specs:
        storage = asked(spec, params)
        if lacking := storage.lacking():
            found.append(f"{storage.subject} needs {lacking}, which this kernel lacks. Use another kind.")
        found += [
            f"{storage.subject} was a {former.spec['kind']} target, and fsrig still has its storage. Nothing "
            "was changed. Run the teardown playbook first, or give the new target another name."
            for former in recorded(storage.name, params)
            if former.spec["kind"] != spec["kind"]
        ]
    return found


def _overlaps(specs: list[TargetSpec], params: Params) -> list[str]:
    listed = []
    for spec in specs:
        for path in asked(spec, params).paths():
            with contextlib.suppress(FsrigError):
                listed.append((spec["name"], path, Device.at(path)))
    return [
        f'target "{name}" ({path}) {"is the same device as" if one.identity == two.identity else "overlaps"} '
        f'{earlier_path} in target "{earlier}". Nothing was changed. List each device once.'
        for (earlier, earlier_path, one), (name, path, two) in itertools.combinations(listed, 2)
        if one.overlaps(two)
    ]


def mount_folder(name: str, params: Params) -> Path:
    """Where a target's filesystem is mounted."""
    return Path(os.path.realpath(params["mount_root"]), name)


def mount_problems(name: str, device: str | None, params: Params, is_kept: bool = False) -> list[str]:
    """Why the target cannot be mounted on its folder. A tmpfs that `is_kept` may hold the user's files."""
    folder, records = mount_folder(name, params), Records(params["state_dir"])
    mount = mount_of(folder)
    standing = Stack.standing(name, params)
    if refusals := rule.cover_problems(name, standing.mounts) if is_kept else standing.problems():
        return refusals
    if any(layer.in_memory and layer.record["path"] == str(folder) for layer in standing.mounts):
        return []
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        cause = "is not a folder"
    elif folder in (records.state_dir.resolve(), *records.state_dir.resolve().parents):
        cause = "holds fsrig_state_dir, which must be off the target"
    elif mount["path"] == str(folder):
        if device and inside.own_mount(Device.at(device), records.get(name)) == str(folder):
            return []
        if not device and records.get(name).get("mount") == str(folder):
            return []
        cause = f"has {mount['source']} mounted on it"
    elif folder.exists() and any(folder.iterdir()):
        cause = "holds files that the mount would hide"
    else:
        return []
    return [
        f'target "{name}" is to be mounted on {folder}, which {cause}. Nothing was changed. '
        "Clear that folder, or set another fsrig_mount_root."
    ]
