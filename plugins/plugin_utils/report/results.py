"""A workload's results as one table: a column for each side, and the change against its baseline."""

import itertools
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from string import ascii_uppercase

from ..analysis.findings import Place
from ..causes import layers
from ..records.model import Sample
from ..stats import intervals
from ..stats.intervals import Mean
from ..study import variants
from ..study.model import Study, Value
from ..study.select import points
from ..verdicts import wording
from ..verdicts.cells import shown_metrics
from ..verdicts.groups import value_of, why_absent
from ..verdicts.scope import Axes, side_name
from .notes import Notes
from .tables import change_and_interval
from .text_table import columns

# A side with a longer name gets a letter. Rows with wider labels name their axes themselves.
LONGEST_NAME, WIDEST_LABELS = 14, 30
CONFIDENCE = 0.95
_HOST = "host / target"
# Each side's values on the compared axes, and each side with its baseline.
_Columns = tuple[dict[Value, dict[str, Value]], list[tuple[Value, Value]]]


@dataclass(frozen=True)
class _Row:
    """One metric at one point."""

    labels: dict[str, str]
    levels: dict[Value, Mean | str]  # by side: its mean, or what became of its samples
    changes: dict[tuple[Value, Value], Mean | None]
    rounds: list[int]
    marks: str
    ceiling: float


