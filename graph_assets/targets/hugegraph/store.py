"""One graph of a HugeGraph server, as a Store."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.elements import KEY, arrow_schema, identity
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.hugegraph import schema as terms
from graph_assets.targets.hugegraph.client import Absent, Client
from graph_assets.targets.hugegraph.definition import define
from graph_assets.targets.hugegraph.reader import PLURAL, Reader
from graph_assets.targets.hugegraph.writer import Writer
from graph_assets.targets.remote import Refusals, Refused, Sender, Store
from graph_assets.targets.remote.store import MARKER

_BATCH_LIMIT = re.compile(r"Too many \w+ for one time post, the maximum number is '(\d+)'")
_NEW_GRAPH = {"backend": "hstore", "serializer": "binary", "scheduler_type": "distributed"}


class HugeGraphStore(Store):
    capabilities = Capabilities(chunk_rows=100_000, refuses=True, checks_endpoints=True, shared=True)
    lookup_rows = 500

    def __init__(self, client: Client) -> None:
        self.sender = Sender(client.server, concurrency=3)
        self.batch_rows = client.server.number("batch", 500, least=1)
        self._client = client
        self._reader = Reader(client)
        self._writer = Writer(client, self._reader)
        self._reader.refresh()  # Shows a wrong login at once.

    def schema(self) -> Schema:
        self._reader.refresh()
        return self._reader.catalog.schema

    def define(self, old: Schema, new: Schema) -> None:
        stored = self.schema()
        self._writer.recent.forget()
        if not self._reader.exists:
            self._create_graph()
        define(self._client, stored, old, new)
        self._reader.refresh()

    def problems(self, schema: Schema) -> list[Problem]:
        return [*self._graph_problems(), *terms.problems(schema, self.known)]

    def warnings(self, schema: Schema) -> list[str]:
        return list(terms.warnings(schema))

    def look_up(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        if not self._reader.knows(label):
            return arrow_schema(label).empty_table()
        return self._reader.table(label, self._reader.elements(label, wanted), columns)

    def looks_up(self, label: Label, names: Sequence[str]) -> bool:
        return set(names) == set(identity(label)) and (label.source is not None or not label.by_endpoints)

    def scan(self, label: Label) -> Iterator[pa.Table]:
        self.sender.call(self._reader.refresh)
        token = "" if self._reader.catalog.schema.label(label.kind, label.name) else None
        seen: set[object] = set()
        while token is not None:
            page: tuple[list[terms.Json], str | None] = self.sender.call(partial(self._reader.page, label, token))
            elements, token = page
            # The server repeats the element that ends each of its inner pages, which may also be the end of ours.
            fresh = {each["id"]: each for each in elements if each["label"] == label.name and each["id"] not in seen}
            seen = set(fresh) or seen
            yield self.sender.call(partial(self._reader.table, label, list(fresh.values()), arrow_schema(label).names))

    def put(self, change: Change) -> Refusals:
        label = change.label
        if not self._reader.knows(label):
            raise self._client.server.error(f"{label} was removed from the server during the load")
        if label.by_endpoints and not (label.source and label.target):
            raise self._client.server.error(f"{label} does not link one pair of labels, so it cannot be loaded")
        try:
            return self._writer.put(label, change.puts, check_endpoints=change.check_endpoints)
        except Refused as refusal:
            if limit := _BATCH_LIMIT.match(str(refusal)):
                self.batch_rows = int(limit[1])
            raise

    def bulk_put(self, change: Change) -> Callable[[range], bool] | None:
        label = change.label
        if not self._reader.knows(label) or (label.kind is Kind.EDGE and not (label.source and label.target)):
            return None
        return self._writer.bulk_put(label, change.puts, check_endpoints=change.check_endpoints)

    def delete(self, label: Label, identities: pa.Table) -> None:
        if self._reader.knows(label):
            self._writer.delete(label, identities)

    def clear(self) -> None:
        self._writer.recent.forget()
        timeout = self._client.server.number("clear_timeout", 240.0, least=0.001)
        with suppress(Absent):
            self._client.send(
                "DELETE", "clear", params={"confirm_message": "I'm sure to delete all data"}, timeout=timeout
            )
        self._reader.refresh()

    def is_empty(self, schema: Schema) -> bool:
        def has_any(plural: str) -> bool:
            with suppress(Absent):
                return bool(self._client.ask("GET", f"graph/{plural}", params={"limit": 1})[plural])
            return False

        return not any(self.sender.call(partial(has_any, each)) for each in PLURAL.values())

    def markers(self) -> list[str]:
        """A marker is a property key that no label uses."""
        with suppress(Absent):
            keys = self._client.ask("GET", "schema/propertykeys")["propertykeys"]
            return [each["name"] for each in keys if each["name"].startswith(MARKER)]
        return []

    def set_marker(self, name: str, *, present: bool) -> None:
        with suppress(Absent):
            if present:
                self._client.finish("POST", "schema/propertykeys", {"name": name, "check_exist": False})
            else:
                self._client.finish("DELETE", f"schema/propertykeys/{name}")

    def degrees(self, label: Label, keys: pa.Table) -> np.ndarray:
        def degree(vertex_id: object) -> int:
            query = {"vertex_id": self._reader.spelled(label.name, vertex_id), "limit": -1}
            return sum(
                len(self._client.ask("GET", "graph/edges", params={**query, "direction": way})["edges"])
                for way in ("OUT", "IN")
            )

        return np.array(list(map(degree, self._reader.catalog.vertex_ids(label.name, keys[KEY]).to_pylist())))

    def close(self) -> None:
        self._client.close()

    def _graph_problems(self) -> list[Problem]:
        client = self._client
        if not self._reader.exists:
            self._reader.refresh()
        if self._reader.exists or (client.has_spaces and client.flag("create_graph", False)):
            return []
        fix = did_you_mean(client.graph, client.ask("GET", client.graphs_path)["graphs"])
        fix += " To create it, add --create-graph true." if client.has_spaces else ""
        return [Problem(client.server.name, f"the server has no graph {client.graph!r}", fix.strip())]

    def _create_graph(self) -> None:
        if problems := self._graph_problems():
            raise ConfigError(*problems)
        client = self._client
        backend, serializer, scheduler = (client.server.options.get(*each) for each in _NEW_GRAPH.items())
        settings = {"backend": backend, "serializer": serializer, "task.scheduler_type": scheduler}
        client.send("POST", client.graph_path, {"store": client.graph, "nickname": client.graph, **settings})
