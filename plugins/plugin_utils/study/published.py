"""A figure's `published`: the publication's own values, as rows in the study or in a CSV file."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.words import quote
from . import select, targets, values
from .claims import Subject
from .cpus import follows_cores
from .document import is_null, read_text
from .model import Figure, Published, Span, Value
from .problems import pick

_SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "\u00b5s": 1e-6,
    "\u03bcs": 1e-6,
    "ms": 1e-3,
    "s": 1,
    "min": 60,
    "h": 3600,
}
_HEADING = re.compile(r"(.*?)\s*(?:[(\[](.*)[)\]])?", re.DOTALL)
_AMOUNT = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*([^\d.,\s].*)?")
_ENDS = ("min", "max")
Row = Mapping[str, object]


def csv_path(typed: object, folder: Path) -> Path | None:
    """None if the values are in the study itself."""
    if not isinstance(typed, str):
        return None
    if Path(typed).expanduser().is_absolute():
        raise FsrigError(f"{quote(typed)} is an absolute path. Give the path from the study's folder.")
    return folder / typed


def read(typed: object, figure: Figure, subject: Subject, folder: Path) -> list[Published]:
    """Rows that are outside the figure are dropped, so that several figures can share one file."""
    if not typed:
        return []
    path = csv_path(typed, folder)
    rows = _csv_rows(path) if path else ((f"row {n}", it) for n, it in enumerate(values.listed(typed), 1))
    found: dict[tuple[object, ...], Published] = {}
    for place, row in rows:
        try:
            for it in _values_of(row, figure, subject):
                if found.setdefault((it.metric, *it.point.values()), it) is not it:
                    raise FsrigError(f"an earlier row gives {it.metric} at the same point. Keep one of them.")
        except FsrigError as error:
            raise FsrigError(f"{place}: {error}") from None
    if not found:
        raise FsrigError(f"has no value of {' or '.join(figure.metrics)} at a point of this figure.")
    return list(found.values())


def _csv_rows(path: Path) -> Iterator[tuple[str, Row]]:
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip("\n").partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(f"{path.name}:{reader.line_num}", row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise FsrigError(f"{path.name}:{reader.line_num}: this is not CSV: {error}.") from None
    header = [name.strip() for name in lines[0][1]] if lines else []
    for place, cells in lines[1:]:
        row = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name and cell.strip()}
        if len(row) != sum(bool(cell.strip()) for cell in cells) or any(header[len(cells) :]):
            raise FsrigError(
                f"{place}: the cells do not match the header {quote(delimiter.join(header))}. The first line "
                "must name each column once, by its axis or metric. Write numbers with a decimal point."
            )
        yield place, row


def _values_of(row: object, figure: Figure, subject: Subject) -> Iterator[Published]:
    if not isinstance(row, Mapping):
        raise FsrigError("must give axes and metrics, such as {filesystem: xfs, bandwidth: 2.4 GB/s}.")
    point: dict[str, Value] = {}
    amounts: dict[str, float] = {}
    for heading, cell in row.items():
        parts = _HEADING.fullmatch(heading)
        assert parts
        name = pick(
            parts[1], [*subject.axes, *subject.metrics], f"an axis or metric of {quote(subject.name)}"
        )
        if name in point or name in amounts:
            raise FsrigError(f"{name} is given twice. Keep one of them.")
        if name in subject.axes:
            point[name] = _single(subject, name, f"{values.text(cell)}{parts[2] or ''}")
        elif not is_null(cell):
            amounts[name] = _amount(values.text(cell), parts[2] or "", subject.metrics[name].unit)
    varying = [axis for axis in subject.axes if axis not in targets.AXES and _varies(subject, figure, axis)]
    varying += [targets.TARGET] * (targets.TARGET in (figure.x, figure.series, *figure.panels))
    if missing := [axis for axis in varying if axis not in point]:
        raise FsrigError(f"gives no {missing[0]}, which has several values in this figure. Add it.")
    limits = ((it, point[axis]) for axis, it in figure.where.items() if axis in point)
    if all(select.allows(it, value) or any(end in it for end in _ENDS) for it, value in limits):
        for metric in (name for name in amounts if name in figure.metrics):
            yield Published(
                point={axis: point[axis] for axis in varying}, metric=metric, value=amounts[metric]
            )


def _varies(subject: Subject, figure: Figure, axis: str) -> bool:
    choices = figure.where.get(axis, subject.axes[axis])
    return any(it != choices[0] or isinstance(it, Span) or it in _ENDS or follows_cores(it) for it in choices)


def _single(subject: Subject, axis: str, typed: str) -> Value:
    value = subject.value(axis, typed)
    if isinstance(value, Span) or (value in _ENDS and value not in subject.axes[axis]):
        raise FsrigError(f"{quote(typed)} is not one value of {axis}. Give each value its own row.")
    return value


def _amount(typed: str, column_unit: str, metric_unit: str) -> float:
    """The number in the metric's own unit."""
    match = _AMOUNT.fullmatch(typed.strip())
    if not match or not math.isfinite(float(match[1])):
        raise FsrigError(
            f"{quote(typed)} is not a number. Write a decimal point and no thousands separator, as in 1048.5."
        )
    unit, (base, factor) = (match[2] or column_unit).strip(), _base_of(metric_unit)
    if not unit and re.fullmatch(r"s|B(/.+)?", metric_unit):
        # A chart's axis is seldom in bytes or seconds, so a bare number is probably in another unit.
        example = "ms" if base == "s" else f"M{base}"
        raise FsrigError(
            f"{quote(typed)} has no unit. Write one, such as {example}, after it or in brackets after "
            "the metric's name."
        )
    typed_base, typed_factor = _base_of(unit or metric_unit)
    if typed_base != base:
        raise FsrigError(f"{quote(unit)} cannot be converted to the metric's unit, {metric_unit or 'none'}.")
    return float(match[1]) * typed_factor / factor


def _base_of(unit: str) -> tuple[str, float]:
    """The base unit and its multiple. As in publications, an MB is 10^6 bytes and an MiB is 2^20."""
    if size := re.fullmatch(r"(?:([kKMGT])(i?))?(B(?:/.+)?)", unit):
        return size[3], (1024 if size[2] else 1000) ** " KMGT".index((size[1] or " ").upper())
    return ("s", _SECONDS[unit]) if unit in _SECONDS else (unit, 1)
