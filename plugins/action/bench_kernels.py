"""Check that a host may boot the study's kernels, and build those that come as source."""

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions.base import Arguments, Result, Variables
from ..plugin_utils.actions.building import Building
from ..plugin_utils.builds.kernel import config
from ..plugin_utils.runs import kernels


class ActionModule(Building):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run, facts = self.opened_run(), variables["fsrig_host"]
        study, host = run.study, run.host(self.host_name)
        self._check(arguments, [name for name, kernel in study.kernels.items() if not kernel.is_hosts_own])
        found = {name: kernels.bootable(kernel) for name, kernel in study.kernels.items()}
        sourced = {name: kernel for name, kernel in study.kernels.items() if kernel.source}
        if sourced and self._task.check_mode:
            self.say(f"{host.name}: Would build {', '.join(sourced)}, unless the cache has them.")
        elif sourced:
            builder = self.builder(
                arguments, config.drivers(it.model_dump() for it in study.filesystems.values())
            )
            for name, kernel in sourced.items():
                found[name] = kernels.built(name, kernel, host, builder, arguments["unbuilt"] == "skip")
        return {
            "kernels": found,
            "stays": kernels.may_stay(host, found.values(), facts, arguments["known_boot"]),
            "staged": sum(bool(it.get("package") or it.get("file")) for it in found.values()),
        }

    def _check(self, arguments: Arguments, trials: list[str]) -> None:
        if arguments["overridden"]:
            raise FsrigError(
                f"Both the study and {arguments['overridden'][0]} name a kernel. Nothing was "
                "changed. Unset the variable, and choose among the study's kernels with bench_only."
            )
        needs = f"To boot the study's kernels ({', '.join(trials)}), fsrig has to reboot this host"
        if trials and self._variables["fsrig_host"]["control_node"]:
            raise FsrigError(f"{needs}, which is the control node. Nothing was changed. Use another machine.")
        if trials and not arguments["allow_reboot"]:
            raise FsrigError(f"{needs}. Nothing was changed. To allow it, add: -e fsrig_allow_reboot=true")
