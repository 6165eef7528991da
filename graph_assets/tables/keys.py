"""A key as one text, so that keys of any types and lengths compare, join and are stored alike.

This spelling is part of the stored format.
"""

import secrets
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Type
from graph_assets.tables.elements import arrow_type, as_array

GENERATED = "~new:"  # Starts the key of an element that was given none.
_ESCAPES = (("\\", "\\s"), ("|", "\\p"))


def encode(parts: Sequence[pa.Array]) -> pa.Array:
    """The text of each key. Null where any part is null."""
    texts = [_text(as_array(part)) for part in parts]
    if len(texts) == 1:
        return texts[0]
    for plain, escaped in _ESCAPES:
        texts = [pc.replace_substring(text, plain, escaped) for text in texts]
    return pc.binary_join_element_wise(*texts, "|")


def decode(keys: pa.Array, types: Sequence[Type]) -> list[pa.Array]:
    """The typed parts of each key. All are null for a generated key."""
    keys = as_array(pc.if_else(is_generated(keys), None, keys))
    texts = [keys]
    if len(types) != 1:
        pieces = pc.split_pattern(keys, "|")
        texts = [pc.list_element(pieces, index) for index in range(len(types))]
        for plain, escaped in reversed(_ESCAPES):
            texts = [pc.replace_substring(text, escaped, plain) for text in texts]
    return [_typed(text, arrow_type(of)) for text, of in zip(texts, types, strict=True)]


def generate(count: int) -> pa.Array:
    """Keys that no element has."""
    numbers = pa.array(np.arange(count)).cast(pa.string())
    return pc.utf8_replace_slice(numbers, 0, 0, f"{GENERATED}{secrets.token_urlsafe(9)}:")


def of_aliases(aliases: pa.Array) -> pa.Array:
    """The keys of vertices that have only an alias."""
    return pc.utf8_replace_slice(as_array(aliases).cast(pa.string()), 0, 0, GENERATED)


def is_generated(keys: pa.Array) -> pa.Array:
    return pc.starts_with(keys, GENERATED)


def _text(part: pa.Array) -> pa.Array:
    if pa.types.is_binary(part.type):
        return pa.array([None if each is None else each.hex() for each in part.to_pylist()], pa.string())
    return (part.cast(pa.int64()) if pa.types.is_timestamp(part.type) else part).cast(pa.string())


def _typed(text: pa.Array, to: pa.DataType) -> pa.Array:
    if pa.types.is_binary(to):
        return pa.array([None if each is None else bytes.fromhex(each) for each in text.to_pylist()], to)
    return (text.cast(pa.int64()) if pa.types.is_timestamp(to) else text).cast(to)
