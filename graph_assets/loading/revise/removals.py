"""Elements that have lost their last row. They go, unless they hold another program's properties or edges."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graph_assets.loading.ledger.segments import LINKS, SEGMENT, identities, identity_hashes
from graph_assets.loading.ledger.spool import Span
from graph_assets.loading.revise.history import History, families
from graph_assets.loading.revise.revision import Revision
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables import groups
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import AT, END_COLUMNS, ENDS, KEY, SOURCE, TARGET, as_array, identity, mask
from graph_assets.tables.hashing import HashSet, hash_rows, joined


class _Edges(NamedTuple):
    """Stored edges that our rows name."""

    ends: np.ndarray  # Two hashes each, of the endpoints' label and key.
    owners: list[str]  # The contribution of each, or "" if its rows go anyway.
    ours: np.ndarray  # It was not there before our first row.


class Removals:
    """Collects the elements that one family would lose, and decides on them once all buckets are folded."""

    def __init__(self, revision: Revision, history: History) -> None:
        self._revision, self._history, self._ledger = revision, history, history.ledger
        self._candidates: list[tuple[Label, Span, Mapping[str, np.ndarray]]] = []
        self._keys: list[np.ndarray] = []

    def add(self, label: Label, remainder: pa.Table, marks: Mapping[str, np.ndarray]) -> None:
        """`remainder` has the elements without our properties. The marks say, for each:

        certain: it goes in any case, for a row deletes it or gives its key to another label.
        shared: it has a property that no row of ours writes.
        differs: it has one that we did write.
        cause: the segment that it is counted for.
        """
        self._candidates.append((label, self._ledger.spool.add_table(remainder), marks))
        if label.kind is Kind.VERTEX:
            self.detached(remainder[KEY])

    def detached(self, keys: pa.ChunkedArray) -> None:
        """Have the edges of these vertices folded again once the vertices are written."""
        self._keys.append(hash_rows(pa.table({KEY: keys})))

    def settle(self) -> None:
        """Delete each collected element, or only our properties if foreign properties or edges depend on it."""
        revision, graph = self._revision, self._ledger.graph
        edges = list(self._edges(HashSet(keys))) if len(keys := joined(self._keys)) else []
        our_ends = np.sort(joined([each.ends[:, each.ours].ravel() for each in edges]))
        deleted = []
        for label, span, marks in self._candidates:
            elements = self._ledger.spool.table(span)
            keys, kept = as_array(elements[KEY]), np.zeros(len(elements), bool)
            vertices = _vertex_hashes(pa.repeat(label.name, len(keys)), keys)
            if self._ledger.has_foreign_elements:
                kept = marks["shared"] | graph.has_unknown_properties(label, elements.select(identity(label)))
                if label.kind is Kind.VERTEX:
                    ours = np.searchsorted(our_ends, vertices, "right") - np.searchsorted(our_ends, vertices)
                    kept |= graph.degrees(label, keys) > ours
                kept &= ~marks["certain"]
            revision.put(label, elements.filter(kept & marks["differs"]), new=False)
            revision.written.update(self._by_source(marks["cause"][kept & marks["differs"]]))
            revision.delete(label, elements.select(identity(label)).filter(~kept))
            revision.removed.update(self._by_source(marks["cause"][~kept]))
            deleted.append(vertices[~kept])
        gone = HashSet(joined(deleted))
        for each in edges:
            orphans = np.flatnonzero(gone.has(each.ends[0]) | gone.has(each.ends[1]))
            revision.orphaned.update(filter(None, (each.owners[row] for row in orphans)))

    def _by_source(self, segments: np.ndarray) -> Counter[str]:
        counts: Counter[str] = Counter()
        for index, count in zip(*np.unique(segments, return_counts=True), strict=True):
            counts[self._history.segments[index].contribution] += int(count)
        return counts

    def _edges(self, keys: HashSet) -> Iterator[_Edges]:
        """Finds our edges at vertices with these keys, and notes them in the revision."""
        draft, names = self._history.draft, {None, *(each.name for each in self._history.family)}
        segments = (draft.ledger.manifest.segments | draft.manifest.segments).values()
        near = [each for each in segments if each.kind is Kind.EDGE and names & set(each.end_labels or [None])]
        for family in (each for each in families(draft, near) if each[0].kind is Kind.EDGE):
            history, touching = History(draft, family), dict[Label, list[pa.Table]]()
            ends = [LINKS[SOURCE], LINKS[TARGET]]
            for label, rows in history.read(np.ones(len(history.segments), bool), ends):
                named = np.logical_or.reduce([keys.has(hash_rows(rows.select([each]))) for each in ends])
                touching.setdefault(label, []).append(rows.filter(named))
            for label, pieces in touching.items():
                rows = pa.concat_tables(pieces)
                self._revision.orphans.setdefault(family, []).append(identity_hashes(label, rows))
                if len(rows):
                    yield self._stored(history, label, rows)

    def _stored(self, history: History, label: Label, rows: pa.Table) -> _Edges:
        at, wanted = numpy_column(rows, SEGMENT), identities(label, rows)
        codes, count = groups.number([identity_hashes(label, rows)])
        owners = groups.lasts(codes, count, history.now[at] & ~history.is_base[at])
        wanted = wanted.take(groups.firsts(codes, count))
        known = np.flatnonzero(np.logical_and.reduce([mask(each.is_valid()) for each in wanted.columns]))
        found = self._ledger.graph.find(label, wanted.take(known), END_COLUMNS)
        stored = known[numpy_column(found, AT)]
        return _Edges(
            np.array([_vertex_hashes(found[name], found[key]) for name, key in ENDS]),
            [history.segments[at[row]].contribution if row >= 0 else "" for row in owners[stored].tolist()],
            ~groups.flags(codes[history.is_base[at]], count)[stored],
        )


def _vertex_hashes(labels: pa.Array | pa.ChunkedArray, keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return hash_rows(pa.table({"label": labels, "key": keys}))
