"""Unfolding: one row, and a list in a key's column, give one element for each item."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import Binding, Column, columns_of
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import mask
from graph_assets.transform.cells import evaluate
from graph_assets.transform.values import split_list

MAX_ELEMENTS = 100_000  # Of one row.
MAX_BYTES = 128 << 20  # Of one row's elements together. Chunks are cut to about this size too.
ELEMENT_BYTES = 128  # What an element costs beside its cells.


@dataclass(frozen=True)
class Unfolding:
    cells: pa.Table
    lists: dict[str, pa.Array]
    counts: np.ndarray  # Elements per row. 0 where it has a fault.
    weights: np.ndarray  # Bytes per row, once unfolded.
    faults: dict[int, tuple[str, str]]  # Column and reason.

    def expand(self) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """The cells of each element, with its row and its number in that row."""
        parents = np.repeat(np.arange(len(self.counts)), self.counts)
        elements = np.arange(len(parents)) - np.repeat(np.cumsum(self.counts) - self.counts, self.counts)
        columns = {name: self.cells[name].take(parents) for name in self.cells.column_names if name not in self.lists}
        for name, lists in self.lists.items():
            items = lists.offsets.to_numpy()[parents] + np.where(_sizes(lists)[parents] > 1, elements, 0)
            columns[name] = lists.values.take(pa.array(items, mask=mask(lists.is_null())[parents]))
        return pa.table(columns), parents, elements.astype(np.int32)


def unfolding(cells: pa.Table, binding: Binding, value_format: ValueFormat) -> Unfolding | None:
    """How these rows unfold, or None if the mapping unfolds nothing."""
    keys = [binding.key, *(end.key for end in (binding.source, binding.target) if end)]
    names = [columns_of(key.parts[0].value)[0] for key in keys if key and key.unfold]
    if not names:
        return None
    lists = {}
    faults: dict[int, tuple[str, str]] = {}
    for name in names:
        split = split_list(evaluate(Column(name), cells, value_format), value_format)
        lists[name] = split.values
        faults |= {row: (name, reason) for row, reason in split.faults.items()}
    sizes = np.array([_sizes(each) for each in lists.values()])
    fewest, most = sizes.min(axis=0), sizes.max(axis=0)
    for row in np.flatnonzero((fewest > 1) & (fewest != most)).tolist():
        faults[row] = names[0], f"lists of {fewest[row]} and {most[row]} items cannot be paired"
    counts = np.where(fewest == 0, 0, most)
    weights = counts * (ELEMENT_BYTES + bytes_per_row(cells.drop_columns(set(lists) & set(cells.column_names))))
    faults |= {row: (names[0], reason) for row, reason in too_large(counts, weights).items()}
    counts[list(faults)] = weights[list(faults)] = 0
    return Unfolding(cells, lists, counts, weights, faults)


def too_large(counts: np.ndarray, weights: np.ndarray) -> dict[int, str]:
    """The faults of the rows that unfold to too many elements or bytes."""
    limits = f"{MAX_ELEMENTS:,} elements or {MAX_BYTES >> 20} MB"
    rows = np.flatnonzero((counts > MAX_ELEMENTS) | (weights > MAX_BYTES)).tolist()
    return {row: f"the row unfolds to {counts[row]:,} elements, past the limit of {limits}" for row in rows}


def cuts(weights: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of rows that each unfold to a bounded size."""
    starts = np.flatnonzero(np.diff(np.cumsum(weights) // MAX_BYTES)) + 1
    bounds = [0, *starts.tolist(), len(weights)]
    return pairwise(bounds)


def _sizes(lists: pa.Array) -> np.ndarray:
    # A null cell gives one element with a null key, which is then rejected like any other.
    return lists.value_lengths().fill_null(1).to_numpy().astype(np.int64)


def bytes_per_row(cells: pa.Table) -> np.ndarray:
    total = np.zeros(len(cells), np.int64)
    for column in cells.flatten().columns:
        if column.type in (pa.string(), pa.binary(), pa.large_string()):
            total += pc.binary_length(column).fill_null(0).to_numpy()
        else:
            total += column.nbytes // max(len(cells), 1)
    return total
