"""A 64-bit hash of each row. Positions hold these, so the recipe is part of the stored format."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.chunk import MIXED
from graph_assets.tables.elements import as_array
from graph_assets.transform.values import as_text

_BETWEEN, _NULL = b"\x1f", b"\x15"


def row_hashes(table: pa.Table) -> np.ndarray:
    from pandas.util import hash_array  # SipHash with a fixed key.

    if not len(table):
        return np.empty(0, np.uint64)
    texts = _joined([as_array(each) for each in table.columns])
    return hash_array(texts.to_numpy(zero_copy_only=False), categorize=False)


def canonical(cells: pa.Array) -> pa.Array:
    """Each cell as bytes, the same in a typed column as in a MIXED one. Never null."""
    of = cells.type
    if of == MIXED:
        texts = pc.struct_field(cells, "text")
    elif pa.types.is_struct(of):
        texts = _joined(cells.flatten())
    elif pa.types.is_list(of):
        texts = pc.binary_join(pa.ListArray.from_arrays(cells.offsets, canonical(cells.values)), b",")
        texts = pc.if_else(cells.is_valid(), texts, None)
    elif pa.types.is_floating(of):
        texts = as_text(cells, ValueFormat())
    elif pa.types.is_timestamp(of):
        texts = cells.cast(pa.int64()).cast(pa.string())
    else:
        texts = cells if pa.types.is_binary(of) else cells.cast(pa.string())
    return texts.cast(pa.binary()).fill_null(_NULL)


def _joined(columns: list[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*map(canonical, columns), _BETWEEN)
