"""A run folder as one file: a tar.gz of one folder, with a checksum of each file in it."""

import contextlib
import gzip
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, cast

from ...module_utils.errors import FsrigError
from ...module_utils.files import replacing, sha256_of
from ...module_utils.units import MIB, format_size
from ...module_utils.words import quote

SUFFIX = ".tar.gz"
CHECKSUMS = "SHA256SUMS"
# Limits on unpacking. They are far above what a real run needs.
# Each file and folder counts as _INODE bytes more.
MOST_RATIO, LEAST_ROOM, MOST_DEPTH, _INODE = 200, 256 * MIB, 100, 4096
_GZIP = b"\x1f\x8b"
_LISTED = 5


def is_archive(path: Path) -> bool:
    """Also goes by the file name, so that an archive with a damaged header is reported as damaged."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(2) == _GZIP or path.name.endswith((SUFFIX, ".tgz", ".tar"))
    return False


def files_in(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def pack(folder: Path, archive: Path) -> None:
    """The tar and gzip headers contain no user, group or local path."""
    lines = (f"{sha256_of(folder / name)}  {name}\n" for name in files_in(folder) if name != CHECKSUMS)
    (folder / CHECKSUMS).write_text("".join(lines), "utf-8")
    with (
        replacing(archive) as stream,
        gzip.GzipFile("", "wb", 6, stream, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        for name in files_in(folder):
            status, member = (folder / name).stat(), tarfile.TarInfo(f"{folder.name}/{name}")
            member.size, member.mtime = status.st_size, int(status.st_mtime)
            member.mode = 0o755 if status.st_mode & 0o100 else 0o644
            with (folder / name).open("rb") as content:
                tar.addfile(member, content)


def unpack(archive: Path, into: Path) -> Path:
    """Unpack into an empty folder, verify every checksum, and return the run's folder."""
    room = LEAST_ROOM + MOST_RATIO * archive.stat().st_size
    try:
        with _opened(archive) as stream:
            # Read it all before writing anything. gzip compares its own checksum only at the end.
            while stream.read(MIB):
                _require_room(archive, stream.tell(), room)
            stream.seek(0)
            with tarfile.open(fileobj=stream, mode="r:") as tar:
                used = 0
                for member in tar:
                    used += member.size + _INODE * _checked_depth(member, archive)
                    _require_room(archive, used, room)
                for member in tar:
                    _extract(tar, member, into)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise FsrigError(f"{archive} is damaged or cut short ({cause}). Get another copy.") from None
    folders = list(into.iterdir())
    if len(folders) != 1 or not (folders[0] / CHECKSUMS).is_file():
        raise FsrigError(
            f"{archive} was not written by `fsrig export`: it is not one folder with a {CHECKSUMS}. "
            "If it holds a run, unpack it and give the folder."
        )
    (folder,) = folders
    sums = _checksums(folder)
    faults = [f"{name} was added" for name in files_in(folder) if name not in sums and name != CHECKSUMS]
    faults += [f"{name} {fault}" for name, fault in changed(folder).items()]
    if faults:
        more = f"; and {len(faults) - _LISTED} more" * (len(faults) > _LISTED)
        raise FsrigError(f"{archive} is damaged: {'; '.join(faults[:_LISTED])}{more}. Get another copy.")
    return folder


def unpack_beside(archive: Path) -> Path:
    """Never overwrites a folder. An existing one is used only if it has the archive's content."""
    with tempfile.TemporaryDirectory(prefix=".fsrig-", dir=archive.parent) as temp:
        unpacked = unpack(archive, Path(temp))
        folder = archive.parent / unpacked.name
        if not folder.exists():
            unpacked.rename(folder)
        elif _checksums(folder) != _checksums(unpacked):
            raise FsrigError(
                f"{archive} would be unpacked as {folder}, which already exists. Nothing was changed. "
                "Move the archive to another folder."
            )
    return folder


def _opened(archive: Path) -> IO[bytes]:
    """A browser may have undone the compression."""
    with archive.open("rb") as stream:
        is_compressed = stream.read(2) == _GZIP
    return cast(IO[bytes], gzip.open(archive) if is_compressed else archive.open("rb"))


def _require_room(archive: Path, size: int, room: int) -> None:
    if size > room:
        raise FsrigError(
            f"{archive} would take over {format_size(room)} once unpacked. The limit is {MOST_RATIO} times "
            f"an archive's size, plus {format_size(LEAST_ROOM)}. Nothing was unpacked. If you trust it, "
            "unpack it with tar and give the folder."
        )


def _checked_depth(member: tarfile.TarInfo, archive: Path) -> int:
    name, fault = PurePosixPath(member.name), ""
    is_plain = member.isdir() or (member.isfile() and member.size >= 0)
    if not is_plain or name.is_absolute() or ".." in name.parts or "\0" in member.name:
        fault = "is not a plain file inside its folder"
    elif len(name.parts) > MOST_DEPTH:
        fault = f"is nested over {MOST_DEPTH} folders deep, which is the limit"
    if fault:
        raise FsrigError(
            f"{archive} was not written by `fsrig export`: {quote(member.name)} {fault}. "
            "Nothing was unpacked."
        )
    return len(name.parts)


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, into: Path) -> None:
    name, content = member.name, tar.extractfile(member)
    if content is None:
        return
    (into / name).parent.mkdir(parents=True, exist_ok=True)
    with (into / name).open("wb") as stream:
        shutil.copyfileobj(content, stream)
    if member.mode & 0o100:
        (into / name).chmod(0o755)


def _checksums(folder: Path) -> dict[str, str]:
    path = folder / CHECKSUMS
    lines = path.read_text("utf-8", "replace").split("\n") if path.is_file() else []
    return {line[66:]: line[:64] for line in lines if line}


def changed(folder: Path, only: tuple[str, ...] = ("",)) -> dict[str, str]:
    """The fault of each changed file of an exported run, among files with these name prefixes."""
    found = {}
    for name, digest in _checksums(folder).items():
        if name.startswith(only):
            if not (folder / name).is_file():
                found[name] = "is missing"
            elif sha256_of(folder / name) != digest:
                found[name] = "has changed since the run was exported"
    return found
