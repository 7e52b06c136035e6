"""Words as people type and read them: truth values, variables, plurals, and names that are nearly right."""

from __future__ import annotations

import difflib
import re
from typing import Callable, Iterable, Mapping, Sequence

from .errors import FsrigError

REFERENCE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_TRUTH = dict.fromkeys(("true", "yes", "on", "y", "1"), True)
_TRUTH.update(dict.fromkeys(("false", "no", "off", "n", "0"), False))


def truth(value: object) -> bool | None:
    """None for a word that is neither true nor false."""
    return _TRUTH.get(str(value).strip().lower())


def boolean(value: object) -> bool:
    if (found := truth(value)) is None:
        raise FsrigError(f"{quote(value)} is neither true nor false. Write true or false.")
    return found


def one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise FsrigError(f'"{value}" is unknown. {suggest(word, choices)}')
        return word

    return read


def expand(text: str, known: Mapping[str, str]) -> str:
    """Fill in $NAME and ${NAME}. A name that is not known stays as it was typed."""
    return REFERENCE.sub(lambda found: known.get(found[1] or found[2], found[0]), text)


def count(many: int, noun: str, plural: str = "") -> str:
    """Such as "1 block" or "2 blocks". `plural` is for words that do not just add an s."""
    return f"{many:,} {noun if many == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def quote(text: object) -> str:
    """A user's text inside a message: short, and on one line."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text)[:81])
    return f'"{shown}"' if len(shown) <= 80 else f'"{shown[:77]}..."'


def suggest(word: object, names: Iterable[object]) -> str:
    """A sentence that gives the nearest valid name, or else the valid names."""
    known = {str(name).casefold(): str(name) for name in names}
    # "latency" is closest to "latency_p99" only because that name is the shortest.
    longer = [name for folded, name in known.items() if folded.startswith(f"{word}_".casefold())]
    if 1 < len(longer) <= 24:
        return f"Choose from: {', '.join(longer)}."
    near = difflib.get_close_matches(str(word)[:80].casefold(), list(known)[:1000], n=1)
    if near:
        return f"Did you mean {quote(known[near[0]])}?"
    if not known:
        return "There are none."
    shown = list(known.values())
    return f"Choose from: {', '.join(shown[:24])}{', ...' if len(shown) > 24 else '.'}"
