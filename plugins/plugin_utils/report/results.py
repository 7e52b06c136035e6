"""The results themselves: every point in its metric's unit, with the change between variants."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from ..analysis.findings import Place, notice
from ..records.model import Sample
from ..stats import intervals
from ..study import variants
from ..study.axes import Variant
from ..study.select import points
from ..verdicts import wording
from ..verdicts.cells import main_metrics
from ..verdicts.groups import flags_of, value_of, why_absent
from .tables import Table, change_and_interval

SMOKE = "A smoke run is too short for these timings to mean anything."
LONGEST_NAME = 12


@dataclass(frozen=True)
class Results:
    table: Table
    labels: int  # how many of its columns name the point
    notes: list[str]


@dataclass(frozen=True)
class _Row:
    labels: list[str]
    levels: Sequence[float | str]  # or what became of the samples
    numbers: list[str]
    rounds: int
    samples: list[Sample]


def results(place: Place) -> Iterator[Results]:
    study = place.run.study
    for workload in place.cells.workloads:
        ran = place.cells.variants(workload)
        for metric in main_metrics(study, workload):
            for sides in variants.compared(study, ran):
                if found := _results(place, workload, metric, sides):
                    yield found


def _results(place: Place, workload: str, name: str, sides: tuple[Variant, ...]) -> Results | None:
    study, metric = place.run.study, place.run.study.workloads[workload].metrics[name]
    own = place.cells.own_axes(workload)
    varied = [axis for axis, values in own.items() if len(values) > 1]
    rows = []
    for point in points(own):
        samples = [place.cells.samples(workload, point | side) for side in sides]
        # A metric may belong to only some of a workload's points.
        if any(it.status != "ok" or name in it.metrics or it.absent(name) for side in samples for it in side):
            labels = [wording.value_label(study, workload, axis, point[axis]) for axis in varied]
            rows.append(_row(labels, samples, name, study.links_rounds))
    if not (known := [level for row in rows for level in row.levels if not isinstance(level, str)]):
        return None

    divisor, unit = wording.scaled(statistics.median(known), metric.unit)
    rounds = max(row.rounds for row in rows)
    notes = [f"* {said}" for said in [notice(place.emulation, metric.mechanism)] if said]
    notes += [f"! {SMOKE}"] * (place.run.request.scale == "smoke" and not metric.mechanism)
    everything = [sample for row in rows for sample in row.samples]
    flags = sorted({flag for sample in everything if sample.status == "ok" for flag in sample.flags})
    legend, cells = dict(zip(flags, flags_of(everything), strict=True)), []
    marks: dict[str, str] = {}
    for row in rows:
        caveats = [
            legend[flag]
            for flag in flags
            if any(it.status == "ok" and flag in it.flags for it in row.samples)
        ]
        caveats += [f"Has values in only {wording.count(row.rounds, 'round')}."] * (0 < row.rounds < rounds)
        caveats += filter(None, [why_absent(row.samples, name)])
        letters = "".join(sorted(marks.setdefault(caveat, _mark(len(marks))) for caveat in caveats))
        shown = [it if isinstance(it, str) else wording.number(it / divisor) for it in row.levels]
        cells.append([*row.labels, *shown, *row.numbers, letters])
    notes += [f"{mark} {caveat}" for caveat, mark in marks.items()]

    names = [side.name for side in sides]
    fixed = {axis: values[0] for axis, values in own.items() if axis not in varied}
    title = [
        f"{workload}: {name}{f' ({unit})' if unit else ''}",
        f"{metric.better} is better" if metric.better else "",
        wording.point_label(study, workload, fixed),
        wording.count(rounds, "round"),
    ]
    if max(map(len, names)) > LONGEST_NAME:
        title += [f"{letter} is {full}" for letter, full in zip("AB", names, strict=False)]
        names = ["A", "B"][: len(names)]
    title += [f"the change is from {names[0]} to {other}" for other in names[1:]]
    header = [*varied, *names, *["change"] * (len(sides) - 1), "95% interval", ""]
    return Results(Table("; ".join(filter(None, title)), header, cells), len(varied), notes)


def _row(labels: list[str], samples: list[list[Sample]], metric: str, linked: bool) -> _Row:
    """Where the sides share rounds only those are used, so that the change is that of the values shown."""
    values = [
        {it.round: value for it in side if (value := value_of(it, metric)) is not None} for side in samples
    ]
    if shared := sorted(set(values[0]).intersection(*values)):
        values = [{number: side[number] for number in shared} for side in values]
    means = [
        intervals.level([[value] for value in side.values()], linked) if side else None for side in values
    ]
    levels = [
        mean.centre if mean else next((it.status for it in side if it.status != "ok"), "none")
        for mean, side in zip(means, samples, strict=True)
    ]
    mean = means[0]
    if len(values) == 2:
        mean = intervals.paired([[(values[1][n], values[0][n])] for n in shared], linked) if shared else None
    low, high = (mean and mean.interval(0.95)) or (None, None)
    if len(values) == 2:
        numbers = change_and_interval(mean.centre if mean else None, low, high)
    elif mean and mean.centre > 0:
        # The interval of the value itself, not of a ratio.
        numbers = change_and_interval(1, low and low / mean.centre, high and high / mean.centre)[1:]
    else:
        numbers = [""]
    return _Row(
        labels, levels, numbers, len(shared) or max(map(len, values)), [it for side in samples for it in side]
    )


def _mark(index: int) -> str:
    return ascii_lowercase[index] if index < len(ascii_lowercase) else f"({index + 1})"
