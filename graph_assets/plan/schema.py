"""The graph schema: labels, their properties, and what tells their elements apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any


class Scalar(StrEnum):
    TEXT = "text"
    BOOLEAN = "boolean"
    INT8 = "int8"
    INT32 = "int32"
    INT64 = "int64"
    UINT32 = "uint32"
    UINT64 = "uint64"
    FLOAT = "float"
    DOUBLE = "double"
    DECIMAL = "decimal"
    UUID = "uuid"
    INSTANT = "instant"
    DATETIME = "datetime"  # A wall-clock reading, with no zone.
    DATE = "date"  # A day of the calendar.
    BLOB = "blob"
    POINT = "point"


class Cardinality(StrEnum):
    SINGLE = "single"
    LIST = "list"
    SET = "set"


@dataclass(frozen=True)
class Type:
    scalar: Scalar
    cardinality: Cardinality = Cardinality.SINGLE
    precision: int | None = None  # Decimals only. None: any digits, kept as they come.
    scale: int | None = None
    dimensions: int | None = None  # Makes a list of floats a vector: exactly this many, all finite.

    @property
    def many(self) -> bool:
        return self.cardinality is not Cardinality.SINGLE

    @property
    def element(self) -> "Type":
        return replace(self, cardinality=Cardinality.SINGLE, dimensions=None)

    def __str__(self) -> str:
        if self.dimensions:
            return f"vector({self.dimensions})"
        name = self.scalar.value if self.precision is None else f"{self.scalar}({self.precision},{self.scale})"
        return f"{self.cardinality} of {name}" if self.many else name


TEXT = Type(Scalar.TEXT)


@dataclass(frozen=True)
class Property:
    name: str  # Never starts with "~", which marks our own columns.
    type: Type
    required: bool = False


class Kind(StrEnum):
    VERTEX = "vertex"
    EDGE = "edge"
    RECORD = "record"  # Rows bound for a record sink. No label has this kind.


@dataclass(frozen=True)
class Label:
    """A vertex or edge label. Its elements are identified by a primary key (`key`), by an id, or by neither."""

    kind: Kind
    name: str  # A leading "~" marks our own bookkeeping (see tables/ledger.py).
    properties: tuple[Property, ...] = ()
    key: tuple[str, ...] = ()
    id_type: Type | None = None  # The type of an id that is no property.
    graph_wide: bool = False  # An id is unique among all graph-wide labels of this kind.
    source: str | None = None  # None: edges may start at any label.
    target: str | None = None
    by_endpoints: bool = False  # The endpoints are part of an edge's identity; `key` tells parallel edges apart.
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)  # JSON that only some servers use, like ttl.
    extra_labels: tuple[str, ...] = ()  # Each of its vertices has these too, where a graph allows several.
    inferred: bool = False  # Another program made it, on a server without a schema, and we inferred it from its data.

    @property
    def internal(self) -> bool:
        return self.name.startswith("~")

    @property
    def types(self) -> dict[str, Type]:
        return {each.name: each.type for each in self.properties}

    @property
    def key_types(self) -> tuple[Type, ...]:
        return (self.id_type,) if self.id_type else tuple(self.types[name] for name in self.key)

    def __str__(self) -> str:
        return f"{self.kind} label {self.name!r}"


@dataclass(frozen=True)
class Index:
    name: str
    kind: Kind
    label: str
    fields: tuple[str, ...]
    method: str = "secondary"  # Or range, search, shard, unique.
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class PropertyKey:
    """A property declared for the whole graph, whether or not a label uses it."""

    name: str
    type: Type
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Schema:
    labels: tuple[Label, ...] = ()
    indexes: tuple[Index, ...] = ()
    property_keys: tuple[PropertyKey, ...] = ()

    def label(self, kind: Kind, name: str) -> Label | None:
        return self._by_name.get((kind, name))

    @cached_property
    def _by_name(self) -> dict[tuple[Kind, str], Label]:
        return {(each.kind, each.name): each for each in reversed(self.labels)}

    def of_kind(self, kind: Kind) -> list[Label]:
        return [each for each in self.labels if each.kind is kind]

    def with_label(self, label: Label) -> "Schema":
        """This schema with `label` added, or replacing the label of that kind and name."""
        old = self.label(label.kind, label.name)
        if old is None:
            return replace(self, labels=(*self.labels, label))
        return replace(self, labels=tuple(label if each is old else each for each in self.labels))
