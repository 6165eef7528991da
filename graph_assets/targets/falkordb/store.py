"""The Store interface on FalkorDB. Each query is atomic."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError, Problem
from graph_assets.plan.schema import Kind, Label, Scalar, Schema
from graph_assets.tables.elements import ALIAS, END_COLUMNS, ENDS, KEY, arrow_schema, conform, identity, mask
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.cypher.catalog import clashing_labels
from graph_assets.targets.cypher.dialect import mapped
from graph_assets.targets.cypher.projection import Projection, with_known_ends
from graph_assets.targets.cypher.storage import ID, LEDGER
from graph_assets.targets.falkordb import catalog
from graph_assets.targets.falkordb.catalog import Catalog
from graph_assets.targets.falkordb.connection import Connection
from graph_assets.targets.falkordb.dialect import FALKORDB, Rows
from graph_assets.targets.falkordb.matching import Group, groups
from graph_assets.targets.remote import Refusals, Store
from graph_assets.targets.remote.matching import missing_endpoint

_PAGE = 10_000  # Node ids.
_MARKER = f"(n:`{LEDGER}` {{{ID}: 'marker'}})"


class FalkorStore(Store):
    capabilities = Capabilities(
        200_000, refuses=True, checks_endpoints=True, keeps_dangling=False, shared=True, retypes=True
    )

    def __init__(self, connection: Connection) -> None:
        self._connection, self.sender = connection, connection.sender
        self.batch_rows = self.lookup_rows = connection.server.number("batch", 10_000, least=1)
        self._known: Catalog | None = None

    def schema(self) -> Schema:
        self._known = catalog.read(self._connection)
        return self._known.schema

    def define(self, old: Schema, new: Schema) -> None:
        self._known = catalog.define(self._connection, self._catalog(), new)

    def problems(self, schema: Schema) -> list[Problem]:
        problems = [
            Problem(str(label), f"FalkorDB takes no name that is empty or holds a backtick or a NUL, like {name!r}")
            for label in schema.labels
            for name in (label.name, *label.extra_labels, *label.types)
            if not name or "`" in name or "\0" in name
        ]
        return problems or clashing_labels(schema) + self._catalog().repeated_keys(schema, self._connection.read)

    def warnings(self, schema: Schema) -> list[str]:
        return [
            f"FalkorDB keeps the points of {name!r} of {label} to about a metre"
            for label in schema.labels
            for name, of in label.types.items()
            if of.scalar is Scalar.POINT
        ]

    def looks_up(self, label: Label, names: Sequence[str]) -> bool:
        return super().looks_up(label, names) or (list(names) == [ALIAS] and label.graph_wide)

    def look_up(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        if set(columns) & set(END_COLUMNS):
            self.schema()  # Another writer may have added the label of an endpoint.
        known = self._catalog(wanted)
        names = [name for name in columns if name not in wanted.column_names]
        projection, tables = Projection(known, label, names), [wanted[:0]]
        found = f"RETURN collect(i), collect({projection.expression})"

        def add(asked: pa.Table, rows: Rows, match: str) -> None:
            for places, values in self._connection.read(rows.query(f"{match} {found}"), rows=rows.values):
                tables.append(projection.beside(asked.take(pa.array(places, pa.int64())), values))

        if wanted.column_names == [ALIAS]:
            storage, rows = known.storage(label), Rows(len(wanted))
            alias = rows.cell(FALKORDB.to_values(wanted[ALIAS], storage.type_of(ALIAS)))
            add(wanted, rows, f"MATCH (n:{storage.indexed_label} {mapped({storage.field(ALIAS): alias})})")
        else:
            for group in self._storable(label, wanted):
                rows = Rows(len(group.table))
                add(group.table, rows, f"{group.match_ends(rows)} {group.match(group.key(rows))}")
        return pa.concat_tables(tables, promote_options="default")

    def scan(self, label: Label) -> Iterator[pa.Table]:
        """By ranges of the ids of nodes, or of the edges' sources."""
        known, fields = self.sender.call(self._catalog), arrow_schema(label)
        projection, storage = Projection(known, label, fields.names), known.storage(label)
        if label.kind is Kind.VERTEX:
            node, page = "n", f"MATCH {storage.every()} WHERE id(n) >= $start AND id(n) < $end"
        else:
            node, page = "a", f"MATCH (a) WHERE id(a) >= $start AND id(a) < $end WITH a MATCH {storage.every('a', 'b')}"

        def read(query: str, **parameters: Any) -> list[list[Any]]:
            return self.sender.call(partial(self._connection.read, query, **parameters))

        for first, last in read(f"MATCH {storage.every('a', 'b')} RETURN min(id({node})), max(id({node}))"):
            for start in range(first, last + 1, _PAGE) if first is not None else ():
                # Unless an edge itself is used, the server gives only one of several parallel ones.
                query = f"{page} RETURN collect({projection.expression}), count(n)"
                for found, _ in read(query, start=start, end=start + _PAGE):
                    if found:
                        yield with_known_ends(conform(projection.table(found), fields))

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        found = np.zeros(len(identities), bool)
        unknown = "any(name IN keys(n) WHERE NOT name IN $known AND NOT name STARTS WITH '~')"
        for group in self._storable(label, identities):
            rows, known = Rows(len(group.table)), [*label.types, *group.storage.key_names]
            match = f"{group.match_ends(rows)} {group.match(group.key(rows))}"
            query = rows.query(f"{match} WITH i, n WHERE {unknown} RETURN collect(i)")
            for [places] in self._connection.read(query, rows=rows.values, known=known):
                found[group.places[places]] = True
        return found

    def degrees(self, label: Label, keys: pa.Table) -> np.ndarray:
        counts = np.zeros(len(keys), np.int64)
        for group in self._storable(label, keys):
            rows = Rows(len(group.table))
            query = rows.query(f"{group.match(group.key(rows))} RETURN collect(i), collect(indegree(n) + outdegree(n))")
            for places, degrees in self._connection.read(query, rows=rows.values):
                counts[group.places[places]] = degrees
        return counts

    def markers(self) -> list[str]:
        return [name for [name] in self._connection.read(f"MATCH {_MARKER} RETURN n.name")]

    def set_marker(self, name: str, *, present: bool) -> None:
        self._connection.write(
            f"MERGE {_MARKER} SET n.name = $name" if present else f"MATCH {_MARKER} DELETE n", name=name
        )

    def put(self, change: Change) -> Refusals:
        label, puts = change.label, change.puts
        assert puts is not None
        refusals: Refusals = {}
        for group in groups(self._catalog(puts), label, puts):
            if group.storage.unkeyed:
                raise LoadError(f"the nodes of {label} have no key. Name one in the mapping.")
            if None not in group.ends:
                if label.kind is Kind.EDGE and not (change.new or label.by_endpoints):
                    self._delete_moved(group)
                group = _without(group, self._create(group, change.new))
                if len(group.table) and not change.new:
                    group = _without(group, self._update(group))
            if len(group.table) and group.ends:
                refusals |= self._missing_ends(group)
        return refusals

    def delete(self, label: Label, identities: pa.Table) -> None:
        for group in self._storable(label, identities.select(identity(label))):
            rows = Rows(len(group.table))
            self._write(rows, f"{group.match_ends(rows)} {group.match(group.key(rows))} DELETE n")

    def clear(self) -> None:
        self._connection.delete_graph()
        self._known = None

    def is_empty(self, schema: Schema) -> bool:
        count = partial(catalog.count, self._connection, Catalog())
        return not any(self.sender.call(partial(count, label)) for label in schema.of_kind(Kind.VERTEX))

    def close(self) -> None:
        self._connection.close()

    def _create(self, group: Group, new: bool) -> list[int]:
        """Those that are absent. MERGE would not do, for it cannot compare a key again."""
        storage, rows = group.storage, Rows(len(group.table))
        ends, key = group.match_ends(rows), group.key(rows)
        absent = "" if new else f"OPTIONAL {group.match(key, variable='old')} WITH * WHERE old IS NULL"
        labels = ":".join([storage.indexed_label, *map(FALKORDB.quoted, storage.label.extra_labels)])
        element = f":{labels} {mapped(key | storage.other_fields(group.table, rows, new=True))}"
        created = f"({element})" if storage.label.kind is Kind.VERTEX else f"(a)-[{element}]->(b)"
        return self._write(rows, f"{ends} {absent} CREATE {created} RETURN collect(i)")

    def _update(self, group: Group) -> list[int]:
        """Properties of which we know nothing stay."""
        rows = Rows(len(group.table))
        match = f"{group.match_ends(rows)} {group.match(group.key(rows))}"
        fields = group.storage.other_fields(group.table, rows, new=False)
        # A clause that removes several properties at once removes wrong ones in FalkorDB 4.16.
        full = {group.storage.field(name) for name in group.storage.label.types if not group.table[name].null_count}
        clauses = [f"SET n += {mapped({name: value for name, value in fields.items() if name in full})}"]
        clauses += [f"WITH * SET n.{name} = {value}" for name, value in fields.items() if name not in full]
        clauses += [f"WITH * SET n:{FALKORDB.quoted(name)}" for name in group.storage.label.extra_labels]
        return self._write(rows, f"{match} {' '.join(clauses)} RETURN collect(i)")

    def _delete_moved(self, group: Group) -> None:
        """An edge that has an id of its own may have had other endpoints."""
        rows = Rows(len(group.table))
        match = f"{group.match_ends(rows)} {group.match(group.key(rows), ends=('c', 'd'))}"
        self._write(rows, f"{match} WITH * WHERE c <> a OR d <> b DELETE n")

    def _missing_ends(self, group: Group) -> Refusals:
        """Of edges that could not be stored. The source is named if both are missing."""
        rows, with_source = Rows(len(group.table)), set()
        if group.ends[0]:
            query = rows.query(f"{group.match_end(0, rows)} RETURN collect(i)")
            with_source = {row for [found] in self._connection.read(query, rows=rows.values) for row in found}
        places = enumerate(group.places.tolist())
        return {place: missing_endpoint(group.table, row, int(row in with_source)) for row, place in places}

    def _write(self, rows: Rows, clauses: str) -> list[int]:
        """The rows that the clauses collect."""
        return [row for [found] in self._connection.write(rows.query(clauses), rows=rows.values) for row in found]

    def _storable(self, label: Label, identities: pa.Table) -> Iterator[Group]:
        """Without those that cannot be there: the graph lacks an end's label, or a key has a NUL."""
        names = [name for name in (KEY, *(key for _, key in ENDS)) if name in identities.column_names]
        kept = np.flatnonzero(~np.any([mask(pc.match_substring(identities[name], "\0")) for name in names], axis=0))
        found = groups(self._catalog(identities), label, identities.take(kept)) if len(kept) else ()
        return (replace(group, places=kept[group.places]) for group in found if None not in group.ends)

    def _catalog(self, elements: pa.Table | None = None) -> Catalog:
        """As last read, unless that lacks an endpoint label of these elements."""
        columns = [elements[name] for name, _ in ENDS if name in elements.column_names] if elements else []
        names = {name for column in columns for name in column.unique().to_pylist()}
        known = self._known
        if known is None or not all(known.schema.label(Kind.VERTEX, name) for name in names):
            known = self._known = catalog.read(self._connection)
        return known


def _without(group: Group, done: list[int]) -> Group:
    rest = np.delete(np.arange(len(group.table)), done)
    return replace(group, places=group.places[rest], table=group.table.take(rest))
