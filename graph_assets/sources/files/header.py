"""What the first rows of a table say: the names of its columns, and whether it fits the mapping at all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.inputs.text import Header, TextLayout
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.titles import NUMBER, Row, header_below, title_above_header, title_among_rows
from graph_assets.sources.text import Parsed
from graph_assets.sources.text.limits import MAX_COLUMNS
from graph_assets.tables.elements import mask

SAMPLE_ROWS = 20


@dataclass(frozen=True)
class ParsedHeader:
    names: tuple[str, ...] = ()  # "" for a column that is to be empty. No names: the file has no rows.
    taken: int = 0  # How many leading rows are not data.
    written: tuple[str, ...] = ()  # The cells of the file's header line, if it has one.


def takes_own_names(layout: TextLayout, shared: Sequence[str] | None) -> bool:
    return layout.header is Header.EACH or (layout.header is Header.SHARED and not shared)


def parse_header(rows: Sequence[Row], layout: TextLayout, shared: Sequence[str] | None, skip: int = 0) -> ParsedHeader:
    """`shared` is the header of all the input's files, if it is known yet. The first `skip` rows are not loaded."""
    first = next((index for index, row in enumerate(rows) if row.filled), None)
    if first is None:
        return ParsedHeader() if takes_own_names(layout, shared) else ParsedHeader(tuple(shared or ("0",)))
    if takes_own_names(layout, shared):
        heading = _own(rows, first, layout)
    elif layout.header is Header.SHARED:
        heading = _shared(rows, first, layout, tuple(shared or ()))
    else:
        taken = first + 1 if layout.header is Header.DROPPED else 0
        if taken and layout.title_rows is None and not skip:
            _check_dropped(rows[first], [row for row in rows[taken:] if row.filled])
        width = len(next((row for row in rows[taken:] if row.filled), rows[first]).cells)
        heading = ParsedHeader(tuple(shared or map(str, range(width))), taken)
    if heading.taken:
        heading = replace(heading, written=tuple(rows[heading.taken - 1].cells))
    elif layout.title_rows is None and (title := title_among_rows([row for row in rows[skip:] if row.filled])):
        raise Unreadable(title)
    if len(heading.names) > MAX_COLUMNS:
        raise Unreadable(f"it has more columns than the limit of {MAX_COLUMNS:,}")
    return _with_spare_cells(heading, rows)


def _own(rows: Sequence[Row], first: int, layout: TextLayout) -> ParsedHeader:
    """The header of a file that names its own columns."""
    header, below = rows[first], [row for row in rows[first + 1 :] if row.filled]
    if real := header_below(header, below, padded=layout.title_rows != 0):
        raise Unreadable(title_above_header(header, real))
    last = max(index for index, name in enumerate(header.cells) if name)
    names, seen = [], Counter[str]()
    for index, name in enumerate(header.cells):
        if not name and index < last and any(any(row.cells[index : index + 1]) for row in below):
            name = f"column_{index + 1}"
        if name and seen[name] and layout.header is Header.SHARED:
            raise Unreadable(f"its header names two columns {name!r}. Rename one, or give the header in the mapping")
        names.append(name and name + " " * seen[name])  # Whether a typed header may repeat itself is for its dialect.
        seen[name] += 1
    return ParsedHeader(tuple(names), first + 1)


def _check_dropped(top: Row, below: Sequence[Row]) -> None:
    """If the dropped row is a title, a header below it would be loaded as a row."""
    if (real := header_below(top, below)) and (top.filled == 1 or below[-1].has_number):
        raise Unreadable(title_above_header(top, real, sure=False))
    if top.filled == 1 and (title := title_among_rows(below)):
        raise Unreadable(title)


