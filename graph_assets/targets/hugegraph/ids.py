"""The server's ids, worked out from our keys and back."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import arrow_type, as_array

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz~"
_DIGIT_BYTES = np.frombuffer(_DIGITS.encode(), np.uint8)
_VALUES = {digit: value for value, digit in enumerate(_DIGITS)}
_PLACES = 11  # 63 bits in base 64.
_SHIFTS = np.arange(_PLACES - 1, -1, -1) * 6
_LOW_BITS = (1 << 63) - 1
_EMPTY = "\x02"  # Stands for an empty text.
_AS_TEXT = (pa.string(), pa.bool_(), pa.date32())
_SEPARATOR = re.compile("(?<!`)!")


def names(key_texts: pa.Array, types: Sequence[Type]) -> pa.Array:
    """What the server makes of primary or sort keys: their parts, joined. Null for a key that it cannot keep."""
    plain = len(types) == 1 and types[0].scalar is Scalar.TEXT
    parts = [_part(each) for each in ([as_array(key_texts)] if plain else keys.decode(key_texts, types))]
    # The server does not escape its own escape, so this backtick would hide the separator after it.
    parts[:-1] = [pc.if_else(pc.ends_with(each, "`"), None, each) for each in parts[:-1]]
    return pc.binary_join_element_wise(*parts, "!") if len(parts) > 1 else parts[0]


def key_parts(texts: Sequence[str], types: Sequence[Type]) -> list[pa.Array]:
    """The typed parts behind `names`. Raises ValueError for a name that is not made that way."""
    rows = [_SEPARATOR.split(text) for text in texts]
    if (odd := next((row for row in rows if len(row) != len(types)), None)) is not None:
        raise ValueError(f"{'!'.join(odd)!r} does not have {len(types)} parts")
    return [_typed([row[place] for row in rows], arrow_type(of)) for place, of in enumerate(types)]


def primary_ids(label_id: int, key_texts: pa.Array, types: Sequence[Type]) -> pa.Array:
    escaped = pc.replace_substring(names(key_texts, types), ":", "`:")
    return pc.binary_replace_slice(escaped, 0, 0, f"{label_id}:")


def name_in(primary_id: str) -> str:
    return primary_id.partition(":")[2].replace("`:", ":")


def sortable(numbers: np.ndarray) -> pa.Array:
    """Signed integers in the server's base 64: "0" if negative, the count of digits, and the digits."""
    digits = ((numbers & _LOW_BITS)[:, None] >> _SHIFTS) & 63
    wanted = np.logical_or.accumulate(digits != 0, axis=1)
    wanted[:, -1] = True
    counts, negative = wanted.sum(axis=1), numbers < 0
    grid = np.column_stack([np.zeros_like(counts), counts, digits])
    data = _DIGIT_BYTES[grid[np.column_stack([negative, np.ones_like(negative), wanted])]]
    offsets = np.append(0, np.cumsum(counts + 1 + negative)).astype(np.int32)
    return pa.StringArray.from_buffers(len(numbers), pa.py_buffer(offsets), pa.py_buffer(data))


def _number(text: str) -> int:
    negative = text.startswith("0")
    count, digits = text[negative : negative + 1], text[negative + 1 :]
    if _VALUES.get(count) != len(digits) or not set(digits) <= _VALUES.keys():
        raise ValueError(f"{text!r} is no encoded number")
    return sum(_VALUES[digit] << 6 * place for place, digit in enumerate(reversed(digits))) - (negative << 63)


def _ordered(bits: np.ndarray) -> np.ndarray:
    """A float's bits as an integer that sorts like it, and also the other way round."""
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


def _part(values: pa.Array) -> pa.Array:
    kind, valid = values.type, values.is_valid()
    if pa.types.is_binary(kind):
        return pa.array([None if each is None else f"Blob{{{each.hex()}}}" for each in values.to_pylist()], pa.string())
    if kind in _AS_TEXT:
        texts = pc.replace_substring(values.cast(pa.string()), "!", "`!")
        return pc.if_else(pc.equal(pc.binary_length(texts), 0), _EMPTY, texts)
    if pa.types.is_floating(kind):
        numbers = _ordered(values.fill_null(0).to_numpy().view(f"int{kind.bit_width}")).astype(np.int64)
    else:
        numbers = values.cast(pa.int64()).fill_null(0).to_numpy()
    if pa.types.is_timestamp(kind):
        numbers, finer = np.divmod(numbers, 1000)
        valid = pc.and_(valid, pa.array(finer == 0))
    return sortable(numbers) if valid.false_count == 0 else pc.if_else(valid, sortable(numbers), None)


def _typed(texts: list[str], to: pa.DataType) -> Any:
    if pa.types.is_binary(to):
        return pa.array([bytes.fromhex(text.removeprefix("Blob{").removesuffix("}")) for text in texts], to)
    if to in _AS_TEXT:
        return pa.array(["" if text == _EMPTY else text.replace("`!", "!") for text in texts], pa.string()).cast(to)
    numbers = np.array([_number(text) for text in texts], np.int64)
    if pa.types.is_floating(to):
        return pa.array(_ordered(numbers.astype(f"int{to.bit_width}")).view(f"float{to.bit_width}"))
    return pa.array(numbers * 1000 if pa.types.is_timestamp(to) else numbers).cast(to)
