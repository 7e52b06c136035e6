"""One variant over another at every point of the matrix."""

import bisect
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..analysis.findings import Place
from ..stats.intervals import MIN_ROUNDS, Mean
from ..study import variants
from ..study.axes import Variant
from ..study.select import points
from ..verdicts import wording
from ..verdicts.cells import shown_metrics
from ..verdicts.scope import is_number
from . import vega
from .chart import Caption, Layout
from .vega import COLUMN, INK, PAGE, Spec, marks, wrapped

# Blue against orange, which the colour-blind can tell apart. Each cell also carries its number.
STEPS = (1.05, 1.2, 1.5, 2.0)
AHEAD = ("#f4f5f7", "#d6e8f4", "#a5cde6", "#6aaed6", "#1f6fa8")
BEHIND = ("#f4f5f7", "#fde8cd", "#fbc98a", "#f0a045", "#a85400")
# For a metric that is neither better nor worse when it is higher.
DIFFERENT = ("#f4f5f7", "#e0e0e0", "#c4c4c4", "#a3a3a3", "#5e5e5e")
# The narrowest cell, and the height that a printed sheet is kept to.
CELL, SHEET = 19, 540


@dataclass(frozen=True)
class Row:
    label: str
    better: str | None
    cells: list[Mean | None]


@dataclass(frozen=True)
class Section:
    title: str
    columns: list[str]
    rows: list[Row]


def pairs_of(place: Place) -> list[tuple[Variant, Variant]]:
    """Each variant with its baseline, in any workload."""
    ran = map(place.cells.variants, place.cells.workloads)
    return list(dict.fromkeys(pair for own in ran for pair in variants.compared(place.run.study, own)))


def draw(place: Place, pair: tuple[Variant, Variant]) -> Layout | None:
    first, second = (variant.name for variant in pair)
    both = [name for name in place.cells.workloads if set(pair) <= set(place.cells.variants(name))]
    sections = [_section(place, name, pair) for name in both]
    if not sections:
        return None
    how = (
        f"Each cell is {first} divided by {second}, paired by round. A cell is coloured if its whole 95% "
        f"interval shows a difference of more than 5%: blue if {first} is better, orange if {second} is "
        "better, and grey if the metric has no better direction. A number is bold if its interval "
        "excludes 1, which happens by chance in one cell of twenty."
    )
    shown = [it for it in place.samples if it.workload in both and it.variant in pair]
    caption = Caption.of(place, f"Ratio map: {first} over {second}", how, shown)
    sheets: list[list[Spec]] = [[]]
    used = 0.0
    for grid, height in _grids(sections, COLUMN):
        if used and used + height > SHEET:
            sheets.append([])
            used = 0
        sheets[-1].append(grid)
        used += height
    printed = [_sheet(grids, first, second, COLUMN) for grids in sheets]
    if sum(map(len, sheets)) == len(sections):
        return Layout(caption, printed)
    return Layout(caption, printed, _sheet([grid for grid, _ in _grids(sections, PAGE)], first, second, PAGE))


def _section(place: Place, workload: str, pair: tuple[Variant, Variant]) -> Section:
    study, axes = place.run.study, place.cells.own_axes(workload)
    first, second = pair
    metrics = shown_metrics(study, workload)
    varied = [name for name, values in axes.items() if len(values) > 1]
    across = max(varied, key=lambda name: (len(axes[name]), is_number(axes[name][0])), default="")
    columns, rows = list(points({across: axes.pop(across)} if across else {})), []
    for metric, where in itertools.product(metrics, points(axes)):
        cells = [
            place.cells.ratio(workload, where | at | first, where | at | second, metric) for at in columns
        ]
        varying = {name: value for name, value in where.items() if len(axes[name]) > 1}
        name = metric if len(metrics) > 1 or not varying else ""
        label = f"{name} {wording.point_label(study, workload, varying)}".strip()
        rows.append(Row(label, study.workloads[workload].metrics[metric].better, cells))
    is_in_rows = len(metrics) > 1 or all(len(values) == 1 for values in axes.values())
    title = workload + ("" if is_in_rows else f", {metrics[0]}") + (f" by {across}" if across else "")
    labels = [wording.value_label(study, workload, across, at[across]) if across else "" for at in columns]
    return Section(title, labels, rows)


