"""fio's throughput over time and whether it was steady, from a log of fsrig's or of the job's own."""

from __future__ import annotations

import collections
import math
from pathlib import Path
from typing import Iterable, Sequence

from ...linux import trees
from ...records import TimelineRecord
from ...units import KIB
from .jobfile import JobFile
from .timing import start_of

# Samples of this length are checked, and any from the shorter on are logged, over this many intervals.
SHORT, INTERVALS = (1, 60), 12
DRIFT = 0.10


def _runtime(file: JobFile) -> float | None:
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


def throughput(file: JobFile, temp: Path) -> TimelineRecord:
    """Throughput over time, from the end of the ramp. Only fsrig's own log has a known unit and period."""
    starts = set(map(start_of, file.jobs))
    if not (runtime := _runtime(file)) or _own_logs(file) or len(starts) > 1:
        return {}
    begin, width = sum(starts.pop()), runtime / INTERVALS
    totals = [sum(each) for each in zip(*_series(temp.glob("drift_bw.*log"), runtime))]
    if not totals or math.isinf(begin):
        return {}
    return {
        "seconds": [round(begin + width * number, 3) for number in range(len(totals) + 1)],
        "bytes": [0, *(round(rate * KIB * width) for rate in totals)],
    }


def arguments(file: JobFile, temp: Path) -> list[str]:
    runtime = _runtime(file)
    if not runtime or not _adds_log(file) or (runtime > SHORT[1] and _own_logs(file)):
        return []
    return [f"--write_bw_log={temp}/drift", f"--log_avg_msec={int(runtime * 1000 / INTERVALS)}"]


def of_sample(file: JobFile, temp: Path, folder: Path) -> float | None:
    if not (runtime := _runtime(file)) or runtime > SHORT[1]:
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
