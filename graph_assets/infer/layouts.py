"""How a file is laid out: a text file's separator, comments, title and header, a JSON file's arrays, and sheets."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from graph_assets.errors import LoadError
from graph_assets.infer.first_row import NUMBER, Verdict, continues_header, first_row_is, looks_like_columns
from graph_assets.infer.names import free_names
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.text import WHITESPACE, Header, TextLayout
from graph_assets.sources import source_for
from graph_assets.sources.files.buffer import is_utf8, transcoded
from graph_assets.sources.files.compression import unpacked
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.reshaping import arrays_of_objects

_SEPARATORS = ("::", ",", "\t", "|", ";")
_COMMENT = re.compile(r"(#|%|//)(?![,;|])")
_FENCE = re.compile(r"```+ *\w*")
_LINES = 200
_LINE_LENGTH = 100_000  # Below the csv module's limit on a cell.


@dataclass(frozen=True)
class FileTable:
    """One table of a file."""

    settings: dict[str, Any] = field(default_factory=dict)  # For its struct.
    names: tuple[str, ...] = ()  # Of a text file's columns.
    numbered: bool = False  # The file has no header, so we made the names up.
    note: str = field(default="", compare=False)


def text_reading(input: FileInput, tables: Collection[str]) -> FileTable:
    """`tables` are the names of the files around, which a header may mention."""
    lines = _first_lines(input)
    for number, text in takewhile(lambda line: '"' not in line[1], lines):  # A quoted cell may hold Markdown.
        if _FENCE.fullmatch(text.strip()):
            raise LoadError(
                f"{input.name}: line {number + 1} is a Markdown code fence. Keep only the lines between the fences"
            )
    comments = list(takewhile(lambda line: _is_comment(line[1]), lines[:-1]))
    above, texts = zip(*lines[len(comments) :], strict=True)
    separator = _separator(texts, tables)
    rows = [_cells(text, separator) for text in texts]
    top = _header_row(rows)
    names = rows[top]
    while len(names) > 1 and not any(any(row[len(names) - 1 :]) for row in rows[top:]):
        names = names[:-1]  # A spare separator ends each line.
    settings: dict[str, Any] = {"separator": separator}
    marks = {found[1] for _, text in comments if (found := _COMMENT.match(text))}
    if (
        len(marks) == 1
        and not top
        and not any(text.startswith(tuple(marks)) and not _is_comment(text) for text in texts)
    ):
        settings["comment"] = marks.pop()
    elif top or comments:
        settings["title_rows"] = above[top]
    verdict = first_row_is(names, rows[top + 1 :], tables)
    if verdict in (Verdict.DATA, Verdict.PROBABLY_DATA):
        return _without_header(settings, len(names), comments[-1][1] if comments else "", verdict)
    own = tuple(free_names(name or f"column_{n}" for n, name in enumerate(names, 1)))
    if own != tuple(names):  # A header that cannot be used as it is becomes a title.
        settings |= {"title_rows": above[top] + 1, "header": list(own)}
    if rows[top + 2 :] and rows[top + 1] != rows[top] and continues_header(rows[top + 1], rows[top + 2 :]):
        line = above[top + 1] + 1
        note = f"line {line} looks like a second row of the header, but is read as data"
        return FileTable(settings, own, note=f"{note}. If it is one, join the two into one row and infer again")
    unsure = "its first row is taken for the header. If that is data, name the columns in `header`"
    titled = f"it is read from line {above[top] + 1} on, below what looks like a title"
    return FileTable(settings, own, note=unsure if verdict is Verdict.PROBABLY_HEADER else titled if top else "")


def _without_header(settings: dict[str, Any], width: int, comment: str, verdict: Verdict) -> FileTable:
    """SNAP and others name the columns in the last comment."""
    names = _cells(comment.lstrip("#%/ "), settings["separator"]) if comment else []
    if len(names) == width > 1 and all(names) and first_row_is(names, [], ()) is Verdict.HEADER:
        return FileTable(settings | {"header": free_names(names)}, tuple(free_names(names)))
    names = [f"column_{n}" for n in range(1, width + 1)]
    unsure = "its first row is taken for data, for it looks like the others. If it is a header, remove `header`"
    note = "it has no header, so `header` names its columns" if verdict is Verdict.DATA else unsure
    return FileTable(settings | {"header": names}, tuple(names), numbered=True, note=note)


def _is_comment(text: str) -> bool:
    """Not a row that happens to start with the mark, such as `#a0522d,7`."""
    if not (found := _COMMENT.match(text)):
        return False
    cells = re.split("[,;|\t]", text[found.end() :])
    return not cells[0][:1].strip() or not any(NUMBER.fullmatch(each.strip()) for each in cells[1:])


def _cells(text: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        return text.split()
    cells = text.split(separator) if len(separator) > 1 else next(csv.reader([text], delimiter=separator), [])
    return [each.strip() for each in cells]


def _separator(texts: Collection[str], tables: Collection[str]) -> str:
    splits = {each: [_cells(text, each) for text in texts] for each in (*_SEPARATORS, WHITESPACE)}
    best = max(_SEPARATORS, key=lambda each: (_regularity(splits[each])[0], each == "::", _regularity(splits[each])))
    if not _regularity(splits[best])[0]:
        best = max(_SEPARATORS[1:], key=lambda each: _regularity(splits[each]))
    count, spaced = _regularity(splits[WHITESPACE])[0], splits[WHITESPACE]
    is_spaced = count > max(_regularity(splits[best])[0], 0.9 * len(texts)) and looks_like_columns(spaced, tables)
    return WHITESPACE if is_spaced else best


def _first_lines(input: FileInput) -> list[tuple[int, str]]:
    """Those that hold text, each with the number of lines above it."""
    try:
        return _lines_below(input, 0)
    except LoadError as error:
        if "its first line names another separator" not in str(error):  # Excel's sep=, which a load passes over.
            raise
        return _lines_below(input, 1)


def _lines_below(input: FileInput, title_rows: int) -> list[tuple[int, str]]:
    whole_lines = TextLayout(delimiter="\x1e", quote=None, header=Header.NONE, title_rows=title_rows)
    with source_for(replace(input, layout=whole_lines)) as source:
        for chunk in (chunk for split in source.splits() for chunk in source.read(split, None, _LINES)):
            if 0 in chunk.faults:
                raise LoadError(f"{input.name}: {chunk.faults[0]}")
            rows = zip(chunk.lines.tolist(), chunk.cells[0][:_LINES].to_pylist() if len(chunk) else (), strict=False)
            if lines := [(line - 1, text[:_LINE_LENGTH]) for line, text in rows if text]:
                return lines
    raise LoadError(f"{input.name}: it is empty")


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have it, and the width."""
    return max((count, width) for width, count in Counter(map(len, rows)).items())


