"""Removes the rows that later rows of the same identity have replaced."""

from dataclasses import replace

import numpy as np
from duckdb import DuckDBPyConnection

from graph_assets.tables.elements import KEY, SOURCE, TARGET, identity
from graph_assets.targets.embedded.catalog import END_LABELS, Table

FEW = 100  # Rows are few if their table has this many times as many.
# Hashes in memory at once; more rows take several passes. A reader holds little else.
_WRITER_HASHES, _READER_HASHES = 32_000_000, 100_000_000


def compact(connection: DuckDBPyConnection, table: Table, *, reading: bool = False) -> None:
    """Delete all but the last row of each identity. `reading`: no load shares this process's memory."""
    room = _READER_HASHES if reading else _WRITER_HASHES
    rows, start = f"store.{table.name}", table.distinct
    few = table.label.by_endpoints and table.written - start < start // FEW
    names = identity(table.label) if few else _varying_columns(connection, table)
    # After a reader has interrupted a large load, proving that nothing repeats costs less than the join below.
    if (
        start
        and table.written - start > start // 8
        and not _may_repeat(connection, replace(table, distinct=0), names, room)
    ):
        table.distinct = table.written
        return
    if start:
        near = f"FROM {rows} stored SEMI JOIN (FROM {rows} WHERE seq >= {start}) given"
        narrowed = f"AND seq IN (SELECT seq {near} ON {table.matching([SOURCE, TARGET])} WHERE seq < {start})"
        connection.execute(
            f"DELETE FROM {rows} stored WHERE seq < {start} {narrowed * few} "
            f"AND EXISTS (FROM {rows} given WHERE given.seq >= {start} AND {table.matching(names)})"
        )
    if _may_repeat(connection, table, names, room):
        connection.execute(
            f"DELETE FROM {rows} stored USING ("
            f"SELECT {table.columns(names)}, max(seq) AS seq FROM {rows} WHERE seq >= {start} "
            f"GROUP BY ALL HAVING count(*) > 1"
            f") given WHERE {table.matching(names)} AND stored.seq < given.seq"
        )
    table.distinct = table.written


def _varying_columns(connection: DuckDBPyConnection, table: Table) -> list[str]:
    """The columns of the identity, without those that are the same in every row. That halves a join."""
    if not table.label.by_endpoints:
        return [KEY]
    doubtful = [*END_LABELS, KEY]
    tests = ", ".join(f"min({column}) < max({column})" for column in map(table.column, doubtful))
    [varies] = connection.execute(f"SELECT {tests} FROM store.{table.name}").fetchall()
    return [SOURCE, TARGET, *(name for name, varying in zip(doubtful, varies, strict=True) if varying)]


def _may_repeat(connection: DuckDBPyConnection, table: Table, names: list[str], room: int) -> bool:
    """One load rarely repeats an identity, and sorted hashes prove that far more cheaply than grouping."""
    added = table.written - table.distinct
    if added == 1:
        return False
    parts = added // room + 1
    hashed = f"SELECT hash({table.columns(names)}) AS h FROM store.{table.name} WHERE seq >= {table.distinct}"
    hashes = np.empty(added, np.uint64)  # Pages that are never filled take no memory.
    for part in range(parts):
        count = 0
        for batch in connection.sql(f"FROM ({hashed}) WHERE h % {parts} = {part}").to_arrow_reader():
            hashes[count : count + len(batch)] = batch[0].to_numpy()
            count += len(batch)
        filled = hashes[:count]
        filled.sort()
        if (filled[1:] == filled[:-1]).any():
            return True
    return False
