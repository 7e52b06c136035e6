"""Bring the VM to a state. This runs on the control node, and opens no connection to the host."""

from pathlib import Path

from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.vm.machine import Machine
from ..plugin_utils.vm.settings import Settings


class ActionModule(Action):
    writes_run = False

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        machine = Machine(arguments["name"], Path(arguments["cache_dir"]), self.say)
        running, check_mode = machine.pid is not None, bool(self._task.check_mode)
        if arguments["state"] == "absent":
            return {"changed": machine.folder.exists() if check_mode else machine.destroy(), "running": False}
        if arguments["state"] == "stopped":
            return {"changed": running if check_mode else machine.down(), "running": False}
        settings = Settings.parse(arguments)
        machine.check_settings(settings)
        if check_mode and not running:
            self.say(
                f'The VM "{machine.name}" would be started. Nothing in it can be checked while it is down.'
            )
            return {"changed": True, "running": False}
        changed = not check_mode and machine.up(settings, arguments["timeout"])
        return {"changed": changed, "running": True, "variables": machine.variables(arguments["user"])}
