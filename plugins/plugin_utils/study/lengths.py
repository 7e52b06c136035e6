"""Refusing text that is too long for a command's arguments or environment, before any host is touched."""

from collections.abc import Iterator

from ...module_utils.records import STEPS
from ...module_utils.units import KIB, MIB
from ...module_utils.words import REFERENCE
from .document import KeyPath
from .model import Workload
from .problems import Problems

# Linux takes 128 KiB for one argument or variable, with its name and a NUL, and 2 MiB for all of them.
LONGEST, IN_ALL = 128 * KIB - 1, MIB
# What is allowed for one of fsrig's own variables, such as $FSRIG_DIR.
_OWN = 256


def check(workload: Workload, place: KeyPath, problems: Problems) -> None:
    lengths = dict(_lengths(workload))
    advice = "Move the text to a file, list that under `files`, and use it from $FSRIG_FILES."
    for key, length in lengths.items():
        if length > LONGEST:
            problems.add(
                (*place, *key),
                f"is {length:,} bytes long, and Linux limits a command to 128 KiB. {advice}",
            )
    total = sum(length for length in lengths.values() if length <= LONGEST)
    if total > IN_ALL:
        problems.add(
            place, f"its scripts and variables come to {total:,} bytes. The limit is 1 MiB. {advice}"
        )


def _lengths(workload: Workload) -> Iterator[tuple[KeyPath, int]]:
    """The most bytes that each text has as a command receives it. Nothing is expanded to find out."""
    axes = {name: max(map(_bytes, values), default=0) for name, values in workload.matrix.items()}
    for key in ("run", *STEPS):
        yield (key,), _bytes(getattr(workload, key) or "")
    for name, length in axes.items():
        yield ("matrix", name), _bytes(f"{name}=") + length
    for name, value in workload.options.items():
        yield ("options", name), _bytes(f"--{name}={value}")
    for name, text in workload.env.items():
        length = _bytes(f"{name}={text}")
        for found in REFERENCE.finditer(text):
            used = found[1] or found[2]
            length += axes.get(used, _OWN if used.startswith("FSRIG_") else len(found[0])) - len(found[0])
        yield ("env", name), length


def _bytes(value: object) -> int:
    return len(str(value).encode(errors="replace"))
