"""The action of the modules that have no other: meta/runtime.yml routes them here."""

from functools import partial

from ansible.plugins.action.normal import ActionModule as Normal

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions.relaying import Relaying, Values


class ActionModule(Normal, Relaying):
    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        module, arguments = self._task.action.rpartition(".")[2], self._task.args
        self._variables = task_vars or {}
        self.host_name = str(self._variables["inventory_hostname"])
        self.uses_relay = module != "relay" and not self._task.async_val
        try:
            result = self.send(module, arguments, partial(super().run, tmp, task_vars))
        except FsrigError as error:
            return self.fit_to_print(self.failure(error))
        outage = {"outage": self.link.outage} if self.link.outage else {}
        return self.fit_to_print({"invocation": {"module_args": arguments}} | result | outage)
