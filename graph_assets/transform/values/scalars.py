"""Booleans, UUIDs, blobs and points from text."""

import base64

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import arrow_type
from graph_assets.transform.values.cells import BLANKS, each_distinct, matching, patch, trimmed, unread
from graph_assets.transform.values.numbers import NUMBER, read_floats

_POINT = arrow_type(Type(Scalar.POINT))
_LATITUDE, _LONGITUDE = rf"\s*(?P<latitude>{NUMBER})\s*", rf"\s*(?P<longitude>{NUMBER})\s*"
_NAMED = (rf'\s*"?latitude"?\s*:{_LATITUDE}', rf'\s*"?longitude"?\s*:{_LONGITUDE}')
_POINT_SPELLINGS = (
    rf"POINT\s*\({_LATITUDE}\s{_LONGITUDE}\)",
    rf"{_LATITUDE},{_LONGITUDE}",
    rf"\[{_LATITUDE},{_LONGITUDE}\]",
    rf"\{{{_NAMED[0]},{_NAMED[1]}\}}",
    rf"\{{{_NAMED[1]},{_NAMED[0]}\}}",
)


def read_booleans(texts: pa.Array, value_format: ValueFormat) -> pa.Array:
    words = {word.lower(): True for word in value_format.true_words} | {
        word.lower(): False for word in value_format.false_words
    }
    return each_distinct(texts, lambda text: words.get(text.strip(BLANKS).lower()), pa.bool_())


def read_uuids(texts: pa.Array) -> pa.Array:
    texts = pc.ascii_lower(trimmed(texts))
    values = matching(texts, "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
    return patch(values, unread(texts, values), texts, _dashed)


def _dashed(texts: pa.Array) -> pa.Array:
    texts = matching(texts, "[0-9a-f]{32}")
    for place in (20, 16, 12, 8):
        texts = pc.binary_replace_slice(texts, place, place, "-")
    return texts


def read_blobs(texts: pa.Array, value_format: ValueFormat) -> pa.Array:
    return (
        each_distinct(trimmed(texts), _decoded, pa.binary()) if value_format.encoded_blobs else texts.cast(pa.binary())
    )


def _decoded(text: str) -> bytes | None:
    try:
        return bytes.fromhex(text[2:]) if text.startswith("0x") else base64.b64decode(text, validate=True)
    except ValueError:
        return None


def read_points(texts: pa.Array) -> pa.Array:
    texts = trimmed(texts)
    values = pa.nulls(len(texts), _POINT)
    for pattern in _POINT_SPELLINGS:
        values = patch(values, unread(texts, values), texts, lambda rest, pattern=pattern: _points(rest, pattern))  # type: ignore[misc]
    return values


def _points(texts: pa.Array, pattern: str) -> pa.Array:
    found = pc.extract_regex(texts, f"(?i)^{pattern}$")
    parts = [read_floats(pc.struct_field(found, each.name), each.type, ValueFormat()) for each in _POINT]
    return pa.StructArray.from_arrays(parts, fields=list(_POINT), mask=pc.or_(*(part.is_null() for part in parts)))
