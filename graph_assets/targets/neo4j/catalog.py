"""Reading and defining the schema, with its constraints and indexes."""

import logging
import re
from collections import defaultdict
from dataclasses import replace

from graph_assets import formats
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Scalar, Schema, Type
from graph_assets.tables.elements import ALIAS
from graph_assets.tables.ledger import digest
from graph_assets.targets.cypher import catalog as shared
from graph_assets.targets.cypher.catalog import SCHEMA_NODE
from graph_assets.targets.cypher.storage import LEDGER, LabelStorage
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.dialect import NEO4J, quoted

_log = logging.getLogger(__name__)
_OURS = "graph_assets_"  # Starts the names of the constraints and indexes that we made.
LEDGER_CONSTRAINT = f"{_OURS}ledger"
_OTHERS_INDEXES = (
    "SHOW RANGE INDEXES YIELD name, entityType, labelsOrTypes, properties, owningConstraint"
    f" WHERE entityType = 'NODE' AND owningConstraint IS NULL AND NOT name STARTS WITH '{_OURS}'"
    " RETURN labelsOrTypes, properties"
)
_SCALARS = {
    "STRING": Scalar.TEXT,
    "BOOLEAN": Scalar.BOOLEAN,
    "INTEGER": Scalar.INT64,
    "FLOAT": Scalar.DOUBLE,
    "ZONED DATETIME": Scalar.INSTANT,
    "LOCAL DATETIME": Scalar.DATETIME,
    "DATE": Scalar.DATE,
    "POINT4326": Scalar.POINT,
}


class Catalog(shared.Catalog):
    dialect = NEO4J


def read(connection: Connection) -> Catalog:
    [[stored, labels, types]] = connection.rows(
        f"RETURN COLLECT {{ MATCH {SCHEMA_NODE} RETURN n.json }},"
        " COLLECT { CALL db.labels() YIELD label RETURN label },"
        " COLLECT { CALL db.relationshipTypes() YIELD relationshipType RETURN relationshipType }"
    )
    catalog = formats.from_json(Catalog, stored[0]) if stored else Catalog()
    formats.check_version(catalog.version, connection.server.name)
    unlisted = catalog.unknown(labels, types)
    if unlisted or catalog.unkeyed:
        unique = _unique_properties(connection)
        present = (Label(Kind.VERTEX, name) for name in labels)
        unlisted += [each for each in present if str(each) in catalog.unkeyed and unique[each.name]]
        for label in unlisted:
            _infer_label(connection, catalog, label, unique[label.name])
    if unlisted and not stored and connection.rows("MATCH (n:!%) RETURN 1 LIMIT 1"):
        _log.warning("%s has nodes without a label. They and their relationships are left out.", connection.server.name)
    return catalog


def define(connection: Connection, old: Catalog, schema: Schema) -> Catalog:
    kept = set(map(str, schema.labels))
    for label in old.schema.labels:
        if str(label) not in kept:
            _delete_all(connection, every(label))
        elif clauses := old.storage(label).relabelling(schema.label(label.kind, label.name) or label):
            connection.rows(f"MATCH {every(label)} CALL (n) {{ {clauses} }} IN TRANSACTIONS OF 10000 ROWS")
    catalog = old.with_schema(schema)
    for [name], properties in connection.rows(_OTHERS_INDEXES):
        # A label that others have indexed is theirs, even before it has nodes.
        theirs = schema.label(Kind.VERTEX, name)
        if theirs and list(theirs.key) == properties and old.schema.label(Kind.VERTEX, name) is None:
            catalog = replace(catalog, foreign=catalog.foreign | {str(theirs): []})
    wanted = _indexes(catalog)
    present = _index_names(connection)
    for name, kind in present.items():
        if name.startswith(_OURS) and name not in (*wanted, LEDGER_CONSTRAINT):
            connection.rows(f"DROP {kind} {quoted(name)} IF EXISTS")
    if missing := [statement for name, statement in wanted.items() if name not in present]:
        connection.together(missing)
        connection.rows("CALL db.awaitIndexes(86400)")
    connection.rows(f"MERGE {SCHEMA_NODE} SET n.json = $json", json=formats.to_json(catalog))
    return catalog


def clear(connection: Connection, *, keep_locks: bool) -> None:
    """Delete everything. The ledger goes first, so that a crash leaves no checkpoint for rows that are gone."""
    _delete_all(connection, f"(n:{quoted(LEDGER)} WHERE n.lock IS NULL)")
    _delete_all(connection, "()-[n]->()")
    _delete_all(connection, f"(n:!{quoted(LEDGER)})")
    names = _index_names(connection).items()
    spared = LEDGER_CONSTRAINT if keep_locks else None
    connection.together([f"DROP {kind} {quoted(name)} IF EXISTS" for name, kind in names if name != spared])


