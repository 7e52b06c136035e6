"""What fsrig was given for a run, beside its study: sources, fio's patches, and the CPUs' tuning.

environment.json says what they were, in every format. The files are in the host's folder `given`, each
under its checksum. A rerun applies the same again, or stops.
"""

import json
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from ansible.module_utils.common.validation import check_type_list

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_json, replacing, sha256_of, write_json
from ...module_utils.records import InstalledTool
from ..builds.fio import Source
from ..builds.sources import COMMIT
from ..records.folder import HostFolder
from ..redaction import PLACEHOLDER

FOLDER, RECORDS = "given", "original.json"
# The fio role's variables that choose a source, without `fio_`.
_SOURCE = ("tarball", "sha256", "git_url", "git_ref", "commit", "system", "version", "version_sha256")
_ADDRESS = re.compile(r"(https?|ftp|git|ssh)://\S+|\w[\w.-]*@\w[\w.-]*:\S+")
Settings = dict[str, Any]


class Inherited(TypedDict):
    """What a host takes from the run that it repeats."""

    fio: Settings  # the fio role's variables, without `fio_`
    cpu: Settings  # likewise for the cpu role
    folder: str  # has RECORDS, and the original's files


def keep(host: HostFolder, files: Mapping[str, str]) -> None:
    """`files` has a path for each SHA-256, and for each tarball of a commit or a folder."""
    for identity, path in files.items():
        with (
            Path(path).open("rb") as source,
            replacing(host.path / FOLDER / identity / Path(path).name) as copy,
        ):
            shutil.copyfileobj(source, copy)


def identities(host: HostFolder) -> set[str]:
    """Those of the files that it keeps."""
    return {path.parent.name.rpartition("-")[2] for path in host.path.glob(f"{FOLDER}/*/*")}


def paths(value: object) -> list[str]:
    """A variable that lists files, as Ansible reads it."""
    return list(map(str, check_type_list(value))) if value else []


def by_checksum(names: Iterable[object]) -> dict[str, str]:
    files = (Path(str(name)).expanduser() for name in names)
    return {sha256_of(file): str(file.absolute()) for file in files if file.is_file()}


def _kept(folder: Path) -> dict[str, str]:
    """A file that was edited, or lost a secret in an export, no longer has the checksum that is asked for."""
    commits = {path.parent.name: str(path) for path in folder.glob(f"{FOLDER}/{COMMIT}*/*")}
    return by_checksum(folder.glob(f"{FOLDER}/*/*")) | commits


def lacking(host: HostFolder) -> list[str]:
    """The files that a rerun needs, and this run does not have."""
    record, files = host.environment.get("tools", {}).get("fio", {}), _kept(host.path)
    if "prefix" in record:
        # It is one of the study's programs.
        return []
    return _source(record, files, {})[1] + _patches(record, files)[1]


def inherit(original: HostFolder, folder: Path, own: Settings | None, typed: Collection[str]) -> Inherited:
    """`own` has the inventory's fio variables, or is None if no fio is needed. `typed` were given with -e.

    What is needed later is copied to `folder`, since the original may be an archive's temporary copy.
    """
    if (original.path / FOLDER).is_dir():
        shutil.copytree(original.path / FOLDER, folder / FOLDER, dirs_exist_ok=True)
    environment, settings = original.environment, original.settings
    write_json(
        folder / RECORDS, {"host": original.path.name, "environment": environment, "settings": settings}
    )
    record = environment.get("tools", {}).get("fio")
    fio = _fio(record, _kept(folder), own, typed) if record and own is not None else {}
    found, resolved = environment["cpu"]["tuning"], environment["tuning"]
    cpu = {
        name: value
        for name, value in resolved.items()
        if value is not None and not environment["control_node"] and name not in found["fixed"]
        if f"cpu_{name}" not in typed
        and (value != found.get(name) or settings.get(f"cpu_{name}") not in (None, ""))
    }
    return {"fio": fio, "cpu": cpu, "folder": str(folder)}