def _sheet(grids: list[Spec], first: str, second: str, width: int) -> Spec:
    """The key names only the colours that the cells have."""
    fills = {cell["fill"] for grid in grids for cell in grid["data"][0]["values"]}
    meanings = {AHEAD: f"better with {first}", BEHIND: f"better with {second}", DIFFERENT: "differs"}
    used = {colours[2]: text for colours, text in meanings.items() if fills & set(colours[1:])}
    key = {colour: wrapped(text, width / max(len(used), 2) - 20) for colour, text in used.items()}
    names, encode = vega.named(list(key.values()))
    legend = {
        "fill": "key",
        "symbolType": "square",
        "symbolSize": 40,
        "symbolStrokeWidth": 0,
        "titlePadding": 2,
    }
    return {
        "layout": {"columns": 1, "padding": 6, "align": "each"},
        "marks": grids,
        "signals": [names],
        "scales": [{"name": "key", "type": "ordinal", "domain": list(range(len(key))), "range": list(key)}],
        "legends": [legend | {"title": wrapped(f"{first} \u00f7 {second}", width), "encode": encode}],
    }


def _grids(sections: list[Section], width: int) -> Iterator[tuple[Spec, float]]:
    """The sections, cut into pieces that fit the width and a sheet, each with about its height."""
    names = [[wrapped(row.label, min(width * 0.45, 170)) for row in section.rows] for section in sections]
    left = max(vega.extent(each)[0] for each in names) + 4
    room = width - left - 4
    for section, labels in zip(sections, names, strict=True):
        columns = [wrapped(label, 50) for label in section.columns]
        wanted, heading = vega.extent(columns)
        pieces = math.ceil(len(columns) / max(room // max(CELL, wanted + 2), 1))
        across, step = math.ceil(len(columns) / pieces), vega.extent(labels)[1] + 2
        down, cell = max((SHEET - 40) // step, 1), min(room / across, 60)
        for top, start in itertools.product(range(0, len(labels), down), range(0, len(columns), across)):
            cells = [
                _cell(estimate, row.better) | {"x": x, "y": y}
                for y, row in enumerate(section.rows[top : top + down])
                for x, estimate in enumerate(row.cells[start : start + across])
            ]
            sides = columns[start : start + across], labels[top : top + down]
            grid = _grid(wrapped(section.title, room * 0.92), cells, *sides, cell, step)
            yield grid, step * len(sides[1]) + heading + 20


def _grid(title: str, cells: list[Spec], columns: list[str], rows: list[str], cell: float, step: int) -> Spec:
    scales: list[Spec] = []
    axes: list[Spec] = []
    for name, labels, size, side in (("x", columns, cell, "top"), ("y", rows, step, "left")):
        domain = list(range(len(labels)))
        scales += [
            {"name": name, "type": "band", "domain": domain, "range": {"step": size}},
            {"name": side, "type": "ordinal", "domain": domain, "range": labels},
        ]
        # Vega places a label by its first line, and lets the others hang below.
        lines = f"length(split(scale('{side}', datum.value), '\\n')) - 1"
        text = {"text": {"scale": side, "field": "value"}}
        text["dy"] = {"signal": f"-{vega.LINE / (1 if side == 'top' else 2)} * ({lines})"}
        axis = {"scale": name, "orient": side, "domain": False, "ticks": False}
        axes += [axis | {"encode": {"labels": {"update": text}}}] if any(labels) else []
    x, y, tip = {"scale": "x", "field": "x"}, {"scale": "y", "field": "y"}, {"field": "tip"}
    box = {"x": x, "y": y, "width": cell - 0.6, "height": step - 0.6, "fill": {"field": "fill"}}
    number = {"x": x | {"band": 0.5}, "y": y | {"band": 0.5}, "align": "center", "baseline": "middle"}
    number |= {name: {"field": name} for name in ("text", "fontWeight")}
    drawn = [
        marks("rect", "cells", **box),
        marks("text", "cells", **number, fill={"field": "ink"}, description=tip),
    ]
    return vega.panel(
        title, cell * len(columns), step * len(rows), {"cells": cells}, scales=scales, axes=axes, marks=drawn
    )


def _cell(estimate: Mean | None, better: str | None) -> Spec:
    if estimate is None:
        tip = "no ratio: a side has no value, or is zero in some rounds"
        return {"text": "?", "tip": tip, "fill": "#fff", "ink": INK, "fontWeight": "normal"}
    ratio, interval = estimate.centre, estimate.interval(0.95)
    # The least difference that the interval allows, as a factor.
    low, high = interval if interval and estimate.rounds >= MIN_ROUNDS else (1, 1)
    shown = max(1, low, 1 / high if high else math.inf)
    step = bisect.bisect(STEPS, shown)
    bounds = f" ({wording.interval(*interval, 0.95)})" if interval else ""
    colours = DIFFERENT if not better else AHEAD if (ratio > 1) == (better == "higher") else BEHIND
    return {
        "text": f"{ratio:.2f}" if 0.01 <= ratio < 10 else f"{ratio:.3g}",
        "tip": f"{wording.ratio(ratio)}{bounds}, {wording.count(estimate.rounds, 'round')}",
        "fill": colours[step],
        "ink": "#fff" if step == len(STEPS) else INK,
        "fontWeight": "bold" if shown > 1 else "normal",
    }
