"""A driver's Python values as Arrow columns. A value that Arrow would round or cut rejects its row."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import arrow_type
from graph_assets.transform.values import as_text
from graph_assets.transform.values.cells import mixed, mixed_cell

# An extra column, null in good rows. For a row with values that do not fit: JSON of their texts, by column.
UNFIT = "~unfit"

_MISFITS = (pa.ArrowException, ArithmeticError, TypeError, ValueError)
_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 10_000
_DECIMAL_DIGITS = {38: pa.decimal128, 76: pa.decimal256}


@dataclass(frozen=True)
class ColumnSpec:
    """The types of one result column, and how to convert a driver's values to them."""

    arrow: pa.DataType
    type: Type | None  # The nearest type of a graph, if there is one.
    via: Callable[[pa.Array], pa.Array] | None = None  # Applied before the cast to `arrow`.

    @classmethod
    def of(cls, scalar: Scalar) -> "ColumnSpec":
        return cls(arrow_type(Type(scalar)), Type(scalar))

    @property
    def listed(self) -> "ColumnSpec":
        return ColumnSpec(pa.list_(self.arrow), self.type and replace(self.type, cardinality=Cardinality.LIST))


@dataclass(frozen=True)
class Unfit:
    """Stands for a value that would lose something in Arrow."""

    text: str

    def __str__(self) -> str:
        return self.text


STRING = ColumnSpec.of(Scalar.TEXT)
DATE = ColumnSpec(pa.date32(), Type(Scalar.DATETIME))
TIME = ColumnSpec(pa.time64("us"), TEXT)
NUMBER = ColumnSpec(MIXED, Type(Scalar.DECIMAL))  # Decimals of any scale, each with its own digits.
ANYTHING = ColumnSpec(MIXED, TEXT)

_BY_CLASSES: dict[frozenset[type], ColumnSpec] = {
    frozenset(): STRING,
    frozenset({str}): STRING,
    frozenset({bool}): ColumnSpec.of(Scalar.BOOLEAN),
    frozenset({int}): ColumnSpec.of(Scalar.INT64),
    frozenset({float}): ColumnSpec.of(Scalar.DOUBLE),
    frozenset({bytes}): ColumnSpec.of(Scalar.BLOB),
    frozenset({date}): DATE,
    frozenset({time}): TIME,
    frozenset({Decimal}): NUMBER,
    frozenset({Decimal, int}): NUMBER,
    frozenset({int, float}): ColumnSpec(MIXED, Type(Scalar.DOUBLE)),  # A double would round a large whole number.
}


def decimal(precision: int | None, scale: int | None) -> ColumnSpec:
    if precision is None or scale is None or not 0 <= scale <= precision <= max(_DECIMAL_DIGITS):
        return NUMBER
    digits = min(each for each in _DECIMAL_DIGITS if each >= precision)
    return ColumnSpec(_DECIMAL_DIGITS[digits](digits, scale), Type(Scalar.DECIMAL, precision=precision, scale=scale))


def spec_of(values: Sequence[Any]) -> ColumnSpec:
    """The spec of a column that has no declared type, from its values."""
    classes = frozenset(map(type, values)) - {type(None), Unfit}
    if classes == {datetime}:
        zoned = {each.tzinfo is not None for each in values if isinstance(each, datetime)}
        return ANYTHING if len(zoned) > 1 else ColumnSpec.of(Scalar.INSTANT if True in zoned else Scalar.DATETIME)
    if classes == {list}:
        element = spec_of([item for each in values if isinstance(each, list) for item in each])
        return ANYTHING if element is ANYTHING or pa.types.is_list(element.arrow) else element.listed
    return _BY_CLASSES.get(classes, ANYTHING)


