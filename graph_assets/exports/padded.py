"""A graph with its missing endpoints filled in, for formats in which every edge needs its two vertices."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import TEXT, Kind, Label
from graph_assets.tables import keys
from graph_assets.tables.elements import (
    AT,
    END_COLUMNS,
    ENDS,
    KEY,
    SOURCE_LABEL,
    TARGET_LABEL,
    arrow_schema,
    as_array,
    conform,
)
from graph_assets.targets.base import Graph

_log = logging.getLogger(__name__)
_NO_LABEL = "~unknown"


class PaddedGraph:
    """Each missing endpoint is added as a vertex that has only its key, so that dangling edges export too."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        schema = graph.schema()
        self._stored = {label.name: label for label in schema.of_kind(Kind.VERTEX)}
        self.edges = schema.of_kind(Kind.EDGE)
        # Both by edge label, once it has been scanned: the labels that it joins, and the endpoints that are missing.
        self._pairs: dict[Label, list[tuple[str, str]]] = {}
        self._missing: dict[Label, list[tuple[str, pa.Array]]] = {}

    @cached_property
    def vertices(self) -> list[Label]:
        """This takes a scan of each edge label that has not had one, so write the edges first where order is free."""
        unknown = [Label(Kind.VERTEX, name, id_type=TEXT) for name in self._added if name not in self._stored]
        return [*self._stored.values(), *unknown]

    def pairs(self, edges: Label) -> list[tuple[str, str]]:
        """The source and target labels that these edges really join."""
        if edges not in self._pairs:
            deque(self._checked(edges, self._graph.scan_columns(edges, END_COLUMNS, {})), maxlen=0)
        return self._pairs[edges]

    @cached_property
    def _added(self) -> dict[str, pa.Array]:
        missing: dict[str, list[pa.Array]] = defaultdict(list)
        for label in self.edges:
            self.pairs(label)
            for name, absent in self._missing[label]:
                missing[name].append(absent)
        added = {name: pa.concat_arrays(parts).unique() for name, parts in missing.items()}
        for name, own in added.items():
            _log.warning("edges name %d missing vertices of %r, which are exported with only a key", len(own), name)
        return added

    def _checked(self, label: Label, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        pairs, missing = set[tuple[str, str]](), list[tuple[str, pa.Array]]()
        for table in map(_with_labels, tables):
            if label not in self._pairs:
                pairs.update(own := label_pairs(table))
                missing += self._absent(table, own)
            yield table
        self._pairs.setdefault(label, sorted(pairs))
        self._missing.setdefault(label, missing)

    def _absent(self, edges: pa.Table, pairs: list[tuple[str, str]]) -> Iterator[tuple[str, pa.Array]]:
        for (label_column, key_column), labels in zip(ENDS, zip(*pairs, strict=True), strict=False):
            for name in (names := dict.fromkeys(labels)):
                wanted = edges[key_column]
                wanted = wanted if len(names) == 1 else wanted.filter(pc.equal(edges[label_column], name))
                absent = np.ones(len(wanted), bool)
                if name in self._stored:
                    absent[self._graph.find(self._stored[name], pa.table({KEY: wanted}))[AT].to_numpy()] = False
                if absent.any():
                    yield name, wanted.filter(absent).unique()

    def scan(self, label: Label) -> Iterator[pa.Table]:
        if label.kind is Kind.EDGE:
            yield from self._checked(label, self._graph.scan(label))
            return
        if label.name in self._stored:
            yield from self._graph.scan(label)
        if (added := self._added.get(label.name)) is not None:
            parts = dict(zip(label.key, keys.decode(added, label.key_types), strict=True)) if label.key else {}
            yield conform(pa.table({KEY: added, **parts}), arrow_schema(label))


def label_pairs(edges: pa.Table) -> list[tuple[str, str]]:
    """The labels of the sources and targets that these edges join."""
    found = edges.group_by([SOURCE_LABEL, TARGET_LABEL]).aggregate([]).to_pydict()
    return list(zip(found[SOURCE_LABEL], found[TARGET_LABEL], strict=True))


def _with_labels(edges: pa.Table) -> pa.Table:
    for column in (SOURCE_LABEL, TARGET_LABEL):
        names = as_array(edges[column]).fill_null("")
        if pc.min(pc.binary_length(names)).as_py():
            continue
        edges = edges.set_column(
            edges.column_names.index(column), column, pc.if_else(pc.equal(names, ""), _NO_LABEL, names)
        )
    return edges
