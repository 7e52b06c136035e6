"""A progress bar for each host, at the bottom of the terminal. Only a change redraws it, never a timer."""

import dataclasses
import os
import sys

from ansible import constants
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..redaction import KNOWN
from .update import Update

_WIDEST = 100


@dataclasses.dataclass
class _Row:
    update: Update | None = None
    activity: str = ""
    stopped: bool = False


def _line(text: str, style: str = "") -> Text:
    plain = "".join(c if c.isprintable() else " " for c in KNOWN.hide(text))
    return Text(plain, style=style, no_wrap=True, overflow="ellipsis")


class Bars:
    def __init__(self) -> None:
        self._rows: dict[str, _Row] = {}
        sys.stdout.flush()
        # Not sys.stdout itself: Ansible locks that, and its lock and rich's could deadlock.
        file = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding=sys.stdout.encoding, errors="replace")
        self._console = Console(
            file=file, force_terminal=True, no_color=constants.ANSIBLE_NOCOLOR, soft_wrap=True
        )
        # While it is live, rich prints all other output above the bars, also Ansible's warnings.
        self._live = Live(console=self._console, auto_refresh=False, redirect_stderr=sys.stderr.isatty())
        self._live.start()
        # A killed playbook could not bring the cursor back.
        self._console.show_cursor()

    @property
    def width(self) -> int:
        return self._console.width

    def advance(self, update: Update) -> None:
        row = self._rows.setdefault(update.host, _Row())
        row.update, row.activity = update, ""
        self._draw()

    def activity(self, host: str, text: str) -> None:
        """Show what a host is busy with."""
        self._rows.setdefault(host, _Row()).activity = text
        self._draw()

    def stopped(self, host: str) -> None:
        self._rows.setdefault(host, _Row()).stopped = True
        self._draw()

    def close(self) -> None:
        self._live.stop()

    def settle(self) -> None:
        """Leave the bars where they are, and go on below them."""
        rows = {host: _Row(row.update, "", row.stopped) for host, row in self._rows.items() if row.update}
        self._rows = {}
        self._draw()
        if rows:
            self._console.print(self._table(rows))

    def _draw(self) -> None:
        # The empty last line keeps the cursor below the bars, for whatever is printed after a kill.
        shown = [self._table(self._rows)] if self._rows else []
        self._live.update(Group(*shown, Text()), refresh=True)

    def _table(self, rows: dict[str, _Row]) -> RenderableType:
        width = min(self._console.width - 1, _WIDEST)
        table = Table.grid(padding=(0, 2), expand=True)
        table.width = width
        table.add_column(no_wrap=True, max_width=width // 4)
        table.add_column(ratio=1)
        # Many hosts get a line each, so that more of them fit.
        is_roomy = 3 * len(rows) < self._console.height
        for host, row in sorted(rows.items()):
            first, *others = _lines(row)
            table.add_row(_line(host, "bold"), Group(first, *others) if is_roomy else first)
        return table


def _lines(row: _Row) -> list[RenderableType]:
    if not (update := row.update):
        return [_line("stopped", "red") if row.stopped else _line(row.activity, "dim")]
    bar = Table.grid(padding=(0, 2), expand=True)
    bar.add_column(ratio=1)
    bar.add_column(no_wrap=True)
    left = "stopped" if row.stopped else update.left
    bar.add_row(
        ProgressBar(max(update.total, 1), update.done, complete_style="red" if row.stopped else "cyan"),
        _line(f"{update.done:>{len(str(update.total))}}/{update.total}  {left:<18}"),
    )
    now = "" if row.stopped else row.activity or update.now
    latest = [_line(f"last: {update.latest}")] if update.latest else []
    return [bar, *latest, *([_line(f"now:  {now}", "dim")] if now else [])]
