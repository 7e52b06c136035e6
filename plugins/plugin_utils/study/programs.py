"""A study's `programs` and `data` as typed, read into the form that a run keeps."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.linux import package_names
from ...module_utils.records import STEPS
from ...module_utils.words import listed, quote, suggest
from . import schema
from .document import read_text
from .model import Data, Program, Study, Version
from .problems import Problems

# Each folder here is one of fsrig's own programs or data.
BUILT_IN = Path(__file__).resolve().parents[3] / "roles/tools/files"
# As a source, this word stands for the program that the host already has.
SYSTEM = "system"
DEBIAN_SOURCE = re.compile(r"debian:([a-z0-9][a-z0-9+.-]+)(?:/([a-z][a-z-]*))?")
# Among the tools that a study needs, this stands for all of its programs and data.
OF_STUDY = "the study's own"
_NAME = re.compile(r"[A-Za-z0-9][\w.+-]*", re.ASCII)
_OTHER_AXES = ("filesystem", "kernel", "backing", "target", "workload", "host", "round")


def is_address(source: str) -> bool:
    return bool(re.match(r"\w+://|[\w.-]+@[\w.-]+:", source))


def is_path(source: str) -> bool:
    return bool(source) and source != SYSTEM and not is_address(source) and not source.startswith("debian:")


def path_from(folder: Path, typed: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(typed.strip())))  # noqa: PTH111 (never raises)


def read_patches(names: list[str], folder: Path) -> list[tuple[str, str]]:
    return [(Path(name).name, read_text(path_from(folder, name))) for name in names]


def built_in() -> list[str]:
    return sorted(path.parent.name for path in BUILT_IN.glob("*/tool.yml"))


def entry_name(program: str, version: str = "") -> str:
    """Its entry of `tools_installed`."""
    return f"{program}/{version}" if version else program


def entry_names(study: Study, program: str) -> list[str]:
    """One for each of its versions. The program may also be a built-in one that the study does not list."""
    versions = list(study.programs[program].versions) if program in study.programs else []
    return [entry_name(program, it) for it in versions or [""]]


def builds(study: Study) -> Iterator[tuple[str, str, Version]]:
    """All that is to be built, each with its program's name and its version's."""
    for name, program in study.programs.items():
        versions: Mapping[str, Version] = program.versions or {"": program}
        yield from ((name, version, it) for version, it in versions.items())


def notes_on_versions(study: Study) -> list[str]:
    """Two refs, or two releases of Debian, may lead to one source. That is known once they are pinned."""
    alike = defaultdict(list)
    for name, version, it in builds(study):
        origin = it.identity or (it.source, it.ref)
        alike[
            name, repr((origin, [text for _, text in it.patches], it.build, it.packages, it.build_packages))
        ].append(version)
    return [
        f"The versions {listed(versions)} of {name} have the same source, patches and build command, "
        "so comparing them measures only noise."
        for (name, _), versions in alike.items()
        if len(versions) > 1
    ]


def add(study: Study, typed: schema.StudyFile, folder: Path, problems: Problems) -> None:
    """Call this once the study has its workloads. Paths start at `folder`."""
    axes = {*_OTHER_AXES, *(axis for workload in study.workloads.values() for axis in workload.matrix)}
    for name, program in typed.programs.items():
        with problems.at("programs", name):
            _check_name(name)
            if program.versions and name in axes:
                raise FsrigError("has versions, so it is an axis, and another axis has this name. Rename it.")
            own = {} if program.versions else _version(name, program, folder).model_dump()
            study.programs[name] = Program(**own)
        for key, version in program.versions.items() if name in study.programs else ():
            with problems.at("programs", name, "versions", key):
                _check_name(key)
                study.programs[name].versions[key] = _version(name, _inheriting(program, version), folder)
    for name, data in typed.data.items():
        with problems.at("data", name):
            _check_name(name)
            study.data[name] = _data(name, data, folder)
    for key, workload in typed.workloads.items():
        for step in ("run", *STEPS):
            for variable, section in (("FSRIG_PREFIX", "programs"), ("FSRIG_DATA", "data")):
                if re.search(rf"\$\{{?{variable}", getattr(workload, step) or "") and not getattr(
                    typed, section
                ):
                    problems.add(
                        ("workloads", key, step), f"uses ${variable}, but the study has no `{section}`."
                    )


def patch_files(typed: schema.StudyFile, folder: Path) -> list[Path]:
    """Those of the study's programs and kernels."""
    versions = [it for program in typed.programs.values() for it in (program, *program.versions.values())]
    lists = [*(it.patches for it in versions), *(it.patches for it in typed.kernels.values())]
    return [path_from(folder, name) for names in lists for name in names]


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > 60:
        raise FsrigError(
            f"{quote(name)} cannot be a name. Use up to 60 letters, digits and the signs . _ + -"
        )


