"""Following a detached block from the control node: fetching its samples, and noticing how it ends.

A poll is a few shell commands that sleep on the runner's lock. It costs the host next to nothing, and it
returns the moment that the runner ends.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any

from ...module_utils import host_lock
from ...module_utils.errors import FsrigError
from ...module_utils.linux.processes import BOOT_ID
from ...module_utils.runner.block import RESULTS
from ..records.model import Block
from ..runs.progress import current_task
from ..runs.run import HostRun, add_unmeasured, as_sample
from . import crash_log

# Runs a script on the host, again and again until it reaches its end, and returns the output.
Shell = Callable[[str], str]
_MARK = "fsrig-poll"
_STILL_LOCKED = "75"


@dataclass
class Poll:
    running: bool
    boot_id: str
    began: bool
    records: list[dict[str, Any]]


def parse_poll(output: str) -> Poll:
    head, found, body = output.replace("\r\n", "\n").partition(_MARK + " ")
    if not found:
        raise FsrigError(f"The host gave no usable answer while a block ran: {head.strip()[-300:]}")
    # What follows the last newline is a line that is still being written, or that a crash tore.
    first, *lines, _ = body.split("\n")
    locked, began, boot_id = first.split()
    records = []
    for line in lines:
        try:
            records.append(json.loads(line))
        except ValueError:
            break
    return Poll(locked == _STILL_LOCKED, boot_id, began == "0", records)


class Follower:
    def __init__(self, host: HostRun, block: Block, run_id: str, state_dir: Path, shell: Shell) -> None:
        self._host, self._block, self._state_dir, self._shell = host, block, state_dir, shell
        self._folder = host_lock.blocks_folder(state_dir, run_id) / block.id

    def follow(self, interval: float, show: Callable[[], None], console_log: Path | None = None) -> str:
        """Fetch until the block ends, and record how it ended. Returns the host's boot id."""
        while (poll := self._poll(interval)).running:
            show()
        block, end = self._block, next((each for each in poll.records if "outcome" in each), None)
        if end:
            block.outcome, block.reason = end["outcome"], end["reason"]
            block.surroundings = end.get("surroundings", {})
            if end.get("config") and not self._host.config(block.kernel_name):
                self._host.save_config(block.kernel_name, end["config"].encode())
        elif not poll.began:
            block.outcome, block.reason = "interrupted", "The block never began on the host."
        elif poll.boot_id != block.boot_id:
            block.outcome, block.reason = "interrupted", "The host crashed or was reset."
            self._record_crash(console_log)
        else:
            log = self._shell(f"tail -n 5 {quote(str(self._folder / 'log'))}").strip()
            block.outcome, block.reason = "stopped", f"The runner died. {log or 'It was killed: see dmesg.'}"
        block.ended = self._ended(end)
        self._host.save_block(block)
        return self._after_shutdown() if end and block.outcome == "interrupted" else poll.boot_id

    def _poll(self, interval: float) -> Poll:
        # Fetch from the first sample that is not stored here, even if a damaged file has lost an early one.
        waiting = current_task(self._host, self._block)
        stored = self._block.tasks.index(waiting) if waiting else len(self._block.tasks)
        lock, held = (quote(str(self._state_dir / name)) for name in (host_lock.RUNNER, host_lock.HOLD))
        folder = quote(str(self._folder))
        results = f"{folder}/{RESULTS}"
        # A poll that fails says nothing about the runner. It exits early, and so is sent again.
        poll = parse_poll(
            self._shell(
                f"read boot < {BOOT_ID} || exit; "
                f"flock -s -w {interval} -E {_STILL_LOCKED} {lock} true; locked=$?; "
                f"case $locked in 0) touch -c {held};; {_STILL_LOCKED}) ;; "
                f"*) [ $boot != {quote(self._block.boot_id)} ] || exit;; esac; "
                f"test -d {folder}; echo {_MARK} $locked $? $boot; "
                f"[ ! -e {results} ] || tail -n +{stored + 1} {results} || exit"
            )
        )
        tasks = {task.id: task for task in self._block.tasks}
        measured = [dict(record) for record in poll.records if "id" in record]
        raw = {record["id"]: record.pop("raw", []) for record in measured}
        for record in measured:
            if details := record.pop("details", None):
                self._host.save_details(record["id"], details)
        samples = [as_sample(self._block, tasks[record.pop("id")], **record) for record in measured]
        self._host.add_samples(samples, raw)
        return poll

    def _ended(self, end: dict[str, Any] | None) -> float:
        """When the block ended, on the control node's clock, without time in which it was not polled."""
        samples = [sample for sample in self._host.samples if sample.block == self._block.id]
        began = (self._block.started or 0) + self._block.ready_seconds
        seconds: float = end["seconds"] if end else sum(each.seconds for each in samples)
        return min(time.time(), began + seconds)

    def _record_crash(self, console_log: Path | None) -> None:
        if task := current_task(self._host, self._block):
            log = crash_log.find(self._shell, self._block, console_log)
            said = f"The kernel's crash log:\n{log}" if log else "The kernel left no crash log."
            reason = f"The host went down during this sample. {said}"
            add_unmeasured(self._host, self._block, [task], "crashed", reason)

    def _after_shutdown(self) -> str:
        """A runner that was stopped by a signal may mean that the host is rebooting."""
        while True:
            words = self._shell(f"systemctl is-system-running 2>/dev/null; cat {BOOT_ID}").split()
            if words and "stopping" not in words:
                return words[-1]
            time.sleep(2)
