"""Steps that end in a record sink, which has no place for our ledger: that is kept in an embedded graph of its own.

Records go out in parts that arrive whole or not at all. Each part's checkpoint is committed first, with a Delivery
as a write-ahead record. After a crash, the next run asks the sink whether the part arrived, and rewinds if not.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_assets.errors import Problem
from graph_assets.loading.context import Context
from graph_assets.loading.failures.files import FailureFile
from graph_assets.loading.ledger.entries import delete_entries, read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Delivery
from graph_assets.loading.ledger.rejects import as_first_rejected, contribution_ids, rejects_of
from graph_assets.loading.options import Mode
from graph_assets.loading.prepare.upgrade import upgrade
from graph_assets.loading.read.accounting import count_rows, describe_rejects
from graph_assets.loading.read.limits import SplitLimiter
from graph_assets.loading.read.reader import advanced
from graph_assets.loading.survey.listing import Listing
from graph_assets.loading.workspace import ledger_of, temporary_stage
from graph_assets.plan.mapping import Columns, Mapping
from graph_assets.plan.plan import Step
from graph_assets.plan.sinks import Sink
from graph_assets.sinks import writer_for
from graph_assets.sources.base import Source, Split
from graph_assets.tables import groups
from graph_assets.tables.batch import ROW, all_failures, failures, numpy_column, places
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import KEY, as_array
from graph_assets.tables.ledger import REJECTS, Cause, FailureStage, digest
from graph_assets.targets.base import Change, Target
from graph_assets.transform.mapper import Mapped
from graph_assets.transform.record import typed_record, without_markers


def sink_problems(sink: Sink, target: Target, run_id: str = "", columns: Columns | None = None) -> list[Problem]:
    return writer_for(sink, target, run_id).problems(columns)


def load_records(
    context: Context,
    target: Target,
    step: Step,
    mappings: Sequence[Mapping],
    source: Source,
    listing: Callable[[], Listing],
) -> None:
    """Write a step's rows to its mappings' sinks, from the last checkpoint where the sink accumulates."""
    for warning in context.plan.warnings:
        context.warn(warning)
    store, dry = ledger_of(context.plan, step.struct, target), context.options.dry_run
    for mapping in mappings:
        with (
            store.open(create=not dry) as stored,
            temporary_stage(stored) if dry else nullcontext(stored) as graph,
            Ledger(graph, context.run_id) as ledger,
        ):
            upgrade(ledger)
            loader = _RecordLoader(context, target, step, mapping, source, ledger)
            loader.settle()
            with FailureFile(context.plan, step.struct, store.name).synced(context, graph, graph):
                if context.options.mode is Mode.FAILURES:
                    loader.retry()
                else:
                    loader.load(listing().splits)


class _RecordLoader:
    def __init__(
        self, context: Context, target: Target, step: Step, mapping: Mapping, source: Source, ledger: Ledger
    ) -> None:
        assert mapping.sink is not None
        self._context, self._step, self._source, self._ledger, self._sink = context, step, source, ledger, mapping.sink
        self._name = step.name_of(mapping)
        self._channel = digest(context.plan.name, self._name)[:16]
        self._writer = writer_for(mapping.sink, target, context.run_id)
        self._chunk_rows = context.tracker.chunk_rows(context.options.chunk_rows or mapping.sink.chunk_rows)
        self._blank = Contribution("", context.plan.name, step.struct.id, self._name, "")

    def settle(self) -> None:
        """Resolve an open Delivery: if its part never reached the sink, restore the checkpoint before it."""
        ledger = self._ledger
        if (delivery := ledger.manifest.deliveries.get(self._channel)) and not self._context.options.dry_run:
            if self._writer.deliver(self._channel, delivery.receipt):
                ledger.add(delete_entries(REJECTS, delivery.solves))
            elif delivery.before:
                ledger.put(delivery.before)
            ledger.remove(delivery)
            ledger.commit()

    def load(self, splits: Sequence[Split]) -> None:
        context = self._context
        context.observer.started(self._step, splits, context.report)
        first = next(step for step in context.plan.steps if any(_shares(each, self._sink) for each in step.mappings))
        if not context.options.dry_run and first.name == self._step.name:
            self._writer.clear()
        for split in splits:
            limiter = SplitLimiter(context.tracker, (self._step.struct.id, split.name))
            if not limiter.over:
                self._load_split(split, limiter)
            context.tracker.check()
        self.settle()

    def retry(self) -> None:
        """Add the rejected rows that now fit to what the sink has."""
        self._context.observer.started(self._step, [], self._context.report)
        rejects = self._rejects()
        self._ledger.add(delete_entries(REJECTS, rejects[KEY].filter(rejects["text"].is_null())))
        rejects = rejects.filter(rejects["text"].is_valid())
        for id, own in groups.split(rejects, contribution_ids(rejects)):
            source = replace(self._blank, id=id, split=own["split"][0].as_py())
            for row_format, alike in groups.split(own, own["layout"]):
                for start in range(0, len(alike), self._chunk_rows):
                    some = alike.sort_by("line").slice(start, self._chunk_rows)
                    chunk = replace(
                        self._source.parse(some["text"].to_pylist(), row_format), lines=numpy_column(some, "line")
                    )
                    with ExitStack() as stack:
                        receipt, write = self._open(stack, f"rejects {some[KEY][0]}")
                        _, again = self._apply(chunk, source, SplitLimiter(self._context.tracker, ("", "")), write)
                    self._ledger.add(Change(REJECTS, as_first_rejected(again, some)))
                    self._send(receipt, None, tuple(set(some[KEY].to_pylist()) - set(again[KEY].to_pylist())))
                    self.settle()
        self._ledger.commit()

    def _load_split(self, split: Split, limiter: SplitLimiter) -> None:
        id = digest(self._blank.pipeline, self._name, split.name)[:16]
        fresh = replace(self._blank, id=id, split=split.name, window=split.window, parent=split.parent)
        known = self._ledger.manifest.contributions.get(id)
        resumes = self._sink.accumulates and self._context.options.mode is Mode.INCREMENTAL
        source = known if known and resumes else fresh
        chunks = self._source.read(split, source.position, self._chunk_rows)
        chunk = next(chunks, None)
        if source is fresh or (chunk is not None and chunk.restarted):
            source, stale = fresh, self._rejects(split=split.name) if known else None
            self._ledger.add(delete_entries(REJECTS, [] if stale is None else stale[KEY]))
        elif chunk is None:
            return
        while True:
            before = source
            with ExitStack() as stack:
                # An empty output is written only when the split is read from its start.
                wanted = before is fresh or (chunk is not None and len(chunk) > 0)
                receipt, write = self._open(stack, f"{split.name} {before.position}") if wanted else ("", None)
                while chunk is not None:
                    chunk, rejects = self._apply(chunk, source, limiter, write)
                    source = advanced(source, Mapped(chunk), 0)
                    self._ledger.add(Change(REJECTS, rejects))
                    self._context.observer.advanced(self._step, split.name, chunk.share)
                    if limiter.over or self._writer.part_per_chunk:
                        break
                    chunk = next(chunks, None)
            self._ledger.put(source)
            self._send(receipt, before, ())
            if limiter.over or (chunk := next(chunks, None)) is None:
                return

    def _open(self, stack: ExitStack, part: str) -> tuple[str, Callable[[pa.Table], None] | None]:
        if self._context.options.dry_run:
            return "", None
        receipt = self._writer.receipt(f"{self._name} {part}")
        return receipt, stack.enter_context(self._writer.open(self._channel))

    def _send(self, receipt: str, before: Contribution | None, solves: tuple[str, ...]) -> None:
        if not receipt:
            self._ledger.commit()
            return
        self._ledger.put(delivery := Delivery(self._channel, receipt, before, solves))
        self._ledger.commit()
        self._writer.deliver(self._channel, receipt)
        if not self._writer.part_per_chunk:  # The next part would be taken for this one.
            self._ledger.add(delete_entries(REJECTS, solves))
            self._ledger.remove(delivery)
            self._ledger.commit()

    def _apply(
        self, chunk: Chunk, source: Contribution, limiter: SplitLimiter, write: Callable[[pa.Table], None] | None
    ) -> tuple[Chunk, pa.Table]:
        """Write the records that the limits allow. Returns that part of the chunk, and its rejects."""
        chunk = typed_record(chunk, self._step.struct)
        encoded, rows, failed = self._encode(chunk)
        if (allowed := limiter.allowed(chunk, failed)) < len(chunk):
            chunk, failed = chunk.slice(0, allowed), failed.filter(numpy_column(failed, ROW) < allowed)
        sound = (rows < allowed) & ~np.isin(rows, numpy_column(failed, ROW))
        if write and sound.any():
            write(encoded if sound.all() else encoded.filter(sound))
        report, rejects = self._context.report_of(source), rejects_of(failed, [source], chunk, self._ledger.now())
        limiter.add(chunk, failed, count_rows([report], len(chunk), [places(rows[sound], 0)], all_failures([]), failed))
        report.written += int(sound.sum())
        describe_rejects(report, rejects)
        self._context.tracker.pace(chunk)
        return chunk, rejects

    def _encode(self, chunk: Chunk) -> tuple[pa.Table, np.ndarray, pa.Table]:
        """The readable rows as the writer takes them, their indexes, and the chunk's FAILURES."""
        unread = np.array(list(chunk.faults), np.int64)
        failed = [failures(places(unread, 0), FailureStage.READ, Cause.UNREADABLE, None, list(chunk.faults.values()))]
        rows = np.delete(np.arange(len(chunk)), [*chunk.faults, *chunk.skipped])
        if not len(rows):
            return chunk.cells, rows, all_failures(failed)
        cells = chunk.cells if len(rows) == len(chunk) else chunk.cells.take(rows)
        columns = [without_markers(as_array(column), self._sink.nulls) for column in cells.columns]
        encoded = self._writer.encode(pa.table(columns, cells.column_names), self._step.struct.value_format)
        for warning in (*chunk.warnings, *(f"{self._sink.name}: {each}" for each in encoded.warnings)):
            self._context.warn(warning)
        for column in {column for column, _ in encoded.faults.values()}:
            reasons = {row: reason for row, (where, reason) in encoded.faults.items() if where == column}
            where = places(rows[list(reasons)], 0)
            failed.append(failures(where, FailureStage.PARSE, Cause.BAD_VALUE, column, list(reasons.values())))
        return encoded.table, rows, all_failures(failed)

    def _rejects(self, **where: str) -> pa.Table:
        return read_entries(self._ledger.graph, REJECTS, pipeline=self._context.plan.name, mapping=self._name, **where)


def _shares(mapping: Mapping, sink: Sink) -> bool:
    return mapping.sink is not None and mapping.sink.name == sink.name
