"""The uncertainty that differences between a pool's hosts add to a mean. See docs/how-to/long-runs.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from .intervals import Mean, corrected, quantile
from .regions import Region

OUTLIER_CONFIDENCE = 0.95


@dataclass(frozen=True)
class HostVariance:
    """A one-way analysis of variance of the rounds, by the host that took each."""

    whole: Mean
    by_host: Mapping[str, Mean]

    @property
    def _df(self) -> int:
        return self.whole.rounds - len(self.by_host)

    @property
    def _within(self) -> float:
        """The variance of one host's rounds."""
        squares = sum(it.error**2 * it.rounds * (it.rounds - 1) for it in self.by_host.values())
        return squares / self._df

    @property
    def _weight(self) -> float:
        """The share of the hosts' variance that is left in the mean: 1/n for n that took equal parts."""
        return sum(it.rounds**2 for it in self.by_host.values()) / self.whole.rounds**2

    @property
    def deviation(self) -> float | None:
        """The standard deviation between hosts, net of noise. None until some host has two rounds."""
        if not self._df:
            return None
        squares = sum(it.rounds * (it.value - self.whole.value) ** 2 for it in self.by_host.values())
        beyond = squares - (len(self.by_host) - 1) * self._within
        return math.sqrt(max(0, beyond) / (self.whole.rounds * (1 - self._weight)))

    @property
    def widened(self) -> Mean:
        """More rounds on the same hosts do not average out how the hosts differ."""
        if not (deviation := self.deviation):
            return self.whole
        error = math.sqrt(deviation**2 * self._weight + self._within / self.whole.rounds)
        return replace(self.whole, error=max(error, self.whole.error))

    def outlier(self, region: Region) -> str:
        """A host that differs significantly from the rest, and lies across the claim's bound from them."""
        found, whole = [], self.whole
        for name, own in self.by_host.items() if self._df else ():
            others = whole.rounds - own.rounds
            rest = replace(whole, value=(whole.value * whole.rounds - own.value * own.rounds) / others)
            apart = abs(own.value - rest.value) / math.sqrt(1 / own.rounds + 1 / others)
            least = quantile(self._df, corrected(OUTLIER_CONFIDENCE, len(self.by_host)))
            sides = {region.contains(it.centre, it.centre) for it in (own, rest)}
            if len(sides) > 1 and apart > least * math.sqrt(self._within):
                found.append((apart, name))
        return max(found)[1] if found else ""


def host_variance(whole: Mean | None, by_host: Mapping[str, Mean | None]) -> HostVariance | None:
    """None for one host, and where zeros have put the hosts' means on different scales."""
    known = {name: it for name, it in by_host.items() if it and whole and it.logs == whole.logs}
    if not whole or len(known) < max(2, len(by_host)) or not math.isfinite(whole.value):
        return None
    return HostVariance(whole, known)
