"""Fetch a running block's samples until it ends."""

from ..plugin_utils.actions.base import Arguments, Result, Variables
from ..plugin_utils.actions.fetching import FetchingAction
from ..plugin_utils.runs import opening, progress


class ActionModule(FetchingAction):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run = self.opened_run()
        host = run.host(self.host_name)
        if host.open_block is None or self._task.check_mode:
            return {"rebooted": False}
        opening.claim(run)
        shown = progress.describe(run, host)
        if arguments["resuming"]:
            self.say(shown)
        return self.fetch(run, host, arguments, shown)
