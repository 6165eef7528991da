"""Tells which edges cannot be stored yet, so that they are created without the search that MERGE makes."""

import neo4j
import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Label
from graph_assets.tables.elements import identity
from graph_assets.targets.neo4j.catalog import every

_BITS = 1 << 28  # 32 MB. When it fills up, more edges are merely searched for.
_BITS_PER_EDGE = 3


class NewEdgeFilter:
    """A Bloom filter of the edges sent to a label that began empty. It is valid while only we change its count."""

    def __init__(self) -> None:
        self._label: Label | None = None
        self._sent = np.zeros(0, np.uint8)  # A Bloom filter of identities.
        self._count: int | None = None
        self._uncommitted: int | None = None

    def among(self, transaction: neo4j.Transaction, label: Label, edges: pa.Table) -> np.ndarray:
        """Marks those of these distinct edges that are surely new. The transaction must have kept out other writers."""
        expected, self._count, self._uncommitted = self._count, None, None
        count = _count(transaction, label)
        if count == 0:
            self._label, self._sent = label, np.zeros(_BITS // 8, np.uint8)
        elif (label, count) != (self._label, expected):
            self._label = None
            return np.zeros(len(edges), bool)
        identities = zip(*(edges[name].to_pylist() for name in identity(label)), strict=True)
        steps, starts = np.divmod(np.fromiter(map(hash, identities), np.int64, len(edges)), _BITS)
        places, shifts = np.divmod((starts + np.outer(range(_BITS_PER_EDGE), steps)) % _BITS, 8)
        bits = (1 << shifts).astype(np.uint8)
        new = (self._sent[places] & bits == 0).any(axis=0)
        np.bitwise_or.at(self._sent, places, bits)
        return new

    def merged(self, transaction: neo4j.Transaction) -> None:
        """Call this after putting the unmarked edges. Counting is slow once the transaction holds the others too."""
        self._uncommitted = _count(transaction, self._label) if self._label else None

    def created(self, count: int) -> None:
        if self._uncommitted is not None:
            self._uncommitted += count

    def committed(self) -> None:
        self._count, self._uncommitted = self._uncommitted, None


def _count(transaction: neo4j.Transaction, label: Label) -> int:
    """Neo4j keeps this number, so it costs no scan."""
    return transaction.run(f"MATCH {every(label)} RETURN count(n)").single(strict=True)[0]
