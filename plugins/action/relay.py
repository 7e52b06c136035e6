"""The action of the modules that have no other: meta/runtime.yml routes them here."""

from ansible.plugins.action.normal import ActionModule as Normal

from ..plugin_utils.actions.relaying import Relaying, Values


class ActionModule(Normal, Relaying):
    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        module, arguments = self._task.action.rpartition(".")[2], self._task.args
        can_relay = module != "relay" and not self._task.async_val
        if can_relay and (result := self.relay(module, arguments, task_vars or {})):
            return result | {"invocation": {"module_args": arguments}}
        return dict(super().run(tmp, task_vars))
