"""Typed records: the columns that a struct declares, in place of its input's cells."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import Template, columns_of
from graph_assets.plan.mapping import Columns
from graph_assets.plan.plan import RecordColumn, Struct
from graph_assets.plan.schema import TEXT, Scalar
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.chunk import Chunk
from graph_assets.transform.cells import evaluate
from graph_assets.transform.values import as_text, convert, equals_any


def record_columns(struct: Struct) -> Columns:
    return {column.name: column.type for column in struct.record}


def typed_record(chunk: Chunk, struct: Struct) -> Chunk:
    """The chunk with the columns of `struct.record` as its cells. A row with a cell that does not fit is a fault.

    A double is checked but stays the text that it was, so that 9.50 does not print as 9.5.
    """
    if not struct.record:
        return chunk
    columns, faults = {}, dict(chunk.faults)
    for column in struct.record:
        columns[column.name], misfits = _typed(column, chunk.cells, column.spelling or struct.value_format)
        source = ", ".join(columns_of(column.value)) or column.name
        for row, reason in misfits.items():
            if row not in chunk.skipped:
                faults.setdefault(row, f"column {source}: {reason}")
    return replace(chunk, cells=_blanked(pa.table(columns), [*faults, *chunk.skipped]), faults=faults)


def without_markers(cells: pa.Array, nulls: tuple[str, ...]) -> pa.Array:
    """The cells, null where they are one of `nulls`."""
    if not nulls:
        return cells
    marked = equals_any(cells, nulls)
    return pc.if_else(marked, None, cells) if marked.true_count else cells


def _typed(column: RecordColumn, table: pa.Table, value_format: ValueFormat) -> tuple[pa.Array, dict[int, str]]:
    if isinstance(column.value, Template) and not columns_of(column.value):
        cells = pa.repeat("".join(map(str, column.value.parts)), len(table))  # A constant may be empty.
    else:
        cells = evaluate(column.value, table, value_format)
    cells = without_markers(cells, column.nulls)
    if column.type == TEXT and pa.types.is_string(cells.type):
        return cells, {}
    converted = convert(cells, column.type, value_format)
    if column.type.scalar is Scalar.DOUBLE:
        return pc.utf8_trim_whitespace(as_text(cells, value_format)), converted.faults
    return converted.values, converted.faults


def _blanked(table: pa.Table, rows: list[int]) -> pa.Table:
    if not rows:
        return table
    indexes = np.arange(len(table))
    return table.take(pa.array(indexes, mask=np.isin(indexes, rows)))
