"""Read a host's facts, and take or release its lock."""

from ansible import constants
from ansible.utils.display import Display

from ..module_utils.errors import FsrigError
from ..module_utils.linux.processes import boot_id
from ..module_utils.units import parse_time
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.runs import playbook_id
from ..plugin_utils.runs.run import Run

_NO_PYTHON = (
    "fsrig needs Python 3.8 or later on the host (3.9 from ansible-core 2.20), and the one that Ansible "
    "tried is older or missing: install one, such as python3.11 on RHEL 8, and set "
    "ansible_python_interpreter to its path."
)
_BUSY_POLLING = (
    "The control node is also a host, and Ansible's polling will use its CPU while samples are timed. "
    "Set internal_poll_interval = 0.01 under [defaults] in ansible.cfg, as `fsrig init` does."
)
_NOT_FOUND = 127


def _lacks_python(result: Result) -> bool:
    """Python 3.7 gets as far as Ansible's own check. An older one cannot compile the module."""
    said = " ".join(str(result.get(key)) for key in ("msg", "module_stdout", "module_stderr"))
    is_missing = result.get("rc") == _NOT_FOUND and "module interpreter" in said
    return is_missing or "SyntaxError" in said or "requires a minimum of Python" in said


def _in_place_of_cached(facts: Variables) -> Variables:
    """A fact cannot be removed, so what an earlier playbook left in a fact cache is emptied."""
    if facts.get("fsrig_playbook") == playbook_id.playbook():
        return {}
    emptied: Variables = {name: {} for name in ("tools_installed", "cpu_settings") if name in facts}
    return {**emptied, "fsrig_playbook": playbook_id.playbook()}


class ActionModule(Action):
    _requires_connection = True

    def is_known(self) -> bool:
        """Or whether a run is resumed on it. It may still be booting after the fault that stopped the run."""
        return super().is_known() or bool((run := self._run()) and run.host(self.host_name).environment)

    def _run(self) -> Run | None:
        is_ours = self._variables.get("bench_opened", {}).get("playbook") == playbook_id.playbook()
        return self.opened_run() if is_ours else None

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        if arguments["hold"] == "released" and self.lost_marker.exists():
            # The lock ends with this playbook anyway.
            return {}
        self.lost_marker.unlink(missing_ok=True)
        self.link.is_overdue = arguments["overdue"]
        # Time estimates scale with this task's duration, so the code cache must not shorten it.
        self.uses_relay = arguments["hold"] == "released"
        module_args: Arguments = {"control_boot_id": boot_id()}
        if arguments["hold"]:
            if not arguments["state_dir"]:
                raise FsrigError("The lock is kept in the host's state folder. Give state_dir as well.")
            run, play = self._run(), variables["ansible_play_name"]
            module_args |= {
                "hold": arguments["hold"],
                "folder": arguments["state_dir"],
                "timeout": parse_time(arguments["timeout"]),
                "fetched": bool(run and not run.host(self.host_name).open_block),
                "owner": {
                    "run": run.request.id if run else playbook_id.playbook(),
                    "purpose": f'run "{run.request.name}"' if run else f'the play "{play}"',
                    "playbook": playbook_id.playbook(),
                    "who": playbook_id.who(),
                    "host": self.host_name,
                },
            }
        result = self.on_host("host_state", **module_args)
        seconds = round(self.link.seconds, 3)
        # Only the control node can see that the holder has died, and so need not wait for the lock to expire.
        if "holder" in result and playbook_id.is_alive(result["holder"]) is False:
            result = self.on_host("host_state", **module_args, dead=result["holder"])
        if result.get("failed") and _lacks_python(result):
            raise FsrigError(_NO_PYTHON)
        if facts := result.get("ansible_facts", {}).get("fsrig_host"):
            facts["module_seconds"]["task"] = seconds
            result["ansible_facts"] |= _in_place_of_cached(variables["ansible_facts"])
            is_benchmark = facts["control_node"] and "bench_opened" in variables
            if is_benchmark and constants.DEFAULT_INTERNAL_POLL_INTERVAL < 0.01:
                Display().warning(_BUSY_POLLING)
        if result.pop("holder", None) or result.get("failed"):
            result |= {"failed": True, "msg": f"{self.prefix()}{result['msg']}"}
        return result
