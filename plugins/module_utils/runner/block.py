"""Running one block: each result is appended durably, off the target, as it ends."""

from __future__ import annotations

import contextlib
import errno
import os
import signal
import time
from pathlib import Path

from .. import host_lock
from ..errors import FsrigError
from ..files import append_lines
from ..linux import descendants, system, tuning
from ..records import BlockOutcome, Measurement, RunnerJob
from ..words import count
from . import environment
from .sample import Sampler

RESULTS = "results.jsonl"
FAILURES = ("failed", "invalid", "timeout")
_RESERVE = 4 * 1024 * 1024


class _Terminated(BaseException):
    """Not an Exception, so that it is never taken for a tool's failure."""


class _Results:
    """Keeps some space in reserve, so that the sample which finds the disk full is still saved."""

    def __init__(self, folder: Path) -> None:
        self._path, self._reserve = folder / RESULTS, folder / "reserve"
        self.full = False
        with self._reserve.open("wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, _RESERVE)

    def add(self, record: Measurement | BlockOutcome) -> None:
        try:
            append_lines(self._path, [record])
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or self.full:
                raise
            self.full = True
            self._reserve.unlink()
            append_lines(self._path, [record])


def count_failures(so_far: int, status: str) -> int:
    """The length of the current streak of failures."""
    if status in FAILURES:
        return so_far + 1
    return 0 if status == "ok" else so_far


def run_block(job: RunnerJob, folder: Path, state_dir: Path) -> None:
    """Take the samples in order. The last record has the block's `outcome`."""
    began, results = time.monotonic(), _Results(folder)
    descendants.adopt_orphans()

    def terminate(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise _Terminated

    signal.signal(signal.SIGTERM, terminate)
    try:
        if not job["environment"]["control_node"]:
            tuning.apply(state_dir, job["environment"]["tuning"])
        if job.get("watches_others") and host_lock.is_measuring(state_dir):
            # Otherwise the sshd, sudo and shell of our own first poll would run beside the first sample.
            host_lock.await_poll(state_dir)
        with contextlib.closing(Sampler(job, state_dir)) as sampler:
            reason = _take_samples(job, sampler, results, folder)
        outcome = "stopped" if reason else "done"
    except _Terminated:
        outcome, reason = "interrupted", "The runner was stopped by a shutdown or by kill."
    except (FsrigError, OSError) as error:
        outcome, reason = "stopped", str(error)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        descendants.kill_all()
        try:
            tuning.restore(state_dir)
        except (FsrigError, OSError) as error:
            outcome, reason = "stopped", str(error)
    last = BlockOutcome(outcome=outcome, reason=reason, seconds=time.monotonic() - began)
    if outcome == "done" and job.get("describes"):
        last["surroundings"] = environment.of_block(job["block"]["mounted"])
        last["config"] = system.kernel_config(system.release())
    results.add(last)


def _take_samples(job: RunnerJob, sampler: Sampler, results: _Results, folder: Path) -> str:
    """Returns why the block stopped early, or nothing."""
    failures = job["failures"]
    for task in job["block"]["tasks"]:
        if results.full:
            return f"The disk that holds {folder} is full. Free some space."
        record = sampler.take(task)
        results.add(record)
        failures = count_failures(failures, record["status"])
        if sampler.broken:
            return sampler.broken
        if record["status"] in FAILURES and failures >= job["max_failures"]:
            return f"{count(failures, 'sample')} in a row failed. The last error: {record['reason']}"
    return ""
