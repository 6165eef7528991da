"""Writes a revision, in one commit if it is small.

Otherwise the new segments are stored first, then the manifest is swapped, and then the elements follow. Until the last
commit the segments' states say what to fold again after a crash.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.context import Context
from graph_assets.loading.ledger.entries import delete_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, PipelineEntry, Role, State
from graph_assets.loading.ledger.rejects import NO_REJECTS, as_first_rejected, contribution_ids, with_cause
from graph_assets.loading.ledger.segments import identity_hashes
from graph_assets.loading.read.accounting import describe_rejects
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.refold import work_out
from graph_assets.loading.revise.revision import Revision, Write
from graph_assets.loading.signals import uninterrupted
from graph_assets.plan.schema import Kind
from graph_assets.tables import groups
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import KEY, as_array, mask, with_columns
from graph_assets.tables.hashing import HashSet, joined
from graph_assets.tables.ledger import REJECTS, Cause
from graph_assets.targets.base import Change


def revise(context: Context, draft: Draft) -> None:
    """Work out a draft and commit it, without the guards."""
    revision = work_out(draft)
    count_rejects(context, revision)
    commit(context, revision)


def recover(context: Context, ledger: Ledger) -> None:
    """Finish the revision that a crash has cut short, if there is one."""
    unsettled = [each for each in ledger.manifest.segments.values() if each.state is not State.LIVE]
    ledger.remove(*(each for each in unsettled if each.state is State.STAGED))
    if unsettled:
        draft = Draft(ledger)
        draft.recovers, draft.suspect_segments = True, {each.id for each in unsettled}
        draft.manifest.remove(*(each for each in unsettled if each.state is State.RETIRED))
        revise(context, draft)


def count_rejects(context: Context, revision: Revision) -> pa.Table:
    """Give the revision's rejects their texts, and report those of rows that were just read. Returns their errors."""
    rejects, fresh = _with_texts(revision, pa.concat_tables([NO_REJECTS, *revision.rejects]))
    revision.rejects = [rejects]
    for id, count in revision.skipped.items():
        context.report_of(revision.draft.readings[id].source).skipped += count
    return _report(context, revision, rejects.filter(fresh))


def commit(context: Context, revision: Revision) -> None:
    """Write the revision's segments, manifest entries, rejects and elements, and add them to the report."""
    draft, ledger = revision.draft, revision.draft.ledger
    before, after = ledger.manifest, draft.manifest
    added = [each for id, each in after.segments.items() if id not in before.segments]
    retired = [each for id, each in before.segments.items() if id not in after.segments]
    pending = [each for id, each in after.segments.items() if id not in before.segments or id in revision.folded]
    causes = (*revision.written, *revision.removed, *revision.orphaned)
    sources = {id: source for id in causes if (source := revision.source(id))}
    if revision.writes:
        context.define(ledger.graph, draft.defined, [each.label for each in revision.writes])
    for segment in added:
        ledger.upload(replace(segment, state=State.STAGED))
        _commit(context, revision, only_if_full=True)

    ledger.remove(*(each for each in before if isinstance(each, Contribution | PipelineEntry) and not after.get(each)))
    ledger.put(*(each for each in after if isinstance(each, Contribution | PipelineEntry) and before.get(each) != each))
    ledger.put(*(replace(each, state=State.PENDING) for each in pending))
    ledger.put(*(replace(each, state=State.RETIRED) for each in retired))
    ledger.add(*draft.changes, *_reject_changes(revision))
    for source in sources.values():
        ledger.changed_graph(source)

    # Deletes come first, for a key may pass to another label.
    for write in sorted(revision.writes, key=lambda each: (each.label.kind is Kind.EDGE, not each.deletes)):
        for change in _changes(ledger, write):
            ledger.add(change)
            _commit(context, revision, only_if_full=True)
    if any(len(each) for hashes in revision.orphans.values() for each in hashes):
        _commit(context, revision)
        follow_up = Draft(ledger)
        follow_up.suspect_identities = revision.orphans
        revise(context, follow_up)

    _prune_bases(revision, {each.id for each in added})
    ledger.remove(*retired)
    settled = [each for each in ledger.manifest.segments.values() if each.state is State.PENDING]
    own = {each.id for each in pending} | draft.suspect_segments
    ledger.put(*(replace(each, state=State.LIVE) for each in settled if each.id in own))
    _commit(context, revision)
    for id, source in sources.items():
        report = context.report_of(source)
        report.written += revision.written[id]
        report.removed += revision.removed[id] + revision.orphaned[id]
    context.report.released += revision.released


