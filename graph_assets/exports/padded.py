"""A graph with its missing endpoints filled in, for formats in which every edge needs its two vertices."""

import logging
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import TEXT, Kind, Label
from graph_assets.tables import keys
from graph_assets.tables.elements import AT, ENDS, KEY, SOURCE_LABEL, TARGET_LABEL, arrow_schema, as_array, conform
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
        # The source and target labels that each edge label really joins.
        self.pairs: dict[Label, list[tuple[str, str]]] = {}
        missing: dict[str, list[pa.Array]] = defaultdict(list)
        for label in self.edges:
            pairs: set[tuple[str, str]] = set()
            for table in self.scan(label):
                pairs.update(label_pairs(table))
                for name, absent in self._absent(table):
                    missing[name].append(absent)
            self.pairs[label] = sorted(pairs)
        self._added = {name: pa.concat_arrays(parts).unique() for name, parts in missing.items()}
        unknown = [Label(Kind.VERTEX, name, id_type=TEXT) for name in self._added if name not in self._stored]
        self.vertices = [*self._stored.values(), *unknown]
        for name, added in self._added.items():
            _log.warning("edges name %d missing vertices of %r, which are exported with only a key", len(added), name)

    def _absent(self, edges: pa.Table) -> Iterator[tuple[str, pa.Array]]:
        for label_column, key_column in ENDS:
            for name in edges[label_column].unique().to_pylist():
                wanted = edges[key_column].filter(pc.equal(edges[label_column], name))
                absent = np.ones(len(wanted), bool)
                if name in self._stored:
                    absent[self._graph.find(self._stored[name], pa.table({KEY: wanted}))[AT].to_numpy()] = False
                if absent.any():
                    yield name, wanted.filter(absent).unique()

    def scan(self, label: Label) -> Iterator[pa.Table]:
        if label.kind is Kind.EDGE:
            yield from map(_with_labels, self._graph.scan(label))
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
        edges = edges.set_column(
            edges.column_names.index(column), column, pc.if_else(pc.equal(names, ""), _NO_LABEL, names)
        )
    return edges
