"""Chooses between fsrig's output and Ansible's, for each playbook."""

from __future__ import annotations

DOCUMENTATION = """
name: terminal
type: stdout
short_description: Show changes, progress and verdicts in place of tasks
description:
  - For fsrig's own playbooks. On a terminal each host has a progress bar, and elsewhere the lines are plain.
  - Any other playbook, and any run with C(-v) or C(--diff), gets the output of the callback C(default).
author: The fsrig developers (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
requirements:
  - C(stdout_callback = fsrig.testbed.terminal) in ansible.cfg
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import context
from ansible.plugins.callback.default import CallbackModule as Default

from ..plugin_utils.actions import internals, vaulted
from ..plugin_utils.redaction import KNOWN
from ..plugin_utils.terminal.narrator import Narrator
from ..plugin_utils.terminal.screen import Screen

_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"


def _is_ours(play: Any) -> bool:
    return Path(play.get_path().rpartition(":")[0]).resolve().parent == _PLAYBOOKS


class CallbackModule(Default):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "fsrig.testbed.terminal"

    narrator: Narrator | None = None

    def __init__(self) -> None:
        super().__init__()
        self._learned: set[str] = set()  # hosts

    def _learn(self, event: str, *arguments: Any) -> None:
        """Learn the secrets in this process, which prints, and whose workers inherit them."""
        if event == "v2_runner_on_start":
            host, task = arguments
            if task.action.startswith("fsrig.testbed.") and host.name not in self._learned:
                self._learned.add(host.name)
                vaulted.learn(internals.variables_of(host, task))
        elif event == "v2_runner_on_ok" and arguments[0].task.action == "fsrig.testbed.bench_open":
            vaulted.learn_study(arguments[0].result["ansible_facts"]["bench_opened"])

    def _dump_results(self, result: Any, *arguments: Any, **options: Any) -> Any:
        """What -v prints of a task's result. A shipped file, in base64, could hold any secret."""
        if self._learned:
            result = KNOWN.record(dict(result))
            result.get("ansible_facts", {}).get("bench_opened", {}).pop("study", None)
        return super()._dump_results(result, *arguments, **options)

    def v2_playbook_on_start(self, playbook: Any) -> None:
        if self.narrator:
            self.narrator.screen.close()
        wants_tasks = self._display.verbosity or context.CLIARGS.get("diff")
        if wants_tasks or not all(map(_is_ours, playbook.get_plays())):
            self.narrator = None
            super().v2_playbook_on_start(playbook)
        else:
            self.narrator = Narrator(Screen(), self._handle_warnings)


def _routed(event: str) -> Callable[..., None]:
    def handle(self: CallbackModule, *arguments: Any, **options: Any) -> None:
        self._learn(event, *arguments)
        if self.narrator is None:
            getattr(Default, event)(self, *arguments, **options)
        elif method := getattr(self.narrator, event, None):
            method(*arguments, **options)

    return handle


# Override every event that the default callback prints.
for _event in vars(Default).keys() - vars(CallbackModule).keys():
    if _event.startswith("v2_"):
        setattr(CallbackModule, _event, _routed(_event))
