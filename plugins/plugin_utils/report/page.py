"""report.html, and the charts in it."""

import base64
import contextlib
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from ..analysis import machine
from ..analysis.findings import Place
from ..causes import layers
from ..causes.why import Why
from . import browser, figures, flames, panels, plots, ratio_map, strips, tables, timelines
from .chart import Caption, Chart, Layout
from .drawing import LibraryCrashed
from .rendering import TEMPLATES, render
from .summary import Entry, Summary
from .vega import Picture

# More would make the page too slow to write and too large.
MOST_TIMELINES = 12


@dataclass
class Gallery:
    """One target's charts and tables."""

    place: Place
    figures: list[Chart] = field(default_factory=list)
    ratios: list[Chart] = field(default_factory=list)
    latency: list[Chart] = field(default_factory=list)
    latency_tables: list[tables.Table] = field(default_factory=list)
    profiles: list[tables.Table] = field(default_factory=list)
    flames: list[Chart] = field(default_factory=list)


class Page:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.charts: list[Chart] = []
        self.problems: list[str] = []
        self.galleries = [self._gallery(it) for it in (*summary.across, *summary.places) if it.samples]
        self._timelines: dict[object, tuple[Why, Picture]] = {}

    def html(self) -> str:
        script = (TEMPLATES / "report.js").read_text()
        return render(
            "report.html.j2",
            summary=self.summary,
            galleries=self.galleries,
            machine=machine,
            layers=[(it, *found) for it in self.summary.places for found in layers.of_cells(it.cells)],
            layers_sentence=layers.sentence,
            tables=tables,
            strips=strips,
            strips_of=self._strips,
            timeline_of=self._timeline,
            timelines=self._timelines.values(),
            problems=self.problems,
            samples=browser.packed(self.summary.run),
            style=(TEMPLATES / "report.css").read_text(),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def _gallery(self, place: Place) -> Gallery:
        gallery = Gallery(place, profiles=list(tables.profiles(place)))
        gallery.figures = self._plots(
            place, [(it.title, partial(figures.plot_of, place, it)) for it in figures.figures_of(place)]
        )
        for pair in ratio_map.pairs_of(place):
            title = " over ".join(variant.name for variant in pair)
            gallery.ratios += self._chart(place, title, partial(ratio_map.draw, place, pair))
            for name in place.cells.workloads if gallery.profiles else ():
                draw = partial(flames.draw, place, name, pair)
                gallery.flames += self._chart(place, f"{name} call paths of {title}", draw)
        for name in place.cells.workloads:
            if table := tables.latencies(place, name):
                latency = partial(figures.latency_plot, place, name)
                gallery.latency += self._plots(place, [(f"{name} latency", latency)])
                gallery.latency_tables.append(table)
        return gallery

    @contextlib.contextmanager
    def _drawing(self, what: str) -> Iterator[None]:
        try:
            yield
        except LibraryCrashed as error:
            self.problems += [str(error)] * (str(error) not in self.problems)
        except Exception as error:  # whatever is wrong with one chart, the rest of the page is still wanted
            self.problems.append(f"{what} could not be drawn: {error!r}")

    def _plots(
        self, place: Place, wanted: list[tuple[str, Callable[[], tuple[Caption, panels.Plot] | None]]]
    ) -> list[Chart]:
        """`wanted` has each chart's title, and the function that gives its plot."""
        found = []
        for title, plot_of in wanted:
            with self._drawing(f'The chart "{title}" for {place.label}'):
                found += [(title, *made)] if (made := plot_of()) else []
        rows = [row for row in panels.rows([plot for *_, plot in found]) for _ in row]
        return [
            chart
            for (title, caption, plot), row in zip(found, rows, strict=True)
            for chart in self._chart(place, title, partial(plots.lay_out, caption, plot, row))
        ]

    def _chart(self, place: Place, title: str, lay_out: Callable[[], Layout | None]) -> list[Chart]:
        words = re.findall(r"[a-z0-9]+", f"{place.label} {title}".lower())
        with self._drawing(f'The chart "{title}" for {place.label}'):
            if layout := lay_out():
                self.charts.append(Chart(f"{len(self.charts) + 1:02}-{'-'.join(words)[:80]}", layout))
                return self.charts[-1:]
        return []

    def _timeline(self, why: Why, host_name: str) -> int | None:
        """The number of its picture, which is drawn when the page first links to it."""
        key = (host_name, *((it.sample.id, *it.phases) for it in why.typical))
        if why.typical and key not in self._timelines and len(self._timelines) < MOST_TIMELINES:
            host = next(it for it in self.summary.run.judged if it.name == host_name)
            with self._drawing(f"The timelines of {why.typical[0].sample.id}"):
                if picture := timelines.draw(why, host):
                    self._timelines[key] = why, picture
        return list(self._timelines).index(key) + 1 if key in self._timelines else None

    def _strips(self, entry: Entry) -> Picture | None:
        with self._drawing(f'The strips of "{entry.finding.id}"'):
            return strips.draw(entry) if entry.lines else None
        return None
