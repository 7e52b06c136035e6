"""Reading what sysbench 1.0 prints."""

from __future__ import annotations

import re

from .base import NoIntervals, SampleError

_LINES = {
    "events": r"total number of events: +(\d+)",
    "seconds": r"total time: +([\d.]+)s",
    "reads": r"reads/s: +([\d.]+)",
    "writes": r"writes/s: +([\d.]+)",
    "fsyncs": r"fsyncs/s: +([\d.]+)",
    "transactions": r"transactions: +\d+ +\(([\d.]+) per sec\.\)",
    "retries": r"ignored errors: +(\d+) .*",
}
EACH_SECOND = "--report-interval=1"
# Rates have two decimals, so the rounding of a lower one could pass for a spread of over 1%.
_LEAST_RATE = 0.3


def intervals(output: str, name: str, seconds: int) -> list[float]:
    """A rate from the lines of EACH_SECOND. Those from `seconds` on have the shutdown or a last fsync."""
    lines = re.findall(rf"^\[ (\d+)s \] .*?\b{name}: ([\d.]+)", output, re.MULTILINE)
    rates = [float(rate) for at, rate in lines if int(at) < seconds]
    if rates and sum(rates) < _LEAST_RATE * len(rates):
        raise NoIntervals("The rate is too low for the two decimals that sysbench prints each second.")
    return rates


def refuse_fatal(output: str) -> None:
    """An error in a worker thread does not always reach the exit code."""
    fatal = re.search(r"^FATAL: (.*)", output, re.MULTILINE)
    if fatal:
        raise SampleError(f"sysbench failed: {fatal[1]}")


def parse(output: str, *wanted: str) -> dict[str, float]:
    """`events` and `retries` are counts, and `seconds` is the run's length. The others are per second."""
    refuse_fatal(output)
    if not re.search(r"execution time \(avg/stddev\): +\S+\n", output):
        raise SampleError(f"sysbench's report is cut short: {output.strip()[-200:]}")
    values = {}
    for name in wanted:
        found = re.search(f"^ *{_LINES[name]}$", output, re.MULTILINE)
        if not found:
            raise SampleError(f"sysbench's report has no figure for {name}. fsrig reads that of version 1.0.")
        values[name] = float(found[1])
    return values