def _regularity(rows: list[list[str]]) -> tuple[int, int, int]:
    """Where quoted cells span many lines, only the first line tells."""
    count, width = _usual_width(rows)
    return (count, width, 0) if width > 1 else (0, 0, len(rows[0]))


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is no title."""
    width = _usual_width(rows)[1]
    for index, row in enumerate(rows if width > 1 else ()):
        lone = bool(row) and bool(row[0]) and not any(row[1:]) and not NUMBER.fullmatch(row[0])
        if any(row) and not lone and 2 * len(row) > width:
            return index
    return 0


def json_readings(input: FileInput) -> list[FileTable]:
    """A file that is one object has a table in each of its arrays of objects."""
    with suppress(Unreadable, OSError), Path(input.paths[0]).open("rb") as file:
        pieces = unpacked(file, input.compression)
        if arrays := arrays_of_objects(pieces if is_utf8(input.encoding) else transcoded(pieces, input.encoding)):
            return [FileTable({"records": name}) for name in arrays if name and "." not in name]
    return [FileTable()]


def sheet_readings(input: FileInput) -> Iterator[FileTable]:
    """One for each visible sheet, which it names if there are several."""
    import openpyxl

    first = _below_title(input, None)  # The source's own message is the best for a workbook that cannot be read.
    with closing(openpyxl.load_workbook(input.paths[0], read_only=True)) as book:
        titles = [each.title for each in book.worksheets if each.sheet_state == "visible"]
    yield from [first] if len(titles) < 2 else (_below_title(input, title) for title in titles)


def _below_title(input: FileInput, sheet: str | None) -> FileTable:
    """The source refuses a sheet that starts with a title, and says where its header is."""
    settings: dict[str, Any] = {"sheet": sheet} if sheet else {}
    try:
        with source_for(replace(input, layout=replace(input.layout, sheet=sheet))) as source:
            source.columns()
    except LoadError as error:
        if found := re.search(r"title_rows: ([0-9]+) in pipeline\.yaml$", str(error)):
            note = f"it is read from row {int(found[1]) + 1} on, below what looks like a title"
            return FileTable(settings | {"title_rows": int(found[1])}, note=note)
        if sheet is None and "no header" not in str(error):
            raise
    return FileTable(settings)
