"""Why a cell does not fit: its text, what was expected, and the likely cause with the setting that mends it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.tables.elements import arrow_type, mask
from graph_assets.transform.values.cells import BLANKS
from graph_assets.transform.values.dates import read_dates
from graph_assets.transform.values.numbers import NUMBER
from graph_assets.transform.values.patterns import COMMON_DAYS, COMMON_TIMES, locate, parse_pattern
from graph_assets.transform.values.times import time_range

INTEGERS = (Scalar.INT8, Scalar.INT32, Scalar.INT64, Scalar.UINT32, Scalar.UINT64)
TIMES = (Scalar.INSTANT, Scalar.DATETIME)
_NUMBERS = (*INTEGERS, Scalar.FLOAT, Scalar.DOUBLE, Scalar.DECIMAL)
_NULL_WORDS = ("null", "none", "nil", "na", "n/a", "#n/a", "nan", "\\n", "-", "?")
_COMMON_PATTERNS = tuple(day + time for day in COMMON_DAYS for time in COMMON_TIMES)
_GUESSES = 20  # A column's faults are mostly alike, so only its first shapes are tried against every common pattern.


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def explain(texts: list[str], to: Type, value_format: ValueFormat, *, typed: bool = False) -> list[str]:
    """A message for each text that does not convert. `typed`: they are the texts of cells that were no strings."""
    distinct = list(dict.fromkeys(texts))
    bare = [text.strip(BLANKS) for text in distinct]
    if to.scalar in TIMES:
        reasons = _time_reasons(bare, to, value_format.times, typed)
    elif to.scalar is Scalar.DATE:
        reasons = _day_reasons(bare, value_format.times, typed)
    elif to.scalar in _NUMBERS:
        reasons = [_number_reason(text, to, "." if typed else value_format.decimal_mark) for text in bare]
    else:
        reasons = [f"is not {_expected(to, value_format, typed)}"] * len(bare)
    messages = {}
    for text, word, reason in zip(distinct, bare, reasons, strict=True):
        hint = "; if it stands for no value, make it one of the mapping's null values"
        messages[text] = f"{quoted(text)} {reason}{hint if word.lower() in ('', *_NULL_WORDS) else ''}"
    return [messages[text] for text in texts]


def _expected(to: Type, value_format: ValueFormat, typed: bool) -> str:
    words = f"{', '.join(value_format.true_words)}, or {', '.join(value_format.false_words)}"
    return {
        Scalar.TEXT: "text: its bytes are not UTF-8",
        Scalar.BOOLEAN: "a boolean or text" if typed else f"a boolean ({words})",
        Scalar.UUID: "a UUID (32 hex digits, with or without the four dashes)",
        Scalar.BLOB: "a blob (base64, or hex digits after 0x)",
        Scalar.POINT: "a point, such as POINT(51.5 -0.25) or [51.5,-0.25], with the latitude first",
    }[to.scalar]


def _number_reason(text: str, to: Type, mark: str) -> str:
    whole = to.scalar in INTEGERS
    expected = f"is not a whole number ({to})" if whole else f"is not a number ({to})"
    if whole and re.fullmatch("[+-]?[0-9]+", text):
        limits = np.iinfo(str(to.scalar))
        return f"is out of range for {to} ({limits.min} to {limits.max})"
    if (mark == "." or "." not in text) and re.fullmatch(NUMBER, text.replace(mark, ".")):
        if whole:
            return f"{expected}; a fraction or an exponent needs a double or a decimal property"
        if to.precision is None:
            return f"is out of range for {to}"
        scale = to.scale or 0
        return f"does not fit {to}, which has {to.precision - scale} digits before the point and {scale} after it"
    other = "," if mark == "." else "."
    if not whole and re.fullmatch(rf"[+-]?[0-9]*[{other}][0-9]+", text):
        name = "comma" if other == "," else "point"
        return f'{expected}; if that is a decimal {name}, set decimal_mark: "{other}" in pipeline.yaml'
    if re.fullmatch(r"[+-]?[0-9]{1,3}(?:[,.'_ \xa0\u202f][0-9]{3})+(?:[.,][0-9]+)?", text):
        return f"{expected}; save the numbers without thousands separators"
    return expected


def _time_reasons(texts: list[str], to: Type, value_format: TimeFormat, typed: bool) -> list[str]:
    cells = pa.array(texts, pa.string())
    clocks = mask(read_dates(cells, value_format, instants=False).is_valid())
    exist = mask(read_dates(cells, value_format, instants=to.scalar is Scalar.INSTANT).is_valid())
    first, last = np.array(time_range(arrow_type(to), value_format), "datetime64[us]").astype("datetime64[D]")
    outside = f"is outside the range of {to}, {first} to {last}"
    epochs = to.scalar is Scalar.INSTANT and (typed or value_format.epoch_text)
    by_shape: dict[str, str] = {}
    reasons = []
    for text, is_clock, exists in zip(texts, clocks, exist, strict=True):
        if is_clock:
            reasons.append(
                outside if exists else f"never occurs in the time zone {value_format.zone}; check the time zone"
            )
        elif epochs and re.fullmatch(NUMBER, text):
            reasons.append(f"as an epoch number ({value_format.epoch_unit}) {outside}, or finer than a microsecond")
        elif re.search(r":[0-9]{2}\.[0-9]{6}0*[1-9]", text):
            reasons.append("is finer than a microsecond")
        else:
            shape = re.sub("[0-9]", "0", text)
            if shape not in by_shape:
                by_shape[shape] = _mismatch(text, value_format, guess=len(by_shape) < _GUESSES)
            reasons.append(by_shape[shape])
    return reasons


def _day_reasons(texts: list[str], value_format: TimeFormat, typed: bool) -> list[str]:
    clocks = mask(read_dates(pa.array(texts, pa.string()), value_format, instants=False).is_valid())
    others = _time_reasons(texts, Type(Scalar.DATETIME), value_format, typed)
    return [
        "has a time of day, which a date would lose; make it a datetime or an instant"
        if is_clock or (value_format.epoch_text and re.fullmatch(NUMBER, text))
        else other
        for text, is_clock, other in zip(texts, clocks, others, strict=True)
    ]


def _mismatch(text: str, value_format: TimeFormat, *, guess: bool) -> str:
    own = [pattern for pattern in value_format.patterns if locate(parse_pattern(pattern), text)]
    shown = " or ".join(own[:1] or value_format.patterns[:3]) + (
        " or the like" if len(value_format.patterns) > 3 else ""
    )
    reason = f"is not a date of the format {shown}" if shown else "is not an epoch number"
    if own:
        reason += ": there is no such day or time"
    fitting = [pattern for pattern in _COMMON_PATTERNS if guess and locate(parse_pattern(pattern), text)]
    cell = pa.array([text])
    fitting = [
        each
        for each in fitting
        if read_dates(cell, replace(value_format, patterns=(each,)), instants=False)[0].is_valid
    ]
    if fitting:
        return f"{reason}; to read it, set the date format (date_format) to {' or '.join(fitting[:2])}"
    if not own and re.fullmatch("-?[0-9]{9,14}", text):
        return f"{reason}; for milliseconds since 1970, set the date format (date_format) to timestamp"
    return reason
