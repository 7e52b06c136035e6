"""The variables in force on a host, as a run records them. Only fsrig's own are, and no secret in them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar, trust_as_template

from ..redaction import HIDDEN, KNOWN
from . import internals, typos

# Consent to erase; commands, which may hold passwords; what run.json has, as it was really used;
# and what the roles pass to each other.
_LEFT_OUT = re.compile(
    r"storage_erase|fsrig_power_command|bench_notify_command"
    r"|bench_(study|scale|only|rounds|budget|run|seed|monitors|noise|pool)"
    r"|(preflight|filesystem)_.*|tools_wanted|fsrig_needs|fio_needs_libpmem|cpu_state"
)
_ADDRESS = re.compile(r"(\w+://)(\S*@)?([^\s?]*)(\?\S*)?")


def in_force(variables: Mapping[str, Any], templar: Templar) -> dict[str, object]:
    found = {}
    for name in sorted(typos.settings() & variables.keys()):
        if not _LEFT_OUT.fullmatch(name) and (variables.get("vm_managed") or not name.startswith("vm_")):
            try:
                found[name] = KNOWN.record(_without_secrets(templar.template(variables[name]), templar), name)
            except AnsibleError:
                # It refers to something undefined, so this run cannot have used it.
                continue
    return found


def _is_from_vault(value: object, templar: Templar) -> bool:
    """Whether the value was encrypted by itself, or read from an encrypted file."""
    file = internals.source_file(value)
    given = {"value": value, "file": file if file and Path(file).is_file() else None}
    test = trust_as_template("value is vault_encrypted or (file is not none and file is vaulted_file)")
    return bool(templar.evaluate_expression(test, local_variables=given))


def _without_secrets(value: Any, templar: Templar) -> object:
    if _is_from_vault(value, templar):
        return HIDDEN
    if isinstance(value, Mapping):
        return {str(key): _without_secrets(each, templar) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(each, templar) for each in value]
    if value is None or isinstance(value, bool | int | float):
        return value
    return _ADDRESS.sub(lambda it: f"{it[1]}{f'{HIDDEN}@' * bool(it[2])}{it[3]}", str(value))
