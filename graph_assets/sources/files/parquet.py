"""A Parquet file as batches of bounded size."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.text.limits import MAX_CHUNK_BYTES, MAX_RECORD_BYTES

BATCH_ROWS = 1 << 14
_BATCH_BYTES = MAX_CHUNK_BYTES // 4
_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4}  # Of a decoded value. Others take 8 bytes.
_PREFIX_BYTES = 1 << 16  # How much of the value before it a delta-encoded text is taken to repeat.


def too_large(row: int) -> Unreadable:
    return Unreadable(f"row {row} is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")


class Parquet:
    def __init__(self, content: IO[bytes]) -> None:
        self._content = content
        # Spark's INT96 times overflow nanoseconds outside 1677 to 2262.
        self._file = pyarrow.parquet.ParquetFile(content, buffer_size=1 << 20, coerce_int96_timestamp_unit="us")
        self._groups = [self._file.metadata.row_group(index) for index in range(self._file.num_row_groups)]
        self.rows = sum(group.num_rows for group in self._groups)  # Some writers leave the footer's total at 0.
        int96 = iter([column.physical_type == "INT96" for column in self._file.schema])
        self.schema = pa.schema([_in_utc(each, int96) for each in self._file.schema_arrow])

    def batches(self, first: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Batches from about the row `first`, each with the number of its own first row."""
        at = 0
        for index, group in enumerate(self._groups):
            if not group.num_rows or at + group.num_rows <= first:
                at += group.num_rows
                continue
            for batch in self._file.iter_batches(self._batch_rows(index, at), [index], use_threads=False):
                yield at, batch if batch.schema == self.schema else batch.cast(self.schema)
                at += len(batch)

    def _batch_rows(self, index: int, at: int) -> int:
        """How many rows of a group may be decoded at once. Its stored size does not tell: encodings drop repeats."""
        group = self._groups[index]
        least = most = 0  # Decoded bytes of the whole group.
        for number in range(group.num_columns):
            chunk, column = group.column(number), self._file.schema.column(number)
            width = column.length or _WIDTHS.get(column.physical_type, 8)
            size = max(chunk.total_uncompressed_size, chunk.num_values * width)
            least += size
            if least > 2 * MAX_RECORD_BYTES * group.num_rows:
                last = at + group.num_rows
                raise too_large(last) if group.num_rows == 1 else _too_large_on_average(at + 1, last)
            most += size + chunk.num_values * self._repeated_bytes(index, number, chunk)
        return min(BATCH_ROWS, _BATCH_BYTES * group.num_rows // max(most, 1) + 1)

    def _repeated_bytes(self, index: int, number: int, chunk: Any) -> int:
        """The longest text that a value can stand for without being stored again."""
        stored: int = chunk.total_uncompressed_size
        if chunk.physical_type != "BYTE_ARRAY":
            return 0
        if any(each.startswith("DELTA") for each in chunk.encodings):
            return min(stored, _PREFIX_BYTES) if "DELTA_BYTE_ARRAY" in chunk.encodings else 0
        if not any(each.endswith("DICTIONARY") for each in chunk.encodings):
            return 0
        if stored * chunk.num_values <= _BATCH_BYTES // 4:  # Too small to be worth a look.
            return stored
        # Read as a dictionary, the first row brings all the entries.
        coded = pyarrow.parquet.ParquetFile(
            self._content, metadata=self._file.metadata, read_dictionary=[number], buffer_size=1 << 20, pre_buffer=False
        )
        batch = next(coded.iter_batches(1, [index], [chunk.path_in_schema], use_threads=False))
        return max(map(_longest_entry, batch.columns), default=0)


def _too_large_on_average(first: int, last: int) -> Unreadable:
    return Unreadable(f"some of the rows {first} to {last} are larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")


def _longest_entry(cells: pa.Array) -> int:
    of = cells.type
    if pa.types.is_dictionary(of):
        return pc.max(pc.binary_length(cells.dictionary)).as_py() or 0
    if pa.types.is_struct(of):
        return max(_longest_entry(cells.field(index)) for index in range(of.num_fields))
    return _longest_entry(cells.values) if pa.types.is_nested(of) else 0


def _in_utc(field: pa.Field, int96: Iterator[bool]) -> pa.Field:
    """INT96 times are UTC, as Spark and Hive write them, but Arrow gives them no zone. `int96` marks each leaf."""
    of = getattr(field.type, "storage_type", field.type)
    if not of.num_fields:
        return field.with_type(pa.timestamp("us", "UTC")) if next(int96, False) else field
    before = [of.field(index) for index in range(of.num_fields)]
    children = [_in_utc(child, int96) for child in before]
    if children == before:
        return field
    if pa.types.is_map(of):
        return field.with_type(pa.map_(*children[0].type))
    return field.with_type(pa.struct(children) if pa.types.is_struct(of) else pa.list_(children[0]))
