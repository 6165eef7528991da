"""Notices a title above a table. It only ever stops a load with a message: `title_rows` alone leaves lines out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

NUMBER = re.compile(r"[-+]?[\d.,:/ -]*\d[\d.,:/ -]*")


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]  # Trimmed. Empty if the row cannot be read.
    above: int  # The lines above it.

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_number(self) -> bool:
        return any(map(NUMBER.fullmatch, self.cells))

    @property
    def label(self) -> str:
        return f"line {self.above + 1} ({next(filter(None, self.cells))[:60]!r})"


def header_below(top: Row, below: Sequence[Row], *, padded: bool = True) -> Row | None:
    """The row that looks like the real header, if the top row is too narrow for the rows below it.

    `padded`: a single value among empty cells counts as narrow, wherever it stands.
    """
    reach = max(index for index, cell in enumerate(top.cells, 1) if cell)
    room = 1 if padded and top.filled == 1 and len(top.cells) > 2 else reach
    widest = max((row.filled for row in below), default=0)
    index = next((index for index, row in enumerate(below) if row.filled == widest), 0)
    data = below[index + 1 :]
    if widest <= room or not data or below[index].has_number:
        return None
    return below[index] if 2 * sum(row.filled > room for row in data) > len(data) else None


def title_above_header(top: Row, header: Row, *, sure: bool = True) -> str:
    """`sure`: the file could not be read as it is. Otherwise the message tells how to have it read anyway."""
    otherwise = "" if sure else "If there is no title, set title_rows: 0. "
    return (
        f"{top.label} looks like a title, and line {header.above + 1} like the header."
        f" {otherwise}To leave the title out, set title_rows: {header.above} in pipeline.yaml"
    )


def title_among_rows(rows: Sequence[Row]) -> str | None:
    """Why the first of these filled rows, which are read by position, may be no data."""
    if len(rows) < 2:
        return None
    top, widest = rows[0], max(row.filled for row in rows)
    header = header_below(top, rows[1:])
    if header and 2 * top.filled <= widest and all(row.has_number for row in rows[rows.index(header) + 1 :]):
        return _title_above_data(top, f"line {header.above + 1} like a header", header.above + 1)
    lone = list(takewhile(lambda row: row.filled == 1, rows))
    table = rows[len(lone) :]
    if lone and table and all(row.filled > 1 for row in table) and _stands_apart(lone, table):
        return _title_above_data(top, f"line {table[0].above + 1} like the start of the table", table[0].above)
    return None


def _stands_apart(lone: Sequence[Row], table: Sequence[Row]) -> bool:
    """Whether rows with a single value differ from the table in more than their empty cells."""
    column, text = next((index, cell) for index, cell in enumerate(lone[0].cells) if cell)
    below = [row.cells[column] for row in table if column < len(row.cells)]
    gap = table[0].above > lone[-1].above + 1
    short = len(table) > 1 and len(lone[0].cells) < min(len(row.cells) for row in table) > 2
    words = len(text.split()) > max((len(cell.split()) for cell in below), default=0)
    digitless = not re.search(r"\d", text) and all(re.search(r"\d", cell) for cell in below)
    return not NUMBER.fullmatch(text) and (gap or short or words or digitless)


def _title_above_data(top: Row, evidence: str, lines: int) -> str:
    return (
        f"{top.label} looks like a title, and {evidence}. If all lines are data, set title_rows: 0."
        f" To leave out what is not, set title_rows: {lines} in pipeline.yaml"
    )
