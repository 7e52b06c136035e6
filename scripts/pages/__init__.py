"""A module for each kind of generated page. scripts/docs.py writes them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def line(description: str | list[str]) -> str:
    """On one line, with Ansible's markup for code as Markdown's."""
    text = " ".join((description if isinstance(description, str) else " ".join(description)).split())
    return re.sub(r"\b[COV]\(([^)]*)\)", r"`\1`", text)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows. A column with no text is left out."""
    rows = list(rows)
    used = [index for index in range(len(heads)) if any(row[index] for row in rows)]
    lines = [" | ".join(row[index].replace("|", r"\|") for index in used) for row in (heads, *rows)]
    head, *body = (f"| {it} |\n" for it in lines)
    return "".join([head, "|---" * len(used) + "|\n", *body]) if rows else ""


def joined(*parts: str) -> str:
    """The parts that have text, as paragraphs."""
    return "\n\n".join(part.strip() for part in parts if part.strip()) + "\n"
