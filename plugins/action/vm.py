"""Bring the VM to a state. This runs on the control node, and opens no connection to the host."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.errors import FsrigError
from ..plugin_utils.vm.machine import Machine
from ..plugin_utils.vm.settings import Settings

ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "cache_dir": {"type": "path", "required": True},
    "state": {"type": "str", "default": "started", "choices": ["started", "stopped", "absent"]},
    "user": {"type": "str", "default": "root", "choices": ["root", "lab"]},
    "timeout": {"type": "int", "default": 600},
    **{name: {"type": "str"} for name in ("release", "memory", "nvdimm_size", "disk_size")},
    **{name: {"type": "bool"} for name in ("bare", "labels")},
    **{name: {"type": "int"} for name in ("cores", "disks")},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, params = self.validate_argument_spec(ARGUMENTS)
        try:
            return _converge(params, bool(self._task.check_mode))
        except (FsrigError, OSError) as error:
            return {"failed": True, "msg": str(error)}


def _converge(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    machine = Machine(params["name"], Path(params["cache_dir"]), Display().display)
    running = machine.pid is not None
    if params["state"] == "absent":
        return {"changed": machine.folder.exists() if check_mode else machine.destroy(), "running": False}
    if params["state"] == "stopped":
        return {"changed": running if check_mode else machine.down(), "running": False}
    settings = Settings.parse(params)
    machine.check_settings(settings)
    if check_mode and not running:
        machine.say(
            f'The VM "{machine.name}" would be started. Nothing in it can be checked while it is down.'
        )
        return {"changed": True, "running": False}
    changed = not check_mode and machine.up(settings, params["timeout"])
    return {"changed": changed, "running": True, "variables": machine.variables(params["user"])}
