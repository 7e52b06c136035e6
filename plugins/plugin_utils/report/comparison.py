"""Runs side by side: which targets are compared, the conclusion, and the text or JSON."""

import json
from collections import Counter
from collections.abc import Sequence

from ...module_utils.errors import FsrigError
from ..analysis import changes, levels
from ..analysis.changes import Change, Comparison
from ..analysis.findings import Place, notice, places_of
from ..records.measured import Measured
from ..verdicts import wording
from .exports import finite
from .rendering import mailable, render

# As `git bisect run` reads them.
GOOD, REGRESSED, CANNOT_TELL = 0, 1, 125
LISTED = 30
JSON_FORMAT = 1


def pair_places(
    a: Measured, b: Measured, hosts: Sequence[str] | None, targets: Sequence[str] | None
) -> list[tuple[Place, Place]]:
    places = [[place for place in places_of(run) if place.samples] for run in (a, b)]
    for run, found in zip((a, b), places, strict=True):
        if not found:
            damage = (line for host in run.hosts for line in host.damage)
            raise FsrigError(" ".join([f"{run.path} has no samples to compare.", *damage]))
    pairs = []
    for host_pair in _pair([[place.host.name for place in side] for side in places], hosts, "host"):
        own = [
            {place.name: place for place in side if place.host.name == host}
            for side, host in zip(places, host_pair, strict=True)
        ]
        pairs += [
            (own[0][one], own[1][other]) for one, other in _pair([list(o) for o in own], targets, "target")
        ]
    return pairs


def against_baseline(
    baseline: Sequence[Measured], b: Measured, hosts: Sequence[str] | None, targets: Sequence[str] | None
) -> tuple[list[list[Place]], list[str]]:
    """Each of B's places after its counterparts in the baseline, and a note for each run that is left out.

    A shell pattern for the earlier nights also matches tonight, and a night on which nothing ran.
    """
    usable = [run for run in baseline if any(host.counted for host in run.hosts)] or baseline[:1]
    notes = [
        f"{run.path} has no samples, and is left out of A."
        for run in baseline
        if not any(run is other for other in usable)
    ]
    own: dict[str, Place] = {}
    counterparts: dict[str, dict[object, Place]] = {}
    for run in sorted(usable, key=lambda it: it.request.began):
        for old, new in pair_places(run, b, hosts, targets):
            own[new.label] = new
            counterparts.setdefault(new.label, {})[_identity(old)] = old
    found = []
    for label, new in own.items():
        others = [old for key, old in counterparts[label].items() if key != _identity(new)]
        found.append([*(others or counterparts[label].values()), new])
    return found, notes


def _identity(place: Place) -> object:
    """The same for a copy of the run's folder."""
    request = place.run.request
    return request.id, request.name, request.created, place.label


def conclusion(comparisons: list[Comparison], margin: float) -> tuple[int, str]:
    """An exit code, and the sentence that explains it."""
    found = [change for comparison in comparisons for change in comparison.changes]
    counts = Counter(change.outcome for change in found)
    by = f"by more than {wording.percent(margin)}"
    if bad := counts[levels.WORSE] + counts[levels.BROKEN]:
        return REGRESSED, f"Regression: B fails, or is worse {by}, in {bad} of {len(found)} results."
    directed = [change for change in found if change.better]
    unsure = sum(change.outcome == changes.UNSURE for change in directed)
    disturbed = sum(change.outcome == changes.UNSURE and change.disturbed for change in directed)
    more = "Run B again"
    if any(len(comparison.baseline) == 1 for comparison in comparisons):
        more = "Add rounds, add runs to A"
    caveats = (
        (any(comparison.refused for comparison in comparisons), "the definitions of some workloads differ"),
        (any(comparison.corrected for comparison in comparisons), "corrected points were left out"),
        (not directed, "the two sides share no result for which more or less is better"),
        (not all(comparison.b.host.finished for comparison in comparisons), "B is unfinished"),
        (not all(change.judged for change in directed), "a smoke run gives no timing verdict"),
        (disturbed, f"the host was disturbed in {disturbed} of {len(found)} results. Repeat that run"),
        (unsure, f"in {unsure} of {len(found)} results B may be worse {by}. {more}, or widen --margin"),
    )
    if caveat := next((sentence for applies, sentence in caveats if applies), None):
        return CANNOT_TELL, f"Cannot tell whether B has regressed: {caveat}."
    if any(len(comparison.baseline) > 1 for comparison in comparisons):
        return GOOD, f"No regression: B is nowhere worse {by} and by more than runs usually differ."
    return GOOD, f"No regression: B is nowhere worse {by}."


