"""The control node's side of the roles fio and tools. It sets the fact `tools_installed`."""

from pathlib import Path

from ..plugin_utils.actions.base import Arguments, Result, Variables
from ..plugin_utils.actions.deploying import Deploying
from ..plugin_utils.builds import fio, programs
from ..plugin_utils.builds.cache import Cache
from ..plugin_utils.builds.deploy import Deployment, platform_of
from ..plugin_utils.builds.sources import Sources
from ..plugin_utils.runs.given import FOLDER
from ..plugin_utils.study.programs import OF_STUDY


class ActionModule(Deploying):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        given = {key: value for key, value in arguments["fio"].items() if value is not None}
        source = fio.Source(**{**given, "patches": tuple(map(Path, given.get("patches", ())))})
        host, platform = self.tool_store(arguments), platform_of(variables["fsrig_host"])
        wanted, own = [name for name in arguments["wanted"] if name != OF_STUDY], {}
        original = variables.get("bench_opened", {}).get("inherited", {}).get(self.host_name)
        kept = Path(original["folder"], FOLDER) if original else None
        sources = Sources(Cache(Path(arguments["cache_dir"])), arguments["mirror"], kept)
        if OF_STUDY in arguments["wanted"]:
            own = programs.items(self.opened_run().study, platform, host.prefix, sources)
        deployment = Deployment(wanted, host, platform, sources, source, own, self._task.check_mode)
        before = variables["ansible_facts"].get("tools_installed", {})
        if arguments["install"] and self._task.check_mode:
            return {"changed": True, "msg": f"Would install {', '.join(arguments['install'])}."}
        if arguments["install"]:
            added = {name: deployment.install(name) for name in arguments["install"]}
            return {"changed": True, "ansible_facts": {"tools_installed": {**before, **added}}}
        found = deployment.survey()
        missing = [name for name in deployment.items if name not in found]
        others = {name: record for name, record in before.items() if name not in missing}
        items = deployment.items.values()
        files = [] if self._task.check_mode else [item.given() for item in items]
        return {
            "changed": self.has_changed_host,
            "actions": [f"Update the links in {arguments['prefix']}."] * self.has_changed_host,
            "missing": missing,
            "runtime": deployment.packages([]),
            "given": {name: str(path.absolute()) for each in files for name, path in each.items()},
            "packages": deployment.packages(missing),
            "ansible_facts": {"tools_installed": {**others, **found}},
        }
