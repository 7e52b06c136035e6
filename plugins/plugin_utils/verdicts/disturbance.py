"""Whether other processes' use of the host may explain a result. See docs/explanation/method.md."""

import math
import statistics
from collections.abc import Callable, Sequence

from ...module_utils.linux.neighbours import FLAG
from ..records.model import Sample
from ..study.schema import MetricDefinition

# Sides whose log slowdowns differ by less than this count as equally disturbed.
ALIKE = 0.02
# A share of time or bytes understates the cost of seeks, evicted caches and delayed threads.
CAUTION = 2
_MOST_SHARE = 0.99
_OF_THE_DEVICE = ("device_", "write_amplification", "reads_per_op", "read_bytes_per_op", "flushes_per_op")


def slowdown(sample: Sample, name: str, metric: MetricDefinition) -> float:
    """The log of a sample's estimated slowdown from other processes' use of CPUs and the device."""
    taken = sample.proof.get("others", {})
    shares = [taken.get("cpu", 0) + taken.get("steal", 0), taken.get("device", 0)]
    if metric.mechanism:
        # Among counters, only the device-wide ones include other processes' I/O.
        shares = shares[1:] if name.startswith(_OF_THE_DEVICE) else []
    return -sum(math.log1p(-min(share, _MOST_SHARE)) for share in shares)


def mean_slowdown(samples: Sequence[Sample], name: str, metric: MetricDefinition) -> float:
    return statistics.fmean([slowdown(it, name, metric) for it in samples] or [0])


def signs(name: str, metric: MetricDefinition) -> list[int]:
    """The ways in which a quiet host could move the metric: 1 for up, and -1 for down."""
    # Other processes add to the host's load, and may lower the tool's share of it.
    return {"higher": [1], "lower": [-1]}.get(metric.better or "", [1, -1]) if name != "cpu_load" else [1, -1]


def shifts(gap: float, ways: Sequence[int]) -> list[float]:
    """What a quiet host could add to a log ratio whose first side was slowed by `gap` more than the other."""
    return [0.0, *(CAUTION * gap * way for way in ways if abs(gap) >= ALIKE)]


def _is_constant(samples: Sequence[Sample], name: str) -> bool:
    """Whether each point gave one value in every round. No neighbour costs exactly the same each time."""
    values = {(frozenset(it.full_point.items()), it.metrics.get(name)) for it in samples if it.status == "ok"}
    return len(values) == len({point for point, _ in values})


def explanation(
    interval: tuple[float, float],
    stands: Callable[[float, float], bool],
    sides: Sequence[Sequence[Sample]],
    name: str,
    metric: MetricDefinition,
) -> tuple[int, str] | None:
    """The more disturbed side and the evidence, if the verdict might differ on a quiet host."""
    if all(_is_constant(side, name) for side in sides):
        return None
    slowed = [mean_slowdown(side, name, metric) for side in sides]
    gap = slowed[0] - sum(slowed[1:])
    ends = [end * math.exp(shift) for end in interval for shift in shifts(gap, signs(name, metric))]
    if abs(gap) < ALIKE or stands(min(ends), max(ends)):
        return None
    side = 0 if gap > 0 else 1
    return side, evidence(sides[side], name, metric)


def evidence(samples: Sequence[Sample], name: str, metric: MetricDefinition) -> str:
    """A sentence on the most disturbed sample."""
    worst = max(samples, key=lambda it: slowdown(it, name, metric))
    taken = worst.proof.get("others", {})
    who = taken.get("cpu_by") or taken.get("device_by") or "the hypervisor"
    return worst.flags.get(FLAG, f"The main cause was {who}.")
