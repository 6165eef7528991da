"""A Ladybug database, for Cypher queries without a server."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import ladybug
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.exports.frames import readable, table_schema
from graph_assets.exports.names import distinct
from graph_assets.exports.padded import PaddedGraph, label_pairs
from graph_assets.plan.schema import Kind, Label, Scalar, Type
from graph_assets.tables.elements import ALIAS, KEY, SOURCE_LABEL, TARGET_LABEL, numeric_arrow_type
from graph_assets.targets.base import Graph

_log = logging.getLogger(__name__)
_MEMORY = 1 << 30  # Left alone, Ladybug takes 80% of the machine's.
_RESERVED = ("_id", "_label", "_src", "_dst", "_direction", "_length", "_nodes", "_rels", "_row_offset", "*")
_TYPES = {Scalar.TEXT: "STRING", Scalar.DECIMAL: "STRING", Scalar.INSTANT: "TIMESTAMP_TZ", Scalar.DATETIME: "TIMESTAMP"}
_TYPES |= {Scalar.POINT: "STRUCT(latitude DOUBLE, longitude DOUBLE)"}  # The other types are named like ours.


def write_ladybug(graph: Graph, path: Path) -> None:
    padded = PaddedGraph(graph)
    try:
        with ladybug.Database(path, buffer_pool_size=_MEMORY) as database, ladybug.Connection(database) as connection:
            _fill(Tables(connection, Names([*padded.vertices, *padded.edges])), padded)
    except RuntimeError as error:
        raise LoadError(f"Ladybug failed: {error}") from error


def _fill(tables: "Tables", padded: PaddedGraph) -> None:
    for label in padded.vertices:
        tables.create(label)
        for table in padded.scan(label):
            tables.copy(label, table)
    for label in padded.edges:
        tables.create(label, padded.pairs(label))
        for table in padded.scan(label):
            for pair, edges in by_label_pair(table):
                tables.copy(label, edges, pair)


def by_label_pair(edges: pa.Table) -> Iterator[tuple[tuple[str, str], pa.Table]]:
    """The edges between each pair of labels, without the columns that name those."""
    pairs = label_pairs(edges)
    for source, target in pairs:
        between = (pc.field(SOURCE_LABEL) == source) & (pc.field(TARGET_LABEL) == target)
        rows = edges.filter(between) if len(pairs) > 1 else edges
        yield (source, target), rows.drop_columns([SOURCE_LABEL, TARGET_LABEL])


class Names:
    """What labels and properties are called in Ladybug, which ignores letter case and reserves some names."""

    def __init__(self, labels: Sequence[Label], own_prefix: str = "~") -> None:
        """`own_prefix` starts the names of the key and the alias."""
        self._own = {name: own_prefix + name[1:] for name in (KEY, ALIAS)}
        self._tables = dict(zip(map(str, labels), distinct(label.name for label in labels), strict=True))
        self._properties = {}
        for label in labels:
            reserved = (*_RESERVED, *self._own.values(), *(("from", "to") if label.kind is Kind.EDGE else ()))
            self._properties[str(label)] = dict(zip(label.types, distinct(label.types, reserved), strict=True))

    def table(self, label: Label) -> str:
        return self._tables[str(label)]

    def properties(self, label: Label) -> dict[str, str]:
        return {name: self._properties[str(label)][name] for name in label.types}

    def columns(self, label: Label) -> dict[str, str]:
        """Ladybug's name and type of each column, but for an edge's endpoints."""
        own = {self._own[each.name]: str(each.type).upper() for each in table_schema(label) if each.name in self._own}
        return own | {shown: _type(label.types[name]) for name, shown in self.properties(label).items()}


class Tables:
    """A table for each label. Each COPY commits by itself, for inside a transaction it is not reliable."""

    def __init__(self, connection: ladybug.Connection, names: Names) -> None:
        self._connection, self._names = connection, names
        self._nodes: dict[str, str] = {}

    def create(self, label: Label, pairs: Sequence[tuple[str, str]] = ()) -> None:
        """`pairs` are the labels that an edge label joins. Without any, stored or declared, it can have no table."""
        table, types, nodes = self._names.table(label), self._names.columns(label), self._nodes
        for old, new in [(label.name, table), *self._names.properties(label).items()]:
            if old != new:
                _log.warning("%r of %s is named %r in Ladybug, where its own name is taken", old, label, new)
        columns = [f"{quoted(name)} {of}" for name, of in types.items()]
        if label.kind is Kind.VERTEX:
            nodes[label.name] = table
            columns.append(f"PRIMARY KEY ({quoted(next(iter(types)))})")
            self._connection.execute(f"CREATE NODE TABLE {quoted(table)} ({', '.join(columns)})")
            return
        declared = [(label.source, label.target)] if label.source in nodes and label.target in nodes else []
        if ends := [f"FROM {quoted(nodes[str(a)])} TO {quoted(nodes[str(b)])}" for a, b in pairs or declared]:
            self._connection.execute(f"CREATE REL TABLE {quoted(table)} ({', '.join([*ends, *columns])})")

    def copy(self, label: Label, elements: pa.Table, pair: tuple[str, str] | None = None) -> None:
        """Edges are those of one `pair` of labels, and their endpoints must have been copied."""
        if not len(elements):
            return
        rows, between = readable(elements, label), ""
        if pair:
            rows = rows.drop_columns([SOURCE_LABEL, TARGET_LABEL])
            between = f"(from={_string(self._nodes[pair[0]])}, to={_string(self._nodes[pair[1]])})"
        rows = numbered(rows)
        self._connection.execute(f"COPY {quoted(self._names.table(label))} FROM $rows {between}", {"rows": rows})


def numbered(rows: pa.Table) -> pa.Table:
    """As Ladybug scans it: in one piece, with the columns c0, c1 and so on."""
    return rows.rename_columns([f"c{number}" for number in range(rows.num_columns)]).combine_chunks()


def _type(of: Type) -> str:
    decimal = pa.types.is_decimal(numeric_arrow_type(of.element))
    name = f"DECIMAL({of.precision}, {of.scale or 0})" if decimal else _TYPES.get(of.scalar, of.scalar.upper())
    return f"{name}[]" if of.many else name


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
