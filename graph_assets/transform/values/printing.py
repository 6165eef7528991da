"""Cells of any type as text."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import mask
from graph_assets.transform.values.cells import (
    each_distinct,
    joined,
    mixed_cell,
    of_kind,
    patch,
    plain,
    text_of,
    times_of,
    unread,
)
from graph_assets.transform.values.dates import read_dates
from graph_assets.transform.values.numbers import read_decimals
from graph_assets.transform.values.patterns import MONTHS, WEEKDAYS, YEARS, Part, Parts, parse_pattern
from graph_assets.transform.values.times import microseconds
from graph_assets.transform.values.zones import SECOND, wall_clocks

_FLOAT = r"^(?P<sign>-?)(?P<whole>[0-9]+)\.?(?P<fraction>[0-9]*)e?\+?(?P<exponent>-?[0-9]*)$"
_FIELDS = {"y": "year", "Y": "year", "x": "iso_year", "w": "iso_week", "M": "month", "d": "day", "D": "day_of_year"}
_FIELDS |= {"m": "minute", "s": "second"} | dict.fromkeys("HkhKa", "hour") | dict.fromkeys("eE", "day_of_week")


def as_text(cells: pa.Array, value_format: ValueFormat) -> pa.Array:
    """Floats as Java prints them, timestamps by the first pattern, and lists and structs as JSON."""
    cells = plain(cells)
    of, types = cells.type, pa.types
    if of == MIXED:
        return _mixed(cells, value_format)
    if types.is_floating(of):
        return _floats(cells)
    if types.is_decimal(of):
        texts = cells.cast(pa.string())  # Small ones come as 1E-7.
        return patch(
            texts, mask(pc.match_substring(texts, "E")), texts, lambda rest: read_decimals(rest, ValueFormat())
        )
    if types.is_timestamp(of):
        return _timestamps(cells, next(iter(value_format.times.patterns), None), value_format.times)
    if types.is_date(of) and value_format.times.date_pattern:
        return _timestamps(cells.cast(pa.timestamp("ms")), value_format.times.date_pattern, value_format.times)
    if types.is_time(of) and value_format.times.time_pattern:
        clocks = cells.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.timestamp("ns"))
        return _timestamps(clocks, value_format.times.time_pattern, value_format.times)
    if types.is_time(of):
        return _without_idle_zeros(cells.cast(pa.string()))
    if types.is_binary(of):
        texts = utf8(cells)
        return patch(texts, unread(cells, texts), cells, lambda rest: each_distinct(rest, _hex, pa.string()))
    if types.is_duration(of) or types.is_interval(of):
        return pa.array([None if each is None else str(each) for each in _python_values(cells)], pa.string())
    if types.is_nested(of):
        return pa.array([mixed_cell(each) for each in _python_values(cells)], MIXED).flatten()[0]
    return cells.cast(pa.string())


def lossless_text(cells: pa.Array, value_format: ValueFormat) -> pa.Array:
    """As `as_text`, but a timestamp that the pattern would cut is written in full."""
    texts = as_text(cells, value_format)
    if cells.type == MIXED:
        return patch(texts, of_kind(cells, Json.TIME), cells, lambda rest: lossless_text(times_of(rest), value_format))
    if not pa.types.is_timestamp(cells.type):
        return texts
    first = replace(value_format.times, patterns=value_format.times.patterns[:1])
    same = pc.equal(read_dates(texts, first, instants=bool(cells.type.tz)), microseconds(cells))
    return patch(texts, ~mask(same) & mask(cells.is_valid()), cells, lambda rest: _in_full(rest, value_format.times))


def _python_values(cells: pa.Array) -> list[Any]:
    """None for a cell with a time that Python cannot hold."""
    try:
        return cells.to_pylist()
    except (OverflowError, ValueError):
        half = len(cells) // 2
        return _python_values(cells[:half]) + _python_values(cells[half:]) if half else [None]


def utf8(blobs: pa.Array) -> pa.Array:
    """Null where the bytes are not UTF-8."""
    try:
        return blobs.cast(pa.string())
    except pa.ArrowInvalid:
        return each_distinct(blobs, _decoded, pa.string())


def _decoded(raw: bytes) -> str | None:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return None


def _hex(raw: bytes) -> str:
    return f"0x{raw.hex()}"


def _mixed(cells: pa.Array, value_format: ValueFormat) -> pa.Array:
    texts = patch(text_of(cells), of_kind(cells, Json.TIME), cells, lambda rest: as_text(times_of(rest), value_format))
    if not value_format.java_numbers or not (numbers := of_kind(cells, Json.NUMBER)).any():
        return texts
    return patch(texts, numbers & mask(pc.match_substring_regex(texts, "[.eE]")), texts, _reprinted)


def _reprinted(numbers: pa.Array) -> pa.Array:
    """As Java's doubles, but as written where a double would round them."""
    printed = _floats(numbers.cast(pa.float64()))
    exact = pc.equal(*(pc.ascii_trim(read_decimals(each, ValueFormat()), "0.") for each in (numbers, printed)))
    return pc.if_else(exact.fill_null(False), printed, numbers)


