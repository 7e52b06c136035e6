"""The variables in force on a host, as a run records them. Only fsrig's own are, and no secret in them."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible._internal._datatag._tags import Origin
from ansible.errors import AnsibleError
from ansible.parsing.vault import VaultHelper, is_encrypted_file

from . import typos

HIDDEN = "hidden"
# Consent to erase; what run.json has, as it was really used; and what the roles pass to each other.
_LEFT_OUT = re.compile(
    r"storage_erase|bench_(study|scale|only|rounds|budget|run|seed|monitors|noise|pool)"
    r"|(preflight|filesystem)_.*|tools_wanted|fsrig_needs|fio_needs_libpmem|cpu_state"
)
_ADDRESS = re.compile(r"(\w+://)(\S*@)?([^\s?]*)(\?\S*)?")
_ASSIGNED = re.compile(r"(?i)([\w.-]*(?:passw|secret|token|key)[\w.-]*=)\S+")


def in_force(variables: Mapping[str, Any], template: Callable[[Any], Any]) -> dict[str, object]:
    found = {}
    for name in sorted(typos.settings() & variables.keys()):
        if not _LEFT_OUT.fullmatch(name) and (variables.get("vm_managed") or not name.startswith("vm_")):
            try:
                found[name] = _without_secrets(template(variables[name]))
            except AnsibleError:
                # It refers to something undefined, so this run cannot have used it.
                continue
    return found


def _is_from_vault(value: object) -> bool:
    """Ansible marks a value that was encrypted by itself. Of any other it knows only the file."""
    if VaultHelper.get_ciphertext(value, with_tags=False):
        return True
    origin = Origin.get_tag(value)
    if not (origin and origin.path and Path(origin.path).is_file()):
        return False
    with Path(origin.path).open("rb") as stream:
        return bool(is_encrypted_file(stream, count=64))


def _without_secrets(value: Any) -> object:
    if _is_from_vault(value):
        return HIDDEN
    if isinstance(value, Mapping):
        return {str(key): _without_secrets(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(each) for each in value]
    if value is None or isinstance(value, bool | int | float):
        return value
    text = _ADDRESS.sub(lambda it: f"{it[1]}{f'{HIDDEN}@' * bool(it[2])}{it[3]}", str(value))
    return _ASSIGNED.sub(rf"\1{HIDDEN}", text)
