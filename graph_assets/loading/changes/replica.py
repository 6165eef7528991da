"""A replica's storage: a log of entries in blobs, oldest first. The last entry of each key wins."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.ledger import BLOCK_BYTES, Ledger
from graph_assets.loading.ledger.manifest import Replica
from graph_assets.tables import groups
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import mask


class EntryKind(IntEnum):
    """What an entry holds. The numbers are stored."""

    ROW = 0
    INCOMPLETE = 1  # A row with a cell that did not change, and whose value is not known yet.
    FAULT = 2  # A message that could not be decoded.
    DELETED = 3  # A deleted row, for the new row that may take its values if its key was changed.
    NOTHING = 4  # A tombstone.


ROW_KINDS = (EntryKind.ROW, EntryKind.INCOMPLETE, EntryKind.FAULT)  # Each is a row of the table, loaded or rejected.

# `number` counts up over all entries, and `form` is an EntryKind.
# `lsn` (log sequence number) and `split` are the event's, and `json` is an object.
ENTRIES = pa.schema(
    {
        "key": pa.string(),
        "number": pa.int64(),
        "form": pa.int8(),
        "lsn": pa.int64(),
        "split": pa.string(),
        "json": pa.binary(),
    }
)
_HEADS = [name for name in ENTRIES.names if name != "json"]
_MOST_BLOBS = 32
_MOST_OBSOLETE = 0.25  # Overwritten entries for each live one, before compaction.


class ReplicaTable:
    """Reads, appends to and compacts the entries of one replica."""

    def __init__(self, ledger: Ledger, replica: Replica) -> None:
        self._ledger, self.replica = ledger, replica
        self._heads: pa.Table | None = None

    @property
    def heads(self) -> pa.Table:
        """The live entries, in order, without their JSON."""
        if self._heads is None:
            self._heads = _latest([self._read(each, _HEADS) for each in self.replica.blobs])
        return self._heads

    def heads_of(self, *kinds: EntryKind) -> pa.Table:
        return self.heads.filter(np.isin(numpy_column(self.heads, "form"), kinds))

    def find(self, keys: Collection[str]) -> pa.Table:
        heads = self.heads.filter(pc.is_in(self.heads["key"], pa.array(keys, pa.string())))
        return pa.concat_tables([ENTRIES.empty_table(), *self.entries(numpy_column(heads, "number"))])

    def entries(self, wanted: np.ndarray) -> Iterator[pa.Table]:
        """Those with these numbers, in order."""
        for id in self.replica.blobs if len(wanted) else ():
            if (found := np.isin(numpy_column(self._read(id, ["number"]), "number"), wanted)).any():
                yield self._read(id, ENTRIES.names).filter(found)

    def commit(self, replica: Replica, entries: pa.Table | None = None) -> None:
        """Append the entries, and store `replica` with its checkpoints in the same commit."""
        if entries:
            self._heads = _latest([self.heads, entries.select(_HEADS)])
            replica = replace(
                replica, blobs=(*replica.blobs, self._write(entries)), entries=replica.entries + len(entries)
            )
        elif not replica.blobs:
            self._heads = None
        self.replica = replica
        self._ledger.put(replica)
        self._ledger.commit()

    def compact(self) -> None:
        """Drop overwritten entries. Oldest blobs go first, so that a tombstone outlasts the entries that it hides."""
        if len(self.replica.blobs) <= _MOST_BLOBS and self.replica.entries <= len(self.heads) * (1 + _MOST_OBSOLETE):
            return
        live, blobs = numpy_column(self.heads, "number"), self.replica.blobs
        group: list[str] = []
        tables, dead = [], 0
        for id in blobs:
            table = self._read(id, ENTRIES.names)
            tables.append(table.filter(np.isin(numpy_column(table, "number"), live)))
            group, dead = [*group, id], dead + len(table) - len(tables[-1])
            if id == blobs[-1] or sum(each.nbytes for each in tables) >= BLOCK_BYTES // 2:
                if dead or len(group) > 1:
                    self._replace(group, pa.concat_tables(tables), dead)
                group, tables, dead = [], [], 0

    def _replace(self, group: list[str], entries: pa.Table, dead: int) -> None:
        blobs, at = self.replica.blobs, self.replica.blobs.index(group[0])
        blobs = (*blobs[:at], *([self._write(entries)] if entries else []), *blobs[at + len(group) :])
        self.commit(replace(self.replica, blobs=blobs, entries=self.replica.entries - dead))

    def _write(self, entries: pa.Table) -> str:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, ENTRIES, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
            writer.write_table(entries.combine_chunks())
        return self._ledger.store_blob(sink.getvalue())

    def _read(self, id: str, names: Sequence[str]) -> pa.Table:
        options = pa.ipc.IpcReadOptions(included_fields=list(map(ENTRIES.get_field_index, names)))
        return pa.ipc.open_file(self._ledger.blobs([id])[id], options=options).read_all()


def _latest(heads: list[pa.Table]) -> pa.Table:
    every = pa.concat_tables([ENTRIES.empty_table().select(_HEADS), *heads])
    last = groups.flags(groups.lasts(*groups.number([every["key"]])), len(every))
    return every.filter(last & mask(pc.not_equal(every["form"], EntryKind.NOTHING.value)))
