"""Between typed columns and the plain Python values that drivers take and give."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import LoadError
from graph_assets.plan.schema import Label, Scalar, Type
from graph_assets.tables.elements import arrow_type, as_array

Values = list[Any]
_INT64_MAX = 2**63 - 1


def to_values(column: pa.Array | pa.ChunkedArray, scalars: Callable[[pa.Array], Values]) -> Values:
    """A value or a list for each row. `scalars` converts all single values at once."""
    column = as_array(column)
    if not pa.types.is_list(column.type):
        return scalars(column)
    items = iter(scalars(column.flatten()))
    sizes = pc.list_value_length(column).to_pylist()
    return [None if size is None else [next(items) for _ in range(size)] for size in sizes]


def to_column(values: Sequence[Any], of: Type, scalars: Callable[[Values], pa.Array]) -> pa.Array:
    """The reverse of `to_values`. A single value may stand for a list: its property has become a set since."""
    if not of.many:
        return scalars(list(values))
    lists = [each if each is None or isinstance(each, list) else [each] for each in values]
    offsets = pa.array([0, *(len(each or ()) for each in lists)], pa.int32())
    items = scalars([item for each in lists for item in each or ()])
    nulls = pa.array([each is None for each in lists], pa.bool_())
    return pa.ListArray.from_arrays(pc.cumulative_sum(offsets), items, mask=nulls)


def without_gaps(lists: Values) -> tuple[Values, Values]:
    """For a server whose lists cannot hold nulls: each list without them, and their indexes as text, like "0,3"."""
    gaps = [",".join(str(at) for at, item in enumerate(each or ()) if item is None) or None for each in lists]
    return [each and [item for item in each if item is not None] for each in lists], gaps


def with_gaps(items: Values | None, gaps: str | None) -> Values | None:
    if not gaps or items is None:
        return items
    items = list(items)
    for at in gaps.split(","):
        items.insert(int(at), None)
    return items


def portable(column: pa.Array) -> Values:
    """Values for a server whose only numbers are longs and doubles. A date is ISO 8601 text."""
    if pa.types.is_float32(column.type):
        # 0.1, not 0.10000000149: but only where that leads back to the same float.
        short = column.cast(pa.string()).cast(pa.float64())
        return pc.if_else(pc.equal(short.cast(pa.float32()), column), short, column.cast(pa.float64())).to_pylist()
    if pa.types.is_date(column.type):
        return column.cast(pa.string()).to_pylist()
    if pa.types.is_uint64(column.type):
        return [each if each is None or each <= _INT64_MAX else str(each) for each in column.to_pylist()]
    return column.to_pylist()


def from_portable(values: Values, scalar: Scalar) -> pa.Array:
    if scalar is Scalar.UINT64:
        values = [int(each) if isinstance(each, str) else each for each in values]
    if scalar is Scalar.BLOB:
        values = [base64.b64decode(each) if isinstance(each, str) else each for each in values]
    to = arrow_type(Type(scalar))
    if scalar is Scalar.DATE:
        return pa.array(values, pa.string()).cast(to)
    if pa.types.is_integer(to) and any(isinstance(each, float) and not each.is_integer() for each in values):
        raise ValueError("it has a fraction")  # Which Arrow would cut off.
    return pa.array(values, to)


def as_base64(column: pa.Array) -> Values:
    return [None if each is None else base64.b64encode(each).decode() for each in column.to_pylist()]


def misfit(label: Label, name: str, of: Type, error: Exception) -> LoadError:
    """Somebody else has stored a value of another type."""
    return LoadError(f"the property {name!r} of {label} holds a value that is no {of}: {error}")
