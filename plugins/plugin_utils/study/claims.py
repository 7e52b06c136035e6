"""Parses claims and figures, and checks them against their workloads' axes and metrics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.monitors import MONITORS
from ...module_utils.words import listed, quote, suggest
from . import schema, select, targets, values, variants
from .cpus import follows_cores
from .document import KeyPath, is_null
from .model import CORES, Claim, Expect, Figure, Span, Study, Value, Workload
from .problems import Problems, pick
from .schema import MetricDefinition
from .targets import BACKING, TARGET
from .workloads import described, known_setting, read_setting, read_span

OTHERS = "others"
_NO_DIRECTION = (
    "does not say which way is better. "
    "Give the metric `better: higher` or `better: lower`, or expect a ratio."
)
_WHAT_TO_COMPARE = (
    "must name one axis and two of its values, such as {filesystem: [xfs, ext4]}; or two combinations, such "
    "as [{kernel: new, filesystem: xfs}, {kernel: old, filesystem: ext4}]."
)


class Subject:
    """The workload that a claim or figure is about, with the axes and metrics of all its scales."""

    def __init__(
        self,
        name: str,
        scales: Sequence[Workload],
        filesystems: Sequence[str],
        others: Mapping[str, Iterable[str]],
    ) -> None:
        self.name = name
        self.scales = scales
        self.compares_targets = False  # whether one of the claims read so far does
        runs_on = [fs for fs in filesystems if any(fs in (w.filesystems or [fs]) for w in scales)]
        self.axes: dict[str, list[Value | Span]] = {}
        self.metrics: dict[str, MetricDefinition] = {}
        for workload in scales:
            self.metrics |= workload.metrics
            for axis, choices in workload.matrix.items():
                self.axes.setdefault(axis, []).extend(choices)
        for monitor in MONITORS.values():
            self.metrics |= described(monitor.metrics)
        self.axes |= {"filesystem": list(runs_on), TARGET: [], BACKING: ["ram", "disk", "pmem"]}
        self.axes |= {axis: list(names) for axis, names in others.items()}

    def axis(self, typed: str) -> str:
        return pick(typed, self.axes, f"an axis of the workload {quote(self.name)}")

    def metric(self, typed: str) -> str:
        return pick(typed, self.metrics, f"a metric of the workload {quote(self.name)}")

    def value(self, axis: str, typed: object) -> Value | Span:
        """A value of an axis, which some scale must have."""
        if axis == TARGET:
            # Only the inventory knows the names.
            return values.name(values.text(typed))
        choices = self.axes[axis]
        workload = next((w for w in self.scales if axis in w.matrix), None)
        word = values.text(typed).strip().lower()
        if workload is None:
            return pick(typed, map(str, choices), f"a {axis} that the workload {quote(self.name)} runs on")
        per_core = any(axis in w.per_core for w in self.scales)
        if per_core or not any(isinstance(choice, str | bool) for choice in choices):
            if word in ("min", "max") or (per_core and word == CORES):
                # Only a share can exceed the cores.
                has_share = any(it != CORES and follows_cores(it) for it in choices)
                return "max" if word == CORES and not has_share else word
            if span := read_span(typed):
                return span
        value = read_setting(typed, known_setting(workload, axis))
        if select.allows(choices, value) or (per_core and CORES in choices and isinstance(value, int)):
            return value
        for choice in choices:
            if isinstance(choice, str) and choice.lower() == word:
                return choice
        labels = [select.label(workload, axis, choice) for choice in choices]
        raise FsrigError(f"{quote(typed)} is not a value of the axis {axis}. {suggest(typed, labels)}")

    def where(
        self, typed: Mapping[str, object], place: KeyPath, problems: Problems
    ) -> dict[str, list[Value | Span]]:
        found = {}
        for name, given in typed.items():
            with problems.at(*place, "where", name):
                axis = self.axis(name)
                found[axis] = [self.value(axis, item) for item in values.listed(given)]
                if not found[axis]:
                    raise FsrigError("has no values, so nothing would match. Give it some, or remove it.")
        return found


def _subject(
    typed: str, subjects: Mapping[str, Subject], place: KeyPath, problems: Problems
) -> Subject | None:
    with problems.at(*place, "workload"):
        if not typed and len(subjects) > 1:
            raise FsrigError(f"is missing. {suggest('', subjects)}")
        return subjects[pick(typed or next(iter(subjects)), subjects, "a workload of this study")]
    return None


def build_claim(
    name: str, typed: schema.Claim, subjects: Mapping[str, Subject], problems: Problems
) -> Claim | None:
    place = ("claims", name)
    if not (subject := _subject(typed.workload, subjects, place, problems)):
        return None
    before = len(problems.found)
    where = subject.where(typed.where, place, problems)
    plain = typed.model_dump(include={"metric", "margin", "published", "since", "needs"})
    claim = Claim(
        says=typed.says or name, workload=subject.name, where=where, expect=Expect(kind="same"), **plain
    )
    with problems.at(*place, "metric"):
        claim.metric = subject.metric(typed.metric)
    with problems.at(*place, "each"):
        claim.each = list(dict.fromkeys(map(subject.axis, typed.each)))
    with problems.at(*place, "throughout"):
        claim.throughout = list(dict.fromkeys(map(subject.axis, typed.throughout)))
    if isinstance(typed.compare, dict) and len(typed.compare) < 2:
        for axis, pair in typed.compare.items():
            with problems.at(*place, "compare", axis):
                claim.compare[subject.axis(axis)] = _pair(subject, subject.axis(axis), pair)
    else:
        with problems.at(*place, "compare"):
            _combine(claim, subject, typed.compare)
    subject.compares_targets |= targets.are_compared(claim)
    with problems.at(*place, "expect"):
        claim.expect = _expect(typed.expect, claim.metric, subject.metrics.get(claim.metric))
    if len(problems.found) == before:
        with problems.at(*place, "compare"):
            _check_comparison(claim)
        with problems.at(*place, "throughout"):
            _check_pooled(claim)
        if claim.expect.kind in ("better", "worse", "no-worse") and not subject.metrics[claim.metric].better:
            problems.add((*place, "expect"), f"{quote(claim.metric)} {_NO_DIRECTION}")
    return claim


def _pair(subject: Subject, axis: str, typed: Any) -> tuple[Value | None, Value | None]:
    # If the axis has a value called "others", the word means that value.
    is_word = OTHERS not in (str(choice).lower() for choice in subject.axes[axis])
    found = [
        None if is_word and str(item).strip().lower() == OTHERS else subject.value(axis, item)
        for item in values.listed(typed)
    ]
    single = [value for value in found if not isinstance(value, Span)]
    if len(found) != 2 or len(single) != 2 or single[0] == single[1]:
        raise FsrigError(
            "takes two different values, such as [xfs, ext4]: the first is compared with the second. "
            f"[xfs, {OTHERS}] compares xfs with each other value, and [{OTHERS}, xfs] does the reverse."
        )
    return single[0], single[1]


def _combine(claim: Claim, subject: Subject, typed: Any) -> None:
    """Read two combinations of axes. An axis that has the same value in both moves to `where`."""
    if not isinstance(typed, list) or len(typed) != 2 or not all(isinstance(it, dict) for it in typed):
        raise FsrigError(_WHAT_TO_COMPARE)
    first, second = ({subject.axis(axis): value for axis, value in side.items()} for side in typed)
    for axis in (it for it in subject.axes if it in first or it in second):
        if axis not in first or axis not in second:
            raise FsrigError(f"gives {axis} for only one side. Give both sides the same axes.")
        one, other = subject.value(axis, first[axis]), subject.value(axis, second[axis])
        if isinstance(one, Span) or isinstance(other, Span):
            raise FsrigError(f"takes one value of {axis} for each side, and not a range.")
        if one != other:
            claim.compare[axis] = one, other
        elif select.allows(claim.where.get(axis, [one]), one):
            claim.where[axis] = [one]
        else:
            raise FsrigError(f"`where` leaves out both sides of this comparison. Remove {axis} there.")
    if not claim.compare:
        raise FsrigError("has two sides that are the same. Change a value in one of them.")


def _expect(typed: Any, name: str, metric: MetricDefinition | None) -> Expect:
    if not isinstance(typed, dict):
        if values.text(typed).lower() in schema.BOUNDS:
            raise FsrigError(f"needs a range, such as {{{typed}: [1.5, 1.9]}}.")
        word = pick(typed, schema.WORDS, "something to expect")
        if word not in schema.GRADED:
            return Expect.model_validate({"kind": word})
        if metric and not metric.better:
            raise FsrigError(f"{quote(name)} {_NO_DIRECTION}")
        return _graded(word, metric.better if metric else None)
    if len(typed) != 1:
        raise FsrigError("takes one range, such as {ratio: [1.5, 1.9]}.")
    ((word, ends),) = typed.items()
    kind = pick(word, schema.BOUNDS, "something that takes a range")
    if not isinstance(ends, list) or len(ends) != 2 or all(map(is_null, ends)):
        raise FsrigError(f"takes two ends, such as {{{kind}: [1.5, 1.9]}}. Write null for one that is open.")
    unit = metric.unit if metric and kind == "value" else ""
    low, high = (_bound(end, unit) for end in ends)
    if low is not None and high is not None and (low > high or (low == high and kind != "value")):
        raise FsrigError(f"the range from {low:g} to {high:g} is empty. Put the lower end first.")
    if kind != "value" and ((low or 0) < 0 or (high is not None and high <= 0)):
        raise FsrigError(f"a {kind} must be above zero. For 20% less, write a range around 0.8.")
    return Expect.model_validate({"kind": kind, "low": low, "high": high})


def _graded(word: str, better: str | None) -> Expect:
    """A word such as much-better is stored as a range, so that a later fsrig cannot change its meaning."""
    degree, way = word.split("-")
    least, most = schema.DEGREES[degree]
    if (way == "better") == (better == "higher"):
        return Expect(kind="ratio", low=least, high=most)
    return Expect(kind="ratio", low=1 / most if most else None, high=1 / least)


def _bound(typed: object, unit: str) -> float | None:
    if is_null(typed) or values.text(typed).lower().lstrip("+-.") == "inf":
        return None
    if unit == "%":
        return values.number(str(typed).removesuffix("%"))
    if str(typed)[-1:].isalpha() and unit in ("B", "B/s", "s"):
        return values.seconds(typed) if unit == "s" else values.size(str(typed).removesuffix("/s"))
    return values.number(typed)


def _check_comparison(claim: Claim) -> None:
    if claim.expect.kind == "value":
        if claim.compare:
            raise FsrigError("a claim about a value compares nothing. Remove this, or expect a ratio.")
        return
    if not claim.compare:
        raise FsrigError(_WHAT_TO_COMPARE)
    if len(claim.compare) > 1 and claim.expect.kind == "scaling":
        raise FsrigError("scaling needs sides that differ on one axis. Expect a ratio instead.")
    for axis, pair in claim.compare.items():
        _check_axis(claim, axis, pair)


def _check_axis(claim: Claim, axis: str, pair: tuple[Value | None, Value | None]) -> None:
    if axis in claim.each:
        raise FsrigError(f"{axis} is in `each` too, so its values would never be compared. Remove it there.")
    if claim.is_against_all and (axis in targets.AXES or claim.expect.kind == "scaling"):
        raise FsrigError(f"`{OTHERS}` is not for backing, target or scaling. Write a claim for each pair.")
    if claim.is_against_all and claim.where.get(axis) == [it for it in pair if it is not None]:
        raise FsrigError(f"`where` leaves no other {axis} to compare with. Add the others there.")
    named = [value for value in pair if value not in ("min", "max", None)]
    if axis in claim.where and not all(select.allows(claim.where[axis], value) for value in named):
        raise FsrigError(f"`where` leaves out one side of this comparison. Remove {axis} there.")
    if claim.expect.kind == "scaling" and not all(type(v) in (int, float) and v for v in named):
        raise FsrigError(f"scaling needs an axis of numbers above zero, and {axis} is not one.")


def check_kernels(claim: Claim, study: Study) -> None:
    """Refuse a claim that has a side on which nothing runs."""
    ruled_out = variants.excluded(study)
    if not ruled_out or claim.is_against_all:
        return
    kept = {
        axis: claim.where.get(axis, it)
        for axis, it in variants.axes(study).items()
        if axis not in claim.compare
    }
    sides = [{axis: pair[side] for axis, pair in claim.compare.items()} for side in (0, 1)]
    if not variants.allows(ruled_out, kept, sides):
        limits = (
            f"{name} runs only on {listed(it.kernels)}"
            for name, it in study.filesystems.items()
            if it.kernels
        )
        raise FsrigError(
            f"needs a filesystem on a kernel that it does not run on: {'; '.join(limits)}. To compare across "
            "kernels, write `compare` as [{kernel: A, filesystem: X}, {kernel: B, filesystem: Y}]."
        )


def _check_pooled(claim: Claim) -> None:
    for axis in claim.throughout:
        if key := "each" if axis in claim.each else "compare" if axis in claim.compare else None:
            raise FsrigError(f"{axis} is in `{key}` too, so it is not pooled. Remove it from one of them.")


def build_figure(
    index: int, typed: schema.Figure, subjects: Mapping[str, Subject], problems: Problems
) -> Figure | None:
    place = ("figures", index)
    if not (subject := _subject(typed.workload, subjects, place, problems)):
        return None
    where = subject.where(typed.where, place, problems)
    figure = Figure(
        title=typed.title, workload=subject.name, metrics=[], where=where, linear=typed.linear, log=typed.log
    )
    with problems.at(*place, "metrics" if typed.metrics else "metric"):
        figure.metrics = [subject.metric(name) for name in (*typed.metric, *typed.metrics)]
        if not figure.metrics:
            raise FsrigError(f"is missing. {suggest('', subject.metrics)}")
    with problems.at(*place, "x"):
        figure.x = subject.axis(typed.x)
    with problems.at(*place, "series"):
        figure.series = subject.axis(typed.series) if typed.series else None
    with problems.at(*place, "panels"):
        figure.panels = [subject.axis(name) for name in typed.panels]
        if len(figure.panels) > 2:
            raise FsrigError("takes at most two axes: rows, then columns.")
    if TARGET in (figure.x, figure.series, *figure.panels) and not subject.compares_targets:
        problems.add(place, "shows targets side by side, so a claim on its workload must compare them.")
    return figure
