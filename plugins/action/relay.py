"""The action of the modules that have no other: meta/runtime.yml routes them here."""

from typing import Any

from ansible.plugins.action.normal import ActionModule as Normal

from ..plugin_utils.actions.relaying import Relaying


class ActionModule(Normal, Relaying):
    def _execute_module(self, module_name: str | None = None, *others: Any, **options: Any) -> Any:
        module = self._task.action.rpartition(".")[2]
        is_own_task = module_name is None and module != "relay" and not self._task.async_val
        if is_own_task and (result := self.relay(module, self._task.args, options["task_vars"])):
            return {**result, "invocation": {"module_args": self._task.args}}
        return super()._execute_module(module_name, *others, **options)