def _commit(context: Context, revision: Revision, *, only_if_full: bool = False) -> None:
    ledger = revision.draft.ledger
    if only_if_full and not ledger.is_full:
        return
    with uninterrupted():
        refused = ledger.commit()
    if refused is not None and len(refused):
        refused, fresh = _with_texts(revision, refused)
        ledger.add(Change(REJECTS, refused))
        ledger.commit()
        revision.written.subtract(contribution_ids(refused).to_pylist())
        revision.written = +revision.written
        context.tracker.add_insert_errors(len(_report(context, revision, refused.filter(fresh))))


def _changes(ledger: Ledger, write: Write) -> Iterator[Change]:
    elements, size = ledger.spool.table(write.elements), ledger.commit_rows
    whole_change = Change(
        write.label, elements, new=write.new, input_rows=write.input_rows and ledger.spool.table(write.input_rows)
    )
    for start in range(0, len(elements), size):
        if write.deletes:
            yield Change(write.label, deletes=elements.slice(start, size))
        else:
            yield whole_change.keep(np.arange(len(elements)) // size == start // size)


def _reject_changes(revision: Revision) -> list[Change]:
    """A row that fails as it did before keeps its reject."""
    old, new = (pa.concat_tables([NO_REJECTS, *each]) for each in (revision.cleared, revision.rejects))
    verdicts = [pc.binary_join_element_wise(each[KEY], each["cause"], each["reason"], "\n") for each in (old, new)]
    gone = old[KEY].filter(pc.invert(pc.is_in(old[KEY], as_array(new[KEY]))))
    return [
        delete_entries(REJECTS, gone),
        Change(REJECTS, new.filter(pc.invert(pc.is_in(verdicts[1], as_array(verdicts[0]))))),
    ]


def _with_texts(revision: Revision, rejects: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """The rejects with their rows' texts, where those are known, and a mask of those whose rows were just read."""
    draft, tables, fresh = revision.draft, [NO_REJECTS], [np.zeros(0, bool)]
    for id, own in groups.split(rejects, contribution_ids(rejects)):
        source, reading = revision.source(id), draft.readings.get(id)
        standing = draft.rejects(source) if source else NO_REJECTS
        earlier = standing.take(pc.index_in(own["line"], as_array(standing["line"])))
        texts, row_formats, read = as_array(earlier["text"]), as_array(earlier["layout"]), np.zeros(len(own), bool)
        if reading:
            new_texts, new_formats = reading.texts_at(numpy_column(own, "line"))
            texts, row_formats = pc.coalesce(new_texts, texts), pc.coalesce(new_formats, row_formats)
            read = mask(new_formats.is_valid())
        tables.append(as_first_rejected(with_columns(own, {"text": texts, "layout": row_formats}), standing))
        fresh.append(read)
    return pa.concat_tables(tables), np.concatenate(fresh)


def _report(context: Context, revision: Revision, rejects: pa.Table) -> pa.Table:
    waiting = with_cause(rejects, Cause.WAITING)
    for id, own in groups.split(rejects, contribution_ids(rejects)):
        report, waits = context.report_of(revision.draft.readings[id].source), with_cause(own, Cause.WAITING)
        failed = np.unique(numpy_column(own, "line")[~waits])
        report.rejected += len(failed)
        report.waiting += len(np.setdiff1d(numpy_column(own, "line")[waits], failed))
        describe_rejects(report, own)
    return rejects.filter(~waiting)


def _prune_bases(revision: Revision, added: set[str]) -> None:
    """Delete the bases of foreign elements that none of our rows names any more."""
    ledger = revision.draft.ledger
    for label, hashes in revision.loose_bases.items():
        loose = HashSet(joined(hashes))
        bases = [each for each in ledger.manifest.segments.values() if each.role is Role.BASE and each.id not in added]
        for segment in bases if loose else ():
            for rows in ledger.read([segment], label):
                if (gone := loose.has(identity_hashes(label, rows))).any():
                    ledger.remove(segment)
                    if not gone.all():
                        ledger.store(replace(segment, state=State.LIVE), rows.filter(~gone))