def _floats(numbers: pa.Array) -> pa.Array:
    texts = numbers.cast(pa.string())
    size = np.abs(numbers.fill_null(0).to_numpy())
    far = np.isfinite(size) & ((size >= 1e7) | ((size < 1e-3) & (size > 0)))
    printed = joined(texts, pc.if_else(pc.match_substring(texts, "."), "", ".0"))
    printed = patch(printed, far, texts, _scientific)
    return patch(printed, ~np.isfinite(size), texts, lambda rest: each_distinct(rest, _word, pa.string()))


def _word(text: str) -> str:
    return str(Decimal(text)).replace("-NaN", "NaN")


def _scientific(texts: pa.Array) -> pa.Array:
    sign, whole, fraction, exponent = pc.extract_regex(texts, _FLOAT).flatten()
    digits = pc.ascii_ltrim(joined(whole, fraction), "0")
    shift = pc.binary_length(digits).to_numpy() - pc.binary_length(fraction).to_numpy() - 1
    power = pc.add(pc.ascii_lpad(exponent, 1, "0").cast(pa.int32()), shift).cast(pa.string())
    return joined(
        sign, pc.binary_replace_slice(pc.ascii_rpad(pc.ascii_rtrim(digits, "0"), 2, "0"), 1, 1, "."), "E", power
    )


def _without_idle_zeros(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(
        pc.replace_substring_regex(texts, r"(\.[0-9]{3}(?:[0-9]{3})??)0*$", r"\1"), r"\.000$", ""
    )


def _clocks(times: pa.Array, zone: str) -> tuple[pa.Array, np.ndarray]:
    """The wall-clock readings of timestamps in the zone, and their offsets in seconds."""
    if not times.type.tz:
        return times, np.zeros(len(times), np.int64)
    seconds = pc.floor_temporal(times.cast(pa.timestamp(times.type.unit)), unit="second").cast(pa.timestamp("s"))
    instants = seconds.cast(pa.int64()).fill_null(0).to_numpy() * SECOND
    offsets = (wall_clocks(instants, zone) - instants) // SECOND
    return pc.add(times.cast(pa.timestamp(times.type.unit)), pa.array(offsets, pa.duration("s"))), offsets


def _in_full(times: pa.Array, value_format: TimeFormat) -> pa.Array:
    return _without_idle_zeros(_clocks(times, value_format.zone)[0].cast(pa.string()))


def _timestamps(times: pa.Array, pattern: str | None, value_format: TimeFormat) -> pa.Array:
    if pattern is None:
        return _in_full(times, value_format)
    clocks, offsets = _clocks(times, value_format.zone)
    parts = _printed_parts(parse_pattern(pattern), set())
    nothing = pc.if_else(times.is_valid(), "", pa.scalar(None, pa.string()))
    return joined(nothing, *(_part(part, clocks, offsets, value_format.zone) for part in parts))


def _printed_parts(parts: Parts, seen: set[str]) -> Iterator[Part]:
    """An optional section is printed if it brings a new field, so only the first of several alternatives is."""
    for part in parts:
        if isinstance(part, Part):
            seen.add(part.letter)
            yield part
        elif {each.letter for each in _printed_parts(part, set())} - seen - {""}:
            yield from _printed_parts(part, seen)


def _part(part: Part, clocks: pa.Array, offsets: np.ndarray, zone: str) -> pa.Array | str:
    letter, width = part.letter, len(part.text)
    if letter in ("", "G") or part.text.startswith("ZZZ"):
        return {"": part.text, "G": "AD", "Z": zone}[letter]
    if letter in "zZ":
        return each_distinct(pa.array(offsets), lambda seconds: _offset(seconds, part), pa.string())
    if letter == "S":
        digits = pc.utf8_slice_codeunits(clocks.cast(pa.string()), 20, 20 + width)
        return pc.ascii_rpad(digits, width, "0")
    numbers = pc.call_function(_FIELDS[letter], [clocks]).fill_null(1).to_numpy()
    if letter == "a":
        return pc.if_else(numbers < 12, "AM", "PM")
    if not part.numeric:
        names = [name if width > 3 else name[:3] for name in (MONTHS if letter == "M" else WEEKDAYS)]
        return pa.array(names).take(numbers - (letter == "M"))
    if letter in "khKe" or (letter in YEARS and width == 2):
        special = {"k": (numbers - 1) % 24 + 1, "h": (numbers - 1) % 12 + 1, "K": numbers % 12, "e": numbers + 1}
        numbers = special.get(letter, numbers % 100)
    return pc.ascii_lpad(pa.array(numbers).cast(pa.string()), width, "0")


def _offset(seconds: int, part: Part) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    if part.letter == "z" and not seconds:
        return "UTC"
    return f"{'-' if seconds < 0 else '+'}{hours:02}{'' if part.text == 'Z' else ':'}{minutes:02}"
