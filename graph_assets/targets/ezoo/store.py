"""Elements in and out of a graph, using only the calls whose meaning the vendor's manual gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables import keys
from graph_assets.tables.elements import END_COLUMNS, ENDS, KEY, arrow_schema, conform, identity
from graph_assets.tables.ledger import Cause
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.ezoo.catalog import Props, ServerType, misfits, to_columns, to_props
from graph_assets.targets.ezoo.client import Client
from graph_assets.targets.remote import Refusals, Refused, Sender, ServerUrl, Store

_DISCARD_FAILING_ROWS = 1
_OUTGOING = 1
_WORDS = {Kind.VERTEX: "node", Kind.EDGE: "edge"}


class EzooStore(Store):
    capabilities = Capabilities(chunk_rows=20_000, refuses=True, keeps_dangling=False, finds_generated_keys=False)
    lookup_rows = 1_000

    def __init__(self, server: ServerUrl) -> None:
        self.sender = Sender(server, concurrency=1)
        self.batch_rows = server.number("batch", 1_000, least=1)
        self.resends = server.options.get("resend") == "true"
        self._client = Client(server)
        self._types: dict[tuple[Kind, str], ServerType] = {}

    def schema(self) -> Schema:
        client = self._client
        types: dict[tuple[Kind, str], ServerType] = {}
        if client.graph in (client.checked(client.ask("base", "get_graph_list", {}), "graphs").name_list or ()):
            reply = client.checked(client.ask("base", "get_graph_schema_list", [client.graph]), "schema")
            for graph in reply.schema_simple_list:
                for kind, word in _WORDS.items():
                    entities = getattr(graph, f"{word}_schema_list") or ()
                    types |= {(kind, each.type): ServerType.parse(kind, each) for each in entities}
        self._types = types
        return Schema(tuple(each.label for each in types.values()))

    def define(self, old: Schema, new: Schema) -> None:
        if problems := self.problems(new):
            raise ConfigError(*problems)
        for label in old.labels:
            if new.label(label.kind, label.name) is None:
                self._empty(label)

    def problems(self, schema: Schema) -> list[Problem]:
        reported = self.schema()
        # Only the labels that we define are checked. Others may use features that we lack.
        changed = [label for label in schema.labels if label != reported.label(label.kind, label.name)]
        return [problem for label in changed for problem in misfits(label, self._types)]

    def warnings(self, schema: Schema) -> list[str]:
        filled = [
            f"{label.name}.{name}"
            for label in schema.labels
            if (known := self._type(label))
            for name in label.types
            if known.defaults.get(name) and name not in label.key
        ]
        return [f"eZooDB stores a default where a row has no value: {', '.join(filled)}"] if filled else []

    def look_up(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        if label.kind is Kind.VERTEX:
            return self._node_table(label, [node.props for node in self._by_key(label, wanted[KEY]) if node])
        return self._edge_table(label, self._edges_near(label, wanted))

    def scan(self, label: Label) -> Iterator[pa.Table]:
        if self.sender.call(partial(self._type, label)) is None:
            return
        if label.kind is Kind.VERTEX:
            for nodes in self._pages(self.sender.call(partial(self._all_nodes, label))):
                yield self._node_table(label, [node.props for node in nodes])
            return
        for source in self._node_labels():
            for nodes in self._pages(self.sender.call(partial(self._all_nodes, source))):
                yield self.sender.call(lambda nodes=nodes: self._edge_table(label, self._edges_from(label, nodes)))  # type: ignore[misc]

    def put(self, change: Change) -> Refusals:
        label, puts, known = change.label, change.puts, self._type(change.label)
        assert puts is not None and known is not None
        rows = to_props({name: puts[name] for name in label.types}, len(puts))
        refusals = {row: (Cause.REFUSED, why) for row, props in enumerate(rows) if (why := known.overflow(props))}
        stored = [None] * len(puts) if change.new else self._stored(label, puts)
        fresh = [row for row, old in enumerate(stored) if old is None and row not in refusals]
        # An update leaves the properties that it does not name, so those that lose their value are reset.
        updates = [
            (old, {name: known.defaults[name] for name in label.types if old.props.get(name)} | rows[row])
            for row, old in enumerate(stored)
            if old is not None and row not in refusals
        ]
        if updates:
            self._update(label, *map(list, zip(*updates, strict=True)))
        if fresh:
            reply = self._add(label, puts.take(fresh), [rows[row] for row in fresh])
            refusals |= {fresh[index]: (Cause.REFUSED, reply.message) for index in reply.fail_index_list or ()}
        return refusals

    def delete(self, label: Label, identities: pa.Table) -> None:
        for old in filter(None, self._stored(label, identities)):
            self._remove(label, old.node_id if label.kind is Kind.VERTEX else self._edge_id(old))

    def clear(self) -> None:
        """The types stay, for we could not create them again."""
        self.schema()
        for label in self._node_labels():
            self._empty(label)

    def is_empty(self, schema: Schema) -> bool:
        return self.sender.call(
            lambda: not self.schema().labels or not self._client.call("get_graph_all_node_size").size
        )

    def close(self) -> None:
        self._client.close()

    def _type(self, label: Label) -> ServerType | None:
        if (label.kind, label.name) not in self._types:
            self.schema()
        return self._types.get((label.kind, label.name))

    def _node_labels(self) -> list[Label]:
        return [each.label for each in self._types.values() if each.label.kind is Kind.VERTEX]

    def _pages(self, items: Sequence[Any]) -> Iterator[Sequence[Any]]:
        return (items[start : start + self.lookup_rows] for start in range(0, len(items), self.lookup_rows))

    def _stored(self, label: Label, wanted: pa.Table) -> list[Any]:
        """The stored node or edge for each row, or None."""
        if label.kind is Kind.VERTEX:
            return self._by_key(label, wanted[KEY])
        edges = self._edges_near(label, wanted)
        names = identity(label)
        found = dict(zip(_tuples(self._edge_table(label, edges), names), edges, strict=True))
        return [found.get(each) for each in _tuples(wanted, names)]

    def _by_key(self, label: Label, texts: pa.ChunkedArray) -> list[Any]:
        """The reply for each key, or None."""
        if self._type(label) is None:
            return [None] * len(texts)
        client, word = self._client, _WORDS[label.kind]
        indexes = self._indexes(label, texts)
        replies = [
            client.ask("data", f"get_{word}", client.graph, each) if each.index_props else None for each in indexes
        ]
        if any(reply and reply.status for reply in replies):
            # The status of a missing element is not documented. Any means that, so long as the type can be read.
            client.call(f"get_graph_{word}_size", label.name)
        return [reply if reply and not reply.status else None for reply in replies]

    def _indexes(self, label: Label, texts: pa.Array | pa.ChunkedArray) -> list[Any]:
        index = getattr(self._client.types, f"{_WORDS[label.kind]}_index")
        parts = dict(zip(label.key, keys.decode(texts, label.key_types) if label.key else (), strict=True))
        return [index(label.name, props) for props in to_props(parts, len(texts))]

    def _end_indexes(self, edges: pa.Table, label_column: str, key_column: str) -> list[Any]:
        indexes: list[Any] = [None] * len(edges)
        names = edges[label_column].to_pylist()
        for name in set(names):
            rows = [row for row, each in enumerate(names) if each == name]
            known = self._type(Label(Kind.VERTEX, name))
            label = known.label if known else Label(Kind.VERTEX, name)
            for row, index in zip(rows, self._indexes(label, edges[key_column].take(rows)), strict=True):
                indexes[row] = index
        return indexes

    def _all_nodes(self, label: Label) -> list[Any]:
        # The call that pages does not say from which number it counts, so a type comes whole.
        if not self._client.call("get_graph_node_size", label.name).size:
            return []
        return self._client.call("get_nodes_with_type", label.name).nodes or []

    def _edges_near(self, label: Label, wanted: pa.Table) -> list[Any]:
        """The edges with these keys, or else all of the label between these endpoints."""
        if not label.by_endpoints:
            return list(filter(None, self._by_key(label, wanted[KEY])))
        client, ids = self._client, []
        pairs = wanted.group_by(list(END_COLUMNS), use_threads=False).aggregate([])
        for ends in zip(*(self._end_indexes(pairs, *end) for end in ENDS), strict=True):
            source, target = (client.ask("data", "get_node", client.graph, end) for end in ends)
            if not source.status and not target.status:
                between = client.call("get_all_edge", source.node_id, target.node_id)
                listed = zip(between.edge_id_list or (), between.edge_type_list or (), strict=True)
                ids += [client.types.edge_basic_id(source.node_id, target.node_id, *each) for each in listed]
        return self._edges(label, ids)

    def _edges_from(self, label: Label, nodes: Sequence[Any]) -> list[Any]:
        replies = (self._client.call("query_one_neighbour", node.id, _OUTGOING, service="algorithm") for node in nodes)
        return self._edges(label, [each for reply in replies for each in chain(*(reply.relations or {}).values())])

    def _edges(self, label: Label, ids: list[Any]) -> list[Any]:
        own = [each for each in ids if each.edge_type == label.name]
        edges = self._client.call("get_edges_with_basic_ids", own).edges if own else []
        return sorted(edges, key=lambda edge: edge.edge_id)

    def _edge_id(self, edge: Any) -> Any:
        return self._client.types.edge_basic_id(edge.src_node_id, edge.dest_node_id, edge.edge_id, edge.type)

    def _node_table(self, label: Label, rows: Sequence[Props]) -> pa.Table:
        columns = to_columns(label, rows, list(label.types))
        texts = keys.encode([columns[name] for name in label.key]) if label.key else keys.generate(len(rows))
        return conform(pa.table({KEY: texts, **columns}), arrow_schema(label))

    def _edge_table(self, label: Label, edges: Sequence[Any]) -> pa.Table:
        columns: dict[str, Any] = to_columns(label, [edge.props for edge in edges], list(label.types))
        pairs = [(edge.src_node_id, edge.dest_node_id) for edge in edges]
        nodes = self._keys_of(list({*chain(*pairs)}))
        for side, (label_column, key_column) in enumerate(ENDS):
            columns[label_column] = [nodes[pair[side]][0] for pair in pairs]
            columns[key_column] = [nodes[pair[side]][1] for pair in pairs]
        if label.key:
            columns[KEY] = keys.encode([columns[name] for name in label.key])
        else:  # Of parallel edges, the oldest is the one that its endpoints name.
            oldest = {pair: edge.edge_id for pair, edge in reversed(list(zip(pairs, edges, strict=True)))}
            ids = zip(pairs, (edge.edge_id for edge in edges), strict=True)
            columns[KEY] = ["" if oldest[pair] == own else f"{keys.GENERATED}{own}" for pair, own in ids]
        return conform(pa.table(columns), arrow_schema(label))

    def _keys_of(self, ids: list[int]) -> dict[int, tuple[str, str]]:
        """The label and KEY of each node."""
        nodes = self._client.call("get_nodes_with_ids", ids).nodes if ids else []
        found: dict[int, tuple[str, str]] = {}
        for label in self._node_labels():
            own = [node for node in nodes if node.type == label.name]
            keyed = replace(label, properties=tuple(each for each in label.properties if each.name in label.key))
            texts = self._node_table(keyed, [node.props for node in own])[KEY].to_pylist()
            found |= {node.id: (label.name, text) for node, text in zip(own, texts, strict=True)}
        return found

    def _add(self, label: Label, puts: pa.Table, rows: list[Props]) -> Any:
        if label.kind is Kind.VERTEX:
            # Whether this call goes on after a bad row is not documented, so the batch is halved until it is alone.
            return _accepted(self._client.ask("data", "add_node", self._client.graph, label.name, rows), rows=False)
        ends = [self._end_indexes(puts, *end) for end in ENDS]
        reply = self._client.ask("data", "add_edge", self._client.graph, label.name, *ends, rows, _DISCARD_FAILING_ROWS)
        return _accepted(reply, rows=True)

    def _update(self, label: Label, stored: list[Any], rows: list[Props]) -> None:
        ids = [each.node_id if label.kind is Kind.VERTEX else self._edge_id(each) for each in stored]
        method = f"update_{_WORDS[label.kind]}s_with_ids"
        _accepted(self._client.ask("data", method, self._client.graph, ids, rows), rows=False)

    def _remove(self, label: Label, id: Any) -> None:
        self._client.call(f"remove_{_WORDS[label.kind]}", id)

    def _empty(self, label: Label) -> None:
        if self._type(label) is None:
            return
        if label.kind is Kind.VERTEX:
            ids = [node.id for node in self._all_nodes(label)]
        else:
            nodes = [node for source in self._node_labels() for node in self._all_nodes(source)]
            ids = [self._edge_id(edge) for edge in self._edges_from(label, nodes)]
        for each in ids:
            self._remove(label, each)


def _accepted(reply: Any, *, rows: bool) -> Any:
    """With `rows`, a reply that lists its failed rows has stored the others."""
    failed = getattr(reply, "fail_index_list", None)
    if (reply.status and not failed) or (failed and not rows):
        raise Refused(f"{reply.message} (status {reply.status})")
    return reply


def _tuples(table: pa.Table, names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(table[name].to_pylist() for name in names), strict=True)
