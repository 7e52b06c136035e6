"""A flame graph of the difference between two sides' call paths."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..analysis.findings import Place
from ..records.model import Sample
from ..study.axes import Variant
from ..study.select import points
from ..verdicts import wording
from . import vega
from .chart import Caption, Layout
from .vega import CHARACTER, COLUMN, LINE, PAGE, Spec

# Percent of the width. A narrower frame could not be pointed at.
_NARROWEST = 0.3
_ROW = LINE + 2
_HOW = (
    "Callers are above their callees. A frame's width is its share of CPU time, averaged over both sides. "
    "A frame is orange where {0} has the larger share of self time, and blue where {1} has."
)
Shares = dict[str, float]


def _shares(place: Place, samples: Sequence[Sample]) -> Shares:
    """The mean over rounds of the time that ends in each path."""
    profiled = (it for it in samples if it.status == "ok" and it.monitors.get("perf"))
    profiles = list(filter(None, (place.host.details(it.id).get("stacks") for it in profiled)))
    found: Shares = defaultdict(float)
    for path, share in (item for profile in profiles for item in profile.items()):
        found[path] += share / len(profiles)
    return found


def _with_callers(shares: Shares) -> Shares:
    found: Shares = defaultdict(float)
    for path, share in shares.items():
        for part in itertools.accumulate(path.split(";"), "{};{}".format):
            found[part] += share
    return found


def _frames(names: list[str], own: list[Shares]) -> Iterator[Spec]:
    first, second = map(_with_callers, own)
    ends: Shares = defaultdict(float)
    for path in sorted(first.keys() | second.keys(), key=lambda it: it.split(";")):
        caller, _, function = path.rpartition(";")
        width = (first[path] + second[path]) / 2
        ends[path] = start = ends[caller]
        ends[caller] += width
        if width >= _NARROWEST:
            yield {
                "x": start,
                "x2": start + width,
                "y": path.count(";") * _ROW,
                "name": function,
                "more": own[0].get(path, 0) - own[1].get(path, 0),
                "tip": f"{function}: {first[path]:.1f}% for {names[0]}, {second[path]:.1f}% for {names[1]}",
            }


def draw(place: Place, workload: str, pair: tuple[Variant, Variant]) -> Layout | None:
    """Draw the graph at the point where the two variants differ most."""
    found = []
    for point in points(place.cells.own_axes(workload)):
        sides = [place.cells.samples(workload, point | variant) for variant in pair]
        one, other = (_shares(place, side) for side in sides)
        if one and other:
            distance = sum(abs(one.get(path, 0) - other.get(path, 0)) for path in one.keys() | other.keys())
            found.append((distance, point, sides, [one, other]))
    if not found:
        return None
    _, point, sides, own = max(found, key=lambda it: it[0])
    names = [variant.name for variant in pair]
    frames = list(_frames(names, own))
    where = f"{workload} {wording.point_label(place.run.study, workload, point)}".strip()
    title = f"{where}: call stacks of {names[0]} against {names[1]}"
    caption = Caption.of(place, title, _HOW.format(*names), sides[0] + sides[1])
    return Layout(caption, [_spec(frames, COLUMN - 2)], _spec(frames, PAGE - 2))


def _spec(frames: list[Spec], width: int) -> Spec:
    most = max(1, *(abs(it["more"]) for it in frames))
    labelled = [it for it in frames if (it["x2"] - it["x"]) * width / 100 > 5 * CHARACTER]
    x, x2, y = {"scale": "x", "field": "x"}, {"scale": "x", "field": "x2"}, {"field": "y"}
    colours = {"domain": [-most, 0, most], "range": ["#56b4e9", "#eceef1", "#f08a3c"]}
    look = {"fill": {"scale": "colour", "field": "more"}, "stroke": "#fff", "strokeWidth": 0.4}
    text = {"text": {"field": "name"}, "limit": {"signal": "scale('x', datum.x2 - datum.x) - 3"}}
    return {
        "width": width,
        "height": max(it["y"] for it in frames) + _ROW,
        "data": [{"name": "frames", "values": frames}, {"name": "labels", "values": labelled}],
        "scales": [{"name": "x", "domain": [0, 100], "range": "width"}, {"name": "colour", **colours}],
        "marks": [
            vega.marks("rect", "frames", x=x, x2=x2, y=y, height=_ROW, description={"field": "tip"}, **look),
            vega.marks(
                "text", "labels", x=x, y=y, dx=1.5, dy=LINE - 0.5, description={"field": "tip"}, **text
            ),
        ],
    }
