"""The state that a target's drives were in. An SSD can be several times faster once it is trimmed."""

import statistics

from ...module_utils.filesystems import recipes
from ...module_utils.runner.preconditioning import WINDOW
from ..analysis.findings import Place


def in_words(place: Place) -> str:
    """Empty for memory, and for a run that did not record whether its device takes discards."""
    state = place.target.get("precondition")
    if state == "written":
        return "filled twice beforehand, with discard off"
    if state == "steady":
        return f"preconditioned to a steady state{_evidence(place)}, with discard off"
    takes = {block.surroundings.get("device", {}).get("discards") for block in place.blocks} - {None}
    if not takes or place.target.get("backing") != "disk":
        return ""
    if "no" in takes:
        return "takes no discards"
    ran = {block.filesystem for block in place.blocks}
    stacks = {name: it for name, it in place.run.study.filesystems.items() if name in ran and not it.under}
    untrimmed = [name for name, it in stacks.items() if recipes.parse(it.model_dump()).skips_discard]
    return "freshly trimmed for each block" + f" except on {', '.join(untrimmed)}" * bool(untrimmed)


def _evidence(place: Place) -> str:
    """An anonymous run has none, and nor has a pool as a whole."""
    records = place.host.preconditioning.get(place.target["name"])
    if not records or len((drives := records[-1]["drives"])[0]["iops"]) < WINDOW:
        return ""
    rate = statistics.mean(rate for drive in drives for rate in drive["iops"][-WINDOW:])
    return f" ({rate:,.0f} random writes a second for each drive, after {len(drives[0]['iops'])} rounds)"
