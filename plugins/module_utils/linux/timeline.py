"""Readings of counters while a phase runs, kept in memory and few however long it lasts."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Callable, Dict

from ..records import GAUGES, TimelineRecord

Reading = Dict[str, float]  # counts since the phase began, and `seconds`
FIRST_PAUSE, MOST_READINGS = 0.25, 32
# Pauses are at least this many times a reading's CPU time, which grows with the number of CPUs.
_RESTRAINT = 500


class Timeline:
    """Begins when made. Each time that it is full, it drops every other reading and halves its pace."""

    def __init__(self, read: Callable[[], Reading]) -> None:
        self._read, self._done = read, threading.Event()
        self.readings: list[Reading] = []
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        pause, cost = FIRST_PAUSE, 0.0
        # The last reading, which the phase takes itself, tells of a device that has gone.
        with contextlib.suppress(OSError):
            while not self._done.wait(max(pause, _RESTRAINT * cost)):
                spent = time.thread_time()
                self.readings.append(self._read())
                cost = time.thread_time() - spent
                if len(self.readings) == MOST_READINGS:
                    self.readings, pause = self.readings[1::2], 2 * max(pause, _RESTRAINT * cost)

    def close(self, last: Reading) -> None:
        self._done.set()
        self._thread.join()
        # A rate over a very short interval would be mostly rounding error.
        self.readings = [it for it in self.readings if it["seconds"] < last["seconds"] - FIRST_PAUSE / 2]
        self.readings.append(last)

    def at(self, seconds: float) -> Reading:
        """The counts at a given time, interpolated between the two nearest readings."""
        before = dict.fromkeys(self.readings[0], 0.0)
        for after in self.readings:
            if after["seconds"] >= seconds:
                share = (seconds - before["seconds"]) / (after["seconds"] - before["seconds"])
                return {name: value + share * (after[name] - value) for name, value in before.items()}
            before = after
        return before

    def record(self) -> TimelineRecord:
        """Each interval's end, and each counter's increase in it.

        Counters that did not change are left out, and so are those of single layers, such as md.upper_read.
        """
        found = {}
        for name in (it for it in self.readings[0] if "." not in it):
            values = [reading[name] for reading in self.readings]
            if name not in ("seconds", *GAUGES):
                values = [after - before for before, after in zip([0, *values], values)]
            if any(values):
                found[name] = [round(value, 3) for value in values]
        return found
