"""Where the kernel spent its time on one filesystem and on another."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.monitors.profile import HOTTEST
from ..records.model import Sample

# A smaller difference, in points of a percent, explains nothing.
LEAST_POINTS = 5.0
# Lower and upper bounds on a mean share. They differ if a profile is cut off above the symbol.
Share = tuple[float, float]


@dataclass(frozen=True)
class Shift:
    """A symbol's mean share of each side's profile, in percent."""

    symbol: str
    first: Share
    second: Share

    @property
    def points(self) -> float:
        """A lower bound on the difference, in percentage points."""
        return max(self.first[0] - self.second[1], 0) + min(self.first[1] - self.second[0], 0)

    def shares(self, digits: int) -> list[str]:
        return [f"{'at most ' * (low < high)}{high:.{digits}f}" for low, high in (self.first, self.second)]


def shifts(first: Iterable[Sample], second: Iterable[Sample]) -> list[Shift]:
    """The largest difference first. Empty unless both sides were profiled."""
    one, other = _profiles(first), _profiles(second)
    if not one or not other:
        return []
    symbols = {symbol for profile in one + other for symbol in profile}
    sides = [[(it, min(it.values()) if len(it) >= HOTTEST else 0) for it in side] for side in (one, other)]
    found = [Shift(symbol, _share(symbol, sides[0]), _share(symbol, sides[1])) for symbol in symbols]
    return sorted(found, key=lambda shift: (-abs(shift.points), shift.symbol))


def hotter(slower: Iterable[Sample], faster: Iterable[Sample]) -> Shift | None:
    """A symbol that is hotter on the faster side is no cause of the gap."""
    return next((shift for shift in shifts(slower, faster) if shift.points >= LEAST_POINTS), None)


def _profiles(samples: Iterable[Sample]) -> list[Mapping[str, float]]:
    found = ((it.monitors.get("perf") or {}).get("symbols") for it in samples if it.status == "ok")
    return list(filter(None, found))


def _share(symbol: str, profiles: Sequence[tuple[Mapping[str, float], float]]) -> Share:
    """Each profile comes with an upper bound on the share of any symbol that it does not list."""
    return (
        statistics.fmean(listed.get(symbol, 0) for listed, _ in profiles),
        statistics.fmean(listed.get(symbol, floor) for listed, floor in profiles),
    )
