"""Questions to a source about a split that was read before. Mappings that ask the same one share the answer."""

import json
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graph_assets.loading.survey.findings import Found
from graph_assets.sources.base import Source, Split
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.chunk import Chunk, Position
from graph_assets.tables.elements import LINE
from graph_assets.tables.hashing import HashSet, joined

_SCAN_ROWS = 200_000


@dataclass(frozen=True)
class Probe:
    """What a split has at and after a checkpoint."""

    found: Found  # SAME, GROWN or REWRITTEN.
    position: Position | None  # Where to resume.
    line: int = 0  # Of the first new row.


@dataclass(frozen=True)
class Patch:
    """How a table with a key and a cursor differs from the rows that were read of it."""

    start: Position | None  # Where its first new or changed row is, at the latest.
    has_changes: bool
    intact: HashSet  # The versions that are in the table, unchanged.

    def stale_lines(self, ids: pa.Table) -> np.ndarray:
        return numpy_column(ids, LINE)[~self.intact.has(numpy_column(ids, "version"))]


@contextmanager
def closing_chunks(chunks: Iterator[Chunk]) -> Iterator[Iterator[Chunk]]:
    """Let go of the file or the cursor, even if not all chunks were read."""
    try:
        yield chunks
    finally:
        if isinstance(chunks, Generator):
            chunks.close()


class Prober:
    """Checks splits against their checkpoints, and caches the answers."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._probes: dict[tuple[str, str], Probe] = {}
        self._ends: dict[str, Position | None] = {}
        self._patches: dict[tuple[str, int], Patch | None] = {}

    def probe(self, split: Split, position: Position | None) -> Probe:
        """Whether the rows before `position` are still the split's first ones, and whether more follow."""
        key = split.name, json.dumps(position, sort_keys=True)
        if key not in self._probes:
            self._probes[key] = self._probe(split, position)
        return self._probes[key]

    def end(self, split: Split) -> Position | None:
        """The position after the split's last row."""
        if split.name not in self._ends:
            self._ends[split.name] = None
            for chunk in self._source.read(split, None, _SCAN_ROWS):
                self._ends[split.name] = chunk.position(len(chunk))
        return self._ends[split.name]

    def patch(self, split: Split, ids: pa.Table) -> Patch | None:
        """`ids` has the ROW_IDS of the rows that were read. None unless the source can list its keys."""
        key = split.name, int(numpy_column(ids, "content").sum())
        if key not in self._patches:
            index = self._source.index(split)
            self._patches[key] = None if index is None else self._patch(split, index, ids)
        return self._patches[key]

    def _probe(self, split: Split, position: Position | None) -> Probe:
        with closing_chunks(self._source.read(split, position, 1)) as chunks:
            for chunk in chunks:
                if chunk.restarted:
                    return Probe(Found.REWRITTEN, None)
                if len(chunk):
                    return Probe(Found.GROWN, position, int(chunk.lines[0]))
                position = chunk.position(0)
        return Probe(Found.SAME, position)

    def _patch(self, split: Split, index: Iterator[Chunk], ids: pa.Table) -> Patch:
        known, listed = HashSet(numpy_column(ids, "version")), []
        start, has_changes = None, False
        for chunk in index:
            assert chunk.ids is not None
            listed.append(numpy_column(chunk.ids, "version"))
            if not has_changes:
                news = np.flatnonzero(~known.has(listed[-1]))
                has_changes, before = bool(len(news)), int(news[0]) if len(news) else len(chunk)
                start = chunk.position(before) if before else start
        versions = joined(listed)
        edited = self._edited_in_place(split, start, known, HashSet(numpy_column(ids, "content")))
        return Patch(start, has_changes or bool(edited), HashSet(versions[~edited.has(versions)]))

    def _edited_in_place(self, split: Split, start: Position | None, known: HashSet, contents: HashSet) -> HashSet:
        """The versions of rows that changed but kept their cursor value, as two updates within one second do.

        Only the last rows that were read are compared.
        """
        edited = HashSet()
        with closing_chunks(self._source.read(split, start, 1000)) as chunks:
            for chunk in chunks:
                assert chunk.ids is not None
                versions = numpy_column(chunk.ids, "version")
                if not (seen := known.has(versions)).any():
                    break
                edited.add(versions[seen & ~contents.has(numpy_column(chunk.ids, "content"))])
        return edited
