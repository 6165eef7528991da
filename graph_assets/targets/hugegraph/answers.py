"""The elements in the server's answers, as tables."""

import base64
from collections.abc import Callable, Collection, Sequence
from datetime import date, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Kind, Label, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import ALIAS, ENDS, KEY, arrow_type
from graph_assets.targets.hugegraph import ids
from graph_assets.targets.hugegraph.catalog import Catalog
from graph_assets.targets.hugegraph.dates import microseconds
from graph_assets.targets.hugegraph.schema import ALIAS_PROPERTY, Json

_PARSERS: dict[Scalar, Callable[[Any], Any]] = {
    Scalar.FLOAT: float,  # The server quotes NaN and Infinity.
    Scalar.DOUBLE: float,
    Scalar.UINT64: int,
    Scalar.DATE: date.fromisoformat,
    Scalar.BLOB: base64.b64decode,
    Scalar.POINT: lambda text: tuple(map(float, text.split(","))),
    Scalar.TEXT: str,
}


def table_of(
    label: Label, elements: Sequence[Json], columns: Collection[str], catalog: Catalog, zone: Callable[[], tzinfo]
) -> pa.Table:
    """The elements' identities, and at least those of `columns` that the server keeps. Raises ValueError."""
    table = _identities(label, elements, catalog)
    if label.key and not set(label.key).isdisjoint(columns):
        # A date in an id is exact, while a printed one may be ambiguous.
        dates = {name for name in label.key if label.types[name].scalar in (Scalar.INSTANT, Scalar.DATETIME)}
        parts = keys.decode(table[KEY], label.key_types) if dates else [None] * len(label.key)
        table |= {name: part for name, part in zip(label.key, parts, strict=True) if name in dates}
    for name, of in label.types.items():
        if name in columns and name not in table:
            table[name] = _column([each["properties"].get(name) for each in elements], of, zone)
    if ALIAS in columns and label.graph_wide:
        table[ALIAS] = _column([each["properties"].get(ALIAS_PROPERTY) for each in elements], Type(Scalar.UINT64), zone)
    return pa.table(table)


def _identities(label: Label, elements: Sequence[Json], catalog: Catalog) -> dict[str, pa.Array]:
    if label.kind is Kind.VERTEX:
        return {KEY: catalog.vertex_keys(label.name, [each["id"] for each in elements])}
    columns = {KEY: pa.repeat("", len(elements))}
    if types := catalog.label(Kind.EDGE, label.name).key_types:
        columns[KEY] = keys.encode(ids.key_parts([_sort_values(each) for each in elements], types))
    for member, (label_column, key_column) in zip(("outV", "inV"), ENDS, strict=True):
        names = np.array([each[f"{member}Label"] for each in elements], object)
        texts = np.empty(len(elements), object)
        for name in set(names):
            rows = np.flatnonzero(names == name).tolist()
            texts[rows] = catalog.vertex_keys(name, [elements[row][member] for row in rows]).to_pylist()
        columns[label_column], columns[key_column] = pa.array(names, pa.string()), pa.array(texts, pa.string())
    return columns


def _sort_values(edge: Json) -> str:
    """Cut out by the lengths of the endpoints' ids, for a backtick at the end of a part defeats splitting."""
    before, after = (len(str(edge[member]).replace(">", "`>")) + len("S>") for member in ("outV", "inV"))
    middle = edge["id"][before:-after]
    separators = middle.count(">") - middle.count("`>")  # One after each label number.
    return middle.split(">", separators)[-1].replace("`>", ">")


def _column(values: list[Any], of: Type, zone: Callable[[], tzinfo]) -> pa.Array:
    if all(each is None for each in values):
        return pa.nulls(len(values), arrow_type(of))
    if of.many:
        items = _column([item for each in values for item in each or ()], of.element, zone)
        offsets = pa.array(np.cumsum([0, *(len(each or ()) for each in values)]), pa.int32())
        return pa.ListArray.from_arrays(offsets, items, mask=pa.array([each is None for each in values]))
    if of.scalar in (Scalar.INSTANT, Scalar.DATETIME):
        return microseconds(values, zone()).cast(arrow_type(of))
    if parse := _PARSERS.get(of.scalar):
        values = [None if each is None else parse(each) for each in values]
    return pa.array(values, arrow_type(of))
