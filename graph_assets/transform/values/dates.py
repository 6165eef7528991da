"""Times from text, by a date pattern.

A column has few shapes, where a shape is a text with each digit made 0: "0000-00-00". The pattern is matched once
against each shape, and numpy then reads the digits of all the rows that have it.
"""

from collections.abc import Iterator
from datetime import date
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import TimeFormat
from graph_assets.tables.elements import mask
from graph_assets.transform.values.cells import raw_bytes
from graph_assets.transform.values.patterns import (
    MONTHS,
    WEEKDAYS,
    YEARS,
    ZONE_NAMES,
    Part,
    Span,
    locate,
    parse_pattern,
)
from graph_assets.transform.values.zones import DAY, SECOND, check_zone, instants_of

_RANGES = {"M": (1, 12), "d": (1, 31), "D": (1, 366), "w": (1, 53), "e": (1, 7), "m": (0, 59), "s": (0, 59)}
_RANGES |= {"H": (0, 23), "k": (1, 24), "h": (1, 12), "K": (0, 11), "y": (1, 9999), "x": (1, 9999)}
_ISO_SHAPES = {"yyyy-MM-dd": b"0000-00-00", "yyyy-MM-dd HH:mm:ss": b"0000-00-00 00:00:00"}
_ISO_SHAPES |= {"yyyy-MM-dd'T'HH:mm:ss": b"0000-00-00T00:00:00"}
_SAME_FIELD = {"Y": "y", "E": "e", "z": "Z"}
_NAMES = {name[:3].upper(): number for names in (MONTHS, WEEKDAYS) for number, name in enumerate(names, 1)}
_NAMES |= {"AM": 0, "PM": 1, "AD": 1, "Z": 0} | {name: hours * 3600 for name, hours in ZONE_NAMES.items()}


def read_dates(texts: pa.Array, value_format: TimeFormat, *, instants: bool) -> pa.Array:
    """Microseconds since 1970, by the first pattern that fits. Without `instants`, zones are ignored."""
    if (clocks := _iso_clocks(texts, value_format)) is not None:
        times, read = instants_of(clocks, value_format.zone if instants else "UTC")
        return pa.array(times, mask=~(read & mask(texts.is_valid())))
    patterns = [parse_pattern(pattern) for pattern in value_format.patterns]
    times, read = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
    for shape, rows in _by_shape(texts) if patterns else ():
        for spans in filter(None, (locate(parts, shape) for parts in patterns)):
            data, _ = raw_bytes(texts if len(rows) == len(texts) else texts.take(rows))
            reading = _Reading(data.reshape(len(rows), -1), shape, spans, value_format)
            where = slice(None) if len(rows) == len(texts) else rows
            times[where] = reading.instants() if instants else reading.clocks()
            read[where] = reading.valid
            if not len(rows := rows[~reading.valid]):
                break
    return pa.array(times, mask=None if read.all() else ~read)


def _iso_clocks(texts: pa.Array, value_format: TimeFormat) -> np.ndarray | None:
    """Arrow's own reading, which is five times as fast, where every text follows a first pattern that it knows."""
    shape = _ISO_SHAPES.get(value_format.patterns[0].partition("[")[0]) if value_format.patterns else None
    data, _ = raw_bytes(texts)
    if not shape or len(data) != len(shape) * (len(texts) - texts.null_count):
        return None
    if pc.min(pc.binary_length(texts)).as_py() != len(shape):
        return None
    if len(shape) > 10 and (data[10 :: len(shape)] != shape[10]).any():  # Arrow takes a space and a T alike.
        return None
    try:
        return texts.cast(pa.timestamp("us")).cast(pa.int64()).fill_null(0).to_numpy()
    except pa.ArrowInvalid:
        return None


def shapes_of(texts: pa.Array) -> pa.Array:
    data, bounds = raw_bytes(texts)
    digits = data - np.uint8(ord("0"))
    digits *= digits < 10
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(bounds), pa.py_buffer(data - digits))


