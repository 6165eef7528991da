"""Chunks: what sources yield."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa

# A checkpoint: JSON that only its source understands. It is stored in the graph, so a source must keep reading old
# ones.
Position = dict[str, Any]


class Json(IntEnum):
    STRING = 0
    NUMBER = 1
    BOOLEAN = 2
    ARRAY = 3
    OBJECT = 4
    TIME = 5  # A spreadsheet's date cell, as ISO 8601 with no zone.


# A column whose cells differ in type. `text` is a string's content, or any other value's JSON. No value: a null struct.
MIXED = pa.struct([("text", pa.string()), ("json", pa.int8())])

# Hashes of a row's primary key, of that key with its cursor value, and of all its cells. They are stored.
# A row without a key has the last in all three.
ROW_IDS = pa.schema([(name, pa.uint64()) for name in ("key", "version", "content")])


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one split, unreadable ones included. It may have no rows, and only move the position."""

    cells: pa.Table  # Distinct column names. Text formats give strings; others any Arrow type, or MIXED.
    lines: np.ndarray  # int64, one per row, unique in the split: its first line, row number or offset.
    # The original text of the rows at these indexes, as binary: UTF-8, with undecodable bytes left as they were.
    texts: Callable[[np.ndarray], pa.Array]
    position: Callable[[int], Position]  # Where to resume once the first n rows are applied.
    # What `Source.parse` needs to read those texts again, such as the header. Only the source looks inside it.
    row_format: str = ""
    faults: Mapping[int, str] = field(default_factory=dict)  # Why a row cannot be read. Its cells are null.
    skipped: Mapping[int, str] = field(default_factory=dict)  # Why a row holds nothing to load. Its cells are null.
    restarted: bool = False  # On a first chunk: the split was rewritten, so the position given was ignored.
    warnings: tuple[str, ...] = ()
    share: float | None = None  # How much of the split is read after this chunk, from 0 to 1.
    ids: pa.Table | None = None  # ROW_IDS, from a source that recognises its rows.

    @classmethod
    def of_texts(
        cls,
        texts: Sequence[bytes],
        row_format: str,
        cells: pa.Table,
        faults: Mapping[int, str],
        skipped: Mapping[int, str] | None = None,
    ) -> "Chunk":
        """What `Source.parse` returns: rows that were parsed from their texts, and so have no position."""
        originals = pa.array(texts, pa.binary())
        return cls(cells, np.arange(1, len(texts) + 1), originals.take, lambda _: {}, row_format, faults, skipped or {})

    def __len__(self) -> int:
        return len(self.lines)

    def slice(self, start: int, stop: int) -> "Chunk":
        def within(reasons: Mapping[int, str]) -> dict[int, str]:
            return {row - start: reason for row, reason in reasons.items() if start <= row < stop}

        return replace(
            self,
            cells=self.cells.slice(start, stop - start),
            lines=self.lines[start:stop],
            texts=lambda rows: self.texts(rows + start),
            position=lambda count: self.position(count + start),
            faults=within(self.faults),
            skipped=within(self.skipped),
            ids=None if self.ids is None else self.ids.slice(start, stop - start),
        )


def blanked(cells: pa.Table, rows: Collection[int]) -> pa.Table:
    """With nulls in these rows, as a chunk has for its faulty and skipped ones."""
    if not rows:
        return cells
    places = np.arange(len(cells))
    return cells.take(pa.array(places, mask=np.isin(places, list(rows))))
