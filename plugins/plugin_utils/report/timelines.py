"""The timelines of a slower and a faster sample, side by side on the same scales."""

import itertools
from collections.abc import Iterator

from ...module_utils.records import GAUGES, PhaseTimeline, TimelineRecord
from ..causes.why import Why
from ..records.measured import MeasuredHost
from ..verdicts import wording
from . import vega
from .plots import COLOURS, DASHES
from .vega import COLUMN, Picture, Spec

# Each row's title and unit, and its counters with their labels.
_ROWS = (
    ("The tool's throughput", "B/s", {"bytes": "read or written"}),
    ("Device traffic", "B/s", {"read_bytes": "read", "written_bytes": "written"}),
    ("Device requests", "/s", {"reads": "reads", "writes": "writes", "flushes": "flushes"}),
    ("Device load", "", {"queue_time": "queue depth", "busy_time": "utilisation"}),
    ("CPU time", "CPUs", {f"{it}_time": it for it in ("user", "system", "wait", "steal")}),
    ("Page cache", "B", {"dirty": "dirty", "writeback": "under writeback"}),
    ("Faults and context switches", "/s", {"faults": "page faults", "switches": "context switches"}),
    ("Reclaim", "B/s", {"reclaimed": "reclaimed", "refaulted": "refaulted"}),
    ("Share of time stalled (PSI)", "", {f"{it}_stall": f"on {it}" for it in ("cpu", "io", "memory")}),
)
_WIDTH, _HEIGHT = 200, 34
# By counter: when each interval began and ended, and its rate or level.
Steps = dict[str, list[tuple[float, float, float]]]


def _steps(record: TimelineRecord, offset: float) -> Iterator[tuple[str, list[tuple[float, float, float]]]]:
    spans = list(itertools.pairwise([0, *record.get("seconds", [])]))
    for name in record.keys() - {"seconds"}:
        steps = [
            (offset + begin, offset + end, value if name in GAUGES else value / (end - begin))
            for (begin, end), value in zip(spans, record[name], strict=True)
            if end > begin
        ]
        yield name, steps


def _joined(timelines: list[PhaseTimeline]) -> Steps:
    """Join the phases end to end, without the time between them."""
    found: Steps = {}
    offset = 0.0
    for phase in timelines:
        for name, steps in (*_steps(phase["counters"], offset), *_steps(phase["throughput"], offset)):
            found.setdefault(name, []).extend(steps)
        offset += phase["counters"].get("seconds", [0])[-1]
    return found


def draw(why: Why, host: MeasuredHost) -> Picture | None:
    sides = []
    for counters in why.typical:
        timelines = host.details(counters.sample.id).get("timelines", [])
        sides.append(_joined([it for index, it in enumerate(timelines) if index in counters.phases]))
    if not sides or not all(sides):
        return None
    lengths = [max(end for steps in side.values() for _, end, _ in steps) for side in sides]
    panels: list[Spec] = []
    for title, unit, labels in _ROWS:
        if most := max((it[2] for side in sides for name in labels for it in side.get(name, ())), default=0):
            for name, side, length in zip(why.names, sides, lengths, strict=True):
                heading = vega.wrapped(f"{title}: {name}", _WIDTH)
                panels.append(_panel(heading, labels, side, length, most, unit))
    return vega.draw({"layout": {"columns": 2, "padding": 5}, "marks": panels, "padding": 1}, 2 * COLUMN)


def _panel(title: str, labels: dict[str, str], side: Steps, length: float, most: float, unit: str) -> Spec:
    divisor, shown = wording.scaled(most, unit)
    data, lines = {}, []
    for index, (name, label) in enumerate(labels.items()):
        if steps := side.get(name):
            ends = [(steps[0][0], steps[0][2]), *((end, value) for _, end, value in steps)]
            data[name] = [{"x": x, "y": y / divisor} for x, y in ends]
            peak = wording.amount(max(value for *_, value in steps), unit)
            x, y = ({"scale": it, "field": it} for it in "xy")
            look = {"stroke": COLOURS[index], "strokeDash": DASHES[index], "strokeWidth": 0.9}
            line = vega.marks("line", name, x=x, y=y, interpolate="step-before", **look)
            lines.append(line | {"description": f"{label}: up to {peak}"})
    domain = list(labels.values())
    return vega.panel(
        title,
        _WIDTH,
        _HEIGHT,
        data,
        scales=[
            {"name": "x", "domain": [0, length], "range": [0, _WIDTH]},
            {"name": "y", "domain": [0, most / divisor], "range": [_HEIGHT, 0], "nice": True},
            {"name": "colour", "type": "ordinal", "domain": domain, "range": COLOURS},
            {"name": "dash", "type": "ordinal", "domain": domain, "range": DASHES},
        ],
        axes=[
            {"scale": "x", "orient": "bottom", "tickCount": 4},
            {
                "scale": "y",
                "orient": "left",
                "tickCount": 2,
                "title": shown,
                "format": ",~f",
                "minExtent": 22,
            },
        ],
        legends=[{"stroke": "colour", "strokeDash": "dash", "symbolType": "stroke"}],
        marks=lines,
    )
