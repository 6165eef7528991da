"""The expression that reads elements, and its answers as a table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.elements import ALIAS, END_COLUMNS, ENDS, KEY, SOURCE, TARGET
from graph_assets.targets.cypher.catalog import Catalog
from graph_assets.targets.cypher.storage import LabelStorage
from graph_assets.targets.remote import plain


class Projection:
    """Some columns of the element `n`. An edge goes from `a` to `b`."""

    def __init__(self, catalog: Catalog, label: Label, names: Sequence[str]) -> None:
        self._layout = catalog.storage(label)
        self._keyed = KEY in names
        self._names = [name for name in dict.fromkeys(names) if name in (ALIAS, *label.types)]
        self._ends: list[list[LabelStorage]] = []  # The labels that each end may have.
        if set(names) & set(END_COLUMNS):
            vertices = catalog.schema.of_kind(Kind.VERTEX)
            for only in (label.source, label.target):
                self._ends.append([catalog.storage(each) for each in vertices if only in (None, each.name)])

    @property
    def expression(self) -> str:
        key = self._layout.key_expression("n") if self._keyed else "null"
        ends = [_end_expression(variable, storages) for variable, storages in zip("ab", self._ends, strict=False)]
        parts = []
        for name in self._names:
            parts.append(self._layout.read("n", name))
            if gaps := self._layout.gaps(name):
                parts.append(f"n.{gaps}")
        return f"[{', '.join([key, *ends, *parts])}]"

    def table(self, rows: Sequence[list]) -> pa.Table:
        """A null end is a node that has none of the labels we know."""
        storage = self._layout
        columns = (list(each) for each in zip(*rows, strict=True))
        keys = next(columns)
        table = {KEY: storage.key_column(keys) if self._keyed else pa.nulls(len(rows), pa.string())}
        for names, storages in zip(ENDS, self._ends, strict=False):
            table |= dict(zip(names, _end_columns(next(columns), storages), strict=True))
        for name in self._names:
            values = next(columns)
            if storage.gaps(name):
                values = list(map(plain.with_gaps, values, next(columns)))
            table[name] = storage.column(name, values, storage.type_of(name))
        return pa.table(table)

    def beside(self, asked: pa.Table, rows: Sequence[list]) -> pa.Table:
        """The identities that were asked for, with the columns that were found for each."""
        found = self.table(rows) if rows else pa.table({})
        for name in found.column_names:
            if name not in asked.column_names:
                asked = asked.append_column(name, found[name])
        return asked


def _end_expression(variable: str, storages: Sequence[LabelStorage]) -> str:
    cases = (
        f"WHEN {variable}:{each.indexed_label} THEN [{index}, {each.key_expression(variable)}]"
        for index, each in enumerate(storages)
    )
    return f"CASE {' '.join(cases)} ELSE [-1] END" if storages else "[-1]"


def _end_columns(values: list[list], storages: Sequence[LabelStorage]) -> tuple[pa.Array, pa.Array]:
    indexes = np.array([each[0] for each in values])
    parts = [
        storages[index].key_column([each[1] for each in values if each[0] == index])
        if index >= 0
        else pa.nulls(int((indexes < 0).sum()), pa.string())
        for index in np.unique(indexes)
    ]
    names = pa.array([each.label.name for each in storages], pa.string()).take(pa.array(indexes, mask=indexes < 0))
    return names, pa.concat_arrays(parts).take(np.argsort(np.argsort(indexes, kind="stable")))


def with_known_ends(elements: pa.Table) -> pa.Table:
    if SOURCE not in elements.column_names:
        return elements
    return elements.filter(pc.field(SOURCE).is_valid() & pc.field(TARGET).is_valid())
