"""Converts cells to a type, by choosing the reader for the two."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import arrow_type, mask
from graph_assets.transform.values import lists, numbers, scalars, times
from graph_assets.transform.values.cells import (
    Converted,
    are_strings,
    is_number,
    is_time,
    of_kind,
    only,
    patch,
    plain,
    text_of,
    times_of,
    trimmed,
    unread,
)
from graph_assets.transform.values.faults import INTEGERS, TIMES, explain
from graph_assets.transform.values.printing import as_text, lossless_text, utf8

_WIDENED = (Scalar.INT8, Scalar.INT32, Scalar.UINT32)


def convert(cells: pa.Array, to: Type, value_format: ValueFormat, *, trim: bool | None = None) -> Converted:
    """Cells of any type as `arrow_type(to)`. `trim` overrides `value_format.trim_text`.

    A single int8, int32 or uint32 comes back as an int64, for pandera decides those ranges.
    """
    cells = plain(cells)
    if to.many:
        return _collections(cells, to, value_format)
    if trim is not None:
        value_format = replace(value_format, trim_text=trim)
    values = _read(cells, Type(Scalar.INT64) if to.scalar in _WIDENED else to, value_format)
    return Converted(values, _faults(cells, values, to, value_format))


def _collections(cells: pa.Array, to: Type, value_format: ValueFormat) -> Converted:
    empty_is_null = value_format.lists.empty_is_null or to.scalar is not Scalar.TEXT
    pieces, faults = lists.split(cells, value_format, trim=True, empty_is_null=empty_is_null)
    elements = pieces.flatten()
    values = _read(elements, to.element, replace(value_format, trim_text=False))
    result = lists.regroup(pieces, values)
    if bad := _faults(elements, values, to.element, value_format):
        rows = lists.parents(pieces)[list(bad)]
        for row, reason in zip(rows.tolist(), bad.values(), strict=True):
            faults.setdefault(row, f"the element {reason}")
        result = only(result, np.isin(np.arange(len(result)), rows, invert=True))
    if to.dimensions:
        result = lists.as_vectors(result, to.dimensions, faults)
    return Converted(lists.as_sets(result) if to.cardinality is Cardinality.SET else result, faults)


def _faults(cells: pa.Array, values: pa.Array, to: Type, value_format: ValueFormat) -> dict[int, str]:
    if values.null_count == cells.null_count:
        return {}
    failed = unread(cells, values)
    strings = are_strings(cells)
    if is_time(cells.type):  # These are shown in full, and so explained.
        value_format = replace(
            value_format, times=replace(value_format.times, patterns=("yyyy-MM-dd[ HH:mm:ss[.SSSSSS]]",))
        )
    faults: dict[int, str] = {}
    for typed in (False, True):
        rows = np.flatnonzero(failed & (strings != typed))
        texts = as_text(cells.take(rows), ValueFormat(TimeFormat((), zone=value_format.times.zone)))
        reasons = iter(explain(texts.drop_null().to_pylist(), to, value_format, typed=typed))
        for row, printed in zip(rows.tolist(), mask(texts.is_valid()), strict=True):
            faults[row] = (
                next(reasons) if printed else "it holds a time outside the years 1 to 9999; is its unit wrong?"
            )
    return dict(sorted(faults.items()))


def _read(cells: pa.Array, to: Type, value_format: ValueFormat) -> pa.Array:
    """Null where a cell does not fit."""
    of, target = cells.type, arrow_type(to)
    if to.scalar is Scalar.DATE:
        return _days(cells, value_format)
    if of == pa.string():
        return _from_text(cells, to, value_format)
    if of == MIXED:
        return _from_mixed(cells, to, value_format)
    if is_number(of):
        return _from_numbers(cells, to, value_format)
    if is_time(of) and to.scalar in TIMES:
        return times.convert_times(cells, target, value_format.times)
    if of == target:
        return cells
    if of == pa.binary():
        values = _from_text(utf8(cells), to, value_format)
        if to.scalar is Scalar.UUID:  # As MySQL and Parquet keep them.
            raw = only(cells, pc.equal(pc.binary_length(cells), 16)).cast(pa.binary(16))
            return pc.coalesce(values, scalars.read_uuids(plain(pa.ExtensionArray.from_storage(pa.uuid(), raw))))
        return values
    return _from_text(lossless_text(cells, value_format), to, value_format)


def _days(cells: pa.Array, value_format: ValueFormat) -> pa.Array:
    """A time of day other than midnight would be cut off, so it does not fit."""
    clocks = _read(cells, Type(Scalar.DATETIME), value_format)

    def epochs(rest: pa.Array) -> pa.Array:
        return times.convert_times(_read(rest, Type(Scalar.INSTANT), value_format), clocks.type, value_format.times)

    if value_format.times.epoch_text:
        clocks = patch(clocks, unread(cells, clocks), cells, epochs)
    return only(clocks, pc.equal(clocks, pc.floor_temporal(clocks, unit="day"))).cast(pa.date32())


def _from_text(texts: pa.Array, to: Type, value_format: ValueFormat) -> pa.Array:
    match to.scalar:
        case Scalar.TEXT:
            return trimmed(texts) if value_format.trim_text else texts
        case Scalar.BOOLEAN:
            return scalars.read_booleans(texts, value_format)
        case Scalar.FLOAT | Scalar.DOUBLE:
            return numbers.read_floats(texts, arrow_type(to), value_format)
        case Scalar.DECIMAL:
            return numbers.read_decimals(texts, value_format, precision=to.precision, scale=to.scale)
        case Scalar.UUID:
            return scalars.read_uuids(texts)
        case Scalar.INSTANT | Scalar.DATETIME:
            return times.read_times(texts, arrow_type(to), value_format)
        case Scalar.BLOB:
            return scalars.read_blobs(texts, value_format)
        case Scalar.POINT:
            return scalars.read_points(texts)
    return numbers.read_integers(texts, arrow_type(to), value_format)


def _from_mixed(cells: pa.Array, to: Type, value_format: ValueFormat) -> pa.Array:
    if to.scalar is Scalar.TEXT:
        return _from_text(lossless_text(cells, value_format), to, value_format)
    texts = text_of(cells)
    are_numbers, are_booleans = of_kind(cells, Json.NUMBER), of_kind(cells, Json.BOOLEAN)
    values = _from_text(only(texts, ~are_numbers), to, value_format)
    values = patch(values, are_numbers, texts, lambda rest: _from_numbers(rest, to, value_format))
    values = patch(values, of_kind(cells, Json.TIME), cells, lambda rest: _read(times_of(rest), to, value_format))
    if to.scalar is Scalar.BOOLEAN:
        return patch(values, are_booleans, texts, lambda rest: pc.equal(rest, "true"))
    return values


def _from_numbers(cells: pa.Array, to: Type, value_format: ValueFormat) -> pa.Array:
    """From typed numbers, or from the text of JSON numbers."""
    of, target = cells.type, arrow_type(to)
    value_format = replace(value_format, decimal_mark=".")
    if pa.types.is_integer(of) and to.scalar in INTEGERS:
        return numbers.narrow_integers(cells, target)
    if pa.types.is_integer(of) and to.scalar in TIMES:
        return times.read_numbers(numbers.narrow_integers(cells, pa.int64()), target, value_format)
    if pa.types.is_floating(target) and (of == target or pa.types.is_integer(of)):
        return cells.cast(target, safe=False)
    if of == pa.float64() and target == pa.float32():
        return numbers.narrow_floats(cells)
    if pa.types.is_floating(of) and to.scalar in INTEGERS:  # Beyond this size, its last digits are made up.
        cells = only(cells, pc.less_equal(pc.abs(cells), 2.0 ** (53 if of == pa.float64() else 24)))
    texts = as_text(cells, value_format)
    if to.scalar in TIMES:
        return times.read_numbers(texts, target, value_format)
    if to.scalar is Scalar.BOOLEAN:
        values = pc.match_substring_regex(numbers.read_decimals(texts, value_format), "[1-9]")
        return values if value_format.numbers_are_booleans else pa.nulls(len(cells), target)
    return _from_text(texts, to, value_format)
