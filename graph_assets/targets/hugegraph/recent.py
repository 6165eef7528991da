"""The vertices that this process has just stored. The server need not look for those as endpoints."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.tables.elements import ENDS, mask

_MOST_KEYS = 1_000_000  # Beyond this, searching them costs more than it saves.
_SECONDS = 600  # Somebody else may delete a vertex, so what we know of it does not last.


class RecentVertices:
    def __init__(self) -> None:
        self._batches: list[tuple[float, str, pa.Array]] = []

    def add(self, label: str, keys: pa.Array) -> None:
        self._batches.append((time.monotonic(), label, keys))

    def forget(self) -> None:
        self._batches = []

    def have_ends(self, edges: pa.Table, labels: tuple[str | None, str | None]) -> np.ndarray:
        """For each edge, whether both its endpoints are among them."""
        self.trim()
        known = np.ones(len(edges), bool)
        for name, (_, column) in zip(labels, ENDS, strict=True):
            keys = pa.chunked_array([keys for _, label, keys in self._batches if label == name], pa.string())
            known &= mask(pc.is_in(edges[column], keys))
        return known

    def trim(self) -> None:
        oldest, counts = time.monotonic() - _SECONDS, np.cumsum([len(keys) for *_, keys in reversed(self._batches)])
        newest = self._batches[int((counts > _MOST_KEYS).sum()) :]
        self._batches = [each for each in newest if each[0] >= oldest]
