"""What the action plugins share."""

import ctypes
import errno
import gc
import signal
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load
from ansible.utils.display import Display

from ...module_utils.errors import FsrigError
from ...module_utils.process import reset_limits
from ..builds import packages
from ..records.model import Request
from ..runs import location
from ..runs.run import Run
from ..study.model import Study
from ..study.variables import names as listed_names
from ..terminal import update
from . import internals, typos, vaulted
from .relaying import Relaying

# What Ansible gives a task, or takes from it. Each action's documentation has the keys.
Arguments = dict[str, Any]
Variables = dict[str, Any]
Result = dict[str, Any]
_PR_SET_PDEATHSIG = 1


def pack(run: Run) -> dict[str, object]:
    """A run as a fact, since it has no folder until a host is ready to measure."""
    return {"path": str(run.path), "request": asdict(run.request), "study": run.study.model_dump(mode="json")}


def plain(value: Any) -> Any:
    """Without the lazy containers and tagged values that Ansible wraps variables in."""
    if isinstance(value, dict):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return next((kind(value) for kind in (bool, int, float, str) if isinstance(value, kind)), value)


class Action(Relaying):
    """Subclasses implement `act`. An FsrigError becomes a failed task.

    An action takes exactly the options that the file of its name in plugins/modules documents.
    """

    _requires_connection = False
    _has_learned = False
    writes_run = True

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        super().run(tmp, task_vars)
        manual = import_module(type(self).__module__.replace(".action.", ".modules.")).DOCUMENTATION
        spec = yaml_load(manual.replace("suboptions:", "options:")).get("options", {})
        _, arguments = self.validate_argument_spec(spec)
        if self.writes_run:
            # A worker outlives a killed playbook, and would then fetch alongside the resumed run.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        reset_limits()
        # Freeze the GC to avoid copy-on-write after fork.
        gc.freeze()
        self._variables = dict(task_vars or {})
        # The variable of this name is only a template for the fact.
        if "fsrig_host" in self._variables.get("ansible_facts", {}):
            self._variables["fsrig_host"] = self._variables["ansible_facts"]["fsrig_host"]
        self.host_name = str(self._variables["inventory_hostname"])
        try:
            result = {"changed": False, **self.act(plain(arguments), self._variables)}
        except FsrigError as error:
            result = self.failure(error, self.prefix())
        except OSError as error:
            full = self.writes_run and error.errno in (errno.ENOSPC, errno.EDQUOT)
            advice = " The results disk is full. Free some space; the host keeps what it has measured." * full
            result = {"failed": True, "msg": f"{self.prefix()}{error}.{advice}"}
        return self.fit_to_print(result)

    def on_host(self, module: str, **arguments: object) -> Result:
        """Run one of fsrig's modules."""
        name, variables = f"fsrig.testbed.{module}", self._variables
        return self.send(
            module, arguments, lambda: self._execute_module(name, {**arguments}, task_vars=variables)
        )

    def prefix(self) -> str:
        return "" if self._task.run_once else f"{self.host_name}: "

    def opened_run(self) -> Run:
        opened = plain(self._variables["bench_opened"])
        request, has_folder = Request(**opened["request"]), location.is_made(Path(opened["staging"]))
        place = location.Location(Path(opened["path"]), request.id if has_folder else "")
        return Run(place, request, Study.model_validate(opened["study"]))

    def check_variables(self, hosts: list[str]) -> None:
        """Stop at a misspelt variable from -e, and warn of one from anywhere else."""
        given, own = self._variables, self._variables.get("fsrig_own_variables", [])
        own = set(listed_names(self._templar.template(own)))
        if found := typos.find(internals.command_line_names(self._task) - own):
            raise FsrigError(typos.describe(found, "-e") + " Nothing was changed.")
        # Facts and the results of tasks are not typed in as settings.
        own |= {name for name, value in given.items() if isinstance(value, dict) and "changed" in value}
        own |= set(given.get("ansible_facts", {}))
        names = set(given).union(*(given["hostvars"][host] for host in hosts))
        if found := typos.find(names - own):
            Display().warning(typos.describe(found, "The inventory or the play"))
        packages.parse_overrides(self._templar.template(given.get("fsrig_packages")))

    def say(self, text: str) -> None:
        if not update.Pipe.current and not self._has_learned:
            # Without fsrig's callback, nothing has learned the secrets for this process.
            vaulted.learn(self._variables)
            self._has_learned = True
        update.say(text)
