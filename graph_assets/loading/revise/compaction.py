"""Merges rows that can only be taken back together, so that a log's ledger grows with the graph, not the stream."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_assets import formats
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role, Segment, Status
from graph_assets.loading.ledger.segments import COUNT, SEGMENT, identity_hashes
from graph_assets.loading.resolve.fold import fold
from graph_assets.loading.revise.commit import commit
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.history import History, Rows, families
from graph_assets.loading.revise.revision import Revision
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import Strategy
from graph_assets.plan.schema import Label
from graph_assets.tables import groups
from graph_assets.tables.batch import OPERATION, numpy_column
from graph_assets.tables.elements import LINE, with_columns
from graph_assets.tables.hashing import HashSet, joined

_WORTH_ROWS, _WORTH_SEGMENTS = 1000, 64
_WORTH_SHARE = 0.25  # Of the rows that are compacted already.


def compact(context: Context, ledger: Ledger, own: Sequence[Contribution], *, is_log: bool) -> None:
    """Merge the rows of a step's contributions, `own`, that the input can no longer change, if there are enough."""
    closed = [
        each
        for each in own
        if each.status is Status.SUPERSEDED or (is_log and (each.stream or each.status is Status.ARCHIVED))
    ]
    segments = [
        each for source in closed for each in ledger.manifest.segments_of(source) if each.role is not Role.INDEX
    ]
    fresh = [each for each in segments if not each.compacted]
    rows = sum(each.rows for each in fresh)
    whole = rows >= max(_WORTH_ROWS, _WORTH_SHARE * (sum(each.rows for each in segments) - rows))
    if not whole and len(fresh) < _WORTH_SEGMENTS:
        return
    draft, chosen = Draft(ledger), segments if whole else fresh
    for family in families(draft, chosen):
        history = History(draft, family)
        compactor = _Compactor(history, {each.id for each in chosen}, compacted=whole)
        for bucket in history.gather(None if whole else compactor.identities()):
            compactor.merge(bucket)
        draft.manifest.remove(*history.chosen(compactor.chosen))
    for source in (each for each in closed if each.status is Status.SUPERSEDED and not each.untracked):
        if not draft.manifest.segments_of(source) and not len(draft.rejects(source)):
            draft.remove(source)
    commit(context, Revision(draft))


class _Compactor:
    def __init__(self, history: History, ids: Collection[str], *, compacted: bool) -> None:
        self._history, self._compacted = history, compacted
        self.chosen = history.where(each.id in ids for each in history.segments)
        terms = [
            (
                source and source.mapping,
                each.role,
                each.ends,
                each.end_labels,
                formats.to_json(history.policies.get(each.id)),
            )
            for source, each in zip(history.sources, history.segments, strict=True)
        ]
        numbered = {each: index for index, each in enumerate(dict.fromkeys(terms))}
        self._terms = np.array([numbered[each] for each in terms])
        # Segments with the same contribution, label and policy merge into one, which is modelled on the first.
        homes: dict[object, int] = {}
        keys = ((each.contribution, each.label, own) for each, own in zip(history.segments, terms, strict=True))
        self._homes = np.array([homes.setdefault(key, index) for index, key in enumerate(keys)])

    def identities(self) -> np.ndarray:
        return joined([identity_hashes(*each) for each in self._history.read(self.chosen, ())])

    def merge(self, bucket: Rows) -> None:
        history = self._history
        hashes = {label: identity_hashes(label, rows) for label, rows in bucket.items()}
        for label, rows in bucket.items():
            shared = HashSet(joined([each for other, each in hashes.items() if other != label]))
            live = np.flatnonzero(~history.ended(label, rows) & ~history.is_base[numpy_column(rows, SEGMENT)])
            order = live[history.order(rows.take(live), hashes[label][live])]
            order = order[np.argsort(hashes[label][order], kind="stable")]
            rows, own = rows.take(order), hashes[label][order]
            mergeable = self._mergeable(label, rows) & ~shared.has(own)
            rows = self._folded(label, rows, own, mergeable)
            for home, piece in groups.split(rows, pa.array(self._homes[numpy_column(rows, SEGMENT)])):
                like: Segment = history.segments[home]
                like = replace(like, policy=history.policies[like.id], compacted=self._compacted, first=False)
                history.draft.manifest.put(history.ledger.spool_segment(like, piece))

    def _mergeable(self, label: Label, rows: pa.Table) -> np.ndarray:
        history, at = self._history, numpy_column(rows, SEGMENT)
        mergeable = self.chosen[at] & (not history.has_claims)
        for index, own in groups.split(pa.table({"row": np.arange(len(rows))}), rows[SEGMENT]):
            if self.chosen[index] and (source := history.sources[index]):
                which = numpy_column(own, "row")
                # ELIMINATE is the one strategy under which it matters how rows are grouped.
                eliminates = (
                    Strategy.ELIMINATE in history.policies[history.segments[index].id].strategies(label).values()
                )
                rejected = np.isin(numpy_column(rows, LINE)[which], numpy_column(history.draft.rejects(source), "line"))
                mergeable[which] &= ~rejected & (not eliminates)
        return mergeable

    def _folded(self, label: Label, rows: pa.Table, hashes: np.ndarray, mergeable: np.ndarray) -> pa.Table:
        """The chosen rows, with each run of updates of one element merged into its last row."""
        history, at, operations = self._history, numpy_column(rows, SEGMENT), numpy_column(rows, OPERATION)
        implied = history.where(each.role is Role.IMPLIED for each in history.segments)[at]
        updates = np.isin(operations, (Operation.UPSERT, Operation.UPDATE)) | implied
        leads = mergeable & (updates | (operations == Operation.CREATE))
        continues = np.zeros(len(rows), bool)
        continues[1:] = (hashes[1:] == hashes[:-1]) & (self._terms[at[1:]] == self._terms[at[:-1]]) & leads[:-1]
        continues &= mergeable & updates
        chosen = self.chosen[at]
        rows, runs = rows.filter(chosen), np.cumsum(~continues[chosen]) - 1
        indexes, rules = np.unique(numpy_column(rows, SEGMENT), return_inverse=True)
        strategies = [history.policies[history.segments[each].id].strategies(label) for each in indexes]
        folded = fold(label, rows, runs, rules, strategies)
        if folded.faults or not len(rows):  # A part of a sum may overflow where the whole does not.
            return rows
        counts = np.bincount(runs, numpy_column(rows, COUNT)).astype(np.int64)
        firsts = numpy_column(rows, OPERATION)[groups.firsts(runs, len(counts))]
        return with_columns(folded.elements, {COUNT: counts[folded.keys], OPERATION: firsts[folded.keys]})
