"""Read a host's facts, and take or release the hold on it."""

from __future__ import annotations

from typing import Any

from ..module_utils.cpu.tuning import BOOT_ID
from ..module_utils.files import read_text
from ..module_utils.units import parse_time
from ..plugin_utils.runs import identity
from ..plugin_utils.runs.action import Action


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        module_args: dict[str, Any] = {"control_boot_id": read_text(BOOT_ID)}
        if "hold" in arguments:
            run = self.opened_run() if "bench_opened" in variables else None
            play = variables["ansible_play_name"]
            module_args |= {
                "hold": arguments["hold"],
                "folder": arguments["state_dir"],
                "timeout": parse_time(arguments.get("timeout", 0)),
                "fetched": bool(run and not run.host(self.host_name).open_block),
                "owner": {
                    "run": run.request.id if run else identity.playbook(),
                    "purpose": f'run "{run.request.name}"' if run else f'the play "{play}"',
                    "playbook": identity.playbook(),
                    "who": identity.who(),
                },
            }
        result: dict[str, Any] = self._execute_module(module_args=module_args, task_vars=variables)
        # Only the control node can see that the holder has died, and so need not wait for the hold to expire.
        if "holder" in result and identity.is_alive(result["holder"]) is False:
            result = self._execute_module(
                module_args={**module_args, "dead": result["holder"]}, task_vars=variables
            )
        if result.pop("holder", None) or result.get("failed"):
            result |= {"failed": True, "msg": f"{self.prefix()}{result['msg']}"}
        return result
