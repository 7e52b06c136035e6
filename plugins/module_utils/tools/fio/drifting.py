"""Whether fio's throughput was steady, from a log of fsrig's or of the job's own."""

from __future__ import annotations

import collections
import math
import re
from pathlib import Path
from typing import Iterable, Sequence

from ...linux import trees
from .jobfile import JobFile

# Samples of this length are checked, over this many intervals. Any from the shorter length on are logged.
SHORT, INTERVALS = (1, 60), 12
DRIFT = 0.10


def runtime_of(file: JobFile) -> float | None:
    if not file.seconds() or len(file.stages()) > 1:
        return None
    runtime = min(job.seconds("runtime") for job in file.jobs)
    return runtime if runtime >= SHORT[0] else None


def _own_logs(file: JobFile) -> list[str]:
    names = {name for name, _ in file.lines}
    return [kind for kind in ("bw", "iops", "lat") if f"write_{kind}_log" in names]


def _adds_log(file: JobFile) -> bool:
    """Whether fsrig adds its log. Not if the job logs every I/O: averaging would change that log."""
    return not _own_logs(file) or all(job.on("log_avg_msec") for job in file.jobs)


def _series(paths: Iterable[Path], runtime: float) -> list[list[float]]:
    series = []
    for path in paths:
        with path.open() as lines:
            series += rates(lines, runtime)
    return series


def period_of(runtime: float) -> int:
    """The ms between two lines of fsrig's log."""
    return min(int(runtime * 1000 / INTERVALS), 1000)


def logging_option(file: JobFile) -> str:
    """An option of the job's that would change what fsrig's log means, if it has one."""
    pattern = r"write_(bw|iops|lat)_log|log_(?!entries).*|bwavgtime|per_job_logs"
    return next((name for name, _ in file.lines if re.fullmatch(pattern, name)), "")


def arguments(file: JobFile, temp: Path) -> list[str]:
    runtime = runtime_of(file)
    if not runtime or not _adds_log(file) or (runtime > SHORT[1] and _own_logs(file)):
        return []
    log, period = f"--write_bw_log={temp}/drift", period_of(runtime)
    if logging_option(file):
        return [log, f"--log_avg_msec={int(runtime * 1000 / INTERVALS)}"]
    # If the two times are equal, fio now and then merges two lines, which would look like a stall.
    return [log, f"--bwavgtime={period}", f"--log_avg_msec={period // 2}"]


def of_sample(file: JobFile, temp: Path, folder: Path) -> float | None:
    if not (runtime := runtime_of(file)) or runtime > SHORT[1]:
        return None
    kind = "bw" if _adds_log(file) else _own_logs(file)[0]
    own = trees.regular_files(folder) if _own_logs(file) else ()
    paths = [*temp.glob("drift_bw.*log"), *(path for path, _ in own if path.match(f"*_{kind}.*log"))]
    return change(_series(paths, runtime))


def rates(lines: Iterable[str], runtime: float) -> list[list[float]]:
    """For each direction of a log, a number for each interval that is in proportion to its throughput."""
    rows: dict[int, dict[int, list[int]]] = collections.defaultdict(dict)
    width, first = int(runtime * 1000 / INTERVALS), None
    for line in lines:
        at, value, direction, size = map(int, line.split(",")[:4])
        first = at if first is None else first
        # A line with a size is one I/O. Any other is a mean rate, written at about the end of an interval.
        index = (at - first) // width if size else round((at - first) / width)
        total = rows[direction].setdefault(index, [0, 0])
        total[0] += size or value
        total[1] += not size
    series = []
    for totals in rows.values():
        averaged = any(count for _, count in totals.values())
        indices = sorted(totals) if averaged else range(max(totals) + 1)
        pairs = (totals.get(index, [0, 0]) for index in indices if index < INTERVALS)
        series.append([total / max(count, 1) for total, count in pairs])
    return series


def change(series: Iterable[Sequence[float]]) -> float | None:
    """The last third's throughput over the first third's, less 1, if that is large and more than noise."""
    totals = [sum(each) for each in zip(*series)]
    third = len(totals) // 3
    if third < 3:
        return None
    ends = totals[:third], totals[-third:]
    first, last = (sum(end) / third for end in ends)
    squares = sum((rate - mean) ** 2 for end, mean in zip(ends, (first, last)) for rate in end)
    error = math.sqrt(squares / (third - 1) / third)
    return last / first - 1 if first and abs(last - first) > max(DRIFT * first, 3 * error) else None
