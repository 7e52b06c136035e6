"""A study's figures, drawn from one target's samples."""

import itertools
import math
import re
from collections.abc import Mapping

from ..analysis.findings import Place
from ..records.model import Sample
from ..stats import intervals
from ..study import variants
from ..study.axes import FILESYSTEM
from ..study.model import Figure, Value
from ..study.select import points
from ..verdicts import wording
from ..verdicts.cells import main_metrics
from ..verdicts.groups import value_of, why_absent
from ..verdicts.scope import Axes, axes_of, is_number, select
from . import plots
from .chart import Caption, Layout
from .plots import Mark, Panel, Plot

MAX_PANELS = 36
PERCENTILE = re.compile(r"(|read_|write_|sync_)latency_p(\d\d)(\d*)")
MEANS: dict[tuple[str, ...], str] = {
    ("geometric",): "Geometric means over rounds",
    ("arithmetic",): "Arithmetic means over rounds",
    ("arithmetic", "geometric"): "Geometric means over rounds (arithmetic where a value is zero or less)",
}
CALLS = {"": "", "read_": "reads", "write_": "writes", "sync_": "sync calls"}


def figures_of(place: Place) -> list[Figure]:
    """The study's own, and one for each workload that has none."""
    study = place.run.study
    drawn = {figure.workload for figure in study.figures}
    return study.figures + [_default(place, name) for name in place.cells.workloads if name not in drawn]


def samples_at(place: Place, workload: str, axes: Axes) -> list[Sample]:
    return [sample for point in points(axes) for sample in place.cells.samples(workload, point)]


def draw(place: Place, figure: Figure) -> Layout | None:
    """None if the run has no sample for it."""
    study, workload = place.run.study, figure.workload
    if workload not in place.cells.workloads or not (axes := _axes(place, figure)):
        return None
    metrics = {name: m for name in figure.metrics if (m := study.workloads[workload].metrics.get(name))}
    of_variants = variants.axes(study)
    unplaced = [axis for axis in of_variants if axis not in (figure.x, *figure.panels)]
    longest = max(unplaced, key=lambda axis: len(axes[axis]), default=None)
    series = figure.series if figure.series in axes else longest
    # An axis that the figure does not place gets panels too: averaging over it would hide what happened.
    named = [name for name in figure.panels if name in axes]
    rest = [name for name in axes if name not in (figure.x, series, *named)]
    split = [name for name in rest if len(axes[name]) > 1] + named
    fixed = {name: axes[name][0] for name in rest if name not in split}
    numeric = len(axes[figure.x]) > 1 and all(map(is_number, axes[figure.x]))
    xs = sorted(axes[figure.x]) if numeric else axes[figure.x]
    lines = list(points({series: axes[series]} if series else {}))

    panels = []
    for (name, metric), where in itertools.product(metrics.items(), points({a: axes[a] for a in split})):
        marks = [
            mark
            for (row, line), (column, x) in itertools.product(enumerate(lines), enumerate(xs))
            if (mark := _mark(place, workload, {**fixed, **where, **line, figure.x: x}, name, column, row))
        ]
        title = " ".join(filter(None, (name if len(metrics) > 1 else "", _label(place, workload, where))))
        shares = (name, *(value for axis, value in where.items() if axis not in of_variants))
        if marks:
            panels.append(Panel(title, name, metric.unit, shares, marks))
    if not panels:
        return None

    across = len(axes[split[-1]]) if split else len(panels)
    plot = Plot(
        figure.x,
        [wording.value_label(study, workload, figure.x, x) for x in xs],
        [_label(place, workload, line) for line in lines],
        panels[:MAX_PANELS],
        across if 1 < across <= 4 else min(len(panels), 3),
        [float(x) for x in xs] if numeric else None,
        figure.linear,
        figure.log,
    )
    how = _how(plot, len(panels), _label(place, workload, fixed))
    if len(directions := {metric.better for metric in metrics.values()}) == 1 and None not in directions:
        how += f" {str(directions.pop()).capitalize()} is better."
    mechanism = all(metric.mechanism for metric in metrics.values())
    shown = samples_at(place, workload, axes)
    return plots.lay_out(Caption.of(place, figure.title, how, shown, mechanism), plot)


def percentiles(place: Place, workload: str) -> dict[str, dict[str, str]]:
    """The latency percentiles that have values: by kind of call, from label to metric."""
    own = [sample for sample in place.samples if sample.workload == workload]
    found: dict[str, dict[str, str]] = {}
    for match in filter(None, map(PERCENTILE.fullmatch, place.run.study.workloads[workload].metrics)):
        if any(value_of(sample, match[0]) is not None for sample in own):
            found.setdefault(CALLS[match[1]], {})[f"p{match[2]}.{match[3]}".rstrip(".")] = match[0]
    # The pooled figures only restate those of reads and writes.
    if "reads" in found or "writes" in found:
        found.pop("", None)
    return found


