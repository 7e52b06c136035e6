"""The range in which a claim says that a ratio or a value lies."""

import math
from dataclasses import dataclass

from ..study.model import Expect, Value

DIRECTED = ("better", "worse", "no-worse")
# An exact 512 comes back from its logarithm as 511.99999999999994.
ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Region:
    """Bounds on the raw ratio, first over second. A strict region leaves out its ends."""

    low: float = -math.inf
    high: float = math.inf
    strict: bool = False

    def contains(self, low: float, high: float) -> bool:
        return not self._below(low) and not self._above(high)

    def excludes(self, low: float, high: float) -> bool:
        return self._below(high) or self._above(low)

    def _below(self, value: float) -> bool:
        if math.isclose(value, self.low, rel_tol=ROUNDING):
            return self.strict and math.isfinite(value)
        return value < self.low

    def _above(self, value: float) -> bool:
        if math.isclose(value, self.high, rel_tol=ROUNDING):
            return self.strict and math.isfinite(value)
        return value > self.high


def region_of(expect: Expect, margin: float, better: str | None, sides: tuple[Value, ...] = ()) -> Region:
    """`better` is the metric's direction, and `sides` are the two compared values of the axis."""
    edge = 1 + margin
    if expect.kind == "same":
        return Region(1 / edge, edge)
    if expect.kind == "no-worse":
        return Region(high=edge) if better == "lower" else Region(low=1 / edge)
    if expect.kind in DIRECTED:
        upward = (expect.kind == "better") == (better != "lower")
        return Region(low=edge, strict=True) if upward else Region(high=1 / edge, strict=True)
    scale = float(sides[0]) / float(sides[1]) if expect.kind == "scaling" else 1.0
    return Region(
        -math.inf if expect.low is None else expect.low * scale,
        math.inf if expect.high is None else expect.high * scale,
    )
