"""The traversals, in steps that TinkerPop 3.4 already had."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa
from gremlin_python.process.graph_traversal import GraphTraversal, GraphTraversalSource, __
from gremlin_python.process.traversal import Cardinality as Stored
from gremlin_python.process.traversal import P, T

from graph_assets.plan.schema import Cardinality, Kind, Label
from graph_assets.tables.elements import ALIAS
from graph_assets.targets.gremlin.names import (
    AS_JSON,
    EMPTY,
    ID,
    TIMES,
    gaps_name,
    micros_name,
    stored_name,
    stored_names,
)
from graph_assets.targets.gremlin.values import fine_times, to_values
from graph_assets.targets.remote.plain import without_gaps

STORED = {Cardinality.SINGLE: Stored.single, Cardinality.LIST: Stored.list_, Cardinality.SET: Stored.set_}

Properties = list[tuple[Any, ...]]  # The arguments of each property() step.


class Traversals:
    def __init__(self, g: GraphTraversalSource, *, own_ids: bool) -> None:
        self.g = g
        self._own_ids = own_ids

    def every(self, label: Label) -> GraphTraversal:
        return self.all_of(label.kind).has_label(label.name)

    def all_of(self, kind: Kind) -> GraphTraversal:
        return self.g.V() if kind is Kind.VERTEX else self.g.E()

    def having(self, kind: Kind, ids: Sequence[Any]) -> GraphTraversal:
        """`ids` must not be empty, for V() would then be every vertex."""
        if not self._own_ids:
            return self.all_of(kind).has(ID, P.within(list(ids)))
        return self.g.V(*ids) if kind is Kind.VERTEX else self.g.E(*ids)

    def id(self, start: GraphTraversal | None = None) -> GraphTraversal:
        start = __.identity() if start is None else start
        return start.id_() if self._own_ids else start.values(ID)

    def properties(self, names: Collection[str]) -> GraphTraversal:
        """JanusGraph refuses to be asked for a name that is an edge label, so there they are picked from all."""
        return __.properties(*names) if self._own_ids else __.properties().filter_(__.key().is_(P.within(list(names))))

    def described(self, elements: GraphTraversal, kind: Kind, names: Collection[str] | None) -> GraphTraversal:
        """A map for each element: its id, label, ends and these properties. None is all of them."""
        parts = {"id": self.id(), "label": __.label()}
        if names and not self._own_ids:
            value = __.value().fold() if kind is Kind.VERTEX else __.value()  # As in valueMap().
            parts["values"] = self.properties(names).group().by(__.key()).by(value)
        elif names is None or names:
            parts["values"] = __.value_map(*(names or ()))
        if kind is Kind.EDGE:
            parts |= {"source": self.id(__.out_v()), "source label": __.out_v().label()}
            parts |= {"target": self.id(__.in_v()), "target label": __.in_v().label()}
        traversal = elements.project(*parts)
        for part in parts.values():
            traversal = traversal.by(part)
        return traversal

    def add_vertex(self, label: Label, id_: Any, properties: Properties) -> GraphTraversal:
        return _with(self._identified(__.add_v(label.name), id_), properties)

    def update_vertex(self, label: Label, id_: Any, properties: Properties) -> GraphTraversal:
        return _with(self._vertex(id_).side_effect(self._forget(label)), properties)

    def add_edge(self, label: Label, id_: Any, ends: Sequence[Any], properties: Properties) -> GraphTraversal:
        edge = __.add_e(label.name).from_(self._vertex(ends[0])).to(self._vertex(ends[1]))
        return _with(self._identified(edge, id_), properties)

    def update_edges(self, label: Label, edges: Sequence[tuple[Any, Properties]]) -> GraphTraversal:
        """Before TinkerPop 3.7, E() can only start a traversal. So all edges are fetched, and each picks its branch."""
        traversal = self.having(Kind.EDGE, [id_ for id_, _ in edges])
        if label.types:  # Without names, properties() would be all of them.
            traversal = traversal.side_effect(self._forget(label))
        branches = (_with(__.has(T.id if self._own_ids else ID, id_), properties) for id_, properties in edges)
        return traversal.union(*branches).count()

    def together(self, branches: Sequence[GraphTraversal]) -> GraphTraversal:
        """Side by side, for a long chain of steps would overflow the server's stack."""
        return self.g.inject(0).union(*branches).count()

    def _forget(self, label: Label) -> GraphTraversal:
        return self.properties(stored_names(label, fixed_types=not self._own_ids)).drop()

    def _vertex(self, id_: Any) -> GraphTraversal:
        return __.V(id_) if self._own_ids else __.V().has(ID, id_)

    def _identified(self, element: GraphTraversal, id_: Any) -> GraphTraversal:
        return element.property(T.id if self._own_ids else ID, id_)


def _with(element: GraphTraversal, properties: Properties) -> GraphTraversal:
    for arguments in properties:
        element = element.property(*arguments)
    return element


def properties_of(label: Label, elements: pa.Table, key_of: Callable[[Label, str], str] | None) -> Iterator[Properties]:
    """A vertex's lists and sets are multi-properties. An edge can have none, so its value is a list.

    `key_of` names the key of each property, on a server with fixed types.
    """
    keys = {name: key_of(label, name) for name in label.types} if key_of else {}
    cardinalities = {name: of.cardinality for name, of in label.types.items()}
    if ALIAS in elements.column_names:
        cardinalities[ALIAS] = Cardinality.SINGLE
    columns = {name: to_values(elements[name], fixed_types=bool(key_of)) for name in cardinalities}
    for name in [name for name in keys if label.types[name].scalar in TIMES]:
        columns[micros_name(name)], cardinalities[micros_name(name)] = fine_times(elements[name]), Cardinality.SINGLE
    for name in [name for name, cardinality in cardinalities.items() if cardinality is Cardinality.LIST]:
        columns[name], columns[gaps_name(name)] = without_gaps(columns[name])
        cardinalities[gaps_name(name)] = Cardinality.SINGLE
    for row in range(len(elements)):
        properties: Properties = []
        for name, cardinality in cardinalities.items():
            key, value = keys.get(name, stored_name(name)), columns[name][row]
            if value is None:
                continue
            if label.kind is Kind.EDGE:
                properties.append((key, _json(value) if key.startswith(AS_JSON) else value))
            elif cardinality is Cardinality.SINGLE:
                properties.append((Stored.single, key, value))
            else:
                properties += [(STORED[cardinality], key, each) for each in value] or [(Stored.set_, EMPTY, name)]
        yield properties


def _json(items: list[Any]) -> str:
    return json.dumps(items, ensure_ascii=False, default=datetime.isoformat)
