"""Copies a run's folder without host names and serial numbers. Files that cannot be searched are omitted."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from ...module_utils.errors import FsrigError
from ..records.archive import files_in
from ..records.folder import TYPED, save_run
from ..runs.run import HostRun, Run
from . import names
from .anonymous import Scrubber, as_text

_NOT_PACKED = (OSError, ValueError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_RECORD = re.compile(r"(environment|plan|settings|blocks/\d+)\.json")


def write(run: Run, scrub: Scrubber, folder: Path) -> list[str]:
    """Returns the files of hosts that were left out."""
    for host in map(run.host, run.request.hosts):
        if host.has_measured and not host.environment:
            raise FsrigError(
                f"{host.path / 'environment.json'} is missing or damaged, so the names and serial numbers to "
                "take out are not known. Restore it, or export without --anonymous."
            )
    save_run(folder, scrub.request(run.request), scrub.study(run.study))
    for name in files_in(run.path / TYPED):
        source, kept = run.path / TYPED / name, folder / TYPED / scrub.text(name)
        content = source.read_bytes()
        _write(kept, as_text(content, scrub.prose if name == run.request.typed else scrub.text) or content)
        kept.chmod(source.stat().st_mode)
    left_out = []
    for old, new in scrub.hosts.items():
        left_out += _copy_host(run.host(old), scrub, folder / "hosts" / new)
    _require_same_samples(run, Run.open(folder), scrub)
    return left_out


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _copy_host(host: HostRun, scrub: Scrubber, folder: Path) -> list[str]:
    left_out = []
    for name in files_in(host.path):
        try:
            content = _scrubbed(name, (host.path / name).read_bytes(), scrub)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error):
            content = None
        if content is None:
            left_out.append(str((host.path / name).relative_to(host.path.parents[1])))
        else:
            _write(folder.joinpath(*(_file_name(part, scrub) for part in name.split("/"))), content)
    return left_out


def _file_name(name: str, scrub: Scrubber) -> str:
    new = scrub.text(unquote(name))
    return name if new == unquote(name) else quote(new, safe="")


def _scrubbed(name: str, content: bytes, scrub: Scrubber) -> bytes | None:
    if name == "samples.jsonl":
        return b"".join(_sample(line, scrub) for line in content.splitlines(keepends=True))
    if name.endswith(".json"):
        record = (scrub.facts if _RECORD.fullmatch(name) else scrub.values)(json.loads(content))
        return json.dumps(record, indent=1).encode() + b"\n"
    if name.endswith(".config"):
        return as_text(content, scrub.text)
    if name.endswith(".gz"):
        text = as_text(gzip.decompress(content), scrub.prose)
        return None if text is None else gzip.compress(text, 6, mtime=0)
    return None


def _sample(line: bytes, scrub: Scrubber) -> bytes:
    """A damaged line stays damaged, so that the copy's report mentions it too."""
    try:
        return json.dumps(scrub.values(json.loads(line))).encode() + b"\n" * line.endswith(b"\n")
    except ValueError:
        return b"damaged\n"


def _require_same_samples(run: Run, copy: Run, scrub: Scrubber) -> None:
    def shape(host: HostRun) -> object:
        points = {(it.target, it.variant, it.key) for it in host.counted}
        return [list(it.metrics.values()) for it in host.counted], len(points), host.finished

    for old, new in scrub.hosts.items():
        if shape(run.host(old)) != shape(copy.host(new)):
            raise FsrigError(
                f"Without its names, the samples of {old} would not read as they do now, so nothing was "
                f"written. `fsrig status {run.path}` shows whether a file is damaged. `fsrig report "
                "--anonymous` still makes a report to share."
            )


def require_no_name(copy: Run, scrub: Scrubber) -> None:
    """A final check of every byte and file name in the copy."""
    for name, content in _contents(copy):
        for unpack in (gzip.decompress, bz2.decompress, lzma.decompress, _unzip):
            with contextlib.suppress(*_NOT_PACKED):
                content = unpack(content) or content
        if word := scrub.finds(name.encode(errors="replace")) or scrub.finds(content):
            raise FsrigError(
                f'"{word}" cannot be taken out of {name}, so nothing was written. `fsrig report --anonymous` '
                "still makes a report to share."
            )


def _contents(run: Run) -> Iterator[tuple[str, bytes]]:
    for workload in run.study.workloads.values():
        yield from ((name, shipped.read()) for name, shipped in workload.files.items())
    yield "study.json", json.dumps(names.without_content(run.study)).encode()
    yield from ((name, (run.path / name).read_bytes()) for name in files_in(run.path) if name != "study.json")


def _unzip(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as members:
        return b"\n".join([content, *map(members.read, members.namelist())])
