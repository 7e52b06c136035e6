"""Reports a run that was interrupted, and ends a stopped run's output with the command that resumes it."""

from __future__ import annotations

DOCUMENTATION = """
name: fsrig_resume
type: aggregate
short_description: End a stopped run's output with the command that resumes it
description:
  - Loaded with fsrig's playbooks. It prints nothing unless a run has begun and is left unfinished.
  - If the playbook is interrupted, as by Ctrl-C, it first writes the report of what has been measured.
author: The fsrig developers (!UNKNOWN)
"""

import atexit
import contextlib
import subprocess
import sys
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase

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

    def v2_runner_on_ok(self, result: Any) -> None:
        if "resume" in result.result and result.task.action.startswith("fsrig.testbed."):
            self._unreported = result.result.get("report")
            self._remember(result.result["resume"])

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._unreported = None

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.v2_runner_on_ok(result)

    def _remember(self, command: str) -> None:
        if self._watcher is None:
            # Ansible keeps its standard output from being inherited, so it has to be passed.
            self._watcher = subprocess.Popen(
                ["sh", "-c", _WATCHER], stdin=subprocess.PIPE, stdout=sys.stdout, start_new_session=True
            )
            atexit.register(self._let_it_speak, self._watcher)
            atexit.register(self._report)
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
            except Exception:
                print(f"The samples are saved, but the report failed. Try again: fsrig report {path}")

    @staticmethod
    def _let_it_speak(watcher: subprocess.Popen[bytes]) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            sys.stdout.flush()
            watcher.communicate(timeout=5)
