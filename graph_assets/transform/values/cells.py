"""Small tools for columns of cells.

The readers in this package give null for a cell that they cannot read. Only `convert` asks why.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import as_array, mask

BLANKS = "".join(map(chr, range(33)))  # What Java's `trim` removes.


class Converted(NamedTuple):
    values: pa.Array
    faults: dict[int, str]  # By row: why its cell does not fit. Its value is null.


def plain(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same cells in one array, and in the usual one of Arrow's layouts for their kind of value."""
    cells = as_array(cells)
    of, types = cells.type, pa.types
    if types.is_dictionary(of):
        return plain(cells.dictionary).take(cells.indices)
    if types.is_run_end_encoded(of):
        return plain(pc.run_end_decode(cells))
    if isinstance(of, pa.UuidType):
        return each_distinct(cells.storage, lambda raw: raw.hex(), pa.string())
    if isinstance(of, pa.BaseExtensionType):
        return plain(cells.storage)
    if types.is_null(of) or types.is_large_string(of) or types.is_string_view(of):
        return cells.cast(pa.string())
    if types.is_large_binary(of) or types.is_binary_view(of) or types.is_fixed_size_binary(of):
        return cells.cast(pa.binary())
    if types.is_large_list(of) or types.is_fixed_size_list(of):
        return cells.cast(pa.list_(of.value_type))
    return cells.cast(pa.float32()) if types.is_float16(of) else cells


def is_number(of: pa.DataType) -> bool:
    return pa.types.is_integer(of) or pa.types.is_floating(of) or pa.types.is_decimal(of)


def is_time(of: pa.DataType) -> bool:
    return pa.types.is_timestamp(of) or pa.types.is_date(of)


def only(values: pa.Array, where: pa.Array | np.ndarray) -> pa.Array:
    """The values where that is true, and null elsewhere."""
    keep = where if isinstance(where, np.ndarray) else mask(where)
    return values if keep.all() else pc.if_else(keep, values, pa.scalar(None, values.type))


def patch(values: pa.Array, rows: np.ndarray, cells: pa.Array, read: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`values`, with the marked `rows` read again from `cells`. The cost is that of those rows."""
    if not rows.any():
        return values
    if rows.all():
        return read(cells)
    places = np.arange(len(values))
    places[rows] = len(values) + np.arange(rows.sum())
    return pa.concat_arrays([values, read(cells.filter(rows))]).take(places)


def unread(cells: pa.Array, values: pa.Array) -> np.ndarray:
    """Which cells gave no value."""
    if values.null_count == cells.null_count:
        return np.zeros(len(cells), bool)
    return mask(pc.and_(cells.is_valid(), values.is_null()))


def each_distinct(cells: pa.Array, read: Callable[[Any], Any], to: pa.DataType) -> pa.Array:
    """Call Python once for each distinct cell. For what Arrow has no kernel for."""
    coded = cells.dictionary_encode()
    return pa.array([read(each) for each in coded.dictionary.to_pylist()], to).take(coded.indices)


def raw_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the bytes of a string array, and the n + 1 offsets into them. Null cells may own bytes too."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return np.empty(0, np.uint8), np.zeros(len(texts) + 1, np.int32)
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0] if bounds[0] else bounds


def trimmed(texts: pa.Array) -> pa.Array:
    """Without blanks at either end. Most columns have none, and are not copied."""
    return texts if is_trimmed(texts) else pc.ascii_trim(texts, BLANKS)


def is_trimmed(texts: pa.Array) -> bool:
    """Whether no cell starts or ends with a blank."""
    data, bounds = raw_bytes(texts)
    if not len(data) or data.min() > 32:
        return True
    return bool(min(data.take(bounds[:-1], mode="clip").min(), data.take(bounds[1:] - 1, mode="clip").min()) > 32)


def matching(texts: pa.Array, pattern: str) -> pa.Array:
    """The texts that match as a whole, and null for the others."""
    return only(texts, pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def check_regex(pattern: str) -> str | None:
    """Why RE2, which Arrow matches with, cannot take this pattern, if it cannot."""
    try:
        for form in (pattern, f"^(?:{pattern})$"):
            pc.match_substring_regex(pa.array([""]), form)
    except (pa.ArrowInvalid, UnicodeError) as error:
        return str(error).removeprefix("Invalid regular expression: ")
    return None


def joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def mixed(texts: pa.Array, kinds: pa.Array | Json) -> pa.Array:
    kinds = pa.repeat(pa.scalar(kinds, pa.int8()), len(texts)) if isinstance(kinds, Json) else kinds
    return pa.StructArray.from_arrays([texts, kinds], fields=list(MIXED), mask=texts.is_null())


def text_of(cells: pa.Array) -> pa.Array:
    """The text of MIXED cells."""
    return pc.struct_field(cells, "text")


def of_kind(cells: pa.Array, kind: Json) -> np.ndarray:
    """Which MIXED cells hold this kind of JSON value."""
    return mask(pc.equal(pc.struct_field(cells, "json"), pa.scalar(kind, pa.int8())))


def are_strings(cells: pa.Array) -> np.ndarray:
    return of_kind(cells, Json.STRING) if cells.type == MIXED else np.full(len(cells), cells.type == pa.string())


def times_of(cells: pa.Array) -> pa.Array:
    """MIXED cells of the kind TIME, as timestamps."""
    return text_of(cells).cast(pa.timestamp("us"))


def mixed_cell(value: Any) -> tuple[str, Json] | None:
    """A JSON value as a MIXED cell."""
    if value is None or isinstance(value, str):
        return None if value is None else (value, Json.STRING)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return text, kind_of_json(text)


def kind_of_json(text: str) -> Json:
    kinds = {'"': Json.STRING, "[": Json.ARRAY, "{": Json.OBJECT, "t": Json.BOOLEAN, "f": Json.BOOLEAN}
    return kinds.get(text[0], Json.NUMBER)
