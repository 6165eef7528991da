"""Records as byte ranges of a block of text, and the cells that they become."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.tables.chunk import blanked
from graph_assets.tables.elements import as_array, mask

BOM = b"\xef\xbb\xbf"

_UTF8 = (
    r"^(?:[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]"
    r"|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]"
    r"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})*$"
)


@dataclass(frozen=True)
class Parsed:
    """One row of cells for each record. The cells of faulty and skipped rows are null."""

    cells: pa.Table
    faults: dict[int, str] = field(default_factory=dict)
    skipped: dict[int, str] = field(default_factory=dict)

    def skipping(self, rows: dict[int, str]) -> "Parsed":
        """With these rows skipped too, each for its reason."""
        if not rows:
            return self
        faults = {row: fault for row, fault in self.faults.items() if row not in rows}
        return Parsed(blanked(self.cells, rows), faults, self.skipped | rows)


@dataclass(frozen=True)
class Records:
    """Ascending ranges of `data`. A line break follows each, unless they are the values of a JSON array."""

    data: bytes
    starts: np.ndarray
    ends: np.ndarray
    lines: np.ndarray  # How many lines of `data` precede each record.
    odd: np.ndarray  # False where a record is known to be one line with no quotes, or only regular ones.

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Self:
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        ends = np.cumsum(sizes + 1) - 1
        return cls(b"\n".join([*texts, b""]), ends - sizes, ends, np.arange(len(texts)), np.ones(len(texts), bool))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | np.ndarray) -> "Records":
        return Records(self.data, self.starts[rows], self.ends[rows], self.lines[rows], self.odd[rows])

    @property
    def octets(self) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def _first_octets(self) -> np.ndarray:
        return self.octets.take(self.starts)

    def text(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]]

    def texts(self) -> pa.Array:
        return spans(self.data, self.starts, self.ends)

    def as_lines(self) -> pa.Array:
        """The records with the line breaks that end them, if any. No copy, unless something else lies between."""
        if not len(self) or not _are_breaks(self.octets.take(self.ends, mode="clip")):
            return self.texts()
        gaps = self.starts[1:] - self.ends[:-1]
        if gaps.max(initial=1) <= 2 and _are_breaks(self.octets[self.ends[:-1][gaps == 2] + 1]):
            return between(self.data, np.append(self.starts, self.ends[-1] + 1))
        return spans(self.data, self.starts, self.ends + 1)

    def starting_with(self, octets: bytes) -> np.ndarray:
        """The indexes of the records whose first byte is one of these. An empty record starts with its line break."""
        wanted = np.zeros(256, bool)
        wanted[list(octets)] = True
        return np.flatnonzero(wanted.take(self._first_octets))

    def undecodable(self) -> np.ndarray:
        """The indexes of the records that are not UTF-8."""
        if not len(self) or self.data.isascii():
            return np.empty(0, np.int64)
        try:
            between(self.data, np.array([self.starts[0], self.ends[-1]])).cast(pa.string())
        except pa.ArrowInvalid:
            return np.flatnonzero(~matches(self.texts(), _UTF8))
        return np.empty(0, np.int64)


def _are_breaks(octets: np.ndarray) -> bool:
    return bool(((octets == 10) | (octets == 13)).all())


def between(data: bytes | pa.Buffer, offsets: np.ndarray) -> pa.Array:
    """The bytes from each offset to the next, without a copy."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def spans(data: bytes | pa.Buffer, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """Ascending byte ranges, copied into a binary array."""
    if not len(starts):
        return pa.array([], pa.binary())
    offsets = np.empty(2 * len(starts), np.int32)
    offsets[0::2], offsets[1::2] = starts, ends
    return between(data, offsets).take(np.arange(0, len(offsets), 2, dtype=np.int32))


def offsets_of(texts: pa.Array) -> np.ndarray:
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def content(texts: pa.Array) -> pa.Buffer:
    """The bytes of all the texts, end to end."""
    offsets = offsets_of(texts)
    return texts.buffers()[2][offsets[0] : offsets[-1]]


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts an RE2 pattern is found in. On a binary array, the pattern is about bytes."""
    return mask(pc.match_substring_regex(texts, pattern))


def scatter(parts: Sequence[pa.Array], order: pa.Array | None) -> pa.Array:
    """One column from its parts, in an order made by `placement`."""
    column = as_array(pa.chunked_array(parts))
    return column if order is None else column.take(order)


def placement(rows: np.ndarray, count: int) -> pa.Array | None:
    """Indexes for `take` that put values at `rows` of a column of `count`, null elsewhere.

    None if they are in place.
    """
    if len(rows) == count and (rows[1:] > rows[:-1]).all():
        return None
    order = np.full(count, -1, np.int32)
    order[rows] = np.arange(len(rows), dtype=np.int32)
    return pa.array(order, mask=order < 0)


def escaped(octets: bytes) -> str:
    """These bytes as literal text in a pattern, for RE2 and for Python alike."""
    return "".join(f"\\x{octet:02x}" for octet in octets)