def _by_shape(texts: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    """Each shape, with the rows that have it."""
    shapes = shapes_of(texts)
    rows = np.flatnonzero(mask(texts.is_valid()))
    coded = (shapes.take(rows) if texts.null_count else shapes).dictionary_encode()
    if len(coded.dictionary) > 1:
        codes = coded.indices.to_numpy()
        groups = np.split(rows[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    else:
        groups = [rows]
    return zip(coded.dictionary.to_pylist(), groups, strict=False)


@cache
def _month_starts() -> np.ndarray:
    """The day number of the first of each month, at the index 12 * year + month - 1."""
    return np.arange("0000-01", "10001-01", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int32)


class _Reading:
    """The fields of texts of one shape. `valid` narrows as they are put together."""

    def __init__(self, data: np.ndarray, shape: str, spans: list[Span], value_format: TimeFormat) -> None:
        self.data, self.value_format = data, value_format
        self.valid = np.ones(len(data), bool)
        self.fields: dict[str, np.ndarray] = {}
        self.zones: np.ndarray | None = None
        for part, start, stop in spans:
            self._read(part, shape[start:stop], len(shape[:start].encode()))

    def _read(self, part: Part, text: str, at: int) -> None:
        if not part.letter:
            for place, byte in enumerate(part.text.encode(), at):
                if chr(byte) in "0123456789":
                    self.valid &= self.data[:, place] == byte
        elif part.text.startswith("ZZZ"):
            self.zones = self.data[:, at : at + len(text)].copy().view(f"S{len(text)}").ravel()
        elif part.letter == "S":
            self._set("S", self._number(at, min(len(text), 6)) * 10 ** max(6 - len(text), 0))
            self.valid &= (self.data[:, at + 6 : at + len(text)] == ord("0")).all(axis=1)
        elif part.numeric:
            number = self._number(at, len(text))
            self._set(part.letter, self._year(number, part) if part.letter in YEARS and len(text) == 2 else number)
        elif text[0] in "+-":
            hours, minutes = self._number(at + 1, 2), self._number(at + len(text) - 2, 2) * (len(text) > 3)
            self.valid &= (hours < 24) & (minutes < 60)
            self._set("Z", (hours * 3600 + minutes * 60) * (-1 if text[0] == "-" else 1))
        else:
            self._set(part.letter, np.full(len(self.data), _NAMES[text[:3].upper()], np.int32))

    def _number(self, at: int, width: int) -> np.ndarray:
        number = np.zeros(len(self.data), np.int32)
        for place in range(at, at + width):
            if place - at >= 9:
                self.valid &= number < 10**8
            number *= 10
            number += self.data[:, place] & 15
        return number

    def _year(self, two_digits: np.ndarray, part: Part) -> np.ndarray:
        start = self.value_format.century_start
        if start is None and len(part.text) != 2:
            return two_digits
        start = date.today().year - 80 if start is None else start
        return start + (two_digits - start) % 100

    def _set(self, letter: str, values: np.ndarray) -> None:
        letter = _SAME_FIELD.get(letter, letter)
        if letter in _RANGES:
            low, high = _RANGES[letter]
            if values.min() < low or values.max() > high:
                self.valid &= (values >= low) & (values <= high)
                values = values.clip(low, high)
        if letter in self.fields:
            self.valid &= self.fields[letter] == values
        self.fields[letter] = values

    def _days(self) -> np.ndarray:
        fields, starts = self.fields, _month_starts()
        default = 2000 if fields.keys() & set("MdDw") else 1970  # Joda's.
        january = 12 * fields.get("y", fields.get("x", np.full(len(self.data), default, np.int32)))
        if "w" in fields:
            january = 12 * fields["x"] if "x" in fields else january
            fourth = starts[january] + 3
            monday = fourth - (fourth + 3) % 7 + 7 * (fields["w"] - 1)
            self.valid &= monday + 3 < starts[january + 12]
            return monday + fields.get("e", 1) - 1
        if "D" in fields:
            self.valid &= "d" not in fields  # DD for dd is a common slip, and would put every date in January.
            first, after = (january + fields["M"] - 1, 1) if "M" in fields else (january, 12)
            days = starts[january] + fields["D"] - 1
            self.valid &= days >= starts[first]
        else:
            first, after = january + fields.get("M", 1) - 1, 1
            days = starts[first] + fields.get("d", 1) - 1
        self.valid &= days < starts[first + after]
        if "e" in fields:
            self.valid &= (days + 3) % 7 + 1 == fields["e"]
        return days

    def _hours(self) -> np.ndarray | int:
        fields = self.fields
        if "H" not in fields and "k" not in fields:
            return fields.get("h", fields.get("K", 0)) % 12 + 12 * fields.get("a", 0)
        hours = fields["H"] if "H" in fields else fields["k"] % 24
        if "a" in fields:
            self.valid &= hours // 12 == fields["a"]
        return hours

    def clocks(self) -> np.ndarray:
        seconds = self._hours() * 3600 + self.fields.get("m", 0) * 60 + self.fields.get("s", 0)
        return self._days() * np.int64(DAY) + seconds * np.int64(SECOND) + self.fields.get("S", 0)

    def instants(self) -> np.ndarray:
        times = self.clocks()
        if "Z" in self.fields:
            return times - self.fields["Z"] * np.int64(SECOND)
        zones: list[tuple[str, slice | np.ndarray]] = [(self.value_format.zone, slice(None))]
        if self.zones is not None:
            zones = [(name.decode(), self.zones == name) for name in np.unique(self.zones)]
        for zone, rows in zones:
            times[rows], exist = (0, False) if check_zone(zone) else instants_of(times[rows], zone)
            self.valid[rows] &= exist
        return times
