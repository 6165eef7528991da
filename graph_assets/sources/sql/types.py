"""The ColumnSpec of each vendor's column types. With None, it is inferred from the values."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.plan.schema import Scalar
from graph_assets.sources.typed.columns import ANYTHING, DATE, NUMBER, STRING, TIME, ColumnSpec, decimal

_BOOLEAN, _BLOB = ColumnSpec.of(Scalar.BOOLEAN), ColumnSpec.of(Scalar.BLOB)
_INT32, _INT64, _UINT64 = ColumnSpec.of(Scalar.INT32), ColumnSpec.of(Scalar.INT64), ColumnSpec.of(Scalar.UINT64)
_FLOAT, _DOUBLE = ColumnSpec.of(Scalar.FLOAT), ColumnSpec.of(Scalar.DOUBLE)
_DATETIME, _INSTANT = ColumnSpec.of(Scalar.DATETIME), ColumnSpec.of(Scalar.INSTANT)

POSTGRES_NATIVE = {
    "bool": _BOOLEAN,
    "int2": _INT32,
    "int4": _INT32,
    "int8": _INT64,
    "oid": _INT64,
    "float4": _FLOAT,
    "float8": _DOUBLE,
    "bytea": _BLOB,
}
_POSTGRES = POSTGRES_NATIVE | {"date": DATE, "time": TIME, "timestamp": _DATETIME, "timestamptz": _INSTANT}


def postgres(column: Any, registry: Any) -> ColumnSpec:
    known = registry.get(column.type_code)
    if known is None:
        return STRING
    listed = column.type_code == known.array_oid
    if known.name == "numeric":
        return NUMBER.listed if listed else decimal(column.precision, column.scale)
    spec = _POSTGRES.get(known.name, STRING)
    if spec is TIME and listed:
        spec = STRING
    return spec.listed if listed else spec


# By the protocol's type codes.
_TINY, _BIT, _TIMESTAMP, _NEW_DECIMAL, _JSON = 1, 16, 7, 246, 245
_MYSQL = {_TINY: _INT32, 2: _INT32, 9: _INT32, 13: _INT32, 3: _INT32, 8: _INT64, 4: _FLOAT, 5: _DOUBLE, 11: TIME}
_MYSQL_UNSIGNED = {3: ColumnSpec.of(Scalar.UINT32), 8: _UINT64}
_MYSQL_DATES = {10: DATE, 12: _DATETIME, _TIMESTAMP: _INSTANT}
MYSQL_AS_TEXT = (0, _NEW_DECIMAL, 11, *_MYSQL_DATES)
_UNSIGNED, _BINARY = 32, 63


def mysql(field: Any, *, booleans: bool, zero_is_null: bool, zone: str | None) -> ColumnSpec:
    """`booleans`: a TINYINT(1) is one, as in JDBC. `zone` is the session's, if it is known."""
    code, unsigned = field.type_code, bool(field.flags & _UNSIGNED)
    if code in (0, _NEW_DECIMAL):
        return decimal(field.length - bool(field.scale) - (not unsigned), field.scale)
    if code == _TIMESTAMP and zone is None:
        raise LoadError(
            f"the TIMESTAMP column {field.name!r} cannot be read, for the session's time zone is not known here. "
            "Set time_zone to an offset like '+08:00', or to a name like 'Asia/Shanghai'."
        )
    if code in _MYSQL_DATES:
        via = partial(_mysql_dates, zone=zone if code == _TIMESTAMP else None, zero_is_null=zero_is_null)
        return replace(_MYSQL_DATES[code], via=via)
    if code == _BIT:
        return replace(_BOOLEAN if field.length == 1 else _UINT64, via=_bits)
    if code == _TINY and field.length == 1 and booleans:
        return replace(_BOOLEAN, via=lambda numbers: numbers.cast(pa.string()))  # As text, only 0 and 1 convert.
    if code in _MYSQL:
        return _MYSQL_UNSIGNED.get(code, _MYSQL[code]) if unsigned else _MYSQL[code]
    return _BLOB if field.charsetnr == _BINARY and code != _JSON else STRING


def _mysql_dates(texts: pa.Array, zone: str | None, zero_is_null: bool) -> pa.Array:
    if zero_is_null:
        texts = pc.if_else(pc.starts_with(texts, "0000-00-00"), None, texts)
    # This raises for a time that the clock showed twice, which rejects its row.
    return pc.assume_timezone(texts.cast(_DATETIME.arrow), zone) if zone else texts


def _bits(blobs: pa.Array) -> pa.Array:
    return pa.array([each and int.from_bytes(each) for each in blobs.to_pylist()], pa.uint64())


_ORACLE = {
    "DB_TYPE_BINARY_FLOAT": _FLOAT,
    "DB_TYPE_BINARY_DOUBLE": _DOUBLE,
    "DB_TYPE_BOOLEAN": _BOOLEAN,
    "DB_TYPE_DATE": _DATETIME,
    "DB_TYPE_TIMESTAMP": _DATETIME,
    # The driver drops their zone, so the rows are rejected. SYS_EXTRACT_UTC gives a column that loads.
    "DB_TYPE_TIMESTAMP_TZ": _INSTANT,
    "DB_TYPE_TIMESTAMP_LTZ": _INSTANT,
    **dict.fromkeys(("DB_TYPE_RAW", "DB_TYPE_LONG_RAW", "DB_TYPE_BLOB"), _BLOB),
}


def oracle(name: str, precision: int | None, scale: int | None) -> ColumnSpec | None:
    if name != "DB_TYPE_NUMBER":
        return _ORACLE.get(name)
    return _INT64 if precision and precision <= 18 and scale == 0 else decimal(precision or None, scale)


_BIGQUERY = {
    **dict.fromkeys(("INTEGER", "INT64"), _INT64),
    **dict.fromkeys(("FLOAT", "FLOAT64"), _DOUBLE),
    **dict.fromkeys(("BOOLEAN", "BOOL"), _BOOLEAN),
    **dict.fromkeys(("NUMERIC", "BIGNUMERIC"), NUMBER),
    **dict.fromkeys(("STRING", "GEOGRAPHY"), STRING),
    "BYTES": _BLOB,
    "DATE": DATE,
    "TIME": TIME,
    "DATETIME": _DATETIME,
    "TIMESTAMP": _INSTANT,
}


def bigquery(field: Any) -> ColumnSpec:
    spec = _BIGQUERY.get(field.field_type)
    return ANYTHING if spec is None else spec.listed if field.mode == "REPEATED" else spec
