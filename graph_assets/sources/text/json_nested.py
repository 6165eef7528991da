"""Cells that hold JSON objects and arrays, cut into their members and elements without losing a digit."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.sources.text.json_cells import PIECE_BYTES, Values, column_of, object_members, values_between
from graph_assets.sources.text.json_syntax import CLOSE, COLON, OPEN, punctuation
from graph_assets.sources.text.records import Records, content, matches, offsets_of
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import lists_of, mask
from graph_assets.transform.values.cells import are_strings, each_distinct, mixed, of_kind, patch, text_of, trimmed


def as_json(cells: pa.Array) -> pa.Array:
    """Text or MIXED cells as MIXED. A text that spells a JSON object or array becomes one."""
    cells = cells if cells.type == MIXED else mixed(cells, Json.STRING)
    if not (strings := are_strings(cells)).any():
        return cells
    return patch(cells, strings & matches(text_of(cells), r"^[ \t\r\n]*[\[{]"), cells, _parsed)


def _parsed(strings: pa.Array) -> pa.Array:
    texts = trimmed(text_of(strings))
    return mixed(texts, each_distinct(texts, _kind, pa.int8()))


def _kind(text: str) -> int:
    try:
        return Json.OBJECT if isinstance(orjson.loads(text), dict) else Json.ARRAY
    except orjson.JSONDecodeError:
        return Json.STRING


class Members:
    """The members of those MIXED cells that are objects."""

    def __init__(self, cells: pa.Array) -> None:
        self._count = len(cells)
        self._found: dict[str, list[Values]] = {}
        rows = np.flatnonzero(of_kind(cells, Json.OBJECT))
        texts = text_of(cells) if len(rows) == len(cells) else text_of(cells).take(rows)
        for start, piece in _pieces(texts):
            lines = pc.binary_join_element_wise(piece, "", "\n")
            offsets, own = offsets_of(lines).astype(np.int64), rows[start : start + len(piece)]
            records = Records(content(lines).to_pybytes(), offsets[:-1], offsets[1:] - 1, own, np.ones(len(own), bool))
            for name, (objects, values, types) in object_members(records):
                self._found.setdefault(name, []).append((own[objects], values, types))

    @property
    def names(self) -> list[str]:
        return list(self._found)

    def column(self, name: str) -> pa.Array:
        return column_of(self._found[name], self._count)


def _pieces(texts: pa.Array) -> Iterator[tuple[int, pa.Array]]:
    """Slices that fit the processor's cache, each with its start."""
    if len(texts):
        starts = np.flatnonzero(np.diff(offsets_of(texts)[:-1] // PIECE_BYTES)) + 1
        for start, stop in pairwise([0, *starts.tolist(), len(texts)]):
            yield start, texts[start:stop]


def items_of(cells: pa.Array) -> pa.Array:
    """A list of MIXED elements for each MIXED cell. A cell that is no array is a list of one."""
    texts, null = text_of(cells), mask(cells.is_null())
    single = ~null & ~of_kind(cells, Json.ARRAY)
    texts = patch(texts, single, texts, lambda rest: pc.binary_join_element_wise("[", rest, "]", ""))
    filled = ~null & ~matches(texts, r"^\[[ \t\r\n]*\]$")
    sizes = np.zeros(len(cells), np.int64)
    if not filled.any():
        return lists_of(pa.array([], MIXED), sizes, null)
    counts, items = zip(*(_elements(piece) for _, piece in _pieces(texts.filter(filled))), strict=True)
    sizes[filled] = np.concatenate(counts)
    return lists_of(pa.concat_arrays(items), sizes, null)


def _elements(arrays: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """How many each has, and all of them as MIXED cells. None of the arrays is empty."""
    data = content(arrays).to_pybytes()
    offsets, kinds, depths = punctuation(data)
    outermost = (depths + (kinds == CLOSE) == 1) & (kinds != COLON)
    offsets, kinds = offsets[outermost], kinds[outermost]
    before = np.flatnonzero(kinds != CLOSE)  # An element follows the opening bracket and each comma.
    elements, types = values_between(data, offsets[before] + 1, offsets[before + 1])
    items = pa.StructArray.from_arrays([elements, pa.array(types)], fields=list(MIXED), mask=pa.array(types < 0))
    return np.bincount(np.cumsum(kinds[before] == OPEN) - 1), items
