"""Quick 64-bit hashes of rows, and sets of them. They may differ between processes, so they are never stored."""

import threading
from collections.abc import Collection

import duckdb
import numpy as np
import pyarrow as pa

from graph_assets.tables.elements import as_array

_local = threading.local()
_MOST_FILTER_BITS = 26


def hash_rows(table: pa.Table, sets: Collection[str] = ()) -> np.ndarray:
    """The order of a list's items counts, unless `sets` names its column."""
    if not len(table):
        return np.zeros(0, np.uint64)
    if not hasattr(_local, "database"):
        _local.database = duckdb.connect(config={"autoinstall_known_extensions": False})
    cells = []
    for index, field in enumerate(table.schema):
        cells.append(f"list_sort(c{index})" if field.name in sets else f"c{index}")
        if pa.types.is_list(field.type):  # DuckDB hashes a null list, an empty one and [NULL] alike.
            cells.append(f"len(c{index})")
    rows = _local.database.from_arrow(table.rename_columns([f"c{index}" for index in range(table.num_columns)]))
    return as_array(rows.project(f"hash({', '.join(cells)})").to_arrow_table().column(0)).to_numpy()


def mix(hashes: np.ndarray, others: np.ndarray | int) -> np.ndarray:
    """The hash of each pair. This recipe never changes, so the mix of stored hashes may be stored."""
    mixed = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93) + np.asarray(others).astype(np.uint64)
    return (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


def occurrences(hashes: np.ndarray) -> np.ndarray:
    """For each hash, how many equal ones come before it."""
    ordered = np.sort(hashes)
    counts = np.zeros(len(hashes), np.int64)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        rows = np.flatnonzero(HashSet(repeated).has(hashes))
        rows = rows[np.argsort(hashes[rows], kind="stable")]
        counts[rows] = np.arange(len(rows)) - np.searchsorted(hashes[rows], hashes[rows])
    return counts


def numbered(hashes: np.ndarray) -> np.ndarray:
    """Hashes that tell repeats apart, so that comparing two sets of them compares how often each occurs."""
    return mix(hashes, occurrences(hashes))


def distinct(hashes: np.ndarray) -> np.ndarray:
    """Sorted, and without repeats."""
    ordered = np.sort(hashes)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered


def positions(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each hash, the index of the last equal one in `among`, or -1."""
    if not len(among):
        return np.full(len(hashes), -1)
    order = np.argsort(among, kind="stable")
    at = order[(np.searchsorted(among[order], hashes, side="right") - 1).clip(min=0)]
    return np.where(among[at] == hashes, at, -1)


def joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.uint64), *arrays])


class HashSet:
    """Sorted runs that double in size, so that adding chunk after chunk stays cheap, each behind a bit filter."""

    def __init__(self, hashes: np.ndarray | None = None) -> None:
        self._runs: list[tuple[np.ndarray, np.ndarray]] = []
        if hashes is not None:
            self.add(hashes)

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, hashes: np.ndarray) -> None:
        if not len(hashes):
            return
        while self._runs and len(self._runs[-1][0]) < 2 * len(hashes):
            hashes = np.concatenate([self._runs.pop()[0], hashes])
        run = distinct(hashes)
        marks = np.zeros(1 << min((16 * len(run)).bit_length(), _MOST_FILTER_BITS), bool)
        marks[_slots(run, marks)] = True
        self._runs.append((run, marks))

    def has(self, hashes: np.ndarray) -> np.ndarray:
        found = np.zeros(len(hashes), bool)
        for run, marks in self._runs:
            rows = np.flatnonzero(marks[_slots(hashes, marks)])
            rows = rows[np.argsort(hashes[rows])]  # Searching in order stays in the cache.
            found[rows[run[np.searchsorted(run, hashes[rows]).clip(max=len(run) - 1)] == hashes[rows]]] = True
        return found


def _slots(hashes: np.ndarray, marks: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(65 - len(marks).bit_length())).view(np.int64)