class Results:
    def __init__(self, places: Sequence[Place], workload: str, notes: Notes, names_places: bool) -> None:
        self.workload, self._notes = workload, notes
        self._places = [place for place in places if workload in place.cells.workloads]
        self._study, self._names_places = places[0].run.study, names_places
        self._metrics = self._study.workloads[workload].metrics
        self._axes: Axes = {}
        for axis, values in (it for place in self._places for it in place.cells.axes(workload).items()):
            self._axes[axis] = list(dict.fromkeys([*self._axes.get(axis, []), *values]))
        self._points, self._pairs = self._combinations() or self._values()
        values = list(self._points)
        self._axes = {axis: it for axis, it in self._axes.items() if axis not in self._points[values[0]]}
        self._baselines = list(dict.fromkeys(baseline for _, baseline in self._pairs))
        self._sides = list(dict.fromkeys([*self._baselines, *values]))
        self._full_names = {it: side_name(self._study, workload, self._points[it]) for it in self._sides}
        is_long = max(map(len, self._full_names.values())) > LONGEST_NAME
        letters = (
            ascii_uppercase[n] if n < len(ascii_uppercase) else f"S{n + 1}" for n in range(len(values))
        )
        self._names = dict(zip(self._sides, letters, strict=True)) if is_long else self._full_names
        found = {name: list(self._rows_of(name)) for name in shown_metrics(self._study, workload)}
        self._rows = {name: rows for name, rows in found.items() if _levels(rows)}
        self._rounds = {many for rows in self._rows.values() for row in rows for many in row.rounds}

    def _values(self) -> _Columns:
        axis = _column_axis(self._study, self.workload, self._axes)
        return {it: {axis: it} for it in self._axes[axis]}, variants.pairs(
            self._study, axis, self._axes[axis]
        )

    def _combinations(self) -> _Columns | None:
        """If the workload's first comparison is of combinations: each one of those axes that was measured."""
        claims = [it for it in self._study.claims.values() if it.workload == self.workload and it.compare]
        if not claims or len(axes := claims[0].compare) < 2 or not axes.keys() <= self._axes.keys():
            return None
        name = partial(side_name, self._study, self.workload)
        samples = (it for place in self._places for it in place.samples if it.workload == self.workload)
        ran = {tuple(it.full_point[axis] for axis in axes) for it in samples}
        every = points({axis: self._axes[axis] for axis in axes})
        found: dict[Value, dict[str, Value]] = {name(it): it for it in every if tuple(it.values()) in ran}
        claimed = ((name(first), name(second)) for first, second in variants.combinations(claims))
        pairs: list[tuple[Value, Value]] = [it for it in dict.fromkeys(claimed) if set(it) <= found.keys()]
        if not pairs:
            return None
        return found, pairs + [(it, pairs[0][1]) for it in found if not any(it in pair for pair in pairs)]

    def __bool__(self) -> bool:
        return bool(self._rows)

    @property
    def title(self) -> str:
        """Such as: mine (bs=4k), 6 rounds."""
        own = {axis: it for axis, it in self._axes.items() if axis not in variants.axes(self._study)}
        fixed = {axis: values[0] for axis, values in own.items() if len(values) == 1}
        where = wording.point_label(self._study, self.workload, fixed)
        least, most = min(self._rounds), wording.count(max(self._rounds), "round")
        rounds = f"n = {least} to {most}" if len(self._rounds) > 1 else most
        return f"{self.workload}{where and f' ({where})'}, {rounds}"

    @property
    def sentences(self) -> list[str]:
        """What the workload does, and what is needed to read its table."""
        said = [it for place in self._places if (it := place.operations.get(self.workload))][:1]
        said = [f"{it[0].upper()}{it[1:]}" for it in said]
        for better in ("higher", "lower"):
            if own := [name for name in self._rows if self._metrics[name].better == better]:
                which = f" for {wording.listed(own)}" * (len(own) < len(self._rows))
                said.append(f"{better.capitalize()} is better{which}.")
        return said + [
            f"{self._names[side]} is {full}."
            for side, full in self._full_names.items()
            if full != self._names[side]
        ]

    @property
    def layers(self) -> list[str]:
        """A line for each stack whose layers counted their I/O."""
        return [
            f"{variant.name}{f' on {place.label}' * self._names_places}: {layers.sentence(found)}"
            for place in self._places
            for _, variant, found in layers.of_cells(place.cells, self.workload)
        ]

    @property
    def table(self) -> str:
        every = [row for rows in self._rows.values() for row in rows]
        widths = {name: max(len(name), *(len(it.labels[name]) for it in every)) for name in every[0].labels}
        # A host is named in a column only if the rows have no other label.
        if is_by_host := _HOST in widths and len(widths) > 1:
            del widths[_HOST]
        is_wide = sum(widths.values()) + 2 * len(widths) > WIDEST_LABELS

        def label(labels: dict[str, str]) -> str:
            if is_wide:
                return " ".join(
                    labels[name] if name == _HOST else f"{name}={labels[name]}" for name in widths
                )
            return "  ".join(labels[name].ljust(width) for name, width in widths.items()).rstrip()

        after = {1: ["95% interval"], 2: ["change", "95% interval"]}.get(len(self._sides), [])
        after += ["n" * (len(self._rounds) > 1), ""]
        lines = [["" if is_wide else label({name: name for name in widths}), *self._names.values(), *after]]
        for name, rows in self._rows.items():
            divisor, unit = wording.scaled(statistics.median(_levels(rows)), self._metrics[name].unit)
            heading = f"{name}{unit and f' ({unit})'}"
            for host, own in itertools.groupby(rows, lambda it: it.labels[_HOST] if is_by_host else ""):
                lines += [[f"{heading}{host and f' on {host}'}:"]] * bool(widths)
                for row in own:
                    lines += self._lines(row, label(row.labels) or heading, divisor)
        return columns(lines)

    def _lines(self, row: _Row, label: str, divisor: float) -> Iterator[list[str]]:
        """With three or more sides, the changes stand below the values."""
        values = [
            it if isinstance(it, str) else wording.number(it.centre / divisor) for it in row.levels.values()
        ]
        rounds = "-".join(map(str, dict.fromkeys((min(row.rounds), max(row.rounds))))) if row.rounds else ""
        last = [rounds * (len(self._rounds) > 1), row.marks]
        if len(self._sides) == 1:
            (level,) = row.levels.values()
            ends = None if isinstance(level, str) else level.interval(CONFIDENCE)
            shown = " to ".join(wording.number(min(end, row.ceiling) / divisor) for end in ends or ())
            yield [label, *values, shown, *last]
        elif len(self._sides) == 2:
            yield [label, *values, *_change(row.changes[self._pairs[0]]), *last]
        else:
            yield [label, *values, *last]
            for baseline in self._baselines:
                # An interval takes two lines, so that the columns stay narrow.
                changes = (_ends(row.changes.get((side, baseline))) for side in self._sides)
                names = f"vs {self._names[baseline]}", "95% from", "95% to"
                for name, cells in zip(names, zip(*changes, strict=True), strict=True):
                    if any(cells):
                        yield [f"  {name}", *cells, "", ""]

    def _rows_of(self, metric: str) -> Iterator[_Row]:
        # The variants' axes come first, as they change least often.
        axes = dict(sorted(self._axes.items(), key=lambda it: it[0] not in variants.axes(self._study)))
        varied = [axis for axis, values in axes.items() if len(values) > 1]
        for place in self._places:
            for point in points(axes):
                sides = {
                    it: place.cells.samples(self.workload, point | self._points[it]) for it in self._sides
                }
                samples = [it for own in sides.values() for it in own]
                # A metric may belong to only some of a workload's points.
                if any(it.status != "ok" or metric in it.metrics or it.absent(metric) for it in samples):
                    labels = {_HOST: place.label} if self._names_places else {}
                    labels |= {
                        it: wording.value_label(self._study, self.workload, it, point[it]) for it in varied
                    }
                    labels = {name: " ".join(text.split()) for name, text in labels.items()}
                    marks = self._notes.marks(samples, [why_absent(samples, metric)])
                    yield self._row(labels, sides, metric, marks)

    def _row(self, labels: dict[str, str], sides: dict[Value, list[Sample]], metric: str, marks: str) -> _Row:
        """A value leaves out the rounds that cannot be paired, so that it agrees with the change."""
        linked = self._study.links_rounds
        values = {
            side: {it.round: value for it in own if (value := value_of(it, metric)) is not None}
            for side, own in sides.items()
        }
        shared = {(one, other): sorted(values[one].keys() & values[other]) for one, other in self._pairs}
        levels: dict[Value, Mean | str] = {}
        for side, own in values.items():
            used = sorted({number for pair in shared if side in pair for number in shared[pair]} or own)
            missing = next((it.status for it in sides[side] if it.status != "ok"), "-")
            levels[side] = intervals.level([[own[number]] for number in used], linked) if used else missing
        changes = {
            (one, other): intervals.paired([[(values[one][n], values[other][n])] for n in both], linked)
            if both
            else None
            for (one, other), both in shared.items()
        }
        rounds = [level.rounds for level in levels.values() if not isinstance(level, str)]
        every = (value for own in values.values() for value in own.values())
        return _Row(
            labels,
            levels,
            changes,
            rounds,
            marks,
            intervals.ceiling(metric, self._metrics[metric].unit, every),
        )


