"""Record a host's environment and plan its samples."""

from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils.errors import FsrigError
from ..module_utils.records import Environment
from ..plugin_utils.actions import settings, vaulted
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables, plain
from ..plugin_utils.plan import needs
from ..plugin_utils.records import secrecy
from ..plugin_utils.redaction import KNOWN
from ..plugin_utils.report import allowed
from ..plugin_utils.runs import differences, given, host_plan, kernels, opening, pooling
from ..plugin_utils.runs.run import Run

FIRST_BATCH = 8


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run = self.opened_run()
        arguments["software"] = self._software(run, arguments)
        if self._task.check_mode or not run.request.pool:
            return self._plan(run, arguments, variables)
        # The first host to get here plans for them all, and that takes a folder.
        opening.claim(run, Path(variables["bench_opened"]["staging"]))
        with pooling.locked(run) as current:
            return self._plan(current, arguments, variables)

    def _software(self, run: Run, arguments: Arguments) -> dict[str, str]:
        kinds = {target["kind"] for target in arguments["targets"].values()}
        result = self.on_host(
            "software",
            family=arguments["facts"]["os"]["family"],
            packages=arguments["packages"],
            programs=" ".join(needs.programs(run.study, kinds, run.secrets)),
        )
        if result.get("failed"):
            raise FsrigError(f"The versions of its software could not be read: {result.get('msg')}")
        return dict(plain(result["versions"]))

    def _settings(self, variables: Variables, inherited: given.Inherited | None) -> dict[str, Any]:
        """The variables in force. environment.json has the fio that a rerun took from its original."""
        vaulted.learn(variables, self._templar)
        found = settings.in_force(variables, self._templar)
        if inherited:
            found = {
                name: it for name, it in found.items() if name.removeprefix("fio_") not in inherited["fio"]
            }
            found |= {f"cpu_{name}": value for name, value in inherited["cpu"].items()}
        return found

    def _compare(
        self, run: Run, environment: Environment, own: dict[str, Any], inherited: given.Inherited, same: bool
    ) -> None:
        original = given.records_of(inherited)
        if "hostname" not in original["environment"]:
            # An anonymous run has only some of the kernel's arguments.
            environment = allowed.kept(allowed.ENVIRONMENT, environment)
        rerun = differences.Rerun(run.study, original, environment, own, Path(inherited["folder"]))
        software, found = rerun.software, [*map(str, rerun.software + rerun.machine)]
        if same and software:
            lines = ["Its software differs from the original's, and bench_same is set. Nothing was measured."]
            lines += [f"  {it}" for it in software]
            lines += ["To remove the differences:", *(f"  {it}" for it in rerun.remedies())]
            raise FsrigError("\n".join(lines))
        heading = "differs from the original's host:" if found else "matches all that the original recorded."
        self.say("\n  ".join([f"{self.host_name} {heading}", *found]))

    def _plan(self, run: Run, arguments: Arguments, variables: Variables) -> Result:
        host = run.host(self.host_name)
        disturbed, bootable = arguments.pop("disturbed"), arguments.pop("kernels")
        files, same, software = (arguments.pop(name) for name in ("given", "same", "software"))
        environment = host_plan.describe_host(run.study, **arguments)
        environment["software"] = software
        inherited = plain(variables["bench_opened"]["inherited"].get(self.host_name))
        in_force = {} if host.has_measured else self._settings(variables, inherited)
        if run.request.rerun_of and inherited and not host.has_measured:
            self._compare(run, environment, in_force, inherited, same)
        elif same and not host.has_measured:
            self.say("bench_same has no effect, since bench_study is not a run that recorded a host.")
        plan = host_plan.make_plan(run, host, environment)
        plan["disturbed"] = disturbed
        if host.has_measured:
            plan["notes"] = list(
                dict.fromkeys(plan["notes"] + differences.notes(host.environment, environment))
            )
        self.say(host_plan.describe_plan(run, host, plan, environment))
        if self._task.check_mode:
            targets = ", ".join(environment["targets"])
            return {"changed": True, "msg": f"Would format {targets} for each block."}
        opening.claim(run, Path(variables["bench_opened"]["staging"]))
        if not host.has_measured:
            host.save_environment(environment)
            host.save_settings(in_force)
            given.keep(host, files | given.by_checksum(given.paths(in_force.get("kernel_patches"))))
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
