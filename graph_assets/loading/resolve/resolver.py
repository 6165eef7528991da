"""Sends each batch the cheapest way that gives the row-by-row result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.resolve.effects import overwrites
from graph_assets.loading.resolve.endpoints import attach, created_vertices
from graph_assets.loading.resolve.family import Member, resolve_family
from graph_assets.loading.resolve.outcome import Outcome, Policy
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import MissingEndpoint
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables import groups, keys
from graph_assets.tables.batch import MAPPING, OPERATION, PLACE, PLACE_NAMES, ROW, Batch, numpy_column
from graph_assets.tables.elements import (
    ALIAS,
    AT,
    END_COLUMNS,
    KEY,
    arrow_schema,
    as_array,
    conform,
    identity,
    mask,
    with_columns,
)
from graph_assets.targets.base import Change, Graph


def resolve(
    graph: Graph, schema: Schema, batches: Sequence[Batch], policies: Sequence[Policy], *, trust_server: bool = False
) -> Outcome:
    """The changes and rejects that the batches lead to.

    The batches have been through `with_generated_keys`, and `schema` has their labels.

    With `trust_server`, a graph that can check endpoints is left to do so.
    """
    outcome = Outcome()
    batches = [replace(each, label=schema.label(each.label.kind, each.label.name) or each.label) for each in batches]
    batches = [each for each in batches if len(each.table)]
    unchecked = _unchecked(batches, policies, graph.capabilities.checks_endpoints and trust_server)
    if unchecked is None:
        batches = [attach(graph, schema, each, policies[each.mapping].endpoints, outcome) for each in batches]
    graph_wide = []
    for label in dict.fromkeys(each.label for each in batches):
        own = [each for each in batches if each.label == label]
        rows = _in_order(label, own)
        if not len(rows):
            continue
        new = all(_is_new(each, policies) for each in own)
        if new or all(_is_blind_upsert(each, policies) for each in own):
            change = _put(label, rows, repeats=new or graph.capabilities.takes_repeats)
            outcome.changes.append(replace(change, check_endpoints=unchecked is MissingEndpoint.REJECT, new=new))
            outcome.applied.append(rows.select(PLACE_NAMES))
        elif label.graph_wide:
            graph_wide.append(Member(label, rows))
        else:
            resolve_family(graph, [Member(label, rows)], policies, outcome)
    if graph_wide:
        written = [member.label for member in graph_wide]
        others = [each for each in schema.of_kind(written[0].kind) if each.graph_wide and each not in written]
        bystanders = [Member(each, _in_order(each, [])) for each in others]
        resolve_family(graph, graph_wide + bystanders, policies, outcome)
    outcome.changes[:0] = created_vertices(schema, [each.table for each in batches])
    return outcome


def needs_no_lookup(batches: Sequence[Batch], policies: Sequence[Policy]) -> bool:
    """Whether writing these batches is harmless to repeat, and to interleave with other writers."""
    plain = (MissingEndpoint.REJECT, MissingEndpoint.KEEP)
    return all(
        _is_blind_upsert(each, policies) and policies[each.mapping].endpoints.missing in plain for each in batches
    )


def _unchecked(batches: Sequence[Batch], policies: Sequence[Policy], server_checks: bool) -> MissingEndpoint | None:
    """The batches' common rule for missing endpoints, if it spares us their lookup. Otherwise None."""
    if not any(each.ends for each in batches):
        return MissingEndpoint.KEEP
    rules = {policies[each.mapping].endpoints.missing for each in batches}
    named = all(
        all(end.by == KEY for end in each.ends) and not any(each.table[name].null_count for name in END_COLUMNS)
        for each in batches
    )
    if named and rules == {MissingEndpoint.KEEP}:
        return MissingEndpoint.KEEP
    if named and rules == {MissingEndpoint.REJECT} and server_checks and needs_no_lookup(batches, policies):
        return MissingEndpoint.REJECT
    return None


def _is_blind_upsert(batch: Batch, policies: Sequence[Policy]) -> bool:
    """Whether the rows replace their elements outright, so that nothing need be read first."""
    label, rows, policy = batch.label, batch.table, policies[batch.mapping]
    return (
        not (label.graph_wide or policy.unique or rows[KEY].null_count)
        and (label.kind is Kind.VERTEX or label.by_endpoints)
        and bool((numpy_column(rows, OPERATION) == Operation.UPSERT).all())
        and overwrites(label, rows, policy)
    )


def _is_new(batch: Batch, policies: Sequence[Policy]) -> bool:
    """Whether each row adds an element, under a generated key."""
    return not policies[batch.mapping].unique and bool((numpy_column(batch.table, OPERATION) == Operation.ADD).all())


def _in_order(label: Label, batches: Sequence[Batch]) -> pa.Table:
    fields = [*PLACE, pa.field(OPERATION, pa.int8()), *arrow_schema(label)]
    rows = pa.concat_tables([conform(each.table, fields) for each in batches] or [pa.schema(fields).empty_table()])
    return rows.take(np.lexsort((numpy_column(rows, MAPPING), numpy_column(rows, ROW)))) if len(batches) > 1 else rows


def _put(label: Label, rows: pa.Table, *, repeats: bool) -> Change:
    """Without `repeats`, only the last row of each identity is put."""
    elements, places = rows.select(arrow_schema(label).names), np.arange(len(rows))
    if not repeats:
        places, count = groups.number(rows.select(identity(label)).columns)
        elements = elements if count == len(rows) else elements.take(groups.lasts(places, count))
    return Change(label, elements, input_rows=rows.select(PLACE_NAMES).append_column(AT, pa.array(places)))


def with_generated_keys(batch: Batch) -> Batch:
    """Rows that have no key, or that ask to be added, become ADD rows with keys that no element has."""
    rows = batch.table
    operations = numpy_column(rows, OPERATION)
    keyless = mask(rows[KEY].is_null())
    if ALIAS in rows.column_names:
        keyless = keyless & mask(rows[ALIAS].is_null())
    if not (generated := keyless | (operations == Operation.ADD)).any():
        return batch
    columns = {
        KEY: pc.if_else(generated, keys.generate(len(rows)), as_array(rows[KEY])),
        OPERATION: np.where(generated & (operations < Operation.UPDATE), np.int8(Operation.ADD), operations),
    }
    return replace(batch, table=with_columns(rows, columns))
