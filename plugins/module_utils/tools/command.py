"""Any shell command, with its metrics picked out of its output by pattern."""

from __future__ import annotations

import re
from typing import Any, Mapping

from .base import Metric, SampleError, Settings, Tool, Values


def parse(output: str, metrics: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    """Each pattern's first group, in its last match: a summary follows the progress lines."""
    values = {}
    for name, metric in metrics.items():
        if metric.get("pattern"):
            matches = list(re.finditer(metric["pattern"], output, re.MULTILINE))
            if not matches:
                raise SampleError(f"The output has no match for the pattern of {name}: {metric['pattern']}")
            match = matches[-1]
            text = match[1 if match.re.groups else 0]
            try:
                values[name] = float(text)
            except (TypeError, ValueError):
                raise SampleError(f'The pattern of {name} found "{text}", which is not a number.') from None
    return values


class Command(Tool):
    name = "command"
    metrics = {"elapsed": Metric("s", "lower")}
    takes_other_settings = True

    @classmethod
    def check(cls, workload: Mapping[str, Any], settings: Settings) -> list[str]:
        problems = [] if workload.get("run") else ["The command tool needs `run`: the command to measure."]
        if workload.get("options"):
            problems.append("The command tool has no `options`. Put the values under `env`.")
        return problems

    def measure(self) -> Values:
        context = self.context
        with context.timed():
            # A failure anywhere in a script or a pipeline fails the sample.
            result = context.run(
                ["bash", "-eo", "pipefail", "-c", context.workload["run"]], env=context.variables()
            )
        return {
            "elapsed": result.seconds,
            **parse(f"{result.stderr}\n{result.stdout}", context.workload["metrics"]),
        }
