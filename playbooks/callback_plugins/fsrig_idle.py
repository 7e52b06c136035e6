"""Keeps Ansible from spinning while every host measures: the control node may be one of the hosts."""

from __future__ import annotations

DOCUMENTATION = """
name: fsrig_idle
type: aggregate
short_description: Have the free strategy sleep until a task ends, in place of polling for that
description: Loaded with fsrig's playbooks. It prints nothing.
author: The fsrig developers (!UNKNOWN)
"""

import multiprocessing
from multiprocessing.connection import wait

from ansible.plugins.callback import CallbackBase
from ansible.plugins.strategy import free

_SHORT, _LONG = 0.001, 1.0
# The strategy takes a host one step further in a turn, and some steps need no worker.
_TURNS = 50


class _Clock:
    """Stands in for the module `time`, of which the strategy uses only `sleep`, once in each turn."""

    def __init__(self) -> None:
        self._workers: set[int | None] = set()
        self._quiet_turns = 0

    def sleep(self, _seconds: float) -> None:
        workers = {each.pid: each.sentinel for each in multiprocessing.active_children()}
        self._quiet_turns = self._quiet_turns + 1 if workers.keys() == self._workers else 0
        self._workers = set(workers)
        wait(workers.values(), _LONG if workers and self._quiet_turns > _TURNS else _SHORT)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "fsrig_idle"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self) -> None:
        super().__init__()
        # Ansible has no supported way to do this. internal_poll_interval is one pace for all tasks, so a
        # slow one would delay each of them. Custom strategies are deprecated.
        free.time = _Clock()
