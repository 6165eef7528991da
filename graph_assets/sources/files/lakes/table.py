"""A lake table at one version, and how the rows of a data file become its rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.errors import GraphAssetsError, LoadError
from graph_assets.redaction import redact
from graph_assets.sources.files.filesystems import File
from graph_assets.sources.files.parquet import Parquet
from graph_assets.tables.ledger import digest

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
FIELD_ID = b"PARQUET:field_id"
# Where a data file has a field of the table: under this id, or in a file without ids, under one of these names.
Locate = Callable[[pa.Field], tuple[bytes | None, Sequence[str]]]


@dataclass(frozen=True)
class View:
    """How one data file's rows become the table's: renamed columns, partition values and deleted rows."""

    schema: pa.Schema  # The table's.
    locate: Locate
    constants: Mapping[str, Any]  # For columns that the file lacks, such as those of its partition.
    deleted: Callable[[], np.ndarray] | None  # The numbers of its dead rows, from 0.
    fingerprint: str  # Changes when the same file gives other rows.


@dataclass(frozen=True)
class LakeTable:
    version: int
    schema: pa.Schema
    files: Sequence[File]  # In name order.
    views: Mapping[str, View]  # By the file's name.

    @property
    def columns(self) -> pa.Schema:
        return plain_schema(self.schema)


def schema_fingerprint(schema: pa.Schema, locate: Locate) -> str:
    return digest(repr(list(_places(schema, locate))))


@contextmanager
def reading_metadata(name: str, secrets: Iterable[str]) -> Iterator[None]:
    """Around a table's library, whose errors have no common class and may repeat a setting."""
    try:
        yield
    except GraphAssetsError:
        raise
    except Exception as error:
        message = " ".join(_COLOURS.sub("", str(error)).split()) or type(error).__name__
        raise LoadError(f"{name}: the table cannot be read: {redact(message, secrets)}") from None


class DataFile:
    """A Parquet file with the table's columns, and without its dead rows."""

    def __init__(self, parquet: Parquet, view: View) -> None:
        self._parquet, self._view = parquet, view
        self._deleted = np.unique(view.deleted()) if view.deleted else np.empty(0, np.int64)
        self.schema = plain_schema(view.schema)
        self.rows = parquet.rows - int(self._deleted.searchsorted(parquet.rows))

    def batches(self, first: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        """`first` counts live rows, so the file's row of that number is at or before it."""
        for at, batch in self._parquet.batches(first):
            start, stop = self._deleted.searchsorted([at, at + len(batch)]).tolist()
            if start < stop:
                batch = batch.take(np.delete(np.arange(len(batch)), self._deleted[start:stop] - at))
            yield at - start, pa.record_batch([self._column(batch, each) for each in self._view.schema], self.schema)

    def _column(self, batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
        index = self._index(field, self._parquet.schema)
        if index is None:
            return pa.repeat(pa.scalar(self._view.constants.get(field.name), _plain(field.type)), len(batch))
        return self._projected(batch.column(index), field.type)

    def _projected(self, cells: pa.Array, to: pa.DataType) -> pa.Array:
        """Nested fields, too, may have been renamed, added, dropped or widened since the file was written."""
        if not to.num_fields or isinstance(to, pa.BaseExtensionType):
            return cells.cast(_plain(to))
        if pa.types.is_struct(to):
            children = [
                pa.nulls(len(cells), _plain(each.type))
                if (index := self._index(each, cells.type)) is None
                else self._projected(cells.field(index), each.type)
                for each in to
            ]
            return pa.StructArray.from_arrays(children, fields=list(_plain(to)), mask=cells.is_null())
        offsets = pa.array(cells.offsets.to_numpy(), pa.int32(), mask=np.append(cells.is_null(), False))
        if pa.types.is_map(to):
            keys, items = self._projected(cells.keys, to.key_type), self._projected(cells.items, to.item_type)
            return pa.MapArray.from_arrays(offsets, keys, items)
        return pa.ListArray.from_arrays(offsets, self._projected(cells.values, to.value_type))

    def _index(self, field: pa.Field, stored: Iterable[pa.Field]) -> int | None:
        id, names = self._view.locate(field)
        ids = [(each.metadata or {}).get(FIELD_ID) for each in stored]
        if id and any(ids):
            return ids.index(id) if id in ids else None
        own = [each.name for each in stored]
        alike = [at for at, each in enumerate(own) if each.casefold() in map(str.casefold, names)]
        return next((at for at in alike if own[at] in names), alike[0] if alike else None)


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(each.name, _plain(each.type)) for each in schema])


def _plain(of: pa.DataType) -> pa.DataType:
    """Without metadata, nullable throughout, and with the narrow offsets of Parquet's reader."""
    if pa.types.is_struct(of):
        return pa.struct([(each.name, _plain(each.type)) for each in of])
    if pa.types.is_map(of):
        return pa.map_(_plain(of.key_type), _plain(of.item_type))
    if pa.types.is_list(of) or pa.types.is_large_list(of):
        return pa.list_(_plain(of.value_type))
    return pa.string() if of == pa.large_string() else pa.binary() if of == pa.large_binary() else of


def _places(fields: Iterable[pa.Field], locate: Locate) -> Iterator[object]:
    for each in fields:
        yield each.name, str(_plain(each.type)), locate(each)
        yield from _places(map(each.type.field, range(each.type.num_fields)), locate)
