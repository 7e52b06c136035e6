"""A sample's counters per unit of work, which makes slow and fast samples comparable."""

from collections import Counter
from dataclasses import dataclass

from ...module_utils.units import MIB
from ..records.model import Sample
from ..study.schema import MetricDefinition
from ..verdicts.groups import value_of

_NO_LIMIT = 2.0**70
# These do not grow with the work.
_LEVELS = ("page_size", "fragment_size", "memory_limit", "amplification")


@dataclass(frozen=True)
class PerOperation:
    sample: Sample
    phases: list[int]  # those that timed the metric
    unit: str  # such as: per operation
    counts: dict[str, float]


def per_operation(sample: Sample, name: str, metric: MetricDefinition) -> PerOperation | None:
    """None for a sample that has no counters, or no value."""
    chosen = [index for index, it in enumerate(sample.phases) if name in it["metrics"] or not it["metrics"]]
    if not chosen or not (value := value_of(sample, name)):
        return None
    counts: Counter[str] = Counter()
    for index in chosen:
        counts.update({**sample.phases[index]["counts"], "seconds": sample.phases[index]["seconds"]})
    tool = sample.phases[chosen[0]]["tool"] if len(chosen) == 1 else {}
    # If the tool counts no operations, the work is its rate times the duration, or else one fixed job.
    if operations := tool.get("operations"):
        work, unit = operations, "per operation"
    elif metric.unit == "B/s":
        work, unit = value * counts["seconds"] / MIB, "per MiB"
    elif "/" in metric.unit and metric.better == "higher":
        work, unit = value * counts["seconds"], f"per {metric.unit.partition('/')[0]}"
    else:
        work, unit = 1, "per sample"
    found = {count: total / work for count, total in counts.items()}
    found["user_time"] = found.get("own_user_time", 0)
    found["kernel_time"] = found.get("own_system_time", 0) + found.get("kernel_thread_time", 0)
    levels = {
        "page_size": sample.proof.get("page_size"),
        "fragment_size": sample.proof.get("fragment_size"),
        "memory_limit": sample.proof.get("host", {}).get("memory") or _NO_LIMIT,
        "amplification": value_of(sample, "write_amplification") if tool else None,
    }
    return PerOperation(sample, chosen, unit, found | {key: it for key, it in levels.items() if it})


def in_common_unit(counters: list[PerOperation]) -> list[PerOperation]:
    """Operations of different sizes are not comparable, so convert their counters to per MiB."""
    tools = [it.sample.phases[it.phases[0]]["tool"] for it in counters]
    sizes = [it["moved"] / it["operations"] for it in tools if it.get("moved") and it.get("operations")]
    if not sizes or len(sizes) < len(counters) or max(sizes) < 1.05 * min(sizes):
        return counters
    return [
        PerOperation(
            it.sample,
            it.phases,
            "per MiB",
            {name: count if name in _LEVELS else count * MIB / size for name, count in it.counts.items()},
        )
        for it, size in zip(counters, sizes, strict=True)
    ]
