"""The data of the page. graph.js reads it.

Each label holds its elements as columns. Vertices are numbered in the order of the labels, and after them come the
endpoints that the graph lacks.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.exports.page.choosing import (
    MOST_VERTICES,
    GraphCounts,
    PageOptions,
    Vertices,
    choose,
    searchable,
    texts,
)
from graph_assets.exports.page.origins import Origins
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.elements import KEY, arrow_schema, conform
from graph_assets.targets.base import Graph

_LONGEST_VALUE = 2000
_MOST_EDGES = 5 * MOST_VERTICES


def survey(graph: Graph, options: PageOptions) -> dict[str, Any]:
    schema, totals = graph.schema(), GraphCounts(graph)
    wanted, starts = choose(graph, totals, options)
    chosen = Vertices(wanted)
    held = {
        label: _joined(label, [each.filter(chosen.number(label.name, each[KEY]) >= 0) for each in graph.scan(label)])
        for label in schema.of_kind(Kind.VERTEX)
    }
    present = [(label.name, key) for label, table in held.items() for key in table[KEY].to_pylist()]
    vertices = Vertices([*present, *wanted])
    origins = Origins(graph)
    labels = [
        _describe(label, table, totals) | {"keys": table[KEY].to_pylist(), "origins": origins.of(label, table)}
        for label, table in held.items()
    ]
    room, edges = _MOST_EDGES, {}
    # Small labels go first, so that the room they leave goes to the others.
    for done, label in enumerate(order := sorted(schema.of_kind(Kind.EDGE), key=totals.counts.__getitem__)):
        table, edges[label] = _edges(graph, label, vertices, room // (len(order) - done))
        edges[label] |= _describe(label, table, totals) | {"origins": origins.of(label, table)}
        room -= len(table)
    numbers = {vertex: number for number, vertex in enumerate(vertices.listed)}
    return {
        "labels": labels + [edges[label] for label in schema.of_kind(Kind.EDGE)],
        "inputs": list(origins.inputs),
        "missing": vertices.listed[len(present) :],
        "starts": [numbers[each] for each in dict.fromkeys(starts)],
    }


def _edges(graph: Graph, label: Label, vertices: Vertices, room: int) -> tuple[pa.Table, dict[str, Any]]:
    """Those between the vertices. `leftOut` counts each vertex's other edges, the outgoing and the incoming."""
    tables, ends, left_out = [], [np.zeros((2, 0), int)], np.zeros((2, len(vertices)), int)
    for table in graph.scan(label):
        numbers = vertices.number_ends(table)
        rows = np.flatnonzero((numbers >= 0).all(axis=0))[:room]
        room -= len(rows)
        tables.append(table.take(rows))
        ends.append(numbers[:, rows])
        for counts, others in zip(left_out, np.delete(numbers, rows, axis=1), strict=True):
            counts += np.bincount(others[others >= 0], minlength=len(vertices))
    sparse = [[[int(at), int(counts[at])] for at in np.flatnonzero(counts)] for counts in left_out]
    return _joined(label, tables), {"ends": np.hstack(ends).tolist(), "leftOut": sparse}


def _joined(label: Label, tables: list[pa.Table]) -> pa.Table:
    fields = arrow_schema(label)
    return pa.concat_tables([fields.empty_table(), *(conform(each, fields) for each in tables)])


def _describe(label: Label, table: pa.Table, totals: GraphCounts) -> dict[str, Any]:
    types = {"(id)": label.id_type} | label.types
    properties = [
        {
            "name": name,
            "type": str(types[name]),
            "key": name in label.key or name not in label.types,
            "searchable": searchable(label, name),
            "values": _short(values),
        }
        for name, values in texts(table, label).items()
    ]
    declared = {(label.source, label.target): 0} if label.source and label.target else {}
    links = [[*ends, count] for ends, count in (totals.links[label] or declared).items()]
    return {"kind": label.kind, "name": label.name, "count": totals.counts[label], "properties": properties} | (
        {"links": links} if label.kind is Kind.EDGE else {}
    )


def _short(values: pa.Array) -> list[str | None]:
    lengths = pc.utf8_length(values).to_pylist()
    starts = pc.utf8_slice_codeunits(values, 0, _LONGEST_VALUE).to_pylist()
    return [
        f"{text}… ({length:,} characters)" if text and length > _LONGEST_VALUE else text
        for text, length in zip(starts, lengths, strict=True)
    ]
