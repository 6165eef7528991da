"""Records that end with another character than a line break.

The splitter and the parsers know only line breaks. So that character becomes LF on the way in, while the text's own
line breaks become two of Unicode's noncharacters, and the cells get all three back.
"""

import codecs
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.sources.text.records import Parsed, Records

_LF, _CR = "\ufdd0", "\ufdd1"
STAND_INS = (_LF.encode(), _CR.encode())


def _swaps(end: str) -> list[tuple[str, str]]:
    return [("\n", _LF), ("\r", _CR), (end, "\n")]


def whole_characters(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same UTF-8 text, in pieces that cut no character in two."""
    return (text.encode(errors="surrogateescape") for text in codecs.iterdecode(pieces, "utf-8", "surrogateescape"))


def as_lines(text: bytes, end: str) -> bytes:
    for old, new in _swaps(end):
        text = text.replace(old.encode(), new.encode())
    return text


def as_written(record: bytes, end: str) -> bytes:
    """A record as the file has it, without the line breaks around it, which editors add."""
    for old, new in reversed(_swaps(end)):
        record = record.replace(new.encode(), old.encode())
    return record.strip(b"\r\n")


def stripped(records: Records, end: str) -> Records:
    """Without the line breaks around each record."""
    return Records.of([as_lines(as_written(records.text(row), end), end) for row in range(len(records))])


def restored(parsed: Parsed, end: str) -> Parsed:
    columns = parsed.cells.columns
    for old, new in reversed(_swaps(end)):
        columns = [pc.replace_substring(column, new, old) for column in columns]
    return replace(parsed, cells=pa.table(columns, parsed.cells.column_names))
