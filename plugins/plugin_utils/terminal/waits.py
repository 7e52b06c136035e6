"""Saying what a host is busy with, when one task takes long."""

import time
from dataclasses import dataclass

from ...module_utils.units import format_time

# The first line comes after this long. The gaps then double, up to the longest.
_FIRST, _LONGEST_GAP = 30, 600


@dataclass
class _Wait:
    task: str
    began: float
    due: int = _FIRST


class Waits:
    def __init__(self) -> None:
        self._waits: dict[str, _Wait] = {}

    def begin(self, host: str, task: str) -> None:
        self._waits[host] = _Wait(task, time.monotonic())

    def end(self, host: str) -> None:
        self._waits.pop(host, None)

    def due(self, now: float) -> list[str]:
        """The lines to print now. Another thread may begin and end tasks meanwhile."""
        lines = []
        for host, wait in self._waits.copy().items():
            if now - wait.began >= wait.due:
                lines.append(f"{host}: still working after {format_time(wait.due)}: {wait.task}")
                wait.due += min(wait.due, _LONGEST_GAP)
        return lines
