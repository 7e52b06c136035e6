"""Joining a pool, taking a round of it, and standing by for a host that may die."""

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
def in_turn(run: Run) -> Iterator[Run]:
    """The run as it is now. No other host of its pool decides anything meanwhile."""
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


def await_look(run: Run, name: str, is_working: Callable[[str], bool]) -> bool:
    """Whether it had to wait. Call it out of turn, since the hosts that it waits for need theirs."""
    began, has_waited = time.monotonic(), False
    while run.request.pool and run.request.budget:
        with in_turn(run) as now:
            if time.monotonic() - began + WAIT_STEP > _schedule(now, name, is_working).patience():
                break
        time.sleep(WAIT_STEP)
        has_waited = True
    return has_waited


def take(run: Run, name: str, is_working: Callable[[str], bool]) -> Block | None:
    """Call it in turn. The block is recorded at once, which is what makes its round this host's."""
    if block := planner.next_block(_schedule(run, name, is_working)):
        run.host(name).save_block(replace(block, started=time.time()))
    return block


def is_over(run: Run, name: str, is_working: Callable[[str], bool]) -> bool:
    """Call it in turn, when there is nothing to take."""
    return not _schedule(run, name, is_working).waits_for()


def stand_by(run: Run, name: str, is_working: Callable[[str], bool]) -> bool:
    """Wait for the others. One host is enough for that, so any other is told to leave.

    Only a new task learns of a host's death, so the wait is no longer than a block has been seen to take.
    """
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(opened(run.path / "run.json", lock=fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        with in_turn(run) as run:
            now, hosts = time.time(), _schedule(run, name, is_working).waits_for()
        blocks = [block for each in hosts for block in run.host(each).blocks]
        until = now + max(_SHORTEST_WAIT, *((it.ended or now) - (it.started or now) for it in blocks), 0)
        # The host that ends the run says so in the plan.
        plan = run.lead.path / "plan.json"
        while time.time() < until and not read_json(plan, {}).get("finished"):
            time.sleep(_PAUSE)
    return True
