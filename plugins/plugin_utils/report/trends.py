"""The chart of one result or one claim over the runs of a history."""

import math
from collections.abc import Sequence

from ..analysis import levels
from ..analysis.history import ClaimSeries, Night, Result
from ..verdicts import wording
from ..verdicts.judging import CONTRADICTED, HOLDS, INCONCLUSIVE
from . import vega
from .plots import COLOURS, DASHES
from .vega import INK, MUTED, Picture, Spec, marks

WIDTH, HEIGHT = 320, 70
# With more runs, only the unusual ones get a dot.
MOST_DOTS = 90
BAD, GOOD, ODD = "#b34700", "#009e73", "#e69f00"
_DOTS = {levels.WORSE: BAD, levels.BROKEN: BAD, levels.SUSPECT: ODD, levels.DISTURBED: "#aab1bb"}
_STEPS = {levels.WORSE: BAD, levels.BROKEN: BAD, levels.BETTER: GOOD, levels.RECOVERED: GOOD}
_VERDICTS = {HOLDS: COLOURS[0], CONTRADICTED: BAD, INCONCLUSIVE: ODD}
_X, _Y = ({"scale": it, "field": it} for it in "xy")
_COLOUR, _TIP = {"field": "colour"}, {"field": "tip"}


def of_result(result: Result, nights: Sequence[Night]) -> Picture | None:
    entries = [(it, it.value) for it in result.entries if it.value is not None]
    if not entries:
        return None
    divisor, unit = wording.scaled(max(value for _, value in entries), result.metric.unit)
    dots = [
        {
            "x": it.run,
            "y": value / divisor,
            "colour": _DOTS.get(it.state) or _DOTS.get(it.outcome, COLOURS[0]),
            "tip": f"{nights[it.run].name}: {wording.amount(value, result.metric.unit)}, {it.outcome}",
        }
        for it, value in entries
        if len(entries) <= MOST_DOTS or it.outcome != levels.SAME
    ]
    steps = [
        {
            "x": it.first - 0.5,
            "colour": _STEPS.get(it.kind, INK),
            "tip": f"{it.kind} at {nights[it.first].name}",
        }
        for it in result.track.steps
    ]
    data: dict[str, list[Spec]] = {
        "line": [{"x": it.run, "y": value / divisor} for it, value in entries],
        "dots": dots,
    }
    line = marks("line", "line", x=_X, y=_Y, stroke=COLOURS[0], strokeWidth=0.6)
    return _draw(data | {"steps": steps}, [line], [value / divisor for _, value in entries], unit, nights)


def of_claim(claim: ClaimSeries, nights: Sequence[Night]) -> Picture | None:
    """A line for each group over the range in which the claim holds, and a dot for each verdict."""
    groups = {
        label: finite
        for label, by_run in claim.groups.items()
        if (finite := {run: it for run, it in by_run.items() if math.isfinite(it)})
    }
    values = [it for by_run in groups.values() for it in by_run.values()]
    if not values:
        return None
    values += [it for it in (claim.region.low, claim.region.high) if math.isfinite(it)]
    divisor, unit = (1.0, "ratio") if claim.unit is None else wording.scaled(max(values), claim.unit)
    low, high = _domain([it / divisor for it in values])
    band = {"y": max(claim.region.low / divisor, low), "y2": min(claim.region.high / divisor, high)}
    data: dict[str, list[Spec]] = {"band": [band]}
    lines = [marks("rect", "band", x=0, x2=WIDTH, y=_Y, y2={"scale": "y", "field": "y2"}, fill="#e3f0f8")]
    for number, (label, by_run) in enumerate(groups.items()):
        data[f"line{number}"] = [{"x": run, "y": it / divisor} for run, it in by_run.items()]
        look = {"stroke": MUTED, "strokeWidth": 0.6, "strokeDash": DASHES[number % len(DASHES)]}
        lines.append(
            marks("line", f"line{number}", x=_X, y=_Y, **look) | {"description": label or claim.label}
        )
    data["dots"] = [
        {
            "x": run,
            "y": it / divisor,
            "colour": _VERDICTS.get(claim.verdicts[run], MUTED),
            "tip": f"{nights[run].name} {label}: {wording.number(it / divisor)}, {claim.verdicts[run]}",
        }
        for label, by_run in groups.items()
        for run, it in by_run.items()
        if len(by_run) <= MOST_DOTS or claim.verdicts[run] != HOLDS
    ]
    data["steps"] = [
        {"x": run - 0.5, "colour": GOOD if it == HOLDS else BAD, "tip": f"{it} at {nights[run].name}"}
        for run, it in claim.reversals
    ]
    return _draw(data, lines, [it / divisor for it in values], unit, nights)


def _domain(values: Sequence[float]) -> tuple[float, float]:
    """At least a fifth of the level, so that noise of a percent or two does not fill the chart."""
    low, high = min(values), max(values)
    room = max((high - low) * 0.08, (abs(high) * 0.2 - (high - low)) / 2) or 1
    return max(low - room, min(low, 0)), high + room


def _draw(
    data: dict[str, list[Spec]],
    lines: list[Spec],
    values: Sequence[float],
    unit: str,
    nights: Sequence[Night],
) -> Picture:
    last = len(nights) - 1
    dates = [night.created[:10] or night.name[-14:] for night in nights]
    if len(set(dates)) == 1:
        dates = [night.created[11:16] or date for night, date in zip(nights, dates, strict=True)]
    ticks = sorted({round(last * part / 4) for part in range(5)})
    names, labels = vega.named(dates)
    tip = {"description": _TIP}
    spec = {
        "width": WIDTH,
        "height": HEIGHT,
        "padding": 1,
        "signals": [names],
        "data": [{"name": name, "values": rows} for name, rows in data.items()],
        "scales": [
            {"name": "x", "domain": [-0.6, last + 0.6], "range": "width", "zero": False},
            {"name": "y", "domain": list(_domain(values)), "range": "height", "zero": False},
        ],
        "axes": [
            {"scale": "x", "orient": "bottom", "values": ticks, "encode": labels, "labelFlush": 20},
            {"scale": "y", "orient": "left", "tickCount": 4, "title": unit, "grid": True, "minExtent": 26},
        ],
        "marks": [
            *lines,
            marks("rule", "steps", x=_X, y=0, y2=HEIGHT, stroke=_COLOUR, strokeWidth=1, **tip),
            marks("symbol", "dots", x=_X, y=_Y, size=12 if last < MOST_DOTS else 4, fill=_COLOUR, **tip),
        ],
    }
    return vega.draw(spec, WIDTH)
