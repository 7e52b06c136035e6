"""A chart with its caption: as the page shows it, and as files to print."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markupsafe import escape

from ..analysis.findings import Place, notice
from ..records.model import Sample
from ..verdicts.groups import flags_of
from . import vega
from .rendering import printable, wrap
from .vega import COLUMN, PAGE, Picture, Spec

SMOKE = "Smoke scale: too short to judge by."


@dataclass(frozen=True)
class Caption:
    """Only `stamp` is printed inside the figure, because a warning must stay with its numbers."""

    title: str
    text: str
    warnings: list[str]
    stamp: list[str]

    @classmethod
    def of(
        cls, place: Place, title: str, how: str, samples: Iterable[Sample], mechanism: bool = False
    ) -> "Caption":
        smoke = SMOKE if place.run.request.scale == "smoke" and not mechanism else ""
        limits, flags = list(filter(None, (notice(place.emulation, mechanism), smoke))), flags_of(samples)
        counts = [sentence.partition(" For one: ")[0] for sentence in flags]
        return cls(title, f"{place.label}. {how}", flags, limits + counts)


@dataclass(frozen=True)
class Layout:
    """`sheets` each fit a column of a paper. A chart that is better seen across the page also has `wide`."""

    caption: Caption
    sheets: list[Spec]
    wide: Spec | None = None


class Chart:
    def __init__(self, name: str, layout: Layout) -> None:
        self.caption = layout.caption
        sheets = [self._draw(spec, COLUMN) for spec in layout.sheets]
        self.is_wide = layout.wide is not None
        self.pictures = [self._draw(layout.wide, PAGE)] if layout.wide else sheets
        self.stems = [name] if len(sheets) == 1 else [f"{name}-{n}" for n in range(1, len(sheets) + 1)]
        label = f' role="img" aria-label="{escape(printable(self.caption.title))}"'
        label += ' style="font-size-adjust: ch-width 0.556"'  # as in report.css
        self.files: dict[str, bytes] = {}
        for stem, sheet in zip(self.stems, sheets, strict=True):
            self.files |= {f"{stem}.svg": sheet.svg(label).encode(), f"{stem}.pdf": sheet.pdf()}

    def _draw(self, spec: Spec, width: int) -> Picture:
        lines = "\n".join(vega.wrapped(sentence, width) for sentence in self.caption.stamp)
        stamp = {"title": {"text": lines, "orient": "bottom", "color": vega.WARNING}} if lines else {}
        return vega.draw({**spec, **stamp, "padding": 1}, width)


def captions(charts: list[Chart]) -> Iterator[str]:
    """For each chart, its files and the words to put under it."""
    for chart in charts:
        caption = chart.caption
        text = " ".join((f"{caption.title}.", caption.text, *caption.stamp))
        yield printable("\n".join((*chart.stems, wrap(text, "    "), "\n")))
