"""Refuse a study whose host settings would retune the control node."""

from ..module_utils.errors import refuse
from ..module_utils.targets import inventory
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.runs import retuning


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        # Faulty targets are left for preflight to report.
        targets, _ = inventory.check(arguments["targets"])
        refuse(retuning.refusals(self.opened_run().study, targets))
        return {}
