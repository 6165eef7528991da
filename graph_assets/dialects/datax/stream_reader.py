"""streamreader: constants and random values."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.dialects.datax.blocks import Block, Choice, Positive, Some, Text
from graph_assets.dialects.datax.plugins import Context, Reader, ReaderOutput
from graph_assets.dialects.datax.times import DATETIME, Pattern, date_type, with_pattern
from graph_assets.plan.binding import Column
from graph_assets.plan.inputs.stream import Draw, Random, StreamInput
from graph_assets.plan.plan import RecordColumn
from graph_assets.plan.schema import TEXT, Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.transform.values import convert

_LONGEST_STRING = 1 << 24


class ColumnType(Choice):
    STRING = "string"
    LONG = "long"
    DOUBLE = "double"
    BOOL = "bool"
    BOOLEAN = "boolean"
    DATE = "date"
    BYTES = "bytes"

    def type(self, value_format: ValueFormat) -> Type:
        if self is ColumnType.DATE:
            return date_type(value_format)
        scalars = {"long": Scalar.INT64, "double": Scalar.DOUBLE, "bool": Scalar.BOOLEAN, "boolean": Scalar.BOOLEAN}
        return Type(scalars[self]) if self in scalars else TEXT


def constant(text: str, of: Type, value_format: ValueFormat) -> Any:
    """`text` as an Arrow scalar of that type. Raises ValueError."""
    converted = convert(pa.array([text]), of, value_format)
    if converted.faults:
        raise ValueError(converted.faults[0])
    return converted.values[0]


class _StreamColumn(Block):
    type: ColumnType = ColumnType.STRING
    value: Text | None = None
    random: str | None = None
    date_format: Pattern = DATETIME

    def cells(self, value_format: ValueFormat) -> str | Random:
        """Raises ValueError."""
        of = self.type.type(value_format)
        if self.value is not None and (self.value or not self.random):
            constant(self.value, of, value_format)
            return self.value
        bounds = re.fullmatch(r"\s*(.*?)\s*,\s*(.*?)\s*", self.random or "")
        if not bounds:
            raise ValueError('needs a "value", or "random" with two bounds, like "1,10"')
        if self.type is ColumnType.DATE:
            times = (constant(bound, Type(Scalar.DATETIME), value_format) for bound in bounds.groups())
            low, high = (pc.cast(time, pa.int64()).as_py() // 1_000_000 for time in times)
        else:
            low, high = (constant(bound, Type(Scalar.INT64), value_format).as_py() for bound in bounds.groups())
        return _random(of.scalar, low, high)


def _random(scalar: Scalar, low: int, high: int) -> Random:
    if scalar is Scalar.BOOLEAN:
        if min(low, high) < 0:
            raise ValueError("the odds of false to true cannot be negative")
        return Random(Draw.BOOLEAN, low, high) if low or high else Random(Draw.BOOLEAN, 1, 1)
    if low > high:
        raise ValueError('the first bound of "random" is above the second')
    if scalar is Scalar.TEXT:
        if low < 0 or high > _LONGEST_STRING:
            raise ValueError(f'the bounds of a "random" string are lengths, from 0 to {_LONGEST_STRING}')
        return Random(Draw.LETTERS, low, high)
    if scalar is Scalar.DOUBLE:
        return Random(Draw.REAL, low, high + 1)
    return Random(Draw.INTEGER if scalar is Scalar.INT64 else Draw.TIME, low, high)


class StreamReader(Reader):
    slice_record_count: Positive
    column: Some[_StreamColumn]

    @property
    def width(self) -> int:
        return len(self.column)

    def reading(self, context: Context, needed: int | None) -> ReaderOutput:
        columns, record = [], []
        for index, column in enumerate(self.column):
            value_format = with_pattern(context.value_format, column.date_format)
            try:
                columns.append(column.cells(value_format))
            except ValueError as error:
                context.refuse(("column", index), str(error))
                continue
            if isinstance(columns[-1], Random):
                value_format = with_pattern(value_format, DATETIME)
            record.append(RecordColumn(str(index), Column(str(index)), column.type.type(value_format), value_format))
        input = StreamInput(columns=tuple(columns), rows=self.slice_record_count, slices=context.channels)
        return ReaderOutput((input,), tuple(record))
