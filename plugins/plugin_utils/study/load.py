"""From a study's name or path to the study as it is run."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...module_utils import layers
from ...module_utils.errors import FsrigError
from ...module_utils.filesystems import FILESYSTEMS, recipes
from ...module_utils.monitors import MONITORS
from ...module_utils.words import quote, suggest
from . import (
    claims,
    kernels,
    named_recipes,
    narrow,
    programs,
    published,
    schema,
    values,
    variables,
    variants,
    workloads,
)
from .document import Table, is_null, overlay, parse, read_text
from .model import SCALES, USUAL_ROUNDS, Filesystem, Study
from .problems import Problems, pick

SHIPPED = Path(__file__).resolve().parents[3] / "studies"
MOST_SAMPLES = 1_000_000
_PLACEHOLDER = re.compile(r"\$\w+|\$?\{[^}]*\}+")


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yml"), key=lambda path: path.stem)}


def study_path(name_or_path: str | Path) -> Path:
    """The file of a shipped study's name, or of a path from the current folder."""
    typed = str(name_or_path)
    shipped = shipped_studies()
    if (name := typed.strip().lower().replace("_", "-")) in shipped:
        return shipped[name]
    try:
        path = Path(typed).expanduser().absolute()
        for candidate in (path, Path(f"{path}.yml"), Path(f"{path}.yaml")):
            if candidate.is_file():
                return candidate
        others = [*path.parent.glob("*.y*ml"), *(run.parent for run in path.parent.glob("*/run.json"))]
        beside = [str(Path(typed).parent / other.name) for other in sorted(others)]
    except (OSError, RuntimeError, ValueError):
        beside = []
    raise FsrigError(
        f"{quote(typed)} is neither a shipped study nor a file, nor a run's folder. "
        + suggest(typed, [*shipped, *beside])
    )


def load_study(
    name_or_path: str | Path,
    scale: object = "quick",
    only: object = None,
    monitors: object = (),
    noise: object = None,
    overrides: object = None,
) -> Study:
    """Read and check a study at every scale, and return it at one. `overrides` is filesystem_recipes."""
    path = study_path(name_or_path)
    chosen = variables.scale(scale)
    drafts = _drafts(path, chosen, overrides)
    draft = drafts[0]
    _add_claims(drafts)
    apply_variables(draft.study, draft.keys, draft.problems, only, monitors, noise)
    return draft.study


def at_each_scale(path: Path) -> list[tuple[schema.StudyFile, Study]]:
    """As typed and as read, without the claims and figures."""
    return [(draft.typed, draft.study) for draft in _drafts(path, SCALES[0])]


def apply_variables(
    study: Study, keys: Mapping[str, str], problems: Problems, only: object, monitors: object, noise: object
) -> None:
    """Narrow the study in place, and check the points that are left. `keys` are the workloads' as typed."""
    raw = {name for name, stack in study.filesystems.items() if not stack.has_files}
    on_device = {name for name, it in study.workloads.items() if raw.intersection(it.filesystems or raw)}
    filesystem = None
    if not variables.is_unset(noise) and noise is not False:
        with variables.about("bench_noise"):
            filesystem = pick(noise, study.filesystems, "a filesystem of this study")
        study.filesystems = {filesystem: study.filesystems[filesystem]}
        study.filesystems[filesystem].optional = False
    everything = narrow.is_everything(only)
    with variables.about(problems.file if everything else "bench_only"):
        narrow.keep_only(study, None if everything else only)
    with variables.about("bench_monitors"):
        added = [pick(name, MONITORS, "a monitor") for name in variables.names(monitors)]
    for name, workload in study.workloads.items():
        workloads.add_monitors(workload, added)
        workloads.check_points(workload, ("workloads", keys[name]), problems, name in on_device)
    problems.stop()
    if filesystem:
        narrow.against_itself(study, filesystem)


def count_samples(study: Study, rounds: int, cores: int = 1) -> int:
    """How many samples there are at most, without listing them."""
    return rounds * sum(
        workloads.count_points(workload, cores) * variants.count(study, name)
        for name, workload in study.workloads.items()
    )


@dataclass
class _Draft:
    """A study at one scale, before its claims and figures are read."""

    typed: schema.StudyFile
    study: Study
    keys: dict[str, str]  # each workload's key as typed
    problems: Problems


