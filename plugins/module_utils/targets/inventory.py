"""`storage_targets`, as people type it."""

from __future__ import annotations

import difflib
import re
from typing import Mapping, cast

from ..errors import FsrigError, refuse
from ..safety.rule import Params
from ..words import one_of, suggest
from . import KINDS
from .base import TargetSpec

# Ansible reads an INI value as a Python literal, or else as text.
_AS_A_LIST = """In YAML, write:
    storage_targets: [{name: scratch, kind: loop, size: 2g}]
In an INI inventory, under [all:vars] or a group's vars, quote every word and write True or False:
    storage_targets=[{'name': 'scratch', 'kind': 'loop', 'size': '2g'}]
On a host's line, put that value in double quotes:
    myhost storage_targets="[{'name': 'scratch', 'kind': 'loop', 'size': '2g'}]"
On the command line:
    -e '{storage_targets: [{name: scratch, kind: loop, size: 2g}]}'\
"""


def parse(raw: object) -> list[TargetSpec]:
    """The targets with sizes in bytes and words in lower case. Raises all their problems at once."""
    targets, problems = check(raw)
    refuse(problems)
    return targets


def for_teardown(params: Params) -> Params:
    """A module's parameters, with the targets in `only` checked."""
    return params if params["only"] is None else {**params, "only": parse(params["only"])}


def check(raw: object) -> tuple[list[TargetSpec], list[str]]:
    """The targets that are well formed, and what is wrong with the others."""
    if raw is None or raw == "":
        return [], []
    entries = [raw] if isinstance(raw, Mapping) else raw
    if isinstance(entries, str):
        return [], [f"storage_targets is the text {entries}, but must be a list. {_AS_A_LIST}"]
    if not isinstance(entries, (list, tuple)):
        return [], ["storage_targets must be a list, such as [{name: scratch, kind: loop, size: 2g}]."]
    targets: list[TargetSpec] = []
    problems = []
    for position, entry in enumerate(entries, 1):
        if not isinstance(entry, Mapping):
            problems.append(f'target {position} is "{entry}", but must be a mapping with a name and a kind.')
            continue
        target, faults = _check_one({str(key): value for key, value in entry.items() if value is not None})
        if any(other["name"] == target.get("name") for other in targets):
            faults.append("has the name of an earlier target. Give each its own.")
        subject = f'target "{target["name"]}"' if "name" in target else f"target {position}"
        problems += [f"{subject} {fault}" for fault in faults]
        if not faults:
            targets.append(target)
    return targets, problems


def _check_one(entry: dict[str, object]) -> tuple[TargetSpec, list[str]]:
    kind = KINDS.get(str(entry.get("kind")).strip().lower())
    every = {key: reader for each in KINDS.values() for key, reader in each.keys.items()}
    known = {"name": _name, "kind": one_of(*KINDS), "filesystem": None, **(kind.keys if kind else every)}
    values, faults = {}, []
    for key, value in entry.items():
        reader = known.get(key, every.get(key))
        try:
            values[key] = reader(value) if reader else value
        except FsrigError as error:
            faults.append(f"has a bad {key}: {error}")
    unknown = [key for key in entry if key not in known]
    faults += [f'has an unknown key, "{key}". {suggest(key, known)}' for key in unknown]
    meant = {near for key in unknown for near in difflib.get_close_matches(key.lower(), known, 1)}
    required = ("name", "kind", *(kind.required if kind else ()))
    faults += [f'has no "{key}". Add it.' for key in required if key not in entry and key not in meant]
    if kind and not faults:
        faults += filter(None, [kind.spec_fault(values)])
    return cast(TargetSpec, values), faults


def _name(value: object) -> str:
    text = str(value)
    if (
        not isinstance(value, (str, int))
        or isinstance(value, bool)
        or not re.fullmatch(r"[^/.\s][^/]*", text)
        or not text.isprintable()
        or len(text.encode()) > 100
    ):
        raise FsrigError(
            f"{text!r} cannot name a folder. Use up to 100 characters of text, with no slash and no "
            "leading dot; quote words such as no and off."
        )
    return text
