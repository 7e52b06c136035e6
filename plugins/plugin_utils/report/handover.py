"""A run as one archive to hand on, with a fresh report and a page on how to rerun and compare it."""

import shlex
import tempfile
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..records import archive
from ..records.folder import MEASURED, TYPED
from ..runs import opening
from ..runs.run import Run
from ..study.typed import copy_file
from . import anonymous_copy
from .anonymous import Scrubber
from .build import write_report
from .rendering import render

PAGE = "RERUN.md"


def export(run: Run, output: Path | None, anonymous: bool) -> tuple[Path, list[str]]:
    """Returns the archive, and what its sender should know of it. The run's folder is only read."""
    if writer := opening.writer(run.path):
        raise FsrigError(f"{run.path} is being measured by {writer['who']}. Export it when that has ended.")
    for name, fault in archive.changed(run.path, MEASURED).items():
        raise FsrigError(f"{run.path / name} {fault}. Unpack the archive again.")
    measured = run.measured()
    scrub = Scrubber(measured) if anonymous else None
    name = run.path.resolve().name
    # Under a name of its own, so that unpacking it cannot overwrite the run that it came from.
    name = f"{scrub.prose(name).removesuffix('-anonymous')}-anonymous" if scrub else name
    path = _free_path(output or Path(), name)
    notes = list(dict.fromkeys(line for host in measured.hosts for line in host.damage))
    notes += [f"{host.name} has not finished." for host in measured.hosts if not host.finished]
    with tempfile.TemporaryDirectory(prefix=".fsrig-", dir=path.parent) as temp:
        folder = Path(temp, name)
        if scrub:
            notes += _notes(scrub, anonymous_copy.write(run, scrub, folder))
        else:
            _copy(run.path, folder)
        copy = Run.open(folder)
        page = render("rerun.txt.j2", run=copy, file=shlex.quote(name + archive.SUFFIX), anonymous=anonymous)
        (folder / PAGE).write_text(page, "utf-8", "replace")
        # Check before writing the report: it adds no names, and its embedded fonts can match any by chance.
        if scrub:
            anonymous_copy.require_no_name(copy, scrub)
        write_report(folder)
        archive.pack(folder, path)
    return path, notes


def _free_path(output: Path, name: str) -> Path:
    path = output / f"{name}{archive.SUFFIX}" if output.is_dir() else output
    if path.exists():
        raise FsrigError(
            f"{path} is there already. Nothing was written. Remove it, or choose another --output."
        )
    if not path.parent.is_dir():
        raise FsrigError(f"There is no folder {path.parent}. Make it, or choose another --output.")
    return path


def _copy(source: Path, folder: Path) -> None:
    for name in archive.files_in(source):
        # Locks, half-written files, and this export or an earlier one.
        is_passing = "/." in f"/{name}" or name.endswith(archive.SUFFIX) or name == archive.CHECKSUMS
        if name.startswith(f"{TYPED}/") or not is_passing:
            copy_file(source / name, folder / name)


def _notes(scrub: Scrubber, left_out: list[str]) -> list[str]:
    notes = [f"{old} is now {new}." for old, new in scrub.hosts.items()]
    notes += [
        f'"{word}" is an ordinary word too, and stays where a command, a name or a value may need it.'
        for word in sorted(scrub.ordinary)
    ]
    if left_out:
        more = f" and {len(left_out) - 1} more" * (len(left_out) > 1)
        notes.append(f"Left out, as damaged or not text that can be searched for names: {left_out[0]}{more}.")
    return notes
