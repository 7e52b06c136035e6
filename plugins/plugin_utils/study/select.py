"""Choosing points by their values, and naming those values for people."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .model import Span, Value, Workload


def points(axes: Mapping[str, Sequence[Value]]) -> Iterator[dict[str, Value]]:
    """Every combination of the axes' values. The last axis changes fastest."""
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def allows(choices: Iterable[Value | Span], value: object) -> bool:
    """Whether a value is one of the choices, or inside one of their ranges."""
    return any(_inside(choice, value) if isinstance(choice, Span) else choice == value for choice in choices)


def chosen(choices: Sequence[Value | Span], values: Iterable[Value]) -> list[Value]:
    """The values that `allows` accepts, in linear time."""
    single, spans = (
        {it for it in choices if not isinstance(it, Span)},
        [it for it in choices if isinstance(it, Span)],
    )
    return [value for value in values if value in single or allows(spans, value)]


def _inside(span: Span, value: object) -> bool:
    # A range that ends at `cores` is treated as open, since no planned value lies above the target's cores.
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return span.first <= value and (not isinstance(span.last, int) or value <= span.last)


def with_ends(choices: Iterable[Value | Span], axis: Iterable[object]) -> list[Any]:
    """The choices, with "min" and "max" replaced by the ends of a numeric axis."""
    numbers = [value for value in axis if isinstance(value, int | float)]
    ends = {"min": min(numbers), "max": max(numbers)} if numbers else {}
    return [ends.get(choice, choice) if isinstance(choice, str) else choice for choice in choices]


def label(workload: Workload | None, axis: str, value: object) -> str:
    """A value as a person would type it: 4k for 4096 bytes. Reading it back gives the same value."""
    kind = workload.kinds.get(axis) if workload else None
    if isinstance(value, Span):
        return f"{value.first}..{'' if value.last is None else value.last}"
    if isinstance(value, bool):
        return str(value).lower()
    if kind == "size" and isinstance(value, int) and value:
        for power, suffix in ((4, "t"), (3, "g"), (2, "m"), (1, "k")):
            if value % 1024**power == 0:
                return f"{value // 1024**power}{suffix}"
    if kind == "time" and isinstance(value, int | float):
        return f"{value:f}".rstrip("0").rstrip(".") + "s"
    return str(value)
