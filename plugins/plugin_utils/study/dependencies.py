"""A workload's `files`. They are read in, so that the run can store them."""

import base64
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.units import MIB, format_size
from ...module_utils.words import quote, suggest
from .model import ShippedFile

MOST_BYTES, MOST_FILES = 16 * MIB, 1000
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


def read_files(typed: list[str], folder: Path) -> dict[str, ShippedFile]:
    """Each file by its path from the study's folder. A folder stands for all that is in it."""
    found: dict[str, ShippedFile] = {}
    room = MOST_BYTES
    try:
        named = [_beside(name, folder) for name in typed]
        inside = [path.resolve() for path in named]
        for path in (path for each in named for path in _files_in(each)):
            if (name := str(path.relative_to(folder))) in found:
                continue
            with path.open("rb") as stream:
                content = stream.read(room + 1)
            room -= len(content)
            if room < 0 or len(found) == MOST_FILES:
                raise FsrigError(
                    f"with {quote(name)}, they are over {format_size(MOST_BYTES)} or {MOST_FILES} files, "
                    "which is the limit. Have `setup` make large data, and pack many files with tar."
                )
            found[name] = _shipped(name, content, path.stat().st_mode)
            found[name].is_link_out = not any(map(path.resolve().is_relative_to, inside))
    except OSError as error:
        raise FsrigError(f"{error.filename} cannot be read: {error.strerror}.") from None
    return dict(sorted(found.items()))


def _beside(typed: str, folder: Path) -> Path:
    name = Path(os.path.normpath(typed.strip()))
    if name.is_absolute() or not name.parts or name.parts[0] in ("..", "~"):
        raise FsrigError(
            f"{quote(typed)} is not a file or folder beside the study. Copy it there, or link to it."
        )
    path = folder / name
    if not path.exists():
        others = [str(other.relative_to(folder)) for other in sorted(path.parent.glob("*"))]
        raise FsrigError(f"there is no {quote(name)} in {folder}. {suggest(name, others)}")
    return path


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for inner in sorted(path.iterdir()):
            # These files change on their own, and a run whose files have changed cannot be resumed.
            if inner.name not in (".git", "__pycache__", ".DS_Store"):
                yield from _files_in(inner)
    elif path.is_file():
        yield path
    else:
        raise FsrigError(f"{path} is neither a plain file nor a folder. Remove it.")


def _shipped(name: str, content: bytes, mode: int) -> ShippedFile:
    if not name.isprintable():
        raise FsrigError(f"{quote(name)} has a name that cannot be printed. Rename it.")
    is_script = name.endswith((".sh", ".bash")) or content.startswith((b"#!", _BYTE_ORDER_MARKS[0] + b"#!"))
    if is_script and (content.startswith(_BYTE_ORDER_MARKS) or b"\r" in content.partition(b"\n")[0]):
        raise FsrigError(
            f"the script {quote(name)} has a byte-order mark or Windows line endings, which a shell "
            "takes for a part of its commands. Save it as plain UTF-8 with LF."
        )
    return ShippedFile(
        sha256=hashlib.sha256(content).hexdigest(),
        # Archives and some filesystems lose the mode.
        executable=bool(mode & 0o100) or content.startswith((b"#!", b"\x7fELF")),
        content=base64.b64encode(content).decode(),
    )
