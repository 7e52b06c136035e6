"""perf's reports, added up over a sample's phases."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from ..tools.base import SampleError, Skipped

HOTTEST, MOST_STACKS = 50, 200
KERNEL_THREADS, USER = "[kernel threads]", "[user code]"
_FOLDED = re.compile(r"^(\d+) (\S.*)$", re.MULTILINE)
_COMMAND = re.compile(r"^ +(\d+) +\S.*\n((?:\d.*\n?)*)", re.MULTILINE)
_EVENT = re.compile(r"^# Samples: .* of events? '([^:']+)", re.MULTILINE)
_TOTAL = re.compile(r"^# Event count \(approx\.\): (\d+)", re.MULTILINE)
_ROW = re.compile(r"^ *(\d+) *; *(\d+) *;\[(.)\] (.*?) *\n", re.MULTILINE)
_SPIN_LOCK = re.compile(r"raw_spin_(try)?lock|queued_spin_lock_slowpath")


@dataclass
class Profile:
    """Weights are in the event's own unit: cycles, or nanoseconds of the software clock."""

    event: str = ""
    samples: int = 0
    total: int = 0
    kernel: Counter[str] = field(default_factory=Counter)

    def add(self, report: str) -> None:
        """Take in the output of `perf report`. A phase that was too short has no event."""
        event, rows = _EVENT.search(report), _ROW.findall(report)
        weight = sum(int(row[0]) for row in rows)
        if weight != sum(map(int, _TOTAL.findall(report))) or (event and not rows):
            raise SampleError("perf's report is cut short: its rows do not add up to its total.")
        self.event = event[1] if event else self.event
        self.total += weight
        for period, samples, space, symbol in rows:
            self.samples += int(samples)
            if space == "k":
                self.kernel[symbol] += int(period)

    def summary(self) -> tuple[dict[str, float], dict[str, object]]:
        if not self.total:
            raise Skipped("The sample ended before perf had seen any of it.")
        if self.kernel and all(symbol.startswith("0x") for symbol in self.kernel):
            raise Skipped("perf cannot name the kernel's functions. See the sysctl kernel.kptr_restrict.")
        spinning = sum(weight for symbol, weight in self.kernel.items() if _SPIN_LOCK.search(symbol))
        values = {
            "spin_lock_share": 100 * spinning / self.total,
            "kernel_share": 100 * sum(self.kernel.values()) / self.total,
        }
        hottest = self.kernel.most_common(HOTTEST)
        symbols = {symbol: round(100 * weight / self.total, 3) for symbol, weight in hottest}
        return values, {"event": self.event, "samples": self.samples, "symbols": symbols}


@dataclass
class Stacks:
    """Seconds of CPU time by the kernel's call path, from the outermost function."""

    seconds: dict[str, float] = field(default_factory=dict)

    def add_own(self, report: str, frequency: int) -> None:
        """A sample with no path was taken outside the kernel."""
        for samples, paths in _COMMAND.findall(report):
            found = [(int(count), path) for count, path in _FOLDED.findall(paths)]
            for count, path in [*found, (int(samples) - sum(count for count, _ in found), USER)]:
                self._add(path, count / frequency)

    def add_kernel_threads(self, report: str, frequency: int) -> None:
        """Add the call paths of kernel threads, from a system-wide report."""
        for count, path in _FOLDED.findall(report):
            if rest := f";{path}".partition(";kthread;")[2]:
                self._add(f"{KERNEL_THREADS};{rest}", int(count) / frequency)

    def _add(self, path: str, seconds: float) -> None:
        if seconds > 0:
            self.seconds[path] = self.seconds.get(path, 0) + seconds

    def shares(self) -> dict[str, float]:
        """Each path's percentage. Rare paths are merged into their callers until few enough remain."""
        total = sum(self.seconds.values())
        shares, least = {path: 100 * seconds / total for path, seconds in self.seconds.items()}, 0.01
        while len(shares) > MOST_STACKS and least < 100:
            merged: dict[str, float] = {}
            for path, share in shares.items():
                kept = path if share >= least else path.rpartition(";")[0] or path
                merged[kept] = merged.get(kept, 0) + share
            shares, least = merged, least * 1.1
        return {path: round(share, 3) for path, share in shares.items()}
