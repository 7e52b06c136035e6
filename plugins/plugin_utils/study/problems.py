"""What is wrong with a study, gathered so that one message lists it all with file and line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from ...module_utils.errors import FsrigError
from ...module_utils.words import quote, suggest
from .document import KeyPath, Table, line_of

MOST_SHOWN = 20


def _folded(text: str) -> str:
    return re.sub(r"[\s_\u2010-\u2015]", "-", unicodedata.normalize("NFKC", text).casefold())


def pick(word: object, names: Iterable[str], what: str) -> str:
    """The name that a word stands for, whatever its case and however its parts are joined."""
    names = list(names)
    text = str(word).strip()
    if text in names:
        return text
    for name in names:
        if _folded(name) == _folded(text):
            return name
    raise FsrigError(f"{quote(word)} is not {what}. {suggest(text, names)}")


class Problems:
    """Collects the errors in one document."""

    def __init__(self, file: str, document: Table) -> None:
        self.file = file
        self.document = document
        self.found: dict[tuple[int, str], None] = {}

    def add(self, place: KeyPath, cause: str) -> None:
        keys = ".".join(quote(key)[1:-1] for key in place if isinstance(key, str))
        self.found[line_of(self.document, place), f"{keys}: {cause}" if keys else cause] = None
        if len(self.found) >= MOST_SHOWN:
            self.stop()

    def add_all(self, error: ValidationError, place: KeyPath) -> None:
        """Add pydantic's errors, in plain words."""
        found = error.errors(include_url=False)
        misspelt = {(item["loc"][:-1], item["input"]) for item in found if item["type"] == "extra_forbidden"}
        for item in found:
            *parent, key = item["loc"] or ("",)
            cause = item["msg"]
            if item["type"] == "extra_forbidden":
                cause = f"unknown key. {item['input']}"
            elif item["type"] == "missing":
                if any(at == tuple(parent) and f"mean {quote(key)}" in hint for at, hint in misspelt):
                    continue
                cause = "is missing. Add it."
            elif item["type"] in ("dict_type", "model_type"):
                cause = "must be a mapping: `name: value` on indented lines, with a space after each colon."
            self.add((*place, *item["loc"]), cause)

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Record an FsrigError raised in the block as an error at this place, and continue."""
        try:
            yield
        except StudyError:
            raise
        except FsrigError as error:
            self.add(place, str(error))

    def stop(self) -> None:
        """Raise what has been found, if anything has."""
        if self.found:
            lines = (f"{self.file}:{line}: {cause}" for line, cause in sorted(self.found))
            raise StudyError("\n".join(lines))


class StudyError(FsrigError):
    """Errors that already carry their file and line."""