def batches(
    fetch: Callable[[int], Sequence[Sequence[Any]]], specs: Mapping[str, ColumnSpec | None]
) -> Iterator[pa.Table]:
    """The rows that `fetch(count)` gives until it runs dry, in tables of a few megabytes."""
    count = 16
    while rows := fetch(count):
        table = table_of(zip(*rows, strict=True), specs)
        count = max(1, min(8 * count, _BATCH_ROWS, len(rows) * _BATCH_BYTES // max(table.nbytes, 1)))
        yield table


def table_of(columns: Iterable[Sequence[Any]], specs: Mapping[str, ColumnSpec | None]) -> pa.Table:
    """A column for each spec, and UNFIT. Where a spec is None, the values decide."""
    arrays: dict[str, pa.Array] = {}
    unfit: dict[int, dict[str, str]] = {}
    for (name, spec), values in zip(specs.items(), columns, strict=True):
        arrays[name], rows = column_of(values, spec or spec_of(values))
        for row in rows:
            unfit.setdefault(row, {})[name] = str(values[row])
    count = len(next(iter(arrays.values()), ()))
    texts = [json.dumps(unfit[row]) if row in unfit else None for row in range(count)] if unfit else None
    return pa.table({**arrays, UNFIT: pa.array(texts, pa.string()) if texts else pa.nulls(count, pa.string())})


def column_of(values: Sequence[Any], spec: ColumnSpec) -> tuple[pa.Array, list[int]]:
    """The array, and the rows that are null in it because they do not fit. `values` may be an Arrow array of texts."""
    try:
        return _array(values, spec), []
    except _MISFITS:
        values = values.to_pylist() if isinstance(values, pa.Array) else values
        if len(values) == 1:
            return _single(values[0], spec)
    half = len(values) // 2
    (first, early), (second, late) = column_of(values[:half], spec), column_of(values[half:], spec)
    return pa.concat_arrays([first, second]), [*early, *(row + half for row in late)]


def _single(value: Any, spec: ColumnSpec) -> tuple[pa.Array, list[int]]:
    if isinstance(value, str) and spec.arrow == arrow_type(Type(Scalar.INSTANT)):
        with suppress(*_MISFITS):  # Arrow reads no offset with seconds, which zones had before standard time.
            if (moment := datetime.fromisoformat(value)).tzinfo:
                return pa.array([moment.astimezone(UTC)], spec.arrow), []
    return pa.nulls(1, spec.arrow), [0]


def _array(values: Sequence[Any], spec: ColumnSpec) -> pa.Array:
    to = spec.arrow
    if to == MIXED:
        return _mixed(values, spec)
    if to == pa.list_(MIXED):
        items = _mixed([item for each in values for item in each or ()], spec)
        shape = pa.array([each and [None] * len(each) for each in values], pa.list_(pa.null()))
        return pa.ListArray.from_arrays(shape.offsets, items, mask=shape.is_null())
    # Told the type, Arrow would cut fractions and drop zones. A cast is checked.
    unsigned = to == pa.uint64() and {int, type(None)}.issuperset(map(type, values))
    found = pa.array(values, to if unsigned else None)
    if found.null_count == len(found):
        return pa.nulls(len(found), to)
    found = spec.via(found) if spec.via else found
    return found if found.type == to else _cast(found, to)


def _cast(found: pa.Array, to: pa.DataType) -> pa.Array:
    if to == TIME.listed.arrow and pa.types.is_list(found.type):
        return pa.ListArray.from_arrays(found.offsets, _cast(found.values, TIME.arrow), mask=found.is_null())
    if pa.types.is_time(to) and found.type == pa.string():
        found = pc.utf8_replace_slice(found, 0, 0, "1970-01-01 ").cast(pa.timestamp("us"))
    if pa.types.is_timestamp(to) and pa.types.is_timestamp(found.type) and bool(to.tz) != bool(found.type.tz):
        raise ValueError("a zone is missing, or would be lost")
    return found.cast(to)


def _mixed(values: Sequence[Any], spec: ColumnSpec) -> pa.Array:
    if spec.type and spec.type.scalar is Scalar.DECIMAL:
        texts = values if isinstance(values, pa.Array) else pa.array([_digits(each) for each in values], pa.string())
        return mixed(texts, Json.NUMBER)
    # Printed as in a column of floats alone, so that a value's text does not depend on its neighbours.
    floats = as_text(pa.array([each for each in values if type(each) is float], pa.float64()), ValueFormat())
    printed = iter(floats.to_pylist())
    return pa.array([(next(printed), Json.NUMBER) if type(each) is float else _cell(each) for each in values], MIXED)


def _digits(number: Any) -> str | None:
    return None if number is None else format(number, "f") if isinstance(number, Decimal) else str(number)


def _cell(value: Any) -> tuple[str | None, Json] | None:
    match value:
        case Unfit():
            raise ValueError(value.text)
        case Decimal():
            return _digits(value), Json.NUMBER
        case bytes():
            return value.decode(), Json.STRING
        case None | str() | int() | list() | dict():
            return mixed_cell(value)
    return str(value), Json.STRING
