"""Which elements a draft may change. Rows are compared by identity, values and order, never by line number."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets import formats
from graph_assets.loading.ledger.manifest import Manifest, Segment
from graph_assets.loading.ledger.segments import COUNT, LINKS, SEGMENT, TIME, identity_hashes, leading_column
from graph_assets.loading.resolve import Policy
from graph_assets.loading.revise.history import History
from graph_assets.plan.binding import Operation
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables import keys
from graph_assets.tables.batch import ELEMENT, OPERATION, numpy_column
from graph_assets.tables.elements import END_COLUMNS, KEY, LINE, as_array, with_columns
from graph_assets.tables.hashing import HashSet, distinct, hash_rows, joined, mix, numbered, occurrences, positions

_ORDERING = [SEGMENT, LINE, ELEMENT, TIME, OPERATION]
_MOST_LEADS = 200_000
_MOST_MOVED = 10_000_000  # Rows whose signatures are held at once.


@dataclass
class Dirty:
    """Hashes of the identities to fold again. While they are few, the `leading_column` of each is kept too."""

    hashes: list[np.ndarray] = field(default_factory=list)
    leads: list[pa.ChunkedArray] | None = field(default_factory=list)

    def add(self, hashes: np.ndarray, leads: pa.ChunkedArray | None) -> None:
        self.hashes.append(hashes)
        if self.leads is not None and len(hashes):
            few = leads is not None and sum(map(len, self.hashes)) <= _MOST_LEADS
            self.leads = [*self.leads, leads] if few else None

    def add_rows(self, label: Label, rows: pa.Table) -> None:
        self.add(identity_hashes(label, rows), rows[leading_column(label)])


def dirty_identities(history: History) -> tuple[np.ndarray, pa.Array | None]:
    """The identities whose rows, or the order of those, differ after the draft, as `History.gather` takes them."""
    draft, dirty = history.draft, Dirty()
    for hashes in draft.suspect_identities.get(history.family, ()):
        dirty.add(hashes, None)
    retired, added = history.was & ~history.stays, history.stays & ~history.was
    suspect = _suspect_segments(history)
    before, after = _places(history, draft.ledger.manifest), _places(history, draft.manifest)
    unpaired = np.zeros(len(suspect), bool)  # Those with no counterpart in their place.
    for place in {*before[retired], *after[added]}:
        old, new = history.was & (before == place), history.stays & (after == place)
        changed = (old & retired) | (new & added)
        # With unique values or second keys, even the order of rows with different keys counts.
        if history.has_claims or suspect[changed].all():
            suspect |= changed
        elif (old & retired).any() and (new & added).any():
            _compare(history, old, new, changed, dirty)
        else:
            unpaired |= changed
    if _may_have_moved(history, unpaired & ~suspect):
        _compare_moved(history, unpaired & ~suspect, dirty)
    else:
        suspect |= unpaired
    for label, rows in history.read(suspect, ()):
        dirty.add_rows(label, rows)
    doubted = history.where(each.contribution in draft.suspect_lines for each in history.segments) & ~suspect
    for label, rows in history.read(doubted, [LINE]):
        found, at = np.zeros(len(rows), bool), numpy_column(rows, SEGMENT)
        for index in np.unique(at):
            lines = np.concatenate(draft.suspect_lines[history.segments[index].contribution])
            found[at == index] = np.isin(numpy_column(rows, LINE)[at == index], lines)
        dirty.add_rows(label, rows.filter(found))
    chunks = [chunk for each in dirty.leads or () for chunk in each.chunks]
    return distinct(joined(dirty.hashes)), pa.chunked_array(chunks).unique() if chunks else None


def _compare(history: History, old: np.ndarray, new: np.ndarray, changed: np.ndarray, dirty: Dirty) -> np.ndarray:
    """Mark the identities whose rows differ between these two sets of segments. Returns all the new set's."""
    was = _signatures(history, old, changed, history.ledger.manifest, history.policies_before)
    now = _signatures(history, new, changed, history.draft.manifest, history.policies)
    for (hashes, leads, marks), others in ((was, now), (now, was)):
        differing = np.flatnonzero(~HashSet(others[2]).has(marks))
        dirty.add(hashes[differing], leads.take(differing))
    return now[0]


def _may_have_moved(history: History, which: np.ndarray) -> bool:
    """Whether some of these segments go and others come, as when a lake table rewrites a file under a new name."""
    owners = {source and source.pipeline for source, own in zip(history.sources, which, strict=True) if own}
    is_plain = len(owners) == 1 and None not in owners and history.now[which & history.stays].all()
    few = sum(each.rows for each in history.chosen(which)) <= _MOST_MOVED
    return bool(is_plain and few and (which & history.was).any() and (which & history.stays).any())


def _compare_moved(history: History, which: np.ndarray, dirty: Dirty) -> None:
    """Rows that only moved change nothing, unless their identity has rows elsewhere, which they may have passed."""
    moved = HashSet(_compare(history, which & history.was, which & history.stays, which, dirty))
    for label, rows in history.read(~which & ~history.is_base, ()):
        hashes = identity_hashes(label, rows)
        shared = np.flatnonzero(moved.has(hashes))
        dirty.add(hashes[shared], rows[leading_column(label)].take(shared))


