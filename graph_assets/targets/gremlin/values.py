"""How each Type is stored. Only text, booleans, ints, longs, doubles and dates are common to all Gremlin servers."""

import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from gremlin_python.statics import long

from graph_assets.plan.schema import Scalar, Type
from graph_assets.tables.elements import arrow_type
from graph_assets.targets.remote import Refused, plain

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_DATES = range((datetime.datetime.min - _EPOCH) // _MICROSECOND, (datetime.datetime.max - _EPOCH) // _MICROSECOND + 1)
_SCALARS = {bool: Scalar.BOOLEAN, int: Scalar.INT64, float: Scalar.DOUBLE, datetime.datetime: Scalar.INSTANT}


def to_values(column: pa.Array | pa.ChunkedArray, *, fixed_types: bool) -> plain.Values:
    """With `fixed_types`, all values of a column get one Java class, whatever their size or precision."""
    return plain.to_values(column, _uniform_scalars if fixed_types else _scalars)


def _uniform_scalars(column: pa.Array) -> plain.Values:
    if pa.types.is_timestamp(column.type):
        return [None if each is None else _date(each) for each in _numbers(column)]
    return _scalars(column.cast(pa.string()) if pa.types.is_uint64(column.type) else column)


def _numbers(times: pa.Array) -> plain.Values:
    return times.cast(pa.int64()).to_pylist()


def _date(microseconds: int) -> datetime.datetime:
    if microseconds not in _DATES:
        raise Refused("a time outside the years 1 to 9999 cannot be stored as a Date")
    return _EPOCH + (microseconds - microseconds % 1000) * _MICROSECOND


def fine_times(column: pa.Array | pa.ChunkedArray) -> list[str | None]:
    """For each cell with a time that is finer than a Date: the microseconds since 1970 of all its times."""
    cells = [each if isinstance(each, list) else [each] for each in plain.to_values(column, _numbers)]
    cells = [[each for each in cell if each is not None] for cell in cells]
    return [",".join(map(str, cell)) if any(each % 1000 for each in cell) else None for cell in cells]


def with_fine_times(dates: Any, fine: str | None) -> Any:
    """The reverse of `fine_times`, for a Date or a list of them. Dates that somebody has changed since stay."""
    if not fine or not dates:
        return dates
    exact, many = [int(each) for each in fine.split(",")], isinstance(dates, list)
    if {each - each % 1000 for each in exact} != set(map(_microseconds, dates if many else [dates])):
        return dates
    return exact if many else exact[0]


def _scalars(column: pa.Array) -> plain.Values:
    if pa.types.is_timestamp(column.type):
        return [None if each is None else _moment(each) for each in _numbers(column)]
    if pa.types.is_binary(column.type):
        return plain.as_base64(column)
    if pa.types.is_struct(column.type):
        return [each and f"POINT({each['longitude']!r} {each['latitude']!r})" for each in column.to_pylist()]
    values = plain.portable(column)
    if column.type in (pa.int64(), pa.uint32(), pa.uint64()):
        return [long(each) if isinstance(each, int) else each for each in values]
    return values


def _moment(microseconds: int) -> datetime.datetime | str | long:
    """A Date holds whole milliseconds, so a finer time is ISO text. One beyond Python's years stays a number."""
    if microseconds not in _DATES:
        return long(microseconds)
    moment = _EPOCH + microseconds * _MICROSECOND
    return moment.isoformat() if microseconds % 1000 else moment


def to_column(values: plain.Values, of: Type) -> pa.Array:
    return plain.to_column(values, of, lambda scalars: _column(scalars, of.scalar))


def _column(values: plain.Values, scalar: Scalar) -> pa.Array:
    read = {Scalar.INSTANT: _microseconds, Scalar.DATETIME: _microseconds, Scalar.POINT: _point, Scalar.TEXT: str}
    if scalar in read:
        values = [None if each is None else read[scalar](each) for each in values]
    if scalar in (Scalar.INSTANT, Scalar.DATETIME):
        return pc.cast(pa.array(values, pa.int64()), arrow_type(Type(scalar)))
    return plain.from_portable(values, scalar)


def _microseconds(value: Any) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        return (datetime.datetime.fromisoformat(value) - _EPOCH) // _MICROSECOND
    if value.tzinfo:
        return (value - _EPOCH.replace(tzinfo=datetime.UTC)) // _MICROSECOND
    return round((value - _EPOCH) // _MICROSECOND, -3)  # The driver reads a Date by way of a float.


def _point(text: str) -> dict[str, float]:
    longitude, latitude = map(float, text.removeprefix("POINT(").removesuffix(")").split())
    return {"latitude": latitude, "longitude": longitude}


def scalar_of(classes: set[type]) -> Scalar:
    """The type for values of these classes that somebody else wrote. Whatever we have no type for is read as text."""
    classes = {int if each is long else each for each in classes}
    if classes == {int, float}:
        return Scalar.DOUBLE
    return _SCALARS.get(next(iter(classes)), Scalar.TEXT) if len(classes) == 1 else Scalar.TEXT
