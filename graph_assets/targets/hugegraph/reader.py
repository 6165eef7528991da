"""Reads elements: by id, and in pages."""

from collections.abc import Collection, Iterable, Sequence
from datetime import tzinfo
from typing import Any
from urllib.parse import quote

import orjson
import pyarrow as pa

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.elements import KEY
from graph_assets.targets.hugegraph.answers import table_of
from graph_assets.targets.hugegraph.catalog import Catalog
from graph_assets.targets.hugegraph.client import Absent, Client
from graph_assets.targets.hugegraph.dates import zone_named
from graph_assets.targets.hugegraph.schema import Json
from graph_assets.targets.remote import Refused, Temporary

PLURAL = {Kind.VERTEX: "vertices", Kind.EDGE: "edges"}
_QUERY_BYTES = 6_500  # The server takes 8 KB of request line and headers together.
_PAGE_ROWS = 5_000


class Reader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._zone = self._given_zone()
        self.catalog = Catalog(None, sub_labels=False)
        self.exists = False

    def refresh(self) -> None:
        """Read the schema again."""
        try:
            answer = self._client.ask("GET", "schema")
        except Absent:
            answer = None
        self.exists = answer is not None
        self.catalog = Catalog(answer, sub_labels=self._client.version >= (1, 5))

    def knows(self, label: Label) -> bool:
        """Whether the server has this label, which another process may just have made."""
        if self.catalog.schema.label(label.kind, label.name) is None:
            self.refresh()
        return self.catalog.schema.label(label.kind, label.name) is not None

    def spelled(self, label: str, vertex_id: Any) -> str:
        """A vertex id as paths and queries take it."""
        return ("U" if self.catalog.id_kind(label) == "U" else "") + orjson.dumps(vertex_id).decode()

    def vertices(self, label: str, vertex_ids: Iterable[Any]) -> list[Json]:
        """Those that exist, whichever label they have."""
        return self._by_ids(Kind.VERTEX, [self.spelled(label, each) for each in set(vertex_ids) - {None, ""}])

    def elements(self, label: Label, identities: pa.Table) -> list[Json]:
        """Those of the label that have one of these identities."""
        if label.kind is Kind.EDGE:
            return self._edges(label, identities)
        found = self.vertices(label.name, self.catalog.vertex_ids(label.name, identities[KEY]).to_pylist())
        return [each for each in found if each["label"] == label.name]

    def _edges(self, label: Label, wanted: pa.Table) -> list[Json]:
        edge_ids = self.catalog.edge_ids(label, wanted).to_pylist()
        sources = self.catalog.end_ids(label, wanted)[0].to_pylist()
        odd = {each: source for each, source in zip(edge_ids, sources, strict=True) if each and not self.parses(each)}
        found = self._by_ids(Kind.EDGE, set(edge_ids) - odd.keys() - {None})
        for source in set(odd.values()):
            query = {"vertex_id": self.spelled(str(label.source), source), "direction": "OUT", "label": label.name}
            listed = self._client.ask("GET", "graph/edges", params={**query, "limit": -1})["edges"]
            found += [each for each in listed if each["id"] in odd]
        return found

    def parses(self, edge_id: str) -> bool:
        """Whether the server can read this id back. It cannot if one of the parts ends in a backtick."""
        return edge_id.count(">") - edge_id.count("`>") == (4 if self._client.version >= (1, 5) else 3)

    def page(self, label: Label, token: str) -> tuple[list[Json], str | None]:
        """Elements, perhaps also of other labels, and the token of the next page. The first token is empty."""
        query: dict[str, Any] = {"page": token, "limit": _PAGE_ROWS}
        if self.catalog.label(label.kind, label.name).options.get("enable_label_index", True):
            query["label"] = label.name
        answer = self._client.ask("GET", f"graph/{PLURAL[label.kind]}", params=query)
        return answer[PLURAL[label.kind]], answer.get("page")

    def table(self, label: Label, elements: Sequence[Json], columns: Collection[str]) -> pa.Table:
        try:
            return table_of(label, elements, columns, self.catalog, self._server_zone)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise self._client.server.error(f"a stored element does not fit {label}: {error}") from None

    def _by_ids(self, kind: Kind, spelled_ids: Iterable[str]) -> list[Json]:
        queries: list[list[str]] = [[]]
        size = 0
        for each in (f"ids={quote(each, safe=':')}" for each in spelled_ids):
            if size + len(each) > _QUERY_BYTES:
                queries.append([])
                size = 0
            queries[-1].append(each)
            size += len(each) + 1
        paths = (f"traversers/{PLURAL[kind]}?{'&'.join(query)}" for query in queries if query)
        return [each for path in paths for each in self._client.ask("GET", path)[PLURAL[kind]]]

    def _given_zone(self) -> tzinfo | None:
        name = self._client.server.options.get("time_zone")
        try:
            return zone_named(name) if name else None
        except KeyError:
            raise ConfigError(Problem("target", f"the time_zone {name!r} is unknown")) from None

    def _server_zone(self) -> tzinfo:
        if self._zone is None:
            try:
                self._zone = zone_named(self._client.gremlin("TimeZone.getDefault().getID()")[0])
            except (LoadError, Refused, Temporary, KeyError) as error:
                # Only a server that is down is worth waiting for, and then this raises Temporary.
                self._client.send("GET", "/versions")
                message = f"the server prints dates in its own time zone and does not tell which ({error})"
                raise self._client.server.error(f"{message}; add it to the URL, as in ?time_zone=UTC") from None
        return self._zone
