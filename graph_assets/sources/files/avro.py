"""An Avro container file as batches, one for each of its blocks."""

import base64
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import orjson
import pyarrow as pa

from graph_assets.errors import import_driver
from graph_assets.sources.files.errors import Unreadable

_Column = tuple[pa.DataType, Callable[[Any], Any]]  # A type, and what makes a value fit it.

_PLAIN = {"boolean": pa.bool_(), "int": pa.int32(), "long": pa.int64(), "float": pa.float32(), "double": pa.float64()}
_PLAIN |= dict.fromkeys(("string", "enum", "null"), pa.string()) | dict.fromkeys(("bytes", "fixed"), pa.binary())
_LOGICAL = {"date": pa.date32(), "time-millis": pa.time64("us"), "time-micros": pa.time64("us")}
_LOGICAL |= {
    f"{local}timestamp-{name}": pa.timestamp(unit, None if local else "UTC")
    for local in ("", "local-")
    for name, unit in (("millis", "us"), ("micros", "us"), ("nanos", "ns"))
}


class Avro:
    def __init__(self, content: IO[bytes]) -> None:
        self._content, self._fastavro = content, import_driver("fastavro", "avro")
        with _as_arrow_errors():
            blocks = self._blocks()
            of, self._fitted = _column(blocks.writer_schema, {})
            self.rows = sum(each.num_records for each in blocks)
        if not pa.types.is_struct(of):
            raise Unreadable("its values are no records, so it has no columns")
        self.schema = pa.schema(list(of))

    def batches(self, first: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Batches from about the row `first`, each with the number of its own first row."""
        at = 0
        with _as_arrow_errors():
            for block in self._blocks():
                if block.num_records and at + block.num_records > first:
                    yield at, pa.RecordBatch.from_pylist(list(map(self._fitted, block)), self.schema)
                at += block.num_records

    def _blocks(self) -> Any:
        self._content.seek(0)
        return self._fastavro.block_reader(self._content)


@contextmanager
def _as_arrow_errors() -> Iterator[None]:
    """Those are explained alike for every binary format."""
    try:
        yield
    except (EOFError, LookupError, ValueError, OverflowError, StopIteration, MemoryError, zlib.error) as error:
        raise pa.ArrowInvalid(str(error) or "it ends too early") from error


def _column(schema: Any, named: dict[str, _Column]) -> _Column:
    """What has no one type, as a union of several or a record that holds itself, becomes text."""
    if isinstance(schema, list):
        choices = [_column(each, named) for each in schema if each != "null"]
        return choices[0] if len(choices) == 1 else (pa.string(), _text)
    if isinstance(schema, str):
        return (_PLAIN[schema], _same) if schema in _PLAIN else named[schema.rpartition(".")[2]]
    name = schema.get("name", "").rpartition(".")[2]
    named[name] = pa.string(), _text
    named[name] = _defined(schema, named)
    return named[name]


def _defined(schema: dict[str, Any], named: dict[str, _Column]) -> _Column:
    kind, logical = schema["type"], schema.get("logicalType")
    if logical == "decimal":
        decimal = pa.decimal128 if schema["precision"] <= 38 else pa.decimal256
        return decimal(schema["precision"], schema.get("scale", 0)), _same
    if logical in _LOGICAL:
        return _LOGICAL[logical], _same
    if logical == "uuid" and kind == "string":
        return pa.string(), lambda value: value and str(value)
    if kind == "record":
        fields = {each["name"]: _column(each["type"], named) for each in schema["fields"]}
        fits = {name: fit for name, (_, fit) in fields.items() if fit is not _same}
        of = pa.struct({name: of for name, (of, _) in fields.items()})
        return of, (lambda row: row and row | {name: fit(row[name]) for name, fit in fits.items()}) if fits else _same
    if kind == "array":
        of, fit = _column(schema["items"], named)
        return pa.list_(of), _same if fit is _same else lambda items: items and list(map(fit, items))
    if kind == "map":
        of, fit = _column(schema["values"], named)
        return pa.map_(pa.string(), of), lambda own: None if own is None else [(k, fit(v)) for k, v in own.items()]
    return _column(kind, named)


def _same(value: Any) -> Any:
    return value


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    spelled = orjson.dumps(
        value, lambda each: base64.b64encode(each).decode() if isinstance(each, bytes) else str(each)
    )
    return orjson.loads(spelled) if spelled.startswith(b'"') else spelled.decode()
