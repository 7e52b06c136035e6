"""A study as a run stored it, checked again and made ready for today's fsrig."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...module_utils import layers
from ...module_utils.errors import FsrigError
from ...module_utils.monitors import MONITORS
from ...module_utils.tools import TOOLS, costs
from . import workloads
from .document import Table
from .load import apply_variables
from .matrix import record_of
from .model import Study, Workload
from .problems import Problems, pick


def read(path: Path, study_of: Callable[[dict[str, Any]], Study]) -> Study | None:
    """None for any other file. A study may be typed as JSON too, but then has no `before_only`."""
    try:
        record = json.loads(path.read_bytes()) if path.suffix == ".json" else {}
        if not any("before_only" in workload for workload in record["workloads"].values()):
            return None
    except (OSError, ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return None
    # A copy of the file may have been edited on purpose.
    record.pop("checksum", None)
    try:
        return study_of(record)
    except ValidationError as error:
        first = error.errors()[0]
        raise FsrigError(
            f"{path} is a run's study that is damaged, or from a later fsrig: "
            f"{'.'.join(map(str, first['loc']))}: {first['msg']}. Restore it, or upgrade fsrig."
        ) from None


def load(saved: Study, file: str, only: object, monitors: object, noise: object) -> Study:
    """The file may have been edited, so repeat the checks that confine mkfs and tools to the target."""
    study, problems = saved.model_copy(deep=True), Problems(file, Table())
    for name, recipe in study.filesystems.items():
        for cause in layers.problems(recipe.model_dump()):
            problems.add(("filesystems", name), cause)
    for name, workload in study.workloads.items():
        with problems.at("workloads", name):
            _bring_up_to_date(workload)
    problems.stop()
    # An optional part that is in the stored study was asked for, so it runs again.
    for part in (*study.workloads.values(), *(it for axis in study.axes for it in axis.values.values())):
        part.optional = False
    apply_variables(study, {name: name for name in study.workloads}, problems, only, monitors, noise)
    for name, workload in study.workloads.items():
        workload.optional = saved.workloads[name].optional
        workload.before_only |= saved.workloads[name].before_only
    for axis, before in zip(study.axes, saved.axes, strict=True):
        for name in axis.values.keys() & before.values.keys():
            axis.values[name].optional = before.values[name].optional
    return study


def _bring_up_to_date(workload: Workload) -> None:
    """Add the metrics that its tool has gained. One that the user picks out by a pattern keeps its name."""
    workload.tool = pick(workload.tool, TOOLS, "a tool of this fsrig")
    workload.monitors = [pick(name, MONITORS, "a monitor of this fsrig") for name in workload.monitors]
    built_in = costs.built_in(TOOLS[workload.tool], record_of(workload))
    workload.metrics |= {
        name: metric for name, metric in workloads.described(built_in).items() if name not in workload.metrics
    }
