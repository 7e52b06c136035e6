"""Catch misspelt variables, in the playbooks that open no run."""

from ..plugin_utils.actions.base import Action, Arguments, Result, Variables


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        self.check_variables([self.host_name])
        return {}