def draw_latency(place: Place, workload: str) -> Layout | None:
    """Percentiles at the top of the longest numeric axis, which is the heaviest load."""
    calls = percentiles(place, workload)
    ran, axes = place.cells.variants(workload), place.cells.own_axes(workload)
    labels = sorted({label for metrics in calls.values() for label in metrics})
    numeric = [name for name, values in axes.items() if len(values) > 4 and all(map(is_number, values))]
    if longest := max(numeric, key=lambda name: len(axes[name]), default=None):
        axes[longest] = [max(axes[longest])]
    fixed = {name: values[0] for name, values in axes.items() if len(values) == 1}
    panels = []
    wheres = points({name: values for name, values in axes.items() if name not in fixed})
    for where, (call, metrics) in itertools.product(wheres, calls.items()):
        marks = [
            mark
            for (row, variant), (label, name) in itertools.product(enumerate(ran), metrics.items())
            if (mark := _mark(place, workload, fixed | where | variant, name, labels.index(label), row))
        ]
        if any(mark.value is not None for mark in marks):
            unit = place.run.study.workloads[workload].metrics[min(metrics.values())].unit
            title = f"{call} {_label(place, workload, where)}".strip()
            panels.append(Panel(title, "latency", unit, None, marks))
    if not panels:
        return None
    names = [variant.name for variant in ran]
    plot = Plot("percentile", labels, names, panels[:MAX_PANELS], min(len(panels), 4), log=True)
    how = _how(plot, len(panels), _label(place, workload, fixed))
    shown = samples_at(place, workload, place.cells.axes(workload) | axes)
    return plots.lay_out(Caption.of(place, f"{workload}: latency percentiles", how, shown), plot)


def _default(place: Place, workload: str) -> Figure:
    axes = {name: values for name, values in place.cells.own_axes(workload).items() if len(values) > 1}
    x = max(axes, key=lambda name: (all(map(is_number, axes[name])), len(axes[name])), default=FILESYSTEM)
    return Figure(title=workload, workload=workload, metrics=main_metrics(place.run.study, workload), x=x)


def _axes(place: Place, figure: Figure) -> Axes:
    """Empty where the figure is about something that this target did not run."""
    cores, axes = place.cells.cores[figure.workload], place.cells.axes(figure.workload)
    planned = axes_of(place.run.study, figure.workload, cores)
    for name, wanted in figure.where.items():
        if name in axes:
            chosen = select(wanted, planned[name], cores)
            axes[name] = [value for value in axes[name] if value in chosen]
        elif name != "backing" or place.target.get("backing") not in wanted:
            return {}
    return axes if figure.x in axes and all(axes.values()) else {}


def _label(place: Place, workload: str, point: Mapping[str, Value]) -> str:
    """The values of a variant's axes are names, and need no `axis=` before them."""
    label = wording.point_label(place.run.study, workload, point)
    return re.sub(rf"\b({'|'.join(map(re.escape, variants.axes(place.run.study)))})=", "", label)


def _mark(
    place: Place, workload: str, point: dict[str, Value], metric: str, x: int, series: int
) -> Mark | None:
    if not (samples := place.cells.samples(workload, point)):
        return None
    where = _label(place, workload, point)
    if not (level := place.cells.level(workload, point, metric)):
        statuses = ", ".join(sorted({sample.status for sample in samples} - {"ok"}))
        cause = statuses or why_absent(samples, metric) or "not reported"
        return Mark(x, series, None, tip=f"{where}: no value ({cause})")
    unit = place.run.study.workloads[workload].metrics[metric].unit
    rounds = place.cells.values(workload, point, metric)
    low, high = level.interval(0.95) or (None, None)
    bounds, mean = "", "geometric" if level.logs else "arithmetic"
    if low is not None and high is not None:
        high = min(high, intervals.ceiling(metric, unit, rounds.values()))
        bounds = f" ({wording.interval(low, high, 0.95, unit)})"
    tip = f"{where}: {wording.amount(level.centre, unit)}{bounds}, {wording.count(level.rounds, 'round')}"
    tip += "" if level.logs else ", arithmetic mean"
    if flags := sorted({flag for sample in samples for flag in sample.flags}):
        tip += f", flagged {', '.join(flags)}"
    if high == math.inf:  # cannot be plotted; the tooltip gives the interval
        low = high = None
    return Mark(x, series, level.centre, low, high, tip, mean, rounds)


def _how(plot: Plot, panels: int, fixed: str) -> str:
    marks = [mark for panel in plot.panels for mark in panel.marks]
    means = MEANS.get(tuple(sorted({mark.mean for mark in marks if mark.low is not None})))
    parts = [
        f"{fixed}." if fixed else "",
        f"{means}, with 95% intervals. The small dots are the rounds."
        if means
        else "One round, so no intervals.",
        "A ? marks a point with no value." if any(mark.value is None for mark in marks) else "",
        f"The first {MAX_PANELS} of {panels} panels." if panels > MAX_PANELS else "",
    ]
    return " ".join(filter(None, parts))
