"""Panels of lines or bars, with each round and the interval of their mean."""

import itertools
import math
from dataclasses import dataclass, field

from ..verdicts import wording
from . import vega
from .chart import Caption, Layout
from .rendering import printable
from .vega import COLUMN, INK, MUTED, PAGE, Spec, marks, wrapped

# Okabe and Ito's palette for the colour-blind. Shapes and dashes tell the series apart in grey.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
DASHES = ([1, 0], [4, 1.5], [1.5, 1.5], [5, 1.5, 1.5, 1.5], [8, 2])
PERFECT = [0.6, 1.8]
# All the panels of a metric have one scale, unless the tallest is this many times the lowest.
SHARED_RANGE = 4
# An interval from few rounds can reach this many times the highest round. A linear scale would then be flat.
FLATTENED = 4
# More marks than this, side by side, need a column's whole width.
CROWD = 10
TICK_LABELS = 19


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


@dataclass
class Panel:
    title: str
    metric: str
    unit: str
    shares: object  # panels with the same value here always have the same vertical scale
    marks: list[Mark] = field(default_factory=list)


@dataclass
class Plot:
    x_title: str
    x_labels: list[str]
    series: list[str]
    panels: list[Panel]
    columns: int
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


@dataclass(frozen=True)
class Vertical:
    """What a panel's vertical axis must hold, in units of `divisor`."""

    low: float
    high: float
    log: bool
    divisor: float
    title: str


def lay_out(caption: Caption, plot: Plot) -> Layout:
    panels = [(panel, _vertical(plot, panel)) for panel in plot.panels]
    side_by_side = len(plot.x_labels) * (1 if plot.x_numbers else len(plot.series))
    if len(panels) == 1:
        columns, height, most = 1, 120, 1
    elif side_by_side > CROWD:
        columns, height, most = (1, 80, 4) if len(panels) <= 4 else (1, 46, 8)
    else:
        columns, height, most = 2, 72, 8
    sheets = [
        _sheet(plot, panels[start : start + most], COLUMN, columns, height)
        for start in range(0, len(panels), most)
    ]
    if side_by_side <= (2 * CROWD if len(panels) == 1 else CROWD):
        return Layout(caption, sheets)
    return Layout(caption, sheets, _sheet(plot, panels, PAGE, plot.columns, 110))


def _vertical(plot: Plot, panel: Panel) -> Vertical:
    alike = [other for other in plot.panels if other.metric == panel.metric]
    tops = [max((mark.value or 0 for mark in other.marks), default=0) for other in alike]
    if max(tops) > SHARED_RANGE * min(tops):
        alike = [other for other in alike if other.shares == panel.shares]
    shown = [mark for other in alike for mark in other.marks]
    rounds = [value for mark in shown for value in mark.rounds.values()] or [1.0]
    values = rounds + [end for mark in shown for end in (mark.low, mark.high) if end is not None]
    log = min(values) > 0 and (plot.log or max(values) > FLATTENED * max(rounds))
    if plot.linear and plot.x_numbers and plot.x_numbers[0] > 0:
        reach = plot.x_numbers[-1] / plot.x_numbers[0]
        values += [min(m.value * reach, max(rounds) * 3) for m in shown if m.x == 0 and m.value is not None]
    divisor, unit = wording.scaled(min(rounds) if log else max(map(abs, rounds)), panel.unit)
    title = f"{panel.metric} ({', '.join(filter(None, (unit, 'log' * log)))})".removesuffix(" ()")
    low, high = min(values) / divisor, max(values) / divisor
    if log:
        return Vertical(low / 1.05, high * 1.05, log, divisor, title)
    return Vertical(min(low, 0), max(high, 0) if low or high else 1, log, divisor, title)


def _sheet(plot: Plot, panels: list[tuple[Panel, Vertical]], width: int, columns: int, height: int) -> Spec:
    titles = [wrapped(vertical.title, height + 16, split_words=False) for _, vertical in panels]
    inside = (width - 4) / columns - TICK_LABELS - vega.extent(titles)[1] - 9
    groups = []
    for index, ((panel, vertical), title) in enumerate(zip(panels, titles, strict=True)):
        x_scales, x_axis = _x_axis(plot, inside)
        if index >= len(panels) - columns:
            x_axis["title"] = wrapped(plot.x_title, inside)
        y_scale, y_axis = _y_axis(vertical, height)
        data, drawn = _content(plot, panel, vertical, inside, height)
        scales, axes = [*x_scales, y_scale], [x_axis, y_axis | {"title": title}]
        heading = wrapped(panel.title, inside * 0.92)
        groups.append(vega.panel(heading, inside, height, data, scales=scales, axes=axes, marks=drawn))
    layout = {"columns": columns, "padding": {"row": 5, "column": 4}, "align": "each"}
    return {"layout": layout, "marks": groups, **_legend(plot, width)}


