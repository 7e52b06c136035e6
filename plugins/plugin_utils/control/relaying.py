"""Running fsrig's modules through the module `relay`, while this playbook holds the host."""

import base64
import io
import zipfile
from pathlib import Path
from typing import Any

import ansible.module_utils
from ansible.plugins.action import ActionBase

from . import identity

_PLUGINS = "ansible_collections/fsrig/testbed/plugins"


def packed() -> str:
    """All the code that a module of fsrig's can import, beside the standard library."""
    ours, theirs = Path(__file__).parents[2], Path(ansible.module_utils.__file__).parent
    sources = {f"{_PLUGINS}/{name}": ours / name for name in ("modules", "module_utils")}
    with zipfile.ZipFile(
        stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        # Without these, a host's own installation of Ansible would come first.
        for package in ("ansible", _PLUGINS, *map(str, Path(_PLUGINS).parents[:-1])):
            archive.writestr(f"{package}/__init__.py", "")
        for package, folder in (sources | {"ansible/module_utils": theirs}).items():
            for file in folder.rglob("*.py"):
                if not file.is_relative_to(theirs / "facts"):
                    archive.write(file, f"{package}/{file.relative_to(folder)}")
    return base64.b64encode(stream.getvalue()).decode()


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
        # Ansible would replace this word in the relay's arguments.
        if "syslog.LOG_USER" in str(arguments):
            return None
        call = {"module": f"fsrig.testbed.{module}", "arguments": arguments}
        call |= {"state_dir": state_dir, "playbook": identity.playbook()}
        result = self._execute_module("fsrig.testbed.relay", dict(call), task_vars=variables)
        if result.get("relay") == "empty":
            result = self._execute_module(
                "fsrig.testbed.relay", call | {"code": packed()}, task_vars=variables
            )
        return None if "relay" in result else dict(result)
