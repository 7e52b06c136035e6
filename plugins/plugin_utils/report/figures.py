"""A study's figures, drawn from one target's samples."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import replace

from ..analysis.findings import Place, backings_of
from ..records.model import Sample
from ..stats import intervals
from ..study import targets, variants
from ..study.axes import FILESYSTEM
from ..study.model import Figure, Value
from ..study.select import points
from ..verdicts import wording
from ..verdicts.cells import shown_metrics
from ..verdicts.groups import value_of, why_absent
from ..verdicts.scope import Axes, axes_of, is_number, select
from .chart import Caption
from .panels import MOST_PANELS_IN_ROW, Mark, Panel, Plot, even_row

MAX_PANELS, MOST_BARS = 36, 4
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


def plot_of(place: Place, figure: Figure) -> tuple[Caption, Plot] | None:
    """None if the run has no sample for it."""
    study, workload = place.run.study, figure.workload
    if workload not in place.cells.workloads or not (axes := _axes(place, figure)):
        return None
    metrics = {name: m for name in figure.metrics if (m := study.workloads[workload].metrics.get(name))}
    fixed = {name: values[0] for name, values in axes.items() if len(values) == 1}
    across, series, split = _arrangement(place, figure, {a: axes[a] for a in axes if a not in fixed})
    xs = axes[across] if across else []
    # An axis that only stands in for the figure's own gets bars, if they fit.
    numeric = all(map(is_number, xs)) and len(xs) > (1 if across == figure.x else MOST_BARS)
    columns = list(points({across: sorted(xs) if numeric else xs} if across else {}))
    lines = list(points({series: axes[series]} if series else {}))

    panels = []
    for (name, metric), where in itertools.product(metrics.items(), points({a: axes[a] for a in split})):
        marks = [
            _with_published(place, figure, fixed | where | line | x, name, mark)
            for (row, line), (column, x) in itertools.product(enumerate(lines), enumerate(columns))
            if (mark := _mark(place, workload, fixed | where | line | x, name, column, row))
        ]
        title = " ".join(filter(None, (name if len(metrics) > 1 else "", _label(place, workload, where))))
        if marks:
            panels.append(Panel(title, name, metric.unit, marks))
    if not panels:
        return None

    group = len(axes[split[-1]]) if split else 1
    plot = Plot(
        across,
        [wording.value_label(study, workload, across, x[across]) if across else "" for x in columns],
        [_label(place, workload, line) for line in lines],
        panels[:MAX_PANELS],
        _columns(len(panels), group, has_rows=len(figure.panels) > 1 and len(split) > 1),
        [float(x[across]) for x in columns] if numeric else None,
        figure.linear and across == figure.x,
        figure.log,
    )
    how = _how(plot, len(panels), wording.point_label(study, workload, fixed))
    if left_out := len(figure.published) - sum(bool(it.references) for panel in panels for it in panel.marks):
        how += f" Not drawn: {wording.count(left_out, 'published value')} where this run has no sample."
    if len(directions := {metric.better for metric in metrics.values()}) == 1 and None not in directions:
        how += f" {str(directions.pop()).capitalize()} is better."
    mechanism = all(metric.mechanism for metric in metrics.values())
    shown = samples_at(place, workload, axes)
    return Caption.of(place, figure.title, how, shown, mechanism), plot


def _columns(panels: int, group: int, has_rows: bool) -> int:
    """A group of panels differs only in the last axis, and stays in one row. With `has_rows`, it fills it."""
    if not 1 < group <= MOST_PANELS_IN_ROW:
        return even_row(panels, MOST_PANELS_IN_ROW)
    return min(
        panels,
        group
        if has_rows or panels % MOST_PANELS_IN_ROW or MOST_PANELS_IN_ROW % group
        else MOST_PANELS_IN_ROW,
    )


def _arrangement(place: Place, figure: Figure, axes: Axes) -> tuple[str, str, list[str]]:
    """Of the axes that have several values: the one along x, that of the series, and those of the panels."""
    unplaced = [
        it for it in variants.axes(place.run.study) if it in axes and it not in (figure.x, *figure.panels)
    ]
    longest = max(unplaced, key=lambda axis: len(axes[axis]), default="")
    series = figure.series if figure.series in axes and figure.series != figure.x else longest
    # An axis that the figure does not place gets panels too: averaging over it would hide what happened.
    named = [name for name in figure.panels if name in axes and name not in (figure.x, series)]
    split = [name for name in axes if name not in (figure.x, series, *named)] + named
    if figure.x in axes:
        return figure.x, series, split
    # The figure's x has one value in this run, so the next axis takes its place.
    return series or (split.pop() if split else ""), "", split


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


def latency_plot(place: Place, workload: str) -> tuple[Caption, Plot] | None:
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
            panels.append(Panel(title, "latency" if labels[1:] else f"{labels[0]} latency", unit, marks))
    if not panels:
        return None
    names = [variant.name if ran[1:] else "" for variant in ran]
    in_row = even_row(len(panels), MOST_PANELS_IN_ROW)
    plot = Plot("percentile", labels, names, panels[:MAX_PANELS], in_row, log=True)
    how = _how(
        plot,
        len(panels),
        wording.point_label(place.run.study, workload, fixed if ran[1:] else fixed | ran[0]),
    )
    shown = samples_at(place, workload, place.cells.axes(workload) | axes)
    return Caption.of(place, f"{workload}: latency percentiles", how, shown), plot


def _default(place: Place, workload: str) -> Figure:
    axes = {name: values for name, values in place.cells.own_axes(workload).items() if len(values) > 1}
    x = max(axes, key=lambda name: (all(map(is_number, axes[name])), len(axes[name])), default=FILESYSTEM)
    return Figure(title=workload, workload=workload, metrics=shown_metrics(place.run.study, workload), x=x)


def _axes(place: Place, figure: Figure) -> Axes:
    """Empty where the figure is about something that this target did not run."""
    cores, axes = place.cells.cores[figure.workload], place.cells.axes(figure.workload)
    planned = axes_of(place.run.study, figure.workload, cores)
    for name, wanted in figure.where.items():
        if name in axes:
            chosen = select(wanted, planned[name], cores)
            axes[name] = [value for value in axes[name] if value in chosen]
        elif targets.point(place.name, backings_of([place])).get(name) not in wanted:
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


def _with_published(place: Place, figure: Figure, point: dict[str, Value], metric: str, mark: Mark) -> Mark:
    """Add the publication's value at this point and, unless that is a mean, ours by the same statistic."""
    matching = (it for it in figure.published if it.metric == metric and it.point.items() <= point.items())
    if not (published := next(matching, None)):
        return mark
    study = place.run.study
    if not (source := study.source) or source.statistic == "mean":
        return replace(mark, references={"published": published.value})
    taken = 1 if source.statistic == "single" else source.repeats
    summary = "one run" if taken == 1 else f"best of {taken}" if taken else "best run"
    references = {f"published ({summary})": published.value}
    last = max(sample.round for sample in place.samples)
    rounds = [mark.rounds.get(number) for number in range(1, min(taken or last, last) + 1)]
    if len(values := [value for value in rounds if value is not None]) == len(rounds):
        is_lower_better = study.workloads[figure.workload].metrics[metric].better == "lower"
        name = "our first round" if taken == 1 else f"our best of {len(values)}"
        references[name] = min(values) if is_lower_better else max(values)
    return replace(mark, references=references)


def _how(plot: Plot, panels: int, fixed: str) -> str:
    marks = [mark for panel in plot.panels for mark in panel.marks]
    means = MEANS.get(tuple(sorted({mark.mean for mark in marks if mark.low is not None})))
    parts = [
        f"All points have {fixed}." if fixed else "",
        f"{means}, with 95% intervals. The small dots are the rounds."
        if means
        else "One round, so no intervals.",
        "A ? marks a point with no value." if any(mark.value is None for mark in marks) else "",
        f"Only the first {MAX_PANELS} of {panels} panels are drawn." if panels > MAX_PANELS else "",
    ]
    return " ".join(filter(None, parts))
