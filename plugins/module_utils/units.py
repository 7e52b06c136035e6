"""Sizes and times, as people type them."""

from __future__ import annotations

import re
from decimal import Decimal

from .errors import FsrigError

KIB, MIB, GIB, TIB = (1024**power for power in (1, 2, 3, 4))

_NUMBER = r"(\d+(?:\.\d+)?)"
_SIZE = re.compile(_NUMBER + r"\s*(?:([kmgtp])(?:i?b|i)?|b)?", re.IGNORECASE)
_TIME_PART = re.compile(_NUMBER + r"\s*(us|ms|sec|s|min|m|h|d)?\s*", re.IGNORECASE)
_SECONDS = {"us": "0.000001", "ms": "0.001", "min": "60", "m": "60", "h": "3600", "d": "86400"}


def parse_size(value: object) -> int:
    """Bytes. Every suffix is binary, so 4k, 4K, 4KB and 4KiB are all 4096."""
    match = _SIZE.fullmatch(str(value).strip())
    if match:
        size = Decimal(match[1]) * 1024 ** (" kmgtp".index((match[2] or " ").lower()))
        if size == int(size):
            return int(size)
    raise FsrigError(f'"{value}" is not a size. Write whole bytes, or a size such as 4k, 64m or 2g.')


def parse_time(value: object) -> float:
    """Seconds, from a bare number or from parts such as 500ms, 120m or 1h30m."""
    text = str(value).strip()
    parts = list(_TIME_PART.finditer(text))
    whole = "".join(part[0] for part in parts) == text
    if not parts or not whole or (len(parts) > 1 and not all(part[2] for part in parts)):
        raise FsrigError(f'"{value}" is not a time. Write seconds, or a time such as 500ms, 90s, 20m or 8h.')
    return float(sum(Decimal(part[1]) * Decimal(_SECONDS.get((part[2] or "").lower(), 1)) for part in parts))


def format_size(size: float) -> str:
    """A size for people, such as 256 B or 1.5 GiB."""
    for unit, scale in (("TiB", TIB), ("GiB", GIB), ("MiB", MIB), ("KiB", KIB)):
        if size >= scale:
            return f"{round(size / scale, 1):g} {unit}"
    return f"{size:g} B"


def format_time(seconds: float) -> str:
    """A duration for people, such as 45 s, 12 min or 3.5 h."""
    if seconds >= 2 * 3600:
        return f"{round(seconds / 3600, 1):g} h"
    if seconds >= 120:
        return f"{round(seconds / 60)} min"
    return f"{round(seconds, 2 if seconds < 10 else None):g} s"
