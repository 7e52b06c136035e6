"""The names that identify a run's machines, and which of them are also ordinary words in its data."""

import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ...module_utils.filesystems import FILESYSTEMS
from ...module_utils.layers import LAYERS
from ...module_utils.tools import TOOLS
from ..study.model import SCALES, Study

# Keys in a host's records whose values identify it.
IDENTITIES = ("serial", "identity", "wwn", "wwid", "machine_id", "boot_id", "playbook")
# Keys that hold mappings whose own keys the user has chosen.
USERS = ("point", "settings")
# Keys of any record, whose values are for people to read. Nothing is run or looked up by them.
PROSE = {
    *("reason", "flags", "notes", "stdout", "stderr"),
    *("title", "question", "guesses", "deviations", "says", "published"),
}
_CODE = Path(__file__).resolve().parents[2]
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def identities(data: Any) -> Iterator[str]:
    """The serial numbers and ids in a record, in each form in which a program may print them."""
    if isinstance(data, list):
        for item in data:
            yield from identities(item)
    for key, value in data.items() if isinstance(data, dict) else ():
        if key in USERS:
            continue
        if key == "cmdline":
            yield from re.findall(_UUID, str(value), re.IGNORECASE)
        elif key not in IDENTITIES or isinstance(value, dict):
            yield from identities(value)
        elif value:
            for text in map(str, value if isinstance(value, list) else [value]):
                # Shorter ones would match ordinary numbers.
                yield from (form for form in _forms(key, text) if len(form) > 3)


def _forms(key: str, text: str) -> Iterator[str]:
    if key == "serial":
        # An array's identity lists those of its members.
        yield from (part.strip() for part in text.split(","))
    # An identity is a phrase, such as "wwid:eui.0025388b from sector 2048". A path in it names no device.
    bare = re.sub(r"(?:^|(?<=[\s:]))/\S+|\b0x\w+", "", text)
    for word in re.findall(r"(?:[0-9a-f]{8}:){3}[0-9a-f]{8}|[a-z0-9][a-z0-9-]{7,}", bare, re.IGNORECASE):
        if re.search(r"\d", word) and (key == "serial" or not word.isdigit() or len(word) > 14):
            yield from (word, re.sub("[-:]", "", word))


def words_of(data: Any) -> set[str]:
    """The words in a record, except those in its PROSE keys."""
    if isinstance(data, dict):
        return set().union(*(words_of([key, key not in PROSE and value]) for key, value in data.items()))
    if isinstance(data, list):
        return set().union(*map(words_of, data))
    return set(re.findall(r"[a-z0-9]+", data.lower())) if isinstance(data, str) else set()


def without_content(study: Study) -> dict[str, Any]:
    """The study without the content of its files, whose base64 could contain any word."""
    return study.model_dump(
        mode="json", exclude={"workloads": {"__all__": {"files": {"__all__": {"content"}}}}}
    )


def study_words(study: Study) -> set[str]:
    """The words that a run's output may contain, whatever its hosts are called."""
    return words_of([without_content(study), [*FILESYSTEMS, *LAYERS], list(TOOLS), list(SCALES), "scales"])


def is_ordinary(name: str) -> bool:
    """Whether commands and records use this word anyway, as they do xfs, a, local and sync."""
    # A short number, a device, or a part of a sample's id such as r01.
    like_data = re.fullmatch(r".{1,2}|\d{1,7}[kmgts]?|(?:[arwp]|pmem|loop|md|nvme|socket|sha|x)\d+", name)
    is_program = name.isalnum() and shutil.which(name)
    return bool(like_data or name in FILESYSTEMS or name in TOOLS or name in _vocabulary() or is_program)


@cache
def _vocabulary() -> frozenset[str]:
    """fsrig's own code has every key of its records, and every word of the commands that it builds."""
    code = "\n".join(path.read_text("utf-8") for path in _CODE.rglob("*.py"))
    return frozenset(re.findall(r"(?<![a-z0-9])[a-z]+(?![a-z0-9])", code.lower()))
