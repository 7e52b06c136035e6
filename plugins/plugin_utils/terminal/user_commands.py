"""Running the user's own commands on the control node. It uses only the standard library.

Names and verdicts reach a command in its environment and on its input, never in its text. A command may hold
a password, so neither its text nor its output is ever stored or printed.

As a script, this file is the watcher that runs bench_notify_command, which so survives a killed playbook.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping

POWER, NOTIFY = "fsrig_power_command", "bench_notify_command"
VARIABLES = (POWER, NOTIFY)
SECONDS = 300


def run(variable: str, command: str, data: Mapping[str, str], text: str = "") -> str:
    """Returns a sentence if the command failed. `data` goes into variables that begin with FSRIG_."""
    own = {f"FSRIG_{name.upper()}": value.replace("\0", "") for name, value in data.items()}
    with subprocess.Popen(
        ["sh", "-c", command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | own,
        start_new_session=True,
    ) as process:
        try:
            process.communicate(text.encode(errors="replace"), SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return f"{variable} did not end within {SECONDS} s, and was killed."
    if not process.returncode:
        return ""
    return (
        f"{variable} ended with exit code {process.returncode}. Its output is not shown, as it may hold a "
        "password: redirect it to a file to see the cause."
    )


if __name__ == "__main__":
    # Each line has the arguments of `run`. The last whole line counts, once the playbook has closed the pipe.
    *lines, _ = sys.stdin.read().split("\n")
    if lines and (problem := run(*json.loads(lines[-1]))):
        print(problem)
