"""From a step's chunks to their elements, one chunk ahead of whoever stores them."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import ConfigError, LoadError
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.manifest import Contribution
from graph_assets.loading.report import MappingReport
from graph_assets.loading.resolve import with_generated_keys
from graph_assets.loading.survey.probing import closing_chunks
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Step
from graph_assets.plan.schema import Schema
from graph_assets.sources.base import Source
from graph_assets.tables.chunk import Chunk
from graph_assets.threads import read_ahead
from graph_assets.transform.mapper import Mapped, Mapper


class Reader:
    """Maps a step's chunks to batches, and reports progress."""

    def __init__(self, context: Context, step: Step, source: Source, chunk_rows: int) -> None:
        self.step, self.source = step, source
        self.chunk_rows = context.tracker.chunk_rows(context.options.chunk_rows or chunk_rows)
        self._context = context
        self._empty_keys: Counter[tuple[str, str]] = Counter()
        self._columns = None
        with suppress(LoadError):  # Reading will report it. Repairs do not need the input at all.
            self._columns = source.columns()

    def mapped(
        self, split: str, chunks: Iterator[Chunk], mappings: Sequence[Mapping], schema: Schema
    ) -> closing[Generator[Mapped, None, None]]:
        mapped = self._mapped(split, chunks, Mapper(self.step.struct, mappings, schema, self._columns))
        return closing(read_ahead(mapped) if self.source.reads_ahead else mapped)

    def mapped_whole(self, chunk: Chunk, mappings: Sequence[Mapping], schema: Schema) -> Mapped | None:
        """None if the chunk cannot be mapped in one piece."""
        with suppress(LoadError):
            mapper = Mapper(self.step.struct, mappings, schema, self._columns)
            with closing(self._mapped("", iter([chunk]), mapper)) as pieces:
                first = next(pieces)
            return first if len(first.chunk) == len(chunk) else None
        return None

    def note(self, split: str, mapped: Mapped, reports: Sequence[MappingReport]) -> None:
        """Report an applied chunk's warnings, types, lineage and progress, and wait for any rate limit."""
        for warning in (*mapped.chunk.warnings, *(each for binding in mapped.bindings for each in binding.warnings)):
            self._context.warn(warning)
        for mapping, column, rows in mapped.empty_keys:
            self._empty_keys.update({(reports[mapping].name, column): len(rows)} if len(rows) else {})
        for batch in mapped.batches:
            reports[batch.mapping].types |= {name: str(of) for name, of in batch.label.types.items()}
        for report, binding in zip(reports, mapped.bindings, strict=False):
            report.lineage |= binding.lineage
        self._context.observer.advanced(self.step, split, mapped.chunk.share)
        self._context.tracker.pace(mapped.chunk)

    def warn_of_skips(self) -> None:
        for (mapping, column), count in self._empty_keys.items():
            self._context.warn(f"{mapping}: {count:,} skipped for an empty key in column {column}")

    def _mapped(self, split: str, chunks: Iterator[Chunk], mapper: Mapper) -> Generator[Mapped, None, None]:
        try:
            with closing_chunks(chunks):
                for chunk in chunks:
                    for mapped in mapper.map(chunk):
                        yield replace(mapped, batches=list(map(with_generated_keys, mapped.batches)))
        except ConfigError as error:
            raise LoadError(f"{split} does not fit its mapping:\n{error}") from error


def advanced(source: Contribution, mapped: Mapped, mapping: int) -> Contribution:
    """The contribution with its checkpoint and counts moved past this chunk."""
    chunk, columns = mapped.chunk, set(source.columns)
    if mapped.bindings:
        used = {name for names in mapped.bindings[mapping].lineage.values() for name in names}
        columns |= {name for name in used & set(chunk.cells.column_names) - columns if _has_values(chunk.cells[name])}
    return replace(
        source,
        position=chunk.position(len(chunk)),
        rows=source.rows + len(chunk) - len(chunk.skipped),
        last_line=int(chunk.lines[-1]) if len(chunk) else source.last_line,
        columns=tuple(sorted(columns)),
    )


def _has_values(cells: pa.ChunkedArray) -> bool:
    if pa.types.is_string(cells.type):
        return bool(pc.max(pc.binary_length(cells)).as_py())
    return cells.null_count < len(cells)
