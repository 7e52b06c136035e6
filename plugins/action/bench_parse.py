"""Have the host's fio parse the study's jobs, before any filesystem is made."""

import json

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.plan.fio_jobs import jobs_to_parse
from ..plugin_utils.study.programs import entry_names


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        if jobs := jobs_to_parse(study := self.opened_run().study):
            for name in entry_names(study, "fio"):
                fio, state_dir = arguments["tools"][name]["path"], arguments["state_dir"]
                result = self.on_host("fio_parse", fio=fio, jobs=json.dumps(jobs), state_dir=state_dir)
                if result.get("failed"):
                    raise FsrigError(f"{name}: " * (name != "fio") + result["msg"])
        return {}
