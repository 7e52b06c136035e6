"""How a rerun's host differs from the original's, and the commands that would make its software the same."""

import json
import math
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.boot import arguments
from ...module_utils.linux.software import UNPACKAGED
from ...module_utils.records import Environment
from ...module_utils.units import format_size
from ..analysis.machine import as_text
from ..plan.needs import programs
from ..redaction import Secrets
from ..study.model import Study
from . import consistency, given

_KERNEL_SOURCE = ("package", "file", "release", "source", "ref", "patches", "config", "modules")


@dataclass(frozen=True)
class Difference:
    name: str
    original: str
    here: str

    def __str__(self) -> str:
        return f"{self.name}: {self.original} in the original, {self.here} here"


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[Difference]:
    """What only one side has recorded is unknown, and so no difference."""
    return [
        Difference(name, as_text(old[name]) or "none", as_text(new[name]) or "none")
        for name in old
        if name in new and old[name] != new[name]
    ]


def _packages(environment: Environment) -> dict[str, str]:
    return environment["packages"] | environment.get("software", {})


def in_packages(old: Environment, new: Environment) -> list[Difference]:
    before, now = _packages(old), _packages(new)
    if "software" in old and "software" in new:
        # A program that one side has from no package, and the other has from a package or lacks.
        for name in (name for name in before.keys() ^ now.keys() if name.endswith(UNPACKAGED)):
            before, now = {name: ""} | before, {name: ""} | now
    return _differing(before, now)


def notes(old: Environment, new: Environment) -> list[str]:
    """For a resumed run. Only a change in the study's own packages stops it."""
    return [
        f"{it.name} was {it.original} when the run began, and {it.here} when it was resumed."
        for it in in_packages(old, new)
    ]


