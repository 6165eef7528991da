"""Applies chunks to the stored elements. Each is one commit, with its segments, its rejects and its position."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets import formats
from graph_assets.errors import LoadError
from graph_assets.loading.append.bundles import Bundle, bundles
from graph_assets.loading.append.lookup import StoredLookup
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger, entry_key
from graph_assets.loading.ledger.manifest import Contribution, Role
from graph_assets.loading.ledger.rejects import contribution_ids, rejects_of
from graph_assets.loading.read.accounting import count_rows, describe_rejects
from graph_assets.loading.read.limits import SplitLimiter
from graph_assets.loading.read.reader import Reader, advanced
from graph_assets.loading.read.segmenting import Part, parts_of
from graph_assets.loading.report import MappingReport
from graph_assets.loading.resolve import Outcome, Policy, needs_no_lookup, resolve
from graph_assets.loading.signals import uninterrupted
from graph_assets.loading.survey.findings import Pass
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables import groups
from graph_assets.tables.batch import ELEMENT, FAILURES, MAPPING, ROW, all_failures, numpy_column
from graph_assets.tables.elements import AT, KEY, conform, with_columns
from graph_assets.tables.ledger import MANIFEST, REJECTS, FailureStage
from graph_assets.targets.base import Change
from graph_assets.transform.mapper import Mapped

Appended = tuple[Pass, list[Contribution]]  # With its updated contributions.


class Appender:
    """Reads passes chunk by chunk, and commits each chunk with its checkpoint."""

    def __init__(self, context: Context, ledger: Ledger, reader: Reader, *, shard: bool) -> None:
        """A shard holds no lock between chunks, so that others can write meanwhile."""
        self._context, self._ledger, self._reader, self._shard = context, ledger, reader, shard
        self._schema = ledger.graph.schema()
        self._lookup = StoredLookup(ledger)
        self._writes: dict[str, set[str]] = {}  # By mapping: the properties that it has fed so far.
        for each in ledger.manifest.segments.values():
            source = ledger.manifest.contributions.get(each.contribution)
            if source and source.pipeline == context.plan.name and each.role is Role.ROWS and each.policy:
                self._writes.setdefault(source.mapping, set()).update(each.policy.writes or ())
        self._totals: Counter[tuple[Kind, str]] = Counter()  # Puts less deletes, by label.
        self._writers: dict[tuple[Kind, str], MappingReport] = {}

    def append_all(self, passes: Sequence[Pass], is_alone: Callable[[Pass], bool]) -> Iterator[Appended]:
        """In order. Small files share a commit, unless rows are limited or the graph may refuse some."""
        limits, step = self._context.tracker.limits, self._reader.step
        counted = limits.rows is not None or limits.rows_per_second or limits.bytes_per_second
        apart = len(passes) < 2 or counted or self._ledger.graph.capabilities.refuses
        together = isinstance(step.struct.input, FileInput) and not apart
        for bundle in bundles(self._reader, passes) if together else Bundle(passes).apart():
            yield from self._append_bundle(bundle, is_alone)

    def append(self, one: Pass, *, alone: bool) -> list[Contribution]:
        """Returns the updated contributions. `alone`: no other pass reads this split, so its offset is final."""
        context, source, sources = self._context, self._reader.source, one.sources
        limiter = SplitLimiter(context.tracker, (self._reader.step.struct.id, one.split.name))
        if limiter.over:
            return sources
        chunks = source.read(one.split, one.start, self._reader.chunk_rows)
        with self._reader.mapped(one.split.name, chunks, one.mappings, self._schema) as parts:
            for mapped in parts:
                if mapped.chunk.restarted:
                    raise LoadError(f"{one.split.name} was rewritten while it was being loaded. Run the load again.")
                mapped, sources = self._apply(mapped, one.mappings, sources, limiter)
                if alone and context.writes_through:
                    source.committed(one.split, mapped.chunk.position(len(mapped.chunk)))
                self._reader.note(one.split.name, mapped, [context.report_of(each) for each in sources])
                if limiter.over:
                    break
        limiter.finish(whole=not any(each.rows for each in one.sources))
        return sources

    def finish(self) -> None:
        """Correct the count of written elements: puts into an empty label skip the lookup, so repeats counted twice."""
        graph = self._ledger.graph
        for key, total in self._totals.items() if graph.capabilities.counts and not self._shard else ():
            if (label := self._schema.label(*key)) and self._lookup.found_empty(label):
                self._writers[key].written -= max(total - graph.count(label), 0)

    def _append_bundle(self, bundle: Bundle, is_alone: Callable[[Pass], bool]) -> Iterator[Appended]:
        """Commit the files together. One that has a rejected or waiting row is taken out and appended alone."""
        first = bundle.passes[0]
        if len(bundle.passes) == 1:
            yield first, self.append(first, alone=is_alone(first))
            return
        smaller = bundle.apart()
        if mapped := self._reader.mapped_whole(bundle.joined(), first.mappings, self._schema):
            if not len(failed := all_failures(mapped.failed)):
                self._define([batch.label for batch in mapped.batches])
                policies = self._policies(mapped, first.mappings, first.sources)
                parts, outcome = self._resolve(mapped, first.mappings, first.sources, policies)
                if not len(failed := all_failures([*outcome.failed, *outcome.waiting])):
                    yield from self._commit_bundle(bundle, mapped, parts, outcome)
                    return
            smaller = bundle.without(numpy_column(failed, ROW))
        for each in smaller:
            yield from self._append_bundle(each, is_alone)

    def _commit_bundle(self, bundle: Bundle, mapped: Mapped, parts: Sequence[Part], outcome: Outcome) -> list[Appended]:
        context, step, pieces = self._context, self._reader.step, list(zip(bundle.passes, bundle.chunks, strict=True))
        sources = [
            [advanced(each, replace(mapped, chunk=chunk), index) for index, each in enumerate(one.sources)]
            for one, chunk in pieces
        ]
        with uninterrupted():
            self._commit(mapped, list(bundle.divided(self._ledger, parts)), outcome, sources)
        for one, chunk in pieces:
            context.tracker.add_rows((step.struct.id, one.split.name), len(chunk))
            context.observer.advanced(step, one.split.name, chunk.share)
        self._reader.note(bundle.passes[-1].split.name, mapped, list(map(context.report_of, sources[0])))
        return list(zip(bundle.passes, sources, strict=True))

    def _policies(self, mapped: Mapped, mappings: Sequence[Mapping], sources: Sequence[Contribution]) -> list[Policy]:
        for batch in mapped.batches:
            self._writes.setdefault(sources[batch.mapping].mapping, set()).update(batch.writes)
        return [Policy.of(m).writing(self._writes.get(s.mapping, ())) for m, s in zip(mappings, sources, strict=True)]

    def _apply(
        self, mapped: Mapped, mappings: Sequence[Mapping], sources: list[Contribution], limiter: SplitLimiter
    ) -> tuple[Mapped, list[Contribution]]:
        """Returns the part of the chunk that the limits allowed, and the contributions with it."""
        mapped = limiter.within_limits(mapped, all_failures(mapped.failed))
        policies = self._policies(mapped, mappings, sources)
        locks = self._shard and not needs_no_lookup(mapped.batches, policies)
        with self._ledger.graph.lock() if locks else nullcontext(), uninterrupted():
            if locks:
                self._confirm(sources)
            self._define([batch.label for batch in mapped.batches])
            parts, outcome = self._resolve(mapped, mappings, sources, policies)
            allowed = limiter.within_limits(mapped, all_failures([*mapped.failed, *outcome.failed]))
            if allowed is not mapped:
                mapped = allowed
                parts, outcome = self._resolve(mapped, mappings, sources, policies)
            sources = [advanced(each, mapped, index) for index, each in enumerate(sources)]
            limiter.add(mapped.chunk, *self._commit(mapped, parts, outcome, [sources]))
        return mapped, sources

    def _resolve(
        self, mapped: Mapped, mappings: Sequence[Mapping], sources: Sequence[Contribution], policies: Sequence[Policy]
    ) -> tuple[list[Part], Outcome]:
        parts = parts_of(self._ledger, self._schema, mapped, mappings, sources)
        view = self._lookup.look_up(self._schema, parts, policies)
        # A server tells of missing endpoints only after the chunk, which is too late where the first must stop the run.
        limits = self._context.tracker.limits
        can_check_later = limits.errors is None and limits.insert_errors != 1
        outcome = resolve(view, self._schema, mapped.batches, policies, trust_server=can_check_later)
        self._define([change.label for change in outcome.changes])
        return parts, outcome

    def _define(self, labels: Sequence[Label]) -> None:
        self._schema = self._context.define(self._ledger.graph, self._schema, labels)

    def _commit(
        self, mapped: Mapped, parts: Sequence[Part], outcome: Outcome, splits: Sequence[Sequence[Contribution]]
    ) -> tuple[pa.Table, np.ndarray]:
        """`splits` has each one's contributions. Returns the FAILURES, and how many rows each mapping rejected."""
        ledger, chunk, time, sources = self._ledger, mapped.chunk, self._ledger.now(), splits[0]
        failed, waiting = all_failures([*mapped.failed, *outcome.failed]), all_failures(outcome.waiting)
        rejects = rejects_of(all_failures([failed, waiting]), sources, chunk, time)
        changes = list(map(self._lookup.only_differences, outcome.changes))
        counts = [self._count(each, mapped, len(sources)) for each in changes]
        for change in changes:
            input_rows = change.input_rows if ledger.graph.capabilities.refuses else None
            if input_rows is not None:
                rows = with_columns(input_rows, {"stage": pa.repeat(FailureStage.INSERT.value, len(input_rows))})
                input_rows = with_columns(rejects_of(rows, sources, chunk, time), {AT: input_rows[AT]})
            ledger.add(replace(change, input_rows=input_rows))
        self._lookup.store(parts)
        ledger.add(Change(REJECTS, rejects))
        ledger.put(*(each for own in splits for each in own))
        for index in np.flatnonzero(sum(counts, np.zeros((2, len(sources)), int)).any(axis=0)).tolist():
            for own in splits:
                ledger.changed_graph(own[index])
        refused = ledger.commit()

        reports = [self._context.report_of(each) for each in sources]
        for change, (written, removed) in zip(changes, counts, strict=True):
            for index in np.flatnonzero(written + removed).tolist():
                reports[index].written += int(written[index])
                reports[index].removed += int(removed[index])
                self._totals[change.label.kind, change.label.name] += int(written[index] - removed[index])
                self._writers[change.label.kind, change.label.name] = reports[index]
        if refused is not None and len(refused):
            rejects, refusals = pa.concat_tables([rejects, refused]), _as_failures(refused, sources, chunk.lines)
            failed = all_failures([failed, refusals])
            for index, count in Counter(refusals[MAPPING].to_pylist()).items():
                reports[index].written -= (count := min(count, reports[index].written))
                self._totals -= Counter({key: count for key, each in self._writers.items() if each is reports[index]})
        for report in reports:
            describe_rejects(report, rejects)
        return failed, count_rows(reports, len(chunk), outcome.applied, waiting, failed)

    def _count(self, change: Change, mapped: Mapped, mappings: int) -> np.ndarray:
        """How many elements each mapping writes, and removes. An element counts for the last mapping that named it."""
        counts = np.zeros((2, mappings), int)
        own = {each.mapping for each in mapped.batches if each.label.name == change.label.name}
        last = max(own or {each.mapping for each in mapped.batches}, default=0)
        if change.puts and len(own) > 1 and change.input_rows is not None:
            rows = groups.lasts(numpy_column(change.input_rows, AT), len(change.puts))
            counts[0] = np.bincount(numpy_column(change.input_rows, MAPPING)[rows], minlength=mappings)
        else:
            counts[0, last] = len(change.puts or ())
        counts[1, last] = len(change.deletes or ())
        return counts

    def _confirm(self, sources: Sequence[Contribution]) -> None:
        """Raise if another run has moved this split's checkpoint, since its rows would then be applied twice."""
        wanted = pa.table({KEY: list(map(entry_key, sources))})
        found = self._ledger.graph.find(MANIFEST, wanted, ["json"]).to_pydict()
        stored = {at: formats.from_json(Contribution, text) for at, text in zip(found[AT], found["json"], strict=True)}
        for index, source in enumerate(sources):
            if (stored[index].position if index in stored else None) != source.position:
                raise LoadError(
                    f"another run is loading {source.split} for {source.mapping}. Resume when it has finished."
                )


def _as_failures(rejects: pa.Table, sources: Sequence[Contribution], lines: np.ndarray) -> pa.Table:
    places = {
        ROW: pc.index_in(rejects["line"], pa.array(lines)),
        MAPPING: pc.index_in(contribution_ids(rejects), pa.array([each.id for each in sources])),
        ELEMENT: rejects["element"],
    }
    return conform(with_columns(rejects, places), FAILURES)
