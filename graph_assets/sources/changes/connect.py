"""Kafka Connect's schemas: the type of each column, and its values in the spelling that a mapping reads."""

import base64
import hashlib
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import orjson

from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type

Row = dict[str, Any]
Converter = Callable[[Any], Any]

NANOSECONDS = {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 10**3, "nanoseconds": 1}
_TEXT = "__debezium_unavailable_value"
_BYTES, _HSTORE = base64.b64encode(_TEXT.encode()).decode(), f'{{"{_TEXT}":"{_TEXT}"}}'
_UUID = str(uuid.UUID(bytes=hashlib.md5(_TEXT.encode(), usedforsecurity=False).digest(), version=3))
# How Debezium says that a large value did not change, for each type of column.
UNCHANGED = (_TEXT, _BYTES, _HSTORE, {_TEXT: _TEXT}, [_TEXT], [_BYTES], [_UUID], list(_TEXT.encode()))
_UNCHANGED_TEXTS = frozenset((_TEXT, _BYTES, _HSTORE))

_PLAIN = dict.fromkeys(("int8", "int16", "int32"), Scalar.INT32) | {"int64": Scalar.INT64, "bytes": Scalar.BLOB}
_PLAIN |= dict.fromkeys(("float", "float32"), Scalar.FLOAT) | dict.fromkeys(("double", "float64"), Scalar.DOUBLE)
_PLAIN |= {"boolean": Scalar.BOOLEAN}
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class RowSchema:
    """The types of a row's columns, and converters for those that Connect encodes, such as dates and decimals."""

    types: dict[str, Type]
    converters: dict[str, Converter]

    def converted(self, row: Row) -> Row:
        """Raises ValueError or TypeError where a value does not fit the schema."""
        for name, convert in self.converters.items():
            if (value := row.get(name)) is not None and value not in UNCHANGED:
                row[name] = convert(value)
        return row


def may_be_unchanged(values: Collection[Any]) -> bool:
    """Quicker than looking for each of UNCHANGED."""
    try:
        return not _UNCHANGED_TEXTS.isdisjoint(values)
    except TypeError:  # A list or an object.
        return True


def row_schema(schema: Any) -> RowSchema:
    """Of a struct's schema."""
    return _row_schema(orjson.dumps(schema))


@lru_cache(maxsize=256)
def _row_schema(text: bytes) -> RowSchema:
    fields = {each["field"]: _field(each) for each in orjson.loads(text).get("fields", ())}
    converters = {name: convert for name, (_, convert) in fields.items() if convert}
    return RowSchema({name: of for name, (of, _) in fields.items()}, converters)


def _field(schema: dict[str, Any]) -> tuple[Type, Converter | None]:
    name, parameters = (schema.get("name") or "").rpartition(".")[2], schema.get("parameters") or {}
    unit = {"Micro": "microseconds", "Nano": "nanoseconds"}.get(name.partition("Time")[0], "milliseconds")
    match name if schema["type"] != "struct" or name == "VariableScaleDecimal" else "":
        case "Decimal":
            scale, digits = int(parameters["scale"]), int(parameters.get("connect.decimal.precision", 0))
            of = Type(Scalar.DECIMAL, precision=digits, scale=scale) if 0 <= scale <= digits > 0 else None
            return of or Type(Scalar.DECIMAL), lambda value: decimal_text(value, scale)
        case "VariableScaleDecimal":
            return Type(Scalar.DECIMAL), lambda value: decimal_text(value["value"], value["scale"])
        case "Date":
            return Type(Scalar.DATE), date_text
        case "Timestamp" | "MicroTimestamp" | "NanoTimestamp":
            zone = "Z" if parameters.get("utc") else ""
            return Type(Scalar.INSTANT if zone else Scalar.DATETIME), lambda value: time_text(value, unit) + zone
        case "Time" | "MicroTime" | "NanoTime":
            return TEXT, lambda value: _clock_text(value * NANOSECONDS[unit])
        case "ZonedTimestamp":
            return Type(Scalar.INSTANT), None
        case "IsoDate" | "IsoTimestamp":
            return Type(Scalar.DATE if name == "IsoDate" else Scalar.DATETIME), lambda text: text.removesuffix("Z")
        case "Uuid":
            return Type(Scalar.UUID), None
    if schema["type"] != "array":
        return Type(_PLAIN.get(schema["type"], Scalar.TEXT)), None
    of, convert = _field(schema["items"])
    of = replace(TEXT if of.many else of, cardinality=Cardinality.LIST)
    return of, convert and (lambda items: [each if each is None else convert(each) for each in items])


def decimal_text(value: Any, scale: int) -> Any:
    """Text is the unscaled number's bytes in base64. With `decimal.format=NUMERIC` it is a number already."""
    if not isinstance(value, str):
        return value
    unscaled = int.from_bytes(base64.b64decode(value, validate=True), signed=True)
    return f"{Decimal(f'{unscaled}E{-scale}'):f}"


def date_text(days: int) -> str:
    try:
        return (date(1970, 1, 1) + timedelta(days)).isoformat()
    except OverflowError:  # As for PostgreSQL's infinity. Only a mapping that uses it rejects the row.
        return f"{days} days from 1970"


def time_text(number: int, unit: str) -> str:
    microseconds, rest = divmod(number * NANOSECONDS[unit], 1000)
    try:
        return (_EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec="microseconds") + f"{rest:03}" * bool(
            rest
        )
    except OverflowError:
        return f"{number} {unit} from 1970"


def _clock_text(nanoseconds: int) -> str:
    """MySQL's times may be negative, or longer than a day."""
    seconds, rest = divmod(abs(nanoseconds), 10**9)
    clock = f"{'-' * (nanoseconds < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{rest:09}".rstrip("0") if rest else clock
