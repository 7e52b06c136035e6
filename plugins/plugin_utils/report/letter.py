"""report.txt, which is fit for a patch's cover letter, and details.txt, which has what that leaves out."""

from collections import defaultdict

from ..analysis import machine
from ..analysis.findings import notice
from . import listings, setup, tables
from .notes import Notes
from .rendering import mailable, render
from .results import Results
from .summary import Summary

SMOKE = "This is a smoke run. It is too short for its timings to mean anything."


def letter(summary: Summary) -> str:
    notes = Notes(summary)
    # The verdicts come first, so they get the first letters.
    marks = {id(entry): notes.marks_of(entry) for target in summary.by_target for entry in target.tested}
    results = [
        Results(places, name, notes, names_places=len(places) > 1 or len(own) > 1)
        for name in summary.study.workloads
        for own in [summary.places_for(name)]
        for places in own
    ]
    text = render(
        "report.txt.j2",
        summary=summary,
        warnings=[*_emulation(summary), *[SMOKE] * (summary.request.scale == "smoke"), *summary.warnings],
        marks=lambda entry: marks[id(entry)],
        notes=notes,
        results=list(filter(None, results)),
        setup=setup.lines(summary),
        tables=tables,
    )
    return mailable(text)


def details(summary: Summary) -> str:
    found = listings.listings([place for place in summary.places if place.samples])
    return mailable(render("details.txt.j2", summary=summary, machine=machine, listings=list(found)))


def _emulation(summary: Summary) -> list[str]:
    """One warning for each kind of emulated storage. It names the targets, unless all are of that kind."""
    labels = defaultdict(list)
    for place in summary.places:
        labels[place.emulation].append(place.label)
    return [
        notice(kind if len(labels) == 1 else f"{kind} at {', '.join(own)}", mechanism=False)
        for kind, own in labels.items()
        if kind
    ]
