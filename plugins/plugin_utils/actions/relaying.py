"""Running fsrig's modules through the module `relay`, while this playbook holds the host."""

import ast
import base64
import hashlib
import io
import re
import zipfile
from pathlib import Path, PurePath
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..runs import playbook_id

_PLUGINS, _PACKAGE = Path(__file__).parents[2], PurePath("ansible_collections/fsrig/testbed/plugins")
# All that a module can import, beside the standard library. The playbook reads it once, for all its workers.
_CODE = {
    str(file.relative_to(_PLUGINS)): file.read_bytes()
    for folder in ("modules", "module_utils")
    for file in sorted((_PLUGINS / folder).rglob("[!.]*.py"))
}
_VERSION = hashlib.sha256(b"\0".join(part for name in _CODE for part in (name.encode(), _CODE[name])))


def _packed() -> str:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # Without these, a host's own collections would come first.
        for package in (_PACKAGE, *_PACKAGE.parents[:-1]):
            archive.writestr(f"{package}/__init__.py", "")
        for name, content in _CODE.items():
            archive.writestr(f"{_PACKAGE}/{name}", content)
    return base64.b64encode(stream.getvalue()).decode()


def _checked(module: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
    """The parameters that AnsibleModule would make of them, unless it would object or is needed for that."""
    [spec] = (
        ast.literal_eval(node.value)
        for node in ast.parse(_CODE[f"modules/{module}.py"]).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "ARGUMENTS"
    )
    paths = [arguments.get(name) for name, option in spec.items() if "path" in option.values()]
    # Only the host can expand these signs, and Ansible would replace that word in the relay's arguments.
    if re.search("[~$]", str(paths)) or "syslog.LOG_USER" in str(arguments):
        return None
    result = ArgumentSpecValidator(spec).validate(arguments)
    return None if result.error_messages else dict(result.validated_parameters)


class Relaying(ActionBase):
    relays = True

    def relay(
        self, module: str, arguments: dict[str, Any], variables: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The module's result, or None if it has not run and must be sent as usual."""
        # The fact may be stale. It only saves asking a host that is not held.
        state_dir = variables.get("ansible_facts", {}).get("fsrig_held_in")
        if not (self.relays and state_dir) or self._task.check_mode:
            return None
        if (checked := _checked(module, arguments)) is None:
            return None
        call = {"module": module, "arguments": checked, "state_dir": state_dir}
        call |= {"playbook": playbook_id.playbook(), "version": _VERSION.hexdigest()}
        result = self._execute_module("fsrig.testbed.relay", dict(call), task_vars=variables)
        if result.get("relay") == "empty":
            result = self._execute_module(
                "fsrig.testbed.relay", call | {"code": _packed()}, task_vars=variables
            )
        return None if "relay" in result else dict(result)
