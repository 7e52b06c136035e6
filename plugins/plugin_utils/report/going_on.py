"""How to go on with a run that ended with open claims, and how long that takes at its measured pace."""

import itertools
import math
import re
import shlex
import statistics
from collections import defaultdict
from collections.abc import Sequence

from ...module_utils.units import format_time
from ..analysis.findings import Finding
from ..plan import costs, order
from ..plan.pace import provisioning_seconds, wall_seconds
from ..plan.schedule import TIME_MARGIN
from ..records.measured import Measured, MeasuredHost
from ..stats.prospects import MAX_ROUNDS

# The pace of further rounds is the median of so many of the last ones.
RECENT = 3


def advice(run: Measured, findings: Sequence[Finding], command: str = "") -> tuple[str, str]:
    """A sentence, and the line to type. `command` resumes the run. Both are empty if going on is no use."""
    hopeful = [it for it in findings if it.result.more_rounds]
    chosen = hopeful or [
        it
        for it in findings
        if it.result.can_go_on and not any(group.lacks_values for group in it.result.groups)
    ]
    times = [_times(run, host, [it for it in chosen if it.host == host.name]) for host in run.judged]
    if not (more := max((it for it, _ in times), default=0)):
        return "", ""
    minutes = math.ceil(max(run.request.longest_budget + 1, *(it for _, it in times)) / 60)
    setting = "-e bench_budget=" + (f"{minutes}m" if minutes < 600 else f"{math.ceil(minutes / 60)}h")
    time = f"{'about' if hopeful else 'up to'} {format_time(math.ceil(more))}"
    said = f"The undecided claims need {time} more. The run stops as soon as they are decided."
    said += " Samples keep their current length." if run.request.budget else " No sample is shortened."
    if command:
        command = re.sub(r" -e bench_budget=\w\S*", "", command)
        return f"{said} To continue:", f"{command} {setting}"
    name = shlex.quote(f"bench_run={run.request.name}")
    return f"{said} To continue, add this to the run's command:", f"-e {name} {setting}"


def _times(run: Measured, host: MeasuredHost, findings: Sequence[Finding]) -> tuple[float, float]:
    """The time that these claims still need, and a budget for the whole run that leaves them that time."""
    if not findings:
        return 0, 0
    walls = [wall_seconds(it.blocks) for it in (run.hosts if run.request.pool else [host]) if it.blocks]
    groups = order.interleaved(run.study, sorted(host.plan["targets"]))
    more = longest = 0.0
    for group in groups:
        by_round: dict[int, float] = defaultdict(float)
        for block, seconds in itertools.chain(*walls):
            if block.target in group:
                by_round[block.round] += seconds
        if not by_round:
            continue
        a_round = statistics.median(by_round[number] for number in sorted(by_round)[-RECENT:])
        own = [it for it in findings if it.target in group or set(it.target.split("+")) <= set(group)]
        rounds = max((it.result.more_rounds or MAX_ROUNDS for it in own), default=0)
        needed = a_round * math.ceil(rounds / len(walls))
        # In a pool, the longest of the hosts' times is the time that has passed.
        spent = max(sum(seconds for it, seconds in each if it.target in group) for each in walls)
        more, longest = more + needed, max(longest, spent + TIME_MARGIN * (needed + a_round))
    # Groups of targets get equal shares of a budget.
    before = provisioning_seconds(run.request, host.blocks) or 0
    return more, costs.budget_for(before + len(groups) * longest)
