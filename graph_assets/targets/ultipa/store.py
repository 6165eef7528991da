"""Elements in and out of a graphset."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from ultipa.proto import ultipa_pb2 as pb

from graph_assets.errors import Problem
from graph_assets.plan.schema import TEXT, Kind, Label, Schema
from graph_assets.tables.elements import ALIAS, END_COLUMNS, ENDS, KEY, arrow_schema, conform, identity
from graph_assets.tables.ledger import Cause
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.remote import Refusals, Refused, Sender, ServerUrl, Store
from graph_assets.targets.remote.store import MARKER
from graph_assets.targets.ultipa import catalog
from graph_assets.targets.ultipa.catalog import DEFAULT, WORDS, Catalog, ServerSchema
from graph_assets.targets.ultipa.client import Client, literal, quoted
from graph_assets.targets.ultipa.identity import KEY_PROPERTY, alias_of, edge_key, edge_uuids, id_prefix

_ID_BYTES = 128
_WRITTEN = 11001  # A remark that the row replaced another.
_CLASHES = (10001, 10007, 10011)
_ROW_ERRORS = {
    10001: (Cause.KEY_TAKEN, "its _id and _uuid belong to different nodes"),
    10002: (Cause.KEY_TAKEN, "its id belongs to another schema"),
    10003: (Cause.MISSING_ENDPOINT, "its start node does not exist"),
    10004: (Cause.MISSING_ENDPOINT, "its end node does not exist"),
    10005: (Cause.REFUSED, f"its _id has more than {_ID_BYTES} bytes"),
    10007: (Cause.KEY_TAKEN, "its id is taken"),
    10011: (Cause.KEY_TAKEN, "its id is taken"),
}


class UltipaStore(Store):
    capabilities = Capabilities(chunk_rows=100_000, refuses=True, keeps_dangling=False, shared=True)
    lookup_rows = 2_000

    def __init__(self, server: ServerUrl, graphset: str) -> None:
        self.sender = Sender(server)
        self.batch_rows = server.number("batch", 10_000, least=1)
        self._packet_bytes = server.number("packet_bytes", 4 << 20, least=1)
        self._server = server
        self._client = Client(server, graphset)
        self._catalog = Catalog(self._client, may_create=server.options.get("create") != "false")

    def schema(self) -> Schema:
        labels = (each.label for each in self._catalog.read().values() if not each.label.name.startswith(MARKER))
        return Schema(tuple(each for each in labels if each.name != DEFAULT or each.properties or self._holds(each)))

    def define(self, old: Schema, new: Schema) -> None:
        self._catalog.define(old, new)

    def problems(self, schema: Schema) -> list[Problem]:
        return list(self._catalog.problems(schema))

    def warnings(self, schema: Schema) -> list[str]:
        return list(catalog.warnings(schema))

    def looks_up(self, label: Label, names: Sequence[str]) -> bool:
        return list(names) == [ALIAS] or super().looks_up(label, names)

    def look_up(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        if self._catalog.get(label) is None:
            return arrow_schema(label).empty_table()
        values = bool(set(columns) & label.types.keys()) or label.kind is Kind.EDGE
        replies = self._client.run(_find(label.kind, self._matching(label, wanted), values=values))
        ends = bool(set(END_COLUMNS) & {*columns, *wanted.column_names})
        # An edge's key is the one that led to it, even where its _uuid alone does not tell.
        keys = {}
        if label.kind is Kind.EDGE:
            keys = dict(zip(edge_uuids(label, wanted), wanted[KEY].to_pylist(), strict=True))
        tables = [self._elements(label, each, keys, ends=ends) for each in _entities(replies)]
        return pa.concat_tables([arrow_schema(label).empty_table(), *tables])

    def scan(self, label: Label) -> Iterator[pa.Table]:
        def begin() -> Iterable[Any]:
            if self._catalog.get(label) is None:
                return ()
            replies = self._client.stream(_find(label.kind, f"@{quoted(label.name)}", values=True))
            return chain(list(islice(replies, 1)), replies)

        for entities in _entities(self.sender.call(begin)):
            yield self.sender.call(lambda entities=entities: self._elements(label, entities, {}, ends=True))  # type: ignore[misc]

    def put(self, change: Change) -> Refusals:
        label, puts, known = change.label, change.puts, self._catalog.get(change.label)
        if known is None or puts is None:
            raise self._server.error(f"the schema of {label} was dropped during the load")
        refusals: Refusals = {}
        headers, cells = _values(known, label, puts, refusals)
        keys = self._node_keys(label, puts) if label.kind is Kind.VERTEX else self._edge_keys(label, puts)
        request = self._request(label.kind)
        table = getattr(request, f"{WORDS[label.kind]}_table")
        table.schemas.add(schema_name=label.name, properties=headers)
        sent = []
        for row, key in enumerate(keys):
            if key.get("uuid") in (0, 2**64 - 1):
                refusals[row] = (Cause.REFUSED, f"Ultipa takes the _uuid {key['uuid']} for none")
            elif len(key.get("id", "").encode()) > _ID_BYTES:
                refusals[row] = _ROW_ERRORS[10005]
            elif row not in refusals:
                table.entity_rows.add(schema_name=label.name, values=[column[row] for column in cells], **key)
                sent.append(row)
        if request.ByteSize() > self._packet_bytes:
            raise Refused(f"it is larger than the {self._packet_bytes:,} bytes that a request may have")
        codes = self._client.insert(request) if sent else {}
        if label.kind is Kind.EDGE and not change.new and (moved := [sent[i] for i in codes if codes[i] in _CLASHES]):
            # The server does not let an edge change its ends, so the stored one makes room.
            self.delete(label, puts.take(moved))
            codes = self._client.insert(request)
        for index, code in codes.items():
            if code != _WRITTEN:
                refusals[sent[index]] = _ROW_ERRORS.get(code, (Cause.REFUSED, f"the server gave the code {code}"))
        return refusals

    def delete(self, label: Label, identities: pa.Table) -> None:
        if self._catalog.get(label) is not None:
            self._client.run(f"delete().{WORDS[label.kind]}s({{{self._matching(label, identities)}}})")

    def clear(self) -> None:
        self._catalog.clear()

    def is_empty(self, schema: Schema) -> bool:
        return not self.sender.call(lambda: self._catalog.exists() and self._holds(None))

    def markers(self) -> list[str]:
        """A marker is a node schema without nodes."""
        return [name for _, name in self._catalog.read() if name.startswith(MARKER)]

    def set_marker(self, name: str, *, present: bool) -> None:
        if self._catalog.exists():
            self._client.run(
                f"create().node_schema({quoted(name)})" if present else f"drop().node_schema(@{quoted(name)})"
            )

    def close(self) -> None:
        self._client.close()

    def _holds(self, label: Label | None) -> bool:
        """Whether the label has an element, or else the graphset any node."""
        found = f"{WORDS[label.kind]}s({{@{quoted(label.name)}}})" if label else "nodes()"
        return any(_entities(self._client.run(f"find().{found} as found limit 1 return found")))

    def _matching(self, label: Label, wanted: pa.Table) -> str:
        if label.kind is Kind.EDGE:
            name, values = "_uuid", map(str, edge_uuids(label, wanted.select(identity(label))))
        elif ALIAS in wanted.column_names:
            name, values = "_uuid", map(str, wanted[ALIAS].to_pylist())
        else:
            name, values = "_id", map(literal, map(id_prefix(label).__add__, wanted[KEY].to_pylist()))
        return f"@{quoted(label.name)} && {name} in [{','.join(values)}]"

    def _request(self, kind: Kind) -> Any:
        make = pb.InsertNodesRequest if kind is Kind.VERTEX else pb.InsertEdgesRequest
        return make(graph_name=self._client.graphset, insert_type=pb.OVERWRITE, silent=True)

    def _node_keys(self, label: Label, puts: pa.Table) -> Iterator[dict[str, Any]]:
        prefix = id_prefix(label)
        for key, alias in zip(puts[KEY].to_pylist(), puts[ALIAS].to_pylist(), strict=True):
            yield {"id": prefix + key, "uuid": alias}

    def _edge_keys(self, label: Label, puts: pa.Table) -> Iterator[dict[str, Any]]:
        def ids(label_column: str, key_column: str) -> list[str]:
            names = puts[label_column].to_pylist()
            prefixes = self._prefixes(names)
            return [prefixes[name] + key for name, key in zip(names, puts[key_column].to_pylist(), strict=True)]

        for uuid, source, target in zip(edge_uuids(label, puts), *(ids(*end) for end in ENDS), strict=True):
            yield {"uuid": uuid, "from_id": source, "to_id": target}

    def _prefixes(self, names: Iterable[str]) -> dict[str, str]:
        return {name: id_prefix(self._catalog.node_label(name)) for name in set(names)}

    def _elements(self, label: Label, entities: Any, keys: dict[int, str], *, ends: bool) -> pa.Table:
        rows, known = entities.entity_rows, self._catalog.get(label)
        types = {**label.types, KEY_PROPERTY: TEXT}
        headers = next((each.properties for each in entities.schemas if each.schema_name == label.name), ())
        columns: dict[str, Any] = {
            name: known.types[name].decode([row.values[index] for row in rows], types[name])
            for index, name in enumerate(header.property_name for header in headers)
            if known and name in types and name in known.types
        }
        if label.kind is Kind.VERTEX:
            columns[KEY] = [row.id.removeprefix(id_prefix(label)) for row in rows]
            aliases = [alias_of(label, key, row.uuid) for key, row in zip(columns[KEY], rows, strict=True)]
            columns[ALIAS] = pa.array(aliases, pa.uint64())
        else:
            stored = columns.get(KEY_PROPERTY, pa.nulls(len(rows))).to_pylist()
            pairs = zip((row.uuid for row in rows), stored, strict=True)
            columns[KEY] = [keys[uuid] if uuid in keys else edge_key(label, uuid, key) for uuid, key in pairs]
            columns |= self._ends(rows) if ends else {}
        return conform(pa.table(columns), arrow_schema(label))

    def _ends(self, edges: Sequence[Any]) -> dict[str, list[str]]:
        """An edge names its nodes but not their schemas."""
        ends = ([each.from_uuid for each in edges], [each.to_uuid for each in edges])
        uuids = list({*ends[0], *ends[1]})
        nodes: dict[int, Any] = {}
        for start in range(0, len(uuids), self.lookup_rows):
            wanted = f"_uuid in [{','.join(map(str, uuids[start : start + self.lookup_rows]))}]"
            for entities in _entities(self._client.run(_find(Kind.VERTEX, wanted, values=False))):
                nodes |= {row.uuid: row for row in entities.entity_rows}
        if len(nodes) < len(uuids):
            raise self._server.error("nodes were deleted while their edges were being read")
        prefixes = self._prefixes(node.schema_name for node in nodes.values())
        columns = {}
        for (label_column, key_column), end in zip(ENDS, ends, strict=True):
            columns[label_column] = [nodes[uuid].schema_name for uuid in end]
            columns[key_column] = [nodes[uuid].id.removeprefix(prefixes[nodes[uuid].schema_name]) for uuid in end]
        return columns


def _find(kind: Kind, condition: str, *, values: bool) -> str:
    return f"find().{WORDS[kind]}s({{{condition}}}) as found return found{'{*}' if values else ''}"


def _entities(replies: Iterable[Any]) -> Iterator[Any]:
    """The tables of nodes or edges that have rows."""
    for reply in replies:
        tables = (*(each.node_table for each in reply.nodes), *(each.edge_table for each in reply.edges))
        yield from (table for table in tables if table.entity_rows)


def _values(
    known: ServerSchema, label: Label, puts: pa.Table, refusals: Refusals
) -> tuple[list[Any], list[list[bytes]]]:
    """The header and the cells of each property."""
    columns = {name: puts[name] for name in label.types}
    if KEY_PROPERTY in known.types:
        columns[KEY_PROPERTY] = puts[KEY]
    cells = []
    for name, column in columns.items():
        faults: dict[int, str] = {}
        cells.append(known.types[name].encode(column, faults))
        refusals |= {row: (Cause.REFUSED, f"{name}: {why}") for row, why in faults.items()}
    return [known.types[name].header(name) for name in columns], cells
