"""Cells that hold lists: cutting them into elements, and putting elements together again."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import ListFormat, ValueFormat
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import mask
from graph_assets.transform.values.cells import (
    Converted,
    each_distinct,
    kind_of_json,
    mixed,
    of_kind,
    only,
    patch,
    plain,
    raw_bytes,
    text_of,
    trimmed,
    unread,
)
from graph_assets.transform.values.faults import quoted
from graph_assets.transform.values.printing import as_text

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_GAP = re.compile(r"[\s,]*")
_NUMBER_ARRAY = r"^\s*\[\s*-?[0-9][0-9.eE+-]*(?:\s*,\s*-?[0-9][0-9.eE+-]*)+\s*\]\s*$"
_OTHER_ARRAY = r"""(?s)^\s*\[.*["',].*\]\s*$"""
_PYTHON_STRING = r"""(?:'(?:[^'\\\n]|\\['\\nrtxuU])*+'|"(?:[^"\\\n]|\\[\\nrtxuU])*+"|None)"""
_PYTHON_STRINGS = re.compile(rf"\[{_PYTHON_STRING}(?:, ?{_PYTHON_STRING})*+\]")


def split_list(cells: pa.Array, value_format: ValueFormat) -> Converted:
    """A list of unconverted elements for each cell. A single value that is not text is a list of one."""
    return split(plain(cells), value_format, trim=False, empty_is_null=value_format.lists.empty_is_null)


def split(cells: pa.Array, value_format: ValueFormat, *, trim: bool, empty_is_null: bool) -> Converted:
    """The options concern only elements that are cut out of text."""

    def from_text(texts: pa.Array) -> pa.Array:
        if value_format.lists.start or value_format.lists.end:
            return _split_text(texts, value_format.lists, trim, empty_is_null)
        arrays = _printed_arrays(texts, value_format)
        return patch(
            arrays,
            unread(texts, arrays),
            texts,
            lambda rest: _split_text(rest, value_format.lists, trim, empty_is_null),
        )

    def from_strings(strings: pa.Array) -> pa.Array:
        lists = from_text(text_of(strings))
        return regroup(lists, mixed(lists.flatten(), Json.STRING))

    if pa.types.is_list(cells.type):
        return Converted(regroup(cells, plain(cells.flatten())), {})
    if cells.type == pa.string():
        lists = from_text(cells)
    else:
        lists = _lists(mask(cells.is_valid()), cells.drop_null(), cells.is_null())
    if cells.type == MIXED:
        lists = patch(lists, of_kind(cells, Json.STRING), cells, from_strings)
        lists = patch(lists, of_kind(cells, Json.ARRAY), cells, _split_arrays)
    rows = np.flatnonzero(unread(cells, lists))
    example = f"{value_format.lists.start}a{value_format.lists.delimiter}b{value_format.lists.end}"
    texts = as_text(cells.take(rows), ValueFormat()).to_pylist()
    faults = [f"{quoted(text or str(cells.type))} is not a list, which is written like {example}" for text in texts]
    return Converted(lists, dict(zip(rows.tolist(), faults, strict=True)))


def _printed_arrays(texts: pa.Array, value_format: ValueFormat) -> pa.Array:
    """The elements of texts that are JSON arrays, or lists of strings as pandas writes them. Null for others."""
    lists = pa.nulls(len(texts), pa.list_(pa.string()))
    if not (raw_bytes(texts)[0] == ord("[")).any():
        return lists
    numeric = mask(pc.match_substring_regex(texts, _NUMBER_ARRAY))
    if value_format.decimal_mark != ",":  # Or else [1,5] is a list of one number.
        commas = replace(value_format.lists, delimiter=",")
        lists = patch(lists, numeric, texts, lambda rest: _split_text(rest, commas, True, False))
    others = ~numeric & mask(pc.match_substring_regex(only(texts, ~numeric), _OTHER_ARRAY))
    return patch(lists, others, texts, lambda rest: each_distinct(rest, _array_elements, lists.type))


def _array_elements(text: str) -> list[str | None] | None:
    try:
        if _PYTHON_STRINGS.fullmatch(text.strip()) and "'" in text:
            text = json.dumps(ast.literal_eval(text.strip()))
        orjson.loads(text)
        return [each[0] if each else None for each in _json_elements(text)]
    except (ValueError, SyntaxError, RecursionError):
        return None


def _split_text(texts: pa.Array, value_format: ListFormat, trim: bool, empty_is_null: bool) -> pa.Array:
    inside = _inside(texts, value_format)
    lists = pc.split_pattern(inside, value_format.delimiter)
    elements = lists.flatten()
    bare, ignored = trimmed(elements), pa.array(value_format.ignored, pa.string())
    dropped = mask(pc.or_(pc.is_in(elements, ignored), pc.is_in(bare, ignored)))
    dropped |= mask(pc.equal(trimmed(inside), ""))[parents(lists)]
    elements = bare if trim else elements
    return regroup(lists, only(elements, pc.not_equal(bare, "")) if empty_is_null else elements, ~dropped)


def _inside(texts: pa.Array, value_format: ListFormat) -> pa.Array:
    """What stands between the start and end symbols. Null where they are required and missing."""
    required = bool(value_format.start or value_format.end)
    start, end = (value_format.start, value_format.end) if required else "[]"
    bare = trimmed(texts) if start + end == (start + end).strip() else texts
    wrapped = mask(pc.starts_with(bare, start)) & mask(pc.ends_with(bare, end))
    wrapped &= mask(pc.greater_equal(pc.binary_length(bare), len((start + end).encode())))
    others = only(texts, pc.equal(bare, "")) if required else texts
    return patch(others, wrapped, bare, lambda rest: pc.utf8_slice_codeunits(rest, len(start), -len(end) or None))


def _split_arrays(cells: pa.Array) -> pa.Array:
    return pa.array([list(_json_elements(text)) for text in text_of(cells).to_pylist()], pa.list_(MIXED))


def _json_elements(array: str) -> Iterator[tuple[str, Json] | None]:
    """Numbers keep the digits that they were written with."""
    end = array.index("[") + 1
    while (gap := _GAP.match(array, end)) and array[start := gap.end()] != "]":
        value, end = _DECODER.raw_decode(array, start)
        kind = kind_of_json(array[start])
        yield None if value is None else (value if kind is Json.STRING else array[start:end], kind)


def parents(lists: pa.Array) -> np.ndarray:
    """The row of each element of `lists.flatten()`."""
    return np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())


def regroup(lists: pa.Array, elements: pa.Array, keep: np.ndarray | None = None) -> pa.Array:
    """`lists` with these elements in place of its own, and only those to `keep`."""
    if keep is None or keep.all():
        return _lists(pc.list_value_length(lists).fill_null(0).to_numpy(), elements, lists.is_null())
    return _lists(np.bincount(parents(lists)[keep], minlength=len(lists)), elements.filter(keep), lists.is_null())


def _lists(lengths: np.ndarray, elements: pa.Array, nulls: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(np.append(0, lengths.cumsum()), pa.int32()), elements, mask=nulls)


def as_vectors(lists: pa.Array, dimensions: int, faults: dict[int, str]) -> pa.Array:
    """Null, with the reason added to `faults`, where a list is not that many finite numbers."""
    sizes = pc.list_value_length(lists).fill_null(dimensions).to_numpy()
    sound = sizes == dimensions
    for row in np.flatnonzero(~sound).tolist():
        faults[row] = f"the list has {sizes[row]:,} numbers, and a vector({dimensions}) needs {dimensions:,}"
    finite = pc.is_finite(lists.flatten())
    is_whole = not finite.null_count and pc.all(finite, min_count=0).as_py()
    holed = np.zeros(0, int) if is_whole else np.unique(parents(lists)[~mask(finite)])
    faults.update(dict.fromkeys(holed.tolist(), "a vector cannot hold a null, NaN or infinity"))
    sound[holed] = False
    return only(lists, sound)


def as_sets(lists: pa.Array) -> pa.Array:
    """Without nulls, and with only the first of equal elements."""
    elements = lists.flatten()
    comparable = as_text(elements, ValueFormat()) if pa.types.is_struct(elements.type) else elements
    coded = comparable.dictionary_encode(null_encoding="encode")
    _, firsts = np.unique(parents(lists) * len(coded.dictionary) + coded.indices.to_numpy(), return_index=True)
    keep = np.zeros(len(elements), bool)
    keep[firsts] = True
    return regroup(lists, elements, keep & mask(elements.is_valid()))
