"""Single values, from the text that was typed to the one form in which they are planned."""

import math
import re
from typing import Any

from ...module_utils import words
from ...module_utils.errors import FsrigError
from ...module_utils.units import parse_size, parse_time
from ...module_utils.words import quote

LARGEST = 2**63 - 1
_WHOLE = re.compile(r"[+-]?([0-9]+|[0-9]{1,3}(_[0-9]{3})+)(\.0)?")


def text(value: object) -> str:
    if value is None:
        raise FsrigError("has no value. Inside { }, put quotes around text that holds a comma.")
    if isinstance(value, dict):
        raise FsrigError('must be one value, not a mapping. If it is text that holds ": ", put it in quotes.')
    if isinstance(value, list):
        raise FsrigError("must be one value, not a list. If it is text that starts with [, put it in quotes.")
    if "\0" in str(value):
        raise FsrigError("holds a NUL character, which no command can be given. Remove it.")
    return str(value)


def _short(value: object) -> str:
    """Text that is about to be read as a number."""
    typed = text(value).strip()
    if len(typed) > 40:
        raise FsrigError(f"{quote(typed)} is too long to be a number.")
    return typed


def name(value: object) -> str:
    """A name of the user's choice. Files are named after it, so it cannot be a path."""
    typed = text(value).strip()
    if not typed or not typed.isprintable() or len(typed.encode()) > 100:
        raise FsrigError(f"{quote(typed)} cannot be a name. Use one line of 1 to 100 bytes.")
    if typed[0] in ".-" or "/" in typed or "\\" in typed:
        raise FsrigError(
            f"{quote(typed)} cannot be a name: leave out slashes, and a dot or dash at the start."
        )
    return typed


def truth(value: object) -> bool:
    if (found := words.truth(text(value))) is None:
        raise FsrigError(f"{quote(value)} is neither true nor false. Write true or false.")
    return found


def whole(value: object) -> int:
    typed = _short(value)
    if not _WHOLE.fullmatch(typed) or abs(found := int(typed.partition(".")[0])) > LARGEST:
        raise FsrigError(f"{quote(value)} is not a whole number. Write digits only, such as 1000.")
    return found


def count(value: object) -> int:
    if (found := whole(value)) < 1:
        raise FsrigError(f"{quote(value)} is too few. Write 1 or more.")
    return found


def number(value: object) -> float:
    """A plain number, a factor such as 1.5x, or a percentage."""
    typed = _short(value)
    try:
        found = float(typed[:-1]) / 100 if typed.endswith("%") else float(typed.rstrip("xX\u00d7"))
    except ValueError:
        found = math.nan
    if not math.isfinite(found):
        raise FsrigError(f"{quote(value)} is not a number. Write one such as 2 or 1.5, with a point.")
    return round(found, 12) if typed.endswith("%") else found


def size(value: object) -> int:
    if (found := parse_size(_short(value))) > LARGEST:
        raise FsrigError(f"{quote(value)} is larger than any file can be.")
    return found


def seconds(value: object) -> float:
    # A stored study has floats, which may print with an exponent.
    found = value if isinstance(value, float) else parse_time(_short(value))
    if found > 10 * 365 * 86400:
        raise FsrigError(f"{quote(value)} is over ten years. A bare number counts seconds.")
    return found


def margin(value: object) -> float:
    found = number(value)
    if not 0 <= found < 1:
        raise FsrigError(f"{quote(value)} is not a margin. Write a percentage under 100, such as 5%.")
    return found


def listed(value: object) -> list[Any]:
    """A single value stands for a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]
