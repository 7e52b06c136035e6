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
    title: str
    text: str
    warnings: list[str]  # a sentence for each flag, with an example
    limits: list[str]  # such as that the storage is emulated

    @property
    def stamp(self) -> list[str]:
        """What is printed inside a chart's file, because a warning must stay with its numbers."""
        return self.limits + [sentence.partition(". ")[0] + "." for sentence in self.warnings]

    @classmethod
    def of(
        cls, place: Place, title: str, how: str, samples: Iterable[Sample], mechanism: bool = False
    ) -> "Caption":
        smoke = SMOKE if place.run.request.scale == "smoke" and not mechanism else ""
        limits = list(filter(None, (notice(place.emulation, mechanism), smoke)))
        return cls(title, f"{place.label}. {how}", flags_of(samples), limits)


@dataclass(frozen=True)
class Layout:
    """`sheets` each fit a column of a paper. The page shows `wide` in their place, if there is one."""

    caption: Caption
    sheets: list[Spec]
    wide: Spec | None = None
    width: int = PAGE  # of `wide`
    in_row: int = 0  # how many charts its row has on the page; 0 leaves that to the browser
    fits_phone: bool = False  # a narrow screen shows the sheets, and does not scroll `wide`


class Chart:
    def __init__(self, name: str, layout: Layout) -> None:
        self.caption = layout.caption
        sheets = [_draw(spec, COLUMN, self.caption.stamp) for spec in layout.sheets]
        self.wide = _draw(layout.wide, layout.width, self.caption.limits) if layout.wide else None
        self.sheets = sheets if layout.fits_phone or not self.wide else []  # those on the page
        self.in_row = layout.in_row or int(bool(self.wide or sheets[1:]))
        self.has_caption_beside = self.in_row == 1 and layout.width < PAGE
        self.stems = [name] if len(sheets) == 1 else [f"{name}-{n}" for n in range(1, len(sheets) + 1)]
        label = f' role="img" aria-label="{escape(printable(self.caption.title))}"'
        label += ' style="font-size-adjust: ch-width 0.556"'  # as in report.css
        self.files: dict[str, bytes] = {}
        for stem, sheet in zip(self.stems, sheets, strict=True):
            self.files |= {f"{stem}.svg": sheet.svg(label).encode(), f"{stem}.pdf": sheet.pdf()}


def _draw(spec: Spec, width: int, warnings: list[str]) -> Picture:
    lines = "\n".join(vega.wrapped(sentence, width) for sentence in warnings)
    stamp = {"title": {"text": lines, "orient": "bottom", "color": vega.WARNING}} if lines else {}
    return vega.draw({**spec, **stamp, "padding": 1}, width)


def captions(charts: list[Chart]) -> Iterator[str]:
    """For each chart, its files and the words to put under it."""
    for chart in charts:
        caption = chart.caption
        text = " ".join((f"{caption.title}.", caption.text, *caption.stamp))
        yield printable("\n".join((*chart.stems, wrap(text, "    "), "\n")))
