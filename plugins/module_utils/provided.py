"""A study's own programs and data in a block: how commands find them, and the proof of which ones ran."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
from pathlib import Path
from typing import Any, Iterator, Mapping

from . import toolstore
from .errors import Invalid
from .files import sha256_of
from .linux import opens
from .process import environment
from .records import ChosenProgram, Provided
from .words import expand

# Of one program's files, how many are watched, and how many a sample lists. Executables come first.
_WATCHED, _LISTED = 1000, 10


def _commands(prefix: str) -> list[Path]:
    """A program that is a single file, such as fio, lies in its prefix."""
    return [it for name in ("bin", "sbin") if (it := Path(prefix, name)).is_dir()] or [Path(prefix)]


def variables(provided: Provided) -> dict[str, str]:
    """What scripts, job files and a workload's `env` may refer to."""
    prefixes = [it["prefix"] for it in provided.get("programs", {}).values() if it["prefix"]]
    found = {"FSRIG_PREFIX": prefixes[0]} if prefixes else {}
    if link := next(iter(provided.get("data", {})), ""):
        found["FSRIG_DATA"] = str(Path(link).parent)
    return found


def environment_of(provided: Provided, own: Mapping[str, str] | None = None) -> dict[str, str]:
    """A command's `own` variables, with the programs and their libraries before the host's."""
    known = variables(provided)
    env = {**known, **{name: expand(value, known) for name, value in (own or {}).items()}}
    prefixes = [it["prefix"] for it in provided.get("programs", {}).values() if it["prefix"]]
    if not prefixes:
        return env
    path = [str(folder) for prefix in prefixes for folder in _commands(prefix)]
    found = {**env, "PATH": ":".join([*path, env.get("PATH") or environment()["PATH"]])}
    patterns = ("lib*/lib*.so*", "lib/*-linux-*/lib*.so*")
    if libraries := [str(it.parent) for top in prefixes for each in patterns for it in Path(top).glob(each)]:
        theirs = filter(None, [env.get("LD_LIBRARY_PATH")])
        found["LD_LIBRARY_PATH"] = ":".join([*dict.fromkeys(libraries), *theirs])
    return found


def _files(program: ChosenProgram) -> list[Path]:
    """For the host's own version, those that have the names of the other versions' commands."""
    if program["prefix"]:
        files = map(Path(program["prefix"]).joinpath, toolstore.checksums(Path(program["prefix"])))
        return sorted(files, key=lambda it: not os.access(it, os.X_OK))[:_WATCHED]
    names = {it.name for other in program["others"] for folder in _commands(other) for it in folder.iterdir()}
    return [Path(it) for name in sorted(names) if (it := shutil.which(name, path=environment()["PATH"]))]


@functools.lru_cache(maxsize=None)
def _checksum(path: Path, changed: int) -> str:
    return sha256_of(path)


@contextlib.contextmanager
def _watching(provided: Provided) -> Iterator[dict[str, dict[str, str]]]:
    """When the block ends, each program has the files that were run or read, with their checksums."""
    files = {name: _files(program) for name, program in provided.get("programs", {}).items()}
    ran: dict[str, dict[str, str]] = {}
    with opens.watching([it for own in files.values() for it in own]) as opened:
        yield ran
    for name, own in files.items():
        prefix = provided["programs"][name]["prefix"]
        used = [it for it in own if it in opened][:_LISTED]
        found = {os.path.relpath(it, prefix) if prefix else str(it): it for it in used}
        if own:
            ran[name] = {key: _checksum(it, it.stat().st_ctime_ns) for key, it in found.items()}


@contextlib.contextmanager
def for_whole_block(provided: Provided) -> Iterator[None]:
    """What runs meanwhile, such as mkfs or a FUSE server, is noted in `provided` for all later samples."""
    with _watching(provided) as ran:
        yield
    for name, files in ran.items():
        provided["programs"][name]["ran"].update(files)


@contextlib.contextmanager
def proving(provided: Provided, proof: dict[str, Any]) -> Iterator[None]:
    """Around a sample. Its proof gets the files that ran, and the versions that had no effect."""
    _require_data(provided)
    with _watching(provided) as ran:
        yield
    _require_data(provided)
    for name, files in ran.items():
        program = provided["programs"][name]
        proof.setdefault("programs", {})[name] = files = {**program["ran"], **files}
        built = toolstore.checksums(Path(program["prefix"])) if program["prefix"] else files
        for file in (file for file, checksum in files.items() if built[file] != checksum):
            raise Invalid(
                f'{program["prefix"]}/{file} is no longer what was built of the program "{name}". Have '
                "scripts change only copies of it. Resume the run to have it installed again."
            )
        if program["version"] and not files:
            proof.setdefault("no_effect", {})[f"program {name}"] = (
                f"The version {program['version']} of {name} had no effect: neither mkfs, a layer nor "
                "the sample ran any of its files. Call it by its name, without a path."
            )


def _require_data(provided: Provided) -> None:
    for link, path in provided.get("data", {}).items():
        if not Path(link).exists() or not toolstore.is_unchanged(Path(path)):
            raise Invalid(
                f"{link} is no longer the study's data. Have scripts change only copies of what is in "
                "$FSRIG_DATA. Resume the run to have it sent again."
            )
