"""report.txt, which is fit for a patch's cover letter."""

from ..analysis import machine
from . import listings, results, tables
from .rendering import COLUMNS, mailable, render, wrap
from .summary import Summary
from .tables import Table

GAP = "  "


def letter(summary: Summary) -> str:
    places = [place for place in summary.places if place.samples]
    text = render(
        "report.txt.j2",
        summary=summary,
        machine=machine,
        tables=tables,
        results=[(place, found) for place in places if (found := list(results.results(place)))],
        listings=list(listings.listings(places)),
        columns=columns,
        brief=False,
    )
    return mailable(text)


def columns(table: Table, labels: int) -> str:
    """The first `labels` columns name a row. Where the table is too wide, they get a line of their own."""
    rows = [[" ".join(cell.split()) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str], first: int) -> str:
        cells = [cell.ljust(widths[n]) if n < labels else cell.rjust(widths[n]) for n, cell in enumerate(row)]
        return (GAP + GAP.join(cells[first:])).rstrip()

    lines = [line(row, 0) for row in rows]
    if max(map(len, lines)) > COLUMNS:
        lines = [GAP + line(rows[0], labels)]
        for row in rows[1:]:
            words = (
                f"{name}={cell}" if name else cell for name, cell in zip(rows[0][:labels], row, strict=False)
            )
            lines += filter(None, (wrap(" ".join(words), GAP), GAP + line(row, labels)))
    return "\n".join(
        part if len(part) <= COLUMNS else wrap(part, GAP * 2) for it in lines for part in it.split("\n")
    )
