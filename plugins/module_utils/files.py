"""Small files that must be whole after a crash, and the folders that they are in."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
from pathlib import Path
from typing import Any, BinaryIO, Iterable, Iterator


def read_text(path: str | Path, default: str = "") -> str:
    """The stripped content of a sysfs or proc file, or the default where it cannot be read."""
    try:
        # Listing the processes reads thousands of files, and making a Path costs as much as one read.
        with open(path, encoding="utf-8", errors="replace") as stream:  # noqa: PTH123
            return stream.read().strip()
    except OSError:
        return default


def read_number(path: str | Path) -> int | None:
    """The decimal or hexadecimal number in a sysfs file, or None."""
    try:
        return int(read_text(path), 0)
    except ValueError:
        return None


def read_json(path: Path, default: Any = None) -> Any:
    """The file's content, or the default if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, json.dumps(content, indent=1).encode() + b"\n")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replace a file durably: a reader or a crash sees the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take turns with other processes at a file or folder, which need not exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def opened(path: str | Path, flags: int = os.O_RDONLY, lock: int = 0) -> Iterator[int]:
    """A descriptor, also of a folder or a device. A file that it creates is private."""
    descriptor = os.open(path, flags, 0o600)
    try:
        if lock:
            fcntl.flock(descriptor, lock)
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(path: Path) -> None:
    """Make the names in a folder durable."""
    with opened(path) as descriptor:
        os.fsync(descriptor)


def append_lines(path: Path, records: list[Any]) -> None:
    """Append records durably to a JSON Lines file, first cutting off a torn last line."""
    is_new = not path.exists()
    with path.open("a+b") as stream:
        size = stream.seek(0, os.SEEK_END)
        if size and os.pread(stream.fileno(), 1, size - 1) != b"\n":
            stream.seek(0)
            stream.truncate(stream.read().rfind(b"\n") + 1)
        stream.write(b"".join(json.dumps(record, allow_nan=False).encode() + b"\n" for record in records))
        stream.flush()
        os.fsync(stream.fileno())
    if is_new:
        sync_folder(path.parent)


def set_aside(path: Path) -> None:
    """Rename a file, if there is one, to the first free name of NAME.1, NAME.2 and so on."""
    if path.exists():
        names = (path.with_name(f"{path.name}.{number}") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))


def missing_folders(folder: Path) -> list[str]:
    """The folder and those above it that do not exist yet, outermost first."""
    return [str(path) for path in (*reversed(folder.parents), folder) if not path.exists()]


def make_folder(folder: Path) -> None:
    """Open to all whatever the umask, since databases run as users of their own."""
    for path in map(Path, missing_folders(folder)):
        path.mkdir(exist_ok=True)
        path.chmod(0o755)


def remove_empty(folders: Iterable[str]) -> None:
    """Remove those that hold nothing, innermost first."""
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            Path(folder).rmdir()


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for chunk in iter(lambda: stream.read(1 << 20), b""):
            digest.update(chunk)
    return digest.hexdigest()
