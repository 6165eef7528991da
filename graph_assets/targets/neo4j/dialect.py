"""Neo4j's Cypher, and how each Type travels."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Scalar, Type
from graph_assets.tables.elements import arrow_type
from graph_assets.targets.cypher import dialect
from graph_assets.targets.remote import plain

ROWS = "UNWIND range(0, $last) AS i"

# Times travel as microseconds, which the driver packs many times faster than its own temporal classes.
# The shift makes them positive, for Cypher's division rounds toward zero.
_SHIFT = 10**12  # Seconds.
_MOMENT = f"datetime.fromepoch(@ / 1000000 - {_SHIFT}, @ % 1000000 * 1000)"
_WRITERS = {
    Scalar.INSTANT: _MOMENT,
    Scalar.DATETIME: f"localdatetime({{datetime: {_MOMENT}}})",
    Scalar.DATE: "date(@)",
    Scalar.POINT: "point(@)",
}
# Truncated first, for before 1970 epochSeconds rounds toward zero too.
_MICROSECONDS = f"(datetime.truncate('second', @%s).epochSeconds + {_SHIFT}) * 1000000 + @.microsecond"
_READERS = {
    Scalar.INSTANT: _MICROSECONDS % "",
    Scalar.DATETIME: _MICROSECONDS % ", {timezone: 'Z'}",
    Scalar.DATE: "toString(@)",
    Scalar.POINT: "{latitude: @.latitude, longitude: @.longitude}",
}
_COERCIONS = {Scalar.TEXT: "toString(@)", Scalar.DOUBLE: "toFloat(@)"}


def quoted(name: str) -> str:
    """A label, type or property name. Cypher reads \\u0060 as a backtick even between backticks."""
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


class Parameters(dict[str, Any]):
    """Of a query that starts with ROWS. Each is a whole column."""

    def add(self, value: Any) -> str:
        name = f"p{len(self)}"
        self[name] = value
        return f"${name}"

    def cell(self, values: plain.Values) -> str:
        self["last"] = len(values) - 1
        return f"{self.add(values)}[i]"


class _Neo4j(dialect.Dialect):
    writers, readers, coercions = _WRITERS, _READERS, _COERCIONS
    element_id = "elementId(@)"

    def quoted(self, name: str) -> str:
        return quoted(name)

    def to_values(self, column: pa.Array | pa.ChunkedArray, of: Type) -> plain.Values:
        if of.scalar is Scalar.BLOB and of.many:  # A list cannot hold byte arrays.
            return plain.to_values(column, plain.as_base64)
        values = plain.to_values(column, _scalars)
        if of.scalar is Scalar.UINT64 and of.many:  # Nor both numbers and text.
            return [_as_texts(each) if each and str in map(type, each) else each for each in values]
        return values

    def to_column(self, values: plain.Values, of: Type) -> pa.Array:
        def scalars(items: plain.Values) -> pa.Array:
            if of.scalar in (Scalar.INSTANT, Scalar.DATETIME):
                return pc.subtract(pa.array(items, pa.int64()), _SHIFT * 1_000_000).cast(arrow_type(of.element))
            return plain.from_portable(items, of.scalar)

        return plain.to_column(values, of, scalars)


NEO4J = _Neo4j()


def _as_texts(items: plain.Values) -> plain.Values:
    return [None if each is None else str(each) for each in items]


def _scalars(column: pa.Array) -> plain.Values:
    if pa.types.is_timestamp(column.type):
        column = pc.add(column.cast(pa.int64()), _SHIFT * 1_000_000)
    return plain.portable(column)