def without_repeated_headers(parsed: Parsed, written: Sequence[str], lines: np.ndarray) -> Parsed:
    """Skip the rows that repeat the header, as files joined with cat do. In a single column a name may be data."""
    header = [_bare(name) for name in written]
    if sum(map(bool, header)) < 2 or not parsed.cells.num_columns:
        return parsed
    first = parsed.cells.column(0)
    first = pc.struct_field(first, "text") if pa.types.is_struct(first.type) else first
    if first.type != pa.string():
        return parsed
    forms = {form for name in written if name for form in (name, name.lower(), name.upper(), name.title())}
    forms |= {start + form + end for form in forms for start, end in (("\ufeff", ""), ('\ufeff"', '"'), ("", " "))}
    rows = np.flatnonzero(mask(pc.is_in(first, pa.array(forms, pa.string()))))
    names, skipped = [name for name in header if name], {}
    for row, cells in zip(rows.tolist(), parsed.cells.take(rows).to_pylist(), strict=True):
        texts = (cell["text"] if isinstance(cell, dict) else cell for cell in cells.values())
        found = [_bare(str(text)) for text in texts if text]
        if found == names or (len(found) > 1 and found == header[: parsed.cells.num_columns]):
            skipped[row] = "it repeats the header"
        elif sorted(found) == sorted(names):
            raise Unreadable(f"line {lines[row]} repeats the header in another order. Keep the joined files apart")
    return parsed.skipping(skipped)


def _bare(name: str) -> str:
    return name.strip('\ufeff" ').casefold()


def comment_warning(line: int) -> str:
    return (
        f"line {line} has the table's width, but is skipped as a comment, like any line that matches skipped_line."
        " If such lines are data, change skipped_line in the mapping"
    )


def _shared(rows: Sequence[Row], first: int, layout: TextLayout, shared: tuple[str, ...]) -> ParsedHeader:
    """A file may repeat the shared header in any order and letter case, or start with data."""
    named = [name.strip() for name in shared if name]
    fold = str.casefold if len(set(map(str.casefold, named))) == len(named) else str  # Case tells id from ID.
    spelled = {fold(name.strip()): name for name in shared if name}
    top = rows[first]
    cells = [fold(cell) or spelled.get(f"column_{at}", "") for at, cell in enumerate(top.cells, 1)]
    found = [cell for cell in cells if cell]
    if sorted(found) == sorted(spelled):
        return ParsedHeader(tuple(spelled.get(cell, "") for cell in cells), first + 1)
    common = len(spelled.keys() & found)
    if not layout.names and common > 1 and common in (len(found), len(spelled)):  # Columns were added or removed.
        own = _own(rows, first, layout)
        return ParsedHeader(tuple(spelled.get(fold(name), name) for name in own.names), own.taken)
    for row in rows[first:] if len(spelled) > 1 else ():
        if sorted(fold(cell) for cell in row.cells if cell) == sorted(spelled):
            raise Unreadable(title_above_header(top, row))
        if row.filled >= len(spelled):
            break
    others = [cell for cell in top.cells if cell and fold(cell) not in spelled]
    resembles = common and (2 * common >= len(spelled) or not layout.names) and not any(map(NUMBER.fullmatch, others))
    if resembles and not layout.names:
        raise Unreadable(
            f"its header ({_listed(top.cells)}) differs from that of the input's first file ({_listed(named)})."
            " Rename its columns, or load it as an input of its own"
        )
    if resembles and layout.title_rows is None:
        raise Unreadable(
            f"line {top.above + 1} ({_listed(top.cells)}) looks like a header, but the mapping's is {_listed(named)}."
            f" If it is data, set title_rows: 0. To leave it out, set title_rows: {top.above + 1} in pipeline.yaml"
        )
    return ParsedHeader(shared)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(filter(None, names))[:500]


def _with_spare_cells(heading: ParsedHeader, rows: Sequence[Row]) -> ParsedHeader:
    """If every row ends with an extra delimiter, give the header an unnamed last column to match."""
    data, width = [row for row in rows[heading.taken :] if row.filled], len(heading.names)
    if heading.names[-1] and data and all(len(row.cells) > width and not row.cells[-1] for row in data):
        return replace(heading, names=(*heading.names, ""))
    return heading
