"""What a history shows: its conclusion and its steps, as text, as JSON and as a page."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...module_utils.files import write_bytes, write_json
from ..analysis import levels, likeness
from ..analysis.findings import Place, notice, places_of
from ..analysis.history import History, Night, Result, Source
from ..analysis.levels import Step, natural
from ..runs.nights import OUTPUT, STEPS
from ..runs.run import Run
from ..verdicts import wording
from . import next_steps, trends
from .comparison import CANNOT_TELL, GOOD, REGRESSED
from .drawing import LibraryCrashed
from .exports import finite
from .next_steps import Commands, Where
from .rendering import TEMPLATES, mailable, render

JSON_FORMAT = 1
# The text has only the last so many steps, and so many lines of any list.
LISTED = 5
_CONFIRMED = (levels.WORSE, levels.BROKEN, levels.BETTER, levels.CHANGED)


@dataclass
class Event:
    """The results that took the same kind of step in one run, the largest first."""

    source: Source
    kind: str
    before: Night
    first: Night
    found: Night
    steps: list[tuple[Result, Step]]
    environment: list[likeness.Difference]
    commands: Commands | None
    file: Path

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} from {self.first.name}: {self.source}"

    @property
    def when(self) -> str:
        found = f" It was found in {self.found.name}." * (self.found is not self.first)
        return f"The step lies between {self.before.name} and {self.first.name}.{found}"


class Overview:
    def __init__(self, history: History, folder: Path, where: Where) -> None:
        self.history, self.folder, self._where = history, folder, where
        self.nights, self.newest = history.nights, history.nights[-1]
        # A point that has never had a value is no result.
        self.results = [it for it in history.results if any(each.value is not None for each in it.entries)]
        self.failing = [it for it in self.results if it.track.outcome in (levels.WORSE, levels.BROKEN)]
        self.current = [it for it in self.results if it.entries[-1].run == len(self.nights) - 1]
        self.has_several_sources = len({it.source for it in self.results}) > 1

    @property
    def extent(self) -> str:
        used = wording.count(sum(not it.left_out for it in self.nights), "run")
        margin, spread = (wording.percent(it) for it in (self.history.margin, self.history.spread))
        return (
            f"{used}, from {self.nights[0].name} to {self.newest.name}. The margin is {margin}. A spread of "
            f"{spread} between runs is assumed until they show their own."
        )

    @property
    def lists(self) -> list[tuple[str, list[Result]]]:
        """The results that need attention, under their headings."""
        headings = {
            levels.SUSPECT: "Unusual: the next runs will show whether it is a step",
            levels.DISTURBED: "Not judged: other processes can explain the change",
            levels.MISSING: "Not judged: no usable value",
        }
        found = [
            (it, [r for r in self.current if r.track.outcome == state]) for state, it in headings.items()
        ]
        return [("Worse or broken, and not accepted", self.failing), *found]

    @property
    def reversals(self) -> list[str]:
        """The newest first."""
        found = [(*it, claim.label, claim.source) for claim in self.history.claims for it in claim.reversals]
        return [
            f"{label} ({source}): {verdict} from {self.nights[run].name}"
            for run, verdict, label, source in sorted(found, reverse=True)
        ]

    @property
    def notes(self) -> list[str]:
        """The newest first."""
        return [
            f"{night.name}: {note}"
            for night in reversed(self.nights)
            for note in (
                [night.left_out]
                if night.left_out
                else [*(f"{host} is unfinished." for host in night.unfinished), *night.notes]
            )
        ]

    @cached_property
    def conclusion(self) -> tuple[int, str]:
        """An exit code, and the sentence that explains it."""
        name = self.newest.name
        if self.failing:
            verb = "is" if len(self.failing) == 1 else "are"
            said = (
                f"{len(self.failing)} of {wording.count(len(self.results), 'result')} {verb} worse or broken"
            )
            return REGRESSED, f"Regression: {said}. Fix the cause, or start a new level with --accept RUN."
        directed = [it for it in self.current if it.metric.better]

        def many(state: str) -> int:
            return sum(it.track.state == state and bool(it.track.level.readings) for it in directed)

        def some(state: str) -> str:
            return f"{many(state)} of the {wording.count(len(directed), 'result')} of {name}"

        disturbed = sum(
            it.state == levels.DISTURBED and it.is_worse(it.change) for it in (r.track for r in directed)
        )
        caveats = (
            (self.newest.left_out, f"{name} is left out. {self.newest.left_out.rstrip('.')}"),
            (self.newest.unfinished, f"{name} is unfinished on {', '.join(self.newest.unfinished)}"),
            (not directed, f"{name} has no result for which more or less is better, or is a smoke run"),
            (many(levels.FIRST), f"no earlier run is like this one, for {some(levels.FIRST)}"),
            (many(levels.MISSING), f"there is no usable value for {some(levels.MISSING)}"),
            (
                disturbed,
                f"{name} is worse in {wording.count(disturbed, 'result')}, but the host was disturbed",
            ),
        )
        if caveat := next((sentence for applies, sentence in caveats if applies), None):
            return CANNOT_TELL, f"Cannot tell whether there is a regression: {caveat}."
        if self.newest.accepted:
            return GOOD, f"No regression: {name} is accepted, and starts a new level."
        return GOOD, f"No regression in the {wording.count(len(directed), 'result')} of {name}."

    @cached_property
    def sensitivity(self) -> str:
        limits = sorted(-math.expm1(-it.smallest) for it in self.current if it.smallest)
        if not limits:
            return ""
        typical, worst = (f"{100 * it:.0f}%" for it in (limits[len(limits) // 2], limits[-1]))
        noisiest = f", or {worst} in the noisiest" * (worst != typical)
        return f"A lasting drop must exceed {typical} to be found in the median result{noisiest}."

    @cached_property
    def events(self) -> list[Event]:
        """The newest first."""
        grouped: dict[tuple[int, Source, str], list[tuple[Result, Step]]] = defaultdict(list)
        for result in self.results:
            for step in result.track.steps:
                grouped[step.first, result.source, step.kind].append((result, step))
        return [self._event(grouped[key]) for key in sorted(grouped, reverse=True)]

    def _event(self, steps: list[tuple[Result, Step]]) -> Event:
        steps.sort(key=lambda it: -abs(it[1].change or 0))
        result, step = steps[0]
        before, first, found = (self.nights[it] for it in (step.last_before, step.first, step.found))
        sides = _place(before.path, result.source), _place(first.path, result.source)
        name = re.sub(r"[^\w.-]+", "_", "-".join((first.name, *result.source[1:], step.kind)))
        file, commands = self.folder / STEPS / f"{name}.json", None
        if step.kind in _CONFIRMED:
            commands = next_steps.commands(result, step, sides, self.history.margin, file, self._where)
        environment = likeness.environment(sides[:1], sides[1])
        return Event(result.source, step.kind, before, first, found, steps, environment, commands, file)

    def write(self) -> None:
        for event in self.events:
            if event.commands:
                write_json(event.file, event.commands.study.model_dump(mode="json"))
        for name, make in zip(OUTPUT, (self.text, self.json, self.page), strict=True):
            write_bytes(self.folder / name, make().encode("utf-8", "replace"))

    def text(self) -> str:
        return mailable(self._render("history.txt.j2", limit=LISTED))

    def page(self) -> str:
        try:
            pictures = {it: trends.of_result(it, self.nights) for it in self.results}
            claims = {it: trends.of_claim(it, self.nights) for it in self.history.claims}
            problem = ""
        except LibraryCrashed as error:
            pictures, claims, problem = {}, {}, str(error)
        style = (TEMPLATES / "report.css").read_text()
        return self._render("history.html.j2", pictures=pictures | claims, problem=problem, style=style)

    def _render(self, template: str, **values: object) -> str:
        emulations = dict.fromkeys(notice(it.emulation, False) for it in self.results if it.emulation)
        functions = {"moved": _moved, "standing": _standing}
        return render(template, it=self, emulations=list(emulations), **functions, **values)

    def json(self) -> str:
        code, sentence = self.conclusion
        names = [night.name for night in self.nights]
        runs = [
            {
                key: getattr(night, key)
                for key in ("name", "created", "accepted", "left_out", "unfinished", "notes")
            }
            for night in self.nights
        ]
        document = {
            "format": JSON_FORMAT,
            "regressed": {GOOD: False, REGRESSED: True}.get(code),
            "conclusion": sentence,
            "margin": self.history.margin,
            "spread": self.history.spread,
            "runs": runs,
            "steps": list(map(_event, self.events)),
            "results": [
                _about(it)
                | {"outcome": it.track.outcome, "emulation": notice(it.emulation, it.metric.mechanism)}
                | {
                    "values": [
                        {"run": names[e.run], "value": e.value, "outcome": e.outcome} for e in it.entries
                    ]
                }
                for it in self.results
            ],
            "claims": [
                it.source._asdict()
                | {"id": it.label, "verdicts": {names[run]: each for run, each in it.verdicts.items()}}
                | {"groups": {k: finite(**{names[run]: v[run] for run in v}) for k, v in it.groups.items()}}
                for it in self.history.claims
            ],
        }
        return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _place(path: Path, source: Source) -> Place:
    places = places_of(Run.open(path).measured(checks_output=False))
    return next(it for it in places if (it.host.name, it.name) == source[1:])


def _about(result: Result) -> dict[str, object]:
    metric = {"metric": result.name, "unit": result.metric.unit, "better": result.metric.better}
    return result.source._asdict() | {"workload": result.workload, "point": result.point} | metric


def _event(event: Event) -> dict[str, object]:
    return event.source._asdict() | {
        "kind": event.kind,
        "last_before": event.before.name,
        "run": event.first.name,
        "found_in": event.found.name,
        "results": [
            _about(result) | {"before": _value(it.before), "after": _value(it.after)}
            for result, it in event.steps
        ],
        "environment": [{"name": name, "before": a, "after": b} for name, a, b in event.environment],
        **{key: getattr(event.commands, key, "") or None for key in ("confirm", "bisect", "note")},
    }


def _value(log: float | None) -> float | None:
    return None if log is None else natural(log)


def _moved(result: Result, before: float | None, after: float | None) -> str:
    """Such as -20.1%, 100 op/s -> 79.9 op/s."""
    unit = result.metric.unit
    ends = " -> ".join(
        "failed" if it is None else wording.amount(natural(it), unit) for it in (before, after)
    )
    return ends if before is None or after is None else f"{wording.change(natural(after - before))}, {ends}"


def _standing(result: Result) -> str:
    """The result against its baseline, with the reason for a doubt."""
    track, last = result.track, result.entries[-1]
    if track.good and not track.is_broken:
        return _moved(result, track.good.value, track.level.value)
    if last.value is None or last.value <= 0 or not track.level.readings:
        return last.remark
    return f"{_moved(result, track.level.value, math.log(last.value))}. {last.remark}".strip()
