"""Records as lines of text, on standard output or in files."""

import bz2
import codecs
import gzip
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError, Problem
from graph_assets.plan.mapping import Columns
from graph_assets.plan.sinks import Existing, FolderSink, LineFormat, PrintSink
from graph_assets.plan.value_format import ValueFormat
from graph_assets.sinks.base import Encoded, Write, Writer
from graph_assets.tables.elements import as_array
from graph_assets.transform.values import as_text

_OPENERS: dict[str | None, tuple[Callable[..., Any], str]] = {
    None: (open, ""),
    "gzip": (gzip.open, ".gz"),
    "bz2": (bz2.open, ".bz2"),
}


class PrintWriter(Writer[PrintSink]):
    def clear(self) -> None:
        if path := self._sink.path:
            with _faults(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(b"")

    def encode(self, cells: pa.Table, value_format: ValueFormat) -> Encoded:
        return Encoded(cells) if self._sink.silent else _encode(cells, self._sink.lines, value_format)

    @contextmanager
    def open(self, channel: str) -> Iterator[Write]:
        if self._sink.silent:
            yield lambda table: None
        elif path := self._sink.path:
            with _faults(path), path.open("ab") as file:
                yield _writing(file, self._sink.lines)
        else:
            with _faults(self._sink.name):
                yield _writing(sys.stdout.buffer, self._sink.lines)


class FolderWriter(Writer[FolderSink]):
    """A file is named after its run and its split, so a retry replaces it.

    It gets that name only once it is complete.
    """

    def problems(self, columns: Columns | None) -> list[Problem]:
        sink = self._sink
        if sink.folder.exists() and not sink.folder.is_dir():
            return [Problem(str(sink.folder), "is a file, but the records need a folder")]
        if unwritable := _unwritable(sink.lines.delimiter.join((*sink.lines.header, sink.lines.null)), sink.lines):
            return [Problem(sink.name, f"in the header, the delimiter or the text for null, {unwritable}")]
        if sink.existing is Existing.REFUSE and (found := self._earlier_files()):
            message = f"already holds {found[0].name}, and the job refuses to write beside a {sink.prefix}* file"
            return [Problem(str(sink.folder), message, "Move such files away, or choose another write mode.")]
        return []

    def clear(self) -> None:
        with _faults(self._sink.folder):
            for path in self._earlier_files() if self._sink.existing is Existing.DELETE else ():
                path.unlink()

    def encode(self, cells: pa.Table, value_format: ValueFormat) -> Encoded:
        return _encode(cells, self._sink.lines, value_format)

    @contextmanager
    def open(self, channel: str) -> Iterator[Write]:
        sink = self._sink
        opener, path = _OPENERS[sink.compression][0], self._draft(channel)
        with _faults(sink.folder):
            sink.folder.mkdir(parents=True, exist_ok=True)
        with _faults(path), opener(path, "wb") as file:
            write = _writing(file, sink.lines)
            if header := sink.lines.header:
                names = pa.table({str(index): [name] for index, name in enumerate(header)})
                write(self.encode(names, ValueFormat()).table)
            yield write

    def receipt(self, part: str) -> str:
        return f"{self._own_prefix}{_token(part)}{_OPENERS[self._sink.compression][1]}"

    def deliver(self, channel: str, receipt: str) -> bool:
        with _faults(self._sink.folder), suppress(FileNotFoundError):  # Without a draft, it has its name already.
            self._draft(channel).replace(self._sink.folder / receipt)
        return True

    def _draft(self, channel: str) -> Path:
        return self._sink.folder / f".{channel}.part"

    @property
    def _own_prefix(self) -> str:
        return f"{self._sink.prefix}__{_token(self._run_id)}_"

    def _earlier_files(self) -> list[Path]:
        with _faults(self._sink.folder):
            paths = sorted(self._sink.folder.iterdir()) if self._sink.folder.is_dir() else []
        prefix, own = self._sink.prefix, self._own_prefix
        return [
            path for path in paths if path.name.startswith(prefix) and not path.name.startswith(own) and path.is_file()
        ]


def _token(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


@contextmanager
def _faults(place: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LoadError(f"{place}: cannot be written: {error.strerror or error}") from error


def _writing(file: IO[bytes], lines: LineFormat) -> Write:
    encoder = codecs.getincrementalencoder(lines.encoding)()

    def write(table: pa.Table) -> None:
        file.write(encoder.encode(_text(table)))
        file.flush()

    return write


def _text(table: pa.Table) -> str:
    lines = as_array(table["line"])
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_py()


def _encode(cells: pa.Table, lines: LineFormat, value_format: ValueFormat) -> Encoded:
    if pattern := lines.time_pattern:
        times = replace(value_format.times, patterns=(pattern,), date_pattern=pattern, time_pattern=pattern)
        value_format = replace(value_format, times=times)
    texts = [as_text(as_array(column), value_format).fill_null(lines.null) for column in cells.columns]
    warnings: tuple[str, ...] = ()
    if lines.quoted:
        texts = [_quoted(text, lines.delimiter, alone=len(texts) == 1) for text in texts]
    elif lines.delimiter and any(_breaking(text, lines.delimiter).true_count for text in texts):
        warnings = ("a value holds the delimiter or a line break and is written unquoted, so its line is ambiguous",)
    joined = pc.binary_join_element_wise(pc.binary_join_element_wise(*texts, lines.delimiter), "", "\n")
    table = pa.table({"line": joined})
    faults: dict[int, tuple[str | None, str]] = {}
    if not lines.encoding.startswith("utf") and _unwritable(_text(table), lines):
        reasons = enumerate(_unwritable(line, lines) for line in joined.to_pylist())
        faults = {row: (None, reason) for row, reason in reasons if reason}
    return Encoded(table, faults, warnings)


def _breaking(texts: pa.Array, delimiter: str, *others: str) -> pa.Array:
    return pc.match_substring_regex(texts, "|".join((re.escape(delimiter), r"[\r\n]", *others)))


def _quoted(texts: pa.Array, delimiter: str, *, alone: bool) -> pa.Array:
    """Outer blanks are quoted because readers trim them, and a lone empty cell because they skip empty lines."""
    needy = _breaking(texts, delimiter, '"', r"^[ \t]", r"[ \t]$", *(["^$"] * alone))
    if not needy.true_count:
        return texts
    return pc.if_else(needy, pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', ""), texts)


def _unwritable(text: str, lines: LineFormat) -> str | None:
    try:
        text.encode(lines.encoding)
    except UnicodeEncodeError as error:
        return f"{text[error.start]!r} cannot be written in {lines.encoding}"
    return None
