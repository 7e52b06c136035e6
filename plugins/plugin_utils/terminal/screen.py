"""Where the lines go: above a bar for each host on a terminal, and one after another anywhere else."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ansible.utils.display import Display

from ..redaction import for_terminal
from .update import Pipe, Update

if TYPE_CHECKING:
    from .bars import Bars

# Off a terminal, progress is printed at each tenth of a host's samples, and otherwise every ten minutes.
_STEPS, _QUIET_SECONDS = 10, 600


def one_line(text: str) -> str:
    return for_terminal(text).replace("\n", r"\n").replace("\t", " ")


def folded(text: str, width: int) -> str:
    """Wrap between words, but never inside an -e option or an indented command, which users copy."""

    def fold(line: str) -> str:
        if len(line) <= width or line.startswith("    "):
            return line
        tied = re.sub(r"(?<!\S)-e ", "-e\0", line)
        whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        return textwrap.fill(tied, width, subsequent_indent="  ", **whole_words).replace("\0", " ")

    return "\n".join(map(fold, text.split("\n")))


class Screen:
    """Prints the callback's lines, and those that the actions send through the pipe, in the order written."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._printed: dict[str, tuple[int, float, str]] = {}
        self._bars: Bars | None = None
        if sys.stdout.isatty() and os.environ.get("TERM", "dumb") not in ("dumb", "unknown"):
            from . import bars  # rich is slow to import

            self._bars = bars.Bars()
        self._pipe = Pipe.current = Pipe()
        threading.Thread(target=self._listen, daemon=True).start()

    def close(self) -> None:
        Pipe.current = None
        self.on_bars(lambda bars: bars.close())

    def show(self, text: str, color: str | None = None) -> None:
        with self._caught_up():
            self._print(text, color)

    def on_bars(self, change: Callable[[Bars], None]) -> None:
        """Change the progress bars, if there are any."""
        with self._caught_up():
            if self._bars:
                change(self._bars)

    def _listen(self) -> None:
        while self._pipe.reader.poll(None):
            # Keep reading if the output has been closed, or the actions would block on a full pipe.
            with contextlib.suppress(OSError), self._caught_up():
                pass

    @contextlib.contextmanager
    def _caught_up(self) -> Iterator[None]:
        """Lock the screen, and first print all that is waiting in the pipe."""
        with self._lock:
            while self._pipe.reader.poll():
                self._print(self._pipe.reader.recv())
            yield

    def _print(self, text: str, color: str | None = None) -> None:
        if isinstance(text, Update):
            if self._bars:
                self._bars.advance(text)
            if self._is_due(text):
                Display().display(for_terminal(text), log_only=bool(self._bars))
        else:
            text = for_terminal(text)
            Display().display(folded(text, self._bars.width) if self._bars else text, color=color)
        sys.stdout.flush()

    def _is_due(self, update: Update) -> bool:
        step, now = update.done * _STEPS // max(update.total, 1), time.monotonic()
        last_step, then, text = self._printed.get(update.host, (-1, now, ""))
        if step == last_step and (now - then < _QUIET_SECONDS or text == update):
            return False
        self._printed[update.host] = (step, now, update)
        return True
