"""A target's samples, indexed by workload, variant and point."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...module_utils.tools import costs, course
from ...module_utils.tools.base import COMMON_METRICS
from ..records.model import PointKey, Sample, key_of
from ..stats import intervals
from ..stats.intervals import Mean
from ..study import variants
from ..study.axes import Variant
from ..study.model import Study, Value
from .groups import value_of
from .scope import Axes, axes_of


class Cells:
    """A point here has the variant's axes too."""

    def __init__(self, study: Study, samples: Iterable[Sample], cores: Mapping[str, int]) -> None:
        self.study, self.cores = study, cores  # by workload
        self._samples: dict[str, dict[PointKey, list[Sample]]] = defaultdict(dict)
        for sample in samples:
            key = key_of(sample.workload, sample.full_point)
            self._samples[sample.workload].setdefault(key, []).append(sample)
        self.workloads = [name for name in study.workloads if name in self._samples]

    def axes(self, workload: str) -> Axes:
        """The values that have samples, in the study's order."""
        points = [same[0].full_point for same in self._samples.get(workload, {}).values()]
        found: Axes = {}
        for axis, values in axes_of(self.study, workload, self.cores[workload]).items():
            seen = dict.fromkeys(point.get(axis, "") for point in points)
            found[axis] = [value for value in dict.fromkeys([*values, *seen]) if value in seen]
        return found

    def variants(self, workload: str) -> list[Variant]:
        return variants.among(self.study, self.axes(workload))

    def own_axes(self, workload: str) -> Axes:
        """Without the axes of the variants."""
        return variants.split(self.study, self.axes(workload))[1]

    def samples(self, workload: str, point: Mapping[str, Value]) -> list[Sample]:
        return self._samples.get(workload, {}).get(key_of(workload, point), [])

    def values(self, workload: str, point: Mapping[str, Value], metric: str) -> dict[int, float]:
        """By round."""
        values = ((sample.round, value_of(sample, metric)) for sample in self.samples(workload, point))
        return {number: value for number, value in values if value is not None}

    def level(self, workload: str, point: Mapping[str, Value], metric: str) -> Mean | None:
        values = self.values(workload, point, metric)
        rounds = [[values[number]] for number in sorted(values)]
        return intervals.level(rounds, self.study.links_rounds) if rounds else None

    def ratio(
        self, workload: str, first: Mapping[str, Value], second: Mapping[str, Value], metric: str
    ) -> Mean | None:
        over, under = self.values(workload, first, metric), self.values(workload, second, metric)
        pairs = [[(value, under[number])] for number, value in sorted(over.items()) if number in under]
        return intervals.paired(pairs, self.study.links_rounds) if pairs else None


def shown_metrics(study: Study, workload: str) -> list[str]:
    """The main metrics, then any other that the study defines itself."""
    own = [name for name, it in study.workloads[workload].metrics.items() if it.pattern or it.json_path]
    return list(dict.fromkeys([*main_metrics(study, workload), *own]))


def main_metrics(study: Study, workload: str) -> list[str]:
    """The metrics that claims and figures are about, or else those that the workload is run for."""
    definition = study.workloads[workload]
    named = [claim.metric for claim in study.claims.values() if claim.workload == workload]
    named += [name for figure in study.figures if figure.workload == workload for name in figure.metrics]
    if chosen := [name for name in dict.fromkeys(named) if name in definition.metrics]:
        return chosen
    added = COMMON_METRICS | costs.METRICS | costs.SPACE | course.METRICS
    # A name with a dot is of a part of the sample: a section, a pass or one kind of operation.
    own = [
        name
        for name, it in definition.metrics.items()
        if it.pattern or it.json_path or (name not in added and "." not in name)
    ]
    # fio's operations and latencies restate its bandwidth.
    restating = [name for name in own if not (it := definition.metrics[name]).pattern and not it.json_path][
        1:
    ]
    kept = [name for name in own if name not in restating] if definition.tool == "fio" else own
    return kept or list(definition.metrics)
