"""Stored values as text and as JSON, a column at a time."""

import base64
import json
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import as_array, mask
from graph_assets.transform.values import as_text
from graph_assets.transform.values.cells import each_distinct, joined, patch, raw_bytes
from graph_assets.transform.values.lists import parents, regroup

_DOUBLE = Type(Scalar.DOUBLE)
_ROWS = 50_000


def batches(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Tables small enough to print at once."""
    return (table.slice(start, _ROWS) for table in tables for start in range(0, len(table), _ROWS))


def concatenated(texts: pa.Array) -> bytes:
    return raw_bytes(texts)[0].tobytes()


def plain_text(values: pa.Array, of: Type) -> pa.Array:
    """As in JSON but without the quotes. Lists and points are their JSON."""
    values = as_array(values)
    if of.many or of.scalar is Scalar.POINT:
        return json_text(values, of)
    if of.scalar is Scalar.BLOB:
        return each_distinct(values, lambda raw: base64.b64encode(raw).decode(), pa.string())
    if pa.types.is_timestamp(values.type):
        texts = pc.binary_replace_slice(values.cast(pa.timestamp("us")).cast(pa.string()), 10, 11, "T")
        texts = pc.if_else(pc.ends_with(texts, "000"), pc.utf8_slice_codeunits(texts, 0, 23), texts)
        return joined(texts, "Z") if of.scalar is Scalar.INSTANT else texts
    return as_text(values, ValueFormat())


def json_text(values: pa.Array, of: Type) -> pa.Array:
    """Null where there is no value. JSON has no NaN and no infinity, so those are strings."""
    values = as_array(values)
    if of.many:
        values = in_order(values, of)
        return joined(
            "[", pc.binary_join(regroup(values, json_text(values.flatten(), of.element).fill_null("null")), ", "), "]"
        )
    if of.scalar is Scalar.POINT:
        latitude, longitude = (json_text(part, _DOUBLE) for part in values.flatten())
        return joined('{"latitude": ', latitude, ', "longitude": ', longitude, "}")
    texts = plain_text(values, of)
    if pa.types.is_floating(values.type):
        return patch(texts, mask(pc.invert(pc.is_finite(values))), texts, _strings)
    return texts if pa.types.is_integer(values.type) or of.scalar is Scalar.BOOLEAN else _strings(texts)


def _strings(texts: pa.Array) -> pa.Array:
    # Some readers also end a line at U+0085, U+2028 and U+2029.
    awkward = mask(pc.match_substring_regex(texts, r'["\\\x00-\x1f\x{85}\x{2028}\x{2029}]'))
    return patch(joined('"', texts, '"'), awkward, texts, lambda rest: each_distinct(rest, json_string, pa.string()))


def json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).translate({each: f"\\u{each:04x}" for each in (0x85, 0x2028, 0x2029)})


def in_order(values: pa.Array, of: Type) -> pa.Array:
    """With each set sorted."""
    if of.cardinality is not Cardinality.SET:
        return values
    elements = values.flatten()
    ranks = elements.cast(pa.float64()) if of.scalar is Scalar.DECIMAL else elements
    table = pa.table({"row": parents(values), "rank": ranks}).flatten()
    return regroup(values, elements.take(pc.sort_indices(table, [(name, "ascending") for name in table.column_names])))
