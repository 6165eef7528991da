"""The Store interface on a Gremlin server."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import filelock
import numpy as np
import pyarrow as pa
from gremlin_python.process.graph_traversal import GraphTraversal, __
from gremlin_python.process.traversal import P

from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.plan.schema import Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import ALIAS, ENDS, KEY, identity
from graph_assets.tables.ledger import Cause
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.gremlin import ids, values
from graph_assets.targets.gremlin.connection import Connection
from graph_assets.targets.gremlin.names import (
    EMPTY,
    MARKER_LABEL,
    OURS,
    by_own_names,
    gaps_name,
    keys_of,
    micros_name,
    stored_name,
    stored_names,
)
from graph_assets.targets.gremlin.property_keys import PropertyKeys
from graph_assets.targets.gremlin.traversals import Traversals, properties_of
from graph_assets.targets.remote import Refusals, Store, plain
from graph_assets.targets.remote.matching import missing_endpoint

Described = dict[str, Any]  # See Traversals.described.
_SIDES = ("source", "target")
_DROP_ROWS = 10_000
_MARKER_NAME = f"{OURS}folder"


class GremlinStore(Store):
    capabilities = Capabilities(10_000, refuses=True, checks_endpoints=True, keeps_dangling=False, shared=True)
    lookup_rows = 500
    has_own_schema = False

    def __init__(self, connection: Connection, folder: Path) -> None:
        server = connection.server
        self.sender = connection.sender
        self.batch_rows = server.number("batch", 100, least=1)
        mode = server.options.get("ids", "element")
        if mode not in (modes := ("element", "property")):
            raise ConfigError(Problem("target", f"the option 'ids' cannot be {mode!r}", did_you_mean(mode, modes)))
        self._connection = connection
        self._traversals = Traversals(connection.g, own_ids=mode == "element")
        self._fixed_types = mode == "property"  # The mode for JanusGraph, where each property key has one type.
        self._keys = PropertyKeys(connection.g, self._run)
        self._writer = filelock.FileLock(folder / "request.lock") if self.sender.concurrency == 1 else None

    def schema(self) -> Schema:
        """This reads every element."""
        return Schema(tuple(self._told(kind, name) for kind in (Kind.VERTEX, Kind.EDGE) for name in self._labels(kind)))

    def define(self, old: Schema, new: Schema) -> None:
        for label in old.labels:
            if new.label(label.kind, label.name) is None:
                self._drop_all(self._traversals.every(label))
        if self._fixed_types:
            self._keys.create(new)

    def problems(self, schema: Schema) -> list[Problem]:
        return [
            Problem(str(label), f"a Gremlin graph takes no name that is empty or starts with {OURS!r}, like {name!r}")
            for label in schema.labels
            for name in (label.name, *label.types)
            if not name or name.startswith(OURS)
        ]

    def looks_up(self, label: Label, names: Sequence[str]) -> bool:
        return True

    def look_up(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        if set(wanted.column_names) == set(identity(label)):
            elements = self._traversals.having(label.kind, ids.of_elements(label, wanted)).has_label(label.name)
        else:
            [name] = wanted.column_names
            elements = self._with_values(label, name, wanted[name])
        names = [name for name in dict.fromkeys([*wanted.column_names, *columns]) if name in (ALIAS, *label.types)]
        asked = stored_names(label, names, fixed_types=self._fixed_types)
        return self._table(label, self._run(self._traversals.described(elements, label.kind, asked)), names)

    def scan(self, label: Label) -> Iterator[pa.Table]:
        names = [*label.types, *([ALIAS] if label.kind is Kind.VERTEX else [])]
        pages = self._pages(label, stored_names(label, fixed_types=self._fixed_types))
        return (self._table(label, page, names) for page in pages)

    def put(self, change: Change) -> Refusals:
        label, elements, traversals = change.label, change.puts, self._traversals
        assert elements is not None
        own = ids.of_elements(label, elements)
        stored = {} if change.new else self._described(label.kind, own)
        ends, refusals = self._ends(elements) if label.kind is Kind.EDGE else ([], {})
        branches, updates, moved = [], [], []
        rows = properties_of(label, elements, self._keys.key if self._fixed_types else None)
        for row, (id_, properties) in enumerate(zip(own, rows, strict=True)):
            old = stored.get(self._comparable(id_))
            if old and old["label"] != label.name:
                refusals[row] = (Cause.KEY_TAKEN, f"the id '{id_}' exists with the label {old['label']!r}")
            if row in refusals:
                continue
            if label.kind is Kind.VERTEX:
                branches.append((traversals.update_vertex if old else traversals.add_vertex)(label, id_, properties))
            elif old and [*map(self._comparable, ends[row])] == [self._comparable(old[side]) for side in _SIDES]:
                updates.append((id_, properties))
            else:
                moved += [id_] if old else []
                branches.append(traversals.add_edge(label, id_, ends[row], properties))
        if moved:
            self._run(traversals.having(label.kind, moved).drop())
        if updates:
            self._run(traversals.update_edges(label, updates), of_rows=True)
        if branches:
            self._run(traversals.together(branches), of_rows=True)
        return refusals

    def delete(self, label: Label, identities: pa.Table) -> None:
        elements = self._traversals.having(label.kind, ids.of_elements(label, identities))
        self._run(elements.has_label(label.name).drop())

    def clear(self) -> None:
        for kind in (Kind.EDGE, Kind.VERTEX):
            self._drop_all(self._traversals.all_of(kind))

    def is_empty(self, schema: Schema) -> bool:
        return self.sender.call(lambda: self._run(self._users_own(Kind.VERTEX).limit(1).count())) == [0]

    def markers(self) -> list[str]:
        return self._run(self._traversals.having(Kind.VERTEX, [MARKER_LABEL]).values(_MARKER_NAME))

    def set_marker(self, name: str, *, present: bool) -> None:
        self._run(self._traversals.having(Kind.VERTEX, [MARKER_LABEL]).drop())
        if present:
            vertex = self._traversals.add_vertex(Label(Kind.VERTEX, MARKER_LABEL), MARKER_LABEL, [(_MARKER_NAME, name)])
            self._run(self._traversals.together([vertex]), of_rows=True)

    def degrees(self, label: Label, keys: pa.Table) -> np.ndarray:
        return np.array(self._each(label, keys, __.both_e().count(), 0))

    def has_unknown_properties(self, label: Label, identities: pa.Table) -> np.ndarray:
        known = set(stored_names(label, fixed_types=self._fixed_types))
        names = self._each(label, identities, __.properties().key().fold(), [])
        return np.array([any(each not in known and not each.startswith(OURS) for each in own) for own in names], bool)

    def _each(self, label: Label, identities: pa.Table, question: GraphTraversal, absent: Any) -> list[Any]:
        """The answer for each of these elements."""
        wanted, traversals = ids.of_elements(label, identities), self._traversals
        found = traversals.having(label.kind, wanted).project("id", "answer").by(traversals.id()).by(question)
        answers = {self._comparable(each["id"]): each["answer"] for each in self._run(found)}
        return [answers.get(self._comparable(each), absent) for each in wanted]

    def _users_own(self, kind: Kind) -> GraphTraversal:
        return self._traversals.all_of(kind).not_(__.has_label(MARKER_LABEL))

    def _run(self, traversal: GraphTraversal, *, of_rows: bool = False) -> list[Any]:
        with self._alone():
            return self._connection.run(traversal, of_rows=of_rows)

    def _alone(self) -> AbstractContextManager:
        """A lock among processes, for a plain TinkerGraph is not safe for two requests at once."""
        return self._writer or nullcontext()

    def _drop_all(self, elements: GraphTraversal) -> None:
        """In portions, so that no request runs into the server's time limit."""
        while self._run(elements.clone().limit(1).count()) != [0]:
            self._run(elements.clone().limit(_DROP_ROWS).drop())

    def _described(self, kind: Kind, wanted: Sequence[Any]) -> dict[Any, Described]:
        found = self._run(self._traversals.described(self._traversals.having(kind, wanted), kind, ()))
        return {self._comparable(each["id"]): each for each in found}

    def _comparable(self, id_: Any) -> Any:
        """Under a String key, an id that we sent as a number comes back as text."""
        return str(id_) if self._fixed_types else id_

    def _with_values(self, label: Label, name: str, wanted: pa.ChunkedArray) -> GraphTraversal:
        among = P.within(values.to_values(wanted, fixed_types=self._fixed_types))
        if not self._fixed_types or name == ALIAS:
            return self._traversals.every(label).has(stored_name(name), among)
        # Unlike has(), this converts no value to the type of a key that does not hold the property.
        stored = self._traversals.properties(keys_of(label, name)).value()
        return self._traversals.every(label).where(stored.is_(among))

    def _ends(self, edges: pa.Table) -> tuple[list[tuple[Any, Any]], Refusals]:
        """The ids of each edge's endpoints, and the edges that lack one."""
        sides = [list(zip(edges[label].to_pylist(), edges[key].to_pylist(), strict=True)) for label, key in ENDS]
        wanted = {end: self._vertex_id(*end) for side in sides for end in side}
        stored = self._described(Kind.VERTEX, list(set(wanted.values())))
        refusals = {
            row: missing_endpoint(edges, row, side)
            for side in (1, 0)  # The source is named if both are missing.
            for row, end in enumerate(sides[side])
            if stored.get(self._comparable(wanted[end]), {}).get("label") != end[0]
        }
        return [(wanted[source], wanted[target]) for source, target in zip(*sides, strict=True)], refusals

    def _vertex_id(self, name: str, key: str) -> Any:
        return ids.of_keys(self._vertex_label(name), [key])[0]

    def _vertex_label(self, name: str) -> Label:
        return self.known.label(Kind.VERTEX, name) or Label(Kind.VERTEX, name, graph_wide=True)

    def _table(self, label: Label, elements: Sequence[Described], names: Sequence[str]) -> pa.Table:
        columns = {KEY: pa.array([ids.to_key(label, each["id"]) for each in elements], pa.string())}
        if label.kind is Kind.EDGE:
            for side, (end_label, end_key) in zip(_SIDES, ENDS, strict=True):
                ends = [(each[f"{side} label"], each[side]) for each in elements]
                columns[end_label] = pa.array([name for name, _ in ends], pa.string())
                columns[end_key] = pa.array([ids.to_key(self._vertex_label(n), id_) for n, id_ in ends], pa.string())
        stored = [by_own_names(each["values"]) for each in elements] if names else []
        for name in names:
            of = Type(Scalar.UINT64) if name == ALIAS else label.types[name]
            try:
                columns[name] = values.to_column([_value(label, each, name, of) for each in stored], of)
            except (pa.ArrowException, ValueError, TypeError, AttributeError, OverflowError) as error:
                raise plain.misfit(label, name, of, error) from None
        return pa.table(columns)

    def _pages(self, label: Label, names: Sequence[str] | None) -> Iterator[list[Described]]:
        """All ids are listed first. Paging by position or by order would cost the server a pass for each page."""
        with tempfile.SpooledTemporaryFile(1 << 24) as spool:
            for _ in range(self.sender.call(lambda: self._list_ids(label, spool))):
                elements = self._traversals.having(label.kind, pickle.load(spool)).has_label(label.name)
                page = self._traversals.described(elements, label.kind, names)
                yield self.sender.call(partial(self._run, page))

    def _list_ids(self, label: Label, spool: IO[bytes]) -> int:
        """Returns the number of batches that it has put in the spool."""
        spool.seek(0)
        count = 0
        with self._alone():
            for page in self._connection.pages(self._traversals.id(self._traversals.every(label))):
                for start in range(0, len(page), self.lookup_rows):
                    pickle.dump(page[start : start + self.lookup_rows], spool)
                    count += 1
        spool.seek(0)
        return count

    def _labels(self, kind: Kind) -> list[str]:
        return sorted(self._run(self._users_own(kind).label().dedup()))

    def _told(self, kind: Kind, name: str) -> Label:
        classes: dict[str, set[type]] = defaultdict(set)
        many: set[str] = set()
        shapes, ends = {}, set()
        for element in (each for page in self._pages(Label(kind, name), None) for each in page):
            shapes[ids.shape(element["id"])] = element["id"]
            ends.add(tuple(element.get(f"{side} label") for side in _SIDES))
            for key, value in by_own_names(element["values"]).items():
                items = value if isinstance(value, list | set) else [value]
                classes[key].update(map(type, items))
                if key == EMPTY:
                    many.update(items)
                elif key.startswith(gaps_name("")):
                    many.add(key.removeprefix(gaps_name("")))
                elif len(items) > 1 or (kind is Kind.EDGE and items is value):
                    many.add(key)
        properties = tuple(
            Property(key, Type(values.scalar_of(classes[key]), Cardinality.LIST if key in many else Cardinality.SINGLE))
            for key in sorted(classes.keys() | many)
            if not key.startswith(OURS)
        )
        source, target = (only.pop() if len(only := {each[side] for each in ends}) == 1 else None for side in (0, 1))
        label = ids.identified(kind, name, list(shapes.values()))
        return replace(label, properties=properties, source=source, target=target)


def _value(label: Label, stored: dict[str, Any], name: str, of: Type) -> Any:
    value, gaps, fine = (stored.get(key(name)) for key in (stored_name, gaps_name, micros_name))
    if label.kind is Kind.EDGE:
        return plain.with_gaps(values.with_fine_times(list(value) if isinstance(value, set) else value, fine), gaps)
    value = values.with_fine_times(value, fine and fine[0])
    if of.many:
        return plain.with_gaps([] if name in stored.get(EMPTY, ()) and not value else value, gaps and gaps[0])
    if value and len(value) > 1:
        raise ValueError("a vertex has several")
    return value[0] if value else None
