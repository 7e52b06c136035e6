"""From what a role needs to the package names of the host's distribution."""

from __future__ import annotations

DOCUMENTATION = """
name: packages
short_description: The packages that meet some needs on a host
description: Looks the needs up in the fsrig role's vars file for the distribution.
positional: host
options:
  _input: {description: "Needs, such as xfs or fio-build.", type: list, required: true}
  host: {description: The fact fsrig_host., type: dict, required: true}
author: The fsrig developers
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

_VARS = Path(__file__).resolve().parents[2] / "roles/fsrig/vars"


def _release(text: str) -> list[int]:
    """Debian's testing has no number, and is newer than any that has."""
    return [int(part) for part in text.split(".") if part.isdigit()] or [999]


def packages(needs: Iterable[str], host: Mapping[str, Any]) -> list[str]:
    system = host["os"]
    if system["family"] == "other":
        return []
    files = [system["family"], *(["Ubuntu"] if system["id"] == "ubuntu" else [])]
    lists = [yaml_load((_VARS / f"{name}.yml").read_text()) for name in files]
    table = {need: names for each in lists for need, names in each["fsrig_packages"].items()}
    names = [name for need in needs for name in table[need]]
    for since, renamed in lists[-1]["fsrig_renamed"].items():
        if _release(system["version"]) >= _release(since):
            names = [renamed.get(name, name) for name in names]
    return sorted({name.replace("KERNEL", host["kernel"]) for name in names})


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"packages": packages}
