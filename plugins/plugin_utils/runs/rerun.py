"""An earlier run as the study of a new one: from its folder, its study.json or its archive."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_json
from ...module_utils.units import format_time
from ..records import archive, migrate
from ..records.folder import TYPED, HostFolder, read_run
from ..records.model import Request
from ..study import narrow, stored, variables
from ..study.load import load_study, study_path
from ..study.model import Study
from ..verdicts.wording import count

Asked = Mapping[str, Any]
RECIPES = "filesystem_recipes.json"  # beside the typed study, if the variable was set


@dataclass
class Earlier:
    given: str  # the path as the user typed it
    folder: Path
    study: Study
    request: Request | None  # None for a study.json without a run.json

    @property
    def typed(self) -> Path | None:
        """The study's file as it was typed, where the run has kept it."""
        name = self.request.typed if self.request else ""
        return path if name and (path := self.folder / TYPED / name).is_file() else None

    @property
    def hosts(self) -> dict[str, HostFolder]:
        """The hosts that got as far as being recorded."""
        folders = (HostFolder(self.folder, name) for name in (self.request.hosts if self.request else ()))
        return {host.name: host for host in folders if host.environment}

    def inherit(self, asked: Asked) -> Asked:
        """The variables, with the run's own value for each that is not given."""
        if not (old := self.request):
            return asked
        own = {"rounds": old.rounds if old.fixed_rounds else "", "budget": old.budget, "noise": old.noise}
        own = {name: value for name, value in own.items() if asked[name] in (None, "")}
        # bench_scale always has a value. A default or an inventory's value does not override the run's.
        if variables.is_unset(asked["scale"]) or asked.get("scale_is_default"):
            own["scale"] = old.scale
        given = narrow.asked_for(asked["only"])
        # A value that selects nothing in particular, such as `all`, removes the run's own selection.
        kept = old.only if given or not asked["only"] else {}
        anew = {name.lower().removesuffix("s") for name in given}
        only = {name: it for name, it in kept.items() if name.lower().removesuffix("s") not in anew} | given
        return {
            **asked,
            **own,
            "only": only,
            "monitors": [*old.monitors, *variables.names(asked["monitors"])],
        }

    def load(self, asked: Asked, inherited: Asked) -> Study:
        """The stored study, or the typed one if another scale or selection is asked for."""
        scale, only, monitors, noise = (inherited[name] for name in ("scale", "only", "monitors", "noise"))
        old = self.request
        other_scale = old is not None and variables.scale(scale) != old.scale
        other_noise = old is not None and old.noise is not None and noise != old.noise
        if old and self.typed and (other_scale or other_noise or asked["only"]):
            recipes = read_json(self.folder / TYPED / RECIPES)
            study = load_study(self.typed, scale, only, monitors, noise, recipes)
            return migrate.keep_meaning(study, old.typed_format)
        if old and (other_scale or other_noise or (asked["only"] and not only and self._is_narrowed())):
            raise FsrigError(
                f"{self.given} has no copy of the study file. It has only the part that it ran, at the "
                f"{old.scale} scale. Run it as it was, or give the study's own file as bench_study."
            )
        noise = None if old and old.noise else noise
        return stored.load(self.study, self.given, asked["only"], monitors, noise)

    def _is_narrowed(self) -> bool:
        return any(workload.before_only for workload in self.study.workloads.values())


def describe(request: Request) -> str:
    """A sentence on the settings that a rerun inherits, since no variable shows them."""
    only = ";".join(f"{name}={','.join(values)}" for name, values in request.only.items())
    parts = [f"the {request.scale} scale", *[only] * bool(only)]
    if request.fixed_rounds or not (request.budget or request.until_decided):
        parts.append(count(request.rounds, "round"))
    if request.budget:
        parts.append(f"a budget of {format_time(request.budget)}")
    return f"This repeats {request.rerun_of}, with {', '.join(parts)}. Use -e to change these."


@contextlib.contextmanager
def earlier_run(given: str) -> Iterator[Earlier | None]:
    """None if `given` is a study. A shipped study or a file takes precedence over a folder."""
    path = _path_of(given)
    if path is None:
        yield None
    elif archive.is_archive(path):
        with tempfile.TemporaryDirectory(prefix="fsrig-") as temp:
            yield _of_folder(given, archive.unpack(path, Path(temp)))
    elif path.is_dir():
        yield _of_folder(given, path)
    elif path.name in ("study.json", "run.json") and (path.parent / "run.json").is_file():
        yield _of_folder(given, path.parent)
    else:
        study = stored.read(path, migrate.study_of)
        yield Earlier(given, path.parent, study, None) if study else None


def _path_of(given: str) -> Path | None:
    with contextlib.suppress(FsrigError):
        return study_path(given)
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        folder = Path(given).expanduser()
        if given and any((folder / name).exists() for name in ("run.json", "study.json")):
            return folder
    return None


def _of_folder(given: str, folder: Path) -> Earlier:
    request, study, _ = read_run(folder)
    for name, fault in archive.changed(folder, ("run.json", "study.json", f"{TYPED}/")).items():
        raise FsrigError(
            f"{folder / name} {fault}. Unpack the archive again, or give a study's own file as bench_study."
        )
    return Earlier(given, folder, study, request)
