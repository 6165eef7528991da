"""Rows from a database's driver as lines of JSON, for failure files, and back.

Decimals are numbers, bytes are 0x hex, and a column may mix types. The row format names each column's type.
"""

import json
import re
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Scalar
from graph_assets.sources.text.json_syntax import json_objects
from graph_assets.sources.typed.columns import ANYTHING, UNFIT, ColumnSpec, column_of, table_of
from graph_assets.tables.chunk import MIXED, Chunk, Json, Position, blanked
from graph_assets.tables.elements import as_array, mask

_NAMED = {"any": MIXED, "instant": ColumnSpec.of(Scalar.INSTANT).arrow, "point": ColumnSpec.of(Scalar.POINT).arrow}
_DECIMAL = re.compile(r"decimal(128|256)\((\d+), (\d+)\)")
_LIST = "list of "


def chunk_of(table: pa.Table, lines: np.ndarray, position: Callable[[int], Position], **more: Any) -> Chunk:
    """The chunk of a table that has the column UNFIT."""
    cells, unfit = table.drop_columns([UNFIT]), as_array(table[UNFIT])
    faults = {}
    if unfit.null_count < len(unfit):
        rows = np.flatnonzero(mask(unfit.is_valid())).tolist()
        faults = {row: _fault(json.loads(unfit[row].as_py()), cells.schema) for row in rows}
        cells = blanked(cells, faults)
    row_format = json.dumps({each.name: _type_name(each.type) for each in cells.schema}, ensure_ascii=False)
    return Chunk(cells, lines, lambda rows: _texts(table.take(rows)), position, row_format, faults, **more)


def parse(texts: Sequence[bytes], row_format: str) -> Chunk:
    """See `Source.parse`."""
    broken: dict[int, str] = {}
    rows = json_objects(texts, broken, parse_float=Decimal)
    specs = {name: _spec(word) for name, word in json.loads(row_format or "{}").items()}
    specs |= {name: ANYTHING for row in rows for name in row if name not in specs and name != UNFIT}
    specs = specs or {"~": ANYTHING}
    table = table_of(([_revived(row.get(name), spec.arrow) for row in rows] for name, spec in specs.items()), specs)
    chunk = chunk_of(table, np.arange(1, len(texts) + 1), lambda _: {})
    return Chunk.of_texts(texts, row_format, chunk.cells, {**chunk.faults, **broken})


def cell_as_json(cell: pa.Scalar) -> list[str]:
    """One cell as JSON data, for a position."""
    return [_type_name(cell.type), _json(cell.as_py(), cell.type)]


def cell_from_json(spelled: Sequence[str]) -> pa.Array:
    spec = _spec(spelled[0])
    return column_of([_revived(json.loads(spelled[1], parse_float=Decimal), spec.arrow)], spec)[0]


def _fault(unfit: dict[str, str], schema: pa.Schema) -> str:
    name, text = next(iter(unfit.items()))
    return f"column {name!r} holds {text[:80]!r}, which does not fit the type {_type_name(schema.field(name).type)}"


def _type_name(of: pa.DataType) -> str:
    if pa.types.is_list(of):
        return _LIST + _type_name(of.value_type)
    return next((name for name, each in _NAMED.items() if each == of), str(of))


def _spec(name: str) -> ColumnSpec:
    if name.startswith(_LIST):
        return _spec(name.removeprefix(_LIST)).listed
    if match := _DECIMAL.fullmatch(name):
        return ColumnSpec(getattr(pa, f"decimal{match[1]}")(int(match[2]), int(match[3])), None)
    return ColumnSpec(_NAMED[name] if name in _NAMED else pa.type_for_alias(name), None)


def _texts(table: pa.Table) -> pa.Array:
    names = [name for name in table.column_names if name != UNFIT]
    columns = [_printable(as_array(table[name])) for name in names]
    cells = zip(*([_json(each, column.type) for each in column.to_pylist()] for column in columns), strict=True)
    texts = []
    for row, unfit in zip(cells, table[UNFIT].to_pylist(), strict=True):
        members = dict(zip(names, row, strict=True))
        members |= {name: _json(text, pa.string()) for name, text in json.loads(unfit or "{}").items()}
        texts.append("{" + ", ".join(f"{_json(name, pa.string())}: {each}" for name, each in members.items()) + "}")
    return pa.array(texts, pa.string()).cast(pa.binary())


def _printable(column: pa.Array) -> pa.Array:
    """Arrow prints the times that lie beyond Python's years too."""
    return pc.cast(column, pa.string()) if pa.types.is_temporal(column.type) else column


def _json(value: Any, of: pa.DataType) -> str:
    if value is None:
        return "null"
    if of == MIXED:
        return _json(value["text"], pa.string()) if value["json"] == Json.STRING else value["text"]
    match value:
        case list():
            return "[" + ", ".join(_json(each, of.value_type) for each in value) + "]"
        case Decimal():
            return format(value, "f")
        case bytes():
            value = f"0x{value.hex()}"
        case date() | time():
            value = value.isoformat()
    return json.dumps(value, ensure_ascii=False)


def _revived(value: Any, to: pa.DataType) -> Any:
    """A JSON value as `column_of` takes it for this type. What cannot be one is left for it to refuse."""
    if isinstance(value, list) and pa.types.is_list(to):
        return [_revived(each, to.value_type) for each in value]
    if to == MIXED:
        return json.loads(json.dumps(value, default=float)) if isinstance(value, list | dict) else value
    if isinstance(value, dict) and pa.types.is_struct(to):
        return {name: _revived(each, pa.float64()) for name, each in value.items()}
    if type(value) in (int, Decimal) and pa.types.is_floating(to):
        return float(Decimal(value))
    if isinstance(value, str) and pa.types.is_binary(to) and re.fullmatch("0x(?:[0-9a-fA-F]{2})*", value):
        return bytes.fromhex(value[2:])
    if type(value) in (int, Decimal):
        return str(value)
    return value
