"""Regroups Arrow batches into chunks that are bounded in rows and in decoded bytes."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_types = pa.types
_OFFSET_BYTES = 4


def rechunk(
    batches: Iterable[pa.RecordBatch],
    rows: int,
    most_bytes: int,
    check: Callable[[int, np.ndarray], None] = lambda before, sizes: None,
) -> Iterator[pa.Table]:
    """The same rows, in tables that end at `rows` rows, on reaching `most_bytes`, or where the schema changes.

    `check` is told how many rows came before each batch, and the size of each of its own. It may raise.
    """
    held: list[pa.RecordBatch] = []
    seen = count = size = 0
    for batch in filter(len, batches):
        check(seen, sizes := row_sizes(batch))
        seen, start, offsets = seen + len(batch), 0, np.append(0, sizes.cumsum())
        if held and batch.schema != held[0].schema:
            yield pa.Table.from_batches(held)
            held, count, size = [], 0, 0
        while start < len(batch):
            stop = min(len(batch), start + rows - count, int(offsets.searchsorted(offsets[start] + most_bytes - size)))
            held.append(batch.slice(start, stop - start))
            count, size, start = count + stop - start, size + int(offsets[stop] - offsets[start]), stop
            if count == rows or size >= most_bytes:
                yield pa.Table.from_batches(held)
                held, count, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def row_sizes(rows: pa.RecordBatch) -> np.ndarray:
    """The bytes that each row takes once decoded. Dictionaries make a batch's own size far smaller."""
    return sum(map(cell_sizes, rows.columns), np.zeros(len(rows), np.int64))


def cell_sizes(cells: pa.Array) -> np.ndarray:
    of = cells.type
    if isinstance(of, pa.BaseExtensionType):
        return cell_sizes(cells.storage)
    if _types.is_dictionary(of):
        return pa.array(cell_sizes(cells.dictionary)).take(cells.indices).fill_null(0).to_numpy()
    if _types.is_struct(of):
        return sum(map(cell_sizes, cells.flatten()), np.zeros(len(cells), np.int64))
    if _types.is_map(of):
        return cell_sizes(cells.cast(pa.list_(pa.struct([of.key_field, of.item_field]))))
    if _types.is_list(of) or _types.is_large_list(of) or _types.is_fixed_size_list(of):
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy().astype(np.int64)
        if _types.is_primitive(of.value_type) and not _types.is_null(of.value_type):
            return lengths * max(of.value_type.bit_width // 8, 1) + _OFFSET_BYTES
        before = np.append(0, cell_sizes(cells.flatten()).cumsum())
        return np.diff(before[np.append(0, lengths.cumsum())]) + _OFFSET_BYTES
    if of in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        return pc.binary_length(cells).fill_null(0).to_numpy().astype(np.int64) + _OFFSET_BYTES
    return np.full(len(cells), cells.nbytes // max(len(cells), 1), np.int64)
