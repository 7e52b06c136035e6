"""Choose the CPUs for each target, and tune or restore the CPUs. Planning needs only the host's facts."""

import contextlib
from typing import cast

from ..module_utils.errors import FsrigError
from ..module_utils.linux import topology, tuning
from ..module_utils.records import Tuning
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables, plain


def _word(value: object) -> object:
    return {True: "on", False: "off"}[value] if isinstance(value, bool) else value


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        if arguments["state"] == "restored":
            return self.on_host("cpu_tuning", state_dir=arguments["state_dir"])
        cpu, control_node = plain(variables["fsrig_host"]["cpu"]), variables["fsrig_host"]["control_node"]
        wanted = Tuning(governor=arguments["governor"], turbo=arguments["turbo"], smt=arguments["smt"])
        for name, value in arguments["inherited"].items():
            # What this host cannot take is listed later, as a difference from the original.
            with contextlib.suppress(FsrigError):
                tuning.resolve(cpu["tuning"], candidate := cast(Tuning, {name: value}), control_node)
                wanted |= candidate
        settings = tuning.resolve(cpu["tuning"], wanted, control_node)
        online = [each for each in cpu["cpus"] if wanted["smt"] is not False or each["cpu"] == each["core"]]
        cpus = arguments["cpus"] if isinstance(arguments["cpus"], list) else [arguments["cpus"]]
        chosen = ",".join(str(each) for each in cpus if each is not None)
        pinned, others = {}, {}
        for name, each in arguments["targets"].items():
            try:
                pinned[name] = topology.pin(online, each["numa_node"], chosen, each.get("socket"))
            except FsrigError as error:
                raise FsrigError(f'target "{name}": {error}') from None
            others[name] = topology.others(online, each["numa_node"], chosen, each.get("socket"))
            if settings["smt"] and not cpu["tuning"]["smt"] and not chosen:
                # Threads that are offline do not show which CPUs they will be.
                others[name]["all-threads"] = []
        result: Result = {}
        if arguments["state"] == "tuned" and not control_node:
            result = self.on_host("cpu_tuning", state_dir=arguments["state_dir"], tuning=settings)
        isolated = [
            it["cpu"] for it in online if it.get("isolated") and it["cpu"] in topology.parse_list(chosen)
        ]
        if isolated and len(topology.parse_list(chosen)) > 1:
            result["warnings"] = [
                f"cpu_list names CPUs {isolated}, which are in isolcpus. The scheduler does not spread "
                "jobs over those, so pin each job yourself, as fio's cpus_allowed_policy=split does."
            ]
        differing = [
            f"{name} {_word(value)}" for name, value in settings.items() if value != cpu["tuning"][name]
        ]
        if differing:
            result["actions"] = [f"CPUs: set {', '.join(differing)}, to be restored afterwards."]
        facts = {"pinned": pinned, "others": others, "tuning": settings}
        return {**result, "ansible_facts": {"cpu_settings": facts}}
