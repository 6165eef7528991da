"""Tables of vertices or edges of one label: a column per property, named after it, beside the columns below."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Kind, Label, Scalar, Type

KEY = "~key"  # The key or id as one text (see keys.py). "" on an edge that only its endpoints identify.
ALIAS = "~alias"  # Vertices only: an optional second key.
SOURCE_LABEL, SOURCE = "~source_label", "~source"  # Edges only: the label and KEY of each endpoint.
TARGET_LABEL, TARGET = "~target_label", "~target"
ORIGIN, LINE = "~origin", "~line"  # The input and its line. An embedded graph of format 1 has them on elements.
AT = "~at"  # In an answer: the index of the row that it answers.
DECIMAL128_DIGITS = 38  # The longest decimals that DuckDB and most readers of Parquet take.

ENDS = ((SOURCE_LABEL, SOURCE), (TARGET_LABEL, TARGET))
END_COLUMNS = (SOURCE_LABEL, SOURCE, TARGET_LABEL, TARGET)

_ARROW_TYPES = {
    Scalar.TEXT: pa.string(),
    Scalar.BOOLEAN: pa.bool_(),
    Scalar.INT8: pa.int8(),
    Scalar.INT32: pa.int32(),
    Scalar.INT64: pa.int64(),
    Scalar.UINT32: pa.uint32(),
    Scalar.UINT64: pa.uint64(),
    Scalar.FLOAT: pa.float32(),
    Scalar.DOUBLE: pa.float64(),
    Scalar.DECIMAL: pa.string(),  # Plain digits at the type's scale: 65 of them fit no store's decimal.
    Scalar.UUID: pa.string(),  # Dashed, in lower case.
    Scalar.INSTANT: pa.timestamp("us", "UTC"),
    Scalar.DATETIME: pa.timestamp("us"),
    Scalar.DATE: pa.date32(),
    Scalar.BLOB: pa.binary(),
    Scalar.POINT: pa.struct([("latitude", pa.float64()), ("longitude", pa.float64())]),
}


def arrow_type(of: Type) -> pa.DataType:
    """A set is a list without repeats or nulls, in no particular order."""
    return pa.list_(_ARROW_TYPES[of.scalar]) if of.many else _ARROW_TYPES[of.scalar]


def numeric_arrow_type(of: Type) -> pa.DataType:
    """As `arrow_type`, for SQL expressions and exports: a decimal is a number and not text, unless it is too long."""
    if of.scalar is not Scalar.DECIMAL or not of.precision or of.precision > DECIMAL128_DIGITS:
        return arrow_type(of)
    decimal = pa.decimal128(of.precision, of.scale or 0)
    return pa.list_(decimal) if of.many else decimal


def identity(label: Label) -> list[str]:
    """The columns that tell a label's elements apart."""
    return [*END_COLUMNS, KEY] if label.by_endpoints else [KEY]


def arrow_schema(label: Label, *, origins: bool = False) -> pa.Schema:
    """The columns of whole elements."""
    own = [(ALIAS, pa.uint64())] if label.kind is Kind.VERTEX else [(name, pa.string()) for name in END_COLUMNS]
    properties = [(each.name, arrow_type(each.type)) for each in label.properties]
    provenance = [(ORIGIN, pa.int64()), (LINE, pa.int64())] if origins else []
    return pa.schema([(KEY, pa.string()), *own, *properties, *provenance])


def conform(table: pa.Table, fields: Iterable[pa.Field]) -> pa.Table:
    """Exactly these columns, with these types. Those that `table` lacks are null."""
    present = set(table.column_names)
    return pa.table(
        {
            each.name: _widened(table[each.name], each.type)
            if each.name in present
            else pa.nulls(len(table), each.type)
            for each in fields
        }
    )


def with_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """The table with these columns, in place of any of the same name."""
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})


def _widened(column: pa.ChunkedArray, to: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_list(to) and not pa.types.is_list(column.type) and not pa.types.is_null(column.type):
        column = gather([as_array(column)])
    return column if column.type == to else column.cast(to)


def gather(columns: Sequence[pa.Array]) -> pa.Array:
    """Each row's values as a list, without the nulls. Null where there are none."""
    count = len(columns[0])
    valid = np.column_stack([mask(each.is_valid()) for each in columns])
    places = np.arange(count)[:, None] + count * np.arange(len(columns))
    sizes = valid.sum(axis=1)
    return lists_of(pa.concat_arrays(columns).take(places[valid]), sizes, null=sizes == 0)


def lists_of(values: pa.Array, sizes: np.ndarray, null: np.ndarray) -> pa.Array:
    """Consecutive values, cut into lists of these sizes."""
    offsets = pa.array(np.concatenate([[0], np.cumsum(sizes)]), pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(null))


def mask(truths: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Booleans for numpy, with null as false."""
    bits = as_array(truths.fill_null(False) if truths.null_count else truths)
    if not len(bits):
        return np.zeros(0, bool)
    # Many times as fast as Arrow's own conversion.
    octets = np.frombuffer(bits.buffers()[1], np.uint8)[bits.offset // 8 :]
    return np.unpackbits(octets, count=bits.offset % 8 + len(bits), bitorder="little")[bits.offset % 8 :].view(bool)


def as_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one contiguous array."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
