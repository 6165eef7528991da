"""All rows of one family of labels, before and after a draft, and the order in which they fold."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from graph_assets.loading.ledger.manifest import Contribution, Manifest, Role, Segment, State
from graph_assets.loading.ledger.segments import (
    LINKS,
    SEGMENT,
    TIME,
    Family,
    family_of,
    in_family,
    key_columns,
    leading_column,
    tokens,
)
from graph_assets.loading.revise.draft import Draft
from graph_assets.plan.binding import Operation
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.batch import ELEMENT, OPERATION, numpy_column
from graph_assets.tables.elements import ENDS, KEY, LINE, with_columns
from graph_assets.tables.hashing import HashSet, distinct, hash_rows, joined, positions

Rows = dict[Label, pa.Table]

_BUCKET_ROWS, _BUCKET_BYTES = 600_000, 96 << 20
_MOST_HOPS = 4  # Chains of unique values that are longer than this cost more to follow than to fold everything.


class History:
    """A family's segments. These masks have one flag for each, and so are indexed by a row's SEGMENT.

    `was`: it is in the ledger. `stays`: it is in the draft. `now`: it stays, and is not retired.
    """

    def __init__(self, draft: Draft, family: Family) -> None:
        self.draft, self.family, self.ledger = draft, family, draft.ledger
        before, after = draft.ledger.manifest, draft.manifest
        self.segments = [each for each in (before.segments | after.segments).values() if in_family(each, family)]
        self.sources: list[Contribution | None] = [
            after.contributions.get(each.contribution) or before.contributions.get(each.contribution)
            for each in self.segments
        ]
        self.was = self.where(each.id in before.segments for each in self.segments)
        self.stays = self.where(each.id in after.segments for each in self.segments)
        self.now = self.stays & self.where(each.state is not State.RETIRED for each in self.segments)
        self.is_base = self.where(each.role is Role.BASE for each in self.segments)
        self.policies_before = before.policies(self.chosen(self.was))
        self.policies = after.policies(self.chosen(self.now))
        self.unique = sorted({name for each in self.segments if each.policy for name in each.policy.unique})
        # Unique values and second keys make a row's result depend on rows with other keys.
        self.has_claims = bool(self.unique) or any(each.aliases for each in self.segments)

    @staticmethod
    def where(truths: Iterable[bool]) -> np.ndarray:
        return np.fromiter(truths, bool)

    def chosen(self, which: np.ndarray) -> list[Segment]:
        return [self.segments[index] for index in np.flatnonzero(which)]

    def read(
        self, which: np.ndarray, columns: Iterable[str] | None = None, leads: pa.Array | None = None
    ) -> Iterator[tuple[Label, pa.Table]]:
        """The rows of some segments: all their columns, or `columns` and those that `tokens` needs.

        With `leads`, only rows that have one of those in their `leading_column`.
        """
        indexes, segments = np.flatnonzero(which), self.chosen(which)
        for label in self.family:
            names = None if columns is None else [*key_columns(label, self.unique), *columns]
            only = None if leads is None else (leading_column(label), leads)
            for rows in self.ledger.read(segments, label, names, only):
                yield label, with_columns(rows, {SEGMENT: indexes[numpy_column(rows, SEGMENT)]})

    def gather(self, dirty: np.ndarray | None, leads: pa.Array | None = None) -> Iterator[Rows]:
        """All rows of the identities with these hashes, or of all, in buckets that can be folded apart.

        `leads` has the `leading_column` of those identities, if it is at hand. That spares hashing most other rows.
        """
        wanted = None if dirty is None else self._closure(HashSet(dirty)) if self.has_claims else HashSet(dirty)
        sizes = np.array([(each.rows, each.size) for each in self.segments], float).reshape(-1, 2)
        hits, widths = sizes[:, 0].copy(), sizes[:, 1] / sizes[:, 0].clip(min=1)
        leads = None if self.has_claims else leads
        if leads is not None and dirty is not None and len(dirty) * widths.max(initial=0) < _BUCKET_BYTES / 16:
            hits[:] = 1  # So few identities fit one bucket, so they need not be counted first.
        elif wanted is not None:
            hits[:] = 0
            for label, rows in self.read(np.ones(len(hits), bool), (), leads):
                found = numpy_column(rows, SEGMENT)[wanted.has(tokens(label, rows)[0])]
                hits += np.bincount(found, minlength=len(hits))
        load = max(hits.sum() / _BUCKET_ROWS, (widths * hits).sum() / _BUCKET_BYTES)
        count = 1 if self.has_claims else int(np.ceil(load))
        buckets: list[dict[Label, list]] = [{} for _ in range(count)]
        for label, rows in self.read(hits > 0, leads=leads):
            hashes = tokens(label, rows)[0]
            homes = np.where(
                True if wanted is None else wanted.has(hashes), (hashes % np.uint64(count)).astype(int), -1
            )
            order = np.argsort(homes.astype(np.int16), kind="stable")
            for bucket, own in zip(
                buckets, np.split(order, np.searchsorted(homes[order], range(count)))[1:], strict=True
            ):
                if len(own):
                    piece = rows.take(own)
                    bucket.setdefault(label, []).append(piece if count == 1 else self.ledger.spool.add_table(piece))
        for bucket in filter(None, buckets):
            yield {
                label: pa.concat_tables(pieces if count == 1 else map(self.ledger.spool.table, pieces)).combine_chunks()
                for label, pieces in bucket.items()
            }

    def order(self, rows: pa.Table, hashes: np.ndarray, manifest: Manifest | None = None) -> np.ndarray:
        """The rows' indexes as they fold: each pipeline's in its own order, and pipelines in that of their writes."""
        places, ranks, streams, pipelines = self._ranks(manifest) if manifest else self._ranks_after
        at, times = numpy_column(rows, SEGMENT), numpy_column(rows, TIME)
        order = np.lexsort(
            (numpy_column(rows, ELEMENT), ranks[at], numpy_column(rows, LINE), times * streams[at], places[at])
        )
        if len(np.unique(pipelines[at])) <= 1:
            return order
        # A row is as late as the latest one before it in its pipeline, unless a delete has come between them.
        times, elements = (np.unique(each, return_inverse=True)[1] for each in (times, hashes))
        deleted, deleting = np.zeros(len(rows), np.int64), numpy_column(rows, OPERATION) == Operation.DELETE
        np.maximum.at(deleted, elements[deleting], times[deleting])
        runs = (elements * (pipelines.max() + 1) + pipelines[at]) * 2 + (times >= deleted[elements])
        by_run = order[np.argsort(runs[order], kind="stable")]
        lifted = np.unique(runs, return_inverse=True)[1][by_run] * len(rows)
        times[by_run] = np.maximum.accumulate(lifted + times[by_run]) - lifted
        return order[np.argsort(times[order], kind="stable")]

    def ended(self, label: Label, rows: pa.Table) -> np.ndarray:
        """A mask of the edges whose endpoint a later row has deleted. They stay gone if the vertex returns."""
        ended = np.zeros(len(rows), bool)
        vertices, times = self._deleted_vertices if label.kind is Kind.EDGE else (np.zeros(0), np.zeros(0))
        for end in ENDS if len(vertices) else ():
            at = positions(hash_rows(rows.select([LINKS[name] for name in end])), vertices)
            ended |= (at >= 0) & (times[at] > numpy_column(rows, TIME))
        return ended

    @cached_property
    def _deleted_vertices(self) -> tuple[np.ndarray, np.ndarray]:
        """The hash of each deleted vertex's label and key, and when. The latest come last."""
        segments = [each for each in self.draft.manifest.segments.values() if each.deletes and each.kind is Kind.VERTEX]
        hashes, times = [], [np.zeros(0, np.int64)]
        for label in self.draft.defined.of_kind(Kind.VERTEX) if segments else ():
            for rows in self.ledger.read(segments, label, [KEY, OPERATION, TIME]):
                rows = rows.filter(numpy_column(rows, OPERATION) == Operation.DELETE)
                for name in (label.name, None) if label.graph_wide else (label.name,):
                    hashes.append(
                        hash_rows(pa.table([pa.repeat(pa.scalar(name, pa.string()), len(rows)), rows[KEY]], "ab"))
                    )
                    times.append(numpy_column(rows, TIME))
        order = np.argsort(np.concatenate(times), kind="stable")
        return joined(hashes)[order], np.concatenate(times)[order]

    @cached_property
    def _ranks_after(self) -> tuple[np.ndarray, ...]:
        return self._ranks(self.draft.manifest)

    def _ranks(self, manifest: Manifest) -> tuple[np.ndarray, ...]:
        """By segment: its place, its mapping's rank, whether it is of a stream, and its pipeline."""
        nobody = Contribution("", "", "", "", "")
        sources = [manifest.contributions.get(each.contribution, nobody) for each in self.segments]
        keys = [
            (one.pipeline, manifest.sort_key(one, each.role)) for one, each in zip(sources, self.segments, strict=True)
        ]
        places = {key: index for index, key in enumerate(sorted(set(keys)))}
        pipelines = {name: index for index, name in enumerate({each.pipeline for each in sources})}
        columns = [
            (places[key], manifest.rank(each), each.stream, pipelines[each.pipeline])
            for key, each in zip(keys, sources, strict=True)
        ]
        return tuple(np.array(columns, np.int64).reshape(-1, 4).T)

    def _closure(self, wanted: HashSet) -> HashSet | None:
        """`wanted`, plus all tokens that are linked to it through shared rows. None means: fold everything."""
        for _ in range(_MOST_HOPS):
            more = []
            for label, rows in self.read(np.ones(len(self.segments), bool), ()):
                own = tokens(label, rows, self.unique)
                known = np.array([wanted.has(each) for each in own])
                more += [each[known.any(axis=0) & ~has] for each, has in zip(own, known, strict=True)]
            if not len(found := distinct(joined(more))):
                return wanted
            wanted.add(found)
        return None


def families(draft: Draft, segments: Iterable[Segment]) -> list[Family]:
    """Those that the segments belong to, vertices first."""
    names = {(each.kind, each.label): each for each in segments if each.role is not Role.INDEX}
    labels = filter(None, map(draft.label_of, names.values()))
    found = dict.fromkeys([*(family_of(draft.schema, each) for each in labels), *draft.suspect_identities])
    return sorted(found, key=lambda family: family[0].kind is Kind.EDGE)
