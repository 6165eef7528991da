"""The graph type that is nearest to an Arrow type."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from graph_assets.plan.mapping import NestedColumns
from graph_assets.plan.schema import Cardinality, Scalar, Type

_SCALARS = {
    Scalar.TEXT: (pa.string(), pa.large_string(), pa.string_view()),
    Scalar.BOOLEAN: (pa.bool_(),),
    Scalar.INT32: (pa.int8(), pa.int16(), pa.int32(), pa.uint8(), pa.uint16()),
    Scalar.INT64: (pa.int64(),),
    Scalar.UINT32: (pa.uint32(),),
    Scalar.UINT64: (pa.uint64(),),
    Scalar.FLOAT: (pa.float16(), pa.float32()),
    Scalar.DOUBLE: (pa.float64(),),
    Scalar.DATETIME: (pa.date32(), pa.date64()),
    Scalar.BLOB: (pa.binary(), pa.large_binary(), pa.binary_view()),
    Scalar.UUID: (pa.uuid(),),
}


def columns_in(schema: pa.Schema) -> NestedColumns:
    return NestedColumns({each.name: type_of(each.type) for each in schema}, dict(_paths(schema)))


def _paths(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, Type | None]]:
    """A path leads through a list to the fields of its elements."""
    for each in fields:
        yield prefix + each.name, exact_type_of(each.type)
        if pa.types.is_struct(inner := getattr(each.type, "value_type", each.type)):
            yield from _paths(inner, f"{prefix}{each.name}.")


def exact_type_of(of: pa.DataType) -> Type | None:
    """As `type_of`, but with the types that only native mappings have."""
    if pa.types.is_fixed_size_list(of):
        is_vector = of.value_type in (pa.float16(), pa.float32())
        vector = Type(Scalar.FLOAT, Cardinality.LIST, dimensions=of.list_size)
        return vector if is_vector else exact_type_of(pa.list_(of.value_type))
    nearest = type_of(of)
    return (
        replace(nearest, scalar=Scalar.DATE) if nearest and pa.types.is_date(getattr(of, "value_type", of)) else nearest
    )


def type_of(of: pa.DataType) -> Type | None:
    if pa.types.is_dictionary(of):
        return type_of(of.value_type)
    if pa.types.is_list(of) or pa.types.is_large_list(of):
        element = type_of(of.value_type)
        return replace(element, cardinality=Cardinality.LIST) if element and not element.many else None
    if pa.types.is_timestamp(of):
        return Type(Scalar.INSTANT if of.tz else Scalar.DATETIME)
    if pa.types.is_decimal(of):
        return Type(Scalar.DECIMAL, precision=of.precision, scale=of.scale)
    return next((Type(scalar) for scalar, types in _SCALARS.items() if of in types), None)
