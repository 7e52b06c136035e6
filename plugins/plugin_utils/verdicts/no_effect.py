"""Settings that were asked for and did not apply, and the claims that rest on them.

A sample's proof has them as `no_effect`. A key is an option of the tool's, `mount` and a mount option,
or `program` and the name of a program with versions.
"""

import contextlib
import re
from collections.abc import Sequence
from functools import cache

from ...module_utils.errors import FsrigError
from ...module_utils.filesystems.options import mount_options
from ...module_utils.tools.fio.options import ALIASES
from ...module_utils.units import parse_size
from ..records.model import Sample
from ..study.axes import FILESYSTEM
from ..study.model import Claim, Filesystem, Study, Value, Workload

FLAG = "no-effect"
_MOUNT, _PROGRAM = "mount ", "program "


def _differ(asked: str, shown: str) -> bool:
    """The kernel respells sizes, rounds them to pages, and fills in a default for 0 or for a missing part."""
    if asked.isalpha() and shown.isalpha():
        return asked != shown
    with contextlib.suppress(FsrigError):
        one, other = parse_size(asked), parse_size(shown)
        return bool(one) and abs(one - other) > one / 100
    return False


@cache
def _overridden(mount: str, shown: tuple[str, ...]) -> dict[str, str]:
    """Only options that the kernel shows otherwise: it does not show those that are the default."""
    found = {}
    for option in mount_options(mount):
        key, _, value = option.partition("=")
        same = [it for it in shown if it.partition("=")[0] == key]
        opposite = key.removeprefix("no") if key.startswith("no") else f"no{key}"
        others = [it for it in shown if it == opposite and not value]
        if all(any(map(_differ, value.split(":"), it.partition("=")[2].split(":"))) for it in same):
            for instead in (same or others)[:1]:
                found[_MOUNT + option] = (
                    f"The mount option {option} had no effect: the kernel uses {instead} instead."
                )
    return found


def flag(recipe: Filesystem, sample: Sample) -> None:
    found = sample.proof.get("no_effect", {})
    if recipe.mount:
        with contextlib.suppress(FsrigError):
            found = found | _overridden(recipe.mount, tuple(sample.proof.get("mount_options", ())))
    if found:
        sample.proof["no_effect"], sample.flags[FLAG] = found, " ".join(found.values())


def _axes_behind(workload: Workload, option: str) -> set[str]:
    """The axes that set an option: by its name, or as a variable in its value, directly or through `env`."""
    lines = re.findall(r"(?m)^\s*(\w+)\s*=(.*)", workload.job or "")
    lines += [(name, str(value)) for name, value in workload.options.items()]
    lines += [(axis, f"${axis}") for axis in workload.matrix]
    values = " ".join(value for name, value in lines if ALIASES.get(name, name) == option)
    values += " ".join(workload.env.get(name, "") for name in ["", *re.findall(r"\$\{?(\w+)", values)])
    return set(re.findall(r"\$\{?(\w+)", values))


def against(study: Study, claim: Claim, sides: Sequence[Value], samples: Sequence[Sample]) -> str:
    """Why a group of a claim gets no verdict: it is about a setting that did not apply. Otherwise empty."""
    named = {*claim.compare, *claim.where, *claim.each, *claim.throughout}
    settings = {key: said for it in samples for key, said in it.proof.get("no_effect", {}).items()}
    for setting, said in settings.items():
        if setting.startswith(_PROGRAM):
            # Sides that differ in more than the version, such as XFS and ext4, need not both run the program.
            name, measured = setting.removeprefix(_PROGRAM), (it for it in samples if it.status == "ok")
            is_unused = all(setting in it.proof.get("no_effect", {}) for it in measured)
            is_about = name in named and (is_unused or list(claim.compare) in ([name], []))
        elif not setting.startswith(_MOUNT):
            is_about = bool(named & _axes_behind(study.workloads[claim.workload], setting))
        elif FILESYSTEM in claim.compare:
            names = claim.compare[FILESYSTEM] if len(claim.compare) > 1 else sides
            mounts = [mount_options(study.filesystems[str(name)].mount) for name in names]
            is_about = not all(setting.removeprefix(_MOUNT) in mount for mount in mounts)
        else:
            is_about = not claim.compare
        if is_about:
            return str(said)
    return ""
