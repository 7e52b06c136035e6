"""What must be true of a sample, as pure functions of what it has stored. See docs/reference/flags.md.

They are applied whenever a run is read, so they also hold for the runs of earlier releases.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ...module_utils.layers import LAYERS
from ...module_utils.tools import costs
from ...module_utils.units import format_size
from ..records.model import Sample
from ..study.model import Study, Workload
from . import no_effect

FLAG = "impossible"
# The metrics that break a law, and a sentence on how.
Breaches = Iterator[tuple[Iterable[str], str]]

_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_LATENCY = re.compile(r"(.*\.)?(read_|write_|trim_)?((?!total|sum)(?:\w+_)?latency)(?:_(?:mean|max|p\d+))?")
_OF_READS = re.compile(r"(.*\.)?(read_)?(bandwidth|iops|(completion_)?latency_\w+)|\w+_per_op")
_OF_TRIMS = re.compile(r"(.*\.)?(trim_)?(bandwidth|iops|latency_\w+)|\w+_per_op")
_OF_OPERATIONS = re.compile(r"(.*\.)?(iops|latency_\w+)|\w+_per_op")


@cache
def _latency(name: str) -> tuple[str, str, str] | None:
    """A latency's section, direction and kind."""
    found = _LATENCY.fullmatch(name)
    return (found[1] or "", found[2] or "", found[3]) if found else None


def _timed_with(sample: Sample, name: str) -> list[str]:
    """A latency, the other statistics of the same calls, and the latencies that pool those calls."""
    section, direction, kind = _latency(name) or ("", "", name)
    pools = {(one, other, kind) for one in (section, "") for other in (direction, "")}
    return [it for it in sample.metrics if it == name or _latency(it) in pools]


def latency_within_sample(sample: Sample, workload: Workload) -> Breaches:
    timed = [(it["started"], end) for it in sample.commands if it.get("timed") and (end := it.get("ended"))]
    if not timed:
        return
    length = max(end for _, end in timed) - min(start for start, _ in timed)
    for name, value in sample.metrics.items():
        if value and _latency(name):
            unit = workload.metrics[name].unit if name in workload.metrics else "s"
            # Tools round their figures, and fio's histogram is off by up to 1.6%.
            if (seconds := value * _SECONDS.get(unit, 0)) > 1.05 * length:
                said = f"The tool gave a {name} of {seconds:.3g} s, in a sample of {length:.3g} s."
                yield _timed_with(sample, name), said


def littles_law(sample: Sample, workload: Workload) -> Breaches:
    """The rate times the mean latency is the mean number of operations under way."""
    for name, (rate, fewest, most) in sample.proof.get("queues", {}).items():
        if not (product := (sample.metrics.get(name) or 0) * (sample.metrics.get(rate) or 0)):
            continue
        # A short sample's time is rounded, and a tool spends some of it between its operations.
        if not fewest / 10 <= product <= 1.25 * most:
            can = f"at most {most}" if product > most else f"always at least {fewest}"
            said = (
                f"By Little's law, {name} and {rate} imply {product:.3g} operations in flight, but there were"
            )
            yield _timed_with(sample, name), f"{said} {can}."


def direct_reads(sample: Sample, workload: Workload) -> Breaches:
    asked = sample.proof.get("direct_read")
    # On a stack, `device_read` also has what the layers read for themselves.
    reached = sample.proof.get("reached_read", sample.metrics.get("device_read"))
    if asked and reached is not None and reached < 0.99 * asked * sample.proof.get("stored_share", 1):
        found = filter(None, map(_OF_READS.fullmatch, sample.metrics))
        names = [it[0] for it in found if not it[1] or f"{it[1]}read_iops" in sample.metrics]
        said = f"The device supplied {format_size(int(reached))} of {format_size(asked)} of direct reads."
        yield names, f"{said} The rest was cached, or was never written."


def trims_arrive(sample: Sample, workload: Workload) -> Breaches:
    asked, reached = sample.proof.get("trimmed", (0, 0))
    if reached < 0.99 * asked:
        found = filter(None, map(_OF_TRIMS.fullmatch, sample.metrics))
        names = [it[0] for it in found if not it[1] or f"{it[1]}trim_iops" in sample.metrics]
        yield (
            names,
            f"The device counted {format_size(reached)} of the {format_size(asked)} that fio trimmed.",
        )


def files_exist(sample: Sample, workload: Workload) -> Breaches:
    counted, exist = sample.proof.get("created", (0, 0))
    if counted > exist:
        said = f"The tool counted {counted:,} file creations, and there are {exist:,} files."
        yield (
            filter(_OF_OPERATIONS.fullmatch, sample.metrics),
            f"{said} So it counted some opens of existing files as creations.",
        )


def same_span(sample: Sample, workload: Workload) -> Breaches:
    for phase in sample.phases:
        counted, busy = phase["tool"].get("seconds"), phase["counts"].get("busy_time", 0)
        # A tool also opens and closes its files, outside its own clock.
        if counted and busy > 1.25 * counted + 0.3:
            said = f"The tool's counts cover {counted:.3g} s, and the device was busy for {busy:.3g} s."
            yield (
                costs.METRICS.keys() & sample.metrics,
                f"{said} A cost per operation would mix two different periods.",
            )


# A layer names those that do not hold above it in its `exempt_from`.
LAWS: dict[str, Callable[[Sample, Workload], Breaches]] = {
    law.__name__: law
    for law in (latency_within_sample, littles_law, direct_reads, trims_arrive, files_exist, same_span)
}


def apply(study: Study, sample: Sample) -> None:
    """Mark the figures that break a law as absent, and flag the settings that had no effect."""
    workload, recipe = study.workloads.get(sample.workload), study.filesystems.get(sample.filesystem)
    if sample.status != "ok" or not workload or not recipe:
        return
    stack = [recipe.type, *(name for layer in (*recipe.under, *recipe.over) for name in layer)]
    exempt = {law for name in stack if name in LAYERS for law in LAYERS[name].exempt_from}
    for name, law in LAWS.items():
        for metrics, reason in law(sample, workload) if name not in exempt else ():
            for metric in metrics:
                sample.proof.setdefault("absent", {}).setdefault(metric, reason)
                sample.flags.setdefault(FLAG, reason)
    no_effect.flag(recipe, sample)
