"""Choose a host's next block."""

import time
from pathlib import Path

from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.builds import programs
from ..plugin_utils.plan import planner
from ..plugin_utils.records.decisions import Decision
from ..plugin_utils.records.model import Block
from ..plugin_utils.remote import crash_log
from ..plugin_utils.runs import host_plan, kernels, pooling, progress
from ..plugin_utils.runs.run import Run


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        opened = self.opened_run()
        opened.on_decision = lambda decision: self._announce(opened, decision)
        has_waited = pooling.await_decision(opened, self.host_name, self._is_working)
        return ({"waited": True} if has_waited else {}) | self._choose(opened, arguments)

    def _announce(self, run: Run, decision: Decision) -> None:
        if said := progress.announcement(run, run.host(self.host_name), decision):
            self.say(said)

    def _choose(self, opened: Run, arguments: Arguments) -> Result:
        with pooling.locked(opened) as run:
            host = run.host(self.host_name)
            while block := self._next(run):
                block.started, record = time.time(), kernels.record_for(host, block)
                if record.get("failure"):
                    kernels.give_up(host, block, record["failure"])
                elif block.kernel_name and record.get("boot_id") != arguments["boot_id"]:
                    block.boot_id = arguments["boot_id"]
                    block.console_offset = crash_log.console_size(Path(arguments["console_log"]))
                    return self._result(run, block) | {"kernel": block.kernel_name}
                else:
                    return self._result(run, block)
            if not run.request.pool or pooling.is_over(run, host.name, self._is_working):
                host.save_plan(host.plan, finished=True)
                return {"finished": True}
        waited = pooling.stand_by(run, host.name, self._is_working)
        return {"finished": not waited, "waited": waited}

    def _result(self, run: Run, block: Block) -> Result:
        tools = self._variables["ansible_facts"].get("tools_installed", {})
        return host_plan.block_result(run, block) | {
            "provided": programs.in_block(run.study, block.variant, tools)
        }

    def _next(self, run: Run) -> Block | None:
        if run.request.pool:
            return pooling.take(run, self.host_name, self._is_working)
        return planner.next_block(run.host(self.host_name).decide())

    def _is_working(self, name: str) -> bool:
        """As Ansible knew when this task began."""
        known = self._variables
        return name in known["ansible_play_batch"] and not known["hostvars"][name].get("bench_stopped")
