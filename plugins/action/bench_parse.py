"""Have the host's fio parse the study's jobs, before any filesystem is made."""

import json

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.plan.fio_jobs import jobs_to_parse


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        if jobs := jobs_to_parse(self.opened_run().study):
            fio, state_dir = arguments["tools"]["fio"]["path"], arguments["state_dir"]
            result = self.on_host("fio_parse", fio=fio, jobs=json.dumps(jobs), state_dir=state_dir)
            if result.get("failed"):
                raise FsrigError(result["msg"])
        return {}
