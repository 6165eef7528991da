"""Ultipa's property types, and values as the bytes that travel: big-endian numbers, UTF-8 text, lists as ListData."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa
from ultipa.proto import ultipa_pb2 as pb

from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.tables.elements import arrow_type

_STRING_BYTES = 60_000
_MICROSECONDS = 1_000_000


@dataclass(frozen=True)
class _Codec:
    scalar: Scalar
    encode: Callable[[Any], bytes]  # Raises ValueError or struct.error.
    decode: Callable[[bytes], Any]
    null: bytes = b"\0"


def _number(scalar: Scalar, letter: str, into: Callable = lambda x: x, back: Callable = lambda x: x) -> _Codec:
    """Null is the largest integer of the type, or for floats every bit set."""
    packing = struct.Struct(f">{letter}")
    null = (b"\x7f" if letter in "iq" else b"\xff").ljust(packing.size, b"\xff")
    return _Codec(scalar, lambda value: packing.pack(into(value)), lambda data: back(packing.unpack(data)[0]), null)


def _string(text: str) -> bytes:
    if len(data := text.encode()) > _STRING_BYTES:
        raise ValueError(f"a string holds at most {_STRING_BYTES:,} bytes")
    return data


def _pack_datetime(at: datetime) -> int:
    if at.year < 1000:
        raise ValueError("a datetime starts in the year 1000")
    day = (at.year * 13 + at.month) << 46 | at.day << 41
    return day | at.hour << 36 | at.minute << 30 | at.second << 24 | at.microsecond


def _unpack_datetime(bits: int) -> datetime | None:
    year, month = divmod(bits >> 46, 13)
    clock = (bits >> 36 & 31, bits >> 30 & 63, bits >> 24 & 63, bits & 0xFFFFFF)
    return datetime(year, month, bits >> 41 & 31, *clock) if year else None


def _seconds(microseconds: int) -> int:
    if not 0 <= microseconds < 2**32 * _MICROSECONDS:
        raise ValueError("a timestamp lies between 1970 and 2106")
    return microseconds // _MICROSECONDS


def _point(data: bytes) -> dict[str, float]:
    latitude, longitude = data.partition(b"(")[2].rstrip(b")").split()
    return {"latitude": float(latitude), "longitude": float(longitude)}


_CODECS = {
    "string": _Codec(Scalar.TEXT, _string, bytes.decode),
    "text": _Codec(Scalar.TEXT, str.encode, bytes.decode),
    "decimal": _Codec(Scalar.DECIMAL, str.encode, bytes.decode),
    "blob": _Codec(Scalar.BLOB, bytes, bytes),
    "point": _Codec(Scalar.POINT, lambda at: "POINT({latitude} {longitude})".format(**at).encode(), _point, b"null"),
    "int32": _number(Scalar.INT32, "i"),
    "uint32": _number(Scalar.UINT32, "I"),
    "int64": _number(Scalar.INT64, "q"),
    "uint64": _number(Scalar.UINT64, "Q"),
    "float": _number(Scalar.FLOAT, "f"),
    "double": _number(Scalar.DOUBLE, "d"),
    "datetime": _number(Scalar.DATETIME, "Q", _pack_datetime, _unpack_datetime),
    "timestamp": _number(Scalar.INSTANT, "I", _seconds, lambda seconds: seconds * _MICROSECONDS),
}
_NAMES = {codec.scalar: name for name, codec in _CODECS.items() if name != "text"}
_NAMES |= {Scalar.BOOLEAN: "int32", Scalar.INT8: "int32", Scalar.UUID: "string", Scalar.DATE: "string"}


@dataclass(frozen=True)
class ServerType:
    name: str  # Of a single value or an element: int32, string, decimal.
    cardinality: Cardinality = Cardinality.SINGLE
    precision: int | None = None
    scale: int | None = None

    @classmethod
    def holding(cls, of: Type, *, long: bool = False) -> "ServerType | None":
        """The type that a new property gets, if any can hold these values."""
        name = "text" if long and of.scalar is Scalar.TEXT else _NAMES[of.scalar]
        if name == "decimal":
            if not of.many and of.precision and of.precision <= 65 and (of.scale or 0) <= 30:
                return cls(name, precision=of.precision, scale=of.scale or 0)
            name = "string"
        return None if of.many and name in ("blob", "point") else cls(name, of.cardinality)

    @classmethod
    def parse(cls, text: str, extra: dict[str, int]) -> "ServerType | None":
        """A type as `show().schema()` lists it."""
        many = re.fullmatch(r"(\w+)\[]|set\((\w+)\)", text)
        name = (many[1] or many[2]) if many else text.partition("(")[0]
        cardinality = Cardinality.SINGLE if not many else Cardinality.LIST if many[1] else Cardinality.SET
        return cls(name, cardinality, extra.get("precision"), extra.get("scale")) if name in _CODECS else None

    @property
    def type(self) -> Type:
        return Type(_CODECS[self.name].scalar, self.cardinality, self.precision, self.scale)

    def __str__(self) -> str:
        if self.precision:
            return f"decimal({self.precision},{self.scale})"
        return {Cardinality.LIST: "{}[]", Cardinality.SET: "set({})"}.get(self.cardinality, "{}").format(self.name)

    def header(self, name: str) -> Any:
        code = pb.PropertyType.Value(self.name.upper())
        if not self.type.many:
            return pb.Property(property_name=name, property_type=code)
        return pb.Property(property_name=name, property_type=self.cardinality.upper(), sub_types=[code])

    def encode(self, column: pa.ChunkedArray, faults: dict[int, str]) -> list[bytes]:
        """Why a row's value cannot be held goes into `faults`."""
        codec, many = _CODECS[self.name], self.type.many
        if codec.scalar is Scalar.INSTANT:
            column = column.cast(pa.list_(pa.int64()) if many else pa.int64())
        elif column.type in (pa.date32(), pa.list_(pa.date32())):
            column = column.cast(arrow_type(self.type))

        def single(value: Any) -> bytes:
            if value is None:
                return codec.null
            if (data := codec.encode(value)) == codec.null:
                raise ValueError(f"Ultipa takes this {self.name} for null")
            return data

        def several(values: list[Any] | None) -> bytes:
            return pb.ListData(values=map(single, values or ()), is_null=values is None).SerializeToString()

        encode = several if many else single
        cells = []
        for row, value in enumerate(column.to_pylist()):
            try:
                cells.append(encode(value))
            except ValueError as error:
                cells.append(b"")
                faults[row] = str(error)
        return cells

    def decode(self, cells: list[bytes], to: Type) -> pa.Array:
        codec = _CODECS[self.name]

        def single(data: bytes) -> Any:
            return None if data == codec.null else codec.decode(data)

        def several(data: bytes) -> list[Any] | None:
            listed = pb.ListData.FromString(data)
            return None if listed.is_null else [single(each) for each in listed.values]

        values = map(several if self.type.many else single, cells)
        return pa.array(list(values), arrow_type(self.type)).cast(arrow_type(to))
