"""Writing a run's derived files. Nothing here writes to what was measured."""

import codecs
import contextlib
import csv
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import replacing
from ..runs.run import Run
from . import exports
from .anonymous import anonymous as without_names
from .chart import Chart, captions
from .letter import letter
from .page import Page
from .rendering import printable, render, wrap
from .summary import Summary

CHARTS, CAPTIONS = "charts", "captions.txt"


def write_report(path: str | Path, anonymous: bool = False) -> str:
    """Write the derived files, the most valuable first, and return the verdict table."""
    run = Run.open(path).measured()
    if anonymous:
        run = without_names(run)
    with _writing(run.path / "samples.csv") as stream:
        csv.writer(stream).writerows(exports.sample_rows(run))
    summary = Summary(run)
    with _writing(run.path / "claims.json") as stream:
        stream.write(exports.claims_json(summary))
    with _writing(run.path / "report.txt") as stream:
        stream.write(letter(summary))
    page = Page(summary)
    with _writing(run.path / "report.html") as stream:
        stream.write(page.html())
    _write_charts(run.path / CHARTS, page.charts)
    problems = [printable(wrap(problem)) for problem in page.problems]
    return "\n".join([render("verdicts.txt.j2", summary=summary, brief=True).strip(), *problems])


def _write_charts(folder: Path, charts: list[Chart]) -> None:
    files = {name: content for chart in charts for name, content in chart.files.items()}
    if charts:
        files[CAPTIONS] = "".join(captions(charts)).encode()
    for name, content in files.items():
        with _writing(folder / name) as text:
            text.stream.write(content)
    # An earlier report's charts may show other samples, or the names that this one leaves out.
    for pattern in ("[0-9][0-9]*-*.svg", "[0-9][0-9]*-*.pdf", CAPTIONS):
        for old in folder.glob(pattern):
            if old.name not in files:
                old.unlink(missing_ok=True)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[codecs.StreamWriter]:
    try:
        with replacing(path) as stream:
            yield codecs.getwriter("utf-8")(stream, "replace")
    except OSError as error:
        raise FsrigError(
            f"Could not write {path}: {error.strerror}. "
            "No sample is lost: put that right, and run `fsrig report`."
        ) from None
