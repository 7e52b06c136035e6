"""Finding the runs of a history, and remembering which of them were accepted."""

import fcntl
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import opened, read_json, write_json
from ..analysis.history import Night
from ..records import archive, reading
from ..records.folder import read_request
from ..records.measured import Measured
from ..records.model import Request
from .run import Run

# Beside the runs, so that their own folders stay as they are.
ACCEPTED = "accepted.json"
OUTPUT, STEPS = ("history.txt", "history.json", "history.html"), "history-steps"


def is_run(path: Path) -> bool:
    return archive.is_archive(path) or (path / "run.json").exists() or (path / "hosts").is_dir()


def find(paths: Sequence[Path]) -> list[Path]:
    """Each path is a run, an archive, or a folder of them."""
    found = []
    # A shell pattern also matches what an earlier history wrote.
    for path in [it for it in paths if it.name not in (ACCEPTED, STEPS, *OUTPUT)] or paths:
        inside = sorted(filter(is_run, path.iterdir())) if path.is_dir() and not is_run(path) else []
        if not inside and not is_run(path):
            raise FsrigError(f"{path} is neither a run nor a folder that has runs. Check the path.")
        found += inside or [path]
    return list({path.resolve(): path for path in found}.values())


def read(paths: Sequence[Path]) -> Iterator[tuple[Night, Measured | None]]:
    """From the oldest run on, one at a time. A run that cannot be used comes without its records."""
    seen = set()
    for path, request in _in_order(paths):
        night = Night(path, path.name, request.created if request else "")
        if request and _identity(request) in seen:
            continue
        try:
            run = Run.open(path).measured(checks_output=False)
        except FsrigError as error:
            night.left_out = str(error)
        except reading.MALFORMED as error:
            night.left_out = f"One of its records is damaged ({error!r:.200})."
        else:
            night.left_out, night.accepted = _fault(run), is_accepted(path, run.request)
            night.unfinished = [it.name for it in run.judged if not it.finished]
            if not run.request.pool:
                run = Measured(run.path, run.request, run.study, [it for it in run.hosts if it.finished])
        if night.left_out:
            yield night, None
        else:
            seen.add(_identity(run.request))
            yield night, run


def _fault(run: Measured) -> str:
    if damage := [line for host in run.hosts for line in host.damage]:
        return f"It is damaged: {damage[0]}"
    return "" if any(host.finished for host in run.judged) else "It is unfinished."


def _in_order(paths: Sequence[Path]) -> list[tuple[Path, Request | None]]:
    """By the time that each run began. One without a readable time follows the run before it by name."""
    dated, time = [], 0.0
    for path in sorted(paths, key=lambda it: it.name):
        try:
            request = Run.open(path).request if archive.is_archive(path) else read_request(path)
            time = (request and request.began) or time
        except (FsrigError, *reading.MALFORMED):
            request = None
        dated.append((time, path, request))
    return [(path, request) for _, path, request in sorted(dated, key=lambda it: it[0])]


def _identity(request: Request) -> tuple[str, ...]:
    """The same for a copy or an archive of the run."""
    return request.id, request.name, request.created


def _entry(request: Request) -> dict[str, str]:
    return {"name": request.name, "id": request.id}


def _accepted(folder: Path) -> list[object]:
    try:
        entries = read_json(folder / ACCEPTED, [])
    except ValueError:
        entries = None
    if not isinstance(entries, list):
        raise FsrigError(
            f"{folder / ACCEPTED} is damaged. Restore it, or delete it and accept the runs again."
        )
    return entries


def is_accepted(path: Path, request: Request) -> bool:
    return _entry(request) in _accepted(path.resolve().parent)


def accept(given: str, paths: Sequence[Path]) -> None:
    """`given` is the path or the name of one of the runs."""
    matching = [it for it in paths if it.resolve() == Path(given).resolve()]
    matching = matching or [it for it in paths if it.name == given]
    if len(matching) != 1:
        raise FsrigError(
            f'--accept: "{given}" is not exactly one of these runs. Give the path of its folder.'
        )
    run, folder = Run.open(matching[0]).measured(checks_output=False), matching[0].resolve().parent
    if fault := _fault(run):
        raise FsrigError(f"--accept: {given} cannot start a level. {fault} Accept another run.")
    with opened(folder, lock=fcntl.LOCK_EX):
        if (entry := _entry(run.request)) not in (entries := _accepted(folder)):
            write_json(folder / ACCEPTED, [*entries, entry])
