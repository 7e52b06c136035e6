"""A study's programs and data: pinning them, what a host gets of them, and which of them a block uses."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import sha256_of
from ...module_utils.linux.package_names import BY_NAME
from ...module_utils.records import ChosenProgram, InstalledTool, Provided
from ...module_utils.units import MIB
from ..study import variables
from ..study.model import Data, Study, Version
from ..study.programs import SYSTEM, builds, entry_name, is_address, is_path
from . import built_in, fio
from .cache import Entry, key_of
from .items import Item
from .sources import (
    Origin,
    Sources,
    apply,
    as_patches,
    commit_of,
    patch_records,
    public,
    require_file,
    unpack,
)

# A run keeps the sources that only the control node has, up to this size each.
MOST_KEPT = 64 * MIB


def data_name(name: str) -> str:
    """Its entry of `tools_installed`."""
    return f"data {name}"


def _to_pin(study: Study) -> Iterator[tuple[str, Version]]:
    for name, version, it in builds(study):
        if it.source not in ("", SYSTEM) and not it.identity:
            yield f'program "{entry_name(name, version)}"', it


def require_present(study: Study) -> None:
    """The checks of `pin`, without copying or fetching."""
    for subject, it in _to_pin(study):
        with variables.about(subject):
            if is_path(it.source) and it.ref:
                commit_of(Path(it.source), it.ref)
            elif is_path(it.source) and not Path(it.source).is_dir():
                require_file(Path(it.source))
    for name, data in study.data.items():
        with variables.about(f'data "{name}"'):
            if is_path(data.source) and not data.sha256:
                require_file(Path(data.source))


def pin(study: Study, sources: Sources) -> None:
    """Record what each source is as the run begins. A rerun has its original's."""
    for subject, it in _to_pin(study):
        with variables.about(subject):
            origin = sources.pin(it.source, it.ref, it.sha256)
        it.identity, it.release = origin.identity, origin.release
    for name, data in study.data.items():
        with variables.about(f'data "{name}"'):
            if is_path(data.source) and not data.sha256:
                data.sha256 = sha256_of(require_file(Path(data.source)))
            elif data.source and not data.sha256:
                data.sha256 = sources.pin(data.source).identity


def pin_as(study: Study, earlier: Study) -> None:
    """For a study that is read again from a run's copy of its file, where its paths lead nowhere."""
    before = {(name, version): it for name, version, it in builds(earlier)}
    for name, version, it in builds(study):
        old = before.get((name, version))
        if old and (Path(old.source).name, old.ref, old.sha256) == (Path(it.source).name, it.ref, it.sha256):
            it.source, it.identity, it.release = old.source, old.identity, old.release
    for name, data in study.data.items():
        was = earlier.data.get(name)
        if was and Path(was.source).name == Path(data.source).name and data.sha256 in ("", was.sha256):
            study.data[name] = was


def items(study: Study, platform: str, prefix: str, sources: Sources) -> dict[str, Item]:
    """By their entries of `tools_installed`."""
    found = {}
    for name, version, it in builds(study):
        if it.source != SYSTEM or name == "fio":
            item = _program(name, it, platform, prefix, sources)
            found[entry_name(name, version)] = replace(item, packages=[*item.packages, *_needs(it.packages)])
    folder = f"study-data-{key_of({name: it.sha256 for name, it in study.data.items()})}"
    for name, data in study.data.items():
        found[data_name(name)] = replace(_data(name, data, sources), link=f"{folder}/{name}")
    return found


def _needs(packages: list[str]) -> list[str]:
    return [BY_NAME + name for name in packages]


