"""Picking a number out of the JSON that a command prints, among whatever else it prints."""

from __future__ import annotations

import json
import math
import re
from typing import Any, Iterator, TextIO

from ..errors import FsrigError
from ..units import MIB, format_size
from ..words import quote, suggest
from .base import SampleError
from .patterns import NoMatch

LONGEST = 32 * MIB

_KEY = re.compile(r"""\.?(?:\[(-?\d{1,9})\]|\["([^"]*)"\]|\['([^']*)'\])|\."([^"]*)"|\.([^.\[\]"|*]+)""")
# A log line such as "[12:00:01] done" or "[3/9] copying" starts neither.
_OBJECT = r'\{\s*["}]'
_ARRAY = r'\[\s*(?:[\[\]{"]|-?[\d.eE+-]+\s*(?:,|\]\s*$))'
_START = re.compile(rf"^\ufeff?(?=({_OBJECT}|{_ARRAY}))", re.MULTILINE)


def keys_of(path: str) -> list[str]:
    """A path as jq writes it: .jobs[0].percentile["99.0"]. The first dot may be left out."""
    text = re.sub(r"^\$(?=[.\[])", "", path.strip())
    text = text if text.startswith((".", "[")) else f".{text}"
    found = list(_KEY.finditer(text))
    if "".join(key[0] for key in found) != text:
        raise FsrigError(
            f'{quote(path)} is not a path of keys. Write one such as jobs[0].percentile["99.0"]. '
            "To select or to add up, pipe the command through jq."
        )
    return [key[key.lastindex or 0] for key in found]


def _documents(text: str) -> Iterator[Any]:
    """Each JSON object or array that starts a line, up to the first that does not parse."""
    decoder, end = json.JSONDecoder(), 0
    while start := _START.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            raise SampleError(
                f"cannot be followed, as the output has broken JSON: {error}. If other text was printed "
                "into it, send that elsewhere, such as with 2>/dev/null."
            ) from None
        yield document


def _follow(node: Any, keys: list[str]) -> tuple[Any, int]:
    """What the path leads to, and how many of its keys were found on the way."""
    for depth, key in enumerate(keys):
        if isinstance(node, dict) and key in node:
            node = node[key]
        elif (
            isinstance(node, list) and re.fullmatch(r"-?\d{1,9}", key) and -len(node) <= int(key) < len(node)
        ):
            node = node[int(key)]
        else:
            return node, depth
    return node, len(keys)


def last_number(path: str, output: TextIO) -> float:
    """The value in the last document with the path's first key. Errors follow "The json_path of NAME"."""
    output.seek(0)
    text, keys = output.read(LONGEST + 1), keys_of(path)
    if len(text) > LONGEST:
        raise SampleError(
            f"cannot be searched for in more than {format_size(LONGEST)} of output. Print less."
        )
    node: Any = None
    depth = -1
    for document in _documents(text):
        found = _follow(document, keys)
        if found[1] or depth <= 0:
            node, depth = found
    if depth < 0:
        raise NoMatch(f"finds no JSON at the start of a line. The output ends: {text.strip()[-200:]}")
    if depth < len(keys):
        there = suggest(keys[depth], node) if isinstance(node, dict) else f"There is only {_shown(node)}."
        raise (SampleError if depth else NoMatch)(f"({path}) finds no {quote(keys[depth])}. {there}")
    try:
        number = math.nan if isinstance(node, bool) else float(node)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise SampleError(f"({path}) finds {_shown(node)}, which is not a number.")
    return number


def _shown(node: Any) -> str:
    return f"a list of {len(node)}" if isinstance(node, list) else json.dumps(node)[:200]
