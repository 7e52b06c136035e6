"""Where a run's folder is, also after the user has renamed it while a playbook adds to it."""

import contextlib
from pathlib import Path

from ...module_utils.errors import FsrigError
from ..records.folder import read_request


def _marker(staging: Path) -> Path:
    return staging.with_name(f"{staging.name}.made")


def note_made(staging: Path) -> None:
    """Tell the playbook's later tasks that the run has a folder, so that none of them makes a second one."""
    _marker(staging).touch()


def is_made(staging: Path) -> bool:
    return _marker(staging).exists()


class Location:
    """Without `run_id`, the path is taken as it is."""

    def __init__(self, path: Path, run_id: str = "") -> None:
        self._path, self._run_id, self._inode = path, run_id, 0

    @property
    def path(self) -> Path:
        if self._run_id and not (self._path.exists() and self._path.stat().st_ino == self._inode):
            self._path = self._find()
            self._inode = self._path.stat().st_ino
        return self._path

    def _find(self) -> Path:
        if self._holds_run(self._path):
            return self._path
        # A copy of the run has the same id, and nothing tells which of the two is meant.
        found = [path for path in self._path.parent.glob("*/") if self._holds_run(path)]
        if len(found) == 1:
            return found[0]
        raise FsrigError(
            f"The run is no longer in {self._path}: the folder was moved, or its run.json is damaged. "
            "The host keeps its latest samples. Resume with bench_results and bench_run set to the new place."
        )

    def _holds_run(self, path: Path) -> bool:
        with contextlib.suppress(FsrigError, OSError):
            return (request := read_request(path)) is not None and request.id == self._run_id
        return False
