"""What a figure plots, and which of its panels and neighbours share a vertical scale."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..verdicts import wording

# A linear scale becomes logarithmic where one panel is this many times as tall as another,
FLATTENED_PANEL = 10
# or where an interval reaches this many times the highest value, as it can with few rounds.
FLATTENED_ROUNDS = 4
# More marks than this, side by side, need a column's whole width.
CROWD = 10
MOST_FIGURES_IN_ROW, MOST_PANELS_IN_ROW = 3, 4


@dataclass(frozen=True)
class Mark:
    """`x` and `series` are positions in the plot's lists. A mark with no value is a gap."""

    x: int
    series: int
    value: float | None
    low: float | None = None
    high: float | None = None
    tip: str = ""
    mean: str = ""  # geometric or arithmetic
    rounds: dict[int, float] = field(default_factory=dict)
    # By their labels: the publication's value, and then ours by the publication's statistic.
    references: dict[str, float] = field(default_factory=dict)

    @property
    def values(self) -> list[float]:
        return [*self.rounds.values(), *self.references.values()]


@dataclass
class Panel:
    title: str
    metric: str
    unit: str
    marks: list[Mark] = field(default_factory=list)

    @property
    def quantity(self) -> str:
        """Panels of one quantity share a scale. Two metrics without a unit are two quantities."""
        return self.unit or self.metric


@dataclass
class Plot:
    x_title: str
    x_labels: list[str]
    series: list[str]
    panels: list[Panel]
    columns: int  # on the page
    x_numbers: list[float] | None = None  # ascending; None draws bars
    linear: bool = False
    log: bool = False

    @property
    def log_x(self) -> bool:
        """Values that double from one to the next, such as sizes, would crowd into one corner."""
        xs = self.x_numbers
        return bool(xs and xs[0] > 0 and xs[-1] / xs[0] > 8 * len(xs) and not self.linear)

    @property
    def closest(self) -> float:
        """The least distance between two values of x, as a share of a panel's width."""
        if not self.x_numbers:
            return 1 / len(self.x_labels)
        xs = [math.log(x) if self.log_x else x for x in self.x_numbers]
        return min(right - left for left, right in itertools.pairwise(xs)) / (xs[-1] - xs[0])

    @property
    def marks_across(self) -> int:
        return len(self.x_labels) * (1 if self.x_numbers else len(self.series))

    @property
    def is_small(self) -> bool:
        return len(self.panels) == 1 and self.marks_across <= CROWD

    @property
    def references(self) -> list[str]:
        return list(
            dict.fromkeys(name for it in self.panels for mark in it.marks for name in mark.references)
        )


@dataclass(frozen=True)
class Vertical:
    """The range of a vertical axis, in `unit`. A value is divided by `divisor` to be in that unit."""

    low: float
    high: float
    log: bool
    divisor: float
    unit: str


def vertical(plots: Sequence[Plot], panel: Panel) -> Vertical:
    """The one scale of all the panels in these plots that have the same quantity as this one."""
    alike = [(plot, it) for plot in plots for it in plot.panels if it.quantity == panel.quantity]
    marks = [mark for _, it in alike for mark in it.marks]
    measured = [value for mark in marks for value in mark.values] or [1.0]
    values = measured + [end for mark in marks for end in (mark.low, mark.high) if end is not None]
    # A published value far above ours flattens ours, just as a tall neighbour does.
    ours = (max((value for mark in it.marks for value in mark.rounds.values()), default=0) for _, it in alike)
    lowest_panel = min(filter(None, ours), default=math.inf)
    is_flat = max(measured) > FLATTENED_PANEL * lowest_panel or max(values) > FLATTENED_ROUNDS * max(measured)
    log = min(values) > 0 and (is_flat or any(plot.log for plot, _ in alike))
    for plot, it in alike:
        if plot.linear and plot.x_numbers and plot.x_numbers[0] > 0:
            reach = plot.x_numbers[-1] / plot.x_numbers[0]
            values += [min(m.value * reach, max(measured) * 3) for m in it.marks if m.x == 0 and m.value]
    divisor, unit = wording.scaled(min(measured) if log else max(map(abs, measured)), panel.unit)
    low, high = min(values) / divisor, max(values) / divisor
    if log:
        return Vertical(low / 1.05, high * 1.05, log, divisor, unit)
    return Vertical(min(low, 0), max(high, 0) if low or high else 1, log, divisor, unit)


def even_row(count: int, most: int) -> int:
    """The length of a row that spreads so many things evenly: with at most 3, four make 2 and 2."""
    return math.ceil(count / math.ceil(count / most))


def rows(plots: Sequence[Plot]) -> Iterator[list[Plot]]:
    """The page's rows. Small figures stand side by side, unless a shared scale would flatten one of them."""
    rest = list(plots)
    while rest:
        small = list(itertools.takewhile(lambda plot: plot.is_small, rest))
        row = small[: even_row(len(small), MOST_FIGURES_IN_ROW)] if small else rest[:1]
        while any(vertical(row, it.panels[0]).log != vertical([it], it.panels[0]).log for it in row):
            row.pop()
        yield row
        del rest[: len(row)]
