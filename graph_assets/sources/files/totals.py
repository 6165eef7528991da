"""Leaves out a table's last row where it is called "Total" and does hold the sum of the rows above it."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import ValueFormat
from graph_assets.sources.text import Parsed
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import as_array
from graph_assets.transform.values import as_text

_WORDS = ("total", "totals", "grand total", "sum", "合计", "总计")
_Reading = tuple[int, str]  # A column's place, and the decimal mark under which it is read.


def without_totals(chunks: Iterable[Chunk], name: str, from_start: Callable[[], Iterable[Chunk]]) -> Iterator[Chunk]:
    """`from_start` reads the whole file again, which only a row of that name makes necessary."""
    for chunk in chunks:
        row = _last_row(chunk)
        if row is None or not _is_called_total(last := chunk.cells.slice(row, 1)):
            yield chunk
            continue
        line = int(chunk.lines[row])
        if _adds_up(last, line, from_start()):
            parsed = Parsed(chunk.cells, dict(chunk.faults), dict(chunk.skipped)).skipping({row: "it holds totals"})
            chunk, note = replace(chunk, cells=parsed.cells, skipped=parsed.skipped), "holds totals, and is skipped"
        else:
            note = "looks like a row of totals, but sums no column, and is read as data"
        yield replace(chunk, warnings=(*chunk.warnings, f"{name}: line {line} {note}"))


def _last_row(chunk: Chunk) -> int | None:
    """The file's last row that is not blank, if this chunk has it."""
    rows = reversed(range(len(chunk))) if chunk.position(len(chunk)).get("end") else ()
    return next((row for row in rows if row not in chunk.skipped), None)


def _is_called_total(row: pa.Table) -> bool:
    first = next(filter(None, (_texts(each)[0].as_py() for each in row.columns)), "")
    return first.strip(" :").casefold() in _WORDS


def _adds_up(row: pa.Table, line: int, chunks: Iterable[Chunk]) -> bool:
    """It takes two terms to make a sum, for a second row may just repeat the first one's number."""
    sums: dict[_Reading, float] = {}
    terms: Counter[_Reading] = Counter()
    for chunk in chunks:
        for reading, numbers in _numbers(chunk.cells.slice(0, int(chunk.lines.searchsorted(line)))):
            sums[reading] = sums.get(reading, 0) + (pc.sum(numbers).as_py() or 0)
            terms[reading] += pc.sum(pc.not_equal(numbers, 0)).as_py() or 0
    return any(
        len(total) and terms[reading] > 1 and math.isclose(total[0].as_py(), sums[reading])
        for reading, total in _numbers(row)
    )


def _numbers(cells: pa.Table) -> Iterator[tuple[_Reading, pa.Array]]:
    """The cells of each column that are numbers."""
    for place, texts in enumerate(map(_texts, cells.columns)):
        for mark, grouping in (".,", ",."):
            plain = pc.replace_substring(pc.replace_substring_regex(texts, f"[{grouping} ]", ""), mark, ".")
            numbers = plain.filter(pc.match_substring_regex(plain, r"^-?[0-9]+(\.[0-9]+)?(E-?[0-9]{1,2})?$"))
            yield (place, mark), numbers.cast(pa.float64())


def _texts(column: pa.ChunkedArray) -> pa.Array:
    return as_text(as_array(column), ValueFormat())
