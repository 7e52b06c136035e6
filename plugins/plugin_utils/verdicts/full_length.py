"""Whether shortened samples give what a sample of full length gives. If not, they give no verdict."""

import math
import shlex
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from ...module_utils.tools import TOOLS, course
from ..records.decisions import Decision
from ..records.model import UNKNOWN, Plan, PointKey, Sample, TargetPlanRecord, key_of
from ..stats.intervals import MIN_ROUNDS, corrected, quantile
from ..study.axes import Variant
from ..study.model import Study
from .cells import main_metrics
from .groups import value_of
from .judging import CONTRADICTED, HOLDS
from .wording import amount

# The two lengths differ if the prediction interval at CONFIDENCE is wholly beyond this ratio.
MARGIN, CONFIDENCE = 1.05, 0.99
UNCHECKED = "Its samples were shortened, and have not been checked against a sample of full length."
_TOTALS = ("device_read", "device_written", "space_used")


def grows_with_length(metric: str) -> bool:
    """Whether the metric follows the sample's length by its very definition."""
    return metric in _TOTALS or metric in course.METRICS or metric.endswith("_max")


def is_check(decision: Decision) -> bool:
    return decision.claim.startswith(_name(""))


def _name(workload: str) -> str:
    return f"full length of {workload}"


def _latest(decisions: Iterable[Decision], target: str, workload: str) -> Decision | None:
    own = [it for it in decisions if (it.target, it.claim) == (target, _name(workload))]
    return max(reversed(own), key=lambda it: it.round, default=None)


def _workloads(part: TargetPlanRecord) -> list[str]:
    return list(dict.fromkeys(it["workload"] for it in part.get("full_length", ())))


def decide(
    study: Study, plan: Plan, samples: Sequence[Sample], decisions: Collection[Decision]
) -> list[Decision]:
    """The checks whose outcome is new. More short samples may yet show a difference, which is final."""
    found = []
    for target, part in plan["targets"].items():
        for workload in _workloads(part):
            last = _latest(decisions, target, workload)
            if not last or last.outcome != CONTRADICTED:
                own = [it for it in samples if (it.target, it.workload) == (target, workload)]
                now = _compare(study, part, workload, own)
                if now and not (last and last.outcome == now.outcome):
                    found.append(now)
    return found


def _compare(study: Study, part: TargetPlanRecord, workload: str, samples: list[Sample]) -> Decision | None:
    """None until the samples are there."""
    full = {(it.variant, it.short_key): it for it in samples if it.is_full_length}
    checked = {-it["number"] for it in part["full_length"]}
    keys = {key_of(it["workload"], it["point"]) for it in part["points"] if it["number"] in checked}
    short: dict[tuple[Variant, PointKey], list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.status == "ok" and sample.key in keys:
            short[sample.variant, sample.key].append(sample)
    if max(map(len, short.values()), default=0) < MIN_ROUNDS or short.keys() - full.keys():
        return None
    pairs = [(full[cell], own) for cell, own in short.items()]
    metrics = [name for name in main_metrics(study, workload) if not grows_with_length(name)]
    level = corrected(CONFIDENCE, len(pairs) * len(metrics))
    outcome, reason = HOLDS, ""
    if failed := next((it for it, _ in pairs if it.status != "ok"), None):
        outcome = UNKNOWN
        reason = (
            f'The shortened samples of "{workload}" give no verdict, because its sample of full length on '
            f"{failed.variant.name} has the status {failed.status}."
        )
    for metric in metrics:
        if outlier := _outlier(pairs, metric, level):
            outcome, reason = CONTRADICTED, _difference(study, part, metric, *outlier)
            break
    if reason:
        only = shlex.quote(f"bench_only=workload={workload}")
        reason += f" To measure it at full length, start a new run with -e {only} and no bench_budget."
    number = max(it.round for it in samples)
    return Decision(part["name"], _name(workload), number, level, outcome, {}, [], reason=reason)


def _outlier(
    pairs: Sequence[tuple[Sample, list[Sample]]], metric: str, level: float
) -> tuple[Sample, float] | None:
    """A full-length sample that could not be one more short sample, and the short ones' geometric mean.

    A long sample is taken to be as noisy as a short one, which errs towards agreement. A few rounds say
    little of a variance, so it is pooled over the sides, unless a side's own is larger.
    """
    cells = []
    for full, short in pairs:
        logs = [math.log(value) for it in short if (value := value_of(it, metric) or 0) > 0]
        if (long := value_of(full, metric) or 0) > 0 and len(logs) > 1:
            cells.append((full, math.log(long), logs))
    if not (df := sum(len(logs) - 1 for _, _, logs in cells)):
        return None
    pooled = sum(statistics.variance(logs) * (len(logs) - 1) for _, _, logs in cells) / df
    for full, long, logs in cells:
        error = math.sqrt(max(pooled, statistics.variance(logs)) * (1 + 1 / len(logs)))
        if abs(long - statistics.fmean(logs)) > math.log(MARGIN) + quantile(df, level) * error:
            return full, math.exp(statistics.fmean(logs))
    return None


def _difference(study: Study, part: TargetPlanRecord, metric: str, full: Sample, short: float) -> str:
    workload = study.workloads[full.workload]
    duration, unit = str(TOOLS[workload.tool].duration), workload.metrics[metric].unit
    lengths = {
        key_of(it["workload"], it["point"]): it["settings"].get(duration)
        for it in (*part["points"], *part["full_length"])
    }
    return (
        f'The shortened samples of "{full.workload}" give no verdict, because on {full.variant.name} its '
        f"{metric} was {amount(short, unit)} over {lengths[full.short_key]:g} s and "
        f"{amount(full.metrics[metric] or 0, unit)} over the full {lengths[full.key]:g} s."
    )


def rejected(plan: Plan, target: str, decisions: Collection[Decision]) -> dict[int, Decision]:
    """The points whose short samples have failed their check, by number."""
    part = plan["targets"][target]
    latest = {name: _latest(decisions, target, name) for name in _workloads(part)}
    failed = {name: it for name, it in latest.items() if it and it.outcome != HOLDS}
    points = (it for it in part["points"] if it["workload"] in failed and it["number"] in part["to_check"])
    return {it["number"]: failed[it["workload"]] for it in points} if failed else {}


def usable(plan: Plan, decisions: Collection[Decision], samples: list[Sample]) -> list[Sample]:
    """The samples that figures and verdicts may use: of one length, and not rejected."""
    parts = {name: part for name, part in plan.get("targets", {}).items() if "full_length" in part}
    dropped = {
        (target, key_of(it["workload"], it["point"]))
        for target, part in parts.items()
        for numbers in [rejected(plan, target, decisions)]
        for it in part["points"]
        if it["number"] in numbers
    }
    return [it for it in samples if not parts or not (it.is_full_length or (it.target, it.key) in dropped)]


def obstacle(study: Study, plan: Plan, decisions: Collection[Decision], target: str, claim: str) -> str:
    """Why the claim's short samples give no verdict, or none yet. Empty if they do."""
    part, workload = plan.get("targets", {}).get(target), study.claims[claim].workload
    if not part or workload not in _workloads(part):
        return ""
    if claim in part["claims"] and not set(part["claims"][claim]["points"]) & set(part["to_check"]):
        return ""
    last = _latest(decisions, target, workload)
    return last.reason if last else UNCHECKED
