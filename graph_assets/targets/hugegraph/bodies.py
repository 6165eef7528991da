"""JSON request bodies, built on whole columns."""

from collections.abc import Mapping

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.tables.elements import as_array, mask

# Arrow's spellings of the floats that JSON cannot say, or would take for an integer, and the server's.
_ODD_FLOATS = pa.array(["nan", "-nan", "inf", "-inf", "-0"])
_ODD_FLOATS_JSON = pa.array(['"NaN"', '"NaN"', '"Infinity"', '"-Infinity"', "-0.0"])
_SKIP_NULLS = pc.JoinOptions(null_handling="replace", null_replacement="")
_NOTHING, _COMMA = pa.scalar(""), pa.scalar(",")


def array_of(rendered: pa.Array) -> bytes:
    return b"[" + _data(rendered)[:-1] + b"]"


def objects(head: Mapping[str, str | pa.Array], properties: Mapping[str, pa.Array], rows: int) -> pa.Array:
    """For each row an object and a comma. It has the members of `head` and the properties that are not null."""
    pieces: list[str | pa.Array] = ["{"]
    for name, value in head.items():
        pieces += [f"{_quoted(name)}:", _quoted(value) if isinstance(value, str) else as_json(value), ","]
    members = [_joined(f",{_quoted(name)}:", as_json(values)) for name, values in properties.items()]
    listed = pc.binary_join_element_wise(*members, _NOTHING, options=_SKIP_NULLS) if members else pa.repeat("", rows)
    return _joined(*pieces, '"properties":{', pc.ascii_ltrim(listed, ","), "}},")


def as_json(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each value as the JSON that the server takes for its stored type. Null stays null."""
    values = as_array(column)
    kind = values.type
    if pa.types.is_list(kind):
        offsets = values.offsets.to_numpy()
        items = as_json(values.values[offsets[0] : offsets[-1]]).fill_null("null")
        lists = pa.ListArray.from_arrays(offsets - offsets[0], items, mask=values.is_null())
        return _joined("[", pc.binary_join(lists, _COMMA), "]")
    if pa.types.is_floating(kind):
        return _floats(values)
    if pa.types.is_timestamp(kind):
        micros = values.cast(pa.int64())
        nulls = mask(values.is_null()) if values.null_count else None
        return pa.array(micros.fill_null(0).to_numpy() // 1000, mask=nulls).cast(pa.string())
    if pa.types.is_binary(kind):
        return pa.array([None if each is None else f'"0x{each.hex()}"' for each in values.to_pylist()], pa.string())
    if pa.types.is_struct(kind):
        latitude, longitude = (each.cast(pa.string()) for each in values.flatten())
        return _joined('"', latitude, ",", longitude, '"')
    if pa.types.is_string(kind) or kind in (pa.uint64(), pa.date32()):
        return _joined('"', _escaped(values.cast(pa.string())), '"')
    return values.cast(pa.string())


def _floats(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.float64()).cast(pa.string())  # The server reads a double first, even for a float.
    odd = pc.index_in(texts, _ODD_FLOATS)
    return texts if odd.null_count == len(odd) else pc.coalesce(_ODD_FLOATS_JSON.take(odd), texts)


def _escaped(texts: pa.Array) -> pa.Array:
    data = np.frombuffer(_data(texts), np.uint8)
    special = data[(data < 0x20) | (data == ord('"')) | (data == ord("\\"))]
    for character in sorted(map(chr, np.unique(special)), reverse=True):  # The backslash comes first.
        texts = pc.replace_substring(texts, character, _quoted(character)[1:-1])
    return texts


def _joined(*pieces: str | pa.Array) -> pa.Array:
    merged: list[str | pa.Array] = []
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    scalars = (pa.scalar(each, pa.string()) if isinstance(each, str) else each for each in merged)
    return pc.binary_join_element_wise(*scalars, _NOTHING)


def _data(texts: pa.Array) -> bytes:
    """All the texts, end to end."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return b""
    start, stop = np.frombuffer(offsets, np.int32)[[texts.offset, texts.offset + len(texts)]]
    return data[start:stop].to_pybytes()


def _quoted(text: str) -> str:
    return orjson.dumps(text).decode()
