"""What must stay the same for the samples of a run to belong together."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, cast

from ...module_utils.errors import FsrigError
from ...module_utils.monitors import MONITORS
from ...module_utils.records import Environment
from ...module_utils.tools import TOOLS, costs
from ...module_utils.tools.command import picked
from ...module_utils.units import format_size
from ..records.migrate import corrected
from ..records.model import Plan, Request
from ..redaction import KNOWN
from ..study.model import Study

_SHOWN = 6
MEMORY_ALIKE = 0.02
# The kernel's arguments that name a machine's own disks or addresses.
NAMES_A_MACHINE = re.compile(r"(?<!\S)(root|resume\w*|BOOT_IMAGE|BOOTIF|ip|rd\.(lvm|md|luks)\.\w+)=\S*")


def _differences(old: Any, new: Any, where: str = "", lead: str = "") -> Iterator[str]:
    """If `lead` names a pool's lead host, `old` is that host's record."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{where}.{key}".lstrip("."), lead)
    elif old != new:
        # Before they are cut short, which would leave a part of a secret that no rule finds.
        old, new = KNOWN.record([old, new], where.rpartition(".")[2])
        if lead:
            yield f"{where} is {str(old)[:120]} there and {str(new)[:120]} here"
        elif old is None or new is None:
            yield f"{where} was {'added' if old is None else 'removed'}"
        else:
            yield f"{where} was {str(old)[:120]} and is now {str(new)[:120]}"


def listed(old: object, new: object) -> str:
    """The differences between two records. Empty if there are none."""
    found = list(_differences(old, new))
    return "; ".join(found[:_SHOWN]) + (f"; and {len(found) - _SHOWN} more" if found[_SHOWN:] else "")


def refuse(name: str, what: str, old: object, new: object) -> None:
    if found := listed(old, new):
        raise FsrigError(
            f'Run "{name}" cannot be resumed, because {what} changed: {found}. '
            "Undo that change, or start a new run under another bench_run."
        )


def require_same_study(name: str, old: Study, new: Study) -> None:
    refuse(name, "the study", defining(old), defining(new))


def defining(study: Study) -> object:
    """The parts of a study that must not change: not the rounds, built-in metrics or descriptions."""
    parts = study.model_dump(mode="json", exclude={"rounds", "source", "guesses", "deviations"})
    for workload in parts["workloads"].values():
        built_in = {*costs.built_in(TOOLS[workload["tool"]], workload)}
        built_in.update(*(MONITORS[name].metrics for name in workload["monitors"]))
        metrics = workload["metrics"] if workload["tool"] == "command" else picked(workload)
        workload["metrics"] = {
            name: it for name, it in metrics.items() if it["pattern"] or name not in built_in
        }
        del workload["kinds"]
        workload["files"] = {name: it["sha256"] for name, it in workload["files"].items()}
    for figure in parts["figures"]:
        del figure["published"]
    for claim in parts["claims"].values():
        del claim["since"], claim["needs"]["optane"]
    return parts


def require_same_meaning(request: Request, study: Study, plan: Plan) -> None:
    """Refuse to add samples to a run that an earlier fsrig measured differently."""
    points = (
        (it["workload"], it["point"], it["settings"])
        for on in plan["targets"].values()
        for it in on["points"]
    )
    if reasons := dict.fromkeys(corrected(request, study, points).values()):
        raise FsrigError(
            f'Run "{request.name}" cannot be resumed, because this version of fsrig measures some of its '
            f"points differently. {' '.join(list(reasons)[:_SHOWN])} Nothing was added, and `fsrig report` "
            "still reads the run. Start a new run under another bench_run."
        )


def require_same_settings(old: Request, new: Request) -> None:
    names = ("study", "scale", "seed", "budget", "pool")
    refuse(
        old.name, "its settings", *({f"bench_{key}": getattr(it, key) for key in names} for it in (old, new))
    )


def require_same_host(name: str, old: Environment, new: Environment) -> None:
    if "kernels" in old:
        new = _as_on_one_kernel(old, new)
    before, now = _essentials(old), _essentials(new)
    for part in ("packages", "tuning"):
        # A later fsrig may record more.
        now[part] = {key: now[part].get(key) for key in before[part]}
    for target in before["targets"].keys() & now["targets"].keys():
        was = old["targets"][target]
        if "other_cpus" in was:
            before["targets"][target]["other_cpus"] = was["other_cpus"]
            now["targets"][target]["other_cpus"] = new["targets"][target].get("other_cpus")
        # Without a recorded identity, the device name identifies a device until the next boot.
        is_named = (
            was["kind"] in ("disk", "pmem") and not was.get("serial") and old["boot_id"] == new["boot_id"]
        )
        if key := "identity" if was.get("identity") else "device" if is_named else None:
            before["targets"][target][key] = was.get(key)
            now["targets"][target][key] = new["targets"][target].get(key)
    refuse(name, "the host", before, now)


def require_alike(lead: str, theirs: Environment, own: Environment) -> None:
    """Check that a host may join a pool: as for resuming, but without machine and device names."""
    first, second = (
        _alike(it) for it in (theirs, _as_on_one_kernel(theirs, own) if "kernels" in theirs else own)
    )
    # Sizes that depend on memory are computed from the lead host's memory.
    if not math.isclose(theirs["memory"], own["memory"], rel_tol=MEMORY_ALIKE):
        first["memory"], second["memory"] = format_size(theirs["memory"]), format_size(own["memory"])
    if found := list(_differences(first, second, lead=lead)):
        raise FsrigError(
            f"This host cannot share rounds with {lead}, because {'; '.join(found[:_SHOWN])}. "
            "Make the hosts match, leave this one out with --limit, or drop bench_pool."
        )


def _alike(environment: Environment) -> dict[str, Any]:
    found = _essentials(environment)
    found["cmdline"] = " ".join(NAMES_A_MACHINE.sub("", found["cmdline"] or "").split())
    for target in found["targets"].values():
        del target["serial"]
    return found


def _as_on_one_kernel(old: Environment, new: Environment) -> Environment:
    """Ignore what depends on the kernel. In a study with kernels, that is checked at each boot."""
    targets = {
        name: {**target, **_only(old["targets"].get(name, {}), "cpus", "other_cpus")}
        for name, target in new["targets"].items()
    }
    cpu = {**old["cpu"], "model": new["cpu"]["model"]}
    kept = _only(old, "kernel", "kernel_build", "cmdline", "tuning")
    return cast(Environment, {**new, **kept, "cpu": cpu, "targets": targets})


def _essentials(environment: Environment) -> dict[str, Any]:
    """What must stay the same on a host. Device names can change at a reboot, and are left out."""
    tool = ("version", "sha256", "patches")
    target = (
        "kind",
        "count",
        "size",
        "model",
        "serial",
        "backing",
        "mode",
        "geometry",
        "cpus",
        "precondition",
    )
    return {
        **_only(environment, "kernel", "kernel_build", "cmdline", "packages", "tuning"),
        "cpu": _only(environment["cpu"], "model", "microcode", "mitigations"),
        "tools": {name: _only(facts, *tool) for name, facts in environment["tools"].items()},
        "targets": {name: _only(facts, *target) for name, facts in environment["targets"].items()},
    }


def _only(record: Mapping[str, object], *keys: str) -> dict[str, object]:
    return {key: record.get(key) for key in keys}
