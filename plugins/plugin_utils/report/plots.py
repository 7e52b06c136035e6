"""Draws panels of lines or bars, with each round and the interval of their mean."""

from collections.abc import Sequence

from ..verdicts import wording
from . import panels, vega
from .chart import Caption, Layout
from .panels import CROWD, Panel, Plot, Vertical
from .rendering import printable
from .vega import CHARACTER, COLUMN, INK, MUTED, PAGE, Spec, marks, wrapped

# Okabe and Ito's palette for the colour-blind. Shapes and dashes tell the series apart in grey.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
DASHES = ([1, 0], [4, 1.5], [1.5, 1.5], [5, 1.5, 1.5, 1.5], [8, 2])
PERFECT = [0.6, 1.8]
# For a mark's references, in their order: a ring for the published value, and an x for ours.
REFERENCE_SHAPES = ("circle", "M-.7,-.7L.7,.7M-.7,.7L.7,-.7")
TICK_LABELS = 19
WIDEST_BAR = 56
# From a mean to the end of its label.
LABEL_GAP = 4.5


def lay_out(caption: Caption, plot: Plot, row: Sequence[Plot]) -> Layout:
    """`row` has the plots that stand side by side on the page, this one among them."""
    count = len(plot.panels)
    if count == 1:
        columns, height, most = 1, 120, 1
    elif plot.marks_across > CROWD:
        columns, height, most = (1, 80, 4) if count <= 4 else (1, 46, 8)
    else:
        columns, height, most = 2, 72, 8
    own = _scaled(plot, [plot])
    sheets = [_sheet(plot, own[at : at + most], COLUMN, columns, height) for at in range(0, count, most)]
    fits_phone = plot.marks_across <= (2 * CROWD if count == 1 else CROWD)
    if fits_phone and len(sheets) >= PAGE // COLUMN:
        # These sheets fill the page's width by themselves.
        return Layout(caption, sheets)
    # A small figure that is alone in its row has its caption beside it.
    width = min(PAGE // len(row), 2 * COLUMN) if plot.is_small else PAGE
    wide = _sheet(plot, _scaled(plot, row), width, plot.columns, 120 if count == 1 else 100)
    if len(row) > 1:
        # Neighbours' axes are level only if the same things stand above them: here, room for one label.
        wide["legends"] = [legend | {"orient": "bottom"} for legend in wide["legends"]]
        wide["marks"][0]["marks"].append(
            {"type": "rule", "encode": {"enter": {"y": {"value": -vega.LINE - 1}}}}
        )
    return Layout(caption, sheets, wide, width, len(row), fits_phone)


def _scaled(plot: Plot, row: Sequence[Plot]) -> list[tuple[Panel, Vertical]]:
    first = {panel.quantity: panel for panel in plot.panels}
    scales = {quantity: panels.vertical(row, panel) for quantity, panel in first.items()}
    return [(panel, scales[panel.quantity]) for panel in plot.panels]


def _sheet(plot: Plot, shown: list[tuple[Panel, Vertical]], width: int, columns: int, height: int) -> Spec:
    titles = [wrapped(_y_title(panel, vertical), height + 16) for panel, vertical in shown]
    inside = (width - 4) / columns - TICK_LABELS - vega.extent(titles)[1] - 9
    groups = []
    for index, ((panel, vertical), title) in enumerate(zip(shown, titles, strict=True)):
        x_scales, x_axis = _x_axis(plot, inside)
        if index >= len(shown) - columns:
            x_axis["title"] = wrapped(plot.x_title, inside)
        y_scale, y_axis = _y_axis(vertical, height)
        data, drawn = _content(plot, panel, vertical, inside, height)
        scales, axes = [*x_scales, y_scale], [x_axis] * (len(plot.x_labels) > 1) + [y_axis | {"title": title}]
        heading = wrapped(panel.title, inside * 0.92)
        groups.append(vega.panel(heading, inside, height, data, scales=scales, axes=axes, marks=drawn))
    layout = {"columns": columns, "padding": {"row": 5, "column": 4}, "align": "each"}
    return {"layout": layout, "marks": groups, **_legend(plot, width)}


def _y_title(panel: Panel, vertical: Vertical) -> str:
    return f"{panel.metric} ({', '.join(filter(None, (vertical.unit, 'log' * vertical.log)))})".removesuffix(
        " ()"
    )


def _legend(plot: Plot, width: int) -> Spec:
    """The legend, and the scales that style each series. Bars without series are coloured by position."""
    count = len(plot.series) if any(plot.series) else len(plot.x_labels)
    styles: dict[str, list[object]] = {
        name: [choices[index % len(choices)] for index in range(count)]
        for name, choices in (("colour", COLOURS), ("shape", SHAPES), ("dash", DASHES))
    }
    shown = dict(enumerate(plot.series)) if any(plot.series) else {}
    outlines: list[tuple[str, str, object]] = [
        (name, shape, DASHES[0]) for name, shape in zip(plot.references, REFERENCE_SHAPES, strict=False)
    ]
    if plot.linear and plot.x_numbers:
        outlines.append(("perfect scaling", "M-2.5,0H2.5", PERFECT))
    for index, (label, shape, dashes) in enumerate(outlines, count):
        shown[index] = label
        for name, style in (("colour", MUTED), ("shape", shape), ("dash", dashes)):
            styles[name].append(style)
    labels = [wrapped(shown.get(index, ""), width - 40) for index in range(count + len(outlines))]
    names, encode = vega.named(labels)
    is_series = f"datum.value < {count}"
    symbols = {
        "strokeDash": {"signal": f"{is_series} ? [1, 0] : scale('dash', datum.value)"},
        "fillOpacity": {"signal": f"{is_series} ? 1 : 0"},
    }
    legend: Spec = {"fill": "colour", "stroke": "colour", "shape": "shape", "values": list(shown)}
    legend |= {"symbolSize": 22, "symbolStrokeWidth": 0.7, "columnPadding": 8, "rowPadding": 1}
    legend["encode"] = encode | {"symbols": {"update": symbols}}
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
        labels = [wrapped(label, room) for label in plot.x_labels]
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
    apart = min(room / 2, 3.5) if plot.x_numbers else min(room * 0.8, WIDEST_BAR)
    size = min(max(width / len(plot.x_labels) * 1.1, 7), 18)
    data = _data(plot, panel, vertical, apart)
    x, y = {"scale": "x", "field": "x", "offset": {"field": "aside"}}, {"scale": "y", "field": "y"}
    colour, shape, dash = ({"scale": name, "field": "series"} for name in ("colour", "shape", "dash"))
    tip, ink = {"field": "tip"}, colour if plot.x_numbers else INK
    low, high, cap = y | {"field": "low"}, y | {"field": "high"}, min(size * 1.5, 16)
    marker = {"shape": shape, "size": size, "fill": colour, "stroke": ink, "strokeWidth": 0.3}
    dot = {"size": min(size / 5, 2.8), "fill": INK, "fillOpacity": 0.65}
    outline = {"shape": {"field": "shape"}, "size": size * 2.5, "stroke": ink, "strokeWidth": 0.7}

    drawn = []
    if plot.x_numbers:
        line = {"x": x, "y": y, "stroke": colour, "defined": {"signal": "isValid(datum.y)"}}
        drawn += [_by_series("line", marks("line", "one", **line, strokeWidth=0.8, strokeDash=dash))]
        drawn += [_by_series("perfect", marks("line", "one", **line, strokeWidth=0.6, strokeDash=PERFECT))]
    elif not vertical.log:  # on a log scale, a bar's length would mean nothing
        bar = {"xc": x, "width": apart * 0.92, "y": y, "y2": {"scale": "y", "value": 0}}
        drawn += [marks("rect", "means", **bar, fill=colour, fillOpacity=0.35, description=tip)]
    whisker = {"x": x, "stroke": ink, "strokeWidth": 0.5}
    drawn += [
        marks("rule", "whiskers", **whisker, y=low, y2=high),
        marks("symbol", "caps", **whisker, y=y, shape="M-1,0H1", size=cap),
        marks("symbol", "references", x=x, y=y, **outline, fill="transparent", description=tip),
        marks("symbol", "means", x=x, y=y, **marker, description=tip),
        marks("symbol", "rounds", x=x, y=y, **dot, description=tip),
        marks("text", "gaps", x=x, y=height - 2, text="?", align="center", fill=colour, description=tip),
    ]
    if not plot.x_numbers and apart >= 18:
        look = _label_look(data["means"], (apart if len(plot.series) > 1 else room) * 0.55, vertical, height)
        drawn += [marks("text", "means", x=x, y=y, text={"field": "text"}, **look)]
    drawn = [it for it in drawn if data[it["from"].get("data") or it["from"]["facet"]["data"]]]
    return data, drawn


def _label_look(means: list[Spec], room: float, vertical: Vertical, height: int) -> Spec:
    """A label is level with its mean, to the left of the whisker. Where there is no room, it is upright."""
    if LABEL_GAP + CHARACTER * max((len(it["text"]) for it in means), default=0) <= room:
        return {"align": "right", "dx": -LABEL_GAP, "dy": 2.5 if vertical.log else -1.5}
    if vertical.log:
        return {"angle": -90, "dy": -LABEL_GAP, "align": "center"}
    is_high = f"scale('y', datum.y) < {height / 2}"
    along = {"align": {"signal": f"{is_high} ? 'right' : 'left'"}, "dx": {"signal": f"{is_high} ? -1 : 1"}}
    return {"angle": -90, "dy": -3, **along}


def _label(value: float) -> str:
    """Large numbers end in k, M or G, as on the axis."""
    for factor, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(factor, 1e4):
            return wording.number(value / factor) + suffix
    return wording.number(value)


def _data(plot: Plot, panel: Panel, vertical: Vertical, apart: float) -> dict[str, list[Spec]]:
    data: dict[str, list[Spec]] = {
        name: [] for name in ("line", "perfect", "means", "whiskers", "caps", "rounds", "gaps", "references")
    }
    divisor = vertical.divisor
    for mark in panel.marks:
        at = {
            "x": plot.x_numbers[mark.x] if plot.x_numbers else mark.x,
            "aside": apart * (mark.series - (len(plot.series) - 1) / 2),
            "series": mark.series if any(plot.series) or plot.x_numbers else mark.x,
        }
        for (name, value), shape in zip(mark.references.items(), REFERENCE_SHAPES, strict=False):
            tip = printable(f"{name}: {wording.amount(value, panel.unit)}")
            data["references"].append(at | {"y": value / divisor, "shape": shape, "tip": tip})
        data["line"].append(at | {"y": None if mark.value is None else mark.value / divisor})
        if mark.value is None:
            data["gaps"].append(at | {"tip": printable(mark.tip)})
            continue
        mean = mark.value / divisor
        data["means"].append(at | {"y": mean, "text": _label(mean), "tip": printable(mark.tip)})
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
