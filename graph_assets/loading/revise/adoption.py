"""Takes over elements that were loaded before the ledger kept rows, without changing them."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.context import Context
from graph_assets.loading.ledger.rejects import NO_REJECTS, reject_keys
from graph_assets.loading.ledger.segments import LINKS, SEGMENT, identity_hashes
from graph_assets.loading.ledger.stored import PrefetchedGraph, as_base, fetch
from graph_assets.loading.resolve import Policy, resolve
from graph_assets.loading.revise.commit import commit
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.history import History, Rows, families
from graph_assets.loading.revise.refold import Bucket, applied_to
from graph_assets.loading.revise.revision import Revision
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import Strategy
from graph_assets.plan.schema import Cardinality, Kind, Label, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.batch import ELEMENT, OPERATION, numpy_column
from graph_assets.tables.comparing import same_values
from graph_assets.tables.elements import KEY, LINE, SOURCE, TARGET, arrow_schema, as_array, mask, with_columns
from graph_assets.tables.hashing import hash_rows, joined, numbered, positions


def take_over(context: Context, draft: Draft) -> None:
    """Commit the draft's new segments as rows that the graph has already."""
    revision = Revision(draft)
    added = [each for id, each in draft.manifest.segments.items() if id not in draft.ledger.manifest.segments]
    for family in families(draft, added):
        _find_generated_keys(History(draft, family))
        history = History(draft, family)
        named = joined([identity_hashes(*each) for each in history.read(history.now & ~history.was, ())])
        for rows in history.gather(named):
            _keep_residue(revision, history, rows)
    commit(context, revision)


def _find_generated_keys(history: History) -> None:
    """A row without a key gets that of a stored element with its values."""
    keyless = history.now & ~history.was & history.where(each.generated for each in history.segments)
    for label in history.family:
        if not (own := [rows for each, rows in history.read(keyless) if each == label]):
            continue
        ends = [SOURCE, TARGET] if label.kind is Kind.EDGE else []
        pages = (page.filter(keys.is_generated(page[KEY])) for page in history.ledger.graph.scan(label))
        stored = [
            (
                hash_rows(
                    page.select([KEY, *ends, *label.types]).drop_columns(KEY).append_column("~", [[0] * len(page)])
                ),
                page[KEY],
            )
            for page in pages
            if len(page)
        ]
        rows = pa.concat_tables(own)
        adds = np.flatnonzero(numpy_column(rows, OPERATION) == Operation.ADD)
        values = rows.take(adds).select([KEY, *(LINKS[each] for each in ends), *label.types]).drop_columns(KEY)
        at = np.full(len(rows), -1)
        at[adds] = positions(
            numbered(hash_rows(values.append_column("~", [[0] * len(adds)]))), numbered(joined([e for e, _ in stored]))
        )
        known = pa.chunked_array([chunk for _, each in stored for chunk in each.chunks], pa.string())
        rows = with_columns(rows, {KEY: pc.coalesce(known.take(pa.array(at, mask=at < 0)), rows[KEY])})
        for index in np.unique(numpy_column(rows, SEGMENT)):
            history.draft.replace(history.segments[index], rows.filter(numpy_column(rows, SEGMENT) == index))


def _keep_residue(revision: Revision, history: History, rows: Rows) -> None:
    """Keep as a base what the rows do not explain: a stored sum of 10, whose rows add up to 7, gets a base of 3."""
    ledger, draft = history.ledger, history.draft
    family = tuple(each for each in history.family if draft.defined.label(each.kind, each.name))
    stored = fetch(ledger.graph, family, list(rows.items())) if family else {}
    empty = {label: arrow_schema(label).empty_table() for label in history.family}
    loaded = {label: own.filter(~_is_rejected(history, own)) for label, own in rows.items()}
    policies, batches = Bucket(revision, history, loaded).batches()
    outcome = resolve(PrefetchedGraph(ledger.graph, empty, stored), draft.schema, batches, policies)
    for label, elements in stored.items():
        folded, hashes = applied_to(label, empty[label], outcome), identity_hashes(label, elements)
        at = positions(hashes, identity_hashes(label, folded))
        folded, columns, unexplained = folded.take(pa.array(at, mask=at < 0)), {}, at < 0
        for name, of in label.types.items():
            if strategy := None if name in label.key else _strategy(label, name, policies):
                old, new = as_array(elements[name]), as_array(folded[name])
                differs = ~same_values(old, new, unordered=of.cardinality is Cardinality.SET)
                pairs = zip(old.filter(differs).to_pylist(), new.filter(differs).to_pylist(), strict=True)
                residues = pa.array([_subtract(strategy, of, *each) for each in pairs], old.type)
                columns[name] = residues.take(pa.array(np.cumsum(differs) - 1, mask=~differs))
                unexplained = unexplained | mask(columns[name].is_valid())
        revision.loose_bases.setdefault(label, []).append(hashes)
        if unexplained.any():
            residue = with_columns(elements, columns).filter(unexplained)
            draft.manifest.put(ledger.spool_segment(*as_base(label, residue, ledger.now(), ledger.run_id)))


def _is_rejected(history: History, rows: pa.Table) -> np.ndarray:
    draft = history.draft
    sources = {each.id: each for index in np.unique(numpy_column(rows, SEGMENT)) if (each := history.sources[index])}
    moved = [each for id in sources if id in draft.readings for each in draft.readings[id].rejects]
    standing = pa.concat_tables([NO_REJECTS, *map(draft.rejects, sources.values()), *moved])
    ids = pa.array([each.contribution for each in history.segments]).take(rows[SEGMENT])
    return mask(
        pc.is_in(reject_keys(ids, numpy_column(rows, LINE), numpy_column(rows, ELEMENT)), as_array(standing[KEY]))
    )


def _strategy(label: Label, name: str, policies: Iterable[Policy]) -> Strategy | None:
    return next((each.strategies(label)[name] for each in policies if each.writes is None or name in each.writes), None)


def _subtract(strategy: Strategy, of: Type, stored: Any, folded: Any) -> Any:
    """A value that gives `stored` when `folded` is combined with it, as far as there is one."""
    if stored is None or folded is None:
        return stored
    if strategy is Strategy.SUM and not of.many:
        if of.scalar is Scalar.DECIMAL:
            return f"{Decimal(stored) - Decimal(folded):f}"
        if of.scalar in (Scalar.FLOAT, Scalar.DOUBLE):  # The order of adding shows in the last digits.
            return (
                None
                if np.isclose(stored, folded, rtol=1e-6 if of.scalar is Scalar.FLOAT else 1e-12, atol=0)
                else stored - folded
            )
        return None if stored < folded and of.scalar in (Scalar.UINT32, Scalar.UINT64) else stored - folded
    if strategy in (Strategy.APPEND, Strategy.UNION) and of.many:
        explained, left = Counter(map(repr, folded)), []
        for item in reversed(stored):
            explained[repr(item)] -= 1
            left += [item] * (explained[repr(item)] < 0)
        return left[::-1] or None
    return stored
