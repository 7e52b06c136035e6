"""Ship the study's files, and see that its packages are there."""

from ..plugin_utils.actions.base import Arguments, Result, Variables, plain
from ..plugin_utils.actions.deploying import Deploying
from ..plugin_utils.builds import study_files


class ActionModule(Deploying):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        study = self.opened_run().study
        study_files.require_packages(study, variables["fsrig_host"])
        shipped, changed = study_files.ship_files(study, self.tool_store(arguments))
        before = plain(variables["ansible_facts"].get("tools_installed", {}))
        return {"changed": changed, "ansible_facts": {"tools_installed": before | shipped}}
