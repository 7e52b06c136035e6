"""Beside a verdict: each group's result and interval, against what the claim needs."""

import math

from . import vega
from .summary import Entry
from .vega import INK, MUTED, Picture, marks

WIDTH, HEIGHT = 190, 16


def draw(entry: Entry) -> Picture:
    """A strip for each of the claim's lines, one under another on one scale. The page shows them singly."""
    region, is_ratio = entry.finding.result.region, bool(entry.finding.claim.compare)
    groups = [line.group for line in entry.lines]
    ends = [region.low, region.high, *([1.0] if is_ratio else [])]
    ends += [end for it in groups for end in (it.ratio, it.low, it.high) if end is not None]
    ends = [end for end in ends if math.isfinite(end) and (end > 0 or not is_ratio)] or [0.0]
    low, high = min(ends), max(ends)
    if is_ratio:
        room = max((high / low) ** 0.15, 1.02)
        low, high = low / room, high * room
    else:
        room = (high - low) * 0.15 or abs(high) * 0.1 or 1
        low, high = low - room, high + room

    def x(value: float | None) -> float | None:
        """An open end is drawn at the end of the strip."""
        return None if value is None else min(max(value, low), high)

    rows = [
        {"y": (index + 0.5) * HEIGHT, "x": x(it.ratio), "low": x(it.low), "high": x(it.high)}
        for index, it in enumerate(groups)
    ]
    data = {
        "claim": [{"low": x(region.low), "high": x(region.high), "x": 1}],
        "results": [row for row in rows if row["x"] is not None],
        "intervals": [row for row in rows if row["low"] is not None],
    }
    at, start, end = ({"scale": "x", "field": name} for name in ("x", "low", "high"))
    whole, y = {"y": 0, "y2": HEIGHT * len(groups)}, {"field": "y"}
    scale = {"name": "x", "type": "log" if is_ratio else "linear", "zero": False}
    spec = {
        "width": WIDTH,
        "height": whole["y2"],
        "autosize": "none",
        "data": [{"name": name, "values": values} for name, values in data.items()],
        "scales": [scale | {"domain": [low, high], "range": "width"}],
        "marks": [
            marks("rect", "claim", x=start, x2=end, **whole, fill="#bcdcf0", stroke="#bcdcf0"),
            *([marks("rule", "claim", x=at, **whole, stroke=MUTED)] if is_ratio else []),
            marks("rule", "intervals", x=start, x2=end, y=y, stroke=INK, strokeWidth=2),
            marks("symbol", "results", x=at, y=y, size=49, fill=INK),
        ],
    }
    return vega.draw(spec, WIDTH)