def records_of(inherited: Inherited) -> Any:
    """The original's `host`, `environment` and `settings`."""
    return read_json(Path(inherited["folder"]) / RECORDS)


def _fio(record: InstalledTool, kept: dict[str, str], own: Settings, typed: Collection[str]) -> Settings:
    files = by_checksum([own.get("tarball", ""), *paths(own.get("patches"))]) | kept
    found: Settings = {}
    problems = []
    if not any(f"fio_{name}" in typed for name in _SOURCE):
        source, missing = _source(record, files, own)
        found |= {name: value for name, value in asdict(Source()).items() if name in _SOURCE} | source
        if missing:
            commit = record["source_id"]
            give = "fio_tarball=FILE" if len(commit) == 64 else f"fio_git_url=ADDRESS -e fio_git_ref={commit}"
            problems.append(f"It built fio from {missing[0]}, which the run does not contain. Add: -e {give}")
    if "fio_patches" not in typed:
        found["patches"], missing = _patches(record, files)
        if missing:
            names = json.dumps({"fio_patches": [it["name"] for it in _users_patches(record)]})
            problems.append(
                f"It patched fio with {', '.join(missing)}, which the run does not contain. Get that from "
                f"the run's owner, and add: -e '{names}'. To run without patches, give an empty list."
            )
    if not {"fio_keep_files", "fio_keep_files_patch"} & set(typed):
        found |= {"keep_files": not record.get("refills"), "keep_files_patch": Source.keep_files_patch}
    if problems:
        raise FsrigError(
            "\n".join(["The original run cannot be repeated as it was. Nothing was changed.", *problems])
        )
    return found


def _source(record: InstalledTool, files: Mapping[str, str], own: Settings) -> tuple[Settings, list[str]]:
    """The variables that give the recorded source, or else its description."""
    identity, (name, _, commit) = record.get("source_id", ""), record.get("source", "").partition(" at ")
    # An address in the inventory comes first: a record has no password.
    address = name if _ADDRESS.fullmatch(name) and not PLACEHOLDER.search(name) else ""
    release = re.fullmatch(r"fio-([0-9.]+)\.tar\.gz", name)
    if not identity or identity == Source.version_sha256:
        return {"system": bool(name) and not identity}, []
    if identity in files:
        return {"tarball": files[identity]}, []
    if COMMIT + identity in files:
        return {"tarball": files[COMMIT + identity], "commit": identity}, []
    if commit or len(identity) != 64:
        url = own.get("git_url") or address
        return ({"git_url": url, "git_ref": identity}, []) if url else ({}, [f"the commit {identity}"])
    if url := own.get("tarball") if str(own.get("sha256")).lower() == identity else address:
        return {"tarball": url, "sha256": identity}, []
    if release and release[1] != Source.version:
        return {"version": release[1], "version_sha256": identity}, []
    return {}, [f"a tarball with the SHA-256 {identity}"]


def _users_patches(record: InstalledTool) -> list[dict[str, str]]:
    own = sha256_of(Source().own_patch)
    return [patch for patch in record.get("patches", []) if patch.get("sha256") != own]


def _patches(record: InstalledTool, files: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The paths of the recorded patches, and a description of each that is missing."""
    wanted = [(it["name"], it.get("sha256", "unknown")) for it in _users_patches(record)]
    missing = [f"{name} (SHA-256 {digest[:12]})" for name, digest in wanted if digest not in files]
    return [files[digest] for _, digest in wanted if digest in files], missing


def describe(inherited: Inherited) -> str:
    """A sentence on what replaces the inventory's values. Empty if nothing does."""
    fio = inherited["fio"]
    parts = [f"cpu_{name}={str(value).lower()}" for name, value in inherited["cpu"].items()]
    if "patches" in fio:
        names = ", ".join(Path(path).name for path in fio["patches"])
        parts.insert(0, f"fio_patches=[{names}]")
    parts[:0] = ["fio's source"] * ("tarball" in fio)
    return f"As in the original run: {', '.join(parts)}. Only -e overrides these, not the inventory." * bool(
        parts
    )
