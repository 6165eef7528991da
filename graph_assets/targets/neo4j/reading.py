"""Queries that read elements, and their answers as tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Label
from graph_assets.tables.elements import arrow_schema, conform, identity
from graph_assets.targets.cypher.projection import Projection, with_known_ends
from graph_assets.targets.neo4j.catalog import Catalog, every
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.dialect import NEO4J, ROWS, Parameters
from graph_assets.targets.neo4j.statements import identified
from graph_assets.targets.remote import Temporary

_PAGE_ROWS = 10_000


def look_up(
    connection: Connection, catalog: Catalog, label: Label, wanted: pa.Table, columns: Sequence[str]
) -> Iterator[pa.Table]:
    """The elements that equal one of these distinct rows, with the rows' columns and `columns`."""
    if set(wanted.column_names) != set(identity(label)):
        yield from _having(connection, catalog, label, wanted, columns)
        return
    names = [name for name in columns if name not in wanted.column_names]
    projection = Projection(catalog, label, names)
    for rows, ends in catalog.by_endpoint_labels(wanted):
        group, parameters = wanted.take(rows), Parameters()
        if None in ends:
            continue
        match = identified(catalog.storage(label), ends, group, parameters)
        query = f"{ROWS} {match} RETURN collect(i), collect({projection.expression if names else 'null'})"
        [[places, found]] = connection.rows(query, **parameters)
        yield projection.beside(group.take(pa.array(places, pa.int64())), found)


def evaluate(
    connection: Connection, catalog: Catalog, label: Label, identities: pa.Table, expression: str, /, **given: object
) -> np.ndarray:
    """A whole-number expression of each of these elements, which it calls `n`. 0 for one that is absent."""
    values = np.zeros(len(identities), np.int64)
    for group, ends in catalog.by_endpoint_labels(identities):
        for start in range(0, len(group) if None not in ends else 0, _PAGE_ROWS):
            rows, parameters = group[start : start + _PAGE_ROWS], Parameters(given)
            match = identified(catalog.storage(label), ends, identities.take(rows), parameters)
            query = f"{ROWS} {match} RETURN collect(i), collect({expression})"
            [[places, found]] = connection.rows(query, **parameters)
            values[rows[places]] = found
    return values


def _having(
    connection: Connection, catalog: Catalog, label: Label, wanted: pa.Table, columns: Sequence[str]
) -> Iterator[pa.Table]:
    """With IN, a property that has no index costs one pass over the label, not one for each row."""
    storage, [name] = catalog.storage(label), wanted.column_names
    projection, of = Projection(catalog, label, [name, *columns]), storage.type_of(name)
    condition = f"n.{storage.field(name)} IN [value IN $values | {NEO4J.written('value', of)}]"
    query = f"MATCH {every(label, 'a', 'b')} WHERE {condition} RETURN collect({projection.expression})"
    [[found]] = connection.rows(query, values=NEO4J.to_values(wanted[name], of))
    if found:
        yield projection.table(found)


def scan(connection: Connection, catalog: Catalog, label: Label, where: Mapping[str, str]) -> Iterator[pa.Table]:
    """One query, fetched a page at a time. Only its start can be retried."""
    fields, storage, parameters = arrow_schema(label), catalog.storage(label), Parameters()
    projection = Projection(catalog, label, fields.names)
    conditions = " AND ".join(f"{storage.read('n', name)} = {parameters.add(value)}" for name, value in where.items())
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
        table = with_known_ends(conform(projection.table(page), fields))
        if len(table):
            yield table
        try:
            page = next(rest, [])
        except Temporary as fault:
            raise connection.server.error(f"reading {label} broke off: {fault}") from None
