"""What precedes a text file's first row: title lines, the header, or the bracket that opens a JSON array.

This reads the bytes. header.py decides what a header means, for spreadsheets too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.text import Format, Header, TextLayout
from graph_assets.sources.files.buffer import TextBuffer
from graph_assets.sources.files.diagnosis import undecodable
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.header import SAMPLE_ROWS, ParsedHeader, parse_header, takes_own_names
from graph_assets.sources.files.titles import Row
from graph_assets.sources.text.delimited import other_separator, separator_fix
from graph_assets.sources.text.json_syntax import cut_values, opening
from graph_assets.sources.text.limits import MAX_COLUMNS, MAX_RECORD_BYTES
from graph_assets.sources.text.quoting import Malformed, grammar_of
from graph_assets.sources.text.records import BOM, Records
from graph_assets.sources.text.splitter import Cut, count_lines, cut_lines, physical_lines

_PREAMBLE_BYTES = 1 << 14
_MAX_LINES = 1 << 22
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')


@dataclass(frozen=True)
class Preamble:
    heading: ParsedHeader = field(default_factory=ParsedHeader)
    # For JSON that is not JSON Lines: what must follow the last value, such as b"]". None: records are lines.
    closing: bytes | None = None
    spaced: bool = False  # The header has a space after every separator, so the rows' spaces there are no data.

    @property
    def width(self) -> int:
        return len(self.heading.names)

    @property
    def header(self) -> list[str]:
        """The column names for the parser and for failure files. If `spaced`, all but the first start with a space."""
        return [" " * (self.spaced and index > 0) + name for index, name in enumerate(self.heading.names)]


def too_long(line: int) -> Unreadable:
    return Unreadable(f"the record at line {line} is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB")


def next_cut(buffer: TextBuffer, size: int, layout: TextLayout, preamble: Preamble, wanted: int = 1) -> Cut:
    """Cut about `size` bytes, or more if it takes more to find `wanted` records."""
    while True:
        data, final = buffer.block(size)
        while len(data) > _MAX_LINES and count_lines(data) > _MAX_LINES:
            data, final = data[: len(data) // 2], False  # Every line costs memory, even an empty one.
        cut = (
            cut_lines(data, layout, final=final, width=preamble.width) if preamble.closing is None else cut_values(data)
        )
        if final or len(cut.records) >= wanted or (cut.size and (wanted == 1 or size > MAX_RECORD_BYTES)):
            return cut
        if size > 2 * MAX_RECORD_BYTES:
            raise too_long(buffer.checkpoint.line + 1)
        size = min(4 * size, 2 * MAX_RECORD_BYTES + 1)


def read_preamble(buffer: TextBuffer, input: FileInput, shared: Sequence[str] | None) -> Preamble:
    """Advance the buffer to the first row of data."""
    layout = input.layout
    buffer.fill(_PREAMBLE_BYTES)
    buffer.advance(len(BOM) * buffer.data.startswith(BOM))
    _pass_title(buffer, layout)
    if layout.format is Format.JSON:
        return _json_preamble(buffer, layout)
    records, rows = _top_rows(buffer, layout)
    _check_top(buffer, records, rows, input, shared)
    heading = parse_header(rows, layout, shared, input.skip)
    if heading.taken:
        last = records.text(heading.taken - 1)
        end = int(records.ends[heading.taken - 1])
        lines = int(records.lines[heading.taken - 1]) + len(last.splitlines())
        buffer.advance(end + 1 + buffer.data.startswith(b"\r\n", end), lines)
        cells = last.split(layout.delimiter.encode())
        return Preamble(heading, spaced=len(cells) > 1 and all(cell.startswith(b" ") for cell in cells[1:]))
    return Preamble(heading)


def _top_rows(buffer: TextBuffer, layout: TextLayout) -> tuple[Records, list[Row]]:
    """The first few rows. The buffer skips any number of empty rows before them."""
    while True:
        cut = next_cut(buffer, _PREAMBLE_BYTES, layout, Preamble(), SAMPLE_ROWS)
        records = cut.records[:SAMPLE_ROWS]
        lines = (records.lines + buffer.checkpoint.line).tolist()
        rows = [Row(_cells(records.text(row), layout), above) for row, above in enumerate(lines)]
        if any(row.filled for row in rows) or not cut.size:
            return records, rows
        if len(cut.records) > SAMPLE_ROWS:
            buffer.advance(int(cut.records.starts[SAMPLE_ROWS]), int(cut.records.lines[SAMPLE_ROWS]))
        else:
            buffer.advance(cut.size, cut.lines)


def _pass_title(buffer: TextBuffer, layout: TextLayout) -> None:
    while (missing := (layout.title_rows or 0) - buffer.checkpoint.line) > 0 and buffer.data:
        data, final = buffer.block(2 * _PREAMBLE_BYTES)
        lines, size = physical_lines(data, final=final)
        if not size:
            raise Unreadable(f"line {buffer.checkpoint.line + 1} is too long for a title. Is title_rows too high?")
        buffer.advance(int(lines.starts[missing]) if missing < len(lines) else size, min(missing, len(lines)))
        buffer.fill(_PREAMBLE_BYTES)
    if layout.format is Format.DELIMITED and (hint := re.match(rb'"?sep=([\t!-~])"?(?:\r\n?|\n)', buffer.data)):
        if hint[1].decode() != layout.delimiter:  # Excel's way to state the separator.
            raise Unreadable(f"its first line names another separator: {separator_fix(hint[1].decode())}")
        buffer.advance(hint.end(), 1)


def _json_preamble(buffer: TextBuffer, layout: TextLayout) -> Preamble:
    records = next_cut(buffer, _PREAMBLE_BYTES, layout, Preamble()).records if opening(buffer.data) is None else None
    first = int(records.starts[0]) if records else 0
    if (start := opening(buffer.data[first : first + _PREAMBLE_BYTES])) is not None:
        buffer.advance(first + start, -buffer.checkpoint.line)  # From here on, a value's number stands for its line.
        return Preamble(closing=b"]" if start else b"")
    texts = [records.text(row) for row in range(min(len(records), SAMPLE_ROWS))] if records else []
    if len(texts) > 1 and not any(re.search(rb"[{\[]", text) for text in texts):
        raise Unreadable("it holds no JSON objects. If it is delimited text, set format: csv in pipeline.yaml")
    return Preamble()


def _cells(text: bytes, layout: TextLayout) -> list[str]:
    try:
        return [cell.decode(errors="replace").strip() for cell in grammar_of(layout).cells(text)]
    except Malformed:
        return [text.decode(errors="replace")]


def _check_top(
    buffer: TextBuffer, records: Records, rows: list[Row], input: FileInput, shared: Sequence[str] | None
) -> None:
    """Refuse a file whose first row shows another format, separator or encoding than the mapping's."""
    layout = input.layout
    first = next((index for index, row in enumerate(rows) if row.filled), None)
    if first is None:
        return
    text, own = records.text(first), takes_own_names(layout, shared)
    width = sum(map(bool, shared or ()))
    if (own or width > 1) and _JSON.match(buffer.data, int(records.starts[first])):
        raise Unreadable("it holds JSON. Set format: json in pipeline.yaml")
    line = text.decode(errors="replace")
    if separator := other_separator(line, layout):
        parts = [part.strip(' "').casefold() for part in line.split(separator, MAX_COLUMNS)]
        unsplit = rows[first].cells in ([line.strip()], [line])
        below = records.text(min(first + 1, len(records) - 1)).decode(errors="replace")
        outnumbered = line.count(separator) > line.count(layout.delimiter) > 0
        is_header = own or (layout.header is Header.DROPPED and not shared)
        fits = width > 1 and len(parts) >= width > len(rows[first].cells)
        if (is_header and (unsplit or outnumbered) and below.count(separator) >= line.count(separator)) or (
            fits and (unsplit or layout.header is not Header.SHARED or layout.names)
        ):
            where = f"line {rows[first].above + 1} is separated by {separator!r}, not by {layout.delimiter!r}"
            raise Unreadable(f"{where}: {separator_fix(separator)}")
    if own:
        try:
            text.decode()
            grammar_of(layout).cells(text)
        except (UnicodeDecodeError, Malformed) as error:
            cause = error if isinstance(error, Malformed) else undecodable(input.encoding)
            raise Unreadable(f"the header in line {rows[first].above + 1} cannot be read: {cause}") from None
