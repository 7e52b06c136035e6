"""The page of tools and monitors, from their docstrings, settings and metrics."""

import inspect
from collections.abc import Iterable, Mapping

from ansible_collections.fsrig.testbed.plugins.module_utils.monitors import MONITORS
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS, costs, course
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import (
    COMMON_METRICS,
    Metric,
    Setting,
    Tool,
)
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Workload
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.select import label

from . import joined

HEAD = """# Tools and monitors

A workload names a `tool`, and gives its settings under `options` or `matrix`. Each setting is
shown with its default, or with what it takes.
Each metric has its unit, and whether `higher` or `lower` is better. A
`mechanism` is not a timing, so it holds on emulated storage too. `make docs` writes this page
from the code.

## Every tool
"""
COMMON = """`cpu_load` is the whole host's, with 100% for one busy CPU. Traffic is summed over the target's
devices at the bottom of the stack, so a mirror doubles `device_written`. It is absent if one of
them, such as a `brd`, counts no I/O. `space_used` is what the filesystem gained during the sample,
once synced. A tool that counts its operations or bytes also has these costs:
"""
COSTS = """`write_amplification` is the bytes that those devices received, over those that the tool wrote.
`cpu_per_op` includes kernel threads, a FUSE server and the tool's start, and `switches_per_op` is
the whole host's. A cost that would be untrue, as when the writes are still in the cache, is absent,
with the reason.
"""
COURSE = """A tool that has intervals also gives the course of a sample, after any warm-up:
"""
INTERVALS = """Over the throughput in each whole second, these are the standard deviation over the mean, the
lowest over the mean, and the last third over the first. A second in which nothing was done counts
as 0. They need a `runtime` of 8 s or more, and a budget never shortens a workload that has a claim on
them. A fio sample under 12 s has intervals of a twelfth of its length, and a job with logs of
its own has no course.
"""
WATCHING = """## Monitors

A monitor would disturb a timing, so fsrig repeats the sample for it, untimed. Name it in a
workload's `monitors`, or in `bench_monitors`. If a monitor fails, the sample keeps its timing
and is flagged.
"""
KINDS = {"size": "a size", "time": "a time", "int": "a number", "bool": "on or off", "word": "text"}
# Its own page explains its many settings and metrics.
LISTED_ELSEWHERE = "fio"


def listing(head: str, items: Iterable[tuple[str, str]]) -> str:
    """Names with the same remark share it."""
    names: dict[str, list[str]] = {}
    for name, remark in items:
        names.setdefault(remark, []).append(f"`{name}`")
    parts = [f"{', '.join(same)} ({remark})" for remark, same in names.items()]
    return f"- **{head}:** {'; '.join(parts)}\n" if parts else ""


def default(name: str, setting: Setting) -> str:
    if setting.default is None:
        return " or ".join(setting.choices) or KINDS[setting.kind]
    typed = label(Workload(tool="", kinds={name: setting.kind}), name, setting.default)
    others = [it for it in setting.choices if it != typed]
    return typed + f"; or {', '.join(others)}" * bool(others)


def metrics(found: Mapping[str, Metric]) -> str:
    remarks = {name: (it.unit, it.better, "mechanism" * it.mechanism) for name, it in found.items()}
    return listing("Metrics", ((name, ", ".join(filter(None, it))) for name, it in remarks.items()))


def prose(adapter: type) -> str:
    return joined(inspect.getdoc(inspect.getmodule(adapter)) or "", inspect.cleandoc(adapter.__doc__ or ""))


def section(tool: type[Tool]) -> str:
    settings = listing("Settings", ((name, default(name, it)) for name, it in tool.settings.items()))
    lists = (settings + metrics(tool.metrics)) * (tool.name != LISTED_ELSEWHERE)
    writes = "; it also counts the bytes written" * tool.counts_writes
    writes += ". The tool has intervals" * tool.has_intervals
    counts = f"- **An operation** is {tool.operation}{writes}\n" * bool(tool.operation)
    return joined(f"## {tool.name}", prose(tool), lists + counts)


def page() -> str:
    return joined(
        HEAD,
        metrics({**COMMON_METRICS, **costs.SPACE}),
        COMMON,
        metrics(costs.METRICS),
        COSTS,
        COURSE,
        metrics(course.METRICS),
        INTERVALS,
        *(section(TOOLS[name]) for name in sorted(TOOLS)),
        WATCHING,
        *(joined(f"### {name}", prose(it), metrics(it.metrics)) for name, it in MONITORS.items()),
    )