def as_text(comparisons: list[Comparison], margin: float, everything: bool, notes: Sequence[str] = ()) -> str:
    text = render(
        "compare.txt.j2",
        comparisons=comparisons,
        notes=notes,
        outcomes=changes.OUTCOMES,
        conclusion=conclusion(comparisons, margin)[1],
        limit=None if everything else LISTED,
        measured=_measured,
        notice=notice,
    )
    return mailable(text)


def as_json(comparisons: list[Comparison], margin: float, notes: Sequence[str] = ()) -> str:
    code, sentence = conclusion(comparisons, margin)
    document = {
        "format": JSON_FORMAT,
        "regressed": {GOOD: False, REGRESSED: True}.get(code),
        "conclusion": sentence,
        "margin": margin,
        "spread": comparisons[0].spread,
        "notes": notes,
        "comparisons": [
            {
                "a": [_side(place) for place in found.baseline],
                "b": _side(found.b),
                "environment": _differences(found.environment),
                "not_paired": {name: _differences(each) for name, each in found.refused.items()},
                "corrected": found.corrected,
                "changes": [_change(change) for change in found.changes],
                "only_a": found.only_a,
                "only_b": found.only_b,
            }
            for found in comparisons
        ],
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _side(place: Place) -> dict[str, object]:
    return {
        "run": place.run.request.name,
        "host": place.host.name,
        "target": place.name,
        "finished": place.host.finished,
        "emulation": notice(place.emulation, False),
        "damage": place.host.damage,
    }


def _differences(found: list[tuple[str, str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "a": a, "b": b} for name, a, b in found]


def _change(change: Change) -> dict[str, object]:
    low, high = (change.mean and change.mean.interval(0.95)) or (None, None)
    levels = {"a": change.before, "b": change.after}
    gaps = [f"{side.upper()}: {it}" for side, it in levels.items() if isinstance(it, str)]
    return {
        **{key: getattr(change, key) for key in ("workload", "point", "metric", "unit", "better", "outcome")},
        **{side: None if isinstance(level, str) else level for side, level in levels.items()},
        **finite(ratio=change.mean.centre if change.mean else None, low=low, high=high),
        "remarks": gaps + change.remarks,
    }


def _measured(change: Change) -> str:
    levels = " -> ".join(
        it if isinstance(it, str) else wording.amount(it, change.unit) for it in (change.before, change.after)
    )
    if not change.mean:
        return levels
    interval = change.mean.interval(0.95)
    bounds = f"{wording.ratio(interval[0])} to {wording.ratio(interval[1])}" if interval else "one round"
    return f"{wording.ratio(change.mean.centre)} ({bounds}), {levels}"


def _pair(names: list[list[str]], chosen: Sequence[str] | None, what: str) -> list[tuple[str, str]]:
    """Those that were named; else the only one of each side; else those with the same name."""
    one, other = (list(dict.fromkeys(side)) for side in names)
    choices = f"A has {', '.join(one)}; B has {', '.join(other)}."
    if chosen:
        for name, side in zip(chosen, (one, other), strict=True):
            if name not in side:
                raise FsrigError(f'There are no samples of a {what} "{name}". {choices}')
        return [(chosen[0], chosen[1])]
    if len(one) == len(other) == 1:
        return [(one[0], other[0])]
    if set(one) != set(other):
        raise FsrigError(f"The runs have different {what}s. {choices} Choose one of each with --{what}s A B.")
    return [(name, name) for name in one]
