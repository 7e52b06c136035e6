"""The points at which format 1 measured something else than fsrig does now."""

from collections import Counter
from collections.abc import Iterable

from ...module_utils.records import Point, Settings
from ...module_utils.tools import TOOLS
from ..study import variants
from ..study.matrix import record_of
from ..study.model import Study
from .model import key_of


def corrected(study: Study, points: Iterable[tuple[str, Point, Settings]]) -> dict[tuple[object, ...], str]:
    """The reason, by variant and the key of the point. Each point comes with its workload's name."""
    records = {name: record_of(workload) for name, workload in study.workloads.items()}
    sharing = Counter(each["tool"] for each in records.values() if each["block"] == "shared")
    for each in records.values():
        # No other workload can have touched its files, which the tool cannot tell from this one alone.
        if each["block"] == "shared" and sharing[each["tool"]] == 1:
            each["block"] = "own"
    found: dict[tuple[object, ...], str] = {}
    for name, point, settings in points:
        tool = TOOLS[study.workloads[name].tool]
        for variant in variants.of(study, name):
            if reason := tool.corrected(records[name], settings, study.filesystems[variant.filesystem].type):
                found[variant, key_of(name, point)] = f"{name}: {reason.rstrip('.')}."
    return found
