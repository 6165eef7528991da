"""An open graph together with its manifest. Everything that a load writes goes through here."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa

from graph_assets import formats
from graph_assets.errors import LoadError
from graph_assets.loading.ledger import segments
from graph_assets.loading.ledger.entries import delete_entries, put_entries, read_entries
from graph_assets.loading.ledger.manifest import (
    ENTRY_TYPES,
    Contribution,
    DataVersion,
    Entry,
    Header,
    Manifest,
    Replica,
    Segment,
    new_id,
)
from graph_assets.loading.ledger.spool import Span, Spool
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables.buffers import as_binary, buffers_of
from graph_assets.tables.chunk import ROW_IDS
from graph_assets.tables.elements import AT, KEY, LINE, with_columns
from graph_assets.tables.ledger import BLOBS, MANIFEST
from graph_assets.targets.base import Change, Graph

BLOCK_BYTES = 64 << 20  # Of the rows that are read, or committed, at once.
_TYPE_NAMES = {kind: name for name, kind in ENTRY_TYPES.items()}


def read_manifest(graph: Graph) -> Manifest:
    stored = read_entries(graph, MANIFEST)
    texts = list(zip(stored["type"].to_pylist(), stored["json"].to_pylist(), strict=True))
    for text in (text for name, text in texts if name == _TYPE_NAMES[Header]):
        formats.check_version(formats.from_json(Header, text).format, "the graph")
    return Manifest(_entry(*each) for each in texts)


@lru_cache(maxsize=20_000)  # Each step of a run reads the manifest, and most entries are as they were.
def _entry(name: str, text: str) -> Entry:
    return formats.from_json(ENTRY_TYPES[name], text)


def entry_key(entry: Entry) -> str:
    return f"{_TYPE_NAMES[type(entry)]}:{entry.id}"


class Ledger:
    """Collects changes to elements and to our records, until `commit` writes them all or none.

    `manifest` shows a change at once. After a failed commit it is wrong, and the Ledger must be given up.
    """

    def __init__(
        self, graph: Graph, run_id: str = "", commit_rows: int | None = None, manifest: Manifest | None = None
    ) -> None:
        """`manifest` spares reading it, where nobody can have written to the graph since it was committed."""
        self.graph, self.run_id, self.commit_rows = graph, run_id, commit_rows or graph.capabilities.chunk_rows
        self.manifest = manifest or read_manifest(graph)
        self.spool = Spool()
        self._local: dict[str, Span] = {}  # Blobs in the spool: new ones, and those fetched from a server.
        self._changes: list[Change] = []
        self._committed: dict[str, tuple[Entry, Entry | None]] = {}  # By key: an entry that changed, and its old self.
        self._time = max((each.time for each in self.manifest if isinstance(each, Segment | DataVersion)), default=0)
        self._has_edges = any(each.kind is Kind.EDGE for each in self.manifest.segments.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.spool.close()

    @contextmanager
    def through(self, stage: Graph) -> Iterator[None]:
        """Within the block, read and write a stage in place of the graph."""
        graph, self.graph = self.graph, stage
        try:
            yield
        finally:
            self.graph = graph

    @property
    def has_foreign_elements(self) -> bool:
        """Whether the graph may hold elements or properties that no segment accounts for."""
        return not self.graph.capabilities.private or self.manifest.header.inherited

    def now(self) -> int:
        """A timestamp in nanoseconds, later than any in the manifest, even if another machine's clock gave that."""
        self._time = max(self._time + 1, time.time_ns())
        return self._time

    def put(self, *entries: Entry) -> None:
        for entry in entries:
            self._committed.setdefault(entry_key(entry), (entry, self.manifest.get(entry)))
            self.manifest.put(entry)
            self._has_edges |= isinstance(entry, Segment) and entry.kind is Kind.EDGE

    def remove(self, *entries: Entry) -> None:
        for entry in entries:
            self._committed.setdefault(entry_key(entry), (entry, self.manifest.get(entry)))
            self.manifest.remove(entry)

    def add(self, *changes: Change) -> None:
        for change in (each for each in changes if each.puts or each.deletes):
            self._changes.append(change)
            if change.label.kind is Kind.VERTEX and not change.label.internal and self._has_edges:
                self.put(replace(self.manifest.header, relink=True))

    def changed_graph(self, source: Contribution) -> None:
        """Advance the data version of the contribution's mapping and split."""
        self.put(DataVersion.of(source, self.now()))

    def commit(self) -> pa.Table | None:
        """Returns the REJECTS elements of the puts that the graph refused."""
        changes = sorted(self._changes, key=lambda change: change.label.internal)
        puts, gone, blobs = [], [], []
        for key, (entry, old) in self._committed.items():
            new = self.manifest.get(entry)
            if isinstance(old, Replica):
                blobs += [each for each in old.blobs if not (isinstance(new, Replica) and each in new.blobs)]
            if new is None:
                gone.append(key)
                blobs += [entry.id] if isinstance(entry, Segment) else []
            elif new != old:
                puts.append(
                    {
                        KEY: key,
                        "type": _TYPE_NAMES[type(new)],
                        "json": formats.to_json(new, exclude_defaults=not isinstance(new, Header)),
                    }
                )
        changes += [delete_entries(BLOBS, blobs), delete_entries(MANIFEST, gone), put_entries(MANIFEST, puts)]
        self._changes, self._committed = [], {}
        changes = [each for each in changes if each.puts or each.deletes]
        return self.graph.write(changes) if changes else None

    @property
    def is_committed(self) -> bool:
        return not (self._changes or self._committed)

    @property
    def is_full(self) -> bool:
        """Whether the collected changes are enough for one commit."""
        tables = [table for each in self._changes for table in (each.puts, each.deletes) if table]
        rows, size = sum(map(len, tables)), sum(table.nbytes for table in tables)
        return rows >= self.commit_rows or size >= BLOCK_BYTES

    def store(self, like: Segment, rows: pa.Table) -> Segment:
        """A new segment, which goes into the next commit."""
        segment, blob = segments.encode(like, rows)
        self._upload(segment, blob)
        return segment

    def spool_segment(self, like: Segment, rows: pa.Table) -> Segment:
        """A new segment that can be read, but that the graph does not know of before `upload`."""
        segment, blob = segments.encode(like, rows)
        self._local[segment.id] = self.spool.add(blob)
        return segment

    def upload(self, segment: Segment) -> None:
        """Add a spooled segment to the next commit."""
        self._upload(segment, self.spool.get(self._local[segment.id]))

    def read(
        self,
        wanted: Sequence[Segment],
        label: Label,
        columns: Iterable[str] | None = None,
        only: segments.Only | None = None,
    ) -> Iterator[pa.Table]:
        """The rows of those of the segments that have this label, in blocks. SEGMENT is an index into `wanted`."""
        schema = segments.row_schema(label)
        fields = list(schema) if columns is None else [schema.field(name) for name in dict.fromkeys(columns)]
        return self._read([each for each in enumerate(wanted) if segments.in_family(each[1], (label,))], fields, only)

    def read_ids(self, wanted: Sequence[Segment]) -> pa.Table:
        """LINE and the ROW_IDS of INDEX segments. The key and version of a row without a key are null."""
        schema = pa.schema([(LINE, pa.int64()), *ROW_IDS])
        blocks = (block.select(schema.names) for block in self._read(list(enumerate(wanted)), list(schema)))
        return pa.concat_tables([schema.empty_table(), *blocks])

    def _read(
        self, wanted: list[tuple[int, Segment]], fields: Sequence[pa.Field], only: segments.Only | None = None
    ) -> Iterator[pa.Table]:
        start, size = 0, 0
        for stop, (_, segment) in enumerate(wanted, 1):
            size += segment.size
            if size >= BLOCK_BYTES // 2 or stop == len(wanted):
                block, start, size = wanted[start:stop], stop, 0
                blobs = self.blobs([each.id for _, each in block])
                tables = [segments.decode(each, blobs[each.id], fields, only) for _, each in block]
                indexes = np.repeat(np.array([index for index, _ in block], np.int32), list(map(len, tables)))
                yield with_columns(pa.concat_tables(tables).combine_chunks(), {segments.SEGMENT: indexes})

    def blobs(self, wanted: Sequence[str]) -> dict[str, pa.Buffer]:
        blobs = {id: self.spool.get(self._local[id]) for id in wanted if id in self._local}
        if ids := [id for id in wanted if id not in blobs]:
            found = self.graph.find(BLOBS, pa.table({KEY: ids}), ["data"])
            if len(found) < len(ids):
                raise LoadError(
                    "the graph's record of its rows is incomplete. Was a part of it deleted by other means?"
                )
            for at, data in zip(found[AT].to_pylist(), buffers_of(found["data"]), strict=True):
                blobs[ids[at]] = data
                if not self.graph.capabilities.private:
                    self._local[ids[at]] = self.spool.add(blobs[ids[at]])
        return blobs

    def store_blob(self, blob: pa.Buffer, id: str | None = None) -> str:
        """Add a blob to the next commit, and return its id. A manifest entry of that commit must refer to it."""
        id = id or new_id()
        self.add(Change(BLOBS, pa.table({KEY: [id], "data": as_binary([blob])}), new=True))
        return id

    def _upload(self, segment: Segment, blob: pa.Buffer) -> None:
        self.store_blob(blob, segment.id)
        self.put(segment)
