"""A replica as a source: a table whose cursor is the number of each row's entry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.changes.reduction import FAULT, UNCHANGED_IN
from graph_assets.loading.changes.replica import ROW_KINDS, ReplicaTable
from graph_assets.plan.changes import ChangeFormat, ReplicaInput
from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.plan.mapping import Columns
from graph_assets.sources.base import Source, Split
from graph_assets.sources.changes.untyped import converted, converters
from graph_assets.sources.text import parse_records
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.chunk import ROW_IDS, Chunk, Position
from graph_assets.tables.elements import as_array, mask
from graph_assets.tables.hashing import mix

_JSON = TextLayout(format=Format.JSON)
_MOST_CELLS = 5_000_000


class ReplicaSource(Source):
    """Reads a replica's rows in the order of their last change."""

    reads_ahead = False  # It reads through the connection that writes the graph.

    def __init__(self, input: ReplicaInput, table: ReplicaTable) -> None:
        self._input, self._table, self._columns = input, table, table.replica.columns
        untyped = [name for name, of in self._columns.items() if of is None]
        self._converters = converters(input.changes, untyped) if input.changes.format is ChangeFormat.DEBEZIUM else {}
        self._numbers = numpy_column(table.heads_of(*ROW_KINDS), "number")

    def splits(self) -> list[Split]:
        """After a truncate it has another origin, and so is read as a table that was rewritten."""
        return [Split(self._input.name, len(self._numbers), origin=self._table.replica.epoch)]

    def columns(self) -> Columns | None:
        return self._columns or None

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        cursor, rows = position["cursor"] if position else -1, min(rows, _MOST_CELLS // max(len(self._columns), 1))
        for block in self._table.entries(self._numbers[self._numbers > cursor]):
            for entries in (block.slice(start, rows) for start in range(0, len(block), rows)):
                own = numpy_column(entries, "number")
                chunk = self._parsed(as_array(entries["json"]))
                share = float(self._numbers.searchsorted(own[-1]) + 1) / len(self._numbers)
                yield replace(_numbered(chunk, own, cursor), share=share)
                cursor = int(own[-1])

    def index(self, split: Split) -> Iterator[Chunk]:
        empty = Chunk(pa.table({}), self._numbers, lambda rows: pa.nulls(len(rows), pa.binary()), lambda count: {})
        yield _numbered(empty, self._numbers, -1)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        return self._parsed(pa.array(texts, pa.binary()))

    def _parsed(self, texts: pa.Array) -> Chunk:
        parsed = parse_records(texts, _JSON)
        cells, faults = parsed.cells, dict(parsed.faults)
        for row in np.flatnonzero(mask(pc.match_substring(texts, '{"~'))).tolist():
            if row not in faults and (fault := _fault(texts[row].as_py())):
                faults[row] = fault
        if FAULT in cells.column_names:
            cells = cells.drop_columns(
                [name for name in (FAULT, "message") if name not in self._columns and name in cells.column_names]
            )
        columns = dict(zip(cells.column_names, cells.columns, strict=True))
        for name in self._converters.keys() & columns.keys():
            columns[name] = converted(as_array(columns[name]), self._converters[name])
        nulls = dict.fromkeys(self._columns, pa.nulls(len(texts), pa.string()))
        lines = np.arange(1, len(texts) + 1)
        return Chunk(pa.table(nulls | columns), lines, texts.take, lambda count: {}, "", faults, parsed.skipped)


def _numbered(chunk: Chunk, own: np.ndarray, before: int) -> Chunk:
    """The chunk with its ROW_IDS. An entry is immutable, so its number serves as key, version and content hash."""
    hashes = [mix(own.astype(np.uint64), salt) for salt in (1, 1, 2)]
    return replace(
        chunk,
        lines=own,
        position=lambda count: {"cursor": int(own[count - 1]) if count else before},
        ids=pa.table(hashes, schema=ROW_IDS),
    )


def _fault(text: bytes) -> str | None:
    row = orjson.loads(text)
    if FAULT in row:
        return str(row[FAULT])
    unknown = [name for name, cell in row.items() if isinstance(cell, dict) and UNCHANGED_IN in cell]
    return (
        f"the event leaves {', '.join(unknown)} as it was, but no earlier event has given a value" if unknown else None
    )
