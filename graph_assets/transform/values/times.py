"""Instants and datetimes from text, from epoch numbers and from Arrow's own times."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import EpochUnit, TimeFormat, ValueFormat
from graph_assets.tables.elements import mask
from graph_assets.transform.values.cells import only, patch, trimmed, unread
from graph_assets.transform.values.dates import read_dates
from graph_assets.transform.values.numbers import read_decimals, read_integers
from graph_assets.transform.values.patterns import fits_numbers
from graph_assets.transform.values.zones import DAY, SECOND, instants_of, wall_clocks

_MICROSECONDS = {"s": SECOND, "ms": 1000, "us": 1}


def read_times(texts: pa.Array, to: pa.DataType, value_format: ValueFormat) -> pa.Array:
    texts = trimmed(texts)
    times = read_dates(texts, value_format.times, instants=bool(to.tz))
    if to.tz and value_format.times.epoch_text:
        times = patch(times, unread(texts, times), texts, lambda rest: _epochs(rest, value_format))
    return _in_range(times, to, value_format.times)


def read_numbers(numbers: pa.Array, to: pa.DataType, value_format: ValueFormat) -> pa.Array:
    """From int64s, or from the text of numbers. One that spells a date, as 20210517 does in yyyyMMdd, is that date.

    Any other is an epoch number, which only an instant can be.
    """
    if to.tz and not fits_numbers(value_format.times.patterns):
        return _in_range(_epochs(numbers, value_format), to, value_format.times)
    texts = numbers.cast(pa.string())
    if numbers.type == pa.string():  # A column of floats gives 2.0210517E7.
        texts = pc.coalesce(read_decimals(texts, value_format, precision=19, scale=0), texts)
    times = read_dates(texts, value_format.times, instants=bool(to.tz))
    if to.tz:
        times = patch(times, unread(texts, times), numbers, lambda rest: _epochs(rest, value_format))
    return _in_range(times, to, value_format.times)


def _epochs(cells: pa.Array, value_format: ValueFormat) -> pa.Array:
    unit = value_format.times.epoch_unit
    if cells.type == pa.int64():
        return _scaled(cells, _factors(cells, unit))
    whole = read_integers(cells, pa.int64(), ValueFormat())
    return patch(
        _epochs(whole, value_format), unread(cells, whole), cells, lambda rest: _fractional(rest, value_format)
    )


def _fractional(texts: pa.Array, value_format: ValueFormat) -> pa.Array:
    digits = read_decimals(texts, value_format, precision=21, scale=6)
    factors = _factors(digits.cast(pa.float64()), value_format.times.epoch_unit)
    digits = pc.replace_substring(digits, ".", "")
    thousandths = only(pc.utf8_slice_codeunits(digits, 0, -3), pc.ends_with(digits, "000"))
    return read_integers(pc.if_else(factors == SECOND, digits, thousandths), pa.int64(), ValueFormat())


def _factors(numbers: pa.Array, unit: EpochUnit) -> np.ndarray:
    if unit is EpochUnit.BY_SIZE:
        return np.where(numbers.fill_null(0).to_numpy() < 2**32, SECOND, 1000)
    return np.full(len(numbers), _MICROSECONDS[unit])


def _scaled(numbers: pa.Array, factors: np.ndarray | int) -> pa.Array:
    """The products, or null where they would overflow."""
    values, limit = numbers.fill_null(0).to_numpy(), 2**62 // factors
    return only(pc.multiply(numbers, factors), (values <= limit) & (values >= -limit))


def microseconds(times: pa.Array) -> pa.Array:
    """Dates or timestamps as int64. Null where that would cut nanoseconds."""
    if pa.types.is_date32(times.type):
        return _scaled(times.cast(pa.int32()).cast(pa.int64()), DAY)
    numbers, unit = times.cast(pa.int64()), getattr(times.type, "unit", "ms")
    if unit == "ns":
        return only(pc.divide(numbers, 1000), numbers.fill_null(0).to_numpy() % 1000 == 0)
    return numbers if unit == "us" else _scaled(numbers, _MICROSECONDS[unit])


def convert_times(times: pa.Array, to: pa.DataType, value_format: TimeFormat) -> pa.Array:
    """Between wall clocks and instants, the format's zone applies."""
    numbers, zoned = microseconds(times), bool(getattr(times.type, "tz", None))
    if zoned != bool(to.tz):
        values = numbers.fill_null(0).to_numpy()
        values, exist = (
            (wall_clocks(values, value_format.zone), True) if zoned else instants_of(values, value_format.zone)
        )
        numbers = pa.array(values, mask=~(mask(numbers.is_valid()) & exist))
    return _in_range(numbers, to, value_format)


def time_range(to: pa.DataType, value_format: TimeFormat) -> tuple[int, int]:
    """The first and the last microsecond allowed."""
    if to.tz and value_format.instant_range:
        return value_format.instant_range[0] * SECOND, (value_format.instant_range[1] + 1) * SECOND - 1
    first, last = (1, 9999) if to.tz else value_format.datetime_years
    start, end = np.array([first - 1970, last - 1969], "datetime64[Y]").astype("datetime64[us]").astype(np.int64)
    return int(start), int(end) - 1


def _in_range(times: pa.Array, to: pa.DataType, value_format: TimeFormat) -> pa.Array:
    low, high = time_range(to, value_format)
    values = times.fill_null(low).to_numpy()
    return only(times, (values >= low) & (values <= high)).cast(to)
