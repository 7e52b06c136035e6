"""Taking rounds from a pool, and waiting to take over from a host that fails."""

import contextlib
import fcntl
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...module_utils.files import opened, read_json
from ..plan import planner
from ..plan.pool import WAIT_STEP, PoolSchedule
from ..records.model import Block
from .run import Run

_SHORTEST_WAIT, _PAUSE = 10.0, 1.0


@contextlib.contextmanager
def locked(run: Run) -> Iterator[Run]:
    """Take the pool's lock and reread the run. A run without a pool needs neither."""
    if not run.request.pool:
        yield run
        return
    (run.path / "hosts").mkdir(parents=True, exist_ok=True)
    with opened(run.path / "hosts", lock=fcntl.LOCK_EX):
        yield run.reread()


def _schedule(run: Run, name: str, is_working: Callable[[str], bool]) -> PoolSchedule:
    """Call it under the lock, since it stores the decisions that are due."""
    schedule = run.host(name).decide()
    assert isinstance(schedule, PoolSchedule)
    schedule.is_working = is_working
    return schedule


def await_decision(run: Run, name: str, is_working: Callable[[str], bool]) -> bool:
    """Wait for an imminent interim decision, and return whether it did. Do not hold the lock."""
    began, has_waited = time.monotonic(), False
    while run.request.pool and run.lead.plan["stop"]["settles"]:
        with locked(run) as now:
            if time.monotonic() - began + WAIT_STEP > _schedule(now, name, is_working).decision_wait():
                break
        time.sleep(WAIT_STEP)
        has_waited = True
    return has_waited


def take(run: Run, name: str, is_working: Callable[[str], bool]) -> Block | None:
    """Call it under the lock. Storing the block makes this host the owner of its round."""
    if block := planner.next_block(_schedule(run, name, is_working)):
        run.host(name).save_block(replace(block, started=time.time()))
    return block


def is_over(run: Run, name: str, is_working: Callable[[str], bool]) -> bool:
    """Whether no other host has work left. Call it under the lock, when there is nothing to take."""
    return not _schedule(run, name, is_working).waits_for()


def stand_by(run: Run, name: str, is_working: Callable[[str], bool]) -> bool:
    """Wait to take over a failed host's round. One standby is enough, so any other host gets False.

    Only a new task learns that a host has failed, so wait no longer than the longest block so far.
    """
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(opened(run.path / "run.json", lock=fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        with locked(run) as run:
            now, hosts = time.time(), _schedule(run, name, is_working).waits_for()
        blocks = [block for each in hosts for block in run.host(each).blocks]
        until = now + max(_SHORTEST_WAIT, *((it.ended or now) - (it.started or now) for it in blocks), 0)
        # The last host sets `finished` in the plan.
        plan = run.lead.path / "plan.json"
        while time.time() < until and not read_json(plan, {}).get("finished"):
            time.sleep(_PAUSE)
    return True
