"""Reads numbers from output of any size by a user's pattern, and refuses a partial or unreadable one."""

from __future__ import annotations

import collections
import math
import re
from typing import Iterator, TextIO

from ..units import KIB, format_size
from .base import SampleError

# Long output is searched a piece at a time, and a match may reach this far into the next piece.
REACH = 256 * KIB
_PIECE = 4 * REACH

_NO_NUMBER = r"[-+]?(?<!\w)(?i:nan|inf|infinity|n/a|null|none|undefined|unknown)(?!\w)"
_NUMBER = r"[-+]?\.?\d+(?:[.,']\d+)*(?:[eE][-+]?\d+)?"
# A multiplier with no unit after it, as in 11.9k. Whether it is 1000 or 1024 is not for fsrig to guess.
_MULTIPLIER = r"[kKMGT]i?(?![A-Za-z])"
# A hyphen after a word, as in disk-1, is no sign; and a point after a word or a point starts no fraction.
_WRITTEN = re.compile(r"(?:(?<![\w-])-)?(?:0x[\da-fA-F]+|(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*(?:[eE][-+]?\d+)?)")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?#[^)]*\)|\(\?P<\w+>|\(\??|\)", re.DOTALL)


class NoMatch(SampleError):
    """The output does not mention the metric."""


def _split(pattern: str) -> tuple[str, str, str]:
    """The pattern before, inside and after its first group. With no group, all of it is inside."""
    start = depth = 0
    for token in _SYNTAX.finditer(pattern):
        text = token[0]
        if start:
            depth += text.startswith("(") - (text == ")" or text.startswith("(?#"))
            if depth < 0:
                return pattern[:start], pattern[start : token.start()], pattern[token.start() :]
        elif text == "(" or text.startswith("(?P<"):
            start = token.end()
    return "", pattern, ""


def _widened(pattern: str) -> re.Pattern[str]:
    """The pattern, but its group also takes what a tool may print in place of the number that it expects."""
    before, inside, after = _split(pattern)
    # With no word or unit to go by, it is the number's own form that picks it out.
    is_labelled = re.search(r"[A-Za-z%]", re.sub(r"\\.|\(\?P<\w+>|\(\?\w+\)", "", before + after))
    others = f"{_NO_NUMBER}|{_NUMBER}(?:{_MULTIPLIER})?" if is_labelled else _NO_NUMBER
    return re.compile(f"{before}{inside}|{others}{after}", re.MULTILINE)


def _label_alone(pattern: str) -> re.Pattern[str] | None:
    """For a pattern with `label:` or `label=` before its group, that label with no number after it."""
    before = _split(pattern)[0]
    if not re.search(r"[:=](?:(?: |\\[st])[*+?]?)*\((?:\?P<\w+>)?$", before.replace("(?:", "")):
        return None
    try:
        return re.compile(rf"{before}(?!\s*[-+]?\.?\d).{{0,200}})", re.MULTILINE)
    except re.error:
        # The group is inside another one.
        return None


def _matches(pattern: re.Pattern[str], output: TextIO) -> Iterator[tuple[re.Match[str], int]]:
    """Each match, and where in the output it ends."""
    output.seek(0)
    text, offset, position = "", 0, 0
    while True:
        piece = output.read(_PIECE)
        text += piece
        is_all = len(piece) < _PIECE
        limit = len(text) if is_all else len(text) - REACH
        for match in pattern.finditer(text, position):
            if match.start() > limit:
                break
            if not is_all and match.end() - match.start() >= REACH:
                raise SampleError(f"matches over {format_size(REACH)} of output at once. Make it narrower.")
            position = match.end()
            yield match, offset + position
        if is_all:
            return
        # What lies just before the next match is kept, for `^` and for a look behind.
        dropped = limit - REACH
        text, offset, position = text[dropped:], offset + dropped, max(position, limit) - dropped


def _last(pattern: re.Pattern[str], output: TextIO) -> tuple[re.Match[str] | None, int]:
    last = collections.deque(_matches(pattern, output), maxlen=1)
    return last[0] if last else (None, -1)


def _whole(match: re.Match[str], pattern: str) -> str:
    """The number as the output has it, if the group holds only a part of it."""
    start, end = match.span(1 if match.re.groups else 0)
    before, inside, after = _split(pattern)
    # A pattern with a comma beside its group reads columns. 1,234 is two only if it spells out the other.
    columns = "[^," in inside or re.search(r",[^,\w]*(\\s.|\d\})?\((\?P<\w+>)?$", before)
    next_column = re.match(r"\)(\(\?[:=])?\[?,(\\d|[\[(])?", after)
    spelled_out = columns or (next_column and next_column[2])
    for written in _WRITTEN.finditer(match.string, max(0, start - 100), end + 100):
        parts = [written]
        if spelled_out or (next_column and not _THOUSANDS.fullmatch(written[0])):
            parts = list(re.compile("[^,]+").finditer(match.string, *written.span()))
        for part in parts:
            if part.start() < start < part.end() or part.start() < end < part.end():
                return part[0]
    if unit := re.compile(_MULTIPLIER).match(match.string, end):
        # A pattern that matches only with the multiplier has been written for it.
        without = match.re.match(match.string[:end] + match.string[unit.end() :], match.start())
        return match.string[start : unit.end()] if without else ""
    return ""


def _group(match: re.Match[str]) -> str:
    return (match[1 if match.re.groups else 0] or "").strip()


def _require_whole(match: re.Match[str], pattern: str) -> None:
    if whole := _whole(match, pattern):
        raise SampleError(
            f'found "{_group(match)}", which is only a part of "{whole}". '
            "Have its group take the whole number, match the columns on both sides, or have the tool print "
            "a plain number."
        )


def _number(match: re.Match[str]) -> float:
    text = _group(match)
    # 1,234 alone could be a decimal comma, but commands run with LC_ALL=C.
    try:
        return float(text.replace(",", "") if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        raise SampleError(f'found "{text[:200]}", which is not a number.') from None


def _unreadable(match: re.Match[str], where: str) -> SampleError:
    return SampleError(f'cannot read "{_group(match)}" in {where}: {match[0].strip()[-200:]}')


def last_number(pattern: str, output: TextIO) -> float:
    """The first group of the last match. An error's text goes on from "The pattern of NAME"."""
    match, end = _last(re.compile(pattern, re.MULTILINE), output)
    later, later_end = _last(_widened(pattern), output)
    if match:
        _require_whole(match, pattern)
    if later_end <= end and match and (label := _label_alone(pattern)):
        later, later_end = _last(label, output)
        later = later if later and later_end - len(later[0]) >= end else None
    if later and later_end > end:
        raise _unreadable(later, "the last result")
    if not match:
        raise NoMatch(f"has no match in the output: {pattern}")
    return _number(match)


def all_numbers(pattern: str, output: TextIO) -> list[float]:
    """The first group of every match. A result that has no number is an error, and is never skipped."""
    numbers, starts = [], set()
    for match, end in _matches(re.compile(pattern, re.MULTILINE), output):
        _require_whole(match, pattern)
        numbers.append(_number(match))
        starts.add(end - len(match[0]))
        if not math.isfinite(numbers[-1]):
            raise _unreadable(match, "a result")
    for other in filter(None, (_widened(pattern), _label_alone(pattern) if numbers else None)):
        for match, end in _matches(other, output):
            if end - len(match[0]) not in starts:
                raise _unreadable(match, "a result")
    if not numbers:
        raise NoMatch(f"has no match in the output: {pattern}")
    return numbers