def _drafts(path: Path, chosen: str, overrides: object = None) -> list[_Draft]:
    """The study at the chosen scale, then at the others."""
    document = parse(read_text(path), str(path))
    for key in [key for key in document if key.startswith("x-")]:
        del document[key]
    overlays = _overlays(document, Problems(str(path), document))
    distinct = dict.fromkeys(name if name in overlays else "" for name in (chosen, *SCALES))
    return [_draft(path, overlay(document, overlays.get(name, Table())), overrides) for name in distinct]


def _overlays(document: Table, problems: Problems) -> dict[str, Table]:
    scales = document.get("scales")
    found: dict[str, Table] = {}
    if not is_null(scales) and not isinstance(scales, Table):
        problems.add(
            ("scales",), "must be a mapping from smoke, quick or published to what that scale changes."
        )
    for key, changes in scales.items() if isinstance(scales, Table) else ():
        with problems.at("scales", key):
            name = pick(key, SCALES, "a scale")
            if name in found or not (is_null(changes) or isinstance(changes, Table)):
                raise FsrigError("must be given once, as a mapping of what this scale changes.")
            found[name] = Table() if is_null(changes) else changes
            for part in set(found[name]) - set(schema.SCALED):
                problems.add(
                    ("scales", key, part), f"a scale cannot change this. {suggest(part, schema.SCALED)}"
                )
            _check_changes(document, found[name], ("scales", key), problems)
    problems.stop()
    return found


def _check_changes(base: Any, changes: Table, place: tuple[str, ...], problems: Problems) -> None:
    """Refuse changes that would have no effect: they could leave a long workload in a short scale."""
    for key, value in changes.items():
        if is_null(value) and key not in base and len(place) == 3:
            problems.add((*place, key), f"removes what the study does not have. {suggest(key, base)}")
        elif key == "options" and isinstance(value, Table) and isinstance(base.get("matrix"), Table):
            matrix = overlay(base, changes).get("matrix")
            for name in value:
                if isinstance(matrix, Table) and name in matrix and not is_null(value[name]):
                    cause = "is an axis, so this option would change nothing. Put it under `matrix`."
                    problems.add((*place, key, name), cause)
        elif isinstance(value, Table) and isinstance(base.get(key), Table):
            _check_changes(base[key], value, (*place, key), problems)


def _draft(path: Path, document: Table, overrides: object) -> _Draft:
    problems = Problems(str(path), document)
    try:
        typed = schema.StudyFile.model_validate(document)
    except ValidationError as error:
        problems.add_all(error, ())
        problems.stop()
        raise
    name = typed.name or "".join(c for c in path.stem if c.isprintable()).lstrip(".-")[:60] or "study"
    prose = typed.model_dump(include=set(schema.StudyBase.model_fields) - {"name", "title"})
    study = Study(name=name, title=typed.title or name, filesystems={}, workloads={}, **prose)
    for name, key in _names(typed.filesystems, "filesystems", problems).items():
        with problems.at("filesystems", key):
            study.filesystems[name] = _filesystem(name, typed.filesystems[key], overrides)
            for cause in layers.problems(study.filesystems[name].model_dump()):
                problems.add(("filesystems", key), cause)
    for name, key in _names(typed.kernels, "kernels", problems).items():
        with problems.at("kernels", key):
            study.kernels[name] = kernels.build(typed.kernels[key], path.parent)
    keys = _names(typed.workloads, "workloads", problems)
    for name, key in keys.items():
        if workload := workloads.build(typed.workloads[key], path.parent, ("workloads", key), problems):
            study.workloads[name] = workload
    programs.add(study, typed, path.parent, problems)
    problems.stop()
    _check_size(study, keys, problems)
    problems.stop()
    return _Draft(typed, study, keys, problems)


def _names(things: Mapping[str, object], section: str, problems: Problems) -> dict[str, str]:
    """Each name in a section, and the key under which it was typed."""
    found: dict[str, str] = {}
    folded: dict[str, str] = {}
    if not things and section not in ("claims", "kernels"):
        problems.add((section,), "is empty. A study needs at least one.")
    for key in things:
        with problems.at(section, key):
            name = values.name(key)
            if folded.setdefault(name.casefold(), key) != key:
                raise FsrigError(f"repeats the name {quote(folded[name.casefold()])}. Rename one of them.")
            found[name.lower() if section == "filesystems" and name.lower() in FILESYSTEMS else name] = key
    return found