def every(label: Label, source: str = "", target: str = "") -> str:
    return LabelStorage(NEO4J, label).every(source, target)


def _delete_all(connection: Connection, pattern: str) -> None:
    connection.rows(f"MATCH {pattern} CALL (n) {{ DETACH DELETE n }} IN TRANSACTIONS OF 10000 ROWS")


def _index_names(connection: Connection) -> dict[str, str]:
    indexes = connection.rows("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name")
    constraints = connection.rows("SHOW CONSTRAINTS YIELD name")
    return {name: "INDEX" for [name] in indexes} | {name: "CONSTRAINT" for [name] in constraints}


def _indexes(catalog: Catalog) -> dict[str, str]:
    """The statement for each constraint and index, by a name that stands for its definition."""
    statements = {}

    def add(kind: str, label: Label, properties: list[str]) -> None:
        listed = ", ".join(properties)
        rule = {"CONSTRAINT": f"REQUIRE ({listed}) IS UNIQUE", "INDEX": f"ON ({listed})"}.get(
            kind, f"ON EACH [{listed}]"
        )
        subject = every(label)
        name = _OURS + digest(kind, subject, rule)[:16]
        statements[name] = f"CREATE {kind} {name} IF NOT EXISTS FOR {subject} {rule}"

    for storage in map(catalog.storage, catalog.schema.labels):
        label = storage.label
        if storage.key_names and not label.by_endpoints:
            # A constraint on others' nodes could break their writes, or clash with their own index.
            ours = label.kind is Kind.VERTEX and not label.inferred
            kind = "CONSTRAINT" if ours else "INDEX"
            add(kind, label, [f"n.{quoted(name)}" for name in storage.key_names])
        if label.kind is Kind.VERTEX and label.graph_wide:
            add("INDEX", label, [f"n.{storage.field(ALIAS)}"])
    for index in catalog.schema.indexes:
        if indexed := catalog.schema.label(index.kind, index.label):
            properties = [f"n.{catalog.storage(indexed).field(name)}" for name in index.fields]
            if size := indexed.types.get(index.fields[0], TEXT).dimensions:
                name = f"{_OURS}{index.name}_{size}"  # Readable, because a search has to name it.
                options = f"{{indexConfig: {{`vector.dimensions`: {size}, `vector.similarity_function`: 'cosine'}}}}"
                subject = f"FOR {every(indexed)} ON ({properties[0]})"
                statements[name] = f"CREATE VECTOR INDEX {quoted(name)} IF NOT EXISTS {subject} OPTIONS {options}"
            else:
                add("FULLTEXT INDEX" if index.method == "search" else "INDEX", indexed, properties)
    return statements


def _unique_properties(connection: Connection) -> dict[str, list[list[str]]]:
    """By node label, the properties of each uniqueness or key constraint."""
    unique = defaultdict(list)
    query = "SHOW CONSTRAINTS YIELD name, type, entityType, labelsOrTypes, properties ORDER BY name"
    for _, kind, entity, [label], properties in connection.rows(query):
        if entity == "NODE" and kind.endswith(("UNIQUENESS", "KEY")):
            unique[label].append(properties)
    return unique


def _infer_label(connection: Connection, catalog: Catalog, label: Label, unique: list[list[str]]) -> None:
    """Add a label that somebody else wrote. This reads all its elements."""
    seen = defaultdict(set)
    for name, described in connection.rows(
        f"MATCH {every(label)} UNWIND keys(n) AS name WITH name, n[name] AS value"
        " RETURN DISTINCT name, valueType(value) + CASE WHEN value IS :: POINT THEN toString(value.srid) ELSE '' END"
    ):
        seen[name].add(_type(described.replace(" NOT NULL", "")))
    ends = f"MATCH {every(label, 'a', 'b')} RETURN DISTINCT labels(a), labels(b)"
    catalog.adopt(label, seen, unique, connection.rows(ends) if label.kind is Kind.EDGE else ())


def _type(described: str) -> Type | None:
    """From what `valueType` says of a value."""
    if not (items := re.fullmatch("LIST<(.*)>", described)):
        return Type(_SCALARS[described]) if described in _SCALARS else None
    return shared.EMPTY_LIST if items[1] == "NOTHING" else Type(_SCALARS.get(items[1], Scalar.TEXT), Cardinality.LIST)
