"""Reading a run's files, which may be damaged. A damaged record is named and left out, never guessed."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ...module_utils.errors import FsrigError
from . import checksums
from .model import Sample

T = TypeVar("T")
# What reading a record of the wrong shape raises, or computing with one.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
# The runs without checksums that this process has opened. Damage to them can show as any of those errors.
UNCHECKED: list[Path] = []


class Damaged(FsrigError):
    """A file cannot be used. `fault` is the end of a sentence that starts with the file's name."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            f"{path} {fault}, and the run cannot be judged or resumed without it. Nothing was changed. "
            "Restore it from a copy. The values are still in hosts/*/samples.jsonl."
        )
        self.fault = fault


def _fault(error: Exception) -> str:
    return (
        "does not match its checksum" if isinstance(error, checksums.Mismatch) else "is cut short or damaged"
    )


def read(path: Path, load: Callable[[Any], T]) -> T | None:
    """None for a missing file. Raises Damaged."""
    try:
        return load(checksums.verified(json.loads(path.read_bytes())))
    except FileNotFoundError:
        return None
    except MALFORMED as error:
        raise Damaged(path, _fault(error)) from None


def samples(path: Path) -> tuple[list[Sample], str]:
    """Each sound line once, and the file's fault. If two lines disagree about a sample, both are dropped."""
    found: dict[str, Sample] = {}
    disputed = set()
    faults = defaultdict(list)
    if not path.exists():
        return [], ""
    with path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            try:
                sample = Sample.load(checksums.verified(json.loads(line if line.endswith(b"\n") else b"")))
                first = found.setdefault(sample.id, sample)
            except MALFORMED:
                faults["cut short or damaged"].append(number)
                continue
            if first != sample:
                faults["in conflict with an earlier line"].append(number)
                disputed.add(sample.id)
            elif first is not sample:
                faults["repeated"].append(number)
    listed = "; ".join(f"{len(lines)} {fault}, from line {lines[0]}" for fault, lines in faults.items())
    sound = [sample for sample in found.values() if sample.id not in disputed]
    return sound, listed and f"has lines that were left out ({listed})"
