"""Reads rows into segments in a temporary file, where they stay until a revision commits them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role, Segment
from graph_assets.loading.ledger.rejects import rejects_of
from graph_assets.loading.read.accounting import count_rows, describe_rejects
from graph_assets.loading.read.limits import LimitTracker, SplitLimiter
from graph_assets.loading.read.reader import Reader, advanced
from graph_assets.loading.read.segmenting import parts_of
from graph_assets.loading.survey.findings import Finding, Found, Pass
from graph_assets.loading.survey.probing import closing_chunks
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Limits
from graph_assets.tables.batch import MAPPING, ROW, all_failures, numpy_column
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import KEY, as_array, mask
from graph_assets.tables.hashing import HashSet
from graph_assets.tables.ledger import REPAIRS
from graph_assets.transform.mapper import Mapped

Repair = dict[str, Any]  # A REPAIRS element.
_HELD_BYTES = 64 << 20  # Of the chunks that stay in memory, so that a row's text is made only if it is needed.


@dataclass(frozen=True)
class RowTexts:
    """What is kept of a chunk."""

    lines: np.ndarray
    texts: Callable[[np.ndarray], pa.Array]
    row_format: str


@dataclass
class Reading:
    """What one mapping made of the rows that were spooled."""

    source: Contribution  # With these rows.
    segments: list[Segment] = field(default_factory=list)
    rejects: list[pa.Table] = field(default_factory=list)  # Of the rows that gave no element.
    texts: list[RowTexts] = field(default_factory=list)  # For the rows that fail later, as for want of an endpoint.
    columns: set[str] = field(default_factory=set)  # That the input had.
    repairs: list[Repair] = field(default_factory=list)  # Those that still replace their rows.

    def texts_at(self, lines: np.ndarray) -> tuple[pa.Array, pa.Array]:
        """The original text and the row format of the row at each line. Null where no such row was read."""
        texts, row_formats = pa.nulls(len(lines), pa.binary()), pa.nulls(len(lines), pa.string())
        for each in self.texts:
            rows = pc.index_in(lines, pa.array(each.lines))
            if (found := mask(rows.is_valid())).any():
                texts = pc.replace_with_mask(texts, found, as_array(each.texts(rows.drop_null().to_numpy())))
                row_formats = pc.if_else(found, each.row_format, row_formats)
        return texts, row_formats


class Spooler:
    """Spools passes, and keeps a Reading for each contribution."""

    def __init__(self, context: Context, ledger: Ledger, reader: Reader) -> None:
        self._context, self._ledger, self._reader = context, ledger, reader
        self._schema = ledger.graph.schema()
        self._repairs: dict[str, pa.Table] = {}  # By mapping.
        self.readings: dict[str, Reading] = {}  # By contribution.
        self._held_bytes = 0
        self.complete = True  # No limit has cut a reading short.

    def read(self, one: Pass, chunks: Iterator[Chunk] | None = None) -> None:
        """By default, all rows from the pass's start. Raises LimitReached, and keeps what was read until then."""
        limiter = SplitLimiter(self._context.tracker, (self._reader.step.struct.id, one.split.name))
        complete, self.complete = self.complete, False
        if limiter.over:
            return
        readings = [Reading(each) for each in one.sources]
        self.readings |= {each.source.id: each for each in readings}
        repairs = list(map(self._stored_repairs, one.findings))
        chunks = chunks or self._reader.source.read(one.split, one.start, self._reader.chunk_rows)
        if one.findings[0].found is Found.PATCHED:
            chunks = self._from_first_change(chunks, one.sources[0])
        with self._reader.mapped(one.split.name, chunks, one.mappings, self._schema) as parts:
            for mapped in parts:
                if mapped.chunk.restarted:
                    raise LoadError(f"{one.split.name} was rewritten while it was being loaded. Run the load again.")
                mapped = self._without_repaired(mapped, repairs, readings)
                mapped = self._take(
                    limiter.within_limits(mapped, all_failures(mapped.failed)), one.mappings, readings, limiter
                )
                for index, reading in enumerate(readings):
                    reading.source = advanced(reading.source, mapped, index)
                    reading.columns.update(mapped.chunk.cells.column_names)
                if limiter.over:
                    break
        for mapping, reading in zip(one.mappings, readings, strict=True):
            self._add_repaired_rows(mapping, reading)
        limiter.finish(whole=not any(each.rows for each in one.sources))
        self.complete = complete and not limiter.over

    def parse(self, mapping: Mapping, reading: Reading, rows: pa.Table) -> None:
        """Add rows that come from the ledger, as `line`, `text` and `layout`. No limit applies to them."""
        self.readings[reading.source.id] = reading
        limiter, size = SplitLimiter(LimitTracker(Limits()), ("", "")), self._reader.chunk_rows

        def chunks() -> Iterator[Chunk]:
            for row_format in rows["layout"].unique().to_pylist():
                own = rows.filter(pc.equal(rows["layout"], row_format))
                for some in (own.slice(start, size) for start in range(0, len(own), size)):
                    parsed = self._reader.source.parse(some["text"].to_pylist(), row_format)
                    yield replace(parsed, lines=numpy_column(some, "line"), ids=None)

        with self._reader.mapped(reading.source.split, chunks(), [mapping], self._schema) as parts:
            for mapped in parts:
                self._take(mapped, [mapping], [reading], limiter)

    def _take(
        self, mapped: Mapped, mappings: Sequence[Mapping], readings: Sequence[Reading], limiter: SplitLimiter
    ) -> Mapped:
        ledger, chunk, sources = self._ledger, mapped.chunk, [each.source for each in readings]
        self._schema = self._context.define(ledger.graph, self._schema, [each.label for each in mapped.batches])
        by_id = {each.source.id: each for each in readings}
        for terms, _, rows in parts_of(ledger, self._schema, mapped, mappings, sources):
            by_id[terms.contribution].segments.append(ledger.spool_segment(terms, rows))
        failed, reports = all_failures(mapped.failed), list(map(self._context.report_of, sources))
        texts, time = self._texts_of(chunk), ledger.now()
        for index, (reading, report) in enumerate(zip(readings, reports, strict=True)):
            reading.texts.append(texts)
            reading.rejects.append(rejects_of(failed.filter(pc.equal(failed[MAPPING], index)), sources, chunk, time))
            describe_rejects(report, reading.rejects[-1])
        loaded = [each.table for each in mapped.batches]
        limiter.add(chunk, failed, count_rows(reports, len(chunk), loaded, all_failures([]), failed))
        self._reader.note(sources[0].split, mapped, reports)
        return mapped

    def _texts_of(self, chunk: Chunk) -> RowTexts:
        self._held_bytes += chunk.cells.nbytes
        if self._held_bytes <= _HELD_BYTES:
            return RowTexts(chunk.lines, chunk.texts, chunk.row_format)
        spool = self._ledger.spool
        span = spool.add_table(pa.table({"text": chunk.texts(np.arange(len(chunk)))}))
        return RowTexts(chunk.lines, lambda rows: spool.table(span)["text"].take(rows), chunk.row_format)

    def _from_first_change(self, chunks: Iterator[Chunk], source: Contribution) -> Iterator[Chunk]:
        """A table's rows from its first new or changed one. Their line numbers continue after the last known row's."""
        ids = self._ledger.read_ids(self._ledger.manifest.segments_of(source, Role.INDEX))
        known, line = HashSet(numpy_column(ids, "content")), source.last_line + 1
        with closing_chunks(chunks):
            for chunk in chunks:
                assert chunk.ids is not None
                if known:
                    news = np.flatnonzero(~known.has(numpy_column(chunk.ids, "content")))
                    if not len(news):
                        continue
                    chunk, known = chunk.slice(int(news[0]), len(chunk)), HashSet()
                yield replace(chunk, lines=np.arange(line, line + len(chunk)))
                line += len(chunk)

    def _stored_repairs(self, finding: Finding) -> dict[bytes, list[Repair]]:
        """By their row's text: the repairs of rows that are about to be read again."""
        if not finding.old or finding.found is Found.GROWN:
            return {}
        name = finding.old.mapping
        if name not in self._repairs:
            self._repairs[name] = read_entries(self._ledger.graph, REPAIRS, pipeline=finding.old.pipeline, mapping=name)
        own = self._repairs[name].filter(pc.starts_with(self._repairs[name][KEY], f"{finding.old.id}:"))
        by_text: dict[bytes, list[Repair]] = {}
        for repair in sorted(own.to_pylist(), key=lambda each: int(each[KEY].partition(":")[2])):
            by_text.setdefault(repair["original"], []).append(repair)
        return by_text

    def _without_repaired(
        self, mapped: Mapped, repairs: Sequence[dict[bytes, list[Repair]]], readings: Sequence[Reading]
    ) -> Mapped:
        """Leave out the rows that repairs replace, and the errors of those that the user has given up."""
        if not any(repairs):
            return mapped
        chunk = mapped.chunk
        texts = chunk.texts(np.arange(len(chunk)))
        replaced, excused = (np.zeros((len(readings), len(chunk)), bool) for _ in range(2))
        for index, (by_text, reading) in enumerate(zip(repairs, readings, strict=True)):
            for row in np.flatnonzero(mask(pc.is_in(texts, pa.array(list(by_text), pa.binary())))).tolist():
                if waiting := by_text[texts[row].as_py()]:
                    line = int(chunk.lines[row])
                    reading.repairs.append(waiting.pop(0) | {KEY: f"{reading.source.id}:{line}", "line": line})
                    excused[index, row], replaced[index, row] = True, reading.repairs[-1]["text"] is not None
        batches = [each.keep(~replaced[each.mapping, numpy_column(each.table, ROW)]) for each in mapped.batches]
        failed = [each.filter(~excused[numpy_column(each, MAPPING), numpy_column(each, ROW)]) for each in mapped.failed]
        return replace(mapped, batches=batches, failed=failed)

    def _add_repaired_rows(self, mapping: Mapping, reading: Reading) -> None:
        reading.repairs = [each for each in reading.repairs if each["line"] <= reading.source.last_line]
        if rows := [each for each in reading.repairs if each["text"] is not None]:
            self.parse(mapping, reading, pa.Table.from_pylist(rows).select(["line", "text", "layout"]))
            report = self._context.report_of(reading.source)  # Each was counted as skipped when its row was read.
            report.read, report.skipped = report.read - len(rows), report.skipped - len(rows)
