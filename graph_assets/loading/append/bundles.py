"""Small files, joined so that they share one mapping pass, one lookup and one commit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa

from graph_assets.errors import GraphAssetsError
from graph_assets.loading.ledger.ledger import BLOCK_BYTES, Ledger
from graph_assets.loading.read.reader import Reader
from graph_assets.loading.read.segmenting import Part
from graph_assets.loading.survey.findings import Pass
from graph_assets.loading.survey.probing import closing_chunks
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.chunk import Chunk
from graph_assets.tables.elements import LINE

_SMALL = 1 << 20  # A split's size.
_MOST_FILES = 2_000


@dataclass(frozen=True)
class Bundle:
    """Consecutive passes. If there are several, each has just one chunk, and all have the same columns."""

    passes: Sequence[Pass]
    chunks: Sequence[Chunk] = ()

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.chunks)])

    def joined(self) -> Chunk:
        """Its lines count the rows from 0. It has neither texts nor positions, so no row of it can be rejected."""
        skipped = {
            int(start) + row: reason
            for start, chunk in zip(self._starts, self.chunks, strict=False)
            for row, reason in chunk.skipped.items()
        }
        return replace(
            self.chunks[-1],
            cells=pa.concat_tables(each.cells for each in self.chunks).combine_chunks(),
            lines=np.arange(self._starts[-1]),
            skipped=skipped,
            warnings=tuple(text for each in self.chunks for text in each.warnings),
        )

    def without(self, rows: np.ndarray) -> Iterator["Bundle"]:
        """Split the bundle so that each file with one of these joined rows is alone: [a b C d] gives [a b] [C] [d]."""
        alone = np.searchsorted(self._starts, rows, side="right") - 1
        for start, stop in pairwise(np.unique([0, *alone, *(alone + 1), len(self.passes)]).tolist()):
            yield Bundle(self.passes[start:stop], self.chunks[start:stop])

    def apart(self) -> Iterator["Bundle"]:
        return (Bundle([each]) for each in self.passes)

    def divided(self, ledger: Ledger, parts: Sequence[Part]) -> Iterator[Part]:
        """Cut the joined chunk's segments into one for each file, with that file's contribution and line numbers."""
        lines, times = np.concatenate([each.lines for each in self.chunks]), [ledger.now() for _ in self.passes]
        for terms, label, rows in parts:
            mapping, numbered = (
                [each.id for each in self.passes[0].sources].index(terms.contribution),
                numpy_column(rows, LINE),
            )
            rows = rows.set_column(rows.column_names.index(LINE), LINE, [lines[numbered]])
            bounds = pairwise(np.searchsorted(numbered, self._starts).tolist())
            for one, time, (start, stop) in zip(self.passes, times, bounds, strict=True):
                if stop > start:
                    yield Part(replace(terms, contribution=one.sources[mapping].id, time=time), label, rows[start:stop])


def bundles(reader: Reader, passes: Iterable[Pass]) -> Iterator[Bundle]:
    """Group consecutive small files with the same columns and mappings, up to the size of one chunk."""
    waiting: list[Pass] = []
    chunks: list[Chunk] = []
    rows = size = 0
    for one in passes:
        chunk = _only_chunk(reader, one)
        if waiting and not (
            chunk
            and list(map(id, one.mappings)) == list(map(id, waiting[0].mappings))
            and chunk.cells.schema == chunks[0].cells.schema
            and rows + len(chunk) <= reader.chunk_rows
            and size < BLOCK_BYTES
            and len(waiting) < _MOST_FILES
        ):
            yield Bundle(waiting, chunks)
            waiting, chunks, rows, size = [], [], 0, 0
        if chunk:
            waiting.append(one)
            chunks.append(chunk)
            rows, size = rows + len(chunk), size + chunk.cells.get_total_buffer_size()
        else:
            yield Bundle([one])
    if waiting:
        yield Bundle(waiting, chunks)


def _only_chunk(reader: Reader, one: Pass) -> Chunk | None:
    """The split's rows, if they make one small chunk with no fault. Errors are left for reading it alone."""
    if one.split.size is None or one.split.size > _SMALL:
        return None
    with suppress(GraphAssetsError, OSError):
        with closing_chunks(chunks := reader.source.read(one.split, one.start, reader.chunk_rows)):
            found = list(islice(chunks, 2))
        if (
            len(found) == 1
            and found[0].cells.num_columns
            and not (found[0].faults or found[0].restarted or found[0].ids)
        ):
            return found[0]
    return None
