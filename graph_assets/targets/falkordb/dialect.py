"""FalkorDB's Cypher, and how values of each Type are sent and read."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Scalar, Type
from graph_assets.tables.elements import arrow_type
from graph_assets.targets.cypher import dialect
from graph_assets.targets.remote import plain

_FLOATS = (Scalar.FLOAT, Scalar.DOUBLE)
_NUMBER = "CASE typeOf(@) WHEN 'String' THEN toFloat(@) ELSE @ END"  # NaN and infinity have no literal.
# An answer has only 15 digits of a double, so it is read as a whole number and the power of two that scaled it.
_EXACT = (
    "CASE WHEN abs(@) > 0 AND @ - @ = 0 AND NOT toString(@) CONTAINS 'nan'"
    " THEN [k IN [58 - floor(log(abs(@)) / log(2))]"
    " | [toInteger(@ * 2 ^ floor(k / 2) * 2 ^ (k - floor(k / 2))), toInteger(k)]][0] ELSE @ END"
)


class Rows:
    """The rows of one query. They are sent as rows and not as columns, for indexing a long parameter copies it."""

    def __init__(self, count: int) -> None:
        self._columns: list[plain.Values] = [list(range(count))]

    def cell(self, values: plain.Values) -> str:
        if values.count(None) == len(values):
            return "null"
        self._columns.append(values)
        return f"c{len(self._columns) - 1}"

    def query(self, clauses: str) -> str:
        cells = "".join(f", row[{place}] AS c{place}" for place in range(1, len(self._columns)))
        return f"UNWIND $rows AS row WITH row[0] AS i{cells} {clauses}"

    @property
    def values(self) -> list[tuple]:
        return list(zip(*self._columns, strict=True))


class _FalkorDB(dialect.Dialect):
    # Every branch of a CASE is evaluated, so each template must accept a null.
    writers = {  # noqa: RUF012
        **dict.fromkeys(_FLOATS, _NUMBER),
        Scalar.DATE: "date(@)",
        Scalar.POINT: "point({latitude: coalesce(@[0], 0), longitude: coalesce(@[1], 0)})",
    }
    readers = dict.fromkeys(_FLOATS, _EXACT)
    coercions = {  # noqa: RUF012
        Scalar.TEXT: "coalesce([y IN [@] WHERE typeOf(y) IN ['Float', 'List'] | toJSON(y)][0], toStringOrNull(@))"
    }
    element_id = "toString(id(@))"

    def quoted(self, name: str) -> str:
        return f"`{name}`"  # There is no escape: names with a backtick are refused up front.

    def written(self, value: str, of: Type) -> str:
        return f"vecf32({value})" if of.dimensions else super().written(value, of)

    def read(self, stored: str, of: Type, *, foreign: bool = False) -> str:
        return stored if of.dimensions else super().read(stored, of, foreign=foreign)

    def to_values(self, column: pa.Array | pa.ChunkedArray, of: Type) -> plain.Values:
        return plain.to_values(column, _scalars)

    def to_column(self, values: plain.Values, of: Type) -> pa.Array:
        def scalars(items: plain.Values) -> pa.Array:
            if of.scalar in (Scalar.INSTANT, Scalar.DATETIME):
                return pa.array(items, pa.string()).cast(arrow_type(of.element))
            if of.scalar is Scalar.DATE:
                return pa.array(items, pa.date32())
            if of.scalar in _FLOATS:
                items = [math.ldexp(each[0], -each[1]) if isinstance(each, list) else each for each in items]
            return plain.from_portable(items, of.scalar)

        return plain.to_column(values, of, scalars)


FALKORDB = _FalkorDB()


def _scalars(column: pa.Array) -> plain.Values:
    if pa.types.is_binary(column.type):
        return plain.as_base64(column)
    if pa.types.is_struct(column.type):
        return [each and [each["latitude"], each["longitude"]] for each in column.to_pylist()]
    if pa.types.is_timestamp(column.type):  # The server's own times have whole seconds, and no zone.
        texts = pc.binary_replace_slice(column.cast(pa.timestamp("us")).cast(pa.string()), 10, 11, "T")
        return (pc.binary_join_element_wise(texts, "Z", "") if column.type.tz else texts).to_pylist()
    values = plain.portable(column)
    if pa.types.is_floating(column.type) and pc.all(pc.is_finite(column)).as_py() is False:
        return [each if each is None or math.isfinite(each) else str(each) for each in values]
    return values
