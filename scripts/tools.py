"""The text of docs/tools.md, from the adapters' docstrings, settings and metrics. variables.py writes it."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping

from ansible_collections.fsrig.testbed.plugins.module_utils.monitors import MONITORS
from ansible_collections.fsrig.testbed.plugins.module_utils.tools import TOOLS, costs
from ansible_collections.fsrig.testbed.plugins.module_utils.tools.base import (
    COMMON_METRICS,
    Metric,
    Setting,
    Tool,
)
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.model import Workload
from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.select import label

HEAD = """# Tools

A workload names one of these as its `tool`, and gives its settings under `options` or `matrix`. A claim or a
figure names one of its metrics. A metric that is a *mechanism* holds on emulated storage too.
`make docs` writes this page from the [adapters](adding-a-tool.md).
"""
COMMON = """## Every tool

These cover all of a sample's timed phases together; [the run folder](run-folder.md#a-sample) says when they
are absent.
"""
COSTS = """A tool that counts its operations, or the bytes that it writes, has these [costs](why.md#costs).
"""
WATCHING = """## Monitors

A [monitor](adding-a-tool.md#a-monitor) adds its metrics to those of any tool.
"""
KINDS = {"size": "a size", "time": "a time", "int": "a whole number", "bool": "on or off", "word": "text"}


def table(heads: list[str], rows: Iterable[tuple[str, tuple[str, ...]]]) -> str:
    """Names whose other cells are the same share a row."""
    names: dict[tuple[str, ...], list[str]] = {}
    for name, cells in rows:
        names.setdefault(cells, []).append(f"`{name}`")
    lines = [f"| {' | '.join([', '.join(same), *cells])} |" for cells, same in names.items()]
    return "\n".join([f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", *lines, ""]) if lines else ""


def setting_cells(name: str, setting: Setting) -> tuple[str, str]:
    takes = ", ".join(f"`{word}`" for word in setting.choices) or KINDS[setting.kind]
    typed = label(Workload(tool="", kinds={name: setting.kind}), name, setting.default)
    return takes, "" if setting.default is None else f"`{typed}`"


def metrics_table(metrics: Mapping[str, Metric]) -> str:
    rows = ((name, (it.unit, it.better or "", "yes" * it.mechanism)) for name, it in metrics.items())
    return table(["Metric", "Unit", "Better", "Mechanism"], rows)


def summary(adapter: type) -> str:
    return f"{inspect.getdoc(inspect.getmodule(adapter))}\n"


def section(tool: type[Tool]) -> str:
    prose = f"{inspect.cleandoc(tool.__doc__).strip()}\n" if tool.__doc__ else ""
    writes = " It counts the bytes that it writes." * tool.counts_writes
    counts = f"An operation is {tool.operation}.{writes}\n" * bool(tool.operation)
    settings = ((name, setting_cells(name, it)) for name, it in tool.settings.items())
    tables = table(["Setting", "Takes", "Default"], settings), metrics_table(tool.metrics)
    return "\n".join(filter(None, [f"## {tool.name}\n", summary(tool), prose, counts, *tables]))


def page() -> str:
    index = ", ".join(f"[`{name}`](#{name})" for name in sorted(TOOLS)) + "\n"
    tools = [section(TOOLS[name]) for name in sorted(TOOLS)]
    monitors = [f"### {name}\n\n{summary(it)}\n{metrics_table(it.metrics)}" for name, it in MONITORS.items()]
    return "\n".join(
        [
            HEAD,
            index,
            COMMON,
            metrics_table({**COMMON_METRICS, **costs.SPACE}),
            COSTS,
            metrics_table(costs.METRICS),
            *tools,
            WATCHING,
            *monitors,
        ]
    )
