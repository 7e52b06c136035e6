"""Keeps Ansible from spinning while every host measures: the control node may be one of the hosts."""

from __future__ import annotations

DOCUMENTATION = """
name: fsrig_idle
type: aggregate
short_description: Poll Ansible's workers slowly while blocks run, and fast between tasks
description: Loaded with fsrig's playbooks. It prints nothing.
author: The fsrig developers (!UNKNOWN)
"""

from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

# The slow pace is also the longest that the end of a block goes unnoticed.
_FAST, _SLOW = 0.001, 0.2
_FOLLOWING = ("fsrig.testbed.bench_runner", "fsrig.testbed.bench_fetch")
_BRIEF = ("ansible.builtin.include_", "ansible.builtin.set_fact", "ansible.builtin.debug")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "fsrig_idle"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self) -> None:
        super().__init__()
        self._usual = constants.DEFAULT_INTERNAL_POLL_INTERVAL
        self._paces: dict[str, float] = {}

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        pace = _FAST if task.action.startswith(_BRIEF) else self._usual
        self._paces[host.name] = _SLOW if task.action in _FOLLOWING else pace
        self._set_pace()

    def v2_runner_on_ok(self, result: Any, **_: Any) -> None:
        # Between two of its tasks, a host still counts as busy.
        if result.task.action == "fsrig.testbed.host" and result.task.args.get("hold") == "released":
            self._paces.pop(result.host.name, None)
        else:
            self._paces[result.host.name] = _FAST
        self._set_pace()

    v2_runner_on_failed = v2_runner_on_skipped = v2_runner_on_ok

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._paces.pop(result.host.name, None)
        self._set_pace()

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._paces.clear()
        self._set_pace()

    def _set_pace(self) -> None:
        # A task that may take long keeps the others from making Ansible spin.
        paces = set(self._paces.values()) or {self._usual}
        # Ansible has no supported way to change pace. internal_poll_interval is read once, from
        # ansible.cfg alone, where a slow pace would delay every task. Custom strategies are deprecated.
        constants.DEFAULT_INTERNAL_POLL_INTERVAL = self._usual if self._usual in paces else min(paces)
