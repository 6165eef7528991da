"""A part of a graph, copied into Ladybug.

Ladybug 0.22 can also read Arrow tables in place. But then each step against an edge's direction scans all edges, and
nulls are misplaced after a batch's first 2,048 rows.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain

import ladybug
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.exports.frames import table_schema
from graph_assets.exports.ladybug import Names, Tables, by_label_pair
from graph_assets.exports.padded import label_pairs
from graph_assets.plan.schema import Kind, Label, Scalar
from graph_assets.queries.footprint import Footprint
from graph_assets.queries.neighbourhood import Neighbourhood
from graph_assets.tables.elements import KEY, SOURCE, TARGET, arrow_schema, arrow_type, mask
from graph_assets.targets.base import Graph
from graph_assets.targets.embedded.graph import EmbeddedGraph

Selection = Mapping[str, Collection[str]]  # The properties of each label, by `str(label)`.


def select(graph: Graph, names: Names, footprint: Footprint) -> Selection:
    """The labels and properties that a query can touch."""
    schema = graph.schema()
    edges = [each for each in schema.of_kind(Kind.EDGE) if footprint.any_edge or footprint.mentions(names.table(each))]
    ends = {end for each in edges for end in (each.source, each.target)}
    vertices = [
        each
        for each in schema.of_kind(Kind.VERTEX)
        if footprint.any_vertex or footprint.mentions(names.table(each)) or ends & {None, each.name}
    ]
    return {
        str(label): [
            name
            for name, shown in names.properties(label).items()
            if footprint.any_property or footprint.mentions(shown)
        ]
        for label in (*vertices, *edges)
    }


class Excerpt:
    def __init__(self, graph: EmbeddedGraph, names: Names, selection: Selection) -> None:
        self.graph, self.names = graph, names
        self.stored = {  # With the properties to read, in their stored types.
            name: replace(label, properties=tuple(each for each in label.properties if each.name in selection[name]))
            for label in graph.schema().labels
            if (name := str(label)) in selection
        }
        labels = list(map(_with_doubles, self.stored.values()))
        self.edge_labels = [each for each in labels if each.kind is Kind.EDGE]
        self.vertex_labels = [each for each in labels if each.kind is Kind.VERTEX]

    @cached_property
    def vertices(self) -> dict[Label, pa.Table]:
        return {label: _joined(label, self._scan(label)) for label in self.vertex_labels}

    def exceeds(self, elements: int) -> bool:
        for label in (*self.edge_labels, *self.vertex_labels):
            for table in self._scan(label):
                if (elements := elements - len(table)) < 0:
                    return True
        return False

    def copy(self, connection: ladybug.Connection, near: Neighbourhood | None = None) -> list[str]:
        """Copy all its elements, or only those that are `near`. Returns warnings."""
        tables, keys, warnings = Tables(connection, self.names), {}, []
        for label, vertices in self.vertices.items():
            if near:
                vertices = vertices.filter(pc.is_in(vertices[KEY], near.keys(label)))
            keys[label.name] = vertices[KEY]
            tables.create(label)
            tables.copy(label, vertices)
        del self.vertices
        for label in self.edge_labels:
            if dangling := self._copy_edges(tables, label, keys, near):
                warnings.append(f"{dangling:,} edges of {label.name!r} lack an endpoint, so Cypher does not see them")
        return warnings

    def _scan(self, label: Label) -> Iterator[pa.Table]:
        return self.graph.scan(self.stored[str(label)])

    def _copy_edges(
        self, tables: Tables, label: Label, keys: Mapping[str, pa.ChunkedArray], near: Neighbourhood | None
    ) -> int:
        """Returns how many were left out. One COPY for each pair of labels is much quicker than one for each scan."""
        parts, count = defaultdict(list), 0
        for table in [near.edges[self.stored[str(label)]]] if near else self._scan(label):
            count += len(table)
            for pair, edges in by_label_pair(_selected(label, table)):
                parts[pair].append(edges)
        pairs = set(parts)
        if near and not (label.source and label.target):
            # Ladybug refuses a pattern between labels that a table does not join, where the answer is "no rows".
            pairs = {pair for table in self._scan(label) for pair in label_pairs(table)}
        pairs = {each for each in pairs if set(each) <= keys.keys()}
        if not pairs and not (label.source and label.target):
            pairs = {(source, target) for source in keys for target in keys}
        tables.create(label, sorted(pairs))
        for pair in pairs & parts.keys():
            edges = pa.concat_tables(parts.pop(pair))
            complete = mask(pc.is_in(edges[SOURCE], keys[pair[0]])) & mask(pc.is_in(edges[TARGET], keys[pair[1]]))
            edges = (edges if complete.all() else edges.filter(complete)).combine_chunks()
            self.graph.release_memory()
            tables.copy(label, edges, pair)
            count -= len(edges)
        return count


def _with_doubles(label: Label) -> Label:
    properties = [
        replace(each, type=replace(each.type, scalar=Scalar.DOUBLE)) if each.type.scalar is Scalar.FLOAT else each
        for each in label.properties
    ]
    return replace(label, properties=tuple(properties))


def _selected(label: Label, table: pa.Table) -> pa.Table:
    """A float becomes the double with the same digits, as on the servers: 0.1, and not 0.10000000149."""
    table = table.select(table_schema(label).names)
    for place, field in enumerate(table.schema):
        if field.type in (pa.float32(), pa.list_(pa.float32())):
            of = label.types[field.name]
            digits = table[place].cast(arrow_type(replace(of, scalar=Scalar.TEXT)))
            table = table.set_column(place, field.name, digits.cast(arrow_type(of)))
    return table


def _joined(label: Label, tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([_selected(label, each) for each in chain([arrow_schema(label).empty_table()], tables)])
