"""What follows the end of a run: an interrupted run's report, the notification, and the command to resume."""

from __future__ import annotations

DOCUMENTATION = """
name: fsrig_resume
type: aggregate
short_description: End a stopped run's output with the command that resumes it
description:
  - Loaded with fsrig's playbooks. It prints nothing unless a run has begun and is left unfinished.
  - If the playbook is interrupted, as by Ctrl-C, it first writes the report of what has been measured.
  - It runs C(bench_notify_command), however the playbook ends.
author: The fsrig developers (!UNKNOWN)
"""

import atexit
import contextlib
import subprocess
import sys
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.callback import CallbackBase
from ansible.template import Templar
from ansible_collections.fsrig.testbed.plugins.plugin_utils.actions import internals, vaulted
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.narrator import cause
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.notifying import Notifier
from ansible_collections.fsrig.testbed.plugins.plugin_utils.terminal.user_commands import NOTIFY

# A killed process prints nothing, so a small shell outlives it and prints the last line that it was sent.
_WATCHER = """
while IFS= read -r line; do last=$line; done
[ -z "$last" ] || printf 'The run is not finished. To resume it:\\n%s\\n' "$last"
"""


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "fsrig_resume"
    CALLBACK_NEEDS_ENABLED = False

    _watcher: subprocess.Popen[bytes] | None = None
    _unreported: dict[str, Any] | None = None
    _notifier: Notifier | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        atexit.register(self._finish)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        if task.action != "fsrig.testbed.bench_open" or context.CLIARGS.get("check") or self._notifier:
            return
        variables = internals.variables_of(host, task)
        try:
            command = Templar(task.get_loader(), variables).template(variables.get(NOTIFY) or "")
        except AnsibleError:
            # The role's check of its variables reports this.
            return
        if command:
            vaulted.learn(variables)
            self._notifier = Notifier(str(command))

    def v2_runner_on_ok(self, result: Any) -> None:
        if not result.task.action.startswith("fsrig.testbed."):
            return
        if "resume" in result.result:
            self._unreported = result.result.get("report")
            self._remember(result.result["resume"])
        if self._notifier and (opened := result.result.get("ansible_facts", {}).get("bench_opened")):
            vaulted.learn_study(opened)
            self._notifier.opened(Path(opened["path"]))
        if self._notifier and result.task.action.endswith(".bench_report") and "resume" in result.result:
            self._notifier.reported()

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._unreported = None
        if self._notifier:
            self._notifier.ended(bool(stats.failures or stats.dark))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.v2_runner_on_ok(result)
        if self._notifier and not ignore_errors:
            self._notifier.problem(cause(result.task.action, result.task.name, result.result))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if self._notifier and not result.task.ignore_unreachable:
            self._notifier.problem(f"{result.host.name}: cannot be reached.")

    def _finish(self) -> None:
        self._report()
        if self._notifier:
            with contextlib.suppress(KeyboardInterrupt, OSError):
                self._notifier.close()
        if self._watcher:
            self._let_it_speak(self._watcher)

    def _remember(self, command: str) -> None:
        if self._watcher is None:
            # Ansible keeps its standard output from being inherited, so it has to be passed.
            self._watcher = subprocess.Popen(
                ["sh", "-c", _WATCHER], stdin=subprocess.PIPE, stdout=sys.stdout, start_new_session=True
            )
        assert self._watcher.stdin
        self._watcher.stdin.write(command.replace("\n", " ").encode() + b"\n")
        self._watcher.stdin.flush()

    def _report(self) -> None:
        if not self._unreported:
            return
        path, anonymous = Path(self._unreported["path"]), self._unreported["anonymous"]
        if not any(path.glob("hosts/*/samples.jsonl")):
            return
        # A second Ctrl-C skips the report. `fsrig report` can write it later, and says why if it cannot.
        with contextlib.suppress(KeyboardInterrupt):
            try:
                from ansible_collections.fsrig.testbed.plugins.plugin_utils.redaction import for_terminal
                from ansible_collections.fsrig.testbed.plugins.plugin_utils.report.build import write_report

                print("Writing the report of what has been measured.", flush=True)
                print(for_terminal(f"{write_report(path, anonymous)}\nReport: {path / 'report.html'}"))
                if self._notifier:
                    self._notifier.reported()
            except Exception:
                print(f"The samples are saved, but the report failed. Try again: fsrig report {path}")

    @staticmethod
    def _let_it_speak(watcher: subprocess.Popen[bytes]) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            sys.stdout.flush()
            watcher.communicate(timeout=5)
