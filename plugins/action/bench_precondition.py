"""Write the targets that have a precondition, one step at a time, and keep the evidence in the run."""

from functools import partial
from typing import cast

from ..module_utils.errors import FsrigError
from ..module_utils.safety.state import Preconditioned
from ..plugin_utils.actions.base import Action, Arguments, Result, Variables, plain
from ..plugin_utils.runs import preconditioning
from ..plugin_utils.study.programs import entry_names


class ActionModule(Action):
    _requires_connection = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        run, changed = self.opened_run(), False
        host, given = run.host(self.host_name), dict(arguments)
        given["fio"] = given.pop("tools")[entry_names(run.study, "fio")[0]]["path"]
        for name, target in host.environment["targets"].items() if not host.plan.get("finished") else ():
            if target.get("precondition"):
                step = partial(self._step, target=name, run=run.request.id, **given)
                changed |= preconditioning.bring_about(host, target, step, self.say)
        return {"changed": changed}

    def _step(self, **arguments: object) -> tuple[Preconditioned, bool]:
        result = self.on_host("precondition", **arguments)
        if result.get("failed"):
            raise FsrigError(result["msg"])
        return cast(Preconditioned, plain(result["record"])), bool(result["changed"])
