"""An edge is in the graph while its endpoints are. This brings edges up to date after vertices have changed."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_assets.loading.context import Context
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Role, Segment
from graph_assets.loading.ledger.rejects import ENDPOINT_CAUSES, contribution_ids, with_cause
from graph_assets.loading.ledger.segments import LINKS, SEGMENT, is_indirect
from graph_assets.loading.read.segmenting import links
from graph_assets.loading.revise.commit import revise
from graph_assets.loading.revise.draft import Draft
from graph_assets.plan.mapping import EndpointRule
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables import groups
from graph_assets.tables.batch import ELEMENT, MAPPING, OPERATION, ROW, Batch, numpy_column
from graph_assets.tables.comparing import same_values
from graph_assets.tables.elements import END_COLUMNS, LINE, SOURCE_LABEL, as_array, mask, with_columns
from graph_assets.tables.ledger import REJECTS, Cause, FailureStage


def reconnect(context: Context, ledger: Ledger, *, anyway: bool = False, only_waiting: bool = False) -> bool:
    """Returns whether any edge was concerned.

    `anyway`: another program may have changed vertices. `only_waiting`: rejected edges are about to be read again.
    """
    if not (ledger.manifest.header.relink or anyway):
        return False
    alike: dict[object, list[Segment]] = {}
    for each in ledger.manifest.segments.values():
        if each.kind is Kind.EDGE and each.role is Role.ROWS and each.policy:
            alike.setdefault((each.label, each.ends, each.end_labels, each.policy.endpoints), []).append(each)
    draft = Draft(ledger)
    if alike:
        rejects = read_entries(ledger.graph, REJECTS, stage=FailureStage.INSERT.value)
        rejects = rejects.filter(with_cause(rejects, *([Cause.WAITING] if only_waiting else ENDPOINT_CAUSES)))
        unlinked = {id: numpy_column(own, "line") for id, own in groups.split(rejects, contribution_ids(rejects))}
    for segments in alike.values():
        first = segments[0]
        if (label := draft.label_of(first)) and not only_waiting and is_indirect(label, first.ends, first.end_labels):
            _look_up_all(draft, label, segments)
        if label:
            _look_up_missing(draft, label, [each for each in segments if each.contribution in unlinked], unlinked)
    concerned = bool(draft.suspect_lines) or draft.manifest.segments.keys() != ledger.manifest.segments.keys()
    if concerned:
        revise(context, draft)
    ledger.put(replace(ledger.manifest.header, relink=only_waiting and bool(alike)))
    ledger.commit()
    return concerned


def _look_up_all(draft: Draft, label: Label, segments: list[Segment]) -> None:
    """Look up every endpoint again. One that is named by a property's value may change with any vertex."""
    for rows in draft.ledger.read(segments, label):
        found = _links(draft, label, segments[0], rows)
        same = np.logical_and.reduce([same_values(as_array(rows[name]), found[name]) for name in LINKS.values()])
        rows, at = with_columns(rows, found), numpy_column(rows, SEGMENT)
        for index in np.unique(at[~same]):
            draft.replace(segments[index], rows.filter(at == index))


def _look_up_missing(draft: Draft, label: Label, segments: list[Segment], unlinked: dict[str, np.ndarray]) -> None:
    """Mark the rejected and waiting edges whose endpoints now exist, to be folded again."""
    for rows in draft.ledger.read(segments, label, [LINE, ELEMENT, OPERATION, *END_COLUMNS]):
        pieces = groups.split(rows, rows[SEGMENT])
        rows = pa.concat_tables(
            own.filter(np.isin(numpy_column(own, LINE), unlinked[segments[at].contribution])) for at, own in pieces
        )
        if len(rows):
            rows = rows.filter(mask(_links(draft, label, segments[0], rows)[LINKS[SOURCE_LABEL]].is_valid()))
        for index, own in groups.split(rows, rows[SEGMENT]):
            draft.suspect(draft.manifest.contributions[segments[index].contribution], numpy_column(own, LINE))


def _links(draft: Draft, label: Label, terms: Segment, rows: pa.Table) -> dict[str, pa.Array]:
    placed = with_columns(rows, {ROW: np.arange(len(rows)), MAPPING: np.zeros(len(rows), np.int16)})
    rule = terms.policy.endpoints if terms.policy else EndpointRule()
    return links(draft.ledger.graph, draft.defined, Batch(label, 0, placed, terms.ends), rule)
