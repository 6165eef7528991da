"""Finds the vertices that edges name, and applies the policy for those that are missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.resolve.outcome import Outcome
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import EndpointRule, MissingEndpoint
from graph_assets.plan.schema import TEXT, Kind, Label, Scalar, Schema, Type
from graph_assets.tables import groups, keys
from graph_assets.tables.batch import OPERATION, Batch, Lookup, failures, numpy_column
from graph_assets.tables.elements import ALIAS, AT, ENDS, KEY, arrow_schema, as_array, conform, mask
from graph_assets.tables.ledger import Cause, FailureStage
from graph_assets.targets.base import Change, Graph

CREATES = ("~creates_source", "~creates_target")  # What an endpoint that is to be created was named by, else null.
_SIDES = ("source", "target")


@dataclass
class _End:
    """One end of every edge of a batch."""

    lookup: Lookup
    labels: pa.Array
    keys: pa.Array
    matches: np.ndarray


def attach(graph: Graph, schema: Schema, batch: Batch, rule: EndpointRule, outcome: Outcome) -> Batch:
    """The edges that can be written, with the label and KEY of each endpoint."""
    table = batch.table
    ends = _find_ends(graph, schema, batch)
    # Deleting an edge by its own key needs no endpoints.
    needs = (numpy_column(table, OPERATION) != Operation.DELETE) | batch.label.by_endpoints
    refused = np.zeros(len(table), bool)
    absent = []
    for side, end in enumerate(ends):
        missing = needs & (end.matches == 0)
        if rule.missing in (MissingEndpoint.KEEP, MissingEndpoint.CREATE) and missing.any():
            missing &= ~_assume(schema, end, missing, rule)
        if rule.missing is MissingEndpoint.CREATE:
            creates = pa.array(needs & (end.matches == 0) & ~missing)
            table = table.append_column(CREATES[side], pc.if_else(creates, end.lookup.by, pa.scalar(None, "string")))
        verdicts = [(Cause.AMBIGUOUS_ENDPOINT, needs & (end.matches > 1), "matches more than one vertex")]
        if rule.missing is MissingEndpoint.WAIT:
            absent.append((side, end, missing))
        else:
            verdicts.append((Cause.MISSING_ENDPOINT, missing, "does not exist"))
        for cause, rows, problem in verdicts:
            if (rows := rows & ~refused).any():
                refused |= rows
                bad = batch.table.filter(rows)
                outcome.failed.append(
                    failures(bad, FailureStage.INSERT, cause, end.lookup.column, _reasons(bad, side, end, problem))
                )
        for name, values in zip(ENDS[side], (end.labels, end.keys), strict=True):
            table = table.set_column(table.column_names.index(name), name, values)
    for side, end, missing in absent:
        if (rows := missing & ~refused).any():
            refused |= rows
            early = batch.table.filter(rows)
            reasons = _reasons(early, side, end, "has not arrived")
            outcome.waiting.append(failures(early, FailureStage.INSERT, Cause.WAITING, end.lookup.column, reasons))
    return replace(batch, table=table).keep(~refused)


def created_label(schema: Schema, name: str) -> Label:
    """The label of a vertex that an edge creates."""
    return schema.label(Kind.VERTEX, name) or Label(Kind.VERTEX, name, id_type=TEXT, graph_wide=True)


def created_vertices(schema: Schema, edges: Sequence[pa.Table]) -> Iterator[Change]:
    """The missing endpoints to create for these attached edges, even for edges that are rejected afterwards."""
    names = ["label", KEY, "by"]
    marked = [
        table.select([*ENDS[side], column]).rename_columns(names).drop_null()
        for table in edges
        for side, column in enumerate(CREATES)
        if column in table.column_names
    ]
    if not sum(map(len, marked)):
        return
    wanted = pa.concat_tables(marked)
    wanted = wanted.take(groups.firsts(*groups.number([wanted["label"], wanted[KEY]])))
    for name in wanted["label"].unique().to_pylist():
        label = created_label(schema, name)
        rows = wanted.filter(pc.equal(wanted["label"], name))
        digits = pc.utf8_slice_codeunits(rows[KEY], len(keys.GENERATED))
        columns = {KEY: rows[KEY], ALIAS: pc.if_else(pc.equal(rows["by"], ALIAS), digits, None)}
        if label.key:
            columns |= dict(zip(label.key, keys.decode(rows[KEY], label.key_types), strict=True))
        yield Change(label, conform(pa.table(columns), arrow_schema(label)), new=True)


def _find_ends(graph: Graph, schema: Schema, batch: Batch) -> list[_End]:
    count = len(batch.table)
    ends = [
        _End(lookup, as_array(batch.table[label]), as_array(batch.table[key]), np.zeros(count, np.int32))
        for lookup, (label, key) in zip(batch.ends, ENDS, strict=True)
    ]
    # Ends with the same labels and column share one lookup, since each costs a scan.
    questions: dict[tuple[tuple[str, ...], str], list[_End]] = {}
    for end in ends:
        named = end.labels[0].as_py()
        questions.setdefault(((named,) if named else end.lookup.among, end.lookup.by), []).append(end)
    for (names, by), asking in questions.items():
        labels = [each for each in schema.of_kind(Kind.VERTEX) if (each.name in names if names else each.graph_wide)]
        texts = pa.chunked_array([end.keys for end in asking])
        for label in labels:
            if by in (KEY, ALIAS, *label.types):
                _answer(graph, label, by, texts, asking)
    return ends


def _answer(graph: Graph, label: Label, by: str, texts: pa.ChunkedArray, asking: list[_End]) -> None:
    if by != KEY:
        [texts] = keys.decode(texts, [Type(Scalar.UINT64) if by == ALIAS else label.types[by]])
    given = np.flatnonzero(mask(texts.is_valid())) if texts.null_count else None
    found = graph.find(label, pa.table({by: texts.drop_null()}), [] if by == KEY else [KEY])
    if not len(found):
        return
    at = numpy_column(found, AT) if given is None else given[numpy_column(found, AT)]
    matches = np.bincount(at, minlength=len(texts)).reshape(len(asking), -1)
    if by != KEY:
        answers = groups.lasts(at, len(texts)).reshape(len(asking), -1)
    for index, end in enumerate(asking):
        hit = matches[index] > 0
        end.matches += matches[index]
        if end.labels.null_count:
            end.labels = pa.repeat(label.name, len(hit)) if hit.all() else pc.if_else(hit, label.name, end.labels)
        if by != KEY:
            end.keys = pc.coalesce(as_array(found[KEY]).take(pa.array(answers[index], mask=~hit)), end.keys)


def _assume(schema: Schema, end: _End, missing: np.ndarray, rule: EndpointRule) -> np.ndarray:
    """Give missing endpoints the label and key that they would have. Returns a mask of those where both are known."""
    if end.lookup.by not in (KEY, ALIAS):
        return np.zeros_like(missing)
    named = end.labels[int(missing.argmax())].as_py()
    if named and schema.label(Kind.VERTEX, named) is None:
        return np.zeros_like(missing)
    end.labels = end.labels.fill_null(rule.created_label)
    if end.lookup.by == ALIAS:
        end.keys = pc.if_else(missing, keys.of_aliases(end.keys), end.keys)
    return missing


def _reasons(edges: pa.Table, side: int, end: _End, problem: str) -> pa.Array:
    label, key = (as_array(edges[name]) for name in ENDS[side])
    by = {KEY: "", ALIAS: " with the second key"}.get(end.lookup.by, f" with {end.lookup.by}")
    return pc.binary_join_element_wise(
        f"the {_SIDES[side]} ", label.fill_null("vertex"), f"{by} '", key, f"' {problem}", ""
    )
