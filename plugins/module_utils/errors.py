"""The errors that reach the user as a message, never as a traceback."""

from __future__ import annotations

import re
from typing import Iterable


class FsrigError(Exception):
    """Names the thing, the cause and the next step. Ansible adds the host."""


class SampleError(Exception):
    """Ends a sample without a value. The message is the reason that the report shows."""

    status = "failed"


class Invalid(SampleError):
    """The tool ran, but did not measure what the study says."""

    status = "invalid"


class Skipped(SampleError):
    """This combination cannot work."""

    status = "skipped"


class TooFast(SampleError):
    """The tool ended too soon to be timed."""

    status = "too-fast"


class TimedOut(SampleError):
    """The tool hung."""

    status = "timeout"


def refuse(problems: Iterable[str]) -> None:
    """Raise every problem in one message, with one option that holds all their tokens."""
    found = list(dict.fromkeys(problems))
    if len(found) == 1:
        raise FsrigError(found[0])
    if found:
        lines = [f"{len(found)} problems:", *(f"- {problem}" for problem in found)]
        tokens = list(dict.fromkeys(re.findall(r"storage_erase=(erase-[0-9a-f]+)$", "\n".join(found), re.M)))
        if len(tokens) > 1:
            lines.append(f"To erase all of these, add: -e storage_erase={','.join(tokens)}")
        raise FsrigError("\n".join(lines))
