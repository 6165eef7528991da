"""Generates the rows of DataX's streamreader. Despite that name, it is no stream in the sense of `is_stream`."""

import string
from collections.abc import Iterator, Sequence

import numpy as np
import orjson
import pyarrow as pa

from graph_assets.plan.inputs.stream import Draw, Random, StreamInput
from graph_assets.plan.mapping import Columns
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.tables.chunk import Chunk, Position

_CHUNK_BYTES = 32 << 20
_ALPHABET = np.frombuffer((string.ascii_letters + string.digits).encode(), np.uint8)


class StreamSource(Source):
    """A row's text is the JSON array of its cells."""

    def __init__(self, input: StreamInput, scope: Scope) -> None:
        self._input = input
        self._scope = scope
        self._random = np.random.default_rng()

    def splits(self) -> list[Split]:
        names = (f"slice {number}" for number in range(self._input.slices))
        wanted = self._scope.splits
        return [Split(name, self._input.rows) for name in names if wanted is None or name in wanted]

    def columns(self) -> Columns:
        return dict.fromkeys(self._input.declared_columns)

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        input = self._input
        end = input.rows if input.limit is None else min(input.rows, input.skip + input.limit)
        rows = max(1, min(rows, _CHUNK_BYTES // sum(map(_width, input.columns))))
        for start in range(position["rows"] if position else input.skip, end, rows):
            count = min(rows, end - start)
            cells = pa.table([self._cells(column, count) for column in input.columns], input.declared_columns)
            yield _chunk(cells, start, share=(start + count) / end)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        names = self._input.declared_columns
        rows = [_row(text, len(names)) for text in texts]
        columns = [pa.array([row and row[index] for row in rows], pa.string()) for index in range(len(names))]
        faults = {index: f"is no JSON array of {len(names)} strings" for index, row in enumerate(rows) if not row}
        return Chunk.of_texts(texts, row_format, pa.table(columns, names), faults)

    def _cells(self, column: str | Random, count: int) -> pa.Array:
        if isinstance(column, str):
            return pa.repeat(column, count)
        if column.draw is Draw.REAL:
            return pa.array(self._random.uniform(column.low, column.high, count)).cast(pa.string())
        if column.draw is Draw.BOOLEAN:
            return pa.array(self._random.random(count) < column.high / (column.low + column.high)).cast(pa.string())
        numbers = self._random.integers(column.low, column.high, count, endpoint=True)
        if column.draw is Draw.LETTERS:
            offsets = np.append(0, numbers.cumsum()).astype(np.int32)
            letters = self._random.choice(_ALPHABET, offsets[-1])
            return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(letters))
        return pa.array(numbers, pa.timestamp("s") if column.draw is Draw.TIME else pa.int64()).cast(pa.string())


def _width(column: str | Random) -> int:
    """About the most bytes that a cell takes."""
    if isinstance(column, str):
        return len(column.encode()) + 4
    return column.high + 4 if column.draw is Draw.LETTERS else 24


def _chunk(cells: pa.Table, start: int, share: float | None = None) -> Chunk:
    def texts(rows: np.ndarray) -> pa.Array:
        return pa.array([orjson.dumps(list(row.values())) for row in cells.take(rows).to_pylist()], pa.binary())

    lines = np.arange(start + 1, start + 1 + len(cells))
    return Chunk(cells, lines, texts, lambda count: {"rows": start + count}, share=share)


def _row(text: bytes, width: int) -> list[str] | None:
    try:
        row = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return row if isinstance(row, list) and [type(cell) for cell in row] == [str] * width else None
