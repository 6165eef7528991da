"""Integers, floats and decimals from text."""

from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import mask
from graph_assets.transform.values.cells import (
    each_distinct,
    joined,
    matching,
    only,
    patch,
    raw_bytes,
    trimmed,
    unread,
)

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN = r"^(?P<sign>-?)\+?(?P<whole>[0-9]*)\.?(?P<fraction>[0-9]*)$"


def read_integers(texts: pa.Array, to: pa.DataType, value_format: ValueFormat) -> pa.Array:
    data, _ = raw_bytes(texts)
    # Arrow's cast reads 0x1F, so letters must not reach it. It is also slow to fail, as on an empty cell.
    if not len(data) or (data.max() <= ord("9") and data.min() >= ord("-")):
        with suppress(pa.ArrowInvalid):
            return texts.cast(to)
    # Any number with fewer digits than the largest one fits.
    short = pc.less(pc.binary_length(texts), len(str(_limits(to).max)))
    values = only(texts, pc.and_(pc.ascii_is_decimal(texts), short)).cast(to)
    values = patch(values, unread(texts, values), texts, lambda rest: _signed_integers(trimmed(rest), to))
    if not value_format.whole_fractions:
        return values
    return patch(
        values,
        unread(texts, values),
        texts,
        lambda rest: _signed_integers(read_decimals(rest, value_format, scale=0), to),
    )


def _limits(of: pa.DataType) -> np.iinfo:
    return np.iinfo(str(of))


def _signed_integers(texts: pa.Array, to: pa.DataType) -> pa.Array:
    texts = matching(texts, "[+-]?[0-9]+")
    digits = pc.ascii_lpad(pc.ascii_ltrim(texts, "+-0"), 20, "0")
    negative = pc.and_(pc.starts_with(texts, "-"), pc.not_equal(digits, "0" * 20))
    limit = pc.if_else(negative, f"{-_limits(to).min:020}", f"{_limits(to).max:020}")
    fits = pc.and_(pc.equal(pc.binary_length(digits), 20), pc.less_equal(digits, limit))
    return only(joined(pc.if_else(negative, "-", ""), digits), fits).cast(to)


def narrow_integers(numbers: pa.Array, to: pa.DataType) -> pa.Array:
    """Typed integers as another type. Those out of its range are null."""
    have, want = _limits(numbers.type), _limits(to)
    if have.min < want.min:
        numbers = only(numbers, pc.greater_equal(numbers, pa.scalar(want.min, numbers.type)))
    if have.max > want.max:
        numbers = only(numbers, pc.less_equal(numbers, pa.scalar(want.max, numbers.type)))
    return numbers.cast(to)


def read_floats(texts: pa.Array, to: pa.DataType, value_format: ValueFormat) -> pa.Array:
    texts = _with_points(texts, value_format)
    try:
        values = texts.cast(to)
    except pa.ArrowInvalid:
        texts = trimmed(texts)
        values = matching(texts, NUMBER).cast(to)
        if value_format.java_numbers:
            values = patch(
                values,
                unread(texts, values),
                texts,
                lambda rest: pc.ascii_rtrim(matching(rest, NUMBER + "[fFdD]"), "fFdD").cast(to),
            )
    # Arrow turns what is too large into infinity and what is too small into zero, and it reads "inf" and "nan(1)".
    numbers = values.to_numpy(zero_copy_only=False)
    doubtful = (numbers == 0) | ~np.isfinite(numbers)
    if values.null_count:
        doubtful &= mask(texts.is_valid())
    zero = r"[+-]?(?:0+\.?0*|\.0+)(?:[eE][+-]?[0-9]+)?" + ("[fFdD]?" if value_format.java_numbers else "")
    return patch(
        values,
        doubtful,
        texts,
        lambda rest: pc.ascii_rtrim(matching(rest, f"{zero}|NaN|[+-]?Infinity"), "fFdD").cast(to),
    )


def narrow_floats(numbers: pa.Array) -> pa.Array:
    """Doubles as floats. Those that would become infinite or zero are null."""
    values = numbers.cast(pa.float32(), safe=False)
    kept = [pc.equal(test(values), test(numbers)) for test in (pc.is_inf, lambda each: pc.equal(each, 0))]
    return only(values, pc.and_(*kept))


def read_decimals(
    texts: pa.Array, value_format: ValueFormat, *, precision: int | None = None, scale: int | None = None
) -> pa.Array:
    """Plain digits, with exactly `scale` of them after the point."""
    texts = matching(_with_points(trimmed(texts), value_format), NUMBER)
    exponents = mask(pc.match_substring(texts, "e", ignore_case=True))
    texts = patch(texts, exponents, texts, lambda rest: each_distinct(rest, _without_exponent, pa.string()))
    sign, whole, fraction = pc.extract_regex(texts, _PLAIN).flatten()
    whole = pc.ascii_ltrim(whole, "0")
    significant = pc.ascii_rtrim(fraction, "0")
    is_zero = pc.and_(pc.equal(whole, ""), pc.equal(significant, ""))
    if scale is not None:
        fraction = pc.ascii_rpad(only(significant, pc.less_equal(pc.binary_length(significant), scale)), scale, "0")
    if precision is not None:
        whole = only(whole, pc.less_equal(pc.binary_length(whole), precision - (scale or 0)))
    point = pc.if_else(pc.equal(fraction, ""), "", ".")
    return joined(pc.if_else(is_zero, "", sign), pc.ascii_lpad(whole, 1, "0"), point, fraction)


def _without_exponent(text: str) -> str | None:
    exponent = text.lower().partition("e")[2].lstrip("+-0")
    return f"{Decimal(text):f}" if len(exponent) <= 3 else None  # 1e999999999 would fill the memory.


def _with_points(texts: pa.Array, value_format: ValueFormat) -> pa.Array:
    """With a point for the decimal mark. Beside another mark a point could group thousands, so it is no number."""
    if value_format.decimal_mark == ".":
        return texts
    texts = only(texts, pc.invert(pc.match_substring(texts, ".")))
    return pc.replace_substring(texts, value_format.decimal_mark, ".")