def _filesystem(name: str, typed: schema.Filesystem, overrides: object) -> Filesystem:
    keys = typed.model_dump(exclude_unset=True)
    if typed.recipe or typed.type is None:
        # Only the shipped names, so that the study also runs with someone else's inventory.
        known, base = [*FILESYSTEMS, *named_recipes.table()], (typed.recipe or name).lower()
        if base not in known:
            said = f"has an unknown recipe. {suggest(base, known)}"
            raise FsrigError(said if typed.recipe else f"has no `type`, and {recipes.unsupported(name)}")
        keys = named_recipes.table(overrides).get(base, {"type": base}) | keys
    recipe = Filesystem.model_validate(keys)
    for key in ("mkfs", "mount"):
        if found := _PLACEHOLDER.search(getattr(recipe, key)):
            raise FsrigError(
                f"has {quote(found[0])} in `{key}`, where variables are not expanded. "
                "Give each value an entry of its own under `filesystems`."
            )
    if recipe.extsize and not FILESYSTEMS[recipe.type].has_extsize:
        raise FsrigError(f"has an extsize, which only XFS takes. Remove it for {recipe.type}.")
    return recipe


def _check_size(study: Study, keys: Mapping[str, str], problems: Problems) -> None:
    samples = count_samples(study, study.rounds or USUAL_ROUNDS)
    if samples > MOST_SAMPLES:
        largest = max(study.workloads, key=lambda name: workloads.count_points(study.workloads[name]))
        few = count_samples(study, USUAL_ROUNDS) <= MOST_SAMPLES
        problems.add(
            ("rounds",) if few else ("workloads", keys[largest], "matrix"),
            f"the study has {f'{samples:,}' if samples < 10**15 else 'far more than a million'} samples, "
            f"and the limit is {MOST_SAMPLES:,}. Use fewer values or rounds.",
        )


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _add_claims(drafts: list[_Draft]) -> None:
    """Read what refers to filesystems and workloads. It may name those of any scale."""
    filesystems = _unique(name for draft in drafts for name in draft.study.filesystems)
    known = _unique(name for draft in drafts for name in draft.study.kernels)
    for draft in drafts:
        for key, recipe in zip(draft.typed.filesystems, draft.study.filesystems.values(), strict=True):
            with draft.problems.at("filesystems", key, "kernels"):
                if recipe.kernels and not known:
                    raise FsrigError("names kernels, and the study has none. Add them under `kernels`.")
                recipe.kernels = _unique(pick(it, known, "a kernel of this study") for it in recipe.kernels)
        for name, workload in draft.study.workloads.items():
            with draft.problems.at("workloads", draft.keys[name], "filesystems"):
                named = (pick(fs, filesystems, "a filesystem of this study") for fs in workload.filesystems)
                workload.filesystems = _unique(named)
        draft.problems.stop()
    others: dict[str, dict[str, object]] = {}
    for axis in (axis for draft in drafts for axis in draft.study.axes[1:]):
        others.setdefault(axis.name, {}).update(axis.values)
    subjects = {
        name: claims.Subject(
            name, [d.study.workloads[name] for d in drafts if name in d.keys], filesystems, others
        )
        for name in _unique(name for draft in drafts for name in draft.keys)
    }
    for draft in drafts:
        for name, key in _names(draft.typed.claims, "claims", draft.problems).items():
            if claim := claims.build_claim(key, draft.typed.claims[key], subjects, draft.problems):
                draft.study.claims[name] = claim
                with draft.problems.at("claims", key):
                    claims.check_kernels(claim, draft.study)
        for index, typed in enumerate(draft.typed.figures):
            if figure := claims.build_figure(index, typed, subjects, draft.problems):
                draft.study.figures.append(figure)
                subject, folder = subjects[figure.workload], Path(draft.problems.file).parent
                with draft.problems.at("figures", index, "published"):
                    figure.published = published.read(typed.published, figure, subject, folder)
        draft.problems.stop()
    for workload in drafts[0].study.workloads.values():
        workloads.expand_ranges(workload)
