"""Reading and defining the schema, with its indexes."""

import time
from collections import defaultdict

from graph_assets import formats
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Scalar, Schema, Type
from graph_assets.tables.elements import ALIAS
from graph_assets.targets.cypher import catalog as shared
from graph_assets.targets.cypher.catalog import SCHEMA_NODE
from graph_assets.targets.falkordb.connection import Connection
from graph_assets.targets.falkordb.dialect import FALKORDB
from graph_assets.targets.falkordb.matching import DIGEST, needs_digests

_SCALARS = {
    "String": Scalar.TEXT,
    "Boolean": Scalar.BOOLEAN,
    "Integer": Scalar.INT64,
    "Float": Scalar.DOUBLE,
    "Date": Scalar.DATE,
    "Point": Scalar.POINT,
}

Index = tuple[Kind, str, str, str]  # The label's kind and name, the stored property, and RANGE, FULLTEXT or VECTOR.


class Catalog(shared.Catalog):
    dialect = FALKORDB


def read(connection: Connection) -> Catalog:
    stored = connection.read(f"MATCH {SCHEMA_NODE} RETURN n.json")
    catalog = formats.from_json(Catalog, stored[0][0]) if stored else Catalog()
    formats.check_version(catalog.version, connection.server.name)
    strange = catalog.unknown(connection.names("db.labels"), connection.names("db.relationshipTypes"))
    strange += [Label(Kind.VERTEX, each.name) for each in catalog.schema.labels if str(each) in catalog.unkeyed]
    # The server goes on listing a label whose elements are gone.
    for label in (each for each in strange if "`" not in each.name and count(connection, catalog, each)):
        unique = _unique_properties(connection, label)
        if unique or str(label) not in catalog.unkeyed:
            _infer_label(connection, catalog, label, unique)
    return catalog


def count(connection: Connection, catalog: Catalog, label: Label) -> int:
    return sum(each for [each] in connection.read(f"MATCH {catalog.storage(label).every()} RETURN count(n)"))


def define(connection: Connection, old: Catalog, schema: Schema) -> Catalog:
    for label in old.schema.labels:
        storage, new = old.storage(label), schema.label(label.kind, label.name)
        if clauses := storage.relabelling(new) if new else "DELETE n":
            connection.write(f"MATCH {storage.every()} {clauses}")
    catalog = old.with_schema(schema)
    before, wanted, present = _indexes(old), _indexes(catalog), _stored_indexes(connection)
    for index in [each for each in before if each in present and before[each] != wanted.get(each)]:
        connection.write(f"DROP {_subject(index)}")
        del present[index]
    for index, options in wanted.items():
        if index not in present:
            connection.write(f"CREATE {_subject(index)} {options}")
    while not all(_stored_indexes(connection).values()):  # Until then, each lookup would scan its label.
        time.sleep(0.05)
    connection.write(f"MERGE {SCHEMA_NODE} SET n.json = $json", json=formats.to_json(catalog))
    return catalog


def _indexes(catalog: Catalog) -> dict[Index, str]:
    """Each with its options."""
    wanted: dict[Index, str] = {}
    for storage in map(catalog.storage, catalog.schema.labels):
        label = storage.label
        names = [] if label.by_endpoints else [*storage.key_names, *[DIGEST] * needs_digests(storage)]
        names += [ALIAS] * (label.kind is Kind.VERTEX and label.graph_wide)
        wanted |= {(label.kind, label.name, name, "RANGE"): "" for name in names}
    for index in catalog.schema.indexes:
        for name in index.fields if (indexed := catalog.schema.label(index.kind, index.label)) else ():
            assert indexed is not None
            size = indexed.types.get(name, TEXT).dimensions
            method = "VECTOR" if size else "FULLTEXT" if index.method == "search" else "RANGE"
            options = f"OPTIONS {{dimension: {size}, similarityFunction: 'cosine'}}" if size else ""
            wanted[index.kind, index.label, catalog.storage(indexed).field(name).strip("`"), method] = options
    return wanted


def _subject(index: Index) -> str:
    kind, label, name, method = index
    pattern = Catalog().storage(Label(kind, label)).every()
    return f"{method.removeprefix('RANGE')} INDEX FOR {pattern} ON (n.{FALKORDB.quoted(name)})"


def _stored_indexes(connection: Connection) -> dict[Index, bool]:
    """Whether each is ready."""
    rows = connection.read(
        "CALL db.indexes() YIELD entitytype, label, types, status RETURN entitytype, label, types, status"
    )
    return {
        (Kind.VERTEX if entity == "NODE" else Kind.EDGE, label, name, method): status == "OPERATIONAL"
        for entity, label, types, status in rows
        for name, methods in types.items()
        for method in methods
    }


def _unique_properties(connection: Connection, label: Label) -> list[list[str]]:
    query = (
        "CALL db.constraints() YIELD type, label, properties, entitytype, status WHERE type = 'UNIQUE'"
        " AND label = $name AND entitytype = 'NODE' AND status = 'OPERATIONAL' RETURN properties"
    )
    return sorted(each for [each] in connection.read(query, name=label.name)) if label.kind is Kind.VERTEX else []


def _infer_label(connection: Connection, catalog: Catalog, label: Label, unique: list[list[str]]) -> None:
    """Add a label that somebody else wrote. This reads all its elements."""
    storage, seen = catalog.storage(label), defaultdict[str, set[Type | None]](set)
    for name, kind, item in connection.read(
        f"MATCH {storage.every()} WITH properties(n) AS values"
        " UNWIND keys(values) AS name WITH name, values[name] AS value"
        " UNWIND CASE WHEN typeOf(value) = 'List' AND value <> [] THEN value ELSE [null] END AS item"
        " RETURN DISTINCT name, typeOf(value), typeOf(item)"
    ):
        if "`" in name:
            continue
        if kind == "Vectorf32":
            field = f"n.{FALKORDB.quoted(name)}"
            [[one]] = connection.read(
                f"MATCH {storage.every()} WHERE typeOf({field}) = '{kind}' RETURN {field} LIMIT 1"
            )
            seen[name].add(Type(Scalar.FLOAT, Cardinality.LIST, dimensions=len(one)))
        elif kind == "List":
            items = Type(_SCALARS.get(item, Scalar.TEXT), Cardinality.LIST)
            seen[name].add(shared.EMPTY_LIST if item == "Null" else items)
        else:
            seen[name].add(Type(_SCALARS[kind]) if kind in _SCALARS else None)
    ends = f"MATCH {storage.every('a', 'b')} RETURN DISTINCT labels(a), labels(b)"
    catalog.adopt(label, seen, unique, connection.read(ends) if label.kind is Kind.EDGE else ())
