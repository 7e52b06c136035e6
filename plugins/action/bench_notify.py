"""Run bench_notify_command."""

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.terminal import user_commands


class ActionModule(Action):
    writes_run = False

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        name = user_commands.NOTIFY
        command = str(self._templar.template(variables.get(name) or ""))
        if command and (problem := user_commands.run(name, command, arguments["data"], arguments["text"])):
            raise FsrigError(problem)
        return {"changed": bool(command)}
