"""Host settings that a study would change on the control node, beyond fsrig's devices and cgroups."""

from collections.abc import Iterator, Sequence

from ...module_utils.errors import FsrigError
from ...module_utils.linux import knobs
from ...module_utils.sample.context import as_text
from ...module_utils.targets.base import TargetSpec
from ...module_utils.tools import conditions
from ..study.model import Study


def refusals(study: Study, targets: Sequence[TargetSpec]) -> Iterator[str]:
    """For a host that is the control node itself, so its settings are read locally."""
    for name, workload in study.workloads.items():
        for key, typed in conditions.by_key(workload.host).items():
            axis = conditions.axis_in(typed)
            wanted = list(map(as_text, workload.matrix[axis] if axis else [typed]))
            foreign = [it["name"] for it in targets if not conditions.is_own(key, it["kind"])]
            if foreign and not all(_is_in_effect(key, value) for value in wanted):
                on = f' on target "{foreign[0]}", whose device fsrig did not create' * key.startswith(
                    "queue."
                )
                yield (
                    f'Workload "{name}" sets host.{key}, and fsrig never retunes the control node{on}. '
                    "Nothing was changed. Run the study on another host or in the VM, or leave the workload "
                    "out with bench_only."
                )


def _is_in_effect(key: str, value: str) -> bool:
    part, _, name = key.partition(".")
    if part == "queue":
        return False
    try:
        knob = knobs.thp() if part == "thp" else knobs.sysctl(name)
        return knob.has(knob.spelt(knobs.thp_mode(value) if part == "thp" else value))
    except FsrigError:
        return False
