"""Names each task that takes over 30 s, whichever callback prints the rest."""

from __future__ import annotations

DOCUMENTATION = """
name: fsrig_waits
type: aggregate
short_description: Say what a host is busy with, when one task takes long
description: Loaded with fsrig's playbooks. It prints a line after 30 s, and then ever less often.
author: The fsrig developers (!UNKNOWN)
"""

import threading
import time
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.update import say
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.waits import Waits

# These print their own progress.
_MEASURING = ("fsrig.testbed.bench_runner", "fsrig.testbed.bench_fetch")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "fsrig_waits"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._waits = Waits()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(2)
            for line in self._waits.due(time.monotonic()):
                say(line)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._waits = Waits()

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        if task.action not in _MEASURING:
            self._waits.begin(host.name, task.name or task.action)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._waits.end(result.host.name)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._waits.end(result.host.name)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._waits.end(result.host.name)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._waits.end(result.host.name)
