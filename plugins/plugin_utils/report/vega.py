"""Vega draws every chart, from a specification in which a user's text is only ever data.

Lengths are points of the printed figure.
"""

import re
import textwrap
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from . import drawing
from .rendering import printable

Spec = dict[str, Any]

# A column of a two-column paper is 3.33 inches wide. The page has room for three.
COLUMN, PAGE = 240, 720
# The size of type, the height of a line, and about the width of a character.
TYPE, LINE, CHARACTER = 7, 8, 3.7
# In characters: half of a column.
LONGEST_WORD = 32
INK, MUTED, GRID, WARNING = "#1c2430", "#566070", "#e3e6ea", "#8a4b00"
# The first comes with vl-convert, and the next two have its widths.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"

_TEXT = {"font": FONT, "fontSize": TYPE, "fill": INK}
_GUIDE = {"aria": False, "labelLimit": 0, "titleLimit": 0, "labelLineHeight": LINE, "titleLineHeight": LINE}
_CONFIG = {
    "lineBreak": "\n",
    "text": _TEXT,
    "style": dict.fromkeys(("guide-label", "guide-title", "group-title"), _TEXT | {"fontWeight": "normal"}),
    "title": {"aria": False, "anchor": "start", "frame": "bounds", "offset": 3, "lineHeight": LINE},
    "axis": _GUIDE
    | {"domainColor": MUTED, "tickColor": MUTED, "gridColor": GRID, "translate": 0, "tickRound": False}
    | {"domainWidth": 0.5, "tickWidth": 0.5, "gridWidth": 0.4, "tickSize": 2, "titlePadding": 2},
    "legend": _GUIDE | {"orient": "top", "direction": "horizontal", "offset": 4, "layout": {"offset": 4}},
}
_UNUSED = re.compile(r"class|role|aria-.*|pointer-events")
_WITHOUT_EFFECT = {("opacity", "1"), ("transform", "translate(0,0)")}
_INHERITED = ("fill", "fill-opacity", "stroke", "stroke-width", "font-family", "font-weight", "text-anchor")
_LONG_NUMBER = re.compile(r"(?<=\.\d\d)\d+(?![\de])")


@dataclass(frozen=True)
class Picture:
    """The inside of an SVG."""

    shapes: str
    width: float
    height: float

    def pdf(self) -> bytes:
        return bytes(drawing.call("svg_to_pdf", self.svg(unit="")))

    def svg(self, attributes: str = "", unit: str = "pt") -> str:
        """At a column's width. What came out a little wider is scaled down, so nothing is cut off."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{COLUMN}{unit}" '
            f'height="{self.height * COLUMN / self.width:.1f}{unit}" '
            f'viewBox="0 0 {self.width:g} {self.height:g}"{attributes}>{self.shapes}</svg>\n'
        )


def draw(spec: Spec, width: int) -> Picture:
    drawn = drawing.call("vega_to_svg", {"config": _CONFIG, **spec}, allowed_base_urls=[])
    root = ElementTree.fromstring(drawn.replace(' xmlns="http://www.w3.org/2000/svg"', "", 1))
    _tidy(root)
    shapes = "".join(ElementTree.tostring(child, encoding="unicode") for child in root)
    return Picture(shapes, max(float(root.attrib["width"]), width), float(root.attrib["height"]))


def marks(kind: str, data: str, **encoding: object) -> Spec:
    """A mark for each row of the data. A channel is a Vega value reference, or else a constant."""
    channels = {name: it if isinstance(it, dict) else {"value": it} for name, it in encoding.items()}
    return {"type": kind, "from": {"data": data}, "encode": {"enter": channels}}


def panel(title: str, width: float, height: float, data: dict[str, list[Spec]], **parts: object) -> Spec:
    size = {"width": {"value": width}, "height": {"value": height}}
    return {
        "type": "group",
        **({"title": {"text": title, "fontWeight": "bold", "frame": "group"}} if title else {}),
        "encode": {"enter": size},
        "signals": [{"name": name, **value} for name, value in size.items()],  # for the grid lines
        "data": [{"name": name, "values": rows} for name, rows in data.items()],
        **parts,
    }


def named(labels: list[str]) -> tuple[Spec, Spec]:
    """A signal with the labels, and the `encode` that makes a legend show them for 0, 1, 2 and so on."""
    text = {"labels": {"update": {"text": {"signal": "names[datum.value]"}}}}
    return {"name": "names", "value": labels}, text


def wrapped(text: str, room: float) -> str:
    """Wrap between words, and never truncate: a printed figure has no tooltips.

    A word that is longer than the room stays whole, unless it is too long for any chart.
    """
    most = max(int(room / CHARACTER), 1)
    lines = textwrap.wrap(printable(text), most, break_long_words=False, break_on_hyphens=False)
    return "\n".join(part for line in lines for part in textwrap.wrap(line, max(most, LONGEST_WORD)))


def extent(labels: list[str]) -> tuple[float, int]:
    """About how wide the widest of some wrapped labels is, and how tall the tallest."""
    lines = [label.split("\n") for label in labels]
    return CHARACTER * max(len(line) for each in lines for line in each), LINE * max(map(len, lines))


def _tidy(parent: ElementTree.Element) -> None:
    """Turn each mark's description into what a browser shows on hover, and drop what shows nothing."""
    kept = []
    for element in parent:
        if element.get("opacity") == "0" or element.get("class") in ("background", "foreground"):
            continue
        _tidy(element)
        if tip := element.get("aria-label"):
            ElementTree.SubElement(element, "title").text = tip
        element.attrib = {
            name: _LONG_NUMBER.sub("", value)
            for name, value in element.items()
            if not _UNUSED.fullmatch(name) and (name, value) not in _WITHOUT_EFFECT
        }
        kept += list(element) if element.tag == "g" and not element.attrib else [element]
    parent[:] = kept
    # A style that all of a group's marks have is stated once, which makes a large page much smaller.
    for name in _INHERITED if parent.tag == "g" and kept[1:] else ():
        if (value := kept[0].get(name)) and all(element.get(name) == value for element in kept):
            parent.set(name, value)
            for element in kept:
                del element.attrib[name]
