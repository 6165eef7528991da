"""How many bytes each row of an Arrow table takes once it is decoded. A file's own sizes can be far smaller."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_types = pa.types
_OFFSET_BYTES = 4


def row_sizes(rows: pa.RecordBatch) -> np.ndarray:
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
