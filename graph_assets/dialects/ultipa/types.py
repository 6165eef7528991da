"""Ultipa's type names, and how the importer spells values."""

import re
from dataclasses import dataclass
from enum import StrEnum

from graph_assets.errors import did_you_mean
from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type
from graph_assets.plan.value_format import EpochUnit, ListFormat, TimeFormat, ValueFormat

STRING_BYTES = 60_000


class Role(StrEnum):
    """The system types. A field that has one is never a property."""

    ID = "_id"
    UUID = "_uuid"
    FROM = "_from"
    TO = "_to"
    FROM_UUID = "_from_uuid"
    TO_UUID = "_to_uuid"
    IGNORE = "_ignore"


KEY_ROLES = {role.value: role for role in Role if role is not Role.IGNORE}


@dataclass(frozen=True)
class ValueType:
    type: Type
    max_bytes: int | None = None
    long: bool = False  # Written as `text`, which only an Ultipa server tells from `string`.


STRING = ValueType(TEXT, STRING_BYTES)

_ELEMENTS = {
    "string": Scalar.TEXT,
    "text": Scalar.TEXT,
    "int32": Scalar.INT32,
    "uint32": Scalar.UINT32,
    "int64": Scalar.INT64,
    "uint64": Scalar.UINT64,
    "float": Scalar.FLOAT,
    "double": Scalar.DOUBLE,
    "datetime": Scalar.DATETIME,
    "timestamp": Scalar.INSTANT,
}
_SINGLES = {**_ELEMENTS, "point": Scalar.POINT, "blob": Scalar.BLOB, "bool": Scalar.BOOLEAN}
_NEAREST = {Scalar.INT8: Scalar.INT32, Scalar.UUID: Scalar.TEXT}


def parse_type(text: str) -> Role | ValueType:
    """The type that a mapping or a header names. Raises ValueError."""
    name = "".join(text.lower().split())
    if name in tuple(Role):
        return Role(name)
    if name in _SINGLES:
        return STRING if name == "string" else ValueType(Type(_SINGLES[name]), long=name == "text")
    if decimal := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        precision, scale = map(int, decimal.groups())
        if not (1 <= precision <= 65 and scale <= min(precision, 30)):
            raise ValueError(f"{text!r} needs 1 to 65 digits in all, and at most 30 of them after the point")
        return ValueType(Type(Scalar.DECIMAL, precision=precision, scale=scale))
    if (many := re.fullmatch(r"(\w+)\[]|set\((\w+)\)", name)) and (element := many[1] or many[2]) in _ELEMENTS:
        cardinality = Cardinality.LIST if many[1] else Cardinality.SET
        limit = STRING_BYTES if element == "string" else None
        return ValueType(Type(_ELEMENTS[element], cardinality), limit, long=element == "text")
    if name.startswith("decimal"):
        raise ValueError(f'{text!r} is no type. Write decimal(6,2), and in a header quote it: "price:decimal(6,2)"')
    raise ValueError(
        f"{text!r} is no type. {did_you_mean(name, [*_SINGLES, 'string[]', 'set(string)', *map(str, Role)])}"
    )


def nearest(of: Type) -> ValueType | None:
    """The Ultipa type for a database's column, if there is one."""
    scalar = _NEAREST.get(of.scalar, of.scalar)
    if of.many and scalar not in _ELEMENTS.values():
        return None
    return ValueType(Type(scalar, of.cardinality, of.precision, of.scale))


def value_format(zone: str, epoch_unit: EpochUnit) -> ValueFormat:
    clock = "HH:mm:ss[.SSSSSS]"
    dates = ("yyyy-M-d", "yyyy/M/d", "yyyyMMdd", "yyMMdd")
    patterns = (
        f"yyyy-MM-dd {clock}",  # First, for it also prints a database's times as strings.
        *(f"{date}[ {clock}][Z]" for date in dates),
        *(f"{date}'T'{clock}[Z]" for date in dates),
        *(f"{date}{clock}[Z]" for date in dates[-2:]),
        "yyyyMMddHHmmss[Z]",
    )
    times = TimeFormat(
        patterns=patterns,
        zone=zone,
        epoch_unit=epoch_unit,
        epoch_text=True,
        century_start=1970,
        instant_range=(0, 2**32 - 1),
        datetime_years=(1000, 9999),
    )
    return ValueFormat(
        times=times,
        lists=ListFormat(start="[", end="]", delimiter=",", ignored=(), empty_is_null=True),
        trim_text=False,
        true_words=("true", "1"),
        false_words=("false", "0"),
    )
