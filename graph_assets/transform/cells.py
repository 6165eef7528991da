"""The cells that a Column or a Template stands for."""

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.binding import Column, Value
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.elements import as_array
from graph_assets.transform.values import as_text


def evaluate(value: Value, cells: pa.Table, value_format: ValueFormat) -> pa.Array:
    if isinstance(value, Column):
        return as_array(cells[value.name]) if value.name in cells.column_names else pa.nulls(len(cells), pa.string())
    parts = [
        pa.repeat(part, len(cells))
        if isinstance(part, str)
        else as_text(evaluate(part, cells, value_format), value_format)
        for part in value.parts or ("",)
    ]
    text = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, "", null_handling="replace")
    empty = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(empty, None, text) if empty.true_count else text
