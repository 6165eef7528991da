"""Endpoints that may have any label: which labels a row's value could be a key of."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import Binding, Column, Endpoint, Field, Key, columns_of
from graph_assets.plan.schema import TEXT, Kind, Schema, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables import groups, keys
from graph_assets.tables.elements import as_array, mask
from graph_assets.transform.cells import evaluate
from graph_assets.transform.validation import type_constraints
from graph_assets.transform.values import as_text, convert
from graph_assets.transform.values.cells import only

_SIDES = ("source", "target")


def by_candidates(
    binding: Binding, cells: pa.Table, where: pa.Table, schema: Schema, value_format: ValueFormat
) -> Iterator[tuple[Binding, pa.Table, pa.Table]]:
    """Group the rows by the labels that their endpoint's value could be a key of: "7" fits text and integer keys.

    Each group has a binding that names those labels, its cells, and its rows of `where`.
    """
    side = next((each for each in _SIDES if getattr(getattr(binding, each), "any_label", False)), None)
    if side is None or not len(cells):
        yield binding, cells, where
        return
    end: Endpoint = getattr(binding, side)
    text, fitting = _spellings(end, cells, schema, value_format)
    column = Column(f"~any {side}", tuple(name for part in end.key.parts for name in columns_of(part.value)))
    cells = cells.append_column(column.name, text)
    codes, count = groups.number([pa.array(each) for each in (*fitting.values(), np.zeros(len(cells), bool))])
    for rows in (np.flatnonzero(codes == code) for code in range(count)):
        among = tuple(name for name, fits in fitting.items() if fits[rows[0]])
        found = Endpoint(None, Key((Field("key", column, TEXT),), encoded=True), among=among)
        narrowed = replace(binding, source=found) if side == "source" else replace(binding, target=found)
        yield from by_candidates(narrowed, cells.take(rows), where.take(rows), schema, value_format)


def _spellings(
    end: Endpoint, cells: pa.Table, schema: Schema, value_format: ValueFormat
) -> tuple[pa.Array, dict[str, np.ndarray]]:
    """Each row's encoded key, and for each label, which rows encode to the same under that label's key types."""
    given = [evaluate(part.value, cells, value_format) for part in end.key.parts]
    labels = [each for each in schema.of_kind(Kind.VERTEX) if len(each.key_types) == len(given)]
    labels = [each for each in labels if each.name in end.among or not end.among]
    texts: dict[tuple[Type, ...], pa.Array] = {}
    for types in sorted({each.key_types for each in labels}, key=lambda types: (-types.count(TEXT), str(types))):
        parts = [convert(cell, of, value_format).values for cell, of in zip(given, types, strict=True)]
        texts[types] = keys.encode([_in_range(part, of) for part, of in zip(parts, types, strict=True)])
    text = as_array(pc.coalesce(*texts.values(), keys.encode([as_text(each, value_format) for each in given])))
    return text, {each.name: mask(pc.equal(texts[each.key_types], text)) for each in labels}


def _in_range(values: pa.Array, of: Type) -> pa.Array:
    for constraint in type_constraints(of):
        values = only(values, constraint.holds(values))
    return values
