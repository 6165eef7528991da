"""The schema: ours is kept whole in one node, and that of others' labels is told from their data."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from graph_assets import formats
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import ALIAS
from graph_assets.tables.ledger import digest
from graph_assets.targets.neo4j.connection import Connection
from graph_assets.targets.neo4j.cypher import quoted
from graph_assets.targets.neo4j.layout import ID, LEDGER, Layout

_log = logging.getLogger(__name__)
_OURS = "graph_assets_"  # Starts the names of the constraints and indexes that we made.
LEDGER_CONSTRAINT = f"{_OURS}ledger"
_NODE = f"(n:{quoted(LEDGER)} {{{ID}: 'schema'}})"
_SCALARS = {
    "STRING": Scalar.TEXT,
    "BOOLEAN": Scalar.BOOLEAN,
    "INTEGER": Scalar.INT64,
    "FLOAT": Scalar.DOUBLE,
    "ZONED DATETIME": Scalar.INSTANT,
    "LOCAL DATETIME": Scalar.DATETIME,
    "POINT4326": Scalar.POINT,
}


@dataclass
class Catalog:
    schema: Schema = field(default_factory=Schema)
    foreign: dict[str, list[str]] = field(default_factory=dict)  # By str(label); see Layout.
    unkeyed: list[str] = field(default_factory=list)
    version: int = 1

    def layout(self, label: Label) -> Layout:
        return Layout(label, self.foreign.get(str(label), ()), str(label) in self.unkeyed)


def read(connection: Connection) -> Catalog:
    [[stored, labels, types]] = connection.rows(
        f"RETURN COLLECT {{ MATCH {_NODE} RETURN n.json }}, COLLECT {{ CALL db.labels() YIELD label RETURN label }},"
        " COLLECT { CALL db.relationshipTypes() YIELD relationshipType RETURN relationshipType }"
    )
    catalog = formats.from_json(Catalog, stored[0]) if stored else Catalog()
    formats.check_version(catalog.version, connection.endpoint.name)
    extra = {name for label in catalog.schema.labels for name in label.extra_labels}
    present = [Label(Kind.VERTEX, name) for name in labels if name not in extra]
    present += [Label(Kind.EDGE, name) for name in types]
    strange = [each for each in present if not each.internal and catalog.schema.label(each.kind, each.name) is None]
    if strange or catalog.unkeyed:
        unique = _unique_properties(connection)
        strange += [each for each in present if str(each) in catalog.unkeyed and unique[each.name]]
        for label in strange:
            _tell(connection, catalog, label, unique[label.name])
    if strange and not stored and connection.rows("MATCH (n:!%) RETURN 1 LIMIT 1"):
        _log.warning(
            "%s has nodes without a label. They and their relationships are left out.", connection.endpoint.name
        )
    return catalog


def define(connection: Connection, old: Catalog, schema: Schema) -> Catalog:
    kept = set(map(str, schema.labels))
    for label in old.schema.labels:
        if str(label) not in kept:
            _delete_all(connection, every(label))
        elif new := schema.label(label.kind, label.name):
            _relabel(connection, label, new)
    foreign = {name: names for name, names in old.foreign.items() if name in kept}
    catalog = Catalog(schema, foreign, [name for name in old.unkeyed if name in kept], formats.VERSION)
    wanted = _indexes(catalog)
    present = _index_names(connection)
    for name, kind in present.items():
        if name.startswith(_OURS) and name not in (*wanted, LEDGER_CONSTRAINT):
            connection.rows(f"DROP {kind} {quoted(name)} IF EXISTS")
    if missing := [statement for name, statement in wanted.items() if name not in present]:
        connection.together(missing)
        connection.rows("CALL db.awaitIndexes(86400)")
    connection.rows(f"MERGE {_NODE} SET n.json = $json", json=formats.to_json(catalog))
    return catalog


def clear(connection: Connection, *, keep_locks: bool) -> None:
    """The ledger goes first: if this is cut short, no progress speaks for rows that are gone."""
    _delete_all(connection, f"(n:{quoted(LEDGER)} WHERE n.lock IS NULL)")
    _delete_all(connection, "()-[n]->()")
    _delete_all(connection, f"(n:!{quoted(LEDGER)})")
    names = _index_names(connection).items()
    spared = LEDGER_CONSTRAINT if keep_locks else None
    connection.together([f"DROP {kind} {quoted(name)} IF EXISTS" for name, kind in names if name != spared])


def every(label: Label, source: str = "", target: str = "") -> str:
    """A pattern for each element `n` of a label."""
    element = f"n:{quoted(label.name)}"
    return f"({element})" if label.kind is Kind.VERTEX else f"({source})-[{element}]->({target})"


def _delete_all(connection: Connection, pattern: str) -> None:
    connection.rows(f"MATCH {pattern} CALL (n) {{ DETACH DELETE n }} IN TRANSACTIONS OF 10000 ROWS")


def _relabel(connection: Connection, old: Label, new: Label) -> None:
    """Give the stored nodes the extra labels that their label now has."""
    clauses = [f"SET n:{quoted(name)}" for name in new.extra_labels if name not in old.extra_labels]
    clauses += [f"REMOVE n:{quoted(name)}" for name in old.extra_labels if name not in new.extra_labels]
    if clauses:
        connection.rows(f"MATCH {every(old)} CALL (n) {{ {' '.join(clauses)} }} IN TRANSACTIONS OF 10000 ROWS")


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

    for layout in map(catalog.layout, catalog.schema.labels):
        label = layout.label
        if layout.key_names and not label.by_endpoints:
            kind = "CONSTRAINT" if label.kind is Kind.VERTEX else "INDEX"
            add(kind, label, [f"n.{quoted(name)}" for name in layout.key_names])
        if label.kind is Kind.VERTEX and label.graph_wide:
            add("INDEX", label, [f"n.{layout.field(ALIAS)}"])
    for index in catalog.schema.indexes:
        if indexed := catalog.schema.label(index.kind, index.label):
            properties = [f"n.{catalog.layout(indexed).field(name)}" for name in index.fields]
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


def _tell(connection: Connection, catalog: Catalog, label: Label, unique: list[list[str]]) -> None:
    """Add a label that somebody else wrote. This reads all its elements."""
    seen = defaultdict(set)
    for name, described in connection.rows(
        f"MATCH {every(label)} UNWIND keys(n) AS name WITH name, n[name] AS value"
        " RETURN DISTINCT name, valueType(value) + CASE WHEN value IS :: POINT THEN toString(value.srid) ELSE '' END"
    ):
        if not name.startswith("~"):
            seen[name].add(described.replace(" NOT NULL", ""))
    label = replace(label, properties=tuple(Property(name, _type(seen[name])) for name in sorted(seen)))
    catalog.unkeyed = [name for name in catalog.unkeyed if name != str(label)]
    usable = [
        names
        for names in unique
        if all(len(seen[n]) == 1 and seen[n] <= _SCALARS.keys() - {"POINT4326"} for n in names)
    ]
    if label.kind is Kind.EDGE:
        ends = connection.rows(f"MATCH {every(label, 'a', 'b')} RETURN DISTINCT labels(a), labels(b)")
        shared = (set.intersection(*(set(each[side]) for each in ends)) if ends else set() for side in (0, 1))
        source, target = (min(names, default=None) for names in shared)
        label = replace(label, by_endpoints=True, source=source, target=target)
    elif usable:
        label = replace(label, key=tuple(usable[0]))
    else:
        label = replace(label, id_type=TEXT)
        catalog.unkeyed.append(str(label))
    catalog.foreign[str(label)] = list(label.types)
    catalog.schema = catalog.schema.with_label(label)


def _type(described: set[str]) -> Type:
    """From what `valueType` says of a property's values. Whatever we have no type for is read as text."""
    names = {re.sub(r"^LIST<(.*)>$", r"\1", each) for each in described} - {"NOTHING"}
    scalars = {_SCALARS.get(name, Scalar.TEXT) for name in names}
    if scalars == {Scalar.INT64, Scalar.DOUBLE}:
        scalars = {Scalar.DOUBLE}
    many = any(each.startswith("LIST") for each in described)
    return Type(scalars.pop() if len(scalars) == 1 else Scalar.TEXT, Cardinality.LIST if many else Cardinality.SINGLE)
