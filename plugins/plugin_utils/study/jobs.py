"""A fio job file's text, with the files that it includes, so that the run keeps all of it."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from ...module_utils.errors import FsrigError
from .document import MOST_BYTES, read_text

_INCLUDE = re.compile(r"^[ \t]*include[ \t]+([^;#\s][^;#\n]*).*$", re.MULTILINE)
_DEEPEST = 10
_ELSEWHERE = "fsrig-elsewhere"


def read_job(typed: str | None, folder: Path, read: Callable[[Path], str] = read_text) -> str | None:
    """`typed` is the job's text, or its path from the study's folder."""
    if typed is None:
        return None
    if "\n" in typed.strip():
        return _with_includes(typed, folder, 0, read)
    path = job_path(typed, folder)
    return _with_includes(read(path), path.parent, 0, read)


def job_path(typed: str, folder: Path) -> Path:
    """A study stored in a run folder uses the run's copy of the job file, not the original."""
    if os.path.isfile(copy := kept_path(typed, folder)):  # noqa: PTH113 (Path's own raises on a long name)
        return copy
    return Path(typed.strip()).expanduser() if typed.startswith("~/") else folder / typed.strip()


def kept_path(typed: str, folder: Path) -> Path:
    """The path of a run's copy of a job file, relative to its copy of the study."""
    return folder / re.sub(r"^(~?)/+", lambda top: f"{_ELSEWHERE}/{'home/' * bool(top[1])}", typed.strip())


def _with_includes(text: str, folder: Path, depth: int, read: Callable[[Path], str]) -> str:
    length = len(text)

    def included(line: re.Match[str]) -> str:
        nonlocal length
        name = line[1].strip()
        if name.startswith("/"):
            raise FsrigError(f'"include {name}" is an absolute path. Put the file beside the job.')
        if depth == _DEEPEST:
            raise FsrigError(f"{name} includes itself, or is nested over {_DEEPEST} includes deep.")
        inner = read(folder / name)
        if re.search(r"^\s*\[", inner, re.MULTILINE):
            raise FsrigError(f"{name} has a [section], which fio forbids in an included file. Move it out.")
        inner = _with_includes(inner, (folder / name).parent, depth + 1, read)
        whole = f"# include {name}\n{inner}\n# end of {name}"
        length += len(whole)
        if length > MOST_BYTES:
            raise FsrigError("With the files that it includes, the job is over 1 MB, which is the limit.")
        return whole

    return _INCLUDE.sub(included, text)
