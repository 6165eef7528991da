"""Null markers such as "N/A", and replacements such as "M" for "male"."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import mask
from graph_assets.transform.values.cells import (
    each_distinct,
    is_number,
    mixed,
    mixed_cell,
    of_kind,
    only,
    patch,
    plain,
    text_of,
)
from graph_assets.transform.values.printing import as_text, lossless_text


def equals_any(cells: pa.Array, markers: tuple[Any, ...]) -> pa.BooleanArray:
    """Which cells equal one of these JSON scalars, in JSON type too. Never null."""
    cells = plain(cells)
    marks = [cell for cell in map(mixed_cell, markers) if cell]
    kinds = {kind for _, kind in marks}
    if cells.type != MIXED:
        kinds &= {_kind(cells.type)} if cells.type == pa.string() or _kind(cells.type) is not Json.STRING else set()
    found = np.zeros(len(cells), bool)
    for kind in kinds:
        texts = only(text_of(cells), of_kind(cells, kind)) if cells.type == MIXED else as_text(cells, ValueFormat())
        found |= mask(_among(texts, [text for text, each in marks if each is kind], kind))
    return pa.array(found)


def _among(texts: pa.Array, marks: list[str], kind: Json) -> pa.Array:
    if kind is Json.NUMBER:  # -1 and -1.0 are one number. Doubles find the candidates, and decimals decide.
        near = pc.is_in(texts.cast(pa.float64()), pa.array(marks).cast(pa.float64()))
        exact = set(map(_exact, marks))
        return each_distinct(only(texts, near), lambda text: _exact(text) in exact, pa.bool_())
    return pc.equal(texts, marks[0]) if len(marks) == 1 else pc.is_in(texts, pa.array(marks))


def _exact(number: str) -> Decimal | str:
    try:
        return number if number == "NaN" else Decimal(number)
    except InvalidOperation:  # Its exponent is absurd.
        return number


def replace(cells: pa.Array, replacements: Mapping[str, Any], value_format: ValueFormat) -> pa.Array:
    """Put JSON values in the place of cells with these texts. The result is MIXED where the types differ."""
    cells = plain(cells)
    places = pc.index_in(as_text(cells, value_format), pa.array(list(replacements), pa.string()))
    if places.null_count == len(cells):
        return cells
    values = pa.array([mixed_cell(value) for value in replacements.values()], MIXED)
    if cells.type == pa.string() and all(isinstance(value, str) for value in replacements.values()):
        values = text_of(values)
    elif cells.type != MIXED:
        naive = pa.types.is_date(cells.type) or cells.type in map(pa.timestamp, ("s", "ms", "us"))
        cells = (
            mixed(cells.cast(pa.string()), Json.TIME)
            if naive
            else mixed(lossless_text(cells, value_format), _kind(cells.type))
        )
    return patch(cells, mask(places.is_valid()), places, values.take)


def _kind(of: pa.DataType) -> Json:
    if pa.types.is_nested(of):
        return Json.OBJECT if pa.types.is_struct(of) else Json.ARRAY
    return Json.NUMBER if is_number(of) else Json.BOOLEAN if pa.types.is_boolean(of) else Json.STRING
