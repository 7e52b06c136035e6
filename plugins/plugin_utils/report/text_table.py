"""Tables in plain text, no wider than a mail."""

from collections.abc import Iterator, Sequence

from .rendering import COLUMNS, wrap

GAP = "  "
# However wide the cells are, the rows' names keep this much room.
NARROWEST = 16


def columns(rows: Sequence[Sequence[str]]) -> str:
    """A row starts with its name. A row that has only a name is a heading.

    A name that is too long gets a line of its own. Columns that do not fit go into a further table below.
    """
    full = [row for row in rows if row[1:]]
    named, *widths = (max(map(len, column)) for column in zip(*full, strict=True))
    room = COLUMNS - len(GAP)
    named = min(named, max(room - sum(len(GAP) + width for width in widths if width), NARROWEST))
    parts: list[dict[int, int]] = [{}]
    for index, width in enumerate(widths, 1):
        if parts[-1] and named + sum(len(GAP) + it for it in (*parts[-1].values(), width)) > room:
            parts.append({})
        if width:
            parts[-1][index] = width
    return "\n\n".join("\n".join(_lines(rows, named, part)) for part in parts if part)


def _lines(rows: Sequence[Sequence[str]], named: int, widths: dict[int, int]) -> Iterator[str]:
    for row in rows:
        name = row[0]
        cells = "".join(GAP + row[index].rjust(width) for index, width in widths.items()) if row[1:] else ""
        if not cells or len(name) > named:
            yield wrap(name, GAP, 4)
            name = ""
        if cells.strip():
            yield f"{GAP}{name:{named}}{cells}".rstrip()