def _legend(plot: Plot, width: int) -> Spec:
    """The legend, and the scales that style each series. Bars without series are coloured by position."""
    count = len(plot.series) if any(plot.series) else len(plot.x_labels)
    styles: dict[str, list[object]] = {
        name: [choices[index % len(choices)] for index in range(count)]
        for name, choices in (("colour", COLOURS), ("shape", SHAPES), ("dash", DASHES))
    }
    shown = dict(enumerate(plot.series)) if any(plot.series) else {}
    if plot.linear and plot.x_numbers:
        shown[count] = "perfect scaling"
        for name, style in (("colour", MUTED), ("shape", "M-2.5,0H2.5"), ("dash", PERFECT)):
            styles[name].append(style)
    labels = [wrapped(shown.get(index, ""), width - 40) for index in range(count + 1)]
    names, encode = vega.named(labels)
    dash = {"signal": f"datum.value < {count} ? [1, 0] : {PERFECT}"}
    legend: Spec = {"fill": "colour", "stroke": "colour", "shape": "shape", "values": list(shown)}
    legend |= {"symbolSize": 22, "symbolStrokeWidth": 0.7, "columnPadding": 8, "rowPadding": 1}
    legend["encode"] = encode | {"symbols": {"update": {"strokeDash": dash}}}
    widths = [vega.extent([labels[index]])[0] + 18 for index in shown]
    if sum(widths) > width - TICK_LABELS:
        legend["columns"] = max(int((width - TICK_LABELS) // max(widths)), 1)
    scales = [
        {"name": name, "type": "ordinal", "domain": list(range(len(values))), "range": values}
        for name, values in styles.items()
    ]
    return {"signals": [names], "scales": scales, "legends": [legend] if shown else []}


def _x_axis(plot: Plot, width: float) -> tuple[list[Spec], Spec]:
    axis: Spec = {"scale": "x", "orient": "bottom"}
    scale: Spec = {"name": "x", "range": [0, width], "zero": False}
    if numbers := plot.x_numbers:
        scale |= {"type": "log" if plot.log_x else "linear", "domain": [numbers[0], numbers[-1]]}
        scale["padding"] = max(width / len(numbers) / 4, 5)
        axis |= {"values": numbers, "labelOverlap": "greedy", "labelSeparation": 4}
        labels = list(map(printable, plot.x_labels))
    else:
        scale |= {"type": "point", "domain": list(range(len(plot.x_labels))), "padding": 0.5}
        room = width / len(plot.x_labels)
        labels = [wrapped(label, room, split_words=False) for label in plot.x_labels]
        if vega.extent(labels)[0] > room:
            labels = [wrapped(label, 90) for label in plot.x_labels]
            axis |= {"labelAngle": -90, "labelAlign": "right", "labelBaseline": "middle"}
    text = {"labels": {"update": {"text": {"scale": "label", "field": "value"}}}}
    lookup = {"name": "label", "type": "ordinal", "domain": numbers or scale["domain"], "range": labels}
    return [scale, lookup], axis | {"encode": text}


def _y_axis(vertical: Vertical, height: int) -> tuple[Spec, Spec]:
    ticks = 3 if height < 60 else 5
    scale: Spec = {"name": "y", "domain": [vertical.low, vertical.high], "range": [height, 0]}
    scale |= {"type": "log", "nice": True} if vertical.log else {"type": "linear", "nice": 2 * ticks}
    # Thousands as k and M, but no m for a thousandth, which would read as part of the unit.
    is_large = "datum.value >= 1e4" if vertical.log else str(int(max(vertical.high, -vertical.low) >= 1e4))
    text = f"datum.label && format(datum.value, {is_large} && datum.value ? '~s' : '~g')"
    axis = {"scale": "y", "orient": "left", "grid": True, "domain": False, "tickCount": ticks}
    axis |= {"labelOverlap": "greedy", "labelSeparation": 1, "minExtent": TICK_LABELS}
    return scale, axis | {"encode": {"labels": {"update": {"text": {"signal": text}}}}}


def _content(
    plot: Plot, panel: Panel, vertical: Vertical, width: float, height: int
) -> tuple[dict[str, list[Spec]], list[Spec]]:
    """A panel's data, and the marks that show them."""
    # Offset the series, so that their intervals do not overlap.
    room = width * plot.closest / len(plot.series)
    apart = min(room / 2, 3.5) if plot.x_numbers else min(room * 0.8, 36)
    size = min(max(width / len(plot.x_labels) * 1.1, 7), 18)
    data = _data(plot, panel, vertical, apart)
    x, y = {"scale": "x", "field": "x", "offset": {"field": "aside"}}, {"scale": "y", "field": "y"}
    colour, shape, dash = ({"scale": name, "field": "series"} for name in ("colour", "shape", "dash"))
    tip, ink = {"field": "tip"}, colour if plot.x_numbers else INK
    low, high, cap = y | {"field": "low"}, y | {"field": "high"}, min(size * 1.5, 16)
    marker = {"shape": shape, "size": size, "fill": colour, "stroke": ink, "strokeWidth": 0.3}
    dot = {"size": min(size / 5, 2.8), "fill": INK, "fillOpacity": 0.65}

    drawn = []
    if plot.x_numbers:
        line = {"x": x, "y": y, "stroke": colour, "defined": {"signal": "isValid(datum.y)"}}
        drawn += [_by_series("line", marks("line", "one", **line, strokeWidth=0.8, strokeDash=dash))]
        drawn += [_by_series("perfect", marks("line", "one", **line, strokeWidth=0.6, strokeDash=PERFECT))]
    elif not vertical.log:  # on which a bar's length would mean nothing
        bar = {"xc": x, "width": apart * 0.92, "y": y, "y2": {"scale": "y", "value": 0}}
        drawn += [marks("rect", "means", **bar, fill=colour, fillOpacity=0.35, description=tip)]
    whisker = {"x": x, "stroke": ink, "strokeWidth": 0.5}
    drawn += [
        marks("rule", "whiskers", **whisker, y=low, y2=high),
        marks("symbol", "caps", **whisker, y=y, shape="M-1,0H1", size=cap),
        marks("symbol", "means", x=x, y=y, **marker, description=tip),
        marks("symbol", "rounds", x=x, y=y, **dot, description=tip),
        marks("text", "gaps", x=x, y=height - 2, text="?", align="center", fill=colour, description=tip),
    ]
    if not plot.x_numbers and apart >= 18:
        above = y | {"field": "top", "offset": -3}
        drawn += [marks("text", "means", x=x, y=above, text={"field": "text"}, align="center")]
    drawn = [it for it in drawn if data[it["from"].get("data") or it["from"]["facet"]["data"]]]
    return data, drawn


def _data(plot: Plot, panel: Panel, vertical: Vertical, apart: float) -> dict[str, list[Spec]]:
    data: dict[str, list[Spec]] = {
        name: [] for name in ("line", "perfect", "means", "whiskers", "caps", "rounds", "gaps")
    }
    divisor = vertical.divisor
    for mark in panel.marks:
        at = {
            "x": plot.x_numbers[mark.x] if plot.x_numbers else mark.x,
            "aside": apart * (mark.series - (len(plot.series) - 1) / 2),
            "series": mark.series if any(plot.series) or plot.x_numbers else mark.x,
        }
        data["line"].append(at | {"y": None if mark.value is None else mark.value / divisor})
        if mark.value is None:
            data["gaps"].append(at | {"tip": printable(mark.tip)})
            continue
        mean, top = mark.value / divisor, max(mark.high or -math.inf, *mark.rounds.values()) / divisor
        data["means"].append(at | {"y": mean, "top": top, "text": wording.number(mean)})
        data["means"][-1]["tip"] = printable(mark.tip)
        if mark.low is not None and mark.high is not None:
            data["whiskers"].append(at | {"low": mark.low / divisor, "high": mark.high / divisor})
            data["caps"] += [at | {"y": end / divisor} for end in (mark.low, mark.high)]
        for index, (number, value) in enumerate(sorted(mark.rounds.items())):
            # On a bar the rounds stand in their order, to the right of the whisker.
            aside = 0 if plot.x_numbers else apart * (0.14 + 0.26 * (index + 0.5) / len(mark.rounds))
            tip = printable(f"round {number}: {wording.amount(value, panel.unit)}")
            data["rounds"].append(at | {"aside": at["aside"] + aside, "y": value / divisor, "tip": tip})
    if plot.linear and plot.x_numbers:
        for first in {row["series"]: row for row in reversed(data["means"])}.values():
            data["perfect"] += _perfect(first, plot.x_numbers[-1], vertical.high)
    return data


def _perfect(first: Spec, last: float, top: float) -> list[Spec]:
    """The line of perfect scaling from the first point, clipped to the panel. On a log scale it curves."""
    if first["x"] <= 0 or first["y"] <= 0:
        return []
    slope = first["y"] / first["x"]
    reach = min(last, top / slope) - first["x"]
    xs = (first["x"] + reach * step / 24 for step in range(25))
    return [{"x": x, "y": slope * x, "aside": first["aside"], "series": first["series"]} for x in xs]


def _by_series(data: str, line: Spec) -> Spec:
    return {
        "type": "group",
        "from": {"facet": {"name": "one", "data": data, "groupby": "series"}},
        "marks": [line],
    }
