"""Checkpoints for rows that have no offsets, such as the result of a query.

With a primary key and a cursor column, reading resumes at a cursor value. Otherwise all rows are read again, and a
position holds their count and the sum of their hashes, which tells a table that only grew from one that changed.
"""

import base64
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.plan.inputs import Input
from graph_assets.sources.typed import driver_rows
from graph_assets.sources.typed.columns import UNFIT
from graph_assets.sources.typed.digests import canonical, row_hashes
from graph_assets.sources.typed.rechunking import rechunk
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.chunk import ROW_IDS, Chunk, Position
from graph_assets.tables.elements import as_array, mask
from graph_assets.tables.hashing import mix

CURSOR = "~cursor"  # The cursor's values, in tables that have one.
ROW_KEY = "~row_key"  # The hash of each row's key, in tables that are read by cursor.
_CHUNK_BYTES = 32 << 20

Tables = Generator[pa.Table, None, None]
Open = Callable[[pa.Array | None], Tables]


def read(open: Open, position: Position | None, rows: int, input: Input) -> Iterator[Chunk]:
    """The chunks after `position`.

    `open` gives tables with the column UNFIT. If they have CURSOR, they start at the value in the array given.
    """
    if position:
        with closing(
            open(driver_rows.cell_from_json(position["cursor"]) if position.get("cursor") else None)
        ) as tables:
            if (unread := _unread(tables, position)) is not None:
                yield from _chunks(unread, position["line"], int(position.get("checksum", 0)), rows, input)
                return
    with closing(open(None)) as tables:
        chunks = _chunks(tables, 0, 0, rows, input)
        if position:
            nothing = pa.table({UNFIT: pa.array([], pa.string())})
            yield replace(next(chunks, None) or _chunk(nothing, row_hashes(nothing), 0, 0), restarted=True)
        yield from chunks


def index(tables: Tables, input: Input) -> Iterator[Chunk]:
    """See `Source.index`. The tables have ROW_KEY, CURSOR and UNFIT."""
    with closing(tables):
        yield from _chunks(tables, 0, 0, 1 << 20, input)


def _unread(tables: Iterator[pa.Table], position: Position) -> Iterable[pa.Table] | None:
    """The rows after `position`. None if those before it have changed."""
    if position.get("hashes") is not None:
        return _without_remembered(tables, position)
    if "checksum" not in position:
        return tables
    left, checksum, rest = position.get("count", position["line"]), 0, []
    while left and (table := next(tables, None)) is not None:
        old, rest = table.slice(0, left), [table.slice(min(left, len(table)))]
        left, checksum = left - len(old), checksum + int(_cell_hashes(old).sum())
    return chain(rest, tables) if not left and checksum % 2**64 == int(position["checksum"]) else None


def _without_remembered(tables: Iterator[pa.Table], position: Position) -> Iterator[pa.Table]:
    """A position of format 1 may list the hash of each row that shares its cursor value. Upgrading needs the others."""
    remembered = Counter(np.frombuffer(base64.b64decode(position["hashes"]), "<u8").tolist())
    for table in tables:
        rows, unread = np.arange(len(table)), np.ones(len(table), bool)
        if position["cursor"]:
            boundary = canonical(driver_rows.cell_from_json(position["cursor"]))[0]
            rows = rows[mask(pc.equal(canonical(as_array(table[CURSOR])), boundary))]
        for row, digest in zip(rows, _cell_hashes(table.take(rows)).tolist(), strict=True):
            unread[row] = remembered[digest] <= 0
            remembered[digest] -= 1
        yield table.filter(unread)


def _cell_hashes(table: pa.Table) -> np.ndarray:
    return row_hashes(table.select([name for name in table.column_names if name != ROW_KEY]))


def _chunks(tables: Iterable[pa.Table], line: int, checksum: int, rows: int, input: Input) -> Iterator[Chunk]:
    end = None if input.limit is None else input.skip + input.limit
    batches = (batch for each in tables for batch in each.to_batches())
    for table in map(pa.Table.combine_chunks, rechunk(batches, rows, _CHUNK_BYTES)):
        table = table if end is None else table.slice(0, max(end - line, 0))
        if CURSOR in table.column_names and table[CURSOR].null_count:
            raise LoadError(
                f"{input.name}: the cursor column holds a value that is no place in time or order, such as "
                "infinity or a zero date. Leave those rows out with a condition, or choose another column."
            )
        hashes, skipped = _cell_hashes(table), max(input.skip - line, 0)
        if skipped < len(table):
            yield _chunk(table, hashes, line, checksum).slice(skipped, len(table))
        line, checksum = line + len(table), checksum + int(hashes.sum())
        if end is not None and line >= end:
            break


def _chunk(table: pa.Table, hashes: np.ndarray, line: int, checksum: int) -> Chunk:
    keyed = ROW_KEY in table.column_names

    def position(count: int) -> Position:
        if keyed:
            return {"line": line + count, "cursor": driver_rows.cell_as_json(table[CURSOR][max(count - 1, 0)])}
        # The checksum is text, for not every reader of JSON keeps 64 bits.
        return {"line": line + count, "checksum": str((checksum + int(hashes[:count].sum())) % 2**64)}

    ids = [hashes] * 3
    if keyed:
        keys = numpy_column(table, ROW_KEY)
        ids = [keys, mix(keys, row_hashes(table.select([CURSOR]))), mix(keys, hashes)]
    cells = table.select([name for name in table.column_names if name not in (CURSOR, ROW_KEY)])
    lines = np.arange(line + 1, line + len(table) + 1)
    return driver_rows.chunk_of(cells, lines, position, ids=pa.table(ids, schema=ROW_IDS))
