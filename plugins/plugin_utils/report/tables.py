"""Tables of numbers for one target."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ..analysis.findings import Place
from ..analysis.ranking import Ranking
from ..causes.profiles import shifts
from ..study.select import points
from ..verdicts import wording
from .figures import percentiles
from .ratio_map import pairs_of

SYMBOLS = 15
RANKS = (
    "A rank such as 2-3 means that the data do not decide between these places, "
    "with intervals that are corrected for the number of pairs."
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def change_and_interval(ratio: float | None, low: float | None, high: float | None) -> list[str]:
    if ratio is None:
        return ["", ""]
    if low is None or high is None:
        return [wording.change(ratio), "one round"]
    return [wording.change(ratio), "no variation" if low == high else wording.change(low, high)]


def ranking(found: Ranking) -> Table:
    rows = [
        [it.rank, it.name, wording.amount(it.level, found.unit), ", ".join(it.ahead_of)]
        for it in found.standings
    ]
    header = ["rank", "", found.metric, "shown to be better than"]
    return Table(
        f"{found.title}; {found.better} is better; {wording.count(found.rounds, 'round')}", header, rows
    )


def latencies(place: Place, workload: str) -> Table | None:
    """Every point's percentiles, as geometric means over rounds."""
    study, ran = place.run.study, place.cells.variants(workload)
    labels = {
        name: f"{call} {label}".strip()
        for call, metrics in percentiles(place, workload).items()
        for label, name in metrics.items()
    }
    columns, metrics = list(itertools.product(labels, ran)), study.workloads[workload].metrics
    rows = []
    for point in points(place.cells.own_axes(workload)):
        levels = [place.cells.level(workload, point | variant, name) for name, variant in columns]
        if any(levels):
            cells = [
                wording.amount(level.centre, metrics[name].unit) if level else "no value"
                for level, (name, _) in zip(levels, columns, strict=True)
            ]
            rows.append([wording.point_label(study, workload, point) or workload, *cells])
    header = ["Point", *(f"{labels[name]} {variant.name}" for name, variant in columns)]
    return Table(f"{workload}: every point", header, rows) if rows else None


def profiles(place: Place) -> Iterator[Table]:
    """For each profiled point and pair of variants, the symbols whose share differs most."""
    for workload in place.cells.workloads:
        if not any(sample.monitors for sample in place.samples if sample.workload == workload):
            continue
        for pair, point in itertools.product(pairs_of(place), points(place.cells.own_axes(workload))):
            one, other = (place.cells.samples(workload, point | variant) for variant in pair)
            first, second = (variant.name for variant in pair)
            if found := shifts(one, other)[:SYMBOLS]:
                events = {str(s.monitors["perf"].get("event")) for s in one + other if s.monitors.get("perf")}
                where = f"{workload} {wording.point_label(place.run.study, workload, point)}".strip()
                yield Table(
                    f"{where}: {first} against {second} ({', '.join(sorted(events))})",
                    ["Symbol", f"{first} (%)", f"{second} (%)", "Difference (points)"],
                    [[s.symbol, *s.shares(2), f"{s.points:+.2f}"] for s in found],
                )
