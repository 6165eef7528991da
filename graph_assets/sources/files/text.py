"""Reads a delimited or JSON file in chunks, from any position."""

import itertools
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from typing import IO

import numpy as np
import orjson
import pyarrow as pa

from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.text import Format
from graph_assets.sources.files.buffer import (
    Checkpoint,
    TextBuffer,
    is_utf8,
    transcoded,
    with_line_breaks,
    with_original_bytes,
)
from graph_assets.sources.files.compression import unpacked
from graph_assets.sources.files.diagnosis import check_text, undecodable
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.filesystems import File, GuardedReader
from graph_assets.sources.files.header import comment_warning, without_repeated_headers
from graph_assets.sources.files.preamble import Preamble, next_cut, read_preamble, too_long
from graph_assets.sources.files.reshaping import reshaped
from graph_assets.sources.text import Parsed, parse_block, record_ends
from graph_assets.sources.text.json_syntax import invalid_objects
from graph_assets.sources.text.limits import MAX_CHUNK_BYTES, MAX_RECORD_BYTES, TooWide
from graph_assets.sources.text.records import Records
from graph_assets.sources.text.splitter import Cut
from graph_assets.tables.chunk import Chunk, Position

ENDLESS = 1 << 62
WHOLE = range(ENDLESS)


def can_seek(input: FileInput) -> bool:
    """Whether offsets in the text are offsets in the file."""
    rewritten = input.layout.record_delimiter or input.layout.aligned or input.layout.records
    return input.compression is Compression.NONE and is_utf8(input.encoding) and not rewritten


@dataclass
class Bookmark:
    """Where the last byte range of a file ended, so that the next range need not count lines from the start.

    All rows before `checkpoint` start below the offset `limit`.
    """

    version: tuple[str, str] = ("", "")
    checkpoint: Checkpoint = Checkpoint()  # noqa: RUF009
    limit: int = 0


