"""Folds all rows of the elements that a draft touches, and compares the results with what is stored."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets import formats
from graph_assets.errors import Undecided
from graph_assets.loading.ledger.manifest import Role
from graph_assets.loading.ledger.rejects import ENDPOINT_CAUSES, NO_REJECTS, reject_keys, rejects_at, with_cause
from graph_assets.loading.ledger.segments import SEGMENT, TIME, identity_hashes, tokens
from graph_assets.loading.ledger.stored import PrefetchedGraph, as_base, fetch, foreign_elements
from graph_assets.loading.resolve import Outcome, Policy, resolve
from graph_assets.loading.revise.diff import carry_over, dirty_identities
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.history import History, Rows, families
from graph_assets.loading.revise.removals import Removals
from graph_assets.loading.revise.revision import Revision
from graph_assets.plan.binding import Operation
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables import groups
from graph_assets.tables.batch import ELEMENT, MAPPING, OPERATION, ROW, Batch, all_failures, numpy_column
from graph_assets.tables.comparing import same_elements, same_values
from graph_assets.tables.elements import (
    AT,
    END_COLUMNS,
    KEY,
    LINE,
    arrow_schema,
    as_array,
    conform,
    identity,
    mask,
    with_columns,
)
from graph_assets.tables.hashing import HashSet, joined, positions
from graph_assets.tables.ledger import Cause, FailureStage

_HEAD = [SEGMENT, LINE, ELEMENT, TIME, OPERATION]


def work_out(draft: Draft) -> Revision:
    """The revision that a draft leads to. Nothing is written."""
    before, after, revision = draft.ledger.manifest, draft.manifest, Revision(draft)
    moved = {id for id, each in after.contributions.items() if before.contributions.get(id, each).place != each.place}
    concerned = [
        each
        for id, each in (before.segments | after.segments).items()
        if (id in before.segments) != (id in after.segments)
        or id in draft.suspect_segments
        or each.contribution in moved
        or each.contribution in draft.suspect_lines
    ]
    for family in families(draft, concerned) if concerned or draft.suspect_identities else ():
        history = History(draft, family)
        history = History(draft, family) if carry_over(history) else history
        dirty, leads = dirty_identities(history)
        if len(dirty):
            removals = Removals(revision, history)
            for bucket in history.gather(dirty, leads):
                Bucket(revision, history, bucket).fold(removals)
            removals.settle()
    # Edges that wait are no part of the graph yet, but two revisions that differ in them are not the same.
    for sign, tables in ((1, revision.rejects), (-1, [*revision.cleared, *draft.cleared_rejects])):
        revision.checksum += sign * sum(int(with_cause(each, Cause.WAITING).sum()) for each in tables)
    revision.checksum %= 2**64
    return revision


class Bucket:
    """All rows of some identities, few enough to fold in memory.

    Its arrays run over the rows of all the family's labels, one label after the other.
    """

    def __init__(self, revision: Revision, history: History, rows: Rows) -> None:
        self._revision, self._history, self._rows, self._ledger = revision, history, rows, history.ledger
        self._heads = pa.concat_tables(each.select(_HEAD) for each in rows.values())
        self._at = at = numpy_column(self._heads, SEGMENT)
        own = [tokens(*each) for each in rows.items()]
        self._hashes, self._aliases = joined([each[0] for each in own]), joined([each[-1] for each in own])
        ends = np.cumsum([len(each) for each in rows.values()])
        self._spans = {
            label: slice(end - len(each), end) for (label, each), end in zip(rows.items(), ends, strict=True)
        }
        self._is_base, self._was = history.is_base[at], history.was[at]
        self._in_effect = history.now[at] & ~self._is_base
        live = np.flatnonzero(self._in_effect & ~np.concatenate([history.ended(*each) for each in rows.items()]))
        self._order = live[history.order(self._heads.take(live), self._hashes[live])]  # The rows to fold.

    def fold(self, removals: Removals) -> None:
        history, defined = self._history, self._history.draft.defined
        family = tuple(each for each in history.family if defined.label(each.kind, each.name))
        stored = fetch(self._ledger.graph, family, list(self._rows.items())) if family else {}
        bases = {label: self._base(label, stored.get(label)) for label in history.family}
        policies, batches = self.batches()
        outcome = resolve(PrefetchedGraph(self._ledger.graph, bases, stored), history.draft.schema, batches, policies)
        unreachable = self._unreachable(self._update_rejects(outcome))
        results = {label: applied_to(label, base, outcome) for label, base in bases.items()}
        everywhere = HashSet(joined([identity_hashes(*each) for each in results.items()]))
        for label, result in results.items():
            old = stored.get(label, arrow_schema(label).empty_table())
            if len(result) or len(old):
                self._compare(label, result.filter(~unreachable.has(identity_hashes(label, result))), old)
                gone = old.filter(~HashSet(identity_hashes(label, result)).has(identity_hashes(label, old)))
                self._queue_removals(label, gone, everywhere, removals)
        if history.family[0].kind is Kind.VERTEX:
            # Their edges may have gone with them, though they exist again.
            deleted = (numpy_column(self._heads, OPERATION) == Operation.DELETE) & ~self._was
            for label, rows in self._rows.items():
                removals.detached(rows[KEY].filter(deleted[self._spans[label]] | history.draft.recovers))
        self._revision.folded.update(
            each.id for each in history.chosen(groups.flags(self._at[self._in_effect], len(history.now)))
        )

    def _tokens(self, rows: np.ndarray) -> HashSet:
        return HashSet(joined([self._hashes[rows], *([self._aliases[rows]] * self._history.has_claims)]))

    def _base(self, label: Label, stored: pa.Table | None) -> pa.Table:
        """The foreign elements as they were before our first row. Those that we write only now get a BASE segment."""
        fields, ledger = arrow_schema(label), self._ledger
        known = (
            self._rows[label].filter(self._is_base[self._spans[label]]) if label in self._rows else fields.empty_table()
        )
        if len(known):
            known = known.take(groups.lasts(*groups.number([identity_hashes(label, known)])))
            loose = foreign_elements(label, known, self._tokens(self._in_effect))
            self._revision.loose_bases.setdefault(label, []).append(identity_hashes(label, loose))
        if not (
            stored
            and ledger.has_foreign_elements
            and len(met := foreign_elements(label, stored, self._tokens(self._was)))
        ):
            return conform(known, fields)
        self._history.draft.manifest.put(ledger.spool_segment(*as_base(label, met, ledger.now(), ledger.run_id)))
        return pa.concat_tables([conform(known, fields), met])

    def batches(self) -> tuple[list[Policy], list[Batch]]:
        """One batch for each label and policy. ROW is a row's ordinal in the fold."""
        history, ordinals = self._history, np.full(len(self._at), -1)
        ordinals[self._order] = np.arange(len(self._order))
        terms: dict[object, tuple[int, Policy]] = {}
        kinds = np.full(len(history.segments), -1)
        for index in np.unique(self._at[self._order]):
            segment, policy = history.segments[index], history.policies[history.segments[index].id]
            key = segment.label, segment.ends, segment.end_labels, formats.to_json(policy)
            kinds[index] = terms.setdefault(key, (len(terms), policy))[0]
        batches = []
        for label, rows in self._rows.items():
            own, at = ordinals[self._spans[label]], self._at[self._spans[label]]
            live = np.flatnonzero(own >= 0)
            live = live[np.argsort(own[live])]
            for kind in np.unique(kinds[at[live]]).tolist():
                chosen = live[kinds[at[live]] == kind]
                table = with_columns(
                    rows.take(chosen), {ROW: own[chosen], MAPPING: np.full(len(chosen), kind, np.int16)}
                )
                batches.append(Batch(label, kind, table, history.segments[at[chosen[0]]].ends))
        return [policy for _, policy in terms.values()], batches

    def _update_rejects(self, outcome: Outcome) -> np.ndarray:
        """Replace the rejects of the rows that were folded. Returns a mask of the rows that were rejected before."""
        history, revision, draft = self._history, self._revision, self._history.draft
        is_input = history.where(each.role is Role.ROWS for each in history.segments)[self._at]
        failed = all_failures([*outcome.failed, *outcome.waiting])
        failing = self._order[numpy_column(failed, ROW)]
        rejects = self._rejects(failed.filter(is_input[failing]), failing[is_input[failing]])
        applied = groups.flags(
            self._order[np.concatenate([[], *(numpy_column(e, ROW) for e in outcome.applied)]).astype(int)],
            len(self._at),
        )

        read = history.where(each.contribution in draft.readings for each in history.segments)[self._at] & ~self._was
        passed = (
            read
            & is_input
            & ~applied
            & ~groups.flags(failing, len(applied))
            & (numpy_column(self._heads, ELEMENT) <= 0)
        )
        revision.skipped.update(self._by_source(np.flatnonzero(passed & self._in_effect)))

        sources = {each.id: each for index in np.unique(self._at[is_input]) if (each := history.sources[index])}
        standing = pa.concat_tables([NO_REJECTS, *map(draft.rejects, sources.values())])
        was_rejected = np.zeros(len(applied), bool)
        if len(standing):
            rows = np.flatnonzero(is_input)
            ids = pa.array([each.contribution for each in history.segments]).take(self._at[rows])
            own = reject_keys(ids, numpy_column(self._heads, LINE)[rows], numpy_column(self._heads, ELEMENT)[rows])
            found = pc.index_in(standing[KEY], own)
            standing, rows = standing.filter(found.is_valid()), rows[as_array(found.drop_null()).to_numpy()]
            was_rejected[rows] = True
            kept = np.array([key not in draft.cleared for key in standing[KEY].to_pylist()], bool)
            # A repair that has yet to be applied keeps its place.
            untried = kept & with_cause(standing, Cause.UNTRIED)
            rejects = rejects.filter(pc.invert(pc.is_in(rejects[KEY], as_array(standing[KEY].filter(untried)))))
            revision.cleared.append(standing.filter(kept & ~untried))
            revision.released += int((kept & applied[rows] & with_cause(standing, *ENDPOINT_CAUSES)).sum())
        revision.rejects.append(rejects)
        return was_rejected

    def _rejects(self, failed: pa.Table, rows: np.ndarray) -> pa.Table:
        indexes, which = np.unique(self._at[rows], return_inverse=True)
        sources = [source for index in indexes if (source := self._history.sources[index])]
        return rejects_at(failed, sources, which, numpy_column(self._heads, LINE)[rows], self._ledger.now())

    def _unreachable(self, was_rejected: np.ndarray) -> HashSet:
        """The stored elements with generated keys, if the server cannot look those up. Raises if one has to go."""
        if self._ledger.graph.capabilities.finds_generated_keys:
            return HashSet()
        rows = self._was & ~was_rejected & (numpy_column(self._heads, OPERATION) == Operation.ADD)
        if len(lost := np.flatnonzero(rows & ~self._tokens(self._in_effect).has(self._hashes))):
            source = self._history.sources[self._at[lost[0]]]
            raise Undecided(
                f"{len(lost):,} rows of {source.split if source else 'the input'} have changed or gone, but their edges"
                " have no key, and this server cannot find such an edge again to remove it."
                "\n  Give the edges a key, or set `kind: log` to keep them."
            )
        return HashSet(self._hashes[rows])

    def _compare(self, label: Label, result: pa.Table, old: pa.Table) -> None:
        """Put the results that differ from the stored elements. Properties that no row writes stay as they are."""
        revision = self._revision
        at = positions(identity_hashes(label, result), identity_hashes(label, old))
        fresh = result.filter((at < 0) & (self._latest(label, result, self._order) >= 0))
        result, old = result.filter(at >= 0), old.take(at[at >= 0])
        result = with_columns(
            result, {n: _choose(ours, result[n], old[n]) for n, ours in self._touched(label, result).items()}
        )
        differs = ~same_elements(label, old, result)
        result, old = result.filter(differs), old.filter(differs)
        if label.kind is Kind.EDGE and not label.by_endpoints:  # No server moves an edge.
            still = np.logical_and.reduce(
                [same_values(as_array(old[each]), as_array(result[each])) for each in END_COLUMNS]
            )
            revision.delete(label, old.select(identity(label)).filter(~still))
        for elements, new in ((fresh, True), (result, False)):
            if len(elements):
                revision.put(label, elements, new=new, input_rows=self._input_rows(label, elements))
                revision.written.update(self._by_source(self._causes(label, elements)))

    def _queue_removals(self, label: Label, gone: pa.Table, everywhere: HashSet, removals: Removals) -> None:
        """Hand the stored elements that have lost their last row to `removals`, which decides whether they go."""
        if not len(gone):
            return
        hashes = identity_hashes(label, gone)
        deleted = self._tokens(self._in_effect & (numpy_column(self._heads, OPERATION) == Operation.DELETE))
        required = {each.name for each in label.properties if each.required or each.name in label.key}
        touched = self._touched(label, gone)
        nulls = {name: pa.nulls(len(gone), gone[name].type) for name in touched if name not in required}
        remainder = with_columns(gone, {name: _choose(touched[name], each, gone[name]) for name, each in nulls.items()})
        others = [~ours & mask(gone[name].is_valid()) for name, ours in touched.items() if name not in label.key]
        marks = {
            "certain": everywhere.has(hashes) | deleted.has(hashes),
            "shared": np.logical_or.reduce([np.zeros(len(gone), bool), *others]),
            "differs": ~same_elements(label, gone, remainder),
            "cause": self._at[self._causes(label, gone)],
        }
        removals.add(label, remainder, marks)

    def _touched(self, label: Label, elements: pa.Table) -> dict[str, np.ndarray]:
        """By property: the elements in which one of our rows writes it, or did before."""
        history, segments = self._history, dict[tuple[str, ...] | None, list[int]]()
        for index in np.unique(self._at).tolist():
            for policies in (history.policies_before, history.policies):
                if policy := policies.get(history.segments[index].id):
                    segments.setdefault(policy.writes, []).append(index)
        touched, own = {name: np.zeros(len(elements), bool) for name in label.types}, tokens(label, elements)
        for writes, indexes in segments.items():
            named = self._tokens(np.isin(self._at, indexes))
            found = np.logical_or.reduce([named.has(each) for each in own])
            for name in touched.keys() if writes is None else touched.keys() & writes:
                touched[name] |= found
        return touched

    def _latest(self, label: Label, elements: pa.Table, rows: np.ndarray) -> np.ndarray:
        """For each element, the last of these rows that names it, or -1."""
        own = tokens(label, elements)
        at = positions(own[0], self._hashes[rows])
        if self._history.has_claims:
            at = np.maximum(at, positions(own[-1], self._aliases[rows]))
        return np.append(rows, -1)[at]

    def _causes(self, label: Label, elements: pa.Table) -> np.ndarray:
        """The row that each element's change is counted for: a new one if there is any, else one that went."""
        weights = np.select([self._is_base, ~self._was, ~self._in_effect], [0, 3, 2], 1)
        return self._latest(label, elements, np.argsort(weights, kind="stable"))

    def _by_source(self, rows: np.ndarray) -> Counter[str]:
        counts: Counter[str] = Counter()
        for index, count in zip(*np.unique(self._at[rows], return_counts=True), strict=True):
            counts[self._history.segments[index].contribution] += int(count)
        return counts

    def _input_rows(self, label: Label, elements: pa.Table) -> pa.Table | None:
        """The row behind each element, to be rejected if the server refuses that. None if it refuses nothing."""
        if not self._ledger.graph.capabilities.refuses:
            return None
        rows = self._latest(label, elements, self._order)
        named = np.flatnonzero(rows >= 0)
        failed = with_columns(
            self._heads.take(rows[named]), {"stage": pa.repeat(FailureStage.INSERT.value, len(named))}
        )
        return with_columns(self._rejects(failed, rows[named]), {AT: named})


def applied_to(label: Label, base: pa.Table, outcome: Outcome) -> pa.Table:
    """The label's elements once the outcome is applied to the base."""
    for change in (each for each in outcome.changes if each.label == label):
        named = HashSet(joined([identity_hashes(label, each) for each in (change.puts, change.deletes) if each]))
        base = base.filter(~named.has(identity_hashes(label, base)))
        base = pa.concat_tables([base, conform(change.puts, base.schema)]) if change.puts else base
    return base


def _choose(first: np.ndarray, one: pa.ChunkedArray | pa.Array, other: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Like `if_else`, for every type."""
    if first.all() or not first.any():
        return one if first.all() else other
    return pa.concat_arrays([as_array(one), as_array(other)]).take(np.arange(len(first)) + len(first) * ~first)
