"""What a monitor is: something that would disturb a timing, and so gets a pass of its own."""

from __future__ import annotations

from typing import ClassVar, Mapping

from ..records import Details
from ..sample.context import Context
from ..tools.base import Metric, Needs


class Monitor:
    """The class describes the monitor; an instance watches one pass over one sample.

    The runner calls start and stop around each timed phase, then result and, whatever happened, close.
    """

    name: ClassVar[str]
    metrics: ClassVar[Mapping[str, Metric]] = {}
    needs: ClassVar[Needs] = Needs()

    def __init__(self, context: Context) -> None:
        self.context = context

    def start(self) -> None:
        """Return once watching has begun. Raise Skipped where this host cannot be watched."""
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def result(self) -> tuple[dict[str, float], dict[str, object]]:
        """The metrics over all phases, less any that did not occur, and details for the report."""
        raise NotImplementedError

    def details(self) -> Details:
        """What is too bulky for `result`."""
        return {}

    def close(self) -> None:
        """Undo what start did, also when stop was never reached."""
