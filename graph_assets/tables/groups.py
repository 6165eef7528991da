"""Rows as small integers, equal where the rows are, so that numpy can group them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.tables.elements import as_array


def number(columns: Iterable[pa.Array | pa.ChunkedArray | np.ndarray]) -> tuple[np.ndarray, int]:
    """Each row's group, counted from 0 in the order of first appearance, and how many there are. Null is a value."""
    groups, count = None, 0
    for column in columns:
        codes, size = _encode(column)
        if groups is None or count == 1:
            groups, count = codes, size
        elif size > 1:
            groups, count = _encode(groups * size + codes)
        if count == len(groups):
            break
    assert groups is not None
    return groups, count


def firsts(groups: np.ndarray, count: int) -> np.ndarray:
    """The index of each group's first row, or `len(groups)` where it has none."""
    found = np.full(count, len(groups))
    np.minimum.at(found, groups, np.arange(len(groups)))
    return found


def lasts(groups: np.ndarray, count: int, among: np.ndarray | None = None) -> np.ndarray:
    """The index of each group's last row, of those that `among` marks, or -1."""
    rows = np.arange(len(groups)) if among is None else np.flatnonzero(among)
    found = np.full(count, -1)
    np.maximum.at(found, groups[rows], rows)
    return found


def flags(chosen: np.ndarray, count: int) -> np.ndarray:
    """True at the chosen indexes."""
    marked = np.zeros(count, bool)
    marked[chosen] = True
    return marked


def split(table: pa.Table, by: pa.Array | pa.ChunkedArray) -> Iterator[tuple[Any, pa.Table]]:
    """Each value of `by`, with its rows in order."""
    codes, count = number([by]) if len(table) else (np.zeros(0, int), 0)
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(codes, minlength=count)))[:-1]:
        yield by[rows[0]].as_py(), table if count == 1 else table.take(rows)


def distinct_items(lists: pa.Array, within: np.ndarray | None = None) -> pa.Array:
    """Lists without repeats. With `within`, only those that it marks lose them."""
    values, parents = lists.flatten(), lists.value_parent_indices().to_numpy()
    kept = flags(firsts(*number([parents, values])), len(values))
    if within is not None:
        kept |= ~within[parents]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(parents[kept], minlength=len(lists)))])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values.filter(kept), mask=lists.is_null())


def _encode(column: pa.Array | pa.ChunkedArray | np.ndarray) -> tuple[np.ndarray, int]:
    values = pa.array(column) if isinstance(column, np.ndarray) else as_array(column)
    encoded = values.dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)
