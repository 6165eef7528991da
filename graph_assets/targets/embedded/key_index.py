"""A label's keys in memory, so that checking a chunk's endpoints does not scan all the vertices again."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import as_array, mask
from graph_assets.targets.embedded.catalog import Table

_SPARSENESS = 3  # At least this many slots for each key.
_BYTES_PER_KEY = 4 + 4 * 2 * _SPARSENESS  # At most, beside its text.
_WORTH_AN_INDEX = 100_000  # Keys that were asked for. Fewer suggest that no more questions will follow.
_LONG_KEY = 32  # Bytes. The texts of many longer ones are not held, even if they would fit.
_TEXT_BYTES, _DIGEST_BYTES = 500_000_000, 800_000_000  # For all labels together.


class KeyIndex:
    """A hash table with linear probing, worked on whole columns. Arrow's own cannot be kept between calls."""

    HASHES = "hash(key) AS h"  # What `has` needs to know of the keys, in SQL.

    def __init__(self, keys: pa.Array | pa.ChunkedArray, hashes: np.ndarray) -> None:
        """`keys` are distinct, and there is at least one."""
        self._keys = as_array(keys)
        self._slots = np.full(1 << (_SPARSENESS * len(keys)).bit_length(), -1, np.int32)
        rows, at = np.arange(len(keys), dtype=np.int32), self._wrapped(hashes.view(np.int64))
        while len(rows):
            free = self._slots[at] < 0
            self._slots[at[free]] = rows[free]
            unplaced = self._slots[at] != rows
            rows, at = rows[unplaced], self._wrapped(at[unplaced] + 1)

    @property
    def nbytes(self) -> int:
        return self._keys.nbytes + self._slots.nbytes

    def has(self, keys: pa.Array | pa.ChunkedArray, hashes: pa.Table) -> np.ndarray:
        """Hashes only say where to look: it is the texts that are compared."""
        at = self._wrapped(numpy_column(hashes, "h").view(np.int64))
        found, taken = self._probe(keys, at)
        rows = np.flatnonzero(taken & ~found)
        keys, at = as_array(keys.take(rows)), at[rows]
        while len(rows):
            at = self._wrapped(at + 1)
            same, taken = self._probe(keys, at)
            found[rows[same]] = True
            further = np.flatnonzero(taken & ~same)
            rows, keys, at = rows[further], keys.take(further), at[further]
        return found

    def _probe(self, keys: pa.Array | pa.ChunkedArray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each slot holds its key, and whether it holds any."""
        held = self._slots.take(at)
        taken = held >= 0
        return taken & mask(pc.equal(self._keys.take(np.maximum(held, 0)), keys)), taken

    def _wrapped(self, at: np.ndarray) -> np.ndarray:
        return at & (len(self._slots) - 1)


class DigestIndex:
    """For keys whose texts are too many to hold: 128 bits of each one's SHA-256, sorted."""

    HASHES = "unhex(left(sha256(key), 32)) AS digest"

    def __init__(self, connection: DuckDBPyConnection, table: Table) -> None:
        halves, count = np.empty((2, table.written), np.uint64), 0
        for batch in connection.sql(f"SELECT {self.HASHES} FROM store.{table.name}").to_arrow_reader():
            halves[:, count : count + len(batch)] = self._halves(pa.table(batch))
            count += len(batch)
        self._firsts, self._seconds = halves[:, :count]
        self._seconds[:] = self._seconds[self._firsts.argsort()]
        self._firsts.sort()

    @property
    def nbytes(self) -> int:
        return self._firsts.nbytes * 2

    def has(self, keys: pa.Array | pa.ChunkedArray, hashes: pa.Table) -> np.ndarray:
        firsts, seconds = self._halves(hashes)
        rows, found = firsts.argsort(), np.zeros(len(firsts), bool)  # In order, the searches stay in the CPU's cache.
        at = self._firsts.searchsorted(firsts[rows])
        while len(rows):  # More than once only if two digests share their first half.
            alike = (at < len(self._firsts)) & (self._firsts.take(at, mode="clip") == firsts[rows])
            rows, at = rows[alike], at[alike]
            found[rows] = same = self._seconds[at] == seconds[rows]
            rows, at = rows[~same], at[~same] + 1
        return found

    @staticmethod
    def _halves(hashes: pa.Table) -> np.ndarray:
        """Each digest as two numbers, which numpy compares far faster than bytes."""
        fixed = as_array(hashes["digest"]).cast(pa.binary(16))
        return np.frombuffer(fixed.buffers()[1], np.uint64, 2 * len(fixed), fixed.offset * 16).reshape(-1, 2).T


class Indexes:
    """The key indexes of one open graph. Each is built once enough keys have been looked up."""

    def __init__(self) -> None:
        self._indexes: dict[str, KeyIndex | DigestIndex | None] = {}  # By table. None: too large, or it keeps changing.
        self._asked: Counter[str] = Counter()

    def of(self, connection: DuckDBPyConnection, table: Table, asked: int) -> KeyIndex | DigestIndex | None:
        """The table's index, for a lookup of `asked` keys. None if the table must be scanned."""
        self._asked[table.name] += asked
        if table.name not in self._indexes and not table.dirty and self._asked[table.name] >= _WORTH_AN_INDEX:
            self._indexes[table.name] = self._built(connection, table)
        return self._indexes.get(table.name)

    def outdate(self, table: Table) -> None:
        if table.name in self._indexes:
            self._indexes[table.name] = None  # Building it again for every chunk would cost more than it saves.

    def _built(self, connection: DuckDBPyConnection, table: Table) -> KeyIndex | DigestIndex | None:
        rows, used = f"FROM store.{table.name}", sum(each.nbytes for each in self._indexes.values() if each)
        [(count, size)] = connection.sql(f"SELECT count(*), sum(strlen(key) + {_BYTES_PER_KEY}) {rows}").fetchall()
        are_long = count and size > max(_TEXT_BYTES // 5, count * (_BYTES_PER_KEY + _LONG_KEY))
        if count and used + size <= _TEXT_BYTES and not are_long:
            stored = connection.sql(f"SELECT key, {KeyIndex.HASHES} {rows}").to_arrow_table()
            return KeyIndex(stored["key"], numpy_column(stored, "h"))
        return DigestIndex(connection, table) if count and used + 16 * count <= _DIGEST_BYTES else None
