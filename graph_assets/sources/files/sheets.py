"""Reads a sheet of an Excel workbook. A row becomes a line of JSON, so its cells keep their types."""

import itertools
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.text import Format, Ragged, TextLayout
from graph_assets.sources.files.diagnosis import not_readable_as
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.filesystems import File, GuardedReader
from graph_assets.sources.files.header import (
    SAMPLE_ROWS,
    comment_warning,
    parse_header,
    without_repeated_headers,
)
from graph_assets.sources.files.titles import Row
from graph_assets.sources.files.workbooks import check_formulas, chosen_sheet, open_workbook, other_tables
from graph_assets.sources.text import Parsed, parse_records
from graph_assets.sources.text.limits import MAX_CHUNK_BYTES, MAX_RECORD_BYTES
from graph_assets.sources.text.records import matches
from graph_assets.tables.chunk import MIXED, Chunk, Json, Position, blanked
from graph_assets.tables.elements import as_array

_CHUNK_ROWS = 100_000  # openpyxl is slow, so smaller chunks keep the progress moving.
_MOMENT = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?$"


@dataclass(frozen=True)
class _Sheet:
    names: tuple[str, ...]
    rows: Iterator[tuple[int, list[Any]]]  # Each row of data that is not empty, with its number.
    warnings: tuple[str, ...]
    height: int
    written: tuple[str, ...]  # The cells of its header row, if it has one.
    comments: list[int]  # The rows so far that match `skipped_line` but have several cells.


@dataclass(frozen=True)
class _Line:
    number: int
    text: bytes
    times: list[str]  # The columns where it has a date.
    crc: int  # Of the rows up to this one.


def sheet_names(file: File, input: FileInput) -> tuple[str, ...]:
    if not file.size:
        return ()
    with _opened(file, input, None) as (sheet, _):
        return sheet.names


def sheet_chunks(
    file: File, input: FileInput, shared: Callable[[], Sequence[str] | None], position: Position | None, rows: int
) -> Iterator[Chunk]:
    """A position is the number of `rows` done and their `crc`, so rows added below them count as appended."""
    stamp = file.entry.stamp
    if not file.size or (position and stamp and position.get("stamp") == stamp and position.get("end")):
        return
    done, crc = (position["rows"], position.get("crc")) if position else (0, 0)
    with _opened(file, input, shared()) as (sheet, guard):
        lines = _lines(sheet, input.layout)
        found = (0, 0)
        for count, line in enumerate(itertools.islice(lines, done), 1):
            found = (count, line.crc)
        if found == (done, crc):
            for chunk in _chunks(sheet, lines, input, found, stamp, rows):
                guard.check()
                if len(chunk) or (position and chunk.position(0) != position):
                    yield replace(chunk, warnings=tuple(f"{file.name}: {each}" for each in chunk.warnings))
            return
    afresh = sheet_chunks(file, input, shared, {"rows": 0, "crc": 0}, rows)
    yield from (replace(chunk, restarted=not index) for index, chunk in enumerate(afresh))


def parse_sheet_rows(texts: Sequence[bytes], row_format: str) -> Parsed:
    """`row_format` names the sheet's `columns`, and those where the rows have `times`."""
    known = orjson.loads(row_format or "{}")
    parsed = parse_records(texts, TextLayout(format=Format.JSON))
    cells, faults = parsed.cells, dict(parsed.faults)
    names = known.get("columns", cells.column_names)
    for name in set(cells.column_names) - set(names):
        rows = np.flatnonzero(cells[name].is_valid().to_numpy()).tolist()
        faults |= dict.fromkeys(rows, "it has a value in a column that the header does not name")
    present = set(cells.column_names)
    columns = {name: as_array(cells[name]) if name in present else pa.nulls(len(texts), pa.string()) for name in names}
    columns |= {name: _with_times(columns[name]) for name in known.get("times", ())}
    return Parsed(blanked(pa.table(columns), faults) if columns else cells, faults, parsed.skipped)


def _with_times(cells: pa.Array) -> pa.Array:
    if cells.type not in (pa.string(), MIXED):
        return cells
    texts, kinds = cells.flatten() if cells.type == MIXED else (cells, pa.scalar(Json.STRING, pa.int8()))
    are_times = pc.match_substring_regex(texts, _MOMENT)
    real = pc.equal(pc.strftime(pc.strptime(texts, "%Y-%m-%dT%H:%M:%S", "s", True), "%Y-%m-%dT%H:%M:%S"), texts)
    kinds = pc.if_else(pc.and_(are_times, real.fill_null(True)), pa.scalar(Json.TIME, pa.int8()), kinds)
    return pa.StructArray.from_arrays([texts, kinds], fields=list(MIXED), mask=texts.is_null())


def _chunks(
    sheet: _Sheet, lines: Iterator[_Line], input: FileInput, start: tuple[int, int], stamp: str, rows: int
) -> Iterator[Chunk]:
    """Only the last chunk may be empty, and there always is one."""
    done, crc = start
    for line in itertools.islice(lines, max(input.skip - done, 0)):
        done, crc = done + 1, line.crc
    stop = None if input.limit is None else input.skip + input.limit
    wanted = itertools.islice(lines, None if stop is None else max(stop - done, 0))
    held: list[_Line] = []
    size, notes = 0, sheet.warnings
    for line in wanted:
        if len(held) == min(rows, _CHUNK_ROWS) or size > MAX_CHUNK_BYTES:
            yield replace(_chunk(sheet, held, done, crc, stamp, end=False), warnings=notes)
            done, crc, held, size, notes = done + len(held), held[-1].crc, [], 0, ()
        held.append(line)
        size += len(line.text)
    notes += tuple(map(comment_warning, sheet.comments[:1]))
    end = stop is None or done + len(held) < stop
    yield replace(_chunk(sheet, held, done, crc, stamp, end=end), warnings=notes, share=1.0)