def _column_axis(study: Study, workload: str, axes: Axes) -> str:
    """The axis that the workload's claims compare. An axis of its matrix counts if they name every value."""
    claimed = [
        it
        for claim in study.claims.values()
        if claim.workload == workload and len(claim.compare) == 1
        for it in claim.compare.items()
    ]
    of_variants = variants.compared_axes(study, axes)
    whole = [
        axis
        for axis, sides in claimed
        if len(axes.get(axis, [])) > 1 and {*axes[axis]} <= {*sides, *(axes[axis] if None in sides else ())}
        if all(side is None or side in axes[axis] for side in sides)
    ]
    return [*(axis for axis, _ in claimed if axis in of_variants), *whole, *of_variants, study.axes[0].name][
        0
    ]


def _levels(rows: list[_Row]) -> list[float]:
    return [level.centre for row in rows for level in row.levels.values() if not isinstance(level, str)]


def _ends(mean: Mean | None) -> list[str]:
    """The change and the ends of its interval. A value that never varied has no interval."""
    ends = mean.interval(CONFIDENCE) if mean and mean.error else None
    return [wording.change(mean.centre) if mean else "", *(map(wording.change, ends) if ends else ("", ""))]


def _change(mean: Mean | None) -> list[str]:
    low, high = (mean and mean.interval(CONFIDENCE)) or (None, None)
    return change_and_interval(mean.centre if mean else None, low, high)
