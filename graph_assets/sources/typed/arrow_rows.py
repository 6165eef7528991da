"""Rows that have an Arrow schema (Parquet, ORC, Avro, DataFrames) as lines of JSON, for failure files, and back.

Times and decimals are strings, and bytes are base64. The row format is the serialized schema.
"""

import base64
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.plan.value_format import ValueFormat
from graph_assets.sources.text import Parsed
from graph_assets.sources.text.json_syntax import json_objects
from graph_assets.tables.chunk import Chunk, Position, blanked
from graph_assets.tables.elements import as_array
from graph_assets.transform.values import as_text

_types = pa.types
_MISFITS = (pa.ArrowException, ValueError, TypeError, AttributeError, OverflowError)


def chunk_of(cells: pa.Table, before: int, reached: Callable[[int], Position], **more: Any) -> Chunk:
    """The chunk that follows `before` rows of its split. `reached(n)` is the position after the split's first n."""
    lines, row_format = np.arange(before + 1, before + len(cells) + 1), _row_format(cells.schema)
    return Chunk(
        cells,
        lines,
        lambda rows: json_lines(cells.take(rows)),
        lambda count: reached(before + count),
        row_format,
        **more,
    )


def json_lines(rows: pa.Table) -> pa.Array:
    columns = [_cast(as_array(column), _spelled(column.type, numbers=True)) for column in rows.columns]
    objects = pa.table(columns, rows.column_names).to_pylist()
    lines = (
        json.dumps(each, ensure_ascii=False, default=lambda raw: base64.b64encode(raw).decode()) for each in objects
    )
    return pa.array((line.encode() for line in lines), pa.binary())


def _row_format(schema: pa.Schema) -> str:
    return json.dumps({"schema": base64.b64encode(schema.remove_metadata().serialize()).decode()})


def schema_in(row_format: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(json.loads(row_format)["schema"])))


def parse_rows(texts: Sequence[bytes], schema: pa.Schema) -> Parsed:
    """The rows with the types of the file that they came from. Keys that it lacks give text."""
    faults: dict[int, str] = {}
    objects = json_objects(texts, faults, parse_float=str, parse_int=str, parse_constant=str)
    types = dict(zip(schema.names, schema.types, strict=True))
    types |= {name: pa.string() for each in objects for name in each if name not in types}
    columns = {}
    for name, of in types.items():
        try:
            columns[name] = _column([each.get(name) for each in objects], of)
        except _MISFITS:
            cells = [_cell(each.get(name), of, name, row, faults) for row, each in enumerate(objects)]
            columns[name] = pa.concat_arrays(cells)
    return Parsed(blanked(pa.table(columns), faults), faults)


def _cell(value: Any, of: pa.DataType, name: str, row: int, faults: dict[int, str]) -> pa.Array:
    try:
        return _column([value], of)
    except _MISFITS:
        faults.setdefault(row, f"{str(value)[:60]!r} does not fit {name}, which is {of} in the file")
        return _column([None], of)


def _column(values: list[Any], of: pa.DataType) -> pa.Array:
    if _types.is_null(of):
        of = pa.string()
    spelled = _spelled(of, numbers=False)
    column = pa.array([_restored(value, spelled) for value in values], spelled)
    return _cast(column, _without_unions(of.value_type if _types.is_dictionary(of) else of))


def _without_unions(of: pa.DataType) -> pa.DataType:
    """JSON does not tell which member of a union a value was, so it comes back as text."""
    if _types.is_map(of):
        return pa.map_(of.key_field, of.item_field.with_type(_without_unions(of.item_type)))
    if _types.is_struct(of):
        return pa.struct([each.with_type(_without_unions(each.type)) for each in of])
    if _types.is_list(of):
        return pa.list_(of.value_field.with_type(_without_unions(of.value_type)))
    return pa.string() if _types.is_union(of) else of


def _cast(column: pa.Array, to: pa.DataType) -> pa.Array:
    """As Arrow's cast, which would also parse the filler inside a null struct."""
    if column.type == to:
        return column
    if _types.is_union(column.type):
        return as_text(column, ValueFormat())
    if _types.is_map(to) and _types.is_map(column.type) and not column.offset:
        keys, items = _cast(column.keys, to.key_type), _cast(column.items, to.item_type)
        return pa.MapArray.from_arrays(column.offsets, keys, items, to, mask=column.is_null())
    if _types.is_struct(to) and _types.is_struct(column.type):
        children = [_cast(child, each.type) for child, each in zip(column.flatten(), to, strict=True)]
        return pa.StructArray.from_arrays(children, fields=list(to), mask=column.is_null())
    if _types.is_list(to) and _types.is_list(column.type) and not column.offset:
        return pa.ListArray.from_arrays(column.offsets, _cast(column.values, to.value_type), to, mask=column.is_null())
    return column.cast(to)


def _spelled(of: pa.DataType, *, numbers: bool) -> pa.DataType:
    """A type that JSON can hold, and that Arrow casts to and from `of`. Numbers are text too, unless `numbers`."""
    if isinstance(of, pa.BaseExtensionType):
        return _spelled(of.storage_type, numbers=numbers)
    if _types.is_dictionary(of):
        return _spelled(of.value_type, numbers=numbers)
    if _types.is_map(of):
        return pa.map_(_spelled(of.key_type, numbers=numbers), _spelled(of.item_type, numbers=numbers))
    if _types.is_struct(of):
        return pa.struct([(each.name, _spelled(each.type, numbers=numbers)) for each in of])
    if _types.is_union(of):
        return pa.string()
    if _types.is_nested(of):
        return pa.list_(_spelled(of.value_type, numbers=numbers))
    if "binary" in str(of):
        return pa.binary()
    if _types.is_time(of) or _types.is_duration(of):
        return pa.int32() if of.bit_width == 32 else pa.int64()
    plain = _types.is_integer(of) or _types.is_floating(of) or _types.is_boolean(of)
    return of if _types.is_null(of) or (numbers and plain) else pa.string()


def _restored(value: Any, of: pa.DataType) -> Any:
    if value is None:
        return None
    if _types.is_map(of):
        return [(_restored(key, of.key_type), _restored(item, of.item_type)) for key, item in value]
    if _types.is_struct(of):
        return {each.name: _restored(value.get(each.name), each.type) for each in of}
    if _types.is_list(of):
        return [_restored(each, of.value_type) for each in (value if isinstance(value, list) else [value])]
    if _types.is_binary(of):
        return base64.b64decode(value, validate=True)
    if _types.is_integer(of):
        return int(value)
    return json.dumps(value) if isinstance(value, bool) else value
