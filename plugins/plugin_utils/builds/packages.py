"""From what a role needs to the package names of the host's distribution."""

from collections.abc import Iterable
from pathlib import Path
from typing import NotRequired, TypedDict

from ansible.module_utils.common.validation import check_type_dict
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils.errors import FsrigError
from ...module_utils.filesystems import FILESYSTEMS
from ...module_utils.layers import LAYERS
from ...module_utils.linux.package_names import BY_NAME
from ...module_utils.records import HostFacts
from ..study import variables
from ..study.problems import pick

# Its keys are the requirements whose packages a user may override.
_DEBIAN = Path(__file__).resolve().parents[3] / "roles/fsrig/vars/Debian.yml"
_FILESYSTEMS = {name: kind.packages for name, kind in FILESYSTEMS.items()}
_FILESYSTEMS |= {name: layer.packages for name, layer in LAYERS.items() if layer.place}


class PackageNames(TypedDict):
    """A vars file of the fsrig role."""

    fsrig_packages: dict[str, list[str]]
    fsrig_renamed: dict[str, dict[str, str]]
    fsrig_self_built: NotRequired[dict[str, list[str]]]


def _release(text: str) -> list[int]:
    """Debian's testing has no number, and is newer than any that has."""
    return [int(part) for part in text.split(".") if part.isdigit()] or [999]


def parse_overrides(value: object) -> dict[str, list[str]]:
    """The variable fsrig_packages, typed from an inventory or as text from -e."""
    if variables.is_unset(value):
        return {}
    with variables.about("fsrig_packages"):
        try:
            given = check_type_dict(value)
        except TypeError:
            form = """-e '{"fsrig_packages": {"perf": ["my-perf"]}}'"""
            raise FsrigError(f"{value} is not a mapping of needs to packages. Write: {form}") from None
        needs = _FILESYSTEMS | yaml_load(_DEBIAN.read_text())["fsrig_packages"]
        return {pick(need, needs, "a need"): variables.names(names) for need, names in given.items()}


def packages(
    needs: Iterable[str], host: HostFacts, overrides: object, distribution: PackageNames
) -> list[str]:
    system, chosen = host["os"], parse_overrides(overrides)
    if system["family"] == "other":
        return []
    table = _FILESYSTEMS | distribution["fsrig_packages"]
    # Ubuntu's own kernels say so in `uname -v`. Its mainline builds, which have no tools, do not.
    if "Ubuntu" not in host.get("kernel_build", "Ubuntu"):
        table |= distribution.get("fsrig_self_built", {})
    for since, renamed in distribution["fsrig_renamed"].items():
        if _release(system["version"]) >= _release(since):
            table = {need: [renamed.get(name, name) for name in names] for need, names in table.items()}
    table |= chosen
    lists = ([need.removeprefix(BY_NAME)] if need.startswith(BY_NAME) else table[need] for need in needs)
    return sorted({name.replace("KERNEL", host["kernel"]) for names in lists for name in names})
