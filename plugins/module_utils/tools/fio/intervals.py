"""fio's throughput in equal intervals, from the bandwidth log that fsrig asks for.

By __add_samples in fio's stat.c, each job writes a line for each direction once a period has passed,
with the mean rate in that period. A period without I/O gets no line, and the next line does not cover it.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from ...records import TimelineRecord
from ...units import KIB
from ..base import NoIntervals
from ..course import TOO_SHORT
from . import drifting
from .jobfile import JobFile
from .timing import Phase, start_of

# In a shorter period, a line that fio wrote late could pass for a stall.
_SHORTEST_MS = 500
# fio may look 1 ms early, and rounds its times down.
_EARLY_MS = 2
_LEAST_LOGGED = 0.9


def _spans(lines: Iterable[str], period: int) -> Iterator[tuple[float, float, float]]:
    """For each line: when its time began and ended, in ms after the ramp, and its bytes per second."""
    previous: dict[int, int] = {}
    for line in lines:
        at, rate, direction = map(int, line.split(",")[:3])
        gap = at - previous.get(direction, 0)
        previous[direction] = at
        yield at - gap / max(gap // (period - _EARLY_MS), 1), at, rate * KIB


def moved(logs: Iterable[Iterable[str]], period: int, width: float) -> dict[int, float]:
    """The bytes of all jobs in each interval of `width` ms, by its number."""
    found: dict[int, float] = {}
    for begin, end, rate in (span for lines in logs for span in _spans(lines, period)):
        for index in range(int(begin // width), math.ceil(end / width)):
            overlap = min(end, (index + 1) * width) - max(begin, index * width)
            found[index] = found.get(index, 0) + rate * overlap / 1000
    return found


def _read(file: JobFile, temp: Path) -> tuple[float, list[list[str]]]:
    """The time in which all jobs ran, and the lines of each job's log."""
    if not (runtime := drifting.runtime_of(file)):
        raise NoIntervals("A course needs jobs that are time_based, and run side by side for 1 s or more.")
    if option := drifting.logging_option(file):
        raise NoIntervals(f"The job sets {option}, so fsrig cannot log its course.")
    starts = set(map(start_of, file.jobs))
    if len(starts) > 1 or math.isinf(sum(starts.pop())):
        raise NoIntervals("A course needs jobs that all have the same startdelay and ramp_time.")
    return runtime, [path.read_text().splitlines() for path in sorted(temp.glob("drift_bw.*log"))]


def rates(file: JobFile, temp: Path, phases: Sequence[Phase]) -> list[float]:
    """The last interval is left out: fio may end before it writes that line."""
    runtime, logs = _read(file, temp)
    period = drifting.period_of(runtime)
    if period < _SHORTEST_MS:
        raise NoIntervals(f"The sample is too short to have a course. {TOO_SHORT}")
    found = moved(logs, period, period)
    logged, total = sum(found.values()), sum(phase.side["io_bytes"] for phase in phases)
    if logged + 2 * max(found.values(), default=0) < _LEAST_LOGGED * total:
        raise NoIntervals(f"fio's log has only {logged / total:.0%} of the bytes in its report.")
    return [found.get(index, 0) for index in range(int(runtime * 1000 // period) - 1)]


def timeline(file: JobFile, temp: Path) -> TimelineRecord:
    """For the report's charts. It begins where the ramp ends, and also lacks the last interval."""
    try:
        runtime, logs = _read(file, temp)
    except NoIntervals:
        return {}
    begin, width, period = (
        sum(start_of(file.jobs[0])),
        runtime / drifting.INTERVALS,
        drifting.period_of(runtime),
    )
    whole = drifting.INTERVALS - 1
    if not (found := moved(logs, period, width * 1000)):
        return {}
    return {
        "seconds": [round(begin + width * number, 3) for number in range(whole + 1)],
        "bytes": [0, *(round(found.get(index, 0)) for index in range(whole))],
    }