class TextFile(ExitStack):
    """A position is a Checkpoint, with the file's `stamp`, and `end` once nothing is left.

    A last line without a line break may yet grow. So the checkpoint stays before it, and `tail` holds its size and
    checksum.
    """

    _content: IO[bytes]
    _guard: GuardedReader
    _buffer: TextBuffer

    def __init__(self, file: File, input: FileInput, shared: Callable[[], Sequence[str] | None]) -> None:
        super().__init__()
        self._file, self._input, self._shared = file, input, shared
        self._stamp = file.entry.stamp
        self._first, self._stop = input.skip, ENDLESS if input.limit is None else input.skip + input.limit
        self._preamble = Preamble()
        self._told_of_comments = input.layout.stated_comments

    def names(self) -> tuple[str, ...]:
        self._start()
        return self._preamble.heading.names

    def first_row(self) -> bytes | None:
        """The text of the first row to load."""
        chunk = next((chunk for chunk in self.chunks(None, 20) if len(chunk) > len(chunk.skipped)), None)
        rows = [row for row in range(len(chunk)) if row not in chunk.skipped] if chunk else []
        return chunk.texts(np.array(rows[:1]))[0].as_py() if chunk else None

    def chunks(
        self, position: Position | None, rows: int, span: range = WHOLE, bookmark: Bookmark | None = None
    ) -> Iterator[Chunk]:
        """The records that start within `span`."""
        unchanged = bool(position and self._stamp and position.get("stamp") == self._stamp)
        if position and unchanged and (position.get("end") or position["rows"] >= self._stop):
            return
        bookmark = bookmark or Bookmark()
        version = (self._file.place, self._file.entry.version)
        known = bookmark.checkpoint if bookmark.version == version and bookmark.limit <= span.start else Checkpoint()
        self._start()
        restarted = bool(position) and not self._resume(position or {}, known, unchanged=unchanged)
        if restarted:
            self._start()
        if restarted or not position:
            self._jump(known)
        for chunk in self._chunks(rows, span):
            reached = chunk.position(len(chunk))
            if len(chunk) or restarted or (position and reached != position):
                named = tuple(f"{self._file.name}: {warning}" for warning in chunk.warnings)
                yield replace(chunk, restarted=restarted, warnings=named)
                restarted = False
        bookmark.version, bookmark.checkpoint, bookmark.limit = version, Checkpoint.at(reached), span.stop

    def _start(self) -> None:
        self._open(Checkpoint())
        self._preamble = read_preamble(self._buffer, self._input, self._shared())

    def _open(self, checkpoint: Checkpoint) -> None:
        self.close()
        self._content, self._guard = self.enter_context(self._file.opened())
        self._content.seek(checkpoint.offset)
        pieces: Iterator[bytes] = self.enter_context(closing(unpacked(self._content, self._input.compression)))
        if not checkpoint.offset:
            start = next(filter(None, pieces), b"")
            check_text(start, self._input)
            pieces = itertools.chain([start], pieces)
        pieces = pieces if is_utf8(self._input.encoding) else transcoded(pieces, self._input.encoding)
        pieces = reshaped(pieces, self._input.layout)
        record_end = self._input.layout.record_delimiter
        self._buffer = TextBuffer(with_line_breaks(pieces, record_end) if record_end else pieces, checkpoint)

    def _jump(self, checkpoint: Checkpoint) -> None:
        """Seek to a checkpoint that is known to be from this version of the file."""
        if checkpoint.offset > self._buffer.checkpoint.offset and can_seek(self._input):
            self._open(checkpoint)

    def _resume(self, position: Position, known: Checkpoint, *, unchanged: bool) -> bool:
        """Go to the position. False if the text before it is no longer the same."""
        checkpoint = Checkpoint.at(position)
        if not checkpoint.rows and "tail" not in position:
            return True
        self._jump(checkpoint if unchanged else known if known.offset <= checkpoint.offset else Checkpoint())
        if not self._buffer.advance_to(checkpoint):
            return False
        if "tail" in position:
            size, crc = position["tail"]
            self._buffer.fill(size + 1)
            if len(self._buffer.data) <= size or zlib.crc32(self._buffer.data[:size]) != crc:
                return False
            if self._buffer.data[size] in b"\r\n":
                self._first = max(self._first, checkpoint.rows + 1)
        return True

    def _chunks(self, rows: int, span: range) -> Iterator[Chunk]:
        """Only the last chunk may be empty, and there always is one."""
        buffer, row_bytes = self._buffer, 0.0
        while True:
            passing = buffer.checkpoint.offset < span.start or buffer.checkpoint.rows + rows < self._first
            size = 1 << 23 if passing else min(int(rows * row_bytes * 1.02) + 1024, MAX_CHUNK_BYTES)
            if not row_bytes:
                buffer.fill(1 << 16)
                row_bytes = (
                    min(len(buffer.data), 1 << 16) / (buffer.data.count(self._row_separator, 0, 1 << 16) or 1) or 1
                )
                continue
            cut = next_cut(buffer, size, self._input.layout, self._preamble)
            self._guard.check()
            row_bytes = cut.size / len(cut.records) if len(cut.records) else row_bytes
            chunk, last = self._take(cut, rows, span)
            if len(chunk) or last:
                yield chunk
            if last:
                return

    @property
    def _row_separator(self) -> bytes:
        return b"{" if self._preamble.closing is not None else b"\n" if b"\n" in self._buffer.data else b"\r"

    def _take(self, cut: Cut, rows: int, span: range) -> tuple[Chunk, bool]:
        """The next chunk out of a cut, and whether it is the last. Advances the buffer."""
        buffer, records, checkpoint = self._buffer, cut.records, self._buffer.checkpoint
        inside, beyond = records.starts.searchsorted(
            [span.start - checkpoint.offset, span.stop - checkpoint.offset]
        ).tolist()
        end = min(beyond, max(self._stop - checkpoint.rows, 0))
        at_end = self._ends_file(cut, lenient=bool(len(records)))
        unfinished = at_end and buffer.added_newline and self._preamble.closing is None
        has_tail = unfinished and len(records) > 0 and records.ends[-1] == len(buffer.data) - 1
        if has_tail and self._guard.grew:  # Its writer is still at it.
            end = min(end, len(records) - 1)
        first = min(max(inside, self._first - checkpoint.rows), end)
        parsed, stop = self._parse(records, first, min(first + rows, end), checkpoint)
        last = stop == end and (at_end or end < len(records))
        if unfinished and stop == len(records):
            self._check_last_record(records, checkpoint.line + cut.lines)
        lines = records.lines[first:stop] + (checkpoint.line + 1)
        comments = np.flatnonzero(np.isin(records.lines[first:stop], cut.comments)).tolist()
        parsed = parsed.skipping(dict.fromkeys(comments, "it matches skipped_line"))
        parsed = without_repeated_headers(parsed, self._preamble.heading.written, lines)

        extra: Position = {"end": True} if last and checkpoint.rows + stop < self._stop else {}
        if has_tail and stop == len(records):
            text = records.text(stop - 1)
            extra["tail"] = [len(text), zlib.crc32(text)]
            buffer.advance(int(records.starts[-1]), int(records.lines[-1]), stop - 1)
        elif stop < len(records):
            buffer.advance(int(records.starts[stop]), int(records.lines[stop]), stop)
        elif unfinished and cut.size:
            buffer.advance(max(buffer.data.rfind(each, 0, -1) for each in (b"\n", b"\r")) + 1, cut.lines - 1, stop)
        else:
            buffer.advance(cut.size, cut.lines, stop)
        chunk = self._chunk(
            records[first:stop], parsed, checkpoint, first, {**self._position(buffer.checkpoint), **extra}
        )
        shown = range(int(records.lines[first]), int(records.lines[stop - 1]) + 1) if stop > first else range(0)
        warnings = tuple(f"line {checkpoint.line + line + 1}: {text}" for line, text in cut.warnings if line in shown)
        if comments and not self._told_of_comments:
            self._told_of_comments = True
            warnings += (comment_warning(lines[comments[0]]),)
        return replace(chunk, warnings=warnings, share=1.0 if last else self._share(span)), last

    def _check_last_record(self, records: Records, line: int) -> None:
        """If the compression has no end marker, an unfinished last record is the only sign of truncation."""
        layout, compression = self._input.layout, self._input.compression
        if not compression.hides_truncation:
            return
        closed = layout.format is Format.JSON and len(records) and not invalid_objects(records[-1:])
        if not closed and not (layout.record_delimiter and len(records) and self._is_blank(records[-1:])):
            raise Unreadable(
                f"it is cut short or damaged: line {line} has no end, and {compression} has no end marker."
                " Copy the file again. If it is whole, end its last line with a line break"
            )

    def _is_blank(self, records: Records) -> bool:
        return not record_ends.as_written(records.text(0), self._input.layout.record_delimiter or "\n")

    def _ends_file(self, cut: Cut, *, lenient: bool) -> bool:
        """Whether no record follows the cut. A JSON array that ends badly is an error once its values are read."""
        buffer, closer = self._buffer, self._preamble.closing
        if not buffer.final or len(cut.records.data) < len(buffer.data):
            return False
        if closer is None or re.fullmatch(rb"[\s,]*" + re.escape(closer) + rb"\s*", buffer.data[cut.size :]):
            return True
        if lenient:
            return False
        cause = "text follows the array" if re.match(rb"[\s,]*[\]}]", buffer.data) else "it is cut short or damaged"
        raise Unreadable(f"its JSON cannot be read beyond value {buffer.checkpoint.line}: {cause}")

    def _parse(self, records: Records, first: int, stop: int, checkpoint: Checkpoint) -> tuple[Parsed, int]:
        """The cells of the records from `first`, up to `stop` or as far as the limits allow."""
        if len(long := np.flatnonzero((records.ends - records.starts)[first:stop] > MAX_RECORD_BYTES)):
            if not long[0]:
                raise too_long(checkpoint.line + int(records.lines[first]) + 1)
            stop = first + int(long[0])
        layout, names = self._input.layout, self._preamble.header
        while True:
            try:
                return parse_block(records[first:stop], layout, names, undecodable(self._input.encoding)), stop
            except TooWide:
                stop = first + (stop - first + 3) // 4

    def _chunk(self, records: Records, parsed: Parsed, checkpoint: Checkpoint, first: int, reached: Position) -> Chunk:
        spread, recoded = self._preamble.closing is not None, not is_utf8(self._input.encoding)
        record_end = self._input.layout.record_delimiter

        def texts(rows: np.ndarray) -> pa.Array:
            if not (spread or recoded or record_end) and len(rows) * 20 > len(records):
                return records.texts().take(rows)
            found = map(records.text, rows.tolist())
            found = map(_on_one_line, found) if spread else found
            found = map(record_ends.as_written, found, itertools.repeat(record_end)) if record_end else found
            return pa.array(map(with_original_bytes, found) if recoded else found, pa.binary())

        def position(count: int) -> Position:
            if count >= len(records):
                return reached
            size, lines = int(records.starts[count]), int(records.lines[count])
            return self._position(checkpoint.after(records.data, size, lines, first + count))

        row_format = orjson.dumps(self._preamble.header).decode() if self._input.layout.format != Format.JSON else ""
        lines = records.lines + (checkpoint.line + 1)
        return Chunk(parsed.cells, lines, texts, position, row_format, parsed.faults, parsed.skipped)

    def _position(self, checkpoint: Checkpoint) -> Position:
        return {**asdict(checkpoint), "stamp": self._stamp}

    def _share(self, span: range) -> float:
        buffer, size = self._buffer, self._file.size
        read = self._content.tell() * buffer.checkpoint.offset / max(buffer.checkpoint.offset + len(buffer.data), 1)
        return min(max((read - span.start) / max(min(span.stop, size) - span.start, 1), 0.0), 1.0)


def _on_one_line(value: bytes) -> bytes:
    return b" ".join(line.strip() for line in value.splitlines()).strip()