def _program(name: str, version: Version, platform: str, prefix: str, sources: Sources) -> Item:
    if version.source == SYSTEM:
        return fio.SYSTEMS
    if not version.source and name != "fio":
        if (own := built_in.item(name, platform, sources)).fetch:
            raise FsrigError(f'program "{name}" is data, and no program. List it under `data`.')
        return replace(own, facts={"prefix": f"{prefix}/{own.folder}"})
    origin = fio.release(fio.Source(), sources)
    if version.source:
        origin = sources.pinned(version.source, version.identity, bool(version.ref))
    patches, command = as_patches(version.patches), f"set -o pipefail\n{version.build}"
    facts = InstalledTool(source=origin.description, source_id=origin.identity, build=version.build)
    packages = version.packages + version.build_packages

    def lay_out(work: Path) -> tuple[Path, InstalledTool]:
        apply(patches, tree := unpack(origin.file(), work / "unpacked"))
        return tree, {}

    if name == "fio":
        item = fio.built(
            origin, patches, platform, fio.Source().own_patch, command * bool(version.build), packages
        )
    else:
        # A build may have the path of its prefix compiled in.
        key = key_of(origin.identity, version.patches, command, packages, platform, prefix)
        facts |= {"version": version.release or origin.identity[:12], "patches": patch_records(patches)}
        item = Item(name, "prefix", key, [], ["compiler"], lay_out, command)
    facts["prefix"] = f"{prefix}/{item.folder}" + "/prefix" * (item.kind == "prefix")
    needs = item.build_packages + _needs(packages)
    return replace(item, build_packages=needs, facts=facts, given=lambda: _to_keep(origin))


def _to_keep(origin: Origin) -> dict[str, Path]:
    file = origin.file() if origin.kept_as else None
    return {origin.kept_as: file} if file and file.stat().st_size <= MOST_KEPT else {}


def _data(name: str, data: Data, sources: Sources) -> Item:
    if not data.source:
        if not (own := built_in.item(name, "", sources)).fetch:
            raise FsrigError(f'data "{name}" is a program, and no data. List it under `programs`.')
        return own
    origin = sources.pinned(data.source, data.sha256)
    facts = InstalledTool(version=data.sha256[:12], source=origin.description, patches=[])

    def fetch() -> Entry:
        return Entry(origin.file(), {**facts, "sha256": data.sha256})

    return Item("data", "file", data.sha256[:16], output="content", fetch=fetch, facts=facts)


def in_block(study: Study, variant: Mapping[str, str], tools: Mapping[str, InstalledTool]) -> Provided:
    """The programs that are on the PATH in a block of this variant, and the data."""
    programs = {}
    for name, program in study.programs.items():
        version = variant[name] if program.versions else ""
        prefixes = {
            it: tools.get(entry_name(name, it), {}).get("prefix", "") for it in program.versions or [""]
        }
        others = [prefix for it, prefix in prefixes.items() if prefix and it != version]
        programs[name] = ChosenProgram(version=version, prefix=prefixes[version], others=others, ran={})
    data = {tools[data_name(name)]["link"]: tools[data_name(name)]["path"] for name in study.data}
    return {"programs": programs, "data": data} if programs or data else {}


def for_adapters(
    study: Study, variant: Mapping[str, str], tools: Mapping[str, InstalledTool]
) -> dict[str, InstalledTool]:
    """An adapter finds the block's version of a program, such as fio, under the program's name."""
    chosen = {name: entry_name(name, variant[name]) for name, it in study.programs.items() if it.versions}
    return {**tools, **{name: tools[entry] for name, entry in chosen.items() if entry in tools}}


def how_to_get(study: Study, kept: set[str]) -> dict[str, bool]:
    """A sentence on each source that a run does not have, and whether a rerun fetches it by itself.

    `kept` has the identities of those that it has.
    """
    wanted = [
        (f"program {entry_name(*names)}", it.source, it.identity, it.ref) for *names, it in builds(study)
    ]
    wanted += [(data_name(name), it.source, it.sha256, "") for name, it in study.data.items()]
    found = {}
    for subject, source, identity, ref in wanted:
        if identity and identity not in kept:
            is_fetched = is_address(source) or source.startswith("debian:")
            place = public(source) if is_fetched else Path(source).name
            found[f"{subject}: {place}, {'commit' if ref else 'SHA-256'} {identity}"] = is_fetched
    return found
