"""The node and edge types of a graph, which must exist beforehand, and their values as the strings that travel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import Problem, did_you_mean
from graph_assets.plan.schema import Kind, Label, Property, Scalar, Type
from graph_assets.tables.elements import arrow_type
from graph_assets.targets.remote.plain import misfit

Props = dict[str, str]

# Every integer is reported as 64 bits, as EZooDBwriter's `int` is. The server's own range is checked value by value.
_BITS = {"int8": 8, "int16": 16, "int32": 32, "int": 64, "int64": 64, "long": 64}
_SCALARS = {
    **dict.fromkeys(_BITS, Scalar.INT64),
    **dict.fromkeys(("float", "float32"), Scalar.FLOAT),
    **dict.fromkeys(("double", "float64"), Scalar.DOUBLE),
    **dict.fromkeys(("bool", "boolean"), Scalar.BOOLEAN),
}
_CREATE = "Create it in eZooDB first."


@dataclass(frozen=True)
class ServerType:
    label: Label
    defaults: Props  # What a property holds when it was given no value.
    bits: Mapping[str, int]  # Of the integer properties.

    @classmethod
    def parse(cls, kind: Kind, entity: Any) -> "ServerType":
        """From the SDK's `entity_schema`. A type of property that we do not know is text."""
        names = {each.name: each.type.lower() for each in entity.props or ()}
        key = next((tuple(each.props) for each in entity.indexes or () if each.type.lower() == "unique"), ())
        properties = tuple(Property(name, Type(_SCALARS.get(of, Scalar.TEXT))) for name, of in names.items())
        return cls(
            Label(kind, entity.type, properties, key, by_endpoints=kind is Kind.EDGE and not key),
            {each.name: each.default_value or "" for each in entity.props or ()},
            {name: _BITS[of] for name, of in names.items() if of in _BITS},
        )

    def overflow(self, props: Props) -> str | None:
        """Why one of these integers does not fit."""
        for name, bits in self.bits.items():
            if name in props and not -(1 << bits - 1) <= int(props[name]) < 1 << bits - 1:
                return f"{name}: {props[name]} does not fit the server's int{bits}"
        return None


def misfits(label: Label, types: Mapping[tuple[Kind, str], ServerType]) -> Iterator[Problem]:
    if (known := types.get((label.kind, label.name))) is None:
        similar = did_you_mean(label.name, [name for kind, name in types if kind is label.kind])
        yield Problem(str(label), "the graph has no such type", f"{_CREATE} {similar}".strip())
        return
    stored = known.label
    if label.kind is Kind.VERTEX and not stored.key:
        yield Problem(str(label), "its type has no unique index, so its nodes cannot be told apart", _CREATE)
    elif label.id_type or (label.key, label.by_endpoints) != (stored.key, stored.by_endpoints):
        key = " and ".join(map(repr, stored.key)) or "their endpoints"
        yield Problem(str(label), f"the server knows its elements by {key}, and the mapping does not")
    for name, of in label.types.items():
        if name not in stored.types:
            yield Problem(str(label), f"its type has no property {name!r}", _CREATE)
        elif of != stored.types[name] and not (name in known.bits and of in (Type(Scalar.INT8), Type(Scalar.INT32))):
            yield Problem(str(label), f"{name!r} is {stored.types[name]} on the server, and cannot hold {of}")


def to_props(columns: Mapping[str, pa.Array | pa.ChunkedArray], count: int) -> list[Props]:
    """Each row's values as text, without the nulls."""
    rows: list[Props] = [{} for _ in range(count)]
    for name, column in columns.items():
        for row, text in zip(rows, column.cast(pa.string()).to_pylist(), strict=True):
            if text is not None:
                row[name] = text
    return rows


def to_columns(label: Label, rows: Sequence[Props], names: Sequence[str]) -> dict[str, pa.Array]:
    """The reverse of `to_props`. An empty text is no value."""
    columns = {}
    for name in names:
        texts, of = pa.array([row.get(name) or None for row in rows], pa.string()), label.types[name]
        try:
            columns[name] = pc.cast(texts, arrow_type(of))
        except pa.ArrowException as error:
            raise misfit(label, name, of, error) from None
    return columns
