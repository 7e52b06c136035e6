"""The templates, and what keeps a user's text from being taken for markup or a terminal's commands."""

import re
import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ..verdicts import wording

TEMPLATES = Path(__file__).resolve().parents[3] / "templates"
COLUMNS = 72
# Control characters, which XML forbids and terminals obey; text direction marks; and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# At the start of a line, git takes these for a comment or for the patch, and a mailer for a header, a quote
# or a signature.
_SPECIAL = re.compile(r"^(?=#|>|--|diff -|Index: |From[ :]|Subject:|Date:)", re.MULTILINE)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("?", text)


def mailable(text: str) -> str:
    """Text that `git commit`, a mailer and `git am` leave as it is."""
    trimmed = re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE)
    return _SPECIAL.sub(" ", re.sub(r"\n{3,}", "\n\n", trimmed))


def wrap(text: str, first: str = "", rest: int | None = None) -> str:
    """A paragraph for a mailing list, with `first` before its first line and an indent before the others."""
    indent = " " * (len(first) if rest is None else rest)
    plain = " ".join(text.split())
    return textwrap.fill(
        plain, COLUMNS, initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
    )


def heading(text: str, line: str = "~") -> str:
    """Not underlined with dashes, which git and patch trackers may take for the end of a commit message."""
    lines = wrap(text)
    return f"{lines}\n{line * max(map(len, lines.split(chr(10))))}"


def render(name: str, **values: Any) -> str:
    return printable(templates().get_template(name).render(**values))


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=lambda name: not (name or "").endswith((".txt.j2", ".sh.j2")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(wrap=wrap, heading=heading)
    environment.filters.update(counted=wording.count, ratio=wording.ratio, percent=wording.percent)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    # git and patch trackers may take a line of dashes for the end of a commit message.
    environment.globals.update(rule="~" * COLUMNS)
    return environment
