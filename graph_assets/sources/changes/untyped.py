"""Debezium's values without a schema. The user's `columns` give their types, and an ambiguous value stops the run."""

import re
from functools import partial
from typing import Any

import pyarrow as pa

from graph_assets.errors import Undecided
from graph_assets.plan.changes import Changes
from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.plan.schema import Scalar, Type
from graph_assets.sources.changes import exact_json
from graph_assets.sources.changes.connect import Converter, date_text, decimal_text, time_text
from graph_assets.sources.text import parse_records
from graph_assets.tables import groups
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import as_array

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?|NaN", re.ASCII)
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)")


def converters(changes: Changes, untyped: list[str]) -> dict[str, Converter]:
    """For those of the columns that need one. A converter raises Undecided."""
    own = {Scalar.DATE: _date, Scalar.DATETIME: _time, Scalar.INSTANT: _time, Scalar.DECIMAL: _decimal}
    types = {name: changes.columns[name] for name in untyped if name in changes.columns}
    return {
        name: partial(_each, partial(own[of.scalar], changes, name, of))
        for name, of in types.items()
        if of.scalar in own
    }


def converted(cells: pa.Array, convert: Converter) -> pa.Array:
    """A column of JSON's cells, with each of its distinct values converted once."""
    numbers, count = groups.number(cells.flatten() if cells.type == MIXED else [cells])
    values = map(_value, cells.take(groups.firsts(numbers, count)).to_pylist())
    rows = parse_records(
        [exact_json.dumps({"": convert(each)}) for each in values], TextLayout(format=Format.JSON)
    ).cells
    return as_array(rows[0]).take(numbers) if rows.num_columns else cells


def _value(cell: Any) -> Any:
    """Of a plain cell, or of a MIXED one."""
    if not isinstance(cell, dict):
        return cell
    return cell["text"] if cell["json"] == Json.STRING else exact_json.loads(cell["text"].encode())


def _each(convert: Converter, value: Any) -> Any:
    return list(map(convert, value)) if isinstance(value, list) else convert(value)


def _date(changes: Changes, name: str, of: Type, value: Any) -> Any:
    return date_text(value) if type(value) is int else value


def _time(changes: Changes, name: str, of: Type, value: Any) -> Any:
    if type(value) is not int:
        return value
    if changes.time_unit is None:
        raise Undecided(
            f"{name} is the number {value}, and its event has no schema to give the unit."
            "\n  Set `time_unit` to microseconds, milliseconds or nanoseconds. Debezium goes by the column's digits."
        )
    return time_text(value, changes.time_unit)


def _decimal(changes: Changes, name: str, of: Type, value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("scale"), int) and _BASE64.fullmatch(str(value.get("value"))):
        return decimal_text(value["value"], value["scale"])
    if type(value) is not str or changes.decimals == "string" or not _BASE64.fullmatch(value):
        return value
    if changes.decimals is None and _NUMBER.fullmatch(value):
        raise Undecided(
            f"{name} is {value!r}, which is both a number and base64, and its event has no schema to tell."
            "\n  Set `decimals` to the connector's decimal.handling.mode: precise or string."
        )
    if of.precision is None:
        raise Undecided(
            f"{name} is {value!r}, a decimal in base64, and its event has no schema to give the scale."
            f'\n  Give the column\'s own, as in columns: {{{name}: "decimal(8,2)"}}.'
        )
    return decimal_text(value, of.scale or 0)
