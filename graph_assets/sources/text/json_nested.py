"""Cells that hold JSON objects and arrays, cut into their members and elements without losing a digit."""

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.sources.text.json_cells import Values, column_of, object_members, values_between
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
        self._rows = np.flatnonzero(of_kind(cells, Json.OBJECT))
        lines = pc.binary_join_element_wise(text_of(cells).take(self._rows), "", "\n")
        self._found: dict[str, Values] = {}
        if len(lines):
            offsets, count = offsets_of(lines).astype(np.int64), len(lines)
            data = content(lines).to_pybytes()
            self._found = dict(
                object_members(Records(data, offsets[:-1], offsets[1:] - 1, self._rows, np.ones(count, bool)))
            )

    @property
    def names(self) -> list[str]:
        return list(self._found)

    def column(self, name: str) -> pa.Array:
        objects, texts, types = self._found[name]
        return column_of([(self._rows[objects], texts, types)], self._count)


def items_of(cells: pa.Array) -> pa.Array:
    """A list of MIXED elements for each MIXED cell. A cell that is no array is a list of one."""
    texts, null = text_of(cells), mask(cells.is_null())
    single = ~null & ~of_kind(cells, Json.ARRAY)
    texts = patch(texts, single, texts, lambda rest: pc.binary_join_element_wise("[", rest, "]", ""))
    filled = ~null & ~matches(texts, r"^\[[ \t\r\n]*\]$")
    sizes = np.zeros(len(cells), np.int64)
    if not filled.any():
        return lists_of(pa.array([], MIXED), sizes, null)
    data = content(texts.filter(filled)).to_pybytes()
    offsets, kinds, depths = punctuation(data)
    outermost = (depths + (kinds == CLOSE) == 1) & (kinds != COLON)
    offsets, kinds = offsets[outermost], kinds[outermost]
    before = np.flatnonzero(kinds != CLOSE)  # An element follows the opening bracket and each comma.
    sizes[filled] = np.bincount(np.cumsum(kinds[before] == OPEN) - 1)
    elements, types = values_between(data, offsets[before] + 1, offsets[before + 1])
    items = pa.StructArray.from_arrays([elements, pa.array(types)], fields=list(MIXED), mask=pa.array(types < 0))
    return lists_of(items, sizes, null)
