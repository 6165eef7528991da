"""From a mapped chunk to the rows of the segments that remember it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role, Segment
from graph_assets.loading.ledger.segments import LINKS, is_indirect
from graph_assets.loading.resolve import Outcome, Policy, attach, created_label
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import EndpointRule, Mapping, MissingEndpoint, WriteRule
from graph_assets.plan.schema import Kind, Label, Scalar, Schema, Type
from graph_assets.tables import groups, keys
from graph_assets.tables.batch import ELEMENT, MAPPING, OPERATION, ROW, Batch, numpy_column
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import ALIAS, AT, ENDS, KEY, LINE, SOURCE, TARGET, as_array, mask, with_columns
from graph_assets.targets.base import Graph
from graph_assets.transform.mapper import Mapped


class Part(NamedTuple):
    """A segment that has not been encoded yet."""

    terms: Segment
    label: Label
    rows: pa.Table


def parts_of(
    ledger: Ledger, schema: Schema, mapped: Mapped, mappings: Sequence[Mapping], sources: Sequence[Contribution]
) -> list[Part]:
    """A chunk's segments: its batches, the endpoints that they imply, and its row ids. `schema` has their labels."""
    time, parts = ledger.now(), []
    for batch in (each for each in mapped.batches if len(each.table)):
        label = schema.label(batch.label.kind, batch.label.name) or batch.label
        policy = Policy.of(mappings[batch.mapping]).writing(batch.writes)
        end_labels = tuple(batch.table[name][0].as_py() for name, _ in ENDS[: len(batch.ends)])
        terms = Segment("", sources[batch.mapping].id, Role.ROWS, label.kind, label.name, time, ledger.run_id)
        terms = replace(terms, policy=policy, ends=batch.ends, end_labels=end_labels)
        rows = with_columns(batch.table, {LINE: mapped.chunk.lines[numpy_column(batch.table, ROW)]})
        if is_indirect(label, batch.ends, end_labels):
            rows = with_columns(rows, links(ledger.graph, schema, batch, policy.endpoints))
        parts.append(Part(terms, label, rows.drop_columns([ROW, MAPPING])))
        if batch.ends and policy.endpoints.missing is MissingEndpoint.CREATE:
            parts += _implied(schema, parts[-1], policy.endpoints)
    if mapped.chunk.ids is not None and len(mapped.chunk):
        rows = index_rows(mapped.chunk)
        terms = Segment("", "", Role.INDEX, Kind.RECORD, "", time, ledger.run_id)
        parts += [Part(replace(terms, contribution=each.id), Label(Kind.RECORD, ""), rows) for each in sources]
    return parts


def index_rows(chunk: Chunk) -> pa.Table:
    assert chunk.ids is not None
    keyed = not chunk.ids["key"].equals(chunk.ids["content"])
    return with_columns(chunk.ids if keyed else chunk.ids.select(["content"]), {LINE: chunk.lines})


def links(graph: Graph, schema: Schema, batch: Batch, rule: EndpointRule) -> dict[str, pa.Array]:
    """The LINKS of the edges, as the vertices are now. Where an endpoint is not found, both labels are null."""
    numbered = replace(batch, table=with_columns(batch.table, {AT: np.arange(len(batch.table))}))
    attached = attach(graph, schema, numbered, rule, Outcome()).table
    at = groups.lasts(numpy_column(attached, AT), len(batch.table))
    found = {name: as_array(attached[name]).take(pa.array(at, mask=at < 0)) for name in LINKS}
    found |= {name: pc.coalesce(found[name], as_array(batch.table[name])) for name in (SOURCE, TARGET)}
    return {LINKS[name]: values for name, values in found.items()}


def _implied(schema: Schema, edges: Part, rule: EndpointRule) -> Iterator[Part]:
    """For `missing: create`: a row for each endpoint, which creates a vertex with only its key unless that exists."""
    for lookup, named, (label_column, key_column) in zip(edges.terms.ends, edges.terms.end_labels, ENDS, strict=True):
        if named and schema.label(Kind.VERTEX, named) is None:
            continue
        label = created_label(schema, named or rule.created_label)
        wanted = numpy_column(edges.rows, OPERATION) != Operation.DELETE
        if lookup.among:  # These labels do not share their keys with the one that is created.
            wanted &= mask(pc.equal(edges.rows[LINKS[label_column]], label.name))
        rows = edges.rows.select([LINE, ELEMENT, key_column]).filter(wanted)
        texts = as_array(rows[key_column])
        if lookup.by == ALIAS:
            columns = {KEY: pa.nulls(len(rows), pa.string()), ALIAS: keys.decode(texts, [Type(Scalar.UINT64)])[0]}
        else:
            columns = {KEY: texts, **dict(zip(label.key, keys.decode(texts, label.key_types), strict=False))}
        columns[OPERATION] = np.full(len(rows), Operation.CREATE_OR_SKIP, np.int8)
        policy = Policy(WriteRule(Operation.CREATE_OR_SKIP)).writing(label.key)
        terms = replace(edges.terms, role=Role.IMPLIED, kind=Kind.VERTEX, label=label.name, policy=policy)
        if len(rows):
            yield Part(
                replace(terms, ends=(), end_labels=()), label, with_columns(rows.drop_columns(key_column), columns)
            )
