"""The Graph interface on Neo4j."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

import numpy as np
import pyarrow as pa

from graph_assets.errors import Problem
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.elements import END_COLUMNS, KEY, SOURCE_LABEL, TARGET_LABEL
from graph_assets.targets.base import Capabilities, Change, Graph
from graph_assets.targets.cypher.catalog import clashing_labels
from graph_assets.targets.neo4j import catalog, reading
from graph_assets.targets.neo4j.catalog import Catalog
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.locks import Locks
from graph_assets.targets.neo4j.new_edges import NewEdgeFilter
from graph_assets.targets.neo4j.writing import Write
from graph_assets.targets.remote.matching import answer, distinct

_LOOKUP_ROWS = 50_000


class Neo4jGraph(Graph):
    def __init__(self, connection: Connection) -> None:
        rows = connection.server.number("batch", 10_000, least=1)
        self.capabilities = Capabilities(
            rows, refuses=True, checks_endpoints=True, keeps_dangling=False, shared=True, counts=True, retypes=True
        )
        self._connection = connection
        self._locks = Locks(connection)
        self._new_edges = NewEdgeFilter()
        self._known: Catalog | None = None

    def schema(self) -> Schema:
        self._known = catalog.read(self._connection)
        return self._known.schema

    def define(self, schema: Schema) -> None:
        self._locks.prepare()
        self._known = catalog.define(self._connection, self._catalog(), schema)

    def problems(self, schema: Schema) -> list[Problem]:
        problems = [
            Problem(str(label), f"Neo4j takes no name that is empty or holds a NUL, like {name!r}")
            for label in schema.labels
            for name in (label.name, *label.extra_labels, *label.types)
            if not name or "\0" in name
        ]
        return problems + clashing_labels(schema) + self._catalog().repeated_keys(schema, self._connection.rows)

    def lock(self) -> AbstractContextManager[None]:
        return self._locks.lock()

    def find(self, label: Label, wanted: pa.Table, columns: Sequence[str] = ()) -> pa.Table:
        if set(columns) & set(END_COLUMNS):
            self.schema()  # Another writer may have added the label of an endpoint.
        known, rows = self._catalog([wanted], internal=label.internal), distinct(wanted)
        batches = (rows.slice(start, _LOOKUP_ROWS) for start in range(0, len(rows), _LOOKUP_ROWS))
        found = (table for each in batches for table in reading.look_up(self._connection, known, label, each, columns))
        return answer(label, wanted, columns, found)

    def scan(self, label: Label, where: Mapping[str, str] | None = None) -> Iterator[pa.Table]:
        return reading.scan(self._connection, self._catalog(internal=label.internal), label, where or {})

    def count(self, label: Label) -> int:
        return self._connection.rows(f"MATCH {catalog.every(label)} RETURN count(n)")[0][0]

    def degrees(self, label: Label, keys: pa.Array) -> np.ndarray:
        ends = "COUNT { (n)-->() } + COUNT { (n)<--() }"
        return reading.evaluate(self._connection, self._catalog(), label, pa.table({KEY: keys}), ends)

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        known = self._catalog([identities])
        others = "size([name IN keys(n) WHERE NOT name IN $known AND NOT name STARTS WITH '~'])"
        names = [*label.types, *known.storage(label).key_names]
        return reading.evaluate(self._connection, known, label, identities, others, known=names) > 0

    def write(self, changes: Iterable[Change]) -> pa.Table | None:
        changes = [change for change in changes if change.puts or change.deletes]
        if not changes:
            return None
        known = self._catalog([table for change in changes for table in (change.puts, change.deletes) if table])
        return Write(self._connection, self._locks, self._new_edges, known, changes).run()

    def clear(self) -> None:
        if not self._locks.is_held:  # Deleting the node that we have locked ourselves would wait for ever.
            self._locks.remove()
        catalog.clear(self._connection, keep_locks=self._locks.is_held)
        self._known = None

    def _catalog(self, tables: Sequence[pa.Table] = (), *, internal: bool = False) -> Catalog:
        """As last read, unless that lacks an endpoint label of these tables."""
        if internal:
            return Catalog()
        columns = [
            table[name] for table in tables for name in (SOURCE_LABEL, TARGET_LABEL) if name in table.column_names
        ]
        names = {name for column in columns for name in column.unique().to_pylist()}
        if self._known is None or not all(self._known.schema.label(Kind.VERTEX, name) for name in names):
            self._known = catalog.read(self._connection)
        return self._known
