"""Reads Parquet, ORC and Avro files in chunks, from any row."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.orc

from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.text import Format
from graph_assets.sources.files.avro import Avro
from graph_assets.sources.files.compression import pieces
from graph_assets.sources.files.diagnosis import not_readable_as
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.filesystems import File, GuardedReader
from graph_assets.sources.files.lakes.table import DataFile, View
from graph_assets.sources.files.parquet import BATCH_ROWS, Parquet, too_large
from graph_assets.sources.text.limits import MAX_CHUNK_BYTES, MAX_RECORD_BYTES
from graph_assets.sources.typed import arrow_rows
from graph_assets.sources.typed.rechunking import rechunk
from graph_assets.tables.chunk import Chunk, Position


class _Orc:
    def __init__(self, content: IO[bytes]) -> None:
        self._file = pyarrow.orc.ORCFile(content)
        self.schema, self.rows = self._file.schema, self._file.nrows

    def batches(self, first: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        at = 0
        for index in range(self._file.nstripes):
            # Reading no column tells a stripe's rows cheaply.
            count = len(self._file.read_stripe(index, [])) if at < first else 0
            if count and at + count <= first:
                at += count
                continue
            stripe = self._file.read_stripe(index)
            for start in range(0, len(stripe), BATCH_ROWS):
                yield at + start, stripe.slice(start, BATCH_ROWS)
            at += len(stripe)


_Rows = Parquet | _Orc | Avro | DataFile
_READERS: dict[Format, Callable[[IO[bytes]], _Rows]] = {Format.PARQUET: Parquet, Format.ORC: _Orc, Format.AVRO: Avro}


def schema_of(file: File, input: FileInput) -> pa.Schema | None:
    if not file.size:
        return None
    with _opened(file, input) as (table, _, _):
        return table.schema


def columnar_chunks(
    file: File, input: FileInput, position: Position | None, rows: int, view: View | None = None
) -> Iterator[Chunk]:
    """A position is the number of `rows` done, with the file's `stamp`, its `size` and `crc`, and `end`.

    Such a file cannot be appended to, so one with another checksum is new input. That of a lake table's data file
    covers its `view` too.
    """
    fingerprint = view.fingerprint if view else ""
    stamp = file.entry.stamp and file.entry.stamp + fingerprint
    unchanged = bool(position and stamp and position.get("stamp") == stamp)
    if not file.size or (position and unchanged and position.get("end")):
        return
    with _opened(file, input, view) as (table, content, guard):
        crc = position["crc"] if position and unchanged else _checksum(content, fingerprint)
        restarted = bool(position) and [(position or {}).get(key) for key in ("size", "crc")] != [file.size, crc]
        first = max(input.skip, position["rows"] if position and not restarted else 0)
        stop = table.rows if input.limit is None else min(table.rows, input.skip + input.limit)

        def reached(count: int) -> Position:
            return {"rows": count, "size": file.size, "crc": crc, "stamp": stamp, "end": count >= table.rows}

        def chunk(cells: pa.Table, at: int) -> Chunk:
            share = min((at + len(cells)) / max(stop, 1), 1.0)
            return arrow_rows.chunk_of(cells, at, reached, restarted=restarted and at == first, share=share)

        if first >= stop and position and (restarted or position != reached(first)):
            yield chunk(table.schema.empty_table(), first)

        def check_sizes(before: int, sizes: np.ndarray) -> None:
            if len(large := np.flatnonzero(sizes > MAX_RECORD_BYTES)):
                raise too_large(first + before + int(large[0]) + 1)

        at, batches = first, _between(table.batches(first), first, stop) if first < stop else ()
        for cells in rechunk(batches, rows, MAX_CHUNK_BYTES, check_sizes):
            guard.check()
            yield chunk(cells, at)
            at += len(cells)


def _between(batches: Iterator[tuple[int, pa.RecordBatch]], first: int, stop: int) -> Iterator[pa.RecordBatch]:
    """The rows from `first` to `stop`. Each batch comes with the number of its own first row."""
    for at, batch in batches:
        yield batch[max(first - at, 0) : max(stop - at, 0)]
        if at + len(batch) >= stop:
            return


def _checksum(content: IO[bytes], fingerprint: str) -> int:
    content.seek(0)
    crc = zlib.crc32(fingerprint.encode())
    for piece in pieces(content):
        crc = zlib.crc32(piece, crc)
    return crc


@contextmanager
def _opened(file: File, input: FileInput, view: View | None = None) -> Iterator[tuple[_Rows, IO[bytes], GuardedReader]]:
    with file.opened() as (content, guard):
        start, format = content.read(512), Format.PARQUET if view else input.layout.format
        try:
            table: _Rows = DataFile(Parquet(content), view) if view else _READERS[format](content)
            if repeated := [name for name, count in Counter(table.schema.names).items() if count > 1]:
                raise Unreadable(f"it has two columns named {repeated[0]!r}")
            yield table, content, guard
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise not_readable_as(format, start, error) from error
