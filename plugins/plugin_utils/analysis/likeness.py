"""Whether two runs measured the same thing, and what differs around them."""

import math
from collections.abc import Mapping, Sequence

from ..study.model import Study
from ..study.withheld import could_be
from ..verdicts import wording
from . import machine
from .findings import Place

# A name, its values before, and its value after.
Difference = tuple[str, str, str]
Facts = dict[str, object]

MOST_OPTIONS = 20
# These keys select points, or say how results are read or shown. They do not change what is measured.
_SELECTING = {"matrix", "filesystems", "optional", "before_only", "per_core"}
_INCIDENTAL = {*_SELECTING, "metrics", "monitors", "timeout", "estimate", "step_estimates", "kinds"}
_OF_HOST = ("processor", "layout", "virtual machine")
_OF_TARGET = ("kind", "number of devices", "model", "backing", "emulated", "DAX", "geometry", "precondition")


class About(float):
    """A size that may differ a little between boots, such as the memory that the kernel leaves."""


def hardware(place: Place) -> Facts:
    environment = place.host.environment
    host, target = machine.host_facts(environment), machine.target_facts(place.target)
    # Reinstalling a host changes its machine id, and DHCP may change its name. Either one identifies it.
    names = frozenset(filter(None, (environment.get("hostname"), environment.get("machine_id"))))
    return {
        "machine": names,
        **{name: host.get(name) for name in _OF_HOST},
        "memory": About(environment.get("memory") or 0),
        **{f"target {name}": target.get(name) for name in _OF_TARGET},
        "target size": About(place.target.get("size") or 0),
    }


def definition(study: Study, workload_name: str, metrics: Sequence[str]) -> Facts:
    workload = study.workloads[workload_name]
    flat: Facts = {"axes": sorted(workload.matrix)}
    # A shipped script or a program may read the data without the workload naming it.
    if study.data and (workload.files or study.programs or "FSRIG_DATA" in workload.model_dump_json()):
        flat |= {f"data.{name}": it.sha256 for name, it in study.data.items()}
    for name, value in workload:
        if name not in _INCIDENTAL:
            flat |= (
                {f"{name}.{key}": it for key, it in value.items()}
                if isinstance(value, dict)
                else {name: value}
            )
    return flat | {f"metrics.{it}": workload.metrics[it].model_dump(exclude_defaults=True) for it in metrics}


def unlike(one: Facts, other: Facts) -> list[str]:
    """The names of the facts that differ."""
    if one == other:
        return []
    return [name for name in one | other if not _is_alike(one.get(name), other.get(name))]


def _is_alike(one: object, other: object) -> bool:
    if isinstance(one, About) and isinstance(other, About):
        return math.isclose(one, other, rel_tol=0.03)
    if isinstance(one, frozenset) and isinstance(other, frozenset):
        return bool(one & other) or one == other
    return one == other or could_be(one, other)


def settings(place: Place, workload: str) -> Facts:
    """One definition can give two settings: a size follows the host, and a budget shortens a sample."""
    found: dict[str, set[str]] = {}
    for block in place.blocks:
        for task in block.tasks:
            for name in task.settings.keys() - task.point.keys() if task.workload == workload else []:
                label = wording.value_label(place.run.study, workload, name, task.settings[name])
                found.setdefault(f"{workload} {name}", set()).add(label)
    return {name: sorted(labels) for name, labels in sorted(found.items())}


def drive_state(place: Place) -> Facts:
    return {"target precondition": place.target.get("precondition")}


def recipes(place: Place) -> Facts:
    return {
        f"filesystem {name}": recipe.model_dump(exclude_defaults=True, exclude={"optional", "kernels"})
        for name, recipe in place.run.study.filesystems.items()
    }


def environment(old: Sequence[Place], new: Place) -> list[Difference]:
    return differences([_environment(it) for it in old], _environment(new)) + _chosen(old, new)


def _environment(place: Place) -> Facts:
    recorded = place.host.environment
    facts: Facts = {"scale": place.run.request.scale, "fsrig": place.run.request.fsrig}
    facts |= machine.host_facts(recorded)
    facts |= {f"target {name}": value for name, value in machine.target_facts(place.target).items()}
    facts |= recipes(place)
    for block in place.blocks:
        if block.mounted.get("options"):
            facts[f"mount options of {block.variant.name}"] = block.mounted["options"]
    return facts | {f"mitigation {name}": value for name, value in machine.mitigations(recorded).items()}


def _chosen(old: Sequence[Place], new: Place) -> list[Difference]:
    """Differences in host settings, mkfs features and kernel config, where every run recorded them."""
    *before, after = (
        it.settings
        | {f"mkfs of {name}: {key}": own[key] for name, own in it.features.items() for key in own}
        | machine.other_software(it.host.environment)
        for it in (*old, new)
    )
    found = [it for it in differences(before, after) if all(it[0] in facts for facts in (*before, after))]
    for kernel in new.run.study.kernels or [""]:
        *before, after = (machine.config_options(it.host.config(kernel)) for it in (*old, new))
        if after and all(before):
            options, of = differences(before, after), kernel and f" ({kernel})"
            found += [(name + of, one, other) for name, one, other in options[:MOST_OPTIONS]]
            if more := options[MOST_OPTIONS:]:
                found.append((f"{len(more)} more options of the config", "see kernels/ in A", "and in B"))
    return found


def differences(old: Sequence[Mapping[str, object]], new: Mapping[str, object]) -> list[Difference]:
    """Everything that is not the same in all of them."""
    return [
        (
            name,
            " | ".join(dict.fromkeys(machine.as_text(a.get(name)) for a in old)),
            machine.as_text(new.get(name)),
        )
        for name in dict.fromkeys(name for facts in (*old, new) for name in facts)
        if any(a.get(name) != new.get(name) for a in old)
    ]
