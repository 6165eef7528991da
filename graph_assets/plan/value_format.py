"""How an input writes its values: dates, lists, booleans, numbers and blobs."""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum


@dataclass(frozen=True)
class ListFormat:
    start: str = ""  # With neither `start` nor `end`, square brackets around the whole cell are optional.
    end: str = ""
    delimiter: str = "|"
    ignored: tuple[str, ...] = ("",)  # Elements to drop. An empty one that is not dropped is null, or "" in text.
    empty_is_null: bool = False  # An empty place is a null element in text lists too.


class EpochUnit(StrEnum):
    SECONDS = "s"
    MILLISECONDS = "ms"
    BY_SIZE = "by size"  # Seconds up to 2^32 - 1, milliseconds above.


@dataclass(frozen=True)
class TimeFormat:
    # Joda-Time patterns, tried in order. Square brackets mark an optional section. The first one also prints times.
    patterns: tuple[str, ...] = ("yyyy-MM-dd HH:mm:ss",)
    _: KW_ONLY
    date_pattern: str | None = None  # Prints a date that has no time. None: ISO 8601.
    time_pattern: str | None = None  # Prints a time of day. None: ISO 8601.
    zone: str = "UTC"  # Of instants written without one: an IANA name, "GMT+8" or "+08:00". "local": the machine's.
    epoch_unit: EpochUnit = EpochUnit.MILLISECONDS  # Of a number given for an instant.
    epoch_text: bool = False  # Text of digits that matches no pattern counts from 1970 too.
    # The first year that a two-digit year can mean: with 1950, "49" is 2049. None: as in Joda, where only "yy" has a
    # century.
    century_start: int | None = None
    instant_range: tuple[int, int] | None = None  # Allowed epoch seconds, inclusive.
    datetime_years: tuple[int, int] = (1, 9999)


@dataclass(frozen=True)
class ValueFormat:
    """For example, whether `1,5` is a number and `yes` a boolean. Each struct has one."""

    times: TimeFormat = TimeFormat()
    lists: ListFormat = ListFormat()
    trim_text: bool = True  # Every other type is always trimmed.
    true_words: tuple[str, ...] = ("true",)  # In any letter case.
    false_words: tuple[str, ...] = ("false",)
    numbers_are_booleans: bool = False  # A typed number converts to a boolean: true unless zero.
    whole_fractions: bool = False  # "3.0" is an integer.
    java_numbers: bool = False  # "1.5f" is a number, and the JSON number 1.50 is the text "1.5".
    decimal_mark: str = "."
    encoded_blobs: bool = False  # Blobs are base64 or 0x hex. Otherwise they are the cell's UTF-8 bytes.
