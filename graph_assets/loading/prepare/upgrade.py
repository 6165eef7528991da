"""Brings a ledger of format 1, which knew only how far each split was read, up to the present one.

`upgrade` turns its records into contributions without rows. `adopt` reads those rows again where the input still has
them, and writes no element. What they do not explain of an element stays as its base.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets import formats
from graph_assets.loading.context import Context, Observer
from graph_assets.loading.ledger.entries import delete_entries, read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Header, Role, Segment, Status
from graph_assets.loading.ledger.rejects import rejects_at
from graph_assets.loading.ledger.segments import LINKS, is_indirect, row_schema
from graph_assets.loading.read.limits import LimitTracker
from graph_assets.loading.read.reader import Reader
from graph_assets.loading.report import Report
from graph_assets.loading.resolve import Policy
from graph_assets.loading.revise.adoption import take_over
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.spooling import Reading, Spooler
from graph_assets.loading.survey.findings import Finding, Found, Pass
from graph_assets.loading.survey.fingerprint import fingerprint
from graph_assets.loading.survey.probing import Prober, closing_chunks
from graph_assets.loading.survey.survey import at_split
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Limits, Step
from graph_assets.plan.schema import Kind
from graph_assets.sources import source_for
from graph_assets.sources.base import Expired, Source, Split
from graph_assets.tables.batch import Lookup, failures, numpy_column
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import ENDS, KEY, LINE, conform, mask, with_columns
from graph_assets.tables.hashing import HashSet, joined, numbered
from graph_assets.tables.ledger import PROGRESS, REJECTS, WAITING, Cause, FailureStage, digest
from graph_assets.targets.base import Change

_UNADOPTED = "format 1"  # As a fingerprint.


@dataclass(frozen=True)
class _WaitingTerms:
    struct: str
    layout: str
    label: str
    ends: tuple[Lookup, ...]
    policy: Policy


def upgrade(ledger: Ledger) -> None:
    if ledger.manifest.get(Header()):
        return
    graph = ledger.graph
    progress, waiting = (read_entries(graph, each) for each in (PROGRESS, WAITING))
    inherited = graph.capabilities.private and not all(map(graph.is_empty, graph.schema().labels))
    ledger.put(Header(inherited=inherited, relink=bool(len(progress))))
    for row in progress.to_pylist():
        names = row["pipeline"], row["mapping"], row["split"]
        source = Contribution(digest(*names)[:16], names[0], names[1].split("/", 2)[2], *names[1:], order=row["split"])
        # Until the adoption, `rows` includes the blank ones.
        position = json.loads(row["position"])
        ledger.put(replace(source, fingerprint=_UNADOPTED, position=position, rows=row["read"], untracked=True))
    for row in waiting.sort_by("time").to_pylist():
        _keep_waiting(ledger, row)
    ledger.add(delete_entries(PROGRESS, progress[KEY]), delete_entries(WAITING, waiting[KEY]))
    ledger.commit()


def adopt(context: Context, ledger: Ledger) -> None:
    """Read the rows that format 1 loaded into segments. All structs go together, since several may fill one element."""
    plan, draft = context.plan, Draft(ledger)
    due = [e for e in ledger.manifest.contributions.values() if (e.pipeline, e.fingerprint) == (plan.name, _UNADOPTED)]
    quiet = replace(context, report=Report("", "", ""), tracker=LimitTracker(Limits()), observer=Observer())
    for step in plan.steps if due else ():
        for mapping in step.mappings:
            if own := [each for each in due if each.mapping == step.name_of(mapping)]:
                _adopt_mapping(quiet, draft, step, mapping, own)
    if left := [e for each in due if (e := draft.manifest.contributions[each.id]).untracked and e != each and e.rows]:
        names = ", ".join(list(dict.fromkeys(each.split for each in left))[:3])
        context.warn(
            f"{sum(each.rows for each in left):,} rows that an earlier release loaded cannot be read again as they were"
            f" ({names}). They stay in the graph, and are never taken back"
        )
    if any(draft.manifest.contributions[each.id] != each for each in due):
        take_over(quiet, draft)


def _keep_waiting(ledger: Ledger, entry: dict) -> None:
    terms = formats.from_json(_WaitingTerms, entry["terms"])
    if (label := ledger.graph.schema().label(Kind.EDGE, terms.label)) is None:
        return
    edges = pa.ipc.open_stream(entry["edges"]).read_all()
    source = Contribution(
        entry[KEY][:16], entry["pipeline"], terms.struct, entry["mapping"], entry["split"], Status.ADDED
    )
    lines, end_labels = numpy_column(edges, "~source_line"), tuple(edges[name][0].as_py() for name, _ in ENDS)
    rows = conform(
        with_columns(edges, {LINE: lines}), (e for e in row_schema(label) if e.name in {*edges.column_names, LINE})
    )
    if is_indirect(label, terms.ends, end_labels):
        unfound = {name: pa.nulls(len(rows), pa.string()) for name, _ in ENDS} | {key: rows[key] for _, key in ENDS}
        rows = with_columns(rows, {LINKS[name]: values for name, values in unfound.items()})
    policy = terms.policy.writing(
        name for name in label.types if name in edges.column_names and edges[name].null_count < len(edges)
    )
    like = Segment("", source.id, Role.ROWS, Kind.EDGE, label.name, ledger.now(), "", policy, terms.ends, end_labels)
    ledger.put(replace(source, order=entry["split"], rows=entry["rows"]))
    ledger.store(like, rows)
    failed = failures(edges, FailureStage.INSERT, Cause.WAITING, None, "its endpoints have not arrived")
    rejects = rejects_at(failed, [source], np.zeros(len(edges), int), lines, entry["time"])
    ledger.add(
        Change(REJECTS, with_columns(rejects, {"text": edges["~text"], "layout": pa.repeat(terms.layout, len(edges))}))
    )


def _adopt_mapping(context: Context, draft: Draft, step: Step, mapping: Mapping, own: Sequence[Contribution]) -> None:
    input, mark = step.struct.input, fingerprint(step.struct, mapping)
    left = {each.split: replace(each, struct=step.struct.id, fingerprint=mark, stream=input.is_stream) for each in own}
    draft.manifest.put(*left.values())
    # Format 1 read a partitioned table as a whole, unless a run was for some of its windows.
    for variant in dict.fromkeys([input.partitioning, None]) if not input.upstream_asset else ():
        with source_for(replace(input, partitioning=variant)) as source:
            spooler = Spooler(
                context, draft.ledger, Reader(context, step, source, draft.ledger.graph.capabilities.chunk_rows)
            )
            for split in (part for each in (source.splits() if left else ()) for part in source.parts(each, left)):
                if (old := left.pop(split.name, None)) and old.position:
                    draft.manifest.put(old := at_split(old, split))
                    with suppress(Expired):
                        _adopt_split(draft, spooler, source, mapping, split, old)


def _adopt_split(
    draft: Draft, spooler: Spooler, source: Source, mapping: Mapping, split: Split, old: Contribution
) -> None:
    assert old.position
    start = source.rewind(split, old.position)
    if not old.stream and Prober(source).probe(split, old.position).found is Found.REWRITTEN:
        return
    blank = replace(old, rows=0, untracked=False)
    loaded = _LoadedRows(source, split, old)
    spooler.read(Pass(split, start, [Finding(Found.NEW, None, blank, mapping, split, start)]), loaded.chunks(start))
    reading = spooler.readings[old.id]
    reading.rejects = []  # The ledger has them, or the user has repaired them.
    if not loaded.has_ids:
        reading.source = replace(reading.source, position=old.position)
    if not loaded.is_prefix:  # The next reading is then whole, and recognises these rows by their content.
        reading.source = replace(reading.source, fingerprint="")
    draft.manifest.put(reading.source)
    draft.add(reading)
    _merge_waiting(draft, reading)


class _LoadedRows:
    """The rows of a split that format 1 had read."""

    def __init__(self, source: Source, split: Split, old: Contribution) -> None:
        self._source, self._split, self._old = source, split, old
        self.has_ids, self.is_prefix = False, True

    def chunks(self, start: dict | None) -> Iterator[Chunk]:
        left, unread, gap = self._old.rows, np.zeros(0, np.uint64), False
        with closing_chunks(self._source.read(self._split, start, 100_000)) as chunks:
            for chunk in chunks:
                if chunk.ids is None:
                    yield chunk.slice(0, min(left, len(chunk)))
                    if (left := left - len(chunk)) <= 0:
                        return
                    continue
                if not self.has_ids:  # A table's rows have no fixed place: it has read all but those that are new.
                    news = self._source.read(self._split, self._old.position, 100_000)
                    self.has_ids, unread = (
                        True,
                        joined([numpy_column(e.ids, "content") for e in news if e.ids is not None]),
                    )
                contents = numpy_column(chunk.ids, "content")
                # Of equal rows, the last ones are the new ones.
                known = ~HashSet(numbered(unread)).has(numbered(contents[::-1]))[::-1]
                bounds = np.flatnonzero(np.diff(np.concatenate([[False], known, [False]]))).reshape(-1, 2)
                for first, stop in bounds.tolist():
                    self.is_prefix &= not gap and first == 0
                    yield chunk.slice(first, stop)
                gap |= not known.all()


def _merge_waiting(draft: Draft, reading: Reading) -> None:
    """For waiting edges that were just read again: move their rejects to that reading, and drop the older copy."""
    own = reading.source
    for held in list(draft.manifest.contributions.values()):
        if (held.pipeline, held.mapping, held.split, held.status) == (
            own.pipeline,
            own.mapping,
            own.split,
            Status.ADDED,
        ):
            rejects = draft.rejects(held)
            same = mask(pc.equal(reading.texts_at(numpy_column(rejects, "line"))[0], rejects["text"]))
            moved = rejects.filter(same)
            draft.remove(held) if same.all() else draft.remove_rejected(held, moved)
            reading.rejects.append(
                with_columns(moved, {KEY: pc.utf8_replace_slice(moved[KEY], 0, len(held.id), own.id)})
            )
            draft.changes.append(Change(REJECTS, reading.rejects[-1]))
