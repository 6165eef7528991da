"""JSON objects to cells, a column per key.

Arrow's JSON reader would pass numbers through floats, turn text into times, and refuse a whole block for one cell of
another type. So values are cut out at the punctuation instead, and keep the text that they were written with.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from graph_assets.sources.text.json_syntax import (
    CLOSE,
    COLON,
    OPEN,
    invalid_objects,
    marks_outside_strings,
    punctuation,
    usual_shape,
)
from graph_assets.sources.text.limits import check_table_size
from graph_assets.sources.text.records import Parsed, Records, content, matches, offsets_of, placement, scatter, spans
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import as_array

PIECE_BYTES = 1 << 20
_SPARE_COLUMNS = 100  # Up to so many, even unused keys get a column: one may be what a misspelt name meant.
_SPACE = ord(" ")
_NULL = -1
_OPENERS = {'"': Json.STRING, "t": Json.BOOLEAN, "f": Json.BOOLEAN, "[": Json.ARRAY, "{": Json.OBJECT, "n": _NULL}
_TYPES = np.array([_OPENERS.get(chr(octet), Json.NUMBER) for octet in range(256)], np.int8)

# Some of a key's values: their rows, their texts as MIXED has them, and their JSON types.
Values = tuple[np.ndarray, pa.Array, np.ndarray]


def parse_json(records: Records, faults: dict[int, str], is_used: Callable[[str], bool] = lambda _: True) -> Parsed:
    """Rows already in `faults` are not read. Of a key that an object repeats, the last value counts."""
    keys, shaped = usual_shape(records)
    shaped[list(faults)] = False
    others = np.flatnonzero(~shaped)
    faults = {int(others[row]): fault for row, fault in invalid_objects(records[others]).items()} | faults
    found: dict[str, list[Values]] = {}
    is_used = functools.cache(is_used)

    def wanted(name: str) -> bool:
        return name in found or len(found) < _SPARE_COLUMNS or is_used(name)

    for valid, members in (
        (np.flatnonzero(shaped), functools.partial(_shaped_members, keys)),
        (np.setdiff1d(others, list(faults), assume_unique=True), object_members),
    ):
        for rows in np.split(valid, np.flatnonzero(np.diff(records.starts[valid] // PIECE_BYTES)) + 1):
            for name, (objects, texts, types) in members(records[rows], wanted) if len(rows) else ():
                found.setdefault(name, []).append((rows[objects], texts, types))
                check_table_size(len(records), len(found))
    columns = {name: column_of(values, len(records)) for name, values in found.items()}
    return Parsed(pa.table(columns) if columns else pa.table([pa.nulls(len(records))], [""]).select([]), faults)


def _shaped_members(keys: list[str], records: Records, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Values]]:
    """As `object_members`, for objects of the usual shape, whose punctuation forms a grid."""
    data = content(records.as_lines()).to_pybytes()
    grid = marks_outside_strings(data)[0].reshape(len(records), 2 * len(keys) + 1)
    for index, name in (each for each in enumerate(keys) if wanted(each[1])):
        starts, ends = grid[:, 2 * index + 1].astype(np.intp) + 1, grid[:, 2 * index + 2].astype(np.intp)
        yield name, _present(np.arange(len(records)), *values_between(data, starts, ends))


def _present(objects: np.ndarray, texts: pa.Array, types: np.ndarray) -> Values:
    present = types != _NULL
    return (objects, texts, types) if present.all() else (objects[present], texts.filter(present), types[present])


def object_members(records: Records, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[tuple[str, Values]]:
    """Each key of some valid objects, with its values other than null."""
    data = content(records.as_lines()).to_pybytes()
    offsets, kinds, depths = punctuation(data)
    outermost = depths + (kinds == CLOSE) == 1
    if not outermost.all():
        offsets, kinds = offsets[outermost], kinds[outermost]
    colons = np.flatnonzero(kinds == COLON)
    objects = np.cumsum(kinds == OPEN, dtype=np.int32).take(colons) - 1
    middles, ends = offsets.take(colons), offsets.take(colons + 1)

    spellings = spans(data, offsets.take(colons - 1) + 1, middles).dictionary_encode()
    names: dict[str, int] = {}
    numbers = [names.setdefault(orjson.loads(key), len(names)) for key in spellings.dictionary.to_pylist()]
    keys = np.array(numbers, np.min_scalar_type(len(names))).take(spellings.indices.to_numpy())
    by_key = np.split(np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys))[:-1])
    for name, members in (each for each in zip(names, by_key, strict=False) if wanted(each[0])):
        owners = objects.take(members)
        members = members[np.append(owners[1:] != owners[:-1], True)]
        values = values_between(data, middles.take(members) + 1, ends.take(members))
        yield name, _present(objects.take(members), *values)


def values_between(data: bytes, starts: np.ndarray, ends: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """The text and the type of the JSON values in these ranges. Strings lose their quotes and escapes."""
    octets = np.frombuffer(data, np.uint8)
    starts = starts + (octets.take(starts) <= _SPACE)
    firsts = octets.take(starts)
    if min(firsts.min(), octets.take(ends - 1).min()) <= _SPACE:  # More space than the usual one after the colon.
        values = pc.ascii_trim_whitespace(spans(data, starts, ends).view(pa.string()))
        return values_between(content(values).to_pybytes(), offsets_of(values)[:-1], offsets_of(values)[1:])
    types = _TYPES.take(firsts)
    strings = types == Json.STRING
    texts = spans(data, starts + strings, ends - strings).view(pa.string())
    if b"\\" in data and (with_escapes := strings & matches(texts, r"\\")).any():
        texts = pc.replace_with_mask(texts, with_escapes, _unescaped(texts.filter(with_escapes)))
    return texts, types


def _unescaped(strings: pa.Array) -> pa.Array:
    lines = content(pc.binary_join_element_wise('{"v":"', strings, '"}\n', ""))
    table = pyarrow.json.read_json(
        pa.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        pyarrow.json.ParseOptions(explicit_schema=pa.schema([("v", pa.string())])),
    )
    return as_array(table["v"])


def column_of(values: list[Values], count: int) -> pa.Array:
    """A plain typed column where that says all that the texts do, or else a MIXED one."""
    row_parts, text_parts, type_parts = zip(*values, strict=True)
    order, types = placement(np.concatenate(row_parts), count), np.concatenate(type_parts)
    texts = scatter(text_parts, order)
    if (types == Json.STRING).all():
        return texts
    if (types == Json.BOOLEAN).all():
        return pc.equal(texts, "true")
    if (types == Json.NUMBER).all() and (integers := _integers(texts)) is not None:
        return integers
    fields = [texts, scatter([pa.array(types)], order)]
    return pa.StructArray.from_arrays(fields, fields=list(MIXED), mask=texts.is_null() if texts.null_count else None)


def _integers(numbers: pa.Array) -> pa.Array | None:
    digits = content(numbers).to_pybytes()
    if any(mark in digits for mark in (b".", b"e", b"E", b"-0")) or pc.max(pc.binary_length(numbers)).as_py() > 20:
        return None
    try:
        return numbers.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
