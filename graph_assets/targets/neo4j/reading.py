"""Queries that read elements, and their answers as tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.elements import ALIAS, END_COLUMNS, ENDS, KEY, SOURCE, TARGET, arrow_schema, conform, identity
from graph_assets.targets.neo4j import cypher
from graph_assets.targets.neo4j.catalog import Catalog, every
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.cypher import ROWS, Parameters, quoted
from graph_assets.targets.neo4j.layout import Layout
from graph_assets.targets.neo4j.statements import by_endpoint_labels, identified
from graph_assets.targets.remote import Temporary, plain

_PAGE_ROWS = 10_000


class Projection:
    """Some columns of the element `n`. An edge goes from `a` to `b`."""

    def __init__(self, catalog: Catalog, label: Label, names: Sequence[str]) -> None:
        self._layout = catalog.layout(label)
        self._keyed = KEY in names
        self._names = [name for name in dict.fromkeys(names) if name in (ALIAS, *label.types)]
        self._ends: list[list[Layout]] = []  # The labels that each end may have.
        if set(names) & set(END_COLUMNS):
            vertices = catalog.schema.of_kind(Kind.VERTEX)
            for only in (label.source, label.target):
                self._ends.append([catalog.layout(each) for each in vertices if only in (None, each.name)])

    @property
    def expression(self) -> str:
        key = self._layout.key_expression("n") if self._keyed else "null"
        ends = [_end_expression(variable, layouts) for variable, layouts in zip("ab", self._ends, strict=False)]
        parts = []
        for name in self._names:
            parts.append(self._layout.read("n", name))
            if gaps := self._layout.gaps(name):
                parts.append(f"n.{gaps}")
        return f"[{', '.join([key, *ends, *parts])}]"

    def table(self, rows: Sequence[list]) -> pa.Table:
        """A null end is a node that has none of the labels we know."""
        layout = self._layout
        columns = (list(each) for each in zip(*rows, strict=True))
        keys = next(columns)
        table = {KEY: layout.key_column(keys) if self._keyed else pa.nulls(len(rows), pa.string())}
        for names, layouts in zip(ENDS, self._ends, strict=False):
            table |= dict(zip(names, _end_columns(next(columns), layouts), strict=True))
        for name in self._names:
            values = next(columns)
            if layout.gaps(name):
                values = list(map(plain.with_gaps, values, next(columns)))
            table[name] = layout.column(name, values, layout.type_of(name))
        return pa.table(table)


def _end_expression(variable: str, layouts: Sequence[Layout]) -> str:
    cases = (
        f"WHEN {variable}:{quoted(each.label.name)} THEN [{index}, {each.key_expression(variable)}]"
        for index, each in enumerate(layouts)
    )
    return f"CASE {' '.join(cases)} ELSE [-1] END" if layouts else "[-1]"


def _end_columns(values: list[list], layouts: Sequence[Layout]) -> tuple[pa.Array, pa.Array]:
    indexes = np.array([each[0] for each in values])
    parts = [
        layouts[index].key_column([each[1] for each in values if each[0] == index])
        if index >= 0
        else pa.nulls(int((indexes < 0).sum()), pa.string())
        for index in np.unique(indexes)
    ]
    names = pa.array([each.label.name for each in layouts], pa.string()).take(pa.array(indexes, mask=indexes < 0))
    return names, pa.concat_arrays(parts).take(np.argsort(np.argsort(indexes, kind="stable")))


def look_up(
    connection: Connection, catalog: Catalog, label: Label, wanted: pa.Table, columns: Sequence[str]
) -> Iterator[pa.Table]:
    """The elements that equal one of these distinct rows, with the rows' columns and `columns`."""
    if set(wanted.column_names) != set(identity(label)):
        yield from _having(connection, catalog, label, wanted, columns)
        return
    names = [name for name in columns if name not in wanted.column_names]
    projection = Projection(catalog, label, names)
    for rows, ends in by_endpoint_labels(catalog, wanted):
        group, parameters = wanted.take(rows), Parameters()
        if None in ends:
            continue
        match = identified(catalog.layout(label), ends, group, parameters)
        query = f"{ROWS} {match} RETURN collect(i), collect({projection.expression if names else 'null'})"
        [[places, found]] = connection.rows(query, **parameters)
        table = group.take(pa.array(places, pa.int64()))
        if found:
            values = projection.table(found)
            for name in filter(values.column_names.__contains__, names):
                table = table.append_column(name, values[name])
        yield table


def evaluate(
    connection: Connection, catalog: Catalog, label: Label, identities: pa.Table, expression: str, /, **given: object
) -> np.ndarray:
    """A whole-number expression of each of these elements, which it calls `n`. 0 for one that is absent."""
    values = np.zeros(len(identities), np.int64)
    for group, ends in by_endpoint_labels(catalog, identities):
        for start in range(0, len(group) if None not in ends else 0, _PAGE_ROWS):
            rows, parameters = group[start : start + _PAGE_ROWS], Parameters(given)
            match = identified(catalog.layout(label), ends, identities.take(rows), parameters)
            query = f"{ROWS} {match} RETURN collect(i), collect({expression})"
            [[places, found]] = connection.rows(query, **parameters)
            values[rows[places]] = found
    return values


def _having(
    connection: Connection, catalog: Catalog, label: Label, wanted: pa.Table, columns: Sequence[str]
) -> Iterator[pa.Table]:
    """With IN, a property that has no index costs one pass over the label, not one for each row."""
    layout, [name] = catalog.layout(label), wanted.column_names
    projection, of = Projection(catalog, label, [name, *columns]), layout.type_of(name)
    condition = f"n.{layout.field(name)} IN [value IN $values | {cypher.written('value', of)}]"
    query = f"MATCH {every(label, 'a', 'b')} WHERE {condition} RETURN collect({projection.expression})"
    [[found]] = connection.rows(query, values=cypher.to_values(wanted[name], of))
    if found:
        yield projection.table(found)


def scan(connection: Connection, catalog: Catalog, label: Label, where: Mapping[str, str]) -> Iterator[pa.Table]:
    """One query, fetched a page at a time. Only its start can be retried."""
    fields, layout, parameters = arrow_schema(label), catalog.layout(label), Parameters()
    projection = Projection(catalog, label, fields.names)
    conditions = " AND ".join(f"{layout.read('n', name)} = {parameters.add(value)}" for name, value in where.items())
    query = f"MATCH {every(label, 'a', 'b')} WHERE {conditions or 'true'} RETURN {projection.expression}"

    def pages() -> Iterator[list[list]]:
        with connection.faults(), connection.quiet_session(fetch_size=_PAGE_ROWS) as session:
            rows = (record[0] for record in session.run(query, parameters))
            yield from iter(lambda: list(islice(rows, _PAGE_ROWS)), [])

    def start() -> tuple[Iterator[list[list]], list[list]]:
        rest = pages()
        return rest, next(rest, [])

    rest, page = connection.sender.call(start)
    while page:
        table = conform(projection.table(page), fields)
        if label.kind is Kind.EDGE:
            table = table.filter(pc.field(SOURCE).is_valid() & pc.field(TARGET).is_valid())
        if len(table):
            yield table
        try:
            page = next(rest, [])
        except Temporary as fault:
            raise connection.endpoint.error(f"reading {label} broke off: {fault}") from None
