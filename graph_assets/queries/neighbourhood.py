"""The elements that a pattern can reach from its first vertices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa

from graph_assets.exports.frames import table_schema
from graph_assets.plan.schema import Label
from graph_assets.queries.footprint import Hop
from graph_assets.tables.elements import AT, ENDS
from graph_assets.targets.base import Graph

MOST_EDGES = 500_000  # Beyond this, copying the whole graph is about as quick.

Vertex = tuple[str, str]  # Its label and its key.


class TooLarge(Exception):
    pass


class Neighbourhood:
    def __init__(
        self, graph: Graph, types: Mapping[Label, str], starts: set[Vertex], walks: Iterable[Sequence[Hop]]
    ) -> None:
        """`types` gives each edge label's name in the query. Raises TooLarge."""
        self._graph, self._types, self._vertices = graph, types, set(starts)
        self._count = 0
        # By edge label and end, 0 or 1: the vertices whose edges were read, each with its neighbours.
        self._read: dict[tuple[Label, int], dict[Vertex, list[Vertex]]] = defaultdict(dict)
        self.edges = {label: self._find(label, 0, ()) for label in types}
        for walk in walks:
            reached = starts
            for hop in walk:
                reached = self._follow(hop, reached)

    def keys(self, label: Label) -> pa.Array:
        return pa.array([key for name, key in self._vertices if name == label.name], pa.string())

    def _follow(self, hop: Hop, starts: set[Vertex]) -> set[Vertex]:
        """At least the vertices at which the hop can end."""
        labels = [label for label, name in self._types.items() if not hop.types or name.lower() in hop.types]
        sides = [(label, end) for label in labels for end in (0, 1) if (hop.outgoing, hop.incoming)[end]]
        reached, frontier = set(starts), starts
        for _ in range(hop.most):
            frontier = {each for side in sides for each in self._neighbours(*side, frontier)} - reached
            reached |= frontier
        self._vertices |= reached
        return reached

    def _neighbours(self, label: Label, end: int, vertices: set[Vertex]) -> Iterator[Vertex]:
        read, opposite = self._read[label, end], self._read[label, 1 - end]
        if unread := vertices - read.keys():
            edges = self._find(label, end, unread)
            self._count += len(edges)
            if self._count > MOST_EDGES:
                raise TooLarge
            read |= {each: [] for each in unread}
            others = list(_ends(edges, 1 - end))
            for vertex, other in zip(_ends(edges, end), others, strict=True):
                read[vertex].append(other)
            new = edges.filter(pa.array([each not in opposite for each in others], pa.bool_()))
            self.edges[label] = pa.concat_tables([self.edges[label], new])
        return (other for vertex in vertices for other in read[vertex])

    def _find(self, label: Label, end: int, vertices: Iterable[Vertex]) -> pa.Table:
        parts = [pa.array([each[part] for each in vertices], pa.string()) for part in (0, 1)]
        return self._graph.find(label, pa.table(parts, names=ENDS[end]), table_schema(label).names).drop_columns(AT)


def _ends(edges: pa.Table, end: int) -> Iterator[Vertex]:
    return zip(*(edges[name].to_pylist() for name in ENDS[end]), strict=True)
