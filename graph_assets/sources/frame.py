"""Reads the DataFrame of an upstream asset."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from graph_assets.errors import LoadError
from graph_assets.plan.inputs import window_name
from graph_assets.plan.inputs.frame import FrameInput
from graph_assets.plan.mapping import Columns
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.files.column_types import columns_in
from graph_assets.sources.typed.arrow_rows import chunk_of, parse_rows, schema_in
from graph_assets.tables.chunk import Chunk, Position


class FrameSource(Source):
    """A position is the number of `rows` done and their `crc`. A frame that starts with other rows is new input."""

    def __init__(self, input: FrameInput, scope: Scope) -> None:
        self._input, self._scope = input, scope

    def splits(self) -> list[Split]:
        windows = "".join(f" {start.isoformat()}" for start, _ in self._scope.windows)
        window = window_name(self._scope.windows[0][0]) if self._scope.windows else ""
        return [Split(self._input.name + windows, len(self._frame), order=window, window=window)]

    def columns(self) -> Columns | None:
        return None if self._scope.frame is None else columns_in(self._table.schema)

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        table, hashes = self._table, _row_hashes(self._frame)
        names = zlib.crc32(repr(table.column_names).encode())

        def reached(count: int) -> Position:
            return {"rows": count, "crc": zlib.crc32(hashes[:count].data, names)}

        def chunk(start: int) -> Chunk:
            cells = table.slice(start, rows)
            share = (start + len(cells)) / max(len(table), 1)
            return chunk_of(cells, start, reached, restarted=restarted and start == 0, share=share)

        restarted = position is not None and position != reached(position["rows"])
        first = position["rows"] if position and not restarted else 0
        yield from map(chunk, range(first, max(len(table), restarted), rows))

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        parsed = parse_rows(texts, schema_in(row_format) if row_format else self._table.schema)
        return Chunk.of_texts(texts, row_format, parsed.cells, parsed.faults)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        frame = self._scope.frame
        if not isinstance(frame, pd.DataFrame):
            raise LoadError(f"the asset {self._input.name} gave a {type(frame).__name__}, not a pandas DataFrame")
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
        if frame.columns.has_duplicates:
            name = frame.columns[frame.columns.duplicated()][0]
            raise LoadError(f"the asset {self._input.name} has two columns named {name!r}")
        return frame

    @cached_property
    def _table(self) -> pa.Table:
        objects = {name: column for name, column in self._frame.items() if column.dtype == np.dtype(object)}
        moved = {name: column.map(_in_utc) for name, column in objects.items() if _may_hold_times(column)}
        try:
            return pa.Table.from_pandas(self._frame.assign(**moved), preserve_index=False)
        except (pa.ArrowException, OverflowError) as error:
            why = "; ".join(map(str, reversed(error.args)))
            raise LoadError(f"the asset {self._input.name} has a column of no single type: {why}") from error


def _may_hold_times(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("datetime", "mixed")


def _in_utc(value: object) -> object:
    """Arrow would give the column its first value's zone, and refuses one with seconds, such as Oslo's before 1895."""
    if isinstance(value, list | tuple | set):
        return [_in_utc(each) for each in value]
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


def _row_hashes(frame: pd.DataFrame) -> np.ndarray:
    # pandas cannot hash lists and dictionaries, and only columns of Python objects or nested types hold them.
    loose = {name: column.map(_spelled) for name, column in frame.items() if _is_loose(column.dtype)}
    return pd.util.hash_pandas_object(frame.assign(**loose), index=False).to_numpy()


def _is_loose(dtype: object) -> bool:
    return pa.types.is_nested(dtype.pyarrow_dtype) if isinstance(dtype, pd.ArrowDtype) else dtype == np.dtype(object)


def _spelled(value: object) -> str:
    """The same for equal values in any process, and never abridged."""
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)
