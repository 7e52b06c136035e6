"""An action's link to its host, and how long it waits for that host."""

import contextlib
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils.errors import FsrigError
from ...module_utils.units import parse_time
from ..redaction import for_terminal
from ..remote.link import HostLost, Link
from ..remote.power import Power
from ..runs import playbook_id
from ..terminal import update
from ..terminal.user_commands import POWER
from . import vaulted

# For a host that has never answered: enough for a slow login, and a mistyped address is soon reported.
_FIRST_CONTACT = 10


def _what_changed(result: dict[str, Any]) -> str:
    said = [*result.get("actions", []), *result.get("changes", []), result.get("reason"), result.get("msg")]
    return "\n".join(filter(None, [*said, *(f"$ {command}" for command in result.get("commands", []))]))


class Connected(ActionBase):
    """Subclasses set both attributes before they use the link."""

    _variables: dict[str, Any]
    host_name = ""

    @cached_property
    def link(self) -> Link:
        def say(news: str) -> None:
            update.say(f"{self.host_name} {news}")

        return Link(self._connection, say, self.patience(), self._power)

    def _power(self) -> Power | None:
        """Never for the control node, in check mode, or for an address that has never answered."""
        known, template = self._variables, self._templar.template
        is_control_node = known.get("ansible_facts", {}).get("fsrig_host", {}).get("control_node")
        if is_control_node or self._task.check_mode or not self.is_known():
            return None
        if not (command := template(known.get(POWER) or "")):
            return None
        data = {"host": self.host_name, "address": str(template(known.get("ansible_host", self.host_name)))}
        most = int(template(known.get("fsrig_power_cycles", 0)))
        return Power(str(command), data, most, self._marker("cycles"))

    def patience(self) -> float:
        given = self._task.args.get("patience", self._variables.get("fsrig_reboot_timeout", 1800))
        return parse_time(self._templar.template(given)) if self.is_known() else _FIRST_CONTACT

    def is_known(self) -> bool:
        """Whether the host has answered this playbook before."""
        return bool(self._variables.get("ansible_facts", {}).get("fsrig_playbook") == playbook_id.playbook())

    def shell(self, script: str, wait: float = 0) -> str:
        return self.link.shell(self._execute_script, script, wait)

    def _execute_script(self, script: str) -> dict[str, Any]:
        """Pipelined, if modules are. On a terminal, a login that prints hides sudo's prompt from Ansible."""
        if self._connection.is_pipelining_enabled():
            return dict(self._low_level_execute_command("sh", in_data=f"{{ {script}; }}".encode()))
        return dict(self._low_level_execute_command(script))

    @property
    def lost_marker(self) -> Path:
        """A file that tells later tasks that the host was given up. A failed task can set no fact."""
        return self._marker("lost")

    def _marker(self, kind: str) -> Path:
        return Path(constants.DEFAULT_LOCAL_TMP, f"fsrig-{kind}-{quote(self.host_name, safe='')}")

    def failure(self, error: FsrigError, prefix: str = "") -> dict[str, Any]:
        if isinstance(error, HostLost):
            self.lost_marker.touch()
        return {"failed": True, "msg": f"{prefix}{error}"}

    def fit_to_print(self, result: dict[str, Any]) -> dict[str, Any]:
        """Any callback may print a failed task's message, and with --diff, what a task has changed."""
        diffs = result.pop("diff", [])
        if self._task.diff and result.get("changed"):
            vaulted.learn(self._variables, self._templar)
            diffs = [*diffs, {"prepared": _what_changed(result) or f"{self._task.name}."}]
            result["diff"] = [{key: for_terminal(text) for key, text in it.items()} for it in diffs]
        if result.get("failed") and "msg" in result:
            vaulted.learn(self._variables, self._templar)
            result["msg"] = for_terminal(str(result["msg"]))
        return result

    def cleanup(self, force: bool = False) -> None:
        """Without pipelining, Ansible logs in once more to delete its files. That must not stop a run."""
        if not self.lost_marker.exists():
            with contextlib.suppress(AnsibleError):
                super().cleanup(force)
