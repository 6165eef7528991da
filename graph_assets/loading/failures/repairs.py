"""Applies the repairs from a failure file. Each replaces its row, and keeps that row's place in the order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.context import Context
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Status
from graph_assets.loading.ledger.rejects import (
    ADDED_BY_HAND,
    added_by_hand,
    as_first_rejected,
    contribution_ids,
    with_cause,
)
from graph_assets.loading.read.reader import Reader
from graph_assets.loading.revise.commit import revise
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.spooling import Reading, Spooler
from graph_assets.loading.survey.fingerprint import fingerprint
from graph_assets.plan.mapping import Mapping
from graph_assets.tables import groups
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import KEY, mask, with_columns
from graph_assets.tables.ledger import REJECTS, REPAIRS, Cause

_LAST = "\U0010ffff"


def apply_repairs(
    context: Context, ledger: Ledger, reader: Reader, mappings: Sequence[Mapping], *, retry: bool
) -> None:
    """With `retry`, the rejected rows that nobody has edited are tried again too."""
    step, pipeline = reader.step, context.plan.name
    only = {} if retry else {"cause": Cause.UNTRIED.value}
    rejects = read_entries(ledger.graph, REJECTS, pipeline=pipeline, struct=step.struct.id, **only)
    rejects = rejects.filter(~with_cause(rejects, Cause.WAITING))
    draft, spooler = Draft(ledger), Spooler(context, ledger, reader)
    draft.renews = True
    for mapping in mappings:
        name, current = step.name_of(mapping), fingerprint(step.struct, mapping)
        added = Contribution(added_by_hand(pipeline, name), pipeline, step.struct.id, name, ADDED_BY_HAND, Status.ADDED)
        added = replace(added, order=_LAST, stream=step.struct.input.is_stream, fingerprint=current)
        own = rejects.filter(pc.equal(rejects["mapping"], name))
        due = {id: _rows(each) for id, each in groups.split(own, contribution_ids(own))}
        if ledger.manifest.contributions.get(added.id, added).fingerprint != current:
            due[added.id] = _rows(pa.concat_tables([_added_rows(ledger, added), *filter(None, [due.get(added.id)])]))
            draft.update(replace(ledger.manifest.contributions[added.id], fingerprint=current))
        for id, rows in due.items():
            source = draft.manifest.contributions.get(id) or replace(added, id=id)
            draft.update(source)
            stored = draft.rejects(source)
            draft.remove_rejected(
                source, stored.filter(with_cause(stored, Cause.UNTRIED) & mask(stored["text"].is_null()))
            )
            draft.remove_elements(source, numpy_column(rows, "line"))
            spooler.parse(mapping, reading := Reading(source), rows)
            reading.rejects = [as_first_rejected(each, stored) for each in reading.rejects]
            draft.add(reading)
    if draft.readings:
        revise(context, draft)


def _rows(rejects: pa.Table) -> pa.Table:
    """The line, text and layout of each row that has a text, once."""
    rows = rejects.select(["line", "text", "layout"]).filter(rejects["text"].is_valid())
    return rows.take(groups.lasts(*groups.number([rows["line"]]))).sort_by("line") if len(rows) else rows


def _added_rows(ledger: Ledger, added: Contribution) -> pa.Table:
    repairs = read_entries(ledger.graph, REPAIRS, pipeline=added.pipeline, mapping=added.mapping)
    repairs = repairs.filter(pc.starts_with(repairs[KEY], f"{added.id}:"))
    lines = np.array([int(each.partition(":")[2]) for each in repairs[KEY].to_pylist()], np.int64)
    return _rows(with_columns(repairs, {"line": lines}))
