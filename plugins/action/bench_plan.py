"""Record a host's environment and plan its samples."""

from pathlib import Path

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils.actions import settings, vaulted
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables
from ..plugin_utils.records import secrecy
from ..plugin_utils.redaction import KNOWN
from ..plugin_utils.runs import host_plan, kernels, opening, pooling
from ..plugin_utils.runs.run import Run

FIRST_BATCH = 8


class ActionModule(Action):
    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run = self.opened_run()
        if self._task.check_mode or not run.request.pool:
            return self._plan(run, arguments, variables)
        # The first host to get here plans for them all, and that takes a folder.
        opening.claim(run, Path(variables["bench_opened"]["staging"]))
        with pooling.locked(run) as current:
            return self._plan(current, arguments, variables)

    def _plan(self, run: Run, arguments: Arguments, variables: Variables) -> Result:
        host = run.host(self.host_name)
        disturbed, bootable = arguments.pop("disturbed"), arguments.pop("kernels")
        environment = host_plan.describe_host(**arguments)
        plan = host_plan.make_plan(run, host, environment)
        plan["disturbed"] = disturbed
        self.say(host_plan.describe_plan(run, host, plan, environment))
        if self._task.check_mode:
            targets = ", ".join(environment["targets"])
            return {"changed": True, "msg": f"Would format {targets} for each block."}
        opening.claim(run, Path(variables["bench_opened"]["staging"]))
        if not host.has_measured:
            host.save_environment(environment)
            vaulted.learn(variables, self._templar)
            host.save_settings(settings.in_force(variables, self._templar))
            folders = [
                self._templar.template(variables.get(f"fsrig_{it}")) for it in ("mount_root", "state_dir")
            ]
            secrecy.save_listed(host, KNOWN, [environment, run.study.model_dump(mode="json"), folders])
        if bootable:
            kernels.begin(host, bootable)
        host.save_plan(plan, finished=plan.get("finished", False))
        # Any block may be followed by a retake of its disturbed samples.
        doublings = (2 * plan["max_blocks"] // FIRST_BATCH).bit_length()
        anonymous = self._templar.template(variables.get("bench_anonymous", False))
        return {
            "resume": variables["bench_opened"]["resume"],
            "report": {"path": str(run.path), "anonymous": boolean(anonymous)},
            "batches": [FIRST_BATCH * 2**times for times in range(doublings + 1)],
        }
