"""Java's date formats, and the job's `common.column` settings."""

import re
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from graph_assets.dialects.datax.blocks import Block
from graph_assets.dialects.validation import valid_zone
from graph_assets.plan.schema import Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.transform.values import check_pattern

DATETIME = "yyyy-MM-dd HH:mm:ss"
DATE = "yyyy-MM-dd"
TIME = "HH:mm:ss"

_QUOTED = r"'[^']*'"


def _joda(pattern: str) -> str:
    """A java.text.SimpleDateFormat pattern as a Plan spells it."""
    translations = {"X": "Z", "XX": "Z", "XXX": "ZZ", "[": "'['", "]": "']'"}
    translated = re.sub(rf"{_QUOTED}|X+|[\[\]]", lambda match: translations.get(match[0], match[0]), pattern)
    if reason := check_pattern(translated):
        raise ValueError(f"{pattern!r} is no date format: {reason}")
    return translated


Pattern = Annotated[str, AfterValidator(_joda)]


class ColumnSettings(Block):
    time_zone: Annotated[str, AfterValidator(valid_zone)] = "GMT+8"
    datetime_format: Pattern = DATETIME
    date_format: Pattern = DATE
    time_format: Pattern = TIME
    extra_formats: tuple[Pattern, ...] = ("yyyyMMdd",)
    encoding: str | None = None

    @property
    def value_format(self) -> ValueFormat:
        patterns = (self.datetime_format, self.date_format, self.time_format, *self.extra_formats)
        times = TimeFormat(patterns, date_pattern=self.date_format, time_pattern=self.time_format, zone=self.time_zone)
        return ValueFormat(times, trim_text=False, numbers_are_booleans=True, whole_fractions=True)


def with_pattern(value_format: ValueFormat, pattern: str | None) -> ValueFormat:
    return replace(value_format, times=replace(value_format.times, patterns=(pattern,))) if pattern else value_format


def date_type(value_format: ValueFormat) -> Type:
    """A date keeps its wall-clock reading, unless it names a zone: then it is printed in the job's."""
    zoned = any(re.search("[Zz]", re.sub(_QUOTED, "", pattern)) for pattern in value_format.times.patterns)
    return Type(Scalar.INSTANT if zoned else Scalar.DATETIME)