def carry_over(history: History) -> bool:
    """Give a row that is read again unchanged its generated key, and the time of its first writing.

    That time matters only among other pipelines' rows, and against deletes. Returns whether the draft was changed.
    """
    draft = history.draft
    retired, added = history.was & ~history.stays & ~history.is_base, history.stays & ~history.was
    deletes = history.family[0].kind is Kind.EDGE and any(each.deletes for each in draft.manifest.segments.values())
    timed = not draft.renews and (deletes or len({each.pipeline for each in history.sources if each}) > 1)
    if not timed:
        generated = history.where(each.generated for each in history.segments)
        retired, added = retired & generated, added & generated
    if not (retired.any() and added.any()):
        return False
    olds = [(_contents(history, *each), each[1].select([KEY, TIME])) for each in _each_segment(history, retired)]
    old = pa.concat_tables(table for _, table in olds)
    news = [_contents(history, *each) for each in _each_segment(history, added)]
    matches = positions(numbered(joined(news)), numbered(joined([hashes for hashes, _ in olds])))
    for (_, rows), at in zip(
        _each_segment(history, added), np.split(matches, np.cumsum(list(map(len, news)))), strict=False
    ):
        index = int(rows[SEGMENT][0].as_py())
        matched, columns = old.take(pa.array(at, mask=at < 0)), {}
        if history.segments[index].generated:  # Any other row gets a new key, as an equal row may take its own.
            own = pc.coalesce(as_array(matched[KEY]), keys.generate(len(rows)))
            columns[KEY] = pc.if_else(numpy_column(rows, OPERATION) == Operation.ADD, own, as_array(rows[KEY]))
        if timed and not ((source := history.sources[index]) and source.stream):
            columns[TIME] = pc.coalesce(matched[TIME], rows[TIME])
        draft.replace(history.segments[index], with_columns(rows, columns))
    return True


def _each_segment(history: History, which: np.ndarray) -> Iterator[tuple[Label, pa.Table]]:
    for index in sorted(np.flatnonzero(which), key=lambda index: history.segments[index].time):
        yield from history.read(np.arange(len(which)) == index)


def _contents(history: History, label: Label, rows: pa.Table) -> np.ndarray:
    """The hash of each row's mapping and values, a generated key aside."""
    own = pc.if_else(numpy_column(rows, OPERATION) == Operation.ADD, None, as_array(rows[KEY]))
    source = history.sources[rows[SEGMENT][0].as_py()]
    return mix(
        _values(with_columns(rows, {KEY: own})), abs(hash((label.name, source and (source.pipeline, source.mapping))))
    )


def _values(rows: pa.Table) -> np.ndarray:
    return hash_rows(rows.drop_columns([SEGMENT, LINE, ELEMENT, TIME, COUNT]))


def _suspect_segments(history: History) -> np.ndarray:
    """A mask of the segments to fold again though their rows stay: their order or their policy has changed."""
    before, after = history.ledger.manifest, history.draft.manifest

    def is_suspect(segment: Segment) -> bool:
        old, new = (each.contributions.get(segment.contribution) for each in (before, after))
        policies = history.policies_before.get(segment.id), history.policies.get(segment.id)
        moved = old and new and old.place != new.place
        return (
            segment.id in history.draft.suspect_segments
            or bool(moved)
            or (all(policies) and policies[0] != policies[1])
        )

    return history.where(map(is_suspect, history.segments))


def _places(history: History, manifest: Manifest) -> np.ndarray:
    """By segment: a number that is the same for those whose rows interleave."""
    sources = [manifest.contributions.get(each.contribution) for each in history.segments]
    places = [
        source and (source.pipeline, manifest.sort_key(source, segment.role))
        for source, segment in zip(sources, history.segments, strict=True)
    ]
    return np.array(list(map(hash, places)), np.int64)


def _signatures(
    history: History, which: np.ndarray, changed: np.ndarray, manifest: Manifest, policies: dict[str, Policy]
) -> tuple[np.ndarray, pa.ChunkedArray, np.ndarray]:
    """Each row's identity, leading column and signature.

    The signature is a hash of its policy, its values, and its ordinal among the rows of that identity.
    """
    terms = [(each.label, each.role, each.ends, formats.to_json(policies.get(each.id))) for each in history.segments]
    salts = np.array([abs(hash(each)) for each in terms], np.uint64)
    heads, identities, leads, values = [], [], [], []
    for part, columns in ((which & changed, None), (which & ~changed, _ORDERING[1:])):
        for label, rows in history.read(part, columns):
            heads.append(rows.select(_ORDERING))
            identities.append(identity_hashes(label, rows))
            leads += rows[leading_column(label)].chunks
            if columns:  # A row that is in both versions is known by its place.
                own = hash_rows(rows.select([SEGMENT, LINE, ELEMENT]))
            else:
                own = _values(rows.drop_columns([*END_COLUMNS, *LINKS.values(), KEY] if label.by_endpoints else []))
            values.append(mix(own, salts[numpy_column(rows, SEGMENT)]))
    hashes, ordinals = joined(identities), np.zeros(sum(map(len, identities)), np.int64)
    if len(distinct(hashes)) < len(hashes):
        order = history.order(pa.concat_tables(heads), hashes, manifest)
        ordinals[order] = occurrences(hashes[order])
    return hashes, pa.chunked_array(leads), mix(mix(hashes, joined(values)), ordinals)
