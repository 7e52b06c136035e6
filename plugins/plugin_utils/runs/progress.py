"""How far a host has got, and whether it measured everything."""

from collections import Counter

from ...module_utils.units import format_time
from ..plan import planner
from ..records.decisions import Decision
from ..records.model import Block, Task
from ..redaction import KNOWN
from ..terminal.update import Update
from ..verdicts import full_length, wording
from ..verdicts.groups import value_of
from ..verdicts.judging import CONTRADICTED, HOLDS
from .run import HostRun, Run

_MEASURED = ("ok", "skipped", "too-fast")


def current_task(host: HostRun, block: Block) -> Task | None:
    """The runner goes in order, so this is the first task without a result."""
    taken = {sample.id for sample in host.samples if sample.block == block.id}
    return next((task for task in block.tasks if task.id not in taken), None)


def describe(run: Run, host: HostRun) -> str:
    """Samples done, the current point, the latest value and the time left, on one line."""
    if host.finished:
        return f"{host.name}: finished, {wording.count(len(host.counted), 'sample')}"
    if host.lacking or not host.plan:
        said = wording.count(len(host.counted), "sample") if host.has_measured else "not ready to measure yet"
        return f"{host.name}: {said}"
    state = planner.progress(host.schedule())
    done, total, now, latest = state["done"], state["total"], _now(run, host), _latest(run, host)
    whose = "the pool's " * run.request.pool
    about = "at most" if host.plan["stop"]["settles"] else "about"
    left = f"{about} {format_time(round(state['seconds_left']))} left" if done < total else "done"
    parts = [
        f"{host.name}: {done} of {whose}{wording.count(total, 'sample')}",
        now,
        latest and f"last: {latest}",
        left,
    ]
    line = Update("; ".join(filter(None, parts)))
    line.host, line.done, line.total = host.name, done, total
    line.now, line.latest, line.left = now, latest, left
    return line


def announcement(run: Run, host: HostRun, decision: Decision) -> str:
    """The verdict that a decision gave. Empty if it gave none."""
    if full_length.is_check(decision):
        return decision.reason and f"{'pool' if run.request.pool else host.name}: {decision.reason}"
    if not (verdict := {HOLDS: "holds", CONTRADICTED: "is contradicted"}.get(decision.outcome)):
        return ""
    emulated = " (emulated)" * bool(host.environment["targets"][decision.target].get("emulated"))
    where = f"{'pool' if run.request.pool else host.name}: after round {decision.round}"
    return f'{where}, the claim "{decision.claim}" {verdict} on {decision.target}{emulated}.'


def _now(run: Run, host: HostRun) -> str:
    block = host.open_block
    task = block and current_task(host, block)
    if not block or not task:
        return ""
    point = wording.point_label(run.study, task.workload, task.point)
    return f"round {block.round}, {block.variant.name} on {block.target}: {task.workload} {point}".strip()


def _latest(run: Run, host: HostRun) -> str:
    """The newest sample's value, flags and point. A metric that a claim names is preferred."""
    sample = next((each for each in reversed(host.samples) if each.status != "skipped"), None)
    if sample is None:
        return ""
    metrics = run.study.workloads[sample.workload].metrics
    claimed = [claim.metric for claim in run.study.claims.values() if claim.workload == sample.workload]
    values = (
        f"{name} {wording.amount(value, metrics[name].unit)}"
        for name in [*claimed, *metrics]
        if name in metrics and (value := value_of(sample, name)) is not None
    )
    point = wording.point_label(run.study, sample.workload, sample.point)
    target = host.environment.get("targets", {}).get(sample.target)
    emulated = ["emulated"] if target and target.get("emulated") else []
    about = [*sample.flags, *emulated, f"{sample.variant.name}: {sample.workload} {point}".strip()]
    return f"{next(values, f'sample {sample.status}')} ({', '.join(about)})"


def gaps(host: HostRun) -> list[str]:
    """The samples that were planned and not measured, by cause."""
    crashed = {(sample.variant, sample.key) for sample in host.samples if sample.status == "crashed"}
    causes: Counter[str] = Counter()
    for sample in host.counted:
        given_up = sample.status == "skipped" and (sample.variant, sample.key) in crashed
        if sample.status not in _MEASURED or given_up:
            causes[f"{sample.status}: {KNOWN.hide(sample.reason)[:300]}"] += 1
        elif "monitor-failed" in sample.flags:
            causes[f"without their monitor: {KNOWN.hide(sample.flags['monitor-failed'])[:300]}"] += 1
    found = [f"{wording.count(many, 'sample')} {cause}" for cause, many in causes.most_common(5)]
    if host.finished and not any(sample.status == "ok" for sample in host.shared):
        reasons = dict.fromkeys(sample.reason for sample in host.counted if sample.status in _MEASURED)
        found.append(" ".join(["No sample gave a value.", *list(reasons)[:3]]))
    return found