def _inheriting(program: schema.Program, version: schema.Version) -> schema.Version:
    """A ref and a checksum belong to their source."""
    left_out = {"versions", *(("ref", "sha256") if version.source else ())}
    if version.source.strip() == SYSTEM:
        left_out |= {"patches", "build", "build_packages"}
    inherited = program.model_dump(exclude=left_out, exclude_unset=True)
    return schema.Version(**inherited | version.model_dump(exclude_unset=True))


def _source(typed: str, folder: Path) -> str:
    source = typed.strip()
    if source.startswith("debian:") and not DEBIAN_SOURCE.fullmatch(source):
        raise FsrigError(f"{quote(source)} names no source package. Write it like debian:xfsprogs/trixie.")
    return str(path_from(folder, source)) if is_path(source) else source


def _checksum(typed: str) -> str:
    if not re.fullmatch(r"([0-9a-f]{64})?", found := typed.strip().lower()):
        raise FsrigError(f"{quote(typed)} is not a SHA-256. Give the 64 digits that sha256sum prints.")
    return found


def _version(name: str, typed: schema.Build, folder: Path) -> Version:
    version = Version(
        source=_source(typed.source, folder),
        ref=typed.ref.strip(),
        sha256=_checksum(typed.sha256),
        packages=package_names.parse(typed.packages),
        build_packages=package_names.parse(typed.build_packages),
        build=typed.build,
        patches=read_patches(typed.patches, folder),
        optional=getattr(typed, "optional", False),
    )
    given = [key for key in ("ref", "sha256", "patches", "build", "build_packages") if getattr(version, key)]
    if not version.source and name not in (known := ["fio", *built_in()]):
        raise FsrigError(f"has no `source`, and is none of fsrig's own programs. {suggest(name, known)}")
    if version.source and name in built_in():
        raise FsrigError("has the name of one of fsrig's own programs. Rename it, or leave out its `source`.")
    if version.source in ("", SYSTEM):
        # Only fio's own source can be patched, or built in another way.
        for key in given[:1] if version.source or name != "fio" else {"ref", "sha256"} & {*given}:
            raise FsrigError(f"has `{key}` but no `source` to build. Name a git tree, a folder or a tarball.")
    elif version.ref and (version.sha256 or version.source.startswith("debian:")):
        raise FsrigError("has a `ref`, which is for git, and the source of a tarball. Keep one of them.")
    elif is_address(version.source) and not (version.ref or version.sha256):
        raise FsrigError("has an address that nothing pins. Give a `ref` for git, or a tarball's `sha256`.")
    elif not version.build.strip() and name != "fio":
        raise FsrigError("""has no `build`. Give one, such as: make && cp NAME "$FSRIG_PREFIX/bin\"""")
    return version


def _data(name: str, typed: schema.Data, folder: Path) -> Data:
    data = Data(source=_source(typed.source, folder), sha256=_checksum(typed.sha256))
    if not data.source and (data.sha256 or name not in built_in()):
        raise FsrigError("has no `source`. Give the file's path or address.")
    if data.source == SYSTEM:
        raise FsrigError("has the source `system`, which is for programs. For a file, write ./system")
    if is_address(data.source) and not data.sha256:
        raise FsrigError("has an address, so give the file's `sha256` too.")
    return data