def _chunk(sheet: _Sheet, lines: list[_Line], done: int, crc: int, stamp: str, *, end: bool) -> Chunk:
    names, times = [name for name in sheet.names if name], {name for line in lines for name in line.times}
    row_format = orjson.dumps({"columns": names, "times": [name for name in names if name in times]}).decode()
    parsed = parse_sheet_rows([line.text for line in lines], row_format)
    numbers = np.array([line.number for line in lines], np.int64)
    parsed = without_repeated_headers(parsed, sheet.written, numbers)

    def position(count: int) -> Position:
        checksum = lines[count - 1].crc if count else crc
        return {"rows": done + count, "crc": checksum, "stamp": stamp, "end": end and count == len(lines)}

    return Chunk(
        parsed.cells,
        numbers,
        lambda rows: pa.array([lines[row].text for row in rows.tolist()], pa.binary()),
        position,
        row_format,
        parsed.faults,
        parsed.skipped,
        share=min(lines[-1].number / sheet.height, 1.0) if lines and sheet.height else None,
    )


def _lines(sheet: _Sheet, layout: TextLayout) -> Iterator[_Line]:
    crc, keeps_surplus = 0, layout.ragged in (Ragged.PAD, Ragged.REJECT)
    for number, values in sheet.rows:
        cells = {}
        for index, (name, value) in enumerate(itertools.zip_longest(sheet.names, values, fillvalue="")):
            if name or (keeps_surplus and str(value).strip()):
                cells[name or f"(column {index + 1})"] = value
        text = orjson.dumps(cells, default=str)
        crc = zlib.crc32(text, crc)
        if layout.trim_unquoted:  # As in the same table saved as CSV.
            trimmed = {name: each.strip(" \t") if isinstance(each, str) else each for name, each in cells.items()}
            text = text if trimmed == cells else orjson.dumps(trimmed, default=str)
        yield _Line(number, text, [name for name, value in cells.items() if isinstance(value, datetime)], crc)


def _value(cell: Any) -> Any:
    """Empty cells and whole numbers are text, as in CSV: 20250311 may be a date, and 00123 a code."""
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int:
        return str(value).zfill(0 if cell.number_format.strip("0") else len(cell.number_format))
    if type(value) is date:
        return datetime(value.year, value.month, value.day)
    return "" if value is None else value


def _rows(sheet: Any, layout: TextLayout, comments: list[int]) -> Iterator[tuple[int, list[Any]]]:
    first = (layout.title_rows or 0) + 1
    for number, cells in enumerate(sheet.iter_rows(min_row=first), first):
        values = [_value(cell) for cell in cells]
        if sum(len(each) for each in values if isinstance(each, str)) > MAX_RECORD_BYTES:
            raise Unreadable(f"row {number} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
        while values and not str(values[-1]).strip():
            values.pop()
        if values and not _is_comment(values, layout):
            yield number, values
        elif len(values) > 1:
            comments.append(number)


def _is_comment(values: list[Any], layout: TextLayout) -> bool:
    if not layout.skipped_line:
        return False
    line = pa.array([layout.delimiter.join(map(str, values))], pa.string())
    return bool(matches(line, f"(?s)^(?:{layout.skipped_line})$")[0])


def _sheet(book: Any, input: FileInput, shared: Sequence[str] | None, archive: zipfile.ZipFile) -> _Sheet:
    layout, comments = input.layout, list[int]()
    sheet = chosen_sheet(book, layout)
    check_formulas(archive, sheet)
    height, notes = sheet.max_row or 0, tuple[str, ...]()
    sheet.reset_dimensions()  # Some writers state a size that leaves rows out.
    rows = _rows(sheet, layout, comments)
    top = list(itertools.islice(rows, SAMPLE_ROWS))
    sample = [Row([str(each).strip() for each in row], at - 1) for at, row in top]
    heading = parse_header(sample, layout, shared, input.skip)
    if others := ", ".join(other_tables(book, sheet) if layout.sheet is None else ()):
        fix = "Set sheet in pipeline.yaml to choose"
        data = sample[heading.taken :]
        # A sheet of one column is a cover page if it starts with a phrase, or the mapping expects more columns.
        phrase = len(sample) < SAMPLE_ROWS and any(len(row.cells[0].split()) > 2 for row in sample[:1])
        wider = not heading.taken and len(heading.names) > 1
        if not data or ((phrase or wider) and all(len(row.cells) == 1 for row in sample)):
            raise Unreadable(
                f"its first sheet, {sheet.title!r}, has no header with rows below it, unlike {others}. {fix}"
            )
        notes = (f"only the sheet {sheet.title!r} is read, not {others}. {fix}",)
    return _Sheet(heading.names, itertools.chain(top[heading.taken :], rows), notes, height, heading.written, comments)


@contextmanager
def _opened(file: File, input: FileInput, shared: Sequence[str] | None) -> Iterator[tuple[_Sheet, GuardedReader]]:
    with file.opened() as (content, guard):
        start = content.read(512)
        try:
            with zipfile.ZipFile(content) as archive, closing(open_workbook(content, archive)) as book:
                yield _sheet(book, input, shared, archive), guard
        except (Unreadable, LoadError):
            raise
        except Exception as error:  # openpyxl lets through whatever a damaged part causes.
            raise not_readable_as(Format.XLSX, start, error) from error
