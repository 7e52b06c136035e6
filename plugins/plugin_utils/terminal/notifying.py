"""What bench_notify_command is told, however the playbook ends."""

import json
import subprocess
import sys
from pathlib import Path

from ...module_utils.files import read_json, read_text
from ..redaction import for_terminal
from . import user_commands

FINISHED, FAILED, INTERRUPTED = "finished", "failed", "interrupted"


class Notifier:
    """Keeps a watcher up to date, which runs the command once this process has closed its pipe or died."""

    def __init__(self, command: str) -> None:
        self._command, self._status, self._is_reported = command, INTERRUPTED, False
        self._run: Path | None = None
        self._problems: list[str] = []
        # Ansible keeps its standard output from being inherited, so it has to be passed.
        argv = [sys.executable, "-I", user_commands.__file__]
        self._watcher = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=sys.stdout, start_new_session=True
        )
        self._send()

    def opened(self, run: Path) -> None:
        self._run = run
        self._send()

    def problem(self, text: str) -> None:
        self._problems += [line for line in for_terminal(text).splitlines() if line not in self._problems]
        self._send()

    def reported(self) -> None:
        """The run's report is up to date. Until then, its folder may have an earlier one."""
        self._is_reported = True
        self._send()

    def ended(self, has_failed: bool) -> None:
        self._status = FAILED if has_failed else FINISHED
        self._send()

    def close(self) -> None:
        """Have the command run, and wait for it."""
        sys.stdout.flush()
        self._watcher.communicate()

    def _send(self) -> None:
        run, report, claims = self._run, "", []
        if run and self._is_reported:
            report = read_text(run / "report.txt")
            claims = read_json(run / "claims.json", {}).get("claims", [])
        verdicts = "\n".join(
            "\t".join(it[key] for key in ("verdict", "id", "host", "target")) for it in claims
        )
        data = {"status": self._status, "run": run.name if run else "", "folder": str(run or "")}
        lines = [f"{f'Run {run.name}' if run else 'The run'}: {self._status}.", *self._problems]
        text = "\n\n".join(filter(None, ["\n".join(lines), report])) + "\n"
        assert self._watcher.stdin
        arguments = [user_commands.NOTIFY, self._command, data | {"verdicts": verdicts}, text]
        self._watcher.stdin.write(json.dumps(arguments).encode() + b"\n")
        self._watcher.stdin.flush()
