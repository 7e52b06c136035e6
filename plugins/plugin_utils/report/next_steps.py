"""The commands that confirm a step and bisect it, and the one-point study that both run."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.boot.arguments import MARK
from ...module_utils.errors import FsrigError
from ...module_utils.files import read_json
from ...module_utils.records import BootedKernel
from ..analysis.findings import Place
from ..analysis.history import Result
from ..analysis.levels import Step
from ..records.folder import HostFolder
from ..study import kernels, schema
from ..study.model import Claim, Expect, Kernel, Study

_ROLE_KEYS = ("package", "file", "release", "source", "ref", "patches", "config", "args", "args_remove")


@dataclass(frozen=True)
class Where:
    """What the commands need, and no run records."""

    inventory: str
    tree: str


@dataclass
class Commands:
    study: Study
    confirm: str
    bisect: str
    note: str


def commands(
    result: Result, step: Step, sides: tuple[Place, Place], margin: float, file: Path, where: Where
) -> Commands:
    """`file` is where the study will be saved."""
    request, name = sides[1].run.request, str(result.point.get("kernel", ""))
    study = _at_one_point(sides[1].run.study, result)
    booted = [_booted(side, name) for side in sides]
    hosts = request.hosts[0] if request.pool else sides[1].host.name
    target = ["-i", where.inventory, "-l", hosts]
    playbook = ["ansible-playbook", "fsrig.testbed.bench", *target, "-e", f"bench_scale={request.scale}"]
    # Ansible splits an -e at spaces, and removes the quotes.
    playbook += ["-e", f"bench_study={shlex.quote(str(file))}"]
    playbook += ["-e", f"bench_results={shlex.quote(str(file.parent))}"]
    if booted[0] == booted[1]:
        study.kernels = {name: sides[1].run.study.kernels[name]} if name else {}
        note = "The kernel did not change, so there is nothing to bisect. This measures the point again."
        return Commands(study, shlex.join(playbook), "", note)
    before, after = _kernels(sides, booted, name)
    reboot, confirm, notes = ["-e", "fsrig_allow_reboot=true"], "", []
    if before == after:
        notes.append("The runs do not record how to boot the earlier kernel. Name a git `ref` in `kernels`.")
    else:
        study.kernels = {"before": before, "after": after}
        study.claims = {"step": _claim(result, step, margin)}
        confirm = shlex.join([*playbook, *reboot])
    if step.change is None or booted[0][:2] == booted[1][:2]:
        return Commands(
            study, confirm, "", " ".join([*notes, "It cannot be bisected by its value or commit."])
        )
    good, bad = (kernel.ref or _ref_of(*it[:2]) for kernel, it in zip((before, after), booted, strict=True))
    if good == bad or not (good and bad):
        good, bad = "OLD", "NEW"
        notes.append("Replace OLD and NEW with the commits of the two kernels.")
    bisect = ["fsrig", "bisect", str(file), "--metric", result.name, "--scale", request.scale]
    bisect += ["--kernel", "after"] * bool(confirm and (after.source or after.args or after.args_remove))
    bisect += ["--tree", after.source if after.ref else where.tree, "--good", good, "--bad", bad]
    return Commands(study, confirm, shlex.join([*bisect, *target, *reboot]), " ".join(notes))


def _at_one_point(whole: Study, result: Result) -> Study:
    study = whole.model_copy(deep=True)
    workload, filesystem = study.workloads[result.workload], str(result.point["filesystem"])
    workload.matrix = {axis: [result.point[axis]] for axis in workload.matrix}
    workload.filesystems = []
    study.workloads, study.filesystems = (
        {result.workload: workload},
        {filesystem: study.filesystems[filesystem]},
    )
    study.filesystems[filesystem].kernels = []
    for axis in study.axes:
        axis.keep([str(result.point[axis.name])])
    study.name, study.title = f"{study.name}-step", f"A step in {result.label}"
    study.kernels, study.claims, study.figures = {}, {}, []
    return study


def _claim(result: Result, step: Step, margin: float) -> Claim:
    """It holds if the step is real."""
    has_risen = step.change > 0 if step.change else result.metric.better == "lower"
    expect = (
        Expect(kind="ratio", low=1 + margin) if has_risen else Expect(kind="ratio", high=1 / (1 + margin))
    )
    return Claim(
        says=f"{result.name} is {'higher' if has_risen else 'lower'} on the kernel after the step.",
        workload=result.workload,
        metric=result.name,
        compare={"kernel": ("after", "before")},
        expect=expect,
    )


def _booted(place: Place, name: str) -> tuple[str, str, str]:
    """The kernel's release, build and command line."""
    environment = place.host.environment
    record: BootedKernel = environment.get("kernels", {}).get(name) or {
        key: environment[key] for key in ("kernel", "kernel_build", "cmdline")
    }  # type: ignore[assignment]
    words = [it for it in record.get("cmdline", "").split() if not it.startswith("BOOT_IMAGE=")]
    return record.get("kernel", ""), record.get("kernel_build", ""), " ".join(words)


def _kernels(sides: tuple[Place, Place], booted: list[tuple[str, str, str]], name: str) -> list[Kernel]:
    """Each run's kernel, named so that it stays the same when a branch or a metapackage moves on."""
    found = []
    for side, (release, _, _) in zip(sides, booted, strict=True):
        kernel = side.run.study.kernels[name].model_copy() if name else _of_role(side)
        if kernel.ref:
            kernel.ref = kernel.identity or kernel.ref
        elif kernel.package:
            kernel.package = f"linux-image-{release}"
        elif not (kernel.source or kernel.file):
            kernel.release = release
        kernel.identity, kernel.optional = "", False
        found.append(kernel)
    old, new = (it[2].split() for it in booted)
    if not any(word.startswith(MARK) for word in (*old, *new)):
        # The host's own command line has changed, so the earlier kernel gets the earlier one back.
        found[0].args = " ".join(word for word in old if word not in new)
        found[0].args_remove = " ".join(word for word in new if word not in old)
    return found


def _of_role(place: Place) -> Kernel:
    """What the kernel role's variables asked for. Their paths start at the current folder."""
    settings = read_json(HostFolder(place.run.path, place.host.name).path / "settings.json", {})
    given = {key: settings[f"kernel_{key}"] for key in _ROLE_KEYS if settings.get(f"kernel_{key}")}
    try:
        return kernels.build(schema.Kernel.model_validate(given), Path.cwd())
    except (FsrigError, ValueError):
        # Such as a patch that is gone. Two of these are equal, so no command is offered.
        return Kernel(source="unknown")


def _ref_of(release: str, build: str) -> str:
    """The commit or upstream tag that a kernel's version names."""
    if commit := re.search(r"-g([0-9a-f]{12,})", release):
        return commit[1]
    version = re.search(r"Debian (\d+\.\d+)(\.\d+)?()", build) or re.match(
        r"(\d+\.\d+)(\.\d+)?(-rc\d+)?", release
    )
    if not version:
        return ""
    return f"v{version[1]}{version[2] if version[2] not in (None, '.0') else ''}{version[3] or ''}"