class Rerun:
    """One host of a rerun, beside the original's. The settings are the variables that each was given."""

    def __init__(
        self, study: Study, original: Any, environment: Environment, settings: Mapping[str, Any], files: Path
    ) -> None:
        """`original` and `files` are what `given.inherit` has saved."""
        self.study, self.new, self.new_settings, self.files = study, environment, settings, files
        self.old: Environment = original["environment"]
        self.old_settings, self.old_host = original["settings"], original["host"]

    @property
    def software(self) -> list[Difference]:
        found = _differing(*({"system": it["os"]["name"]} for it in (self.old, self.new))) + self._kernel
        if any(self._arguments):
            found.append(Difference("kernel arguments", *(" ".join(it) or "none" for it in self._arguments)))
        return found + self._tools + self._packages

    @property
    def _packages(self) -> list[Difference]:
        """A rerun of a part of the study may not use all of the original's programs."""
        used = programs(self.study, {it["kind"] for it in self.new["targets"].values()}, Secrets())
        found = in_packages(self.old, self.new)
        return [it for it in found if UNPACKAGED not in it.name or it.name.removesuffix(UNPACKAGED) in used]

    @property
    def machine(self) -> list[Difference]:
        old, new = _machine(self.old), _machine(self.new)
        if math.isclose(self.old["memory"], self.new["memory"], rel_tol=consistency.MEMORY_ALIKE):
            del old["memory"]
        return _differing(old, new)

    @property
    def _kernel(self) -> list[Difference]:
        """A study's kernel that brings its own image does not depend on the host's."""
        kernels = self.study.kernels.values()
        if kernels and all(it.package or it.file or it.release or it.source for it in kernels):
            return []
        return _differing(
            *({"kernel": f"{it['kernel']} {it['kernel_build']}"} for it in (self.old, self.new))
        )

    @property
    def _arguments(self) -> tuple[list[str], list[str]]:
        """The kernel's arguments that only the original has, and those that only this host has."""
        old, new = (_own_arguments(it["cmdline"]) for it in (self.old, self.new))
        return [word for word in old if word not in new], [word for word in new if word not in old]

    @property
    def _tools(self) -> list[Difference]:
        return _differing(_tools(self.old), _tools(self.new))

    def remedies(self) -> Iterator[str]:
        """What to do or type for each difference in software."""
        if self.old["os"]["name"] != self.new["os"]["name"]:
            yield f"Install {self.old['os']['name']} on the host."
            return
        versions = {it.name: it.original for it in self._packages}
        if packaged := [item for item in versions.items() if not item[0].endswith(UNPACKAGED)]:
            is_apt = self.new["os"]["family"] == "Debian"
            install = ["apt-get", "install", "--allow-downgrades"] if is_apt else ["dnf", "install"]
            install += map(("=" if is_apt else "-").join, packaged)
            yield f"On the host: {shlex.join(install)}"
        for name in (name.removesuffix(UNPACKAGED) for name in versions if name.endswith(UNPACKAGED)):
            yield f"On the host, put the same {name} first on root's PATH as the original had."
        if kernel := self._kernel_variables():
            yield f"Add to the playbook: -e {shlex.quote(json.dumps(kernel | {'fsrig_allow_reboot': True}))}"
        for name in dict.fromkeys(it.name.partition(" (")[0] for it in self._tools):
            yield f"Use the original's {name}" + (": leave out each -e fio_*." if name == "fio" else ".")

    def _kernel_variables(self) -> dict[str, object]:
        found: dict[str, Any] = {}
        if self._kernel:
            names = [f"kernel_{name}" for name in _KERNEL_SOURCE]
            found = {name: value for name in names if (value := self.old_settings.get(name))}
            found = found or self._packaged_kernel()
            if "kernel_patches" in found:
                found["kernel_patches"] = list(map(self._shipped, given.paths(found["kernel_patches"])))
            # The role takes one kernel, so this host's own choice must go.
            found = {name: type(it)() for name in names if (it := self.new_settings.get(name))} | found
        missing, extra = self._arguments
        if missing or extra:
            added, removed = (
                it if isinstance(it, list) else str(it or "").split()
                for it in map(self.new_settings.get, ("kernel_args", "kernel_args_remove"))
            )
            found["kernel_args"] = " ".join([word for word in added if word not in extra] + missing)
            found["kernel_args_remove"] = " ".join(removed + [word for word in extra if word not in added])
        return found

    def _packaged_kernel(self) -> dict[str, Any]:
        if self.old["os"]["family"] != "Debian":
            return {"kernel_release": self.old["kernel"]}
        # Debian's kernels name their package's version, which can change under one release.
        version = re.search(r"Debian (\d\S+)", self.old["kernel_build"])
        return {"kernel_package": f"linux-image-{self.old['kernel']}" + (f"={version[1]}" if version else "")}

    def _shipped(self, patch: str) -> str:
        """Where the patch is in the original's folder, if it is there."""
        found = (it for it in self.files.glob(f"{given.FOLDER}/*/*") if it.name == Path(patch).name)
        return next((f"ORIGINAL/hosts/{self.old_host}/{it.relative_to(self.files)}" for it in found), patch)


def _own_arguments(cmdline: str) -> list[str]:
    """Without those that name a machine's disks or addresses, and those that fsrig adds by itself."""
    words = consistency.NAMES_A_MACHINE.sub("", cmdline).split()
    return [
        it for it in words if not it.startswith(("fsrig.", "memmap=")) and it not in arguments.FOR_RECOVERY
    ]


def _tools(environment: Environment) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, tool in environment["tools"].items():
        patches = [f"{it['name']} ({it.get('sha256', '')[:12]})" for it in tool.get("patches", [])]
        found[name] = tool.get("version")
        if name == "fio":
            found |= {
                "fio (source)": tool.get("source_id", "system")[:12],
                "fio (patches)": ", ".join(patches),
            }
    return found


def _machine(environment: Environment) -> dict[str, object]:
    cpu, targets = environment["cpu"], environment["targets"].values()
    return {
        "processor": cpu["model"],
        "microcode": cpu["microcode"],
        "memory": format_size(environment["memory"]),
        "CPUs for each target": sorted({len(it["cpus"]) for it in targets}),
        **{f"CPU {name}": value for name, value in environment["tuning"].items()},
        "mitigations that are on": sorted(
            it for it, state in cpu["mitigations"].items() if "Mitigation" in state
        ),
        "precondition": sorted({it.get("precondition", "none") for it in targets}),
        "storage": sorted({f"{it['kind']} {it['model']}".strip() for it in targets}),
    }
