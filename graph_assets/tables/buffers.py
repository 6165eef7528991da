"""Large binary values in and out of columns. Arrow's scalars would copy them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa


def as_binary(buffers: Iterable[pa.Buffer]) -> pa.ChunkedArray:
    ends = ((pa.py_buffer(np.array([0, each.size], np.int32)), each) for each in buffers)
    return pa.chunked_array([pa.Array.from_buffers(pa.binary(), 1, [None, *each]) for each in ends], pa.binary())


def buffers_of(column: pa.ChunkedArray) -> Iterator[pa.Buffer]:
    """The column is binary, and has no nulls."""
    for chunk in filter(len, column.chunks):
        _, offsets, data = chunk.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, chunk.offset * 4).tolist()
        yield from (data.slice(start, stop - start) for start, stop in pairwise(bounds))
