"""A run as one archive to hand on, with a fresh report and a page on how to rerun and compare it."""

import shlex
import tempfile
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..builds import programs
from ..records import archive
from ..records.folder import MEASURED
from ..runs import given, opening
from ..runs.run import Run
from ..study import withheld
from . import shared_copy
from .anonymous import Anonymous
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
    names = Anonymous(measured) if anonymous else None
    name = run.path.resolve().name
    # Under a name of its own, so that unpacking it cannot overwrite the run that it came from.
    name = f"{names.run_name(name).removesuffix('-anonymous')}-anonymous" if names else name
    path = _free_path(output or Path(), name)
    notes = list(dict.fromkeys(line for host in measured.hosts for line in host.damage))
    notes += [f"{host.name} has not finished." for host in measured.hosts if not host.finished]
    with tempfile.TemporaryDirectory(prefix=".fsrig-", dir=path.parent) as temp:
        folder = Path(temp, name)
        if names:
            shared_copy.anonymous(run, names, folder)
            notes += _renamed(names)
        elif left_out := shared_copy.without_secrets(run, folder):
            more = f" and {len(left_out) - 1} more" * (len(left_out) > 1)
            notes.append(f"Left out, because they are links or may contain secrets: {left_out[0]}{more}.")
        copy = Run.open(folder)
        shared_copy.require_same_samples(run, copy)
        needed = withheld.needed(copy.study)
        notes += [withheld.describe(needed)] * bool(needed)
        lacking = list(dict.fromkeys(it for host in copy.hosts.values() for it in given.lacking(host)))
        notes += [f"A rerun needs {it} for fio, which the archive does not contain." for it in lacking]
        sources = programs.how_to_get(
            copy.study, {it for host in copy.hosts.values() for it in given.identities(host)}
        )
        notes += [
            f"The archive does not contain the {it}." for it, is_fetched in sources.items() if not is_fetched
        ]
        file = shlex.quote(name + archive.SUFFIX)
        page = render(
            "rerun.txt.j2",
            run=copy,
            file=file,
            anonymous=anonymous,
            needed=needed,
            lacking=lacking,
            sources=sources,
        )
        (folder / PAGE).write_text(page, "utf-8", "replace")
        write_report(folder)
        archive.pack(folder, path)
    return path, notes


def _free_path(output: Path, name: str) -> Path:
    path = output / f"{name}{archive.SUFFIX}" if output.is_dir() else output
    if path.exists():
        raise FsrigError(
            f"{path} already exists. Nothing was written. Remove it, or choose another --output."
        )
    if not path.parent.is_dir():
        raise FsrigError(f"There is no folder {path.parent}. Make it, or choose another --output.")
    return path


def _renamed(names: Anonymous) -> list[str]:
    pairs = [*names.hosts.items(), *names.targets.items()]
    notes = [f"{old} is now {new}." for old, new in pairs if old != new]
    return notes + [
        f'The study uses the word "{word}", which stays there.' for word in names.names_in_study()
    ]
