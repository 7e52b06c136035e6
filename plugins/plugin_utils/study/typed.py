"""Copying a study as it was typed, with the files that it names at any scale."""

import os
import shutil
from pathlib import Path

from .document import read_text
from .jobs import job_path, kept_path, read_job
from .load import at_each_scale
from .programs import patch_files
from .published import csv_path
from .withheld import file_placeholder


def copy(path: Path, into: Path) -> str:
    """Returns the study's path in the copy. Relative paths between the files are preserved."""
    files = {path: path}
    links: dict[Path, str] = {}
    for typed, study in at_each_scale(path):
        shipped = [path.parent / name for workload in study.workloads.values() for name in workload.files]
        for loaded in study.workloads.values():
            links |= {path.parent / name: name for name, file in loaded.files.items() if file.is_link_out}
        # A patch outside the study's folder would add its parent folders. study.json has its text.
        patches = patch_files(typed, path.parent)
        files |= {each: each for each in (*shipped, *(it for it in patches if path.parent in it.parents))}
        files |= {it: it for figure in typed.figures if (it := csv_path(figure.published, path.parent))}
        for workload in typed.workloads.values():
            if workload.job is not None:
                files |= _job_files(workload.job, path.parent)
    places = {os.path.normpath(place): source for place, source in files.items()}
    top = os.path.commonpath([Path(place).parent for place in places])
    for place, source in places.items():
        copy_file(source, target := into / os.path.relpath(place, top))
        if source in links:
            # A copy would no longer show that it is a link's target, which no export may hold.
            target.write_bytes(file_placeholder(links[source]))
    return os.path.relpath(path, top)


def copy_file(source: Path, target: Path) -> None:
    """Of the source's mode, keep only whether it is executable."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    if source.stat().st_mode & 0o100:
        target.chmod(0o755)


def _job_files(job: str, folder: Path) -> dict[Path, Path]:
    """Each file that a job reads, keyed by its path in the copy."""
    seen: list[Path] = []

    def read(path: Path) -> str:
        seen.append(path)
        return read_text(path)

    read_job(job, folder, read)
    if "\n" in job.strip():
        return {path: path for path in seen}
    here, there = job_path(job, folder).parent, kept_path(job, folder).parent
    return {there / path.relative_to(here): path for path in seen}
