"""Puts and deletes batches of elements."""

import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Cardinality, Kind, Label, Scalar
from graph_assets.tables.elements import ALIAS, ENDS, KEY, as_array, identity
from graph_assets.tables.ledger import Cause
from graph_assets.targets.hugegraph import bodies
from graph_assets.targets.hugegraph.client import Client
from graph_assets.targets.hugegraph.reader import PLURAL, Reader
from graph_assets.targets.hugegraph.recent import RecentVertices
from graph_assets.targets.hugegraph.schema import ALIAS_PROPERTY
from graph_assets.targets.remote import Refusals, Refused

_log = logging.getLogger(__name__)
_MISSING_ENDPOINT = re.compile("Invalid vertex id|The label of vertex .* is unmatched", re.DOTALL)
_SCHEMA_GONE = re.compile("(Undefined|Invalid) (vertex label|edge label|property key)")
_NO_ID = (
    "HugeGraph has no id for this key or endpoint: a date in it is finer than milliseconds, "
    "a part before the last ends in a backtick, or it does not suit the label"
)


class Writer:
    def __init__(self, client: Client, reader: Reader) -> None:
        self._client = client
        self._reader = reader
        self._mode = threading.Lock()
        self._rounded: set[str] = set()
        self.recent = RecentVertices()

    def put(self, label: Label, puts: pa.Table, *, check_endpoints: bool) -> Refusals:
        """Raises Refused where only splitting the batch can show which rows are bad."""
        if label.kind is Kind.VERTEX:
            return self._put_vertices(label, puts)
        catalog = self._reader.catalog
        ends = catalog.end_ids(label, puts)
        refused = _without_id(*ends, catalog.sort_values(label, puts))
        head = _edge_head(label, ends)
        # The server's own check takes a UUID for a string, and misses it.
        if check_endpoints and "U" not in (catalog.id_kind(str(each)) for each in (label.source, label.target)):
            try:
                self._post(label, head, puts, refused, "?check_vertex=true")
                return refused
            except Refused as refusal:
                if not _MISSING_ENDPOINT.match(str(refusal)):
                    raise
        if check_endpoints:  # The server names only the first missing endpoint, so look for all of them.
            refused |= self._missing_endpoints(label, puts, ends)
        self._post(label, head, puts, refused, "?check_vertex=false")
        return refused

    def bulk_put(self, label: Label, puts: pa.Table, *, check_endpoints: bool) -> Callable[[range], bool] | None:
        """See `Store.bulk_put`.

        For edges and primary-key vertices whose ids are all valid. It is three times as cheap as rendering each batch
        of 500 rows.
        """
        catalog, is_edge = self._reader.catalog, label.kind is Kind.EDGE
        if is_edge:
            ids = catalog.end_ids(label, puts)
            head, unsound = _edge_head(label, ids), _without_id(*ids, catalog.sort_values(label, puts))
            sure = self.recent.have_ends(puts, (label.source, label.target)) | (not check_endpoints)
        else:
            if not catalog.label(Kind.VERTEX, label.name).key or puts[ALIAS].null_count < len(puts):
                return None
            self.recent.trim()
            ids, keys = [catalog.vertex_ids(label.name, puts[KEY])], as_array(puts[KEY])
            head, unsound = {"label": label.name}, _without_id(*ids)
        if unsound:
            return None
        self._warn_of_rounding(label, puts)
        rendered = bodies.objects(head, {name: puts[name] for name in label.types}, len(puts))

        def send(rows: range) -> bool:
            part = slice(rows.start, rows.stop)
            query = f"?check_vertex={'false' if sure[part].all() else 'true'}" if is_edge else ""
            try:
                path = f"graph/{PLURAL[label.kind]}/batch{query}"
                answer = self._client.send("POST", path, bodies.array_of(rendered[part]))
            except Refused:
                return False
            if not is_edge:
                self._check_first_id(orjson.loads(answer)[0], ids[0][rows.start].as_py())
                self.recent.add(label.name, keys[part])
            return True

        return send

    def delete(self, label: Label, identities: pa.Table) -> None:
        self.recent.forget()
        for element in self._reader.elements(label, identities):
            self._delete(label, element)

    def _delete(self, label: Label, element: Mapping[str, Any]) -> None:
        is_edge = label.kind is Kind.EDGE
        spelled = element["id"] if is_edge else self._reader.spelled(label.name, element["id"])
        if is_edge and not self._reader.parses(spelled):
            script = "g.V(source).outE(kind).filter{it.get().id().asString() == wanted}.drop()"
            self._client.gremlin(script, {"source": element["outV"], "kind": label.name, "wanted": spelled})
        elif "/" in spelled or "\\" in spelled:  # The server takes neither in a path, however they are escaped.
            self._client.gremlin(f"g.{'E' if is_edge else 'V'}(wanted).drop()", {"wanted": element["id"]})
        else:
            self._client.send("DELETE", f"graph/{PLURAL[label.kind]}/{quote(spelled, safe='')}")

    def _put_vertices(self, label: Label, puts: pa.Table) -> Refusals:
        catalog = self._reader.catalog
        vertex_ids = catalog.vertex_ids(label.name, puts[KEY])
        refused = _without_id(vertex_ids) | self._clashes(label, vertex_ids)
        if not label.graph_wide and puts[ALIAS].null_count < len(puts):
            aliased = pc.indices_nonzero(puts[ALIAS].is_valid()).to_pylist()
            refused |= dict.fromkeys(aliased, (Cause.REFUSED, f"{label} has no place for a second key in HugeGraph"))
        stored = catalog.label(Kind.VERTEX, label.name)
        head = {"label": label.name} if stored.key else {"label": label.name, "id": vertex_ids}
        with self._choosing_ids(needed=not stored.key_types):
            answer = self._post(label, head, puts, refused)
        if stored.key and answer and not refused:
            self._check_first_id(orjson.loads(answer)[0], vertex_ids[0].as_py())
        return refused

    def _check_first_id(self, given: str, expected: str) -> None:
        """Edges would point at nothing if the server made ids in another way than we do."""
        if given != expected:
            causes = "was its schema made anew during this load, or is vertex.encode_primary_key_number off?"
            raise self._client.server.error(f"the server gave a vertex the id {given!r}, not {expected!r}; {causes}")

    @contextmanager
    def _choosing_ids(self, *, needed: bool) -> Iterator[None]:
        """A label with automatic ids takes given ones only while the whole graph is in this mode."""
        if not needed:
            yield
            return
        with self._mode:
            self._client.send("PUT", "mode", "RESTORING")
            try:
                yield
            finally:
                self._client.send("PUT", "mode", "NONE")

    def _post(self, label: Label, head: Mapping[str, Any], puts: pa.Table, refused: Refusals, query: str = "") -> bytes:
        """Send the rows that are not refused."""
        if refused:
            rows = pa.array(np.delete(np.arange(len(puts)), list(refused)))
            head = {name: value if isinstance(value, str) else value.take(rows) for name, value in head.items()}
            puts = puts.take(rows)
        if not len(puts):
            return b""
        properties = {name: puts[name] for name in label.types}
        if label.kind is Kind.VERTEX and label.graph_wide:
            properties.setdefault(ALIAS_PROPERTY, puts[ALIAS])
        self._warn_of_rounding(label, puts)
        try:
            body = bodies.array_of(bodies.objects(head, properties, len(puts)))
            return self._client.send("POST", f"graph/{PLURAL[label.kind]}/batch{query}", body)
        except Refused as refusal:
            if _SCHEMA_GONE.match(str(refusal)):
                raise self._client.server.error(f"its schema was changed during the load: {refusal}") from None
            if not str(refusal).startswith("Unique constraint"):
                raise
            if not self._stored_already(label, puts):
                raise Refused(str(refusal).partition(" between ")[0], Cause.KEY_TAKEN) from None
            return b""

    def _stored_already(self, label: Label, puts: pa.Table) -> bool:
        """A unique index makes the server refuse an element for its own stored value, as after a lost answer."""
        found = self._reader.elements(label, puts)
        return _contents(label, self._reader.table(label, found, label.types)) == _contents(label, puts)

    def _clashes(self, label: Label, vertex_ids: pa.Array) -> Refusals:
        """Custom ids share one space across labels, and the server would overwrite the other vertex."""
        suspects = vertex_ids
        if not self._reader.catalog.may_clash(label.name):
            if label.key or vertex_ids.type != pa.string():
                return {}
            suspects = vertex_ids.filter(pc.match_substring_regex(vertex_ids, r"^\d+:"))  # Like a primary-key id.
        found = self._reader.vertices(label.name, suspects.to_pylist())
        owners = {each["id"]: each["label"] for each in found if each["label"] != label.name}
        return {
            row: (
                Cause.KEY_TAKEN,
                f"the id {each!r} belongs to a {owners[each]!r} vertex; HugeGraph's labels share ids",
            )
            for row, each in enumerate(vertex_ids.to_pylist() if owners else ())
            if each in owners
        }

    def _missing_endpoints(self, label: Label, puts: pa.Table, ends: list[pa.Array]) -> Refusals:
        missing: Refusals = {}
        for side, name, end, (_, column) in zip(
            ("source", "target"), (label.source, label.target), ends, ENDS, strict=True
        ):
            wanted = end.to_pylist()
            present = {each["id"] for each in self._reader.vertices(str(name), wanted) if each["label"] == name}
            for row in (row for row, each in enumerate(wanted) if each is not None and each not in present):
                reason = f"the {side} vertex {name} {puts[column][row].as_py()!r} does not exist"
                missing.setdefault(row, (Cause.MISSING_ENDPOINT, reason))
        return missing

    def _warn_of_rounding(self, label: Label, puts: pa.Table) -> None:
        for name, of in label.types.items():
            if of.scalar in (Scalar.INSTANT, Scalar.DATETIME) and name not in self._rounded:
                times = as_array(puts[name]).flatten() if of.many else as_array(puts[name])
                if (times.drop_null().cast(pa.int64()).to_numpy() % 1000).any():
                    self._rounded.add(name)
                    _log.warning("HugeGraph keeps milliseconds, so finer digits of %r are dropped", name)


def _edge_head(label: Label, ends: list[pa.Array]) -> dict[str, Any]:
    return {"label": label.name, "outV": ends[0], "outVLabel": label.source, "inV": ends[1], "inVLabel": label.target}


def _without_id(*columns: pa.Array) -> Refusals:
    rows = (row for each in columns if each.null_count for row in pc.indices_nonzero(each.is_null()).to_pylist())
    return dict.fromkeys(rows, (Cause.REFUSED, _NO_ID))


def _contents(label: Label, elements: pa.Table) -> set[str]:
    sets = [name for name, of in label.types.items() if of.cardinality is Cardinality.SET]
    rows = elements.select([*identity(label), *label.types]).to_pylist()
    return {repr(row | {name: sorted(map(repr, row[name] or ())) for name in sets}) for row in rows}
