"""Writing a run's derived files. Nothing here writes to what was measured."""

import codecs
import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.errors import FsrigError
from ...module_utils.files import read_text, replacing, set_aside
from ..records.measured import Measured
from ..runs.run import Run
from . import exports
from .anonymous import anonymous as without_names
from .chart import Chart, captions
from .letter import details, letter
from .page import Page
from .rendering import printable, render, wrap
from .summary import Summary

CHARTS, CAPTIONS = "charts", "captions.txt"


def write_report(path: str | Path, anonymous: bool = False, command: str = "") -> str:
    """Write the derived files, the most valuable first, and return the verdict table.

    `command` resumes the run. Only the table shows it, since it may name hosts and folders.
    """
    run = Run.open(path).measured()
    run.hosts[0].damage += _keep_lost_values(run)
    if anonymous:
        run = without_names(run)
    with _writing(run.path / "samples.csv") as stream:
        csv.writer(stream).writerows(exports.sample_rows(run))
    summary = Summary(run)
    with _writing(run.path / "claims.json") as stream:
        stream.write(exports.claims_json(summary))
    with _writing(run.path / "report.txt") as stream:
        stream.write(letter(summary))
    with _writing(run.path / "details.txt") as stream:
        stream.write(details(summary))
    page = Page(summary)
    with _writing(run.path / "report.html") as stream:
        stream.write(page.html())
    _write_charts(run.path / CHARTS, page.charts)
    problems = [printable(wrap(problem)) for problem in page.problems]
    table = render("verdicts.txt.j2", summary=summary, command=command)
    return "\n".join([table.strip(), *problems])


def _keep_lost_values(run: Measured) -> list[str]:
    """samples.csv may be the last copy of values that the records have lost. Returns a sentence if so."""
    table, notes = run.path / "samples.csv", []
    samples = [sample for host in run.hosts for sample in host.samples]
    stored = Counter(str(value) for sample in samples for value in sample.metrics.values())
    if table.exists() and _values_in(table) - stored:
        if not samples:
            raise FsrigError(
                f"{run.path / 'hosts'} has no samples, so {table} may be the last copy of the values. "
                "Nothing was changed. Restore hosts/ from a copy."
            )
        set_aside(table)
    for kept in sorted(run.path.glob("samples.csv.[0-9]*")):
        if lost := (_values_in(kept) - stored).total():
            notes.append(
                f"{kept.name} is an earlier samples.csv. {lost} of its values are not in "
                "hosts/*/samples.jsonl, so one of the two files is damaged."
            )
    return notes


def _values_in(table: Path) -> Counter[str]:
    with table.open(encoding="utf-8", errors="replace", newline="") as stream:
        try:
            return Counter(filter(None, (row.get("value", "unreadable") for row in csv.DictReader(stream))))
        except csv.Error:
            return Counter(["unreadable"])


def _write_charts(folder: Path, charts: list[Chart]) -> None:
    """An earlier report's charts may show other samples or names. Its captions.txt lists them."""
    for stem in re.findall(r"(?m)^\d{2,}-[a-z0-9-]*$", read_text(folder / CAPTIONS)):
        for suffix in ("svg", "pdf"):
            (folder / f"{stem}.{suffix}").unlink(missing_ok=True)
    if not charts:
        (folder / CAPTIONS).unlink(missing_ok=True)
        return
    # The list comes first, so that a report which is cut short leaves no chart unlisted.
    files = {CAPTIONS: "".join(captions(charts)).encode()}
    files |= {name: content for chart in charts for name, content in chart.files.items()}
    for name, content in files.items():
        with _writing(folder / name) as text:
            text.stream.write(content)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[codecs.StreamWriter]:
    try:
        with replacing(path) as stream:
            yield codecs.getwriter("utf-8")(stream, "replace")
    except OSError as error:
        raise FsrigError(
            f"Could not write {path}: {error.strerror}. No sample is lost: fix that, and run `fsrig report`."
        ) from None
