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
        if self.narrator is None:
            getattr(Default, event)(self, *arguments, **options)
        elif method := getattr(self.narrator, event, None):
            method(*arguments, **options)

    return handle


# Override every event that the default callback prints.
for _event in vars(Default).keys() - vars(CallbackModule).keys():
    if _event.startswith("v2_"):
        setattr(CallbackModule, _event, _routed(_event))
