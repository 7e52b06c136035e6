"""Running fsrig's modules through the module `relay`, while this playbook has the host locked."""

import ast
import base64
import hashlib
import io
import re
import time
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..remote.link import CutOff
from ..runs import playbook_id
from .connected import Connected

Values = dict[str, Any]
_RELAY = "fsrig.testbed.relay"
# These may run twice, even at once. Any other module is sent again only through the relay.
_REPEATABLE = ("host_state", "storage_survey", "fio_parse", "software")
_PLUGINS, _PACKAGE = Path(__file__).parents[2], PurePath("ansible_collections/fsrig/testbed/plugins")
# All the code that runs on hosts. The playbook's process reads it once, and its workers inherit it.
_CODE = {
    str(file.relative_to(_PLUGINS)): file.read_bytes()
    for folder in ("modules", "module_utils")
    for file in sorted((_PLUGINS / folder).rglob("[!.]*.py"))
}
_VERSION = hashlib.sha256(b"\0".join(part for name in _CODE for part in (name.encode(), _CODE[name])))


def _zipped_code() -> str:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # Without these files, a collection that is installed on the host would be imported instead.
        for package in (_PACKAGE, *_PACKAGE.parents[:-1]):
            archive.writestr(f"{package}/__init__.py", "")
        for name, content in _CODE.items():
            archive.writestr(f"{_PACKAGE}/{name}", content)
    return base64.b64encode(stream.getvalue()).decode()


def _validated(module: str, arguments: Values) -> Values | None:
    """The arguments as AnsibleModule would convert them, or None if that must be left to AnsibleModule."""
    # Parse the module for its ARGUMENTS. Importing it would compile most of fsrig again in every task.
    [spec] = (
        ast.literal_eval(node.value)
        for node in ast.parse(_CODE[f"modules/{module}.py"]).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "ARGUMENTS"
    )
    paths = [arguments.get(name) for name, option in spec.items() if "path" in option.values()]
    # Only the host can expand ~ and $. Ansible replaces syslog.LOG_USER anywhere in the relay's text.
    if re.search("[~$]", str(paths)) or "syslog.LOG_USER" in str(arguments):
        return None
    result = ArgumentSpecValidator(spec).validate(arguments)
    return None if result.error_messages else dict(result.validated_parameters)


class Relaying(Connected):
    uses_relay = True

    def _compute_environment_string(self, raw_environment_out: Values | None = None) -> str:
        """Whatever the host's locale, fsrig's modules get English messages and use UTF-8."""
        return f"{super()._compute_environment_string(raw_environment_out)} LC_ALL=C PYTHONUTF8=1"

    def send(self, module: str, arguments: Values, as_usual: Callable[[], Values]) -> Values:
        """The module's result. After a lost connection it is sent again, where that is safe."""
        # This fact may be stale. The relay checks the lock itself.
        facts = self._variables.get("ansible_facts", {})
        can_relay = self.uses_relay and facts.get("fsrig_held_in") and not self._task.check_mode
        validated = _validated(module, arguments) if can_relay else None
        request = {"module": module, "arguments": validated, "state_dir": facts.get("fsrig_held_in")}
        request |= {"playbook": playbook_id.playbook(), "call": time.monotonic_ns()}
        this_boot = {"boot_id": facts.get("fsrig_host", {}).get("boot_id")}

        def attempt(again: bool) -> Values:
            nonlocal validated
            result = {} if validated is None else self._relay(request | (this_boot if again else {}))
            if result and "relay" not in result:
                return result
            if again and module not in _REPEATABLE and not self._task.check_mode:
                what = "The host rebooted" if result.get("relay") == "rebooted" else "The connection was lost"
                raise CutOff(f'{what} during "{self._task.name}", which may be half done. Run this again.')
            validated = None
            return dict(as_usual())

        return self.link.call(attempt)

    def _relay(self, request: Values) -> Values:
        request["version"] = _VERSION.hexdigest()
        result = self._execute_module(_RELAY, dict(request), task_vars=self._variables)
        if result.get("relay") == "empty":
            result = self._execute_module(
                _RELAY, request | {"code": _zipped_code()}, task_vars=self._variables
            )
        return dict(result)
